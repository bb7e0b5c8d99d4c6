// Options: -Xmx16m --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
import java.lang.ref.*;

/** The first reference is cleared while the heap is full, and the threads that serve references live on. */
public class FullHeapFirst {
    static Object[] ballast;
    static Object doomed = new Object();

    static void fill(int length) {
        try {
            while (true) {
                Object[] link = new Object[length];
                link[0] = ballast;
                ballast = link;
            }
        } catch (OutOfMemoryError expected) {
            // It is full, for arrays of this length.
        }
    }

    public static void main(String[] args) throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Reference<Object> weak = new WeakReference<>(doomed, queue);
        Thread.sleep(200);
        // The reference handler must have nothing left to set up.
        Class<?> unsafe = Class.forName("jdk.internal.misc.Unsafe"), cleaner = Class.forName("jdk.internal.ref.Cleaner", false, null);
        Object isLeft = unsafe.getMethod("shouldBeInitialized", Class.class).invoke(unsafe.getMethod("getUnsafe").invoke(null), cleaner);
        System.out.println("left " + isLeft);
        fill(1000);
        doomed = null;
        for (int attempt = 0; attempt < 5; attempt++) {
            fill(1);
            try {
                Thread.sleep(20);
            } catch (OutOfMemoryError expected) {
                // Sleeping may allocate.
            }
        }
        ballast = null;
        System.gc();
        System.out.println("queued " + (queue.remove(60_000) == weak));
    }
}
