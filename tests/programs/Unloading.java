// Options: -Xmx64m
import java.io.*;
import java.lang.invoke.*;
import java.lang.ref.*;
import java.util.*;
import java.util.function.*;

/** A class goes once nothing can use it, and not before; compiled code and profiles do not keep it. */
public class Unloading {
    public interface Marker {}

    public static class Plugin implements IntUnaryOperator, Supplier<Object>, Consumer<Runnable>, Marker {
        static final int[] TABLE = {3, 5};
        static int calls;

        public int applyAsInt(int x) { calls++; return x * TABLE[x & 1] + (this instanceof Marker ? 1 : 0); }
        public Object get() { return new Object[] {new IllegalStateException("made by " + calls), new Plugin[0], (Runnable) () -> calls++}; }
        public void accept(Runnable inside) { run(inside); }
        public static void run(Runnable inside) { inside.run(); calls++; }
    }

    public static class Plain implements IntUnaryOperator {
        public int applyAsInt(int x) { return x + 2; }
    }

    static byte[] bytes(String name) {
        try (InputStream in = Unloading.class.getResourceAsStream(name + ".class")) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static final byte[] PLUGIN = bytes("Unloading$Plugin"), PLAIN = bytes("Unloading$Plain");

    static class Loader extends ClassLoader {
        Class<?> plugin() { return defineClass("Unloading$Plugin", PLUGIN, 0, PLUGIN.length); }
    }

    static Object instance(Class<?> type) throws Exception { return type.getConstructor().newInstance(); }
    static Class<?> hidden() throws Exception { return MethodHandles.lookup().defineHiddenClass(PLAIN, true).lookupClass(); }

    static int heat(Object operator, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += ((IntUnaryOperator) operator).applyAsInt(i);
        return sum;
    }

    static boolean isKept() {
        System.gc();
        System.gc();
        return !watched.refersTo(null);
    }

    /** A compilation that is under way may hold it for a while. */
    static boolean goes() throws InterruptedException {
        for (int i = 0; i < 200 && isKept(); i++) Thread.sleep(10);
        return !isKept();
    }

    static Object keeper;
    static Reference<Class<?>> watched;

    @SuppressWarnings("unchecked")
    static void keep(int how) throws Exception {
        Class<?> type = how == 6 ? hidden() : new Loader().plugin();
        watched = new WeakReference<>(type);
        Object instance = instance(type);
        System.out.print(heat(instance, 60_000) + " ");
        keeper = switch (how) {
            case 0, 1, 2 -> ((Supplier<Object[]>) instance).get()[how];
            case 3 -> type.getClassLoader();
            case 4 -> MethodHandles.publicLookup().findStatic(type, "run", MethodType.methodType(void.class, Runnable.class));
            default -> instance;
        };
    }

    @SuppressWarnings("unchecked")
    static Consumer<Runnable> watchedPlugin() throws Exception {
        Class<?> type = new Loader().plugin();
        watched = new WeakReference<>(type);
        return (Consumer<Runnable>) instance(type);
    }

    public static void main(String[] args) throws Exception {
        String[] keepers = {"a trace", "an array", "a lambda", "its loader", "a handle", "an instance", "a hidden instance"};
        for (int how = 0; how < keepers.length; how++) {
            keep(how);
            System.out.print(keepers[how] + " keeps it: " + isKept());
            if (how == 0) System.out.print(", " + ((Throwable) keeper).getStackTrace()[0].getMethodName());
            keeper = null;
            // The library may hold a handle's types softly.
            System.out.println(how == 4 ? "" : ", and then it goes: " + goes());
        }
        watchedPlugin().accept(() -> System.out.println("a frame keeps it: " + isKept()));

        // New classes take the places of old ones, in hot code and on several threads.
        long[] sums = new long[3];
        List<Thread> threads = new ArrayList<>();
        for (int t = 0; t < sums.length; t++) {
            int own = t;
            threads.add(new Thread(() -> {
                try {
                    for (int i = 0; i < 700; i++) {
                        Object operator = instance(i % 2 == own % 2 ? new Loader().plugin() : hidden());
                        sums[own] += heat(operator, i % 50 == 0 ? 8000 : 20) + (operator instanceof Marker ? 1 : 0);
                        if (i % 100 == 0) System.gc();
                    }
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        System.out.println(Arrays.toString(sums));
    }
}
