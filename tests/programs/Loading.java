import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Supplier;

/** Loaders and their constraints, hidden classes, serialization, stack walks and Unsafe. */
public class Loading {
    public static class Shared {}

    public static class Maker {
        public static Shared make() { return new Shared(); }
    }

    public static class User implements Supplier<Object> {
        public Object get() { new Shared(); return Maker.make(); }
    }

    public static class Secretive implements Supplier<Object> {
        public Object get() {
            try {
                return MethodHandles.classData(MethodHandles.lookup(), "_", String.class) + " " + secret;
            } catch (IllegalAccessException e) {
                throw new AssertionError(e);
            }
        }
    }

    public static class Forger implements Supplier<Object> {
        public Object get() { return new Error(collect()); }

        static String collect() {
            System.gc();
            return "";
        }
    }

    record Saved(int number, List<String> words, Supplier<String> lambda) implements Serializable {}

    static class Unconstructed {
        static long shared = 3;
        int value = 9;
        Object link;
    }

    private static int secret = 42;

    static byte[] bytesOf(String name) throws IOException {
        return Loading.class.getResourceAsStream(name + ".class").readAllBytes();
    }

    /** Defines the named classes itself. */
    static class Isolating extends ClassLoader {
        final List<String> own;

        Isolating(String... own) { this.own = List.of(own); }

        Class<?> define(String name, byte[] bytes) { return defineClass(name, bytes, 0, bytes.length); }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            try {
                return own.contains(name) ? define(name, bytesOf(name)) : super.loadClass(name, resolve);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    static void attempt(String what, Callable<Object> work) {
        try {
            System.out.println(what + ": " + work.call());
        } catch (Throwable e) {
            System.out.println(what + ": " + e.getClass().getName());
        }
    }

    static Object run(Class<?> type) throws Exception {
        return ((Supplier<?>) type.getConstructor().newInstance()).get();
    }

    static Object walk() {
        StackWalker walker = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
        return walker.walk(frames -> frames.map(frame -> frame.getDeclaringClass().getSimpleName() + "."
                + frame.getMethodName() + frame.getDescriptor() + ":" + frame.getLineNumber()).toList());
    }

    static long count(int depth) {
        return depth > 0 ? count(depth - 1) : StackWalker.getInstance().walk(frames -> frames.count());
    }

    public static void main(String[] args) throws Throwable {
        java.lang.reflect.Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (self, method, arguments) -> null);
        attempt("packages", () -> Arrays.stream(Package.getPackages()).anyMatch(known -> known.getName().contains("proxy") || known.getName().equals("jitra")));
        attempt("agreeing", () -> run(new Isolating("Loading$User").loadClass("Loading$User")).getClass());
        attempt("disagreeing", () -> run(new Isolating("Loading$User", "Loading$Shared").loadClass("Loading$User")));
        byte[] shared = bytesOf("Loading$Shared");
        Isolating loader = new Isolating();
        attempt("first", () -> loader.define("Loading$Shared", shared) == Shared.class);
        attempt("twice", () -> loader.define("Loading$Shared", shared));
        attempt("misnamed", () -> loader.define("Other", shared));
        attempt("cut short", () -> new Isolating().define(null, Arrays.copyOf(shared, 40)));
        byte[] forger = new String(bytesOf("Loading$Forger"), "ISO-8859-1").replace("java/lang/Error", "java/lang/Class").getBytes("ISO-8859-1");
        attempt("forged mirror", () -> run(new Isolating().define("Loading$Forger", forger)));
        attempt("foreign nest", () -> run(new Isolating("Loading$Secretive").loadClass("Loading$Secretive")));

        Class<?> hidden = MethodHandles.lookup().defineHiddenClassWithClassData(bytesOf("Loading$Secretive"), "data",
                true, MethodHandles.Lookup.ClassOption.NESTMATE).lookupClass();
        System.out.println(hidden.isHidden() + " " + hidden.getName().matches("Loading\\$Secretive/0x\\p{XDigit}+")
                + " " + hidden.getNestHost() + " " + run(hidden));
        attempt("hidden by name", () -> Class.forName(hidden.getName()));

        ByteArrayOutputStream stream = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(stream)) {
            out.writeObject(new Saved(7, List.of("a", "b"), (Supplier<String> & Serializable) () -> "restored"));
        }
        Saved saved = (Saved) new ObjectInputStream(new ByteArrayInputStream(stream.toByteArray())).readObject();
        System.out.println(saved.number() + " " + saved.words() + " " + saved.lambda().get());

        System.out.println(MethodHandles.lookup().findStatic(Loading.class, "walk", MethodType.methodType(Object.class)).invoke());
        System.out.println(Loading.class.getDeclaredMethod("walk").invoke(null) + " " + count(300));

        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        Unconstructed object = (Unconstructed) unsafe.allocateInstance(Unconstructed.class);
        long value = unsafe.objectFieldOffset(Unconstructed.class.getDeclaredField("value"));
        long link = unsafe.objectFieldOffset(Unconstructed.class.getDeclaredField("link"));
        Field statics = Unconstructed.class.getDeclaredField("shared");
        long memory = unsafe.allocateMemory(16);
        unsafe.setMemory(memory, 16, (byte) 1);
        for (int i = 0; i < 30_000; i++) {
            unsafe.getAndAddInt(object, value, 1);
            unsafe.getAndSetObject(object, link, new int[i % 100]);
            unsafe.getAndAddLong(unsafe.staticFieldBase(statics), unsafe.staticFieldOffset(statics), 2);
            unsafe.putShort(memory + 3, (short) (unsafe.getShort(memory + 3) + 1));
        }
        byte[] copy = new byte[6];
        unsafe.copyMemory(null, memory, copy, sun.misc.Unsafe.ARRAY_BYTE_BASE_OFFSET, 6);
        unsafe.freeMemory(memory);
        System.out.println(object.value + " " + ((int[]) object.link).length + " " + Unconstructed.shared + Arrays.toString(copy));
    }
}
