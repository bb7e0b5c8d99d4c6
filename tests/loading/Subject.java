import java.util.*;
import java.util.function.*;

/** A short program to damage. It has much of the language, and touches no files, sockets or processes. */
public class Subject {
    interface Shape {
        int SIDES = 4;

        double area();

        default String describe() {
            return "area " + area();
        }
    }

    record Square(int side) implements Shape {
        public double area() {
            return side * side;
        }
    }

    static class Disc implements Shape, Comparable<Disc> {
        static int made;
        protected float radius;

        Disc(float radius) {
            this.radius = radius;
            made++;
        }

        public double area() {
            return 3.0 * radius * radius;
        }

        public int compareTo(Disc other) {
            return Float.compare(radius, other.radius);
        }
    }

    static final class Ring extends Disc implements AutoCloseable {
        private volatile long closed;

        Ring(float radius) {
            super(radius + 1);
        }

        @Override
        public double area() {
            return super.area() - closed;
        }

        public synchronized void close() {
            closed += 3;
        }
    }

    enum Step { ADD, SHIFT, DIVIDE }

    static long arithmetic(int seed) {
        long wide = seed * 0x9E3779B97F4A7C15L;
        double real = seed / 3.0;
        for (int i = 1; i < 9; i++) {
            wide = (wide >>> i ^ wide << 3) % 1_000_003 + (byte) seed - (char) i * (short) wide;
            real = real > wide ? -real / i : real * 1.5f % 77;
            seed = seed >> 1 | i & ~seed;
        }
        return wide + (long) real + (int) (float) real + seed;
    }

    static int arrays(int size) {
        int[][] grid = new int[size][size + 1];
        byte[] bytes = {1, -2, 3};
        Object[] boxes = new Number[] {size, 2L, null};
        int total = 0;
        for (int row = 0; row < grid.length; row++) {
            for (int column = size; column >= 0; column--) grid[row][column] += row * column + bytes[column % 3];
            total += grid[row].clone()[row];
        }
        try {
            boxes[2] = size % 2 == 0 ? "text" : boxes[size];
        } catch (ArrayStoreException | ArrayIndexOutOfBoundsException refused) {
            total = -total;
        }
        return total + (boxes[0] instanceof Integer number ? number : 0);
    }

    static int switches(int value, Step step, String word) {
        switch (step) {
            case ADD: value += 100;
            case SHIFT: value <<= 2; break;
            default: value /= 3;
        }
        return switch (word) {
            case "a" -> value;
            case "bb" -> -value;
            default -> switch (value) {
                case -1000, 1 -> 7;
                case 2 -> 8;
                default -> word.charAt(1);
            };
        };
    }

    static String handlers(int divisor) {
        StringBuilder log = new StringBuilder();
        Ring ring = new Ring(divisor);
        try (ring) {
            synchronized (log) {
                log.append(12 / (divisor % 3));
            }
            if (divisor > 4) throw new IllegalStateException("large");
        } catch (ArithmeticException | IllegalStateException failure) {
            log.append(failure.getSuppressed().length);
        } finally {
            log.append(ring.describe());
        }
        return log.toString();
    }

    static double calls(int count) {
        List<Shape> shapes = new ArrayList<>();
        IntFunction<Shape> square = Square::new;
        Supplier<Shape> disc = () -> count % 2 == 0 ? new Disc(count) : new Ring(count);
        for (int i = 0; i < count; i++) shapes.add(i % Shape.SIDES == 0 ? disc.get() : square.apply(i));
        double total = shapes.contains(new Square(2)) ? 0.5 : 0;
        for (Shape shape : shapes) total += shape instanceof Disc other ? other.compareTo(new Disc(3)) : shape.area();
        return total;
    }

    public static void main(String[] args) {
        String[] words = {"a", "bb", "ccc"};
        for (int round = 0; round < 12; round++) {
            System.out.println(arithmetic(round) + " " + arrays(round % 5) + " " + handlers(round) + " " + calls(round)
                    + " " + switches(round, Step.values()[round % 3], words[round / 4]) + " " + Disc.made);
        }
    }
}
