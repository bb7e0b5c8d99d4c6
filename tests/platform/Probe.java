import java.io.*;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.file.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.zip.Deflater;

/** Does the one thing that its argument names, for the tests of the VM as a process. */
public class Probe {
    /** All that a boot image must not have frozen. */
    static void surroundings() throws Exception {
        System.out.println(new TreeMap<>(System.getProperties()));
        System.out.println(System.getenv("GREETING") + " " + System.console() + " " + System.lineSeparator().length());
        System.out.println(new File("a").getAbsolutePath() + " " + Path.of("b").toAbsolutePath());
        System.out.println(Files.readString(Files.writeString(Path.of("c"), "relative")));
        System.out.println(Locale.getDefault() + String.format(" %,.1f ", 1234.5) + Charset.defaultCharset() + " \u00e9");
        System.out.println(TimeZone.getDefault().getID() + " " + Instant.EPOCH.atZone(ZoneId.systemDefault()));
        System.out.println(ForkJoinPool.commonPool().getParallelism() + " " + Runtime.getRuntime().maxMemory());
        try {
            ByteBuffer.allocateDirect(100 << 20);
        } catch (OutOfMemoryError e) {
            System.out.println("direct memory is limited");
        }
        for (String name : List.of("append", "fd")) {
            Field field = FileDescriptor.class.getDeclaredField(name);
            sun.misc.Unsafe unsafe = unsafe();
            System.out.println(name + " " + unsafe.getByte(FileDescriptor.out, unsafe.objectFieldOffset(field)));
        }
        System.out.println(Thread.getAllStackTraces().keySet().stream().map(t -> t.getName() + t.isAlive()).sorted().toList());
        Thread main = Thread.currentThread(), fresh = new Thread();
        System.out.println(fresh.getName() + " " + fresh.getId() + " " + main.getThreadGroup().activeCount()
                + " " + (main.getContextClassLoader() == Probe.class.getClassLoader()));
        System.out.println(Proxy.newProxyInstance(Probe.class.getClassLoader(), new Class<?>[] {Runnable.class}, (p, m, a) -> null).getClass());
        System.out.println("opened " + Object.class.getModule().isOpen("java.util", Probe.class.getModule())
                + " " + java.util.logging.Level.class.getModule().canRead(java.sql.Date.class.getModule()));
        System.out.println(Object.class.getResourceAsStream("Object.class").readAllBytes().length);
        Deflater deflater = new Deflater();
        deflater.finish();
        System.out.println(deflater.deflate(new byte[64]) + " " + InetAddress.getLoopbackAddress());
        System.out.println(Set.of("a", "b", "c").contains("b") + " " + Map.of(Thread.State.NEW, 1).get(Thread.State.NEW));
        System.err.println(Math.random() + " " + new Random().nextLong() + " " + ThreadLocalRandom.current().nextLong()
                + " " + new SplittableRandom().nextLong());
    }

    static long residentMebibytes() throws IOException {
        return Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) >> 8;
    }

    static sun.misc.Unsafe unsafe() throws Exception {
        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        return (sun.misc.Unsafe) field.get(null);
    }

    static int peek(sun.misc.Unsafe unsafe, long address) {
        return unsafe.getInt(address);
    }

    static void crash(sun.misc.Unsafe unsafe, long from, long to, boolean copies) {
        if (copies) unsafe.copyMemory(from, to, 1024);
        else peek(unsafe, from);
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "wait" -> {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
                System.out.println(ProcessHandle.current().pid());
                Thread.sleep(600_000);
            }
            case "terminal" -> System.out.println((System.console() != null) + " " + System.getProperty("sun.stdout.encoding"));
            case "shrink" -> {
                List<int[]> data = new ArrayList<>();
                while (data.size() < 300_000) data.add(new int[256]);
                System.gc();
                System.out.println(residentMebibytes());
                data.clear();
                System.gc();
                System.out.println(residentMebibytes());
            }
            case "define" -> {
                byte[] bytes = Probe.class.getResourceAsStream("Probe.class").readAllBytes();
                for (int i = 0; i < 6000; i++) {
                    new ClassLoader() {{ defineClass(null, bytes, 0, bytes.length); }};
                    if (i == 1999 || i == 5999) System.out.println(residentMebibytes());
                }
            }
            case "limits" -> {
                Runtime runtime = Runtime.getRuntime();
                System.out.println(runtime.availableProcessors() + " " + (runtime.maxMemory() >> 20));
            }
            case "surroundings" -> surroundings();
            case "crash-reading", "crash-copying" -> {
                sun.misc.Unsafe unsafe = unsafe();
                long address = unsafe.allocateMemory(1024);
                for (int round = 20_000; round >= 0; round--) {
                    crash(unsafe, round > 0 ? address : 8, address, args[0].endsWith("copying"));
                }
            }
            case "threads" -> {
                for (int i = 0; i < 100; i++) {
                    Thread idler = new Thread(java.util.concurrent.locks.LockSupport::park);
                    idler.setDaemon(true);
                    idler.start();
                }
            }
            case "fill" -> {
                List<int[]> all = new ArrayList<>();
                while (true) all.add(new int[1000]);
            }
            default -> {
                Object held = new Object();
                WeakReference<Object> weak = new WeakReference<>(held);
                System.gc();
                System.out.println(weak.get() != null);
            }
        }
    }
}
