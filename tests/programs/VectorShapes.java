import java.util.Arrays;
import java.util.Random;

/**
 * Runs loops that vectorize at every length up to a few vectors, on arrays that are sometimes the
 * same, too short or full of edge values, and prints a checksum of all that each one did.
 */
public final class VectorShapes {
    static final int LONGEST = 300;
    static final Random random = new Random(5);

    static int[] a, b, c;
    static long[] longs, moreLongs;
    static float[] floats, moreFloats;
    static double[] doubles, moreDoubles;
    static short[] shorts, moreShorts;
    static char[] chars, moreChars;
    static byte[] bytes, moreBytes;
    static double[][] rows;
    static int found;

    interface Shape {
        long run(int n, int k);
    }

    static void fill(int length, boolean isOdd) {
        a = new int[length];
        longs = new long[length];
        floats = new float[length];
        doubles = new double[length];
        shorts = new short[length];
        chars = new char[length];
        bytes = new byte[length];
        long state = random.nextLong();
        for (int i = 0; i < length; i++) {
            state = state * 6364136223846793005L + 1442695040888963407L;
            longs[i] = state >> (state >>> 58);
            a[i] = (int) (state >> 32) >> (int) (state >>> 20);
            shorts[i] = (short) (state >> 40);
            bytes[i] = (byte) (state >> 48);
            chars[i] = (char) (isOdd ? shorts[i] : bytes[i] & 127);
            floats[i] = (float) (doubles[i] = shorts[i] / 7.0);
        }
        if (isOdd) {
            a[random.nextInt(length)] = Integer.MIN_VALUE;
            floats[random.nextInt(length)] = Float.NaN;
            floats[random.nextInt(length)] = 3e20f;
            doubles[random.nextInt(length)] = Double.NaN;
            doubles[random.nextInt(length)] = -0.0;
        }
        boolean isShared = random.nextInt(4) == 0;
        b = isShared ? a : a.clone();
        c = isShared && isOdd ? a : new int[length];
        moreLongs = isShared ? longs : new long[length];
        moreFloats = isShared ? floats : new float[length];
        moreDoubles = isShared ? doubles : new double[length];
        moreShorts = isShared ? shorts : shorts.clone();
        moreChars = isShared ? chars : chars.clone();
        moreBytes = isShared ? bytes : bytes.clone();
        b[random.nextInt(length)] ^= 5;
        moreChars[random.nextInt(length)] ^= 1;
        rows = new double[][] {doubles, doubles.clone(), moreDoubles, doubles, doubles.clone()};
    }

    static long digest() {
        return Arrays.deepHashCode(new Object[] {
            a, b, c, longs, moreLongs, floats, moreFloats, doubles, moreDoubles, shorts, moreShorts, chars, moreChars,
            bytes, moreBytes, found
        });
    }

    static void check(String name, Shape shape) {
        long checksum = 0;
        // The first calls only warm it up. Lengths then go past the ends of the arrays.
        fill(4 * LONGEST, false);
        for (int call = 0; call < 80; call++) checksum += shape.run(LONGEST, 1 + call % 3);
        for (int n = 0; n < 150; n += 1 + n / 35) {
            fill(n > 120 && n % 2 == 0 ? n - 9 : 3 * n + 40, n % 3 == 0);
            try {
                checksum = 31 * checksum + shape.run(n, random.nextInt(20));
            } catch (ArithmeticException | ArrayIndexOutOfBoundsException e) {
                checksum++;
            }
            checksum = 31 * checksum + digest();
        }
        System.out.println(name + " " + checksum);
    }

    static void maps() {
        check("shifted", (n, k) -> { for (int i = 0; i < n; i++) b[i + k] = a[i + 3] * 7 + i; return 0; });
        check("bytes", (n, k) -> { for (int i = 0; i < n; i++) moreBytes[i] = (byte) (bytes[i + k] + k ^ i); return 0; });
        check("average", (n, k) -> {
            for (int i = 0; i < n; i++) moreBytes[i] = (byte) Math.min(250, ((bytes[i] & 255) + (moreBytes[i] & 255) >> 1) + 9);
            return 0;
        });
        check("shorts", (n, k) -> { for (int i = 0; i < n; i++) moreShorts[i] = (short) (shorts[i] / 4 + (chars[i] >>> 3)); return 0; });
        check("narrowed", (n, k) -> { for (int i = 0; i < n; i++) { bytes[i] = (byte) (a[i] >> 9); shorts[i] = (short) a[i]; } return 0; });
        check("longs", (n, k) -> { for (int i = 0; i < n; i++) moreLongs[i] = Long.rotateLeft(longs[i], 9) * a[i] + (i + k) >> 3; return 0; });
        check("cut", (n, k) -> { for (int i = 0; i < n; i++) c[i] = (int) (longs[i] >>> 7) + (byte) a[i]; return 0; });
        check("shifts", (n, k) -> { for (int i = 0; i < n; i++) c[i] = a[i] << b[i] ^ a[i] >> k ^ a[i] >>> i; return 0; });
        check("divide", (n, k) -> { for (int i = 0; i < n; i++) c[i] = a[i] / 255 + a[i] % (b[i] | 1) + a[i] / 8; return 0; });
        check("divideByZero", (n, k) -> { for (int i = 0; i < n; i++) c[i] = a[i] / (n == LONGEST ? bytes[i] | 1 : bytes[i]); return 0; });
        check("reals", (n, k) -> {
            for (int i = 0; i < n; i++) moreDoubles[i] = Math.floor(Math.sqrt(Math.abs(doubles[i])) * -floats[i]) + a[i];
            return 0;
        });
        check("fused", (n, k) -> {
            for (int i = 0; i < n; i++) { moreFloats[i] = Math.fma(floats[i], 0.1f, k); moreDoubles[i] = Math.fma(i, doubles[i], 0.1); }
            return 0;
        });
        check("truncate", (n, k) -> { for (int i = 0; i < n; i++) c[i] = (int) (floats[i] * 3); return 0; });
        check("truncateLong", (n, k) -> { for (int i = 0; i < n; i++) moreLongs[i] = (long) doubles[i]; return 0; });
        check("backwards", (n, k) -> { for (int i = n; i >= k; i--) b[i] = Math.max(b[i], a[i - k] + i); return 0; });
        check("reversed", (n, k) -> { for (int i = 0; i < n; i++) { c[i] = a[n - i]; moreFloats[n - i] = i; } return 0; });
        check("strided", (n, k) -> { for (int i = 0; i < n; i++) moreShorts[i] = (short) (shorts[2 * i] - shorts[2 * i + 1]); return 0; });
        check("interleaved", (n, k) -> {
            for (int i = 0; i < 3 * n; i += 3) { bytes[i] = (byte) (bytes[i + 1] * k); c[i + 2] = a[i]; }
            return 0;
        });
        check("pairs", (n, k) -> { for (int i = 0; i < n; i++) moreDoubles[2 * i + k] = doubles[2 * i] * doubles[2 * i + 1]; return 0; });
        check("gather", (n, k) -> {
            for (int i = 0; i < n; i++) { float x = floats[chars[i] & 63]; moreFloats[i] = ((x * x + 2) * x + 3) / (x * x + 1) - x * k; }
            return 0;
        });
        check("clamp", (n, k) -> {
            for (int i = 0; i < n; i++) { moreDoubles[i] = Math.max(-0.0, Math.min(k, doubles[i])); moreFloats[i] = Math.min(floats[i] * 0, 0); }
            return 0;
        });
        check("round", (n, k) -> { for (int i = 0; i < n; i++) { c[i] = Math.round(floats[i] * 3.5f); moreLongs[i] = Math.round(doubles[i] * 3.5); } return 0; });
        check("nextArray", (n, k) -> {
            int[] from = Arrays.copyOf(a, 1024), to = k == 5 ? from : new int[1024];
            for (int i = 0; i < 3 * n; i++) to[i + k] = from[i] * 3 + i;
            return Arrays.hashCode(to);
        });
        check("elimination", (n, k) -> { for (int i = 0; i < n; i++) doubles[i] -= doubles[k * 9] * moreDoubles[i + 1] / 4096; return 0; });
    }

    static void branches() {
        check("store", (n, k) -> { for (int i = 0; i < n; i++) if (a[i] > b[i + k]) c[i] = a[i]; return 0; });
        check("eitherStore", (n, k) -> {
            for (int i = 0; i < n; i++) { if (bytes[i] < k) c[i] = i; else if ((i & 1) == 0) moreLongs[i] = a[i]; else b[i]++; }
            return 0;
        });
        check("upperCase", (n, k) -> {
            for (int i = 0; i < n; i++) { char x = chars[i]; moreChars[i] = x >= 'a' && x <= 'z' ? (char) (x - 32) : x; }
            return 0;
        });
        check("unordered", (n, k) -> {
            for (int i = 0; i < n; i++) moreFloats[i] = !(floats[i] < k) ? 1 : doubles[i] >= -900 ? floats[i] : 2;
            return 0;
        });
        check("guarded", (n, k) -> { for (int i = 0; i < n; i++) c[i] = i >= 40 * k ? a[i - 40 * k] : -1; return 0; });
        check("relax", (n, k) -> { for (int i = 0; i < n; i++) if (a[k] / 2 + b[i + 1] < a[i]) a[i] = a[k] / 2 + b[i + 1]; return 0; });
    }

    static void reductions() {
        check("sums", (n, k) -> { long s = k; int x = 1; for (int i = 0; i < n; i++) { s += a[i]; x ^= b[i]; } return s * x; });
        check("sumIf", (n, k) -> { int s = k; for (int i = 0; i < n; i++) { if (a[i] > 0) s += a[i]; else s -= 3; } return s; });
        check("count", (n, k) -> { long s = 0; for (int i = 0; i < n; i++) if ((bytes[i] & 255) > 100) s++; return s; });
        check("countEqual", (n, k) -> { int s = 0, x = k * k; for (int i = 0; i < n; i++) if (bytes[i] == x) s++; return s; });
        check("sumBytes", (n, k) -> { int s = 0; for (int i = 0; i < n; i++) s += bytes[i] & 255; return s; });
        check("distance", (n, k) -> { int s = 0; for (int i = 0; i < n; i++) s += Math.abs(bytes[i] - (moreBytes[i + k] & 255)); return s; });
        check("dot", (n, k) -> { int s = 0; for (int i = 0; i < n; i++) s -= shorts[i] * moreShorts[i + k]; return s; });
        check("extremes", (n, k) -> {
            int low = k; long high = k;
            for (int i = 0; i < n; i++) { if (a[i] < low) low = a[i]; high = Math.max(high, longs[i]); }
            return low + high;
        });
        check("realExtremes", (n, k) -> {
            double low = k; float high = -0f;
            for (int i = 0; i < n; i++) { low = Math.min(low, doubles[i]); if (bytes[i] > 0) high = Math.max(floats[i] * 0, high); }
            return Double.doubleToLongBits(low) + Float.floatToIntBits(high);
        });
        check("hash", (n, k) -> { int h = k; for (int i = 0; i < n; i++) h = 31 * h + chars[i]; return h; });
        check("hashBackwards", (n, k) -> { int h = k; for (int i = n; i > 0; i--) h = (h << 5) + h + a[i]; return h; });
        check("prefix", (n, k) -> { int s = k; for (int i = 0; i < n; i++) { s += a[i]; c[i] = s; } return s; });
        check("prefixInMemory", (n, k) -> { for (int i = 1; i < n; i++) c[i] = c[i - 1] + a[i + k]; return 0; });
        check("numbering", (n, k) -> { int s = k; for (int i = 0; i < n; i++) { if (a[i] > 0) s++; c[i] = s; } return s; });
    }

    static void exits() {
        check("search", (n, k) -> { int x = b[n - n / 8]; for (int i = 0; i < n; i++) if (a[i] == x + k / 2) return i; return -1; });
        check("mismatch", (n, k) -> { int i = 0; while (i < n && chars[i] == moreChars[i]) i++; return i; });
        check("lastIndex", (n, k) -> { for (int i = n; i >= 0; i--) if (bytes[i] == k || shorts[i] == 7) return i; return -1; });
        check("copyUntil", (n, k) -> {
            int s = 0;
            for (int i = 0; i < n; i++) { moreShorts[i] = bytes[i]; s += a[i]; if (bytes[i] == k) break; }
            return s;
        });
        check("largest", (n, k) -> { int at = 0; for (int i = 0; i < n; i++) if (floats[i] > floats[at]) at = i; return at; });
        check("untilEqual", (n, k) -> { int s = 0; for (int i = k; i != n; i++) s += a[i]; return s; });
        check("linearGuard", (n, k) -> {
            int s = 0, far = n == LONGEST ? 0 : Integer.MAX_VALUE - 9 * k;
            for (int i = 0; i < n; i++) s += far + 2 * i >= 0 ? a[i] : 1;
            return s;
        });
        check("rarely", (n, k) -> {
            int s = 0;
            for (int i = 0; i < n; i++) { s += a[i]; if ((bytes[i] & 63) == k) found += Integer.toString(s).length(); }
            return s;
        });
    }

    static void nests() {
        check("filter", (n, k) -> {
            for (int i = 0; i < n; i++) {
                float s = 0;
                for (int j = 0; j < k; j++) s += floats[j] * floats[i + j] / 8192;
                moreFloats[i] = s;
            }
            return 0;
        });
        check("columns", (n, k) -> {
            for (int i = 0; i < n; i++) {
                double s = k;
                for (int j = 0; j < rows.length; j++) s += rows[j][i] / 8;
                moreDoubles[i] = s;
            }
            return 0;
        });
        check("grid", (n, k) -> {
            int width = n / 4 - (n == LONGEST ? 0 : k), height = 5 + k % 3;
            for (int x = 0; x < n / 4; x++) {
                for (int y = 0; y < height; y++) b[y * width + x] = 3 * a[y * width + x] + y;
            }
            return 0;
        });
        check("window", (n, k) -> {
            int reach = n > 100 && n < 130 ? 2 : 1;
            for (int i = 2; i < n; i++) {
                int s = k;
                for (int y = -reach; y <= reach; y++) for (int x = i - 1; x <= i + 1; x++) s += a[x + 8 * (y + 2)] * (y + 3);
                c[i] = s;
            }
            return 0;
        });
        check("rows", (n, k) -> {
            for (int i = 0; i < n / 8; i++) {
                double s = i;
                for (int j = 0; j < n; j++) s += rows[i % 5][j] * doubles[j + k] / 1e7;
                moreDoubles[i] = s;
            }
            return 0;
        });
    }

    public static void main(String[] args) {
        maps();
        branches();
        reductions();
        exits();
        nests();
    }
}
