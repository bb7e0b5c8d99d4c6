// Options: -XX:-OmitStackTraceInFastThrow
/** Every arithmetic, conversion and comparison opcode, on edge values, until the code is hot. */
public class Arithmetic {
    static final int[] INTS = {0, 1, -1, 2, 7, -7, 31, 32, 33, 255, 65536, Integer.MIN_VALUE, Integer.MAX_VALUE};
    static final long[] LONGS = {0, 1, -1, 63, 64, -9, 1L << 32, (1L << 53) + 1, Long.MIN_VALUE, Long.MAX_VALUE};
    static final double[] DOUBLES = {
        0.0, -0.0, 1, -1.5, 0.1, 3e9, -1e19, Double.MIN_VALUE, Double.MAX_VALUE, Float.MIN_VALUE,
        Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY,
    };

    static long mix(long hash, long value) {
        return (hash ^ value) * 0x9E3779B97F4A7C15L + (hash >>> 29);
    }

    static long mix(long hash, double value) {
        return mix(hash, Double.doubleToLongBits(value));
    }

    static long ints(long h, int a, int b) {
        h = mix(mix(mix(mix(h, a + b), a - b), a * b), -a);
        h = mix(mix(mix(h, a << b), a >> b), a >>> b);
        h = mix(mix(mix(h, a & b), a | b), a ^ b);
        h = mix(mix(mix(h, (byte) a), (char) a), (short) a);
        h = mix(mix(mix(mix(h, a / 7), a % -7), a / 16), a % 16);
        h = mix(mix(h, (double) (float) a), (double) a);
        h = mix(h, (a < b ? 1 : 0) + (a <= b ? 2 : 0) + (a == b ? 4 : 0) + (a > 0 ? 8 : 0));
        try {
            return mix(mix(h, a / b), a % b);
        } catch (ArithmeticException e) {
            return mix(h, e.getMessage().length());
        }
    }

    static long longs(long h, long a, long b) {
        h = mix(mix(mix(mix(h, a + b), a - b), a * b), -a);
        h = mix(mix(mix(h, a << b), a >> b), a >>> b);
        h = mix(mix(mix(mix(h, a & b), a | b), a ^ b), (int) a);
        h = mix(mix(mix(mix(h, a / 10), a % 10), a / -8), Long.compare(a, b));
        h = mix(mix(h, (double) (float) a), (double) a);
        return b == 0 ? h : mix(mix(h, a / b), a % b);
    }

    static long doubles(long h, double a, double b) {
        h = mix(mix(mix(mix(mix(mix(h, a + b), a - b), a * b), a / b), a % b), -a);
        h = mix(mix(mix(h, (int) a), (long) a), Math.sqrt(a));
        h = mix(mix(mix(h, Math.min(a, b)), Math.max(a, b)), Math.abs(a));
        return mix(h, (a < b ? 1 : 0) + (!(a >= b) ? 2 : 0) + (a == b ? 4 : 0) + (a > b ? 8 : 0));
    }

    static long floats(long h, float a, float b) {
        h = mix(mix(mix(mix(mix(mix(h, a + b), a - b), a * b), a / b), a % b), -a);
        h = mix(mix(mix(h, (int) a), (long) a), Float.floatToIntBits(a));
        return mix(h, (a < b ? 1 : 0) + (!(a <= b) ? 2 : 0) + (a != b ? 4 : 0));
    }

    public static void main(String[] args) {
        for (int round = 0; round <= 200; round++) {
            long i = 0, l = 0, d = 0, f = 0;
            for (int a : INTS) for (int b : INTS) i = ints(i, a, b);
            for (long a : LONGS) for (long b : LONGS) l = longs(l, a, b);
            for (double a : DOUBLES) for (double b : DOUBLES) d = doubles(d, a, b);
            for (double a : DOUBLES) for (double b : DOUBLES) f = floats(f, (float) a, (float) b);
            if (round % 100 == 0) {
                System.out.println("int " + i + " long " + l + " double " + d + " float " + f);
            }
        }
    }
}
