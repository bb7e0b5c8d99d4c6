import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** Makes puzzles with one solution each, by taking clues from full grids and searching. */
public final class Sudoku {
    static final int ALL = 0b11_1111_1110;

    static final class Grid {
        final int[][] digits = new int[9][9];
        final int[] inRow = new int[9], inColumn = new int[9], inBox = new int[9];
        long visited;

        static int box(int row, int column) {
            return row / 3 * 3 + column / 3;
        }

        int candidates(int row, int column) {
            return ALL & ~(inRow[row] | inColumn[column] | inBox[box(row, column)]);
        }

        void put(int row, int column, int digit) {
            digits[row][column] = digit;
            toggle(row, column, digit);
        }

        void erase(int row, int column) {
            toggle(row, column, digits[row][column]);
            digits[row][column] = 0;
        }

        private void toggle(int row, int column, int digit) {
            inRow[row] ^= 1 << digit;
            inColumn[column] ^= 1 << digit;
            inBox[box(row, column)] ^= 1 << digit;
        }

        /** The empty cell with the fewest candidates, as {row, column}, or null. */
        int[] tightest() {
            int[] best = null;
            int fewest = 10;
            for (int row = 0; row < 9; row++) {
                for (int column = 0; column < 9; column++) {
                    if (digits[row][column] != 0) continue;
                    int count = Integer.bitCount(candidates(row, column));
                    if (count < fewest) {
                        fewest = count;
                        best = new int[] {row, column};
                        if (count <= 1) return best;
                    }
                }
            }
            return best;
        }

        int countSolutions(int limit) {
            visited++;
            int[] cell = tightest();
            if (cell == null) return 1;
            int found = 0;
            for (int left = candidates(cell[0], cell[1]); left != 0 && found < limit; left &= left - 1) {
                put(cell[0], cell[1], Integer.numberOfTrailingZeros(left));
                found += countSolutions(limit - found);
                erase(cell[0], cell[1]);
            }
            return found;
        }

        boolean fill(Random random) {
            int[] cell = tightest();
            if (cell == null) return true;
            List<Integer> options = new ArrayList<>();
            for (int digit = 1; digit <= 9; digit++) {
                if ((candidates(cell[0], cell[1]) >> digit & 1) != 0) options.add(digit);
            }
            Collections.shuffle(options, random);
            for (int digit : options) {
                put(cell[0], cell[1], digit);
                if (fill(random)) return true;
                erase(cell[0], cell[1]);
            }
            return false;
        }

        @Override
        public String toString() {
            StringBuilder text = new StringBuilder();
            for (int[] row : digits) {
                for (int digit : row) text.append(digit == 0 ? '.' : (char) ('0' + digit));
                text.append('\n');
            }
            return text.toString();
        }
    }

    static Grid puzzle(Random random) {
        Grid grid = new Grid();
        grid.fill(random);
        List<Integer> cells = new ArrayList<>();
        for (int cell = 0; cell < 81; cell++) cells.add(cell);
        Collections.shuffle(cells, random);
        for (int cell : cells) {
            int row = cell / 9, column = cell % 9, digit = grid.digits[row][column];
            grid.erase(row, column);
            if (grid.countSolutions(2) > 1) grid.put(row, column, digit);
        }
        return grid;
    }

    public static void main(String[] args) {
        Harness.run(args, () -> {
            Random random = new Random(4);
            long checksum = 0;
            for (int i = 0; i < 50; i++) {
                Grid grid = puzzle(random);
                checksum = 31 * checksum + grid.toString().hashCode() + grid.visited;
            }
            return checksum;
        });
    }
}
