import java.util.*;

/** Generates an island for a game: layered noise, erosion, drainage, biomes and their connected regions. */
public class Terrain {
    static final int SIZE = 384, OCTAVES = 5, EROSION_STEPS = 12;
    static final float SEA = 0.18f, TALUS = 0.004f;
    static final int[] STEP_X = {1, -1, 0, 0}, STEP_Y = {0, 0, 1, -1};

    enum Biome { OCEAN, BEACH, GRASS, FOREST, MARSH, ROCK }

    final int[] permutation = new int[512];

    Terrain() {
        SplittableRandom random = new SplittableRandom(3);
        for (int i = 0; i < 256; i++) {
            int other = random.nextInt(i + 1);
            permutation[i] = permutation[other];
            permutation[other] = i;
        }
        System.arraycopy(permutation, 0, permutation, 256, 256);
    }

    static float blend(float from, float to, float share) {
        return from + (to - from) * share * share * (3 - 2 * share);
    }

    float lattice(int x, int y) {
        return permutation[permutation[x & 255] + (y & 255)] / 255f;
    }

    float noise(float x, float y) {
        int left = (int) Math.floor(x), top = (int) Math.floor(y);
        float upper = blend(lattice(left, top), lattice(left + 1, top), x - left);
        float lower = blend(lattice(left, top + 1), lattice(left + 1, top + 1), x - left);
        return blend(upper, lower, y - top);
    }

    float[][] raise() {
        float[][] height = new float[SIZE][SIZE];
        for (int y = 0; y < SIZE; y++) {
            for (int x = 0; x < SIZE; x++) {
                float total = 0, weight = 0.5f, scale = 6f / SIZE;
                for (int octave = 0; octave < OCTAVES; octave++, weight /= 2, scale *= 2) {
                    total += weight * noise(x * scale, y * scale);
                }
                float dx = 2f * x / SIZE - 1, dy = 2f * y / SIZE - 1;
                height[y][x] = total * Math.max(0, 1.1f - (float) Math.sqrt(dx * dx + dy * dy));
            }
        }
        return height;
    }

    static void erode(float[][] height) {
        for (int y = 1; y < SIZE - 1; y++) {
            for (int x = 1; x < SIZE - 1; x++) {
                for (int side = 0; side < 4; side++) {
                    float excess = height[y][x] - height[y + STEP_Y[side]][x + STEP_X[side]] - TALUS;
                    if (excess > 0) {
                        height[y][x] -= excess / 4;
                        height[y + STEP_Y[side]][x + STEP_X[side]] += excess / 4;
                    }
                }
            }
        }
    }

    /** How many cells drain through each one. */
    static int[] drain(float[][] height) {
        long[] order = new long[SIZE * SIZE];
        for (int cell = 0; cell < order.length; cell++) {
            order[cell] = (long) Float.floatToIntBits(height[cell / SIZE][cell % SIZE]) << 32 | cell;
        }
        Arrays.sort(order);
        int[] flow = new int[order.length];
        Arrays.fill(flow, 1);
        for (int i = order.length - 1; i >= 0; i--) {
            int cell = (int) order[i], x = cell % SIZE, y = cell / SIZE, lowest = cell;
            if (height[y][x] < SEA) break;
            for (int side = 0; side < 4; side++) {
                int nextX = x + STEP_X[side], nextY = y + STEP_Y[side];
                if (isInside(nextX, nextY) && height[nextY][nextX] < height[lowest / SIZE][lowest % SIZE]) lowest = nextY * SIZE + nextX;
            }
            if (lowest != cell) flow[lowest] += flow[cell];
        }
        return flow;
    }

    static boolean isInside(int x, int y) {
        return x >= 0 && y >= 0 && x < SIZE && y < SIZE;
    }

    static Biome biome(float height, int flow) {
        if (height < SEA) return Biome.OCEAN;
        if (height < SEA + 0.02f) return Biome.BEACH;
        if (height > 0.5f) return Biome.ROCK;
        return flow > 60 ? Biome.MARSH : flow > 4 ? Biome.FOREST : Biome.GRASS;
    }

    static Map<Biome, Integer> countRegions(Biome[] map) {
        Map<Biome, Integer> regions = new EnumMap<>(Biome.class);
        boolean[] isSeen = new boolean[map.length];
        Deque<Integer> pending = new ArrayDeque<>();
        for (int start = 0; start < map.length; start++) {
            if (isSeen[start]) continue;
            regions.merge(map[start], 1, Integer::sum);
            isSeen[start] = true;
            for (pending.add(start); !pending.isEmpty(); ) {
                int cell = pending.poll();
                for (int side = 0; side < 4; side++) {
                    int x = cell % SIZE + STEP_X[side], y = cell / SIZE + STEP_Y[side], next = y * SIZE + x;
                    if (isInside(x, y) && !isSeen[next] && map[next] == map[start]) {
                        isSeen[next] = true;
                        pending.add(next);
                    }
                }
            }
        }
        return regions;
    }

    long round() {
        float[][] height = raise();
        for (int step = 0; step < EROSION_STEPS; step++) erode(height);
        int[] flow = drain(height);
        Biome[] map = new Biome[flow.length];
        for (int cell = 0; cell < map.length; cell++) map[cell] = biome(height[cell / SIZE][cell % SIZE], flow[cell]);
        return Arrays.hashCode(flow) * 31 + countRegions(map).toString().hashCode();
    }

    public static void main(String[] args) {
        Harness.run(args, new Terrain()::round);
    }
}
