import java.io.*;
import java.lang.reflect.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/**
 * Damages the class files under a folder, and prints what the JVM makes of each result.
 *
 * <p>Arguments: the folder, a main class, and a time limit in milliseconds. Standard input has the seeds. If the
 * class is "-", mutants are only linked. A mutant that passes the limit ends the process.
 */
public class Mutate extends ClassLoader {
    private final Map<String, byte[]> classes;

    private Mutate(Map<String, byte[]> classes) {
        super(null);
        this.classes = classes;
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        byte[] bytes = classes.get(name);
        if (bytes == null) throw new ClassNotFoundException(name);
        return defineClass(name, bytes, 0, bytes.length);
    }

    /** Most of a class file is text, so most changes go to its second half, where the code is. */
    static String damage(byte[] bytes, SplittableRandom random) {
        int first = random.nextInt(4) == 0 ? 0 : bytes.length / 2;
        int at = first + random.nextInt(bytes.length - first);
        bytes[at] = (byte) switch (random.nextInt(4)) {
            case 0 -> bytes[at] ^ 1 << random.nextInt(8);
            case 1 -> bytes[at] + (random.nextBoolean() ? 1 : -1);
            case 2 -> bytes[bytes.length - 1 - random.nextInt(bytes.length / 2)];
            default -> random.nextInt(202);
        };
        return "byte " + at + " = " + (bytes[at] & 0xff);
    }

    String verdict(String damaged, String main) {
        try {
            // Asking for members links the class.
            Class.forName(damaged, false, this).getFields();
        } catch (LinkageError | ClassNotFoundException | SecurityException refusal) {
            return "rejected";
        }
        return main.equals("-") ? "accepted" : "accepted, " + run(main);
    }

    String run(String main) {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        System.setOut(new PrintStream(output));
        try {
            Method method = Class.forName(main, false, this).getDeclaredMethod("main", String[].class);
            method.setAccessible(true);
            method.invoke(null, (Object) new String[0]);
            return "printed " + output.toString().replaceAll("@[0-9a-f]+", "").hashCode();
        } catch (InvocationTargetException thrown) {
            return "threw " + thrown.getCause().getClass().getName();
        } catch (Throwable refusal) {
            return "threw " + refusal.getClass().getName();
        }
    }

    public static void main(String[] args) throws Exception {
        Path root = Path.of(args[0]);
        Map<String, byte[]> originals = new TreeMap<>();
        for (Path file : Files.walk(root).filter(path -> path.toString().endsWith(".class")).toList()) {
            String name = root.relativize(file).toString().replace(".class", "").replace('/', '.');
            originals.put(name, Files.readAllBytes(file));
        }
        // Large classes have the most code, and get the most mutants.
        List<String> names = new ArrayList<>();
        originals.forEach((name, bytes) -> names.addAll(Collections.nCopies(1 + bytes.length / 300, name)));
        PrintStream report = System.out;
        ExecutorService runner = Executors.newSingleThreadExecutor();
        // The first run links the library's lambdas, which no time limit should count.
        new Mutate(originals).verdict(names.get(0), args[1]);
        for (String seed : new String(System.in.readAllBytes()).split(" ")) {
            SplittableRandom random = new SplittableRandom(Long.parseLong(seed));
            String name = names.get(random.nextInt(names.size()));
            Map<String, byte[]> classes = new HashMap<>(originals);
            byte[] mutant = originals.get(name).clone();
            classes.put(name, mutant);
            report.print("seed " + seed + ", " + name + ", " + damage(mutant, random) + ": ");
            try {
                Future<String> verdict = runner.submit(() -> new Mutate(classes).verdict(name, args[1]));
                report.println(verdict.get(Long.parseLong(args[2]), TimeUnit.MILLISECONDS));
            } catch (TimeoutException late) {
                report.println("timed out");
                break;
            }
        }
        Runtime.getRuntime().halt(0);
    }
}
