// Options: -XX:-OmitStackTraceInFastThrow
import java.util.Map;
import java.util.TreeMap;

/** Failed checks in hot code, handlers, finally blocks, stack traces and an uncaught exception. */
public class Exceptions {
    static class Resource implements AutoCloseable {
        @Override
        public void close() {
            throw new IllegalStateException("close");
        }
    }

    static int fail(int kind, int[] numbers, Object[] objects) {
        return switch (kind) {
            case 1 -> numbers[numbers.length];
            case 2 -> 1 / numbers[0];
            case 3 -> ((Integer) objects[0]).intValue();
            case 4 -> (objects[1] = numbers).hashCode();
            case 5 -> new long[numbers[1]].length;
            case 6 -> objects[1].hashCode();
            default -> numbers[1];
        };
    }

    static int nested(int n, StringBuilder trail) {
        try {
            try {
                if (n % 3 == 0) throw new UnsupportedOperationException("inner");
                if (n % 3 == 1) return n;
            } finally {
                trail.append('f');
                n++;
            }
            throw new Exception("checked");
        } catch (RuntimeException e) {
            return -n;
        } catch (Exception e) {
            return n * 2;
        }
    }

    static void deep(int depth) {
        if (depth == 0) throw new IllegalArgumentException("bottom");
        deep(depth - 1);
    }

    public static void main(String[] args) {
        int[] numbers = {0, -4};
        Object[] strings = new String[] {"text", null};
        Map<String, Integer> seen = new TreeMap<>();
        long sum = 0;
        for (int i = 0; i < 40_000; i++) {
            try {
                // The checks first fail once the method is compiled.
                sum += fail(i > 30_000 && i % 50 == 0 ? i / 50 % 7 : 0, numbers, strings);
            } catch (RuntimeException e) {
                seen.merge(e.getClass().getName() + " at " + e.getStackTrace()[0], 1, Integer::sum);
            }
            sum += nested(i, new StringBuilder());
        }
        System.out.println(sum);
        seen.forEach((what, count) -> System.out.println(count + " " + what));

        try (Resource resource = new Resource()) {
            deep(2);
        } catch (IllegalArgumentException e) {
            new RuntimeException("wrapped", e).printStackTrace(System.out);
        }
        deep(0);
    }
}
