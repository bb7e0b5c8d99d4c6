// The methods of the file tests that start from bytecode. After a change, in this folder:
//   javac -g Samples.java && javac -g --patch-module java.base=. java/lang/*.java
public class Samples {
    interface Shape {
        int area();
    }

    static final class Square implements Shape {
        int side;

        public int area() {
            return side * side;
        }
    }

    static final class Dot implements Shape {
        public int area() {
            return 0;
        }
    }

    int balance;

    static native void risky();

    static int sumTo(int limit) {
        int sum = 0;
        for (int i = 1; i <= limit; i++) {
            sum += i;
        }
        return sum;
    }

    static long grid(int side) {
        long total = 0;
        for (int row = 0; row < side; row++) {
            for (int column = 0; column < side; column++) {
                total += row;
            }
        }
        return total;
    }

    static int choose(int key) {
        switch (key) {
            case 1: case 2: return 10;
            case 100: return 20;
            default: return key;
        }
    }

    static int guarded(int[] values, int index) {
        try {
            return values[index];
        } finally {
            index = 0;
        }
    }

    synchronized void deposit(int amount) {
        risky();
        balance += amount;
    }

    static int magnitude(int value) {
        return value < 0 ? -value : value;
    }

    static int distance(int a, int b) {
        return magnitude(a - b) + magnitude(-3);
    }

    static int walk(int n) {
        boolean fast = false;
        int step = 1;
        if (fast) step = 2;
        int k = n;
        if (k > 99) k = 99;
        int limit = magnitude(k);
        k = 0;
        while (k < limit) {
            int saved = step;
            k += step;
            step = saved;
        }
        return k;
    }

    static int areaOf(Shape shape) {
        return shape.area();
    }

    static int factorial(int n) {
        return n < 2 ? 1 : n * factorial(n - 1);
    }

    static double shift(double[] values) {
        System.arraycopy(values, 1, values, 0, 3);
        return Math.sqrt(values[0]);
    }

    static int attempt(Samples account) {
        try {
            account.deposit(1);
            return 1;
        } catch (Throwable failure) {
            return 0;
        }
    }

    static int forward(int value) {
        return magnitude(value);
    }

    static int forwarded(int value) {
        return forward(value);
    }
}
