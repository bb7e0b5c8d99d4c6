// Options: -XX:-OmitStackTraceInFastThrow
import java.lang.ref.WeakReference;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntFunction;

/** The library methods that compiled code replaces: first on usual arguments, then on all kinds. */
public class Intrinsics {
    static final String[] TEXTS = {
        "a", "abc", "the quick brown fox jumps", "the quick brown fox jumped", "fox", "caf\u00e9 au lait",
        "\u00ff\u0080", "", "price \u20ac5", null,
    };
    static final Object[] ARRAYS = {
        new String[] {"a", "b", null, "d"}, new Object[] {"x", "y", "z", "w"}, new Object[] {"x", 2, "z", 4.0},
        new int[] {1, 2, 3, 4}, new long[] {5, 6, 7, 8}, new boolean[] {true, false, true, true}, "no array", null,
    };
    static final Class<?>[] CLASSES = {
        String.class, Object.class, Comparable.class, Object[].class, int[].class, int.class, Integer.class, null,
    };

    static class Animal {
        final String name = "Dolly";
        boolean isTame = true;
    }

    static class Sheep extends Animal implements Cloneable {
        double weight;
        volatile long born;
        byte legs;

        Sheep(int n) {
            weight = n / 4.0;
            born = -n;
            legs = (byte) n;
        }

        Sheep copy() {
            try {
                return (Sheep) clone();
            } catch (CloneNotSupportedException impossible) {
                throw new AssertionError(impossible);
            }
        }

        String describe() {
            return name + isTame + weight + born + legs;
        }
    }

    static Object garbage;

    /** Picks among the first few items until the code is hot. */
    static <T> T pick(T[] items, int number, boolean all) {
        return items[number % (all ? items.length : 2)];
    }

    static void check(String name, IntFunction<Object> work) {
        long hash = 0;
        int thrown = 0;
        for (int round = 0; round < 30_000; round++) {
            try {
                hash = hash * 31 + Arrays.deepHashCode(new Object[] {work.apply(round)});
            } catch (RuntimeException failure) {
                hash = hash * 31 + (failure instanceof IndexOutOfBoundsException ? 1 : failure.getClass().getName().length());
                thrown++;
            }
        }
        System.out.println(name + " " + hash + " " + thrown);
    }

    static boolean late(int round) {
        return round >= 26_000;
    }

    static String text(int round, int divisor) {
        return late(round) ? TEXTS[round / divisor % TEXTS.length] : TEXTS[round / divisor % 5];
    }

    static int small(int round, int divisor) {
        return late(round) ? round / divisor % 7 - 1 : round / divisor % 2;
    }

    static Object fresh(Object array) {
        if (array instanceof Object[] objects) return objects.clone();
        if (array instanceof int[] ints) return ints.clone();
        if (array instanceof long[] longs) return Arrays.copyOf(longs, 4);
        return array instanceof boolean[] flags ? flags.clone() : array;
    }

    public static void main(String[] args) {
        check("equals", n -> new String(text(n, 1)).equals(text(n, 11)));
        check("compareTo", n -> text(n, 1).compareTo(text(n, 11)));
        check("indexOf char", n -> text(n, 1).indexOf("ax\u00e9\u20ac".charAt(n / 11 % 4), 3 * small(n, 47)));
        check("indexOf", n -> text(n, 1).indexOf(text(n, 11), 4 * small(n, 113)));
        check("chars", n -> new String(text(n, 1).toCharArray(), small(n, 11), small(n, 79)));
        check("bytes", n -> new String(text(n, 1).getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8));
        check("arraycopy", n -> {
            Object target = fresh(pick(ARRAYS, n / 8, late(n)));
            Object source = n % 3 == 0 ? target : pick(ARRAYS, n, late(n));
            try {
                System.arraycopy(source, small(n, 5), target, small(n, 37), small(n, 263) + 1);
            } catch (ArrayStoreException partlyCopied) {
                return new Object[] {target};
            }
            return target;
        });
        check("overlap", n -> {
            int[] values = {1, 2, 3, 4, n};
            System.arraycopy(values, small(n, 1), values, small(n, 7), small(n, 49) + 1);
            return values;
        });
        check("copyOf", n -> {
            Object[] copy = Arrays.copyOf((Object[]) pick(ARRAYS, late(n) ? n : 1, late(n)), small(n, 8));
            return copy.getClass().getName() + Arrays.toString(copy);
        });
        check("copyOfRange", n -> {
            Object[] source = (Object[]) pick(ARRAYS, late(n) ? n : 1, late(n));
            Object[] copy = Arrays.copyOfRange(source, 2 * small(n, 8), 2 + small(n, 56));
            return copy.getClass().getName() + Arrays.toString(copy);
        });
        Object[] old = new Object[1000];
        System.gc();
        check("references", n -> {
            Object[] young = new Object[12];
            Arrays.setAll(young, i -> new int[] {n + i});
            System.arraycopy(young, n % 3, old, n * 7 % 990, n % 10);
            System.arraycopy(old, n % 990, old, n % 990 + 1, 3);
            return old[n * 13 % 1000];
        });
        check("clone", n -> {
            Sheep original = late(n) && n % 3 == 0 ? new Sheep(n) {} : new Sheep(n);
            Sheep copy = original.copy();
            original.weight++;
            return copy.describe() + (copy.getClass() == original.getClass()) + (copy == original);
        });
        check("getChars", n -> {
            char[] chars = new char[20];
            text(n, 1).getChars(small(n, 11), Math.min(text(n, 1).length(), n % 20), chars, 3 * small(n, 79));
            return chars;
        });
        check("contains", n -> "ab".repeat(n % 40).concat("abc").repeat(1 + n % 701 / 700 * 30)
            .indexOf("ababababc".substring(n / 40 % 10), small(n, 7)));
        check("classes", n -> {
            Class<?> type = pick(CLASSES, n, late(n));
            return "" + type.isInstance(pick(ARRAYS, n / 8, true)) + type.isArray() + type.isInterface()
                + type.isPrimitive() + type.getSuperclass() + type.isAssignableFrom(pick(CLASSES, n / 64, late(n)));
        });
        check("cast", n -> String.class.cast(late(n) ? ARRAYS[n % ARRAYS.length] : "text"));
        check("identity", n -> {
            Object object = late(n) && n % 3 == 0 ? null : new Object();
            return System.identityHashCode(object) == Objects.hashCode(object);
        });
        check("refersTo", n -> new WeakReference<>(TEXTS[n % 3]).refersTo(text(n, 3)));
        check("checkIndex", n -> Objects.checkIndex(small(n, 1), 2 + 3 * small(n, 7)));
        check("bits", n -> {
            long value = (n - 500) * 0x9E3779B97F4A7C15L >> n;
            return Long.bitCount(value) + Long.numberOfLeadingZeros(value) * Integer.numberOfTrailingZeros((int) value)
                + Long.reverseBytes(value) + Integer.rotateRight((int) value, n) + Math.multiplyHigh(value, -n)
                + Math.abs((int) value) + Math.min(value, n) + Double.doubleToRawLongBits(Math.rint(value / 1024.0))
                + Float.floatToRawIntBits((float) (Math.floor(n / -7.0) + Math.ceil(n / -9.0) + Math.sqrt(n)));
        });
        check("swaps", n -> Short.reverseBytes((short) (n * 131)) * 65537L + Character.reverseBytes((char) (n * -257 + n / 3)));
        check("exact", n -> Math.multiplyExact((long) n << (late(n) ? n % 50 : 20), -n) + Math.pow(n / -7.0, 2));
        WeakReference<Object> weak = new WeakReference<>(new Object());
        while (weak.get() != null) {
            garbage = new byte[100];
        }
        AtomicLong counter = new AtomicLong();
        AtomicReferenceArray<String> cells = new AtomicReferenceArray<>(4);
        check("atomics", n -> counter.getAndAdd(n) + " " + counter.compareAndSet(n, 1) + cells.getAndSet(small(n, 1), text(n, 3))
            + cells.compareAndExchange(small(n, 7), text(n, 1), null));
    }
}
