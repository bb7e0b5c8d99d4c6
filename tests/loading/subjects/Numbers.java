package subjects;

/** Arithmetic and conversions of every type. */
public class Numbers {
    static final double THIRD = 1 / 3.0;
    static short small = -7;

    static long mix(int seed) {
        long wide = seed * 0x9E3779B97F4A7C15L;
        double real = seed * THIRD;
        wide = (wide >>> seed ^ wide << 3) % 1_000_003 + (byte) seed - (char) small * (short) wide;
        real = real > wide ? -real / seed : real * 1.5f % 77;
        seed = seed >> 1 | 5 & ~seed;
        return wide + (long) real + (int) (float) real + seed;
    }

    static float blend(float share, long whole, int count) {
        if (whole < count || share != share) return -share;
        count += 300;
        small -= count % 7;
        return share * whole / count - (whole & 0xff | -whole >> 60) + (float) (whole / (double) count);
    }

    public static void main(String[] args) {
        long total = 0;
        for (int round = 0; round < 12; round++) total = total * 31 + mix(round) + (long) blend(round / 4f, total, round);
        System.out.println(total);
    }
}
