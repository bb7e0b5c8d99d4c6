import java.util.Arrays;
import java.util.Random;

/** The loops that get vectorized, predicated or rewritten, on many lengths and on overlapping arrays. */
public class Loops {
    record Pair(int low, long high) {}

    static Pair kept;

    static void narrowLanes(byte[] a, byte[] b, short[] c, char[] d, int k) {
        for (int i = 0; i < a.length; i++) a[i] = (byte) ((a[i] + b[i]) ^ k);
        for (int i = 0; i < c.length; i++) c[i] = (short) (c[i] * k - (c[i] >> 3));
        for (int i = 0; i < d.length; i++) d[i] = (char) (-d[i] << 2 | 1);
    }

    static void widenedLanes(byte[] a, short[] c, char[] d, int[] e, long[] f) {
        for (int i = 0; i < a.length; i++) a[i] = (byte) ((a[i] & 0xff) * c[i] >>> 5);
        for (int i = 0; i < d.length; i++) d[i] = (char) (Math.abs(e[i]) + (byte) d[i] + (d[i] >> 1));
        for (int i = 0; i < f.length; i++) f[i] = Long.rotateLeft(f[i], 7) + e[i] - a[i] + d[i];
    }

    static long reductions(byte[] a, short[] c, int[] e, long[] f, int k) {
        int count = 0, least = k, dot = 0, bits = -1;
        long sum = k, mixed = 0;
        for (byte value : a) if (value > k % 100) count++;
        for (int value : e) least = Math.min(least, value);
        for (int i = 0; i < c.length; i++) dot += c[i] * a[i] + k;
        for (int value : e) bits &= value | 0x7ffffff0;
        for (int value : e) sum += value;
        for (long value : f) mixed ^= value >>> 3;
        return count + least + dot + bits + sum + mixed;
    }

    static void selects(int[] e, int[] g, long[] f, int k) {
        for (int i = 0; i < e.length; i++) e[i] = e[i] <= k ? g[i] : e[i] - 1;
        for (int i = 0; i < f.length; i++) f[i] = f[i] < 0 ? f[i] + k : f[i];
    }

    static void reals(float[] x, double[] y, float k) {
        for (int i = 0; i < x.length; i++) x[i] = Math.abs(x[i] * k - 1) / 3;
        for (int i = 0; i < y.length; i++) y[i] = -Math.sqrt(y[i] * y[i] + k);
    }

    static void move(int[] source, int from, int[] target, int to, int count) {
        for (int i = 0; i < count; i++) target[to++] = source[from++] + 1;
    }

    static long column(int[] cells, int rows, int width, int column) {
        long sum = 0;
        for (int row = 0; row < rows; row++) sum = sum * 3 + cells[row * width + column];
        return sum;
    }

    static long words(byte[] a) {
        long hash = 0;
        for (int i = 0; i + 8 <= a.length; i += 3) {
            int big = (a[i] & 0xff) << 24 | (a[i + 1] & 0xff) << 16 | (a[i + 2] & 0xff) << 8 | a[i + 3] & 0xff;
            long little = a[i] & 0xffL | (a[i + 1] & 0xffL) << 8 | (a[i + 2] & 0xffL) << 16 | (a[i + 3] & 0xffL) << 24
                | (a[i + 4] & 0xffL) << 32 | (a[i + 5] & 0xffL) << 40 | (a[i + 6] & 0xffL) << 48 | (a[i + 7] & 0xffL) << 56;
            hash = hash * 31 + big + little + ((a[i + 4] & 0xff) + ((a[i + 5] & 0xff) << 8));
        }
        return hash;
    }

    static long mostlyLocal(int[] e, Pair[] shelf) {
        long sum = 0;
        for (int value : e) {
            Pair pair = new Pair(value, sum);
            if ((value & 15) == 0) {
                shelf[value >>> 30] = pair;
                kept = pair;
                continue;
            }
            sum += pair.low() ^ pair.high() >> 1;
        }
        return sum;
    }

    public static void main(String[] args) {
        Random random = new Random(1);
        Pair[] shelf = new Pair[4];
        long hash = 0;
        int failures = 0;
        for (int round = 0; round < 3000; round++) {
            int length = random.nextInt(300), k = random.nextInt() >> round;
            byte[] a = new byte[length], b = new byte[length];
            random.nextBytes(a);
            random.nextBytes(b);
            short[] c = new short[length];
            char[] d = new char[length];
            int[] e = new int[length], g = new int[length];
            long[] f = new long[length];
            float[] x = new float[length];
            double[] y = new double[length];
            for (int i = 0; i < length; i++) {
                f[i] = random.nextLong();
                y[i] = x[i] = c[i] = (short) (d[i] = (char) (e[i] = random.nextInt()));
                g[i] = (int) f[i];
            }
            narrowLanes(a, round % 5 == 0 ? a : b, c, d, k);
            widenedLanes(a, c, d, e, f);
            selects(e, g, f, k);
            reals(x, y, k & 15);
            // In the last rounds the indices go too far, part of the way through.
            int excess = round > 2800 ? 12 : 0;
            try {
                move(e, round % 11, round % 3 == 0 ? g : e, round % 13, length - 13 + excess);
                hash += column(e, length / 7 + excess / 6, 7, round % 7);
            } catch (ArrayIndexOutOfBoundsException outside) {
                failures++;
            }
            hash = hash * 31 + reductions(a, c, e, f, k) + words(b) + mostlyLocal(g, shelf);
            hash = hash * 31 + Arrays.deepHashCode(new Object[] {a, c, d, e, f, g, x, y});
            if (round % 500 == 499) System.out.println(hash + " " + failures + " " + (Arrays.asList(shelf).contains(kept)) + " " + kept);
        }
    }
}
