import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;
import java.util.zip.CRC32;

/** The VM's services that applications lean on. Prints the nanoseconds that each takes once warm. */
public class Paths {
    interface Step { long run(int i) throws Throwable; }

    public int value = 1;
    public int add(int x) { return value + x; }

    static final Object LOCK = new Object(), WAITED = new Object();
    static final ThreadLocal<int[]> LOCAL = ThreadLocal.withInitial(() -> new int[1]);
    static Object sink;

    static int deep(int depth, Callable<Integer> leaf) throws Exception {
        return depth == 0 ? leaf.call() : deep(depth - 1, leaf) + 1;
    }

    static Map<String, Step> steps() throws Exception {
        Paths target = new Paths();
        Method add = Paths.class.getMethod("add", int.class);
        Field value = Paths.class.getField("value");
        Constructor<Paths> make = Paths.class.getConstructor();
        MethodHandle handle = MethodHandles.lookup().unreflect(add);
        Comparable<Object> proxy = proxy();
        int[] small = new int[4];
        Lock lock = new ReentrantLock();
        File folder = new File(".");
        OutputStream nowhere = new FileOutputStream("/dev/null");
        CRC32 crc = new CRC32();
        synchronized (WAITED) { WAITED.wait(1); }
        Map<String, Step> steps = new LinkedHashMap<>();
        steps.put("Method.invoke", i -> (Integer) add.invoke(target, i));
        steps.put("Field.get", i -> (Integer) value.get(target));
        steps.put("newInstance", i -> make.newInstance().value);
        steps.put("getMethod", i -> Paths.class.getMethod("add", int.class).getModifiers());
        steps.put("Class.forName", i -> Class.forName("java.util.ArrayList").getModifiers());
        steps.put("class queries", i -> { Class<?> c = i % 2 == 0 ? String.class : int[].class;
            return (c.isArray() ? 1 : 0) + (c.isInterface() ? 1 : 0) + (Comparable.class.isAssignableFrom(c) ? 1 : 0) + c.getSuperclass().getModifiers(); });
        steps.put("Array.get", i -> Array.getLength(small) + (Integer) Array.get(small, i & 3));
        steps.put("Array.newInstance", i -> (sink = Array.newInstance(i % 2 == 0 ? String.class : Long.class, 2)).hashCode());
        steps.put("handle in a field", i -> (int) handle.invokeExact(target, i));
        steps.put("proxy", proxy::compareTo);
        steps.put("throw, 10 deep", i -> { try { return deep(10, () -> { throw new IOException(); }); } catch (IOException e) { return 1; } });
        steps.put("null pointer", i -> { try { return ((Paths) (i >= 0 ? null : target)).value; } catch (NullPointerException e) { return 1; } });
        steps.put("getStackTrace", i -> deep(10, () -> new Throwable().getStackTrace().length));
        steps.put("StackWalker", i -> StackWalker.getInstance().walk(frames -> frames.limit(3).count()));
        steps.put("synchronized", i -> { synchronized (LOCK) { return target.value; } });
        steps.put("lock once waited on", i -> { synchronized (WAITED) { return target.value; } });
        steps.put("notifyAll", i -> { synchronized (LOCK) { LOCK.notifyAll(); return 1; } });
        steps.put("ReentrantLock", i -> { lock.lock(); try { return target.value; } finally { lock.unlock(); } });
        steps.put("ThreadLocal", i -> LOCAL.get()[0]++);
        steps.put("nanoTime", i -> System.nanoTime());
        steps.put("intern", i -> ("name" + (i & 63)).intern().length());
        steps.put("2 by 2 array", i -> ((int[][]) (sink = new int[2][2])).length);
        steps.put("clone", i -> ((ArrayList<?>) new ArrayList<>(List.of(1)).clone()).size());
        steps.put("CRC32.update(int)", i -> { crc.update(i); return 1; });
        steps.put("write a byte", i -> { nowhere.write(i); return 1; });
        steps.put("File.exists", i -> folder.exists() ? 1 : 0);
        steps.put("start a thread", i -> { Thread thread = new Thread(); thread.start(); thread.join(); return 1; });
        return steps;
    }

    @SuppressWarnings("unchecked")
    static Comparable<Object> proxy() {
        return (Comparable<Object>) Proxy.newProxyInstance(Paths.class.getClassLoader(), new Class<?>[] {Comparable.class}, (self, method, arguments) -> 1);
    }

    public static void main(String[] args) throws Throwable {
        for (Map.Entry<String, Step> entry : steps().entrySet()) {
            if (args.length > 0 && Arrays.stream(args).noneMatch(entry.getKey()::contains)) continue;
            double best = Double.MAX_VALUE;
            long sum = 0, end = System.nanoTime() + 300_000_000;
            for (int count = 16; System.nanoTime() < end; ) {
                long start = System.nanoTime();
                for (int i = 0; i < count; i++) sum += entry.getValue().run(i);
                long spent = System.nanoTime() - start;
                if (spent < 2_000_000) count *= 2;
                else best = Math.min(best, (double) spent / count);
            }
            sink = sum;
            System.out.printf(Locale.ROOT, "%s\t%.1f%n", entry.getKey(), best);
        }
    }
}
