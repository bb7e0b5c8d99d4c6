import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** What programs can see of virtual threads. */
public class VirtualThreads {
    static final ThreadLocal<Integer> LOCAL = ThreadLocal.withInitial(() -> 0);

    public static void main(String[] args) throws Exception {
        AtomicLong total = new AtomicLong();
        CountDownLatch all = new CountDownLatch(300);
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int task = 0; task < 300; task++) {
                int own = task;
                executor.submit(() -> {
                    LOCAL.set(own);
                    all.countDown();
                    all.await();
                    Thread.sleep(Duration.ofMillis(1));
                    return total.addAndGet(LOCAL.get());
                });
            }
        }
        System.out.println(total);

        Thread parked = Thread.ofVirtual().name("parked").start(() -> {
            while (!Thread.currentThread().isInterrupted()) LockSupport.park();
        });
        while (parked.getState() != Thread.State.WAITING) Thread.yield();
        System.out.println(parked.isVirtual() + " " + parked.isDaemon() + " " + parked.getThreadGroup().getName());
        System.out.println(Thread.getAllStackTraces().containsKey(parked));
        System.out.println(Arrays.stream(parked.getStackTrace()).anyMatch(frame -> frame.getMethodName().equals("park")));
        parked.interrupt();
        System.out.println(parked.join(Duration.ofMinutes(1)) + " " + parked.getState());

        BlockingQueue<Integer> queue = new ArrayBlockingQueue<>(2);
        Thread.startVirtualThread(() -> {
            for (int i = 1; i <= 500; i++) while (!queue.offer(i)) Thread.yield();
        });
        int sum = 0;
        for (int i = 0; i < 500; i++) sum += queue.take();
        System.out.println(sum);

        Thread failing = Thread.ofVirtual()
                .uncaughtExceptionHandler((thread, error) -> System.out.println(error.getMessage()))
                .start(() -> { throw new IllegalStateException("uncaught"); });
        failing.join();
        System.out.println(failing.threadId() > parked.threadId());
        // It does not keep the program alive.
        Thread.startVirtualThread(() -> { while (true) LockSupport.park(); });
    }
}
