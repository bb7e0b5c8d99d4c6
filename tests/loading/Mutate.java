import java.nio.file.*;
import java.util.*;

/**
 * Damages the class files under a folder, and prints whether the JVM accepts each result.
 * Arguments: the folder and a count. Mutants are loaded and linked, but never run.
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
    static String damage(byte[] bytes, Random random) {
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

    static String verdict(Map<String, byte[]> classes, String name) {
        try {
            // Asking for members links the class.
            Class.forName(name, false, new Mutate(classes)).getFields();
            return "accepted";
        } catch (LinkageError | ClassNotFoundException | SecurityException e) {
            System.err.println(name + ": " + String.valueOf(e).lines().findFirst().orElse(""));
            return "rejected";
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
        Random random = new Random(1);
        for (int count = Integer.parseInt(args[1]); count > 0; count--) {
            String name = names.get(random.nextInt(names.size()));
            Map<String, byte[]> classes = new HashMap<>(originals);
            byte[] mutant = originals.get(name).clone();
            classes.put(name, mutant);
            System.out.println(name + ", " + damage(mutant, random) + ": " + verdict(classes, name));
        }
    }
}
