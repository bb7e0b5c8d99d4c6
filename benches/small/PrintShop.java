import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** A print shop: clerks take jobs, presses print them by priority, and a binder finishes them. */
public class PrintShop {
    record Job(int number, int pages, boolean urgent) implements Comparable<Job> {
        static final Job CLOSING = new Job(Integer.MAX_VALUE, 0, false);

        public int compareTo(Job other) {
            return urgent != other.urgent ? Boolean.compare(other.urgent, urgent) : Integer.compare(number, other.number);
        }
    }

    static final class PaperStore {
        private final Lock lock = new ReentrantLock(true);
        private int sheets, deliveries;

        void take(int wanted) {
            lock.lock();
            try {
                for (; sheets < wanted; deliveries++) sheets += 500;
                sheets -= wanted;
            } finally {
                lock.unlock();
            }
        }
    }

    private static final int CLERKS = 2, PRESSES = 3, JOBS_EACH = 40;

    private final BlockingQueue<Job> waiting = new PriorityBlockingQueue<>();
    private final BlockingDeque<Job> printed = new LinkedBlockingDeque<>(8);
    private final ConcurrentNavigableMap<Integer, Integer> bills = new ConcurrentSkipListMap<>();
    private final AtomicIntegerArray bySize = new AtomicIntegerArray(4);
    private final LongAccumulator longest = new LongAccumulator(Math::max, 0);
    private final PaperStore paper = new PaperStore();
    private final Phaser opening = new Phaser(CLERKS + PRESSES);

    Integer clerk(int desk) {
        Random random = new Random(desk);
        opening.arriveAndAwaitAdvance();
        int pages = 0;
        for (int i = 0; i < JOBS_EACH; i++) {
            Job job = new Job(desk * 1000 + i, 1 + random.nextInt(120), random.nextInt(5) == 0);
            pages += job.pages();
            waiting.add(job);
        }
        return pages;
    }

    Integer press() throws InterruptedException {
        opening.arriveAndAwaitAdvance();
        int count = 0;
        for (Job job; (job = waiting.take()) != Job.CLOSING; count++) {
            paper.take(job.pages());
            longest.accumulate(job.pages());
            printed.putLast(job);
        }
        return count;
    }

    Integer binder() throws InterruptedException {
        for (int i = 0; i < CLERKS * JOBS_EACH; i++) {
            Job job = printed.takeFirst();
            bySize.incrementAndGet(Math.min(job.pages() / 30, 3));
            bills.put(job.number(), job.pages() * (job.urgent() ? 9 : 6) + 150);
        }
        return bills.size();
    }

    void day() throws InterruptedException, ExecutionException {
        ExecutorService staff = Executors.newFixedThreadPool(CLERKS + PRESSES + 1);
        CompletionService<Integer> clerks = new ExecutorCompletionService<>(staff);
        List<Future<Integer>> presses = new ArrayList<>();
        for (int desk = 1; desk <= CLERKS; desk++) {
            int own = desk;
            clerks.submit(() -> clerk(own));
        }
        for (int i = 0; i < PRESSES; i++) presses.add(staff.submit(this::press));
        Future<Integer> bound = staff.submit(this::binder);
        int pages = 0, jobs = 0;
        for (int i = 0; i < CLERKS; i++) pages += clerks.take().get();
        waiting.addAll(Collections.nCopies(PRESSES, Job.CLOSING));
        for (Future<Integer> press : presses) jobs += press.get();
        System.out.println(jobs + " jobs printed, " + bound.get() + " bound, " + pages + " pages");
        staff.shutdown();
    }

    public static void main(String[] args) throws Exception {
        PrintShop shop = new PrintShop();
        shop.day();
        System.out.println(shop.paper.deliveries + " deliveries, " + shop.paper.sheets + " sheets left");
        System.out.println("by size " + shop.bySize + ", longest " + shop.longest);
        for (int desk = 1; desk <= CLERKS; desk++) {
            int cents = shop.bills.subMap(desk * 1000, desk * 1000 + 1000).values().stream().mapToInt(c -> c).sum();
            System.out.printf("desk %d took %d.%02d%n", desk, cents / 100, cents % 100);
        }
    }
}
