package subjects;

import java.util.function.*;

/** The call sites that javac links at run time: lambdas, a record's methods, and concatenation. */
public class Dynamic {
    record Square(int side, String name) {}

    static int apply(int count) {
        BiFunction<Integer, String, Square> square = Square::new;
        IntUnaryOperator scale = side -> side * count;
        Square made = square.apply(scale.applyAsInt(2), "a");
        return made.equals(new Square(4, "a")) ? made.hashCode() : made.side();
    }

    public static void main(String[] args) {
        int total = 0;
        for (int round = 0; round < 5; round++) total += apply(round);
        System.out.println(total + " in " + new Square(1, "b") + 0.5);
    }
}
