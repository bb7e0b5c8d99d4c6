import java.util.Arrays;

/** Plays Connect Four against itself by alpha-beta search: recursion, bit boards and a hash table. */
public class ConnectFour {
    static final int COLUMNS = 7, ROWS = 6, WIN = 10_000;
    static final int[] ORDER = {3, 2, 4, 1, 5, 0, 6};
    static final int[] DIRECTIONS = {1, ROWS, ROWS + 1, ROWS + 2};

    /** Each column takes one bit more than it has rows, so that no line wraps around. */
    record Board(long mine, long taken) {
        static long bottom(int column) {
            return 1L << column * (ROWS + 1);
        }

        boolean canPlay(int column) {
            return (taken & bottom(column) << ROWS - 1) == 0;
        }

        Board play(int column) {
            return new Board(mine ^ taken, taken | taken + bottom(column));
        }

        boolean isLost() {
            long theirs = mine ^ taken;
            for (int direction : DIRECTIONS) {
                long pairs = theirs & theirs >> direction;
                if ((pairs & pairs >> 2 * direction) != 0) return true;
            }
            return false;
        }

        int estimate() {
            return promise(mine) - promise(mine ^ taken);
        }

        static int promise(long stones) {
            int score = 0;
            for (int direction : DIRECTIONS) {
                long pairs = stones & stones >> direction;
                score += Long.bitCount(pairs) + 4 * Long.bitCount(pairs & stones >> 2 * direction);
            }
            return score;
        }
    }

    static final class Table {
        final long[] keys = new long[1 << 16];
        final short[] ceilings = new short[keys.length];

        int slot(long key) {
            return (int) (key * 0x9E3779B97F4A7C15L >>> 48);
        }

        int ceiling(long key) {
            int slot = slot(key);
            return keys[slot] == key ? ceilings[slot] : Integer.MAX_VALUE;
        }

        void put(long key, int ceiling) {
            keys[slot(key)] = key;
            ceilings[slot(key)] = (short) ceiling;
        }
    }

    final Table table = new Table();
    long visited;

    int search(Board board, int depth, int alpha, int beta) {
        visited++;
        if (board.isLost()) return -WIN - depth;
        if (depth == 0) return board.estimate();
        long key = board.mine() + board.taken();
        beta = Math.min(beta, table.ceiling(key));
        if (alpha >= beta) return beta;
        for (int column : ORDER) {
            if (!board.canPlay(column)) continue;
            int score = -search(board.play(column), depth - 1, -beta, -alpha);
            if (score >= beta) return score;
            alpha = Math.max(alpha, score);
        }
        table.put(key, alpha);
        return alpha;
    }

    long playGame() {
        Board board = new Board(0, 0);
        for (int move = 0; move < COLUMNS * ROWS && !board.isLost(); move++) {
            Arrays.fill(table.keys, -1);
            int best = -1, bestScore = -2 * WIN;
            for (int column : ORDER) {
                if (!board.canPlay(column)) continue;
                int score = -search(board.play(column), 9, -2 * WIN, -bestScore);
                if (best < 0 || score > bestScore) {
                    best = column;
                    bestScore = score;
                }
            }
            board = board.play(best);
        }
        return board.mine() * 31 + visited;
    }

    public static void main(String[] args) {
        Harness.run(args, () -> new ConnectFour().playGame());
    }
}
