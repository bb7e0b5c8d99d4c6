import java.util.Arrays;

/** Switches, labelled loops, values that rotate through phis, and long loops entered in mid-run. */
public class ControlFlow {
    enum Colour { RED, GREEN, BLUE }

    static int dense(int n) {
        int result = 0;
        switch (n) {
            case -1: result += 5;
            case 0: result += 7; break;
            case 1: case 2: result = n * 3;
            case 4: result--; break;
            default: result = -n;
        }
        return result;
    }

    static int sparse(int n) {
        return switch (n) {
            case Integer.MIN_VALUE -> 1;
            case -1000 -> 2;
            case 3 -> 3;
            case Integer.MAX_VALUE -> 4;
            default -> 5;
        };
    }

    static int named(String word, Colour colour) {
        // "Aa" and "BB" have the same hash code.
        int fromWord = switch (word) {
            case "Aa" -> 1;
            case "BB" -> 2;
            default -> 3;
        };
        return fromWord * switch (colour) {
            case RED -> 10;
            case GREEN, BLUE -> 100;
        };
    }

    static long rotate(int turns) {
        long a = 1, b = 2, c = 3;
        double weight = 0.5;
        for (int i = 0; i < turns; i++) {
            long first = a;
            a = b;
            b = c;
            c = first + (i & 1);
            weight += i % 3;
        }
        return a * 1_000_000 + b * 1000 + c + (long) weight;
    }

    static int search(int[][] grid, int wanted) {
        int steps = 0;
        rows:
        for (int[] row : grid) {
            for (int cell : row) {
                steps++;
                if (cell > wanted) continue rows;
                if (cell == wanted) break rows;
            }
        }
        return steps;
    }

    public static void main(String[] args) {
        int[][] grid = new int[7][9];
        for (int r = 0; r < grid.length; r++) {
            int row = r;
            Arrays.setAll(grid[r], column -> row * column);
        }
        String[] words = {"Aa", "BB", "other"};
        int[] keys = {Integer.MIN_VALUE, -1000, 3, 4, Integer.MAX_VALUE};
        long[] sums = new long[5];
        for (int i = 0; i < 60_000; i++) {
            sums[0] += dense(i % 8 - 2);
            sums[1] += sparse(keys[i % 5]);
            sums[2] += named(words[i % 3], Colour.values()[i / 3 % 3]);
            sums[3] += rotate(i % 7);
            sums[4] += search(grid, i % 50);
        }
        System.out.println(Arrays.toString(sums));
        System.out.println(rotate(1_000_000));
    }
}
