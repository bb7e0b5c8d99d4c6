import java.util.*;

/** Pattern switches, record patterns and the library's sequenced collections. */
public class Patterns {
    sealed interface Shape permits Circle, Box, Group, Unit {}
    record Circle(double radius) implements Shape {}
    record Box(int width, int height) implements Shape {}
    record Group(Shape first, Shape second) implements Shape {}
    enum Unit implements Shape { DOT, PIXEL }

    record Broken(int value) {
        @Override
        public int value() {
            throw new IllegalStateException("no value");
        }
    }

    static double area(Shape shape) {
        return switch (shape) {
            case Unit.DOT -> 0;
            case Unit.PIXEL -> 1;
            case Circle(double radius) -> 3 * radius * radius;
            case Box(int width, int height) when width == height -> -width;
            case Box box -> box.width() * box.height();
            case Group(Box(var width, var height), Circle circle) -> width + height + area(circle);
            case Group(Shape first, Shape second) -> area(first) + area(second);
        };
    }

    static String describe(Object value) {
        return switch (value) {
            case null -> "nothing";
            case Integer number when number > 9 -> "large " + number;
            case Number number -> "number " + number;
            case String text when text.isEmpty() -> "empty";
            case CharSequence text -> "text " + text;
            case int[] numbers -> numbers.length + " ints";
            default -> "other";
        };
    }

    static int rank(Unit unit) {
        return switch (unit) {
            case DOT -> 1;
            case Unit other when other.ordinal() > 5 -> 2;
            case Unit other -> 3;
        };
    }

    static Shape shape(int seed) {
        return switch (seed % 5) {
            case 0 -> new Circle(seed % 7);
            case 1 -> new Box(seed % 3, seed % 4);
            case 2 -> Unit.values()[seed % 2];
            default -> new Group(shape(seed / 3), shape(seed / 7));
        };
    }

    public static void main(String[] args) {
        double total = 0;
        for (int seed = 0; seed < 20_000; seed++) total += area(shape(seed)) + rank(Unit.values()[seed % 2]);
        System.out.println(total);
        for (Object value : new Object[] {null, 10, 9, 2.5, "", "é", new StringBuilder("b"), new int[3], List.of()}) {
            System.out.println(describe(value));
        }
        try {
            if (new Broken(1) instanceof Broken(int value)) System.out.println(value);
        } catch (MatchException failure) {
            System.out.println(failure.getCause());
        }
        SequencedMap<String, Integer> map = new LinkedHashMap<>(Map.of("b", 2));
        map.putFirst("a", 1);
        System.out.println(map.reversed() + " " + List.of(1, 2, 3).reversed().getFirst());
        System.out.println(Patterns.class.accessFlags() + " " + Unit.class.accessFlags() + " " + int[].class.accessFlags());
    }
}
