// Options: -Xmx24m
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Threads that lock, wait, hash, intern and enter critical sections while collections move everything. */
public class Contention {
    static final class Cell {
        long count;
        Object payload;
    }

    static final int THREADS = 8, STEPS = 15_000;
    static final Cell[] CELLS = new Cell[5];
    static final ArrayDeque<Integer> QUEUE = new ArrayDeque<>();
    static long consumed;

    static void nest(int from, int depth) {
        if (depth == 0) return;
        synchronized (CELLS[from]) {
            CELLS[from].count++;
            CELLS[from].payload = new int[depth * 40];
            nest(Math.min(from + depth % 2, CELLS.length - 1), depth - 1);
        }
    }

    static void exchange(int value) throws InterruptedException {
        synchronized (QUEUE) {
            QUEUE.add(value);
            QUEUE.notifyAll();
        }
        synchronized (QUEUE) {
            while (QUEUE.isEmpty()) QUEUE.wait();
            consumed += QUEUE.remove();
            if (value % 1000 == 0) QUEUE.wait(1);
        }
    }

    static void work(int id) throws InterruptedException {
        Deflater deflater = new Deflater();
        for (int step = 0; step < STEPS; step++) {
            nest((id + step) % CELLS.length, step % 97 == 0 ? 40 : 3);
            exchange(step);
            Object fresh = new Object();
            int hash = fresh.hashCode();
            String name = ("name" + step % 300).intern();
            if (step % 500 == 0) {
                deflater.reset();
                deflater.setInput(new byte[20_000]);
                deflater.finish();
                deflater.deflate(new byte[1000]);
                // More direct memory in all than the limit allows, so cleaners must keep up.
                ByteBuffer.allocateDirect(400_000);
            }
            if (step % 5000 == id) System.gc();
            if (hash != fresh.hashCode() || name != ("name" + step % 300).intern()) System.out.println("identity lost");
        }
    }

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < CELLS.length; i++) CELLS[i] = new Cell();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < THREADS; i++) {
            int id = i;
            threads.add(new Thread(() -> {
                try { work(id); } catch (InterruptedException e) { throw new AssertionError(e); }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        for (Cell cell : CELLS) System.out.println(cell.count);
        System.out.println(consumed);
    }
}
