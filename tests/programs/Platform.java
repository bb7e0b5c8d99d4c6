import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.AccessController;
import java.security.PrivilegedAction;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.ObjectName;
import javax.security.auth.Subject;

/** Processes, loopback sockets, mapped files, management beans, and how a program ends. */
@SuppressWarnings("removal")
public class Platform {
    static void processes() throws Exception {
        ProcessBuilder builder = new ProcessBuilder("sh", "-c", "read line; echo $line $GREETING; exit 7");
        builder.environment().put("GREETING", "world");
        Process process = builder.start();
        process.getOutputStream().write("hello\n".getBytes());
        process.getOutputStream().close();
        System.out.println(process.inputReader().readLine() + " " + process.waitFor());
        Process sleeper = new ProcessBuilder("sleep", "100").start();
        sleeper.destroy();
        System.out.println(sleeper.waitFor());
    }

    static void sockets() throws Exception {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket server = new ServerSocket(0, 1, loopback);
                Socket client = new Socket(loopback, server.getLocalPort());
                Socket accepted = server.accept()) {
            client.getOutputStream().write("ping\n".getBytes());
            System.out.println(new BufferedReader(new InputStreamReader(accepted.getInputStream())).readLine());
        }
        try (Selector selector = Selector.open();
                ServerSocketChannel server = ServerSocketChannel.open().bind(new InetSocketAddress(loopback, 0));
                SocketChannel client = SocketChannel.open(server.getLocalAddress());
                SocketChannel accepted = server.accept()) {
            accepted.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            client.write(ByteBuffer.wrap(new byte[] {1, 2, 3}));
            System.out.println(selector.select() + " " + accepted.read(ByteBuffer.allocateDirect(8)));
            Thread.currentThread().interrupt();
            try {
                client.read(ByteBuffer.allocate(1));
            } catch (java.nio.channels.ClosedByInterruptException e) {
                System.out.println("closed by interrupt " + Thread.interrupted());
            }
        }
    }

    static void mappedFiles() throws Exception {
        Path file = Files.write(Path.of("mapped"), new byte[8192]);
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer map = channel.map(FileChannel.MapMode.READ_WRITE, 4096, 4096);
            map.asIntBuffer().put(new int[] {1, 2, 3, 4, 5, 6, 7, 8});
            map.force();
        }
        System.out.println(ByteBuffer.wrap(Files.readAllBytes(file)).getLong(4096 + 8));
    }

    static Thread daemon(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void meet(CountDownLatch latch) {
        latch.countDown();
        while (latch.getCount() > 0) Thread.yield();
    }

    static void beans() throws Exception {
        System.out.println(ManagementFactory.getRuntimeMXBean().getPid() == ProcessHandle.current().pid());
        System.out.println(ManagementFactory.getRuntimeMXBean().getStartTime() <= System.currentTimeMillis());
        System.out.println(ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 400);
        System.out.println(ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getCommitted() > 0);
        System.out.println(ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed() > 0);
        System.out.println(ManagementFactory.getOperatingSystemMXBean().getAvailableProcessors() > 0);
        System.gc();
        System.out.println(ManagementFactory.getGarbageCollectorMXBeans().stream()
                .mapToLong(GarbageCollectorMXBean::getCollectionCount).sum() > 0);
        System.out.println(ManagementFactory.getMemoryPoolMXBeans().stream()
                .map(MemoryPoolMXBean::getPeakUsage).anyMatch(usage -> usage.getUsed() > 0));
        System.out.println(ManagementFactory.getPlatformMBeanServer()
                .getAttribute(new ObjectName("java.lang:type=Runtime"), "SpecVersion")
                .equals(Integer.toString(Runtime.version().feature())));

        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        System.out.println(threads.getCurrentThreadCpuTime() > 0 && threads.getThreadUserTime(Thread.currentThread().getId()) >= 0);
        System.out.println(threads.findDeadlockedThreads());
        Object monitor = new StringBuilder();
        ReentrantLock lock = new ReentrantLock();
        CountDownLatch both = new CountDownLatch(2);
        Thread first = daemon("first", () -> { synchronized (monitor) { meet(both); lock.lock(); } });
        Thread second = daemon("second", () -> { lock.lock(); meet(both); synchronized (monitor) { lock.unlock(); } });
        while (threads.findDeadlockedThreads() == null) Thread.sleep(5);
        for (ThreadInfo info : threads.getThreadInfo(new long[] {first.getId(), second.getId()}, 1)) {
            System.out.println(info.getThreadName() + " " + info.getThreadState() + " " + info.getLockOwnerName()
                    + " " + info.getLockInfo().getClassName() + " " + info.getStackTrace().length);
        }
        System.out.println(threads.findMonitorDeadlockedThreads() + " " + (threads.dumpAllThreads(false, false).length > 2));
    }

    public static void main(String[] args) throws Exception {
        processes();
        sockets();
        mappedFiles();
        beans();
        Subject subject = new Subject();
        // Later releases have no access control contexts.
        System.out.println(Subject.doAs(subject, (PrivilegedAction<Boolean>)
                () -> Runtime.version().feature() > 21 || Subject.getSubject(AccessController.getContext()) == subject));
        Thread main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        new Thread(() -> {
            try { main.join(); } catch (InterruptedException e) { throw new AssertionError(e); }
            System.out.println("after main");
        }).start();
    }
}
