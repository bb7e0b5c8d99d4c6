// Options: -Xmx32m -Xss512k
import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Runs out of heap and of stack and carries on, and watches every sort of reference being cleared. */
public class Exhaustion {
    record Link(Link next, long payload) {}

    static volatile Object resurrected;

    static final class Finalized {
        final CountDownLatch done;
        final int[] contents = {4, 2};

        Finalized(CountDownLatch done) { this.done = done; }

        @Override
        @SuppressWarnings("deprecation")
        protected void finalize() {
            resurrected = this;
            done.countDown();
        }
    }

    static int depth;

    static int recurse(int n) { depth++; return recurse(n + 1) + 1; }

    static synchronized void recurseLocked(Object lock) {
        synchronized (lock) {
            try { recurseLocked(lock); } finally { depth--; }
        }
    }

    public static void reflectively() throws Throwable {
        try {
            Exhaustion.class.getMethod("reflectively").invoke(null);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    static long fillWithLinks() {
        Link head = null;
        for (long i = 0; ; i++) {
            head = new Link(head, i);
            if (i < 0) return head.payload();
        }
    }

    static void await(String what, CountDownLatch latch) throws InterruptedException {
        for (int i = 0; i < 200 && !latch.await(50, TimeUnit.MILLISECONDS); i++) System.gc();
        System.out.println(what + " " + (latch.getCount() == 0));
    }

    public static void main(String[] args) throws Throwable {
        Object lock = new Object();
        for (int round = 0; round < 3; round++) {
            depth = 0;
            try { recurse(0); } catch (StackOverflowError e) {
                System.out.println("overflow " + (depth > 1000) + " " + e.getStackTrace()[3].getMethodName());
            }
            try { recurseLocked(lock); } catch (StackOverflowError e) {
                System.out.println("released " + !Thread.holdsLock(lock) + " " + !Thread.holdsLock(Exhaustion.class));
            }
            try { fillWithLinks(); } catch (OutOfMemoryError e) { System.out.println("small objects " + e.getClass()); }
            try { System.out.println(new long[20_000_000].length); } catch (OutOfMemoryError e) { System.out.println(e); }
        }
        try { reflectively(); } catch (StackOverflowError e) { System.out.println("through reflection"); }
        try { System.out.println(new byte[Integer.MAX_VALUE].length); } catch (OutOfMemoryError e) { System.out.println(e); }

        List<SoftReference<byte[]>> cache = new ArrayList<>();
        for (int i = 0; i < 400; i++) cache.add(new SoftReference<>(new byte[250_000]));
        System.out.println("soft " + (cache.get(0).get() == null));
        cache.clear();

        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        WeakReference<Object> weak = new WeakReference<>(new Object(), queue);
        WeakReference<Object> held = new WeakReference<>(lock, queue);
        System.gc();
        System.out.println("weak " + (queue.remove() == weak) + " " + weak.refersTo(null) + " " + (held.get() == lock));

        CountDownLatch finalized = new CountDownLatch(1), cleaned = new CountDownLatch(1);
        PhantomReference<Object> phantom = new PhantomReference<>(new Finalized(finalized), queue);
        await("finalized", finalized);
        System.gc();
        System.out.println("revived " + ((Finalized) resurrected).contents[1] + " " + (queue.poll() == null));
        resurrected = null;
        Object queued = null;
        for (int i = 0; i < 200 && queued == null; i++) {
            System.gc();
            queued = queue.remove(50);
        }
        System.out.println("phantom " + (queued == phantom));
        Cleaner.create().register(new Object(), cleaned::countDown);
        await("cleaned", cleaned);

        // Far more interned strings than the heap could hold.
        String padding = "x".repeat(500), kept = (padding + "kept").intern();
        for (int i = 0; i < 120_000; i++) (padding + i).intern();
        System.out.println("interned " + (kept == (padding + "kept").intern()));
    }
}
