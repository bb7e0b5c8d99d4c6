import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.ToLongFunction;

/**
 * Everyday loops over arrays. The arguments are a length, and words that pick shapes by name. Each
 * line of output is a name, the nanoseconds of one call, and a checksum. guide.rs has the same loops.
 */
public final class Shapes {
    private static final int TAPS = 16;
    private static final long WARM_UP_NANOS = 90_000_000;
    private static final long SAMPLE_NANOS = 4_000_000;
    private static final int SAMPLES = 7;

    final int length;
    final int[] ints, otherInts, indices, intsOut, table = new int[256];
    final float[] floats, floatsOut, signal, taps = new float[TAPS];
    final double[] doubles, doublesOut;
    final double[][] rows;
    final short[] shorts, stereo, shortsOut;
    final byte[] bytes, bytesOut;
    final char[] text, sameText, textOut;

    Shapes(int length) {
        this.length = length;
        Random random = new Random(1);
        ints = random.ints(length, -1000, 1000).toArray();
        otherInts = random.ints(length, -1000, 1000).toArray();
        indices = random.ints(length, 0, table.length).toArray();
        doubles = random.doubles(length).toArray();
        intsOut = new int[length];
        floats = new float[length];
        floatsOut = new float[length];
        signal = new float[length + TAPS];
        doublesOut = new double[length];
        shorts = new short[length];
        stereo = new short[2 * length];
        shortsOut = new short[length];
        bytes = new byte[length];
        bytesOut = new byte[length];
        text = new char[length];
        textOut = new char[length];
        for (int i = 0; i < length; i++) {
            signal[i] = floats[i] = (float) doubles[i];
            stereo[2 * i] = shorts[i] = (short) (31 * ints[i]);
            stereo[2 * i + 1] = (short) otherInts[i];
            bytes[i] = (byte) indices[i];
            text[i] = (char) (' ' + indices[i] % 95);
        }
        ints[length - 1] = 1000;
        sameText = text.clone();
        sameText[length - 1]++;
        for (int i = 0; i < table.length; i++) table[i] = i * i;
        for (int i = 0; i < TAPS; i++) taps[i] = 1f / (i + 1);
        int side = (int) Math.sqrt(length);
        rows = new double[side][];
        for (int i = 0; i < side; i++) rows[i] = random.doubles(side).toArray();
    }

    static long scaleAndAdd(float[] out, float[] in, float factor) {
        for (int i = 0; i < out.length; i++) out[i] = factor * in[i] + 1;
        return (long) (1000 * out[out.length / 2]);
    }

    static long sum(int[] values) {
        int total = 0;
        for (int value : values) total += value;
        return total;
    }

    static long sumAsLong(int[] values) {
        long total = 0;
        for (int value : values) total += value;
        return total;
    }

    static long dotShorts(short[] a, short[] b) {
        int total = 0;
        for (int i = 0; i < a.length; i++) total += a[i] * b[i];
        return total;
    }

    static long bytesToFloats(float[] out, byte[] in) {
        for (int i = 0; i < out.length; i++) out[i] = (in[i] & 0xff) * (1f / 255);
        return (long) (1000 * out[out.length / 2]);
    }

    static long brighten(byte[] out, byte[] in) {
        for (int i = 0; i < out.length; i++) out[i] = (byte) Math.min(255, (in[i] & 0xff) * 5 >> 2);
        return out[out.length / 2];
    }

    static long addAtOffset(int[] out, int to, int[] in, int from, int count) {
        for (int i = 0; i < count; i++) out[to + i] = in[from + i] + 7;
        return out[out.length / 2];
    }

    static long keepLarger(int[] out, int[] a, int[] b) {
        for (int i = 0; i < out.length; i++) {
            if (a[i] > b[i]) out[i] = a[i];
        }
        return out[out.length / 2];
    }

    static long sumPositive(int[] values) {
        int total = 0;
        for (int value : values) {
            if (value > 0) total += value;
        }
        return total;
    }

    static long rectify(double[] out, double[] in) {
        for (int i = 0; i < out.length; i++) out[i] = in[i] > 0.5 ? in[i] : 0.01 * in[i];
        return (long) (1000 * out[out.length / 2]);
    }

    static long upperCase(char[] out, char[] in) {
        for (int i = 0; i < out.length; i++) {
            char c = in[i];
            out[i] = c >= 'a' && c <= 'z' ? (char) (c - 32) : c;
        }
        return out[out.length / 2];
    }

    static long countNegative(byte[] values) {
        int count = 0;
        for (byte value : values) {
            if (value < 0) count++;
        }
        return count;
    }

    static long indexOf(int[] values, int wanted) {
        for (int i = 0; i < values.length; i++) {
            if (values[i] == wanted) return i;
        }
        return -1;
    }

    static long commonPrefix(char[] a, char[] b) {
        int i = 0;
        while (i < a.length && a[i] == b[i]) i++;
        return i;
    }

    static long minimum(int[] values) {
        int least = Integer.MAX_VALUE;
        for (int value : values) {
            if (value < least) least = value;
        }
        return least;
    }

    static long indexOfMaximum(float[] values) {
        int best = 0;
        float largest = Float.NEGATIVE_INFINITY;
        for (int i = 0; i < values.length; i++) {
            if (values[i] > largest) {
                largest = values[i];
                best = i;
            }
        }
        return best;
    }

    static long stereoToMono(short[] out, short[] in) {
        for (int i = 0; i < out.length; i++) out[i] = (short) ((in[2 * i] + in[2 * i + 1]) >> 1);
        return out[out.length / 2];
    }

    static long reverse(int[] out, int[] in) {
        for (int i = 0; i < out.length; i++) out[i] = in[in.length - 1 - i];
        return out[out.length / 2];
    }

    static long lookUp(int[] out, int[] table, int[] indices) {
        for (int i = 0; i < out.length; i++) out[i] = table[indices[i]];
        return out[out.length / 2];
    }

    static long hash(char[] text) {
        int hash = 0;
        for (char c : text) hash = 31 * hash + c;
        return hash;
    }

    static long prefixSums(int[] out, int[] in) {
        int total = 0;
        for (int i = 0; i < out.length; i++) {
            total += in[i];
            out[i] = total;
        }
        return total;
    }

    static long filter(float[] out, float[] in, float[] taps) {
        for (int i = 0; i < out.length; i++) {
            float total = 0;
            for (int k = 0; k < taps.length; k++) total += taps[k] * in[i + k];
            out[i] = total;
        }
        return (long) (1000 * out[out.length / 2]);
    }

    static long matrixTimesVector(double[] out, double[][] rows, double[] vector) {
        for (int i = 0; i < rows.length; i++) {
            double total = 0;
            for (int k = 0; k < rows.length; k++) total += rows[i][k] * vector[k];
            out[i] = total;
        }
        return (long) (1000 * out[rows.length / 2]);
    }

    static Map<String, ToLongFunction<Shapes>> all() {
        Map<String, ToLongFunction<Shapes>> shapes = new LinkedHashMap<>();
        shapes.put("scaleAndAdd", s -> scaleAndAdd(s.floatsOut, s.floats, 1.5f));
        shapes.put("sum", s -> sum(s.ints));
        shapes.put("sumAsLong", s -> sumAsLong(s.ints));
        shapes.put("dotShorts", s -> dotShorts(s.shorts, s.stereo));
        shapes.put("bytesToFloats", s -> bytesToFloats(s.floatsOut, s.bytes));
        shapes.put("brighten", s -> brighten(s.bytesOut, s.bytes));
        shapes.put("addAtOffset", s -> addAtOffset(s.intsOut, s.length & 1, s.ints, s.length & 2, s.length));
        shapes.put("keepLarger", s -> keepLarger(s.intsOut, s.ints, s.otherInts));
        shapes.put("sumPositive", s -> sumPositive(s.ints));
        shapes.put("rectify", s -> rectify(s.doublesOut, s.doubles));
        shapes.put("upperCase", s -> upperCase(s.textOut, s.text));
        shapes.put("countNegative", s -> countNegative(s.bytes));
        shapes.put("indexOf", s -> indexOf(s.ints, 1000));
        shapes.put("commonPrefix", s -> commonPrefix(s.text, s.sameText));
        shapes.put("minimum", s -> minimum(s.ints));
        shapes.put("indexOfMaximum", s -> indexOfMaximum(s.floats));
        shapes.put("stereoToMono", s -> stereoToMono(s.shortsOut, s.stereo));
        shapes.put("reverse", s -> reverse(s.intsOut, s.ints));
        shapes.put("lookUp", s -> lookUp(s.intsOut, s.table, s.indices));
        shapes.put("hash", s -> hash(s.text));
        shapes.put("prefixSums", s -> prefixSums(s.intsOut, s.ints));
        shapes.put("filter", s -> filter(s.floatsOut, s.signal, s.taps));
        shapes.put("matrixTimesVector", s -> matrixTimesVector(s.doublesOut, s.rows, s.doubles));
        return shapes;
    }

    /** Many shapes pass through this one call, so no compiler can inline one and drop its repeats. */
    long nanosFor(ToLongFunction<Shapes> shape, int calls) {
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) shape.applyAsLong(this);
        return System.nanoTime() - start;
    }

    double fastestCall(ToLongFunction<Shapes> shape) {
        int calls = 1;
        for (long spent = 0; spent < WARM_UP_NANOS; ) {
            long nanos = nanosFor(shape, calls);
            spent += nanos;
            if (nanos < SAMPLE_NANOS / 2) calls *= 2;
        }
        long fastest = Long.MAX_VALUE;
        for (int sample = 0; sample < SAMPLES; sample++) fastest = Math.min(fastest, nanosFor(shape, calls));
        return (double) fastest / calls;
    }

    public static void main(String[] args) {
        Shapes data = new Shapes(Integer.parseInt(args[0]));
        for (int round = 0; round < 300; round++) {
            data.nanosFor(s -> 1, 50);
            data.nanosFor(s -> 2, 50);
            data.nanosFor(s -> 3, 50);
        }
        all().forEach((name, shape) -> {
            boolean isWanted = args.length == 1;
            for (int i = 1; i < args.length; i++) isWanted |= name.contains(args[i]);
            if (isWanted) System.out.println(name + " " + data.fastestCall(shape) + " " + shape.applyAsLong(data));
        });
    }
}
