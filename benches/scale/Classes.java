import java.io.InputStream;
import java.util.*;
import java.util.function.IntUnaryOperator;

/** Defines so many classes, each in a loader of its own, and runs each. One in ten stays in use. */
public class Classes {
    public static class Plugin implements IntUnaryOperator {
        private final Map<Integer, String> names = new HashMap<>();

        public int applyAsInt(int x) {
            return names.computeIfAbsent(x % 7, key -> "name " + key).length() + x;
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes;
        try (InputStream in = Classes.class.getResourceAsStream("Classes$Plugin.class")) {
            bytes = in.readAllBytes();
        }
        int keptEvery = args.length > 1 ? Integer.parseInt(args[1]) : 10;
        List<IntUnaryOperator> kept = new ArrayList<>();
        long sum = 0;
        for (int count = Integer.parseInt(args[0]); count > 0; count--) {
            IntUnaryOperator plugin = (IntUnaryOperator) new Loader().define(bytes).getConstructor().newInstance();
            for (int i = 0; i < 20; i++) sum += plugin.applyAsInt(i);
            if (count % keptEvery == 0) kept.add(plugin);
        }
        for (IntUnaryOperator plugin : kept) sum += plugin.applyAsInt(1);
        System.out.println(sum);
    }
}
