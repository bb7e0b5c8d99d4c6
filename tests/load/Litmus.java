import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.*;

/**
 * Litmus tests of the memory model. Two threads race through the same cells until they have passed the given number
 * in step, or give up on a busy machine. Each test prints how often it saw its outcome, and how many cells that took.
 */
public class Litmus {
    static final int CELLS = 4096, STRIDE = 64, LEAST_SWEEPS = 25;
    static final long NANOSECONDS_FOR_CELL = 3000;
    static final VarHandle X = handle("x"), Y = handle("y");

    record Box(int value, int[] array) {}

    static class Cell {
        int x, y, first, second;
        volatile int v, w;
        volatile long wide;
        Box box;
        final byte[] bytes = new byte[2];
    }

    static VarHandle handle(String field) {
        try {
            return MethodHandles.lookup().findVarHandle(Cell.class, field, int.class);
        } catch (ReflectiveOperationException failure) {
            throw new AssertionError(failure);
        }
    }

    /** What the two threads of one test share. */
    static class Race {
        static int wantedCells;
        static long patience;

        final Cell[] cells = new Cell[CELLS];
        final AtomicInteger arrivals = new AtomicInteger(), cellsInStep = new AtomicInteger();
        final long start = System.nanoTime();
        int seen, sweeps;
        boolean isOver;

        /** Keeps the two threads within a few cells of each other, while both have a processor. */
        void sweep(Consumer<Cell> actor) {
            for (int first = 0; first < CELLS; first += STRIDE) {
                int ticket = arrivals.incrementAndGet(), both = 2 * (sweeps * CELLS + first) / STRIDE + 2;
                for (int spin = 0; spin < 2000 && arrivals.get() < both; spin++) Thread.onSpinWait();
                // The thread that came first saw the other catch up.
                if (ticket == both - 1 && arrivals.get() == both) cellsInStep.addAndGet(STRIDE);
                for (int i = first; i < first + STRIDE; i++) actor.accept(cells[i]);
            }
        }

        void judge(Predicate<Cell> isForbidden) {
            if (cells[0] != null) sweeps++;
            for (int i = 0; i < CELLS; i++) {
                if (sweeps > 0 && isForbidden.test(cells[i])) seen++;
                cells[i] = new Cell();
            }
            isOver = cellsInStep.get() >= wantedCells || sweeps >= LEAST_SWEEPS && System.nanoTime() - start > patience;
        }
    }

    static void race(String name, Consumer<Cell> one, Consumer<Cell> other, Predicate<Cell> isForbidden) throws Exception {
        Race race = new Race();
        CyclicBarrier barrier = new CyclicBarrier(2, () -> race.judge(isForbidden));
        List<FutureTask<Void>> tasks = new ArrayList<>();
        for (Consumer<Cell> actor : List.of(one, other)) {
            tasks.add(new FutureTask<>(() -> {
                for (barrier.await(); !race.isOver; barrier.await()) race.sweep(actor);
                return null;
            }));
        }
        for (Runnable task : tasks) new Thread(task).start();
        for (Future<Void> task : tasks) task.get();
        System.out.println(race.seen + "\t" + race.cellsInStep + "\t" + name);
    }

    // The machine code of these is checked too, which needs no luck.
    static void storeThenLoad(Cell c) { c.v = 1; c.first = c.w; }

    static void storeFenceLoad(Cell c) { c.x = 1; VarHandle.fullFence(); c.first = c.y; }

    static void storeThenLoadPlainly(Cell c) { c.x = 1; c.first = c.y; }

    static volatile boolean isStopped;

    public static void main(String[] args) throws Exception {
        Race.wantedCells = Integer.parseInt(args[0]);
        Race.patience = Race.wantedCells * NANOSECONDS_FOR_CELL;
        Predicate<Cell> neitherSaw = c -> c.first == 0 && c.second == 0, stale = c -> c.first == 1 && c.second == 0;
        // The model allows this one, so it shows whether the threads really raced.
        race("allowed, plain store buffering", Litmus::storeThenLoadPlainly, c -> { c.y = 1; c.second = c.x; }, neitherSaw);
        race("volatile store buffering", Litmus::storeThenLoad, c -> { c.w = 1; c.second = c.v; }, neitherSaw);
        race("fenced store buffering", Litmus::storeFenceLoad,
                c -> { c.y = 1; VarHandle.fullFence(); c.second = c.x; }, neitherSaw);
        race("store buffering through handles", c -> { X.setVolatile(c, 1); c.first = (int) Y.getVolatile(c); },
                c -> { Y.setVolatile(c, 1); c.second = (int) X.getVolatile(c); }, neitherSaw);
        // The early read tempts a compiler to reuse it after the flag.
        race("volatile message", c -> { c.x = 1; c.v = 1; }, c -> { c.y = c.x; c.first = c.v; c.second = c.x; }, stale);
        race("released message", c -> { c.x = 1; Y.setRelease(c, 1); },
                c -> { c.second = c.x; c.first = (int) Y.getAcquire(c); c.second = c.x; }, stale);
        race("locked message", c -> { c.x = 1; synchronized (c) { c.y = 1; } },
                c -> { c.second = c.x; synchronized (c) { c.first = c.y; } c.second = c.x; }, stale);
        race("coherence", c -> X.setOpaque(c, 1), c -> { c.first = (int) X.getOpaque(c); c.second = (int) X.getOpaque(c); }, stale);
        race("final fields", c -> c.box = new Box(7, new int[] {8}),
                c -> { Box box = c.box; c.first = box == null ? 15 : box.value + box.array[0]; }, c -> c.first != 15);
        race("mutual exclusion", c -> { synchronized (c) { c.x++; } }, c -> { synchronized (c) { c.x++; } }, c -> c.x != 2);
        race("atomic addition", c -> X.getAndAdd(c, 1), c -> X.getAndAdd(c, 1), c -> c.x != 2);
        race("one winner", c -> c.first = X.compareAndSet(c, 0, 1) ? 1 : 0, c -> c.second = X.compareAndSet(c, 0, 2) ? 1 : 0,
                c -> c.first == c.second);
        race("whole longs", c -> c.wide = -1, c -> { long wide = c.wide; c.first = (int) (wide ^ wide >> 32); }, c -> c.first != 0);
        race("no word tearing", c -> c.bytes[0] = 1, c -> c.bytes[1] = 1, c -> c.bytes[0] + c.bytes[1] != 2);

        Thread spinner = new Thread(() -> { while (!isStopped) {} });
        spinner.start();
        Thread.sleep(200);
        isStopped = true;
        spinner.join();
    }
}
