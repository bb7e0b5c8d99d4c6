import java.io.InputStream;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntBinaryOperator;

/**
 * Has 64 threads allocate, lock, load classes and deoptimize for the seconds given. Each checks its results. Prints the
 * resident memory in KiB after each tenth of the time.
 */
public class Soak {
    static final int THREADS = 64, ACCOUNTS = 16;
    static final long[][] balances = new long[ACCOUNTS][1];
    static final ReentrantLock LEDGER = new ReentrantLock();
    static final AtomicLong rounds = new AtomicLong();
    static final Node[] shared = new Node[256];
    static long ledger;
    static volatile boolean isOver;

    record Node(int depth, Node left, Node right, int[] payload) {
        static Node build(int depth) {
            int[] payload = new int[depth * 3 + 1];
            Arrays.fill(payload, depth);
            return depth == 0 ? new Node(0, null, null, payload) : new Node(depth, build(depth - 1), build(depth - 1), payload);
        }

        int count() {
            check(payload[payload.length - 1] == depth, "a payload changed");
            return depth == 0 ? 1 : 1 + left.count() + right.count();
        }
    }

    /** Each copy gets hot with one branch never taken, and then takes it. */
    public static class Plugin implements IntBinaryOperator {
        public int applyAsInt(int count, int surprise) {
            int total = 0;
            for (int i = 0; i < count; i++) {
                int[] pair = {i, 1};
                if (i == surprise) total -= pair[0];
                total += pair[0] + pair[1];
            }
            return total;
        }
    }

    static class Loader extends ClassLoader {
        static byte[] plugin;

        IntBinaryOperator fresh() throws ReflectiveOperationException {
            return (IntBinaryOperator) defineClass(null, plugin, 0, plugin.length).getConstructor().newInstance();
        }
    }

    static void check(boolean holds, String fault) {
        if (!holds) throw new AssertionError(fault);
    }

    static void transfer(int from, int to, int amount) {
        synchronized (balances[Math.min(from, to)]) {
            synchronized (balances[Math.max(from, to)]) {
                balances[from][0] -= amount;
                balances[to][0] += amount;
            }
        }
    }

    static void round(SplittableRandom random) throws ReflectiveOperationException {
        for (int i = 0; i < 50; i++) {
            Node old = shared[random.nextInt(shared.length)];
            check(old == null || old.count() == (2 << old.depth()) - 1, "a tree lost nodes");
            shared[random.nextInt(shared.length)] = Node.build(random.nextInt(8));
            transfer(random.nextInt(ACCOUNTS), random.nextInt(ACCOUNTS), i);
        }
        IntBinaryOperator plugin = new Loader().fresh();
        for (int call = 0; call < 3000; call++) {
            int surprise = call % 1000 == 999 ? 7 : -1;
            check(plugin.applyAsInt(20, surprise) == 210 - Math.max(surprise, 0), "a wrong sum");
        }
        LEDGER.lock();
        try {
            ledger++;
        } finally {
            LEDGER.unlock();
        }
        rounds.incrementAndGet();
    }

    static String resident() throws Exception {
        return Files.readString(Path.of("/proc/self/status")).split("VmRSS:\\s*")[1].split(" ")[0];
    }

    public static void main(String[] args) throws Exception {
        try (InputStream bytes = Soak.class.getResourceAsStream("Soak$Plugin.class")) {
            Loader.plugin = bytes.readAllBytes();
        }
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < THREADS; i++) {
            SplittableRandom random = new SplittableRandom(i);
            threads.add(new Thread(() -> {
                try {
                    while (!isOver) round(random);
                } catch (Throwable fault) {
                    fault.printStackTrace();
                    Runtime.getRuntime().halt(1);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (int tenth = 0; tenth < 10; tenth++) {
            Thread.sleep(Long.parseLong(args[0]) * 100);
            System.out.println(resident());
        }
        isOver = true;
        for (Thread thread : threads) thread.join();
        check(Arrays.stream(balances).mapToLong(balance -> balance[0]).sum() == 0, "money was lost");
        check(ledger == rounds.get() && ledger > 0, "an update was lost");
        System.err.println(ledger + " rounds");
    }
}
