import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Each case needs one move between tiers, and prints a value that shows whether it went right. */
public class Tiers {
    static class Counter {
        int step() {
            return 1;
        }
    }

    static class Stopper extends Counter {
        @Override
        int step() {
            return 0;
        }
    }

    static volatile Counter counter = new Counter();
    static volatile long steps;

    static String describe(long first, String second, double third, int last) {
        return first + " " + second + " " + third + " " + last;
    }

    /** The loop runs while a long, a reference and a double wait on the operand stack. */
    static String underOperands(int count) {
        return describe(count * 3L, "kept".toUpperCase(), count / 8.0, switch (count) {
            default -> {
                int sum = 0;
                for (int i = 0; i < count; i++) {
                    sum += i & 3;
                }
                yield sum;
            }
        });
    }

    static void spin() {
        while (counter.step() != 0) {
            steps++;
        }
    }

    /** Another thread is inside a loop that has inlined `step` when an override is loaded. */
    static String overridden() throws Exception {
        Thread spinner = new Thread(Tiers::spin);
        spinner.start();
        while (steps < 2_000_000) {
            Thread.sleep(1);
        }
        counter = (Counter) Class.forName("Tiers$Stopper").getDeclaredConstructor().newInstance();
        spinner.join();
        return "stopped";
    }

    static int element(int[] values, int index) {
        try {
            return values[index];
        } catch (ArrayIndexOutOfBoundsException outside) {
            return -1;
        }
    }

    /** A check holds while the method warms up, and then fails for good. */
    static long lostBet() {
        int[] values = {1, 2};
        long sum = 0;
        for (int i = 0; i < 200_000; i++) {
            sum += element(values, i < 100_000 ? i & 1 : 2);
        }
        return sum;
    }

    /** Three callers share the library's code, and each passes it a class of its own. One changes it at last. */
    static long shared(int rounds) {
        List<Integer> numbers = IntStream.range(0, 1000).boxed().toList();
        IntUnaryOperator[] steps = {n -> n + 1, n -> n ^ 5};
        long sum = 0;
        for (int round = 0; round < rounds; round++) {
            sum += doubled(numbers) + squared(numbers) + stepped(steps[round / (rounds - 1)]);
        }
        return sum;
    }

    static long doubled(List<Integer> numbers) {
        return numbers.stream().mapToInt(n -> 2 * n).map(n -> n - 1).sum();
    }

    static long squared(List<Integer> numbers) {
        return numbers.stream().mapToInt(n -> n).map(n -> n * n).sum();
    }

    static long stepped(IntUnaryOperator step) {
        return IntStream.range(0, 1000).map(step).sum();
    }

    static void consume(int value) {
        System.out.print(value == 150_000 ? "consumed " : "");
    }

    static int twice(int value) {
        return 2 * value;
    }

    static long commanded() {
        long sum = 0;
        for (int i = 0; i < 200_000; i++) {
            consume(i);
            sum += twice(i);
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        System.out.println(switch (args[0]) {
            case "operands" -> underOperands(400_000);
            case "overridden" -> overridden();
            case "bet" -> lostBet();
            case "shared" -> shared(3000);
            default -> commanded();
        });
    }
}
