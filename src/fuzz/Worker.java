import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.HashMap;

/**
 * Runs generated programs, each in a class loader of its own, and prints one line for each.
 *
 * <p>A program arrives on standard input as a byte that counts its classes, then the name, length
 * and bytes of each. After a change here, run {@code javac --release 17 Worker.java}.
 */
public final class Worker extends ClassLoader {
    private final HashMap<String, byte[]> classes = new HashMap<>();

    private Worker() {
        super(null);
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        byte[] bytes = classes.remove(name);
        return bytes == null ? super.loadClass(name, resolve) : defineClass(name, bytes, 0, bytes.length);
    }

    private String run() {
        try {
            return loadClass("fuzz.Main").getMethod("run").invoke(null).toString();
        } catch (ReflectiveOperationException | LinkageError e) {
            return "error: ".concat(String.valueOf(e.getCause() == null ? e : e.getCause())).replace('\n', ' ');
        }
    }

    public static void main(String[] args) throws IOException {
        DataInputStream input = new DataInputStream(new BufferedInputStream(System.in));
        for (int count = input.read(); count > 0; count = input.read()) {
            Worker worker = new Worker();
            while (count-- > 0) {
                worker.classes.put(input.readUTF(), input.readNBytes(input.readInt()));
            }
            System.out.println(worker.run());
        }
    }
}
