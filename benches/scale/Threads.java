import java.util.*;
import java.util.concurrent.*;

/** So many threads are alive at once. Each allocates, and shares a few locks with the others. */
public class Threads {
    public static void main(String[] args) throws InterruptedException {
        int count = Integer.parseInt(args[0]);
        long[][] totals = new long[8][1];
        CountDownLatch started = new CountDownLatch(count);
        List<Thread> threads = new ArrayList<>();
        for (int number = 0; number < count; number++) {
            int own = number;
            threads.add(new Thread(() -> {
                started.countDown();
                try {
                    started.await();
                } catch (InterruptedException e) {
                    throw new IllegalStateException(e);
                }
                for (int round = 0; round < 200; round++) {
                    Map<Integer, String> names = new HashMap<>();
                    for (int i = 0; i < 20; i++) names.put(own + i * round, "item " + i);
                    long[] total = totals[(own + round) % totals.length];
                    synchronized (total) {
                        total[0] += names.size();
                    }
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        System.out.println(Arrays.deepToString(totals));
    }
}
