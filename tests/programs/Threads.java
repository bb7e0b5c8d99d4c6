import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** Threads, contended monitors, wait and notify, parking, volatile flags and executors. */
public class Threads {
    static final ArrayDeque<Integer> mailbox = new ArrayDeque<>();
    static volatile boolean stop;
    static long guarded;

    static synchronized void add(int amount) {
        synchronized (Threads.class) {
            guarded += amount;
        }
    }

    static int take() throws InterruptedException {
        synchronized (mailbox) {
            while (mailbox.isEmpty()) mailbox.wait();
            return mailbox.remove();
        }
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        AtomicLong atomic = new AtomicLong();
        Map<Integer, Integer> counts = new ConcurrentHashMap<>();
        Callable<Void> count = () -> {
            for (int i = 0; i < 20_000; i++) {
                add(i);
                atomic.addAndGet(i);
                counts.merge(i % 3, 1, Integer::sum);
            }
            return null;
        };
        for (Future<Void> done : pool.invokeAll(Collections.nCopies(4, count))) done.get();
        System.out.println(guarded + " " + atomic + " " + new TreeMap<>(counts));

        Future<Integer> received = pool.submit(() -> {
            int sum = 0;
            for (int letter = take(); letter >= 0; letter = take()) sum += letter;
            return sum;
        });
        for (int letter = 1000; letter >= -1; letter--) {
            synchronized (mailbox) {
                mailbox.add(letter);
                mailbox.notifyAll();
            }
        }
        System.out.println(received.get());
        pool.shutdown();

        Thread spinner = new Thread(() -> {
            while (!stop) {}
        });
        Thread parked = new Thread(() -> {
            while (!stop) LockSupport.park();
        });
        spinner.start();
        parked.start();
        Thread.sleep(50);
        // A collection needs the spinning thread to reach a safepoint.
        System.gc();
        stop = true;
        LockSupport.unpark(parked);
        spinner.join();
        parked.join();
        System.out.println(spinner.getState() + " " + parked.getState());

        Thread main = Thread.currentThread();
        new Thread(() -> {
            while (main.isAlive()) LockSupport.parkNanos(1_000_000);
            System.out.println("the VM waits for the last thread");
        }).start();
    }
}
