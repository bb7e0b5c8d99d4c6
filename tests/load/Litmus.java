import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.*;

/**
 * Litmus tests of the memory model. Two threads race through the same cells, for the number of batches given, and
 * the outcomes that the model forbids are counted.
 */
public class Litmus {
    static final int CELLS = 4096, STRIDE = 64;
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

    static int batches;

    /** Keeps the two threads within a few cells of each other, while both have a processor. */
    static void sweep(Cell[] cells, Consumer<Cell> actor, AtomicInteger arrivals) {
        for (int start = 0; start < CELLS; start += STRIDE) {
            int both = arrivals.incrementAndGet() + 1 & ~1;
            for (int spin = 0; spin < 2000 && arrivals.get() < both; spin++) Thread.onSpinWait();
            for (int i = start; i < start + STRIDE; i++) actor.accept(cells[i]);
        }
    }

    static void race(String name, Consumer<Cell> one, Consumer<Cell> other, Predicate<Cell> isForbidden) throws Exception {
        Cell[] cells = new Cell[CELLS];
        AtomicInteger arrivals = new AtomicInteger(), seen = new AtomicInteger();
        CyclicBarrier barrier = new CyclicBarrier(2, () -> {
            for (int i = 0; i < CELLS; i++) {
                if (cells[i] != null && isForbidden.test(cells[i])) seen.incrementAndGet();
                cells[i] = new Cell();
            }
        });
        List<Thread> threads = new ArrayList<>();
        for (Consumer<Cell> actor : List.of(one, other)) {
            threads.add(new Thread(() -> {
                try {
                    for (int batch = 0; barrier.await() >= 0 && batch < batches; batch++) sweep(cells, actor, arrivals);
                } catch (Exception failure) {
                    seen.set(-1);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        System.out.println(name + ": " + seen);
    }

    static volatile boolean isStopped;

    public static void main(String[] args) throws Exception {
        batches = Integer.parseInt(args[0]);
        Predicate<Cell> neitherSaw = c -> c.first == 0 && c.second == 0, stale = c -> c.first == 1 && c.second == 0;
        // The model allows this one, so it shows whether the threads really raced.
        race("allowed, plain store buffering", c -> { c.x = 1; c.first = c.y; }, c -> { c.y = 1; c.second = c.x; }, neitherSaw);
        race("volatile store buffering", c -> { c.v = 1; c.first = c.w; }, c -> { c.w = 1; c.second = c.v; }, neitherSaw);
        race("fenced store buffering", c -> { c.x = 1; VarHandle.fullFence(); c.first = c.y; },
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
