import java.io.*;
import java.lang.management.*;
import java.lang.reflect.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/**
 * Damages the class files under a folder, and prints what the JVM makes of each result.
 *
 * <p>Arguments: the folder, and a limit on a mutant's processor time in milliseconds. A mutant that passes the limit
 * ends the process. Each line of standard input has a class, an offset, the new byte, and the main class, or "-" if
 * the mutant is only to be linked. With -Dexplain=true, what it throws is shown in full.
 */
public class Mutate extends ClassLoader {
    private static final Map<String, byte[]> ORIGINALS = new HashMap<>();
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    /** For a mutant that waits, and so uses no processor time. */
    private static final int MOST_SECONDS = 120;

    private final String damaged, main;
    private final byte[] mutant;

    private Mutate(String[] words) {
        super(null);
        damaged = words[0];
        mutant = ORIGINALS.get(damaged).clone();
        mutant[Integer.parseInt(words[1])] = (byte) Integer.parseInt(words[2]);
        main = words[3];
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        byte[] bytes = name.equals(damaged) ? mutant : ORIGINALS.get(name);
        if (bytes == null) throw new ClassNotFoundException(name);
        return defineClass(name, bytes, 0, bytes.length);
    }

    String verdict() {
        String step = "load";
        try {
            Class<?> loaded = Class.forName(damaged, false, this);
            step = "link";
            // Asking for members links the class.
            loaded.getFields();
        } catch (LinkageError | ClassNotFoundException | SecurityException refusal) {
            return "refused to " + step + ": " + describe(refusal);
        }
        return main.equals("-") ? "linked" : run();
    }

    String run() {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        System.setOut(new PrintStream(output));
        try {
            Method method = Class.forName(main, false, this).getDeclaredMethod("main", String[].class);
            method.setAccessible(true);
            method.invoke(null, (Object) new String[0]);
            // Identity hashes and the names of lambdas' classes are each JVM's own.
            return "printed " + output.toString().replaceAll("(\\$\\$Lambda[^@]*)?@[0-9a-f]+", "").hashCode();
        } catch (Throwable thrown) {
            return "threw " + describe(thrown instanceof InvocationTargetException ? thrown.getCause() : thrown);
        }
    }

    String describe(Throwable thrown) {
        if (Boolean.getBoolean("explain")) thrown.printStackTrace();
        boolean isInStub = thrown instanceof AbstractMethodError && isStubForPrivate(thrown.getStackTrace()[0]);
        return thrown.getClass().getSimpleName() + (isInStub ? " for a private method" : "");
    }

    /** Whether the frame is of a method that the JVM made up, beside a private one of that name. */
    boolean isStubForPrivate(StackTraceElement frame) {
        Class<?> holder = findLoadedClass(frame.getClassName());
        return holder != null && frame.getLineNumber() < 0 && Arrays.stream(holder.getDeclaredMethods())
                .anyMatch(own -> own.getName().equals(frame.getMethodName()) && Modifier.isPrivate(own.getModifiers()));
    }

    public static void main(String[] args) throws Exception {
        Path root = Path.of(args[0]);
        for (Path file : Files.walk(root).filter(path -> path.toString().endsWith(".class")).toList()) {
            String name = root.relativize(file).toString().replace(".class", "").replace('/', '.');
            ORIGINALS.put(name, Files.readAllBytes(file));
        }
        long limit = TimeUnit.MILLISECONDS.toNanos(Long.parseLong(args[1]));
        PrintStream report = System.out;
        ExecutorService runner = Executors.newSingleThreadExecutor();
        long thread = runner.submit(() -> Thread.currentThread().getId()).get();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            long end = THREADS.getThreadCpuTime(thread) + limit;
            Future<String> verdict = runner.submit(new Mutate(line.split(" "))::verdict);
            boolean hasEnded = false;
            for (int i = 0; i < MOST_SECONDS * 10 && !hasEnded && THREADS.getThreadCpuTime(thread) < end; i++) {
                hasEnded = endsSoon(verdict);
            }
            report.println(hasEnded ? verdict.get() : "timed out");
            if (!hasEnded) break;
        }
        Runtime.getRuntime().halt(0);
    }

    static boolean endsSoon(Future<?> task) throws Exception {
        try {
            task.get(100, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException late) {
            return false;
        }
    }
}
