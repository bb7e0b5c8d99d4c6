import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Goes through the JNI table, with the C half in NativeInterface.c. */
public class NativeInterface {
    static class Values {
        boolean z = true; byte b = -2; char c = '\uffee'; short s = -4; int i = 5; long j = 1L << 40;
        float f = 7.5f; double d = 8.25; Object l = "nine";
        static boolean Z = true; static byte B = -2; static char C = '\uffee'; static short S = -4; static int I = 5;
        static long J = 1L << 40; static float F = 7.5f; static double D = 8.25; static Object L = "nine";

        Values() {}
        Values(int i, double d) { this.i = i; this.d = d; }

        boolean z(boolean x) { return !x; }
        byte b(byte x) { return (byte) (x - 1); }
        char c(char x) { return (char) (x - 1); }
        short s(short x) { return (short) (x - 1); }
        int i(int x) { return x - 1; }
        long j(long x) { return x - 1; }
        float f(float x) { return x - 1; }
        double d(double x) { return x - 1; }
        Object l(Object x) { return x + "!"; }
        void v(int x) { i += x; }

        static boolean Z(boolean x) { return !x; }
        static byte B(byte x) { return (byte) (x * 2); }
        static char C(char x) { return (char) (x / 2); }
        static short S(short x) { return (short) (x * 2); }
        static int I(int x) { return x * 2; }
        static long J(long x) { return x * 2; }
        static float F(float x) { return x * 2; }
        static double D(double x) { return x * 2; }
        static Object L(Object x) { return x + "?"; }
        static void V(int x) { I += x; }

        @Override
        public String toString() {
            return Arrays.asList(z, b, (int) c, s, i, j, f, d, l, Z, B, (int) C, S, I, J, F, D, L).toString();
        }
    }

    static class Overriding extends Values {
        @Override int i(int x) { return x + 1000; }
        @Override Object l(Object x) { return x + "#"; }
    }

    static class Defined {
        @Override public String toString() { return "defined"; }
    }

    static String many(int a, double b, long c, float d, byte e, char f, short g, boolean h, Object i,
            double j, double k, double l, double m, double n, double o, float p, double q, int r) {
        return Arrays.asList(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r).toString();
    }

    static void fromThread(String text) {
        System.gc();
        System.out.println(text + " on " + Thread.currentThread().getName() + " " + Thread.currentThread().isDaemon());
    }

    static void fail() { throw new IllegalStateException("from Java"); }

    static native String forward(int a, double b, long c, float d, byte e, char f, short g, boolean h, Object i,
            double j, double k, double l, double m, double n, double o, float p, double q, int r);
    static native void cycle(Values values);
    static native Object[] construct();
    static native Object[] doubleArrays(Object[] arrays);
    static native String strings(String text);
    static native String references(Object object);
    static native String classes(Method method, Field field);
    static native Class<?> define(ClassLoader loader, byte[] bytes);
    static native void exceptions(int which);
    static native ByteBuffer buffers(ByteBuffer direct);
    static native void threads();
    static native int registered(int x);
    static native void unregister();
    static native int over_loaded(int x);
    static native int over_loaded(int[] x);
    static native byte narrow();
    synchronized native boolean locks(Object other);

    public static void main(String[] args) throws Exception {
        System.loadLibrary("NativeInterface");
        System.out.println(forward(1, 2, 3, 4, (byte) -5, '6', (short) -7, true, "9", 10, 11, 12, 13, 14, 15, 16, 17, 18));
        Values values = new Overriding();
        cycle(values);
        System.out.println(values);
        System.out.println(Arrays.toString(construct()));
        Object[] arrays = {new boolean[] {true, false}, new byte[] {1, -2}, new char[] {'!', '"'}, new short[] {3, -4},
            new int[] {5, 6}, new long[] {7, 1L << 50}, new float[] {8.5f, 9}, new double[] {10.25, 11}};
        System.out.println(Arrays.deepToString(doubleArrays(arrays)) + Arrays.deepToString(arrays));
        System.out.println(strings("a\0\u00e9\u20ac\ud83d\ude00z").chars().boxed().toList());
        System.out.println(references(new Object()));
        System.out.println(classes(String.class.getMethod("length"), Integer.class.getField("MAX_VALUE")));
        byte[] bytes = NativeInterface.class.getResourceAsStream("NativeInterface$Defined.class").readAllBytes();
        Class<?> defined = define(new ClassLoader(null) {}, bytes);
        System.out.println(defined.getName() + " " + (defined == Defined.class));
        for (int which = 0; which < 9; which++) {
            try {
                exceptions(which);
                System.out.println(which + " returned");
            } catch (Throwable e) {
                System.out.println(which + " " + (which < 4 ? e : e.getClass()));
            }
        }
        ByteBuffer direct = ByteBuffer.allocateDirect(12).put(3, (byte) 77);
        ByteBuffer made = buffers(direct);
        System.out.println(made.capacity() + " " + made.get(0) + " " + made.get(1));
        threads();
        long sum = 0;
        for (int i = 0; i < 30_000; i++) {
            sum += registered(i) + over_loaded(i) + over_loaded(new int[i % 7]) + narrow();
        }
        System.out.println(sum + " " + new NativeInterface().locks(new Object()));
        unregister();
        try {
            registered(1);
        } catch (UnsatisfiedLinkError e) {
            System.out.println(e.getMessage());
        }
    }
}
