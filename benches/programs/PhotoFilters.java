import java.util.Random;

/** Edits a photograph: grey levels, a blur, edges, contrast by histogram, an overlay and dithering. */
public final class PhotoFilters {
    static final class Plane {
        final int width, height;
        final byte[] levels;

        Plane(int width, int height) {
            this.width = width;
            this.height = height;
            levels = new byte[width * height];
        }

        int get(int x, int y) {
            return levels[y * width + x] & 0xff;
        }

        void set(int x, int y, int level) {
            levels[y * width + x] = (byte) Math.max(0, Math.min(255, level));
        }
    }

    static Plane grey(int[] pixels, int width, int height) {
        Plane plane = new Plane(width, height);
        for (int i = 0; i < pixels.length; i++) {
            int red = pixels[i] >> 16 & 0xff, green = pixels[i] >> 8 & 0xff, blue = pixels[i] & 0xff;
            plane.levels[i] = (byte) (0.299 * red + 0.587 * green + 0.114 * blue);
        }
        return plane;
    }

    static Plane convolve(Plane source, int[][] kernel, int divisor) {
        Plane result = new Plane(source.width, source.height);
        int reach = kernel.length / 2;
        for (int y = reach; y < source.height - reach; y++) {
            for (int x = reach; x < source.width - reach; x++) {
                int total = 0;
                for (int dy = -reach; dy <= reach; dy++) {
                    for (int dx = -reach; dx <= reach; dx++) {
                        total += kernel[dy + reach][dx + reach] * source.get(x + dx, y + dy);
                    }
                }
                result.set(x, y, total / divisor);
            }
        }
        return result;
    }

    static Plane edges(Plane source) {
        Plane result = new Plane(source.width, source.height);
        for (int y = 1; y < source.height - 1; y++) {
            for (int x = 1; x < source.width - 1; x++) {
                int across = source.get(x + 1, y) - source.get(x - 1, y);
                int down = source.get(x, y + 1) - source.get(x, y - 1);
                result.set(x, y, (int) Math.sqrt(across * across + down * down));
            }
        }
        return result;
    }

    static void equalize(Plane plane) {
        int[] below = new int[256];
        for (byte level : plane.levels) below[level & 0xff]++;
        for (int level = 1; level < below.length; level++) below[level] += below[level - 1];
        for (int i = 0; i < plane.levels.length; i++) {
            plane.levels[i] = (byte) (255L * below[plane.levels[i] & 0xff] / plane.levels.length);
        }
    }

    static void overlay(Plane base, Plane top, int opacity) {
        for (int y = 0; y < base.height; y++) {
            for (int x = 0; x < base.width; x++) {
                base.set(x, y, (base.get(x, y) * (255 - opacity) + top.get(x, y) * opacity) / 255);
            }
        }
    }

    /** Spreads each pixel's error over its neighbours, and returns how many turn white. */
    static int dither(Plane plane) {
        int[] errors = new int[plane.width + 2];
        int white = 0;
        for (int y = 0; y < plane.height; y++) {
            int[] next = new int[plane.width + 2];
            for (int x = 0; x < plane.width; x++) {
                int wanted = plane.get(x, y) + errors[x + 1] / 16;
                int shown = wanted < 128 ? 0 : 255;
                int error = wanted - shown;
                errors[x + 2] += 7 * error;
                next[x] += 3 * error;
                next[x + 1] += 5 * error;
                next[x + 2] += error;
                plane.set(x, y, shown);
                if (shown != 0) white++;
            }
            errors = next;
        }
        return white;
    }

    public static void main(String[] args) {
        int width = 1280, height = 800;
        Random random = new Random(11);
        int[] pixels = new int[width * height];
        for (int i = 0; i < pixels.length; i++) {
            int x = i % width, y = i / width;
            pixels[i] = (x / 6 + random.nextInt(20)) << 16 | (y / 4 + random.nextInt(20)) << 8 | (x ^ y) & 0xff;
        }
        Harness.run(args, () -> {
            Plane blurred = convolve(grey(pixels, width, height), new int[][] {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}}, 16);
            Plane outline = edges(blurred);
            equalize(blurred);
            overlay(blurred, outline, 90);
            return 31L * dither(blurred) + java.util.Arrays.hashCode(blurred.levels);
        });
    }
}
