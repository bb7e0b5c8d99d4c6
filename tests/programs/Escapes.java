import java.util.HashMap;
import java.util.Map;
import java.util.function.LongBinaryOperator;

/** Objects that compiled code does without, and which must be the right ones when they turn up after all. */
public final class Escapes {
    static final int ROUNDS = 30_000;
    static final Integer[] SMALL = new Integer[300];
    static final Map<Integer, Long> COUNTS = new HashMap<>();
    static Object kept;

    static final class Point {
        int x;
        double y;

        Point(int x, double y) {
            this.x = x;
            this.y = y;
        }

        Point plus(int step) {
            return new Point(x + step, y + 0.5);
        }
    }

    /** The second argument is zero until the code is hot. */
    static void check(String name, LongBinaryOperator work) {
        long hash = 0;
        for (int round = 0; round < ROUNDS; round++) {
            hash = 31 * hash + work.applyAsLong(round, round < ROUNDS - 400 ? 0 : round % 7);
        }
        System.out.println(name + " " + hash);
    }

    public static void main(String[] args) {
        for (int i = 0; i < SMALL.length; i++) SMALL[i] = i - 150;
        check("identity of a box", (round, late) -> {
            Integer box = (int) round % 300 - 150;
            return (box == SMALL[(int) round % 300] ? 1 : 0) + (box == SMALL[7] ? 2 : 0) + box;
        });
        check("a box turns up", (round, late) -> {
            Integer box = (int) round % 300 - 150;
            Long wide = round % 300 - 150 << (late == 5 ? 32 : 0);
            if (late == 0) return box + wide;
            kept = box;
            return (kept == SMALL[(int) round % 300] ? 1 : 0) + (wide == Long.valueOf(wide.longValue()) ? 2 : 0);
        });
        check("two boxes", (round, late) -> Long.valueOf(round % 200) == Long.valueOf(round % 400) ? 1 : 0);
        check("a boxed sum", (round, late) -> {
            Long total = 0L;
            for (int i = 0; i < round % 20; i++) {
                total += i;
                if (late == 3 && i == 9) kept = total;
            }
            return total + (kept == Long.valueOf(45) ? 1 : 0);
        });
        check("keys", (round, late) -> COUNTS.merge((int) round * 7 % 500, 1L, Long::sum) + COUNTS.getOrDefault((int) late, 0L));
        check("round a loop", (round, late) -> {
            Point point = new Point((int) round, 1);
            for (int i = 0; i < round % 12; i++) {
                if (i % 3 != 0) point = point.plus(i);
                if (late == 2 && i == 5) kept = point;
                point.x ^= 1;
            }
            return point.x + (long) point.y + (kept == point ? 100 : 0);
        });
        check("either", (round, late) -> {
            Point point = round % 3 == 0 ? new Point(1, round) : new Point((int) round, 2);
            if (late == 4) kept = point;
            return point.x + (long) point.y + (kept instanceof Point other ? other.x : 0);
        });
        check("still in use", (round, late) -> {
            Point first = new Point((int) round, 1);
            Point chosen = round % 3 == 0 ? first : new Point(2, 3);
            chosen.x += 5;
            return first.x + (chosen == first ? 1000 : 0);
        });
        check("the one before", (round, late) -> {
            Point before = new Point(0, 0), now = new Point(1, 0);
            for (int i = 0; i < round % 9; i++) {
                Point next = i == 4 ? now : new Point(before.x + now.x, i);
                before = now;
                now = next;
                now.x++;
            }
            return 100L * before.x + now.x;
        });
        check("a small table", (round, late) -> {
            try {
                int[][] table = new int[2][3 - (int) late];
                table[1][0] = (int) round;
                return table[0][0] + table[1][0] + table[0].length;
            } catch (NegativeArraySizeException | ArrayIndexOutOfBoundsException e) {
                return e.getClass().getName().length();
            }
        });
    }
}
