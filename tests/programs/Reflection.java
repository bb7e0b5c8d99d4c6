import java.lang.annotation.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.IntBinaryOperator;
import sun.misc.Unsafe;

/** Reflection, annotations, proxies, method and var handles, and Unsafe. */
public class Reflection {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Route {
        String value();

        int[] codes() default {200};
    }

    record Point(int x, List<? extends Number> rest) {}

    private long counter;

    @Route("/scale")
    private static long scale(@Route(value = "factor", codes = {1, 2}) int factor, long value) {
        if (factor < 0) throw new IllegalArgumentException("negative");
        return factor * value;
    }

    static void reflect() throws Exception {
        Method scale = Reflection.class.getDeclaredMethod("scale", int.class, long.class);
        System.out.println(scale + " " + scale.getAnnotation(Route.class).value());
        System.out.println(Arrays.toString(((Route) scale.getParameterAnnotations()[0][0]).codes()));
        long sum = 0;
        for (int i = 0; i < 2000; i++) sum += (Long) scale.invoke(null, (short) 3, i);
        System.out.println(sum);
        try {
            scale.invoke(null, -1, 0);
        } catch (InvocationTargetException e) {
            System.out.println(e.getCause());
        }
        for (RecordComponent part : Point.class.getRecordComponents()) {
            System.out.println(part.getName() + ": " + part.getGenericType());
        }
        System.out.println(Point.class.getDeclaredConstructors()[0].newInstance(4, List.of(2.5)));
        System.out.println(Array.newInstance(Point.class, 2, 3).getClass().getSimpleName());

        IntBinaryOperator proxy = (IntBinaryOperator) Proxy.newProxyInstance(
            Reflection.class.getClassLoader(), new Class<?>[] {IntBinaryOperator.class},
            (self, method, values) -> method.getName().length() + (int) values[0] * (int) values[1]);
        System.out.println(proxy.applyAsInt(6, 7));
    }

    static void handles() throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodType type = MethodType.methodType(long.class, int.class, long.class);
        MethodHandle twice = MethodHandles.insertArguments(lookup.findStatic(Reflection.class, "scale", type), 0, 2);
        MethodHandle length = lookup.findVirtual(CharSequence.class, "length", MethodType.methodType(int.class));
        VarHandle counter = lookup.findVarHandle(Reflection.class, "counter", long.class);
        VarHandle element = MethodHandles.arrayElementVarHandle(int[].class);
        Reflection target = new Reflection();
        int[] cells = new int[2];
        for (int i = 0; i < 20_000; i++) {
            counter.getAndAdd(target, (long) twice.invokeExact((long) i) + (int) length.invoke("four"));
            element.compareAndSet(cells, 1, i, i + 1);
        }
        System.out.println(target.counter + " " + cells[1]);
    }

    static void unsafe() throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        Reflection target = (Reflection) unsafe.allocateInstance(Reflection.class);
        long offset = unsafe.objectFieldOffset(Reflection.class.getDeclaredField("counter"));
        System.out.println(unsafe.compareAndSwapLong(target, offset, 0, 9) + " " + target.counter);
        long memory = unsafe.allocateMemory(8);
        unsafe.putLong(memory, 0x0102030405060708L);
        System.out.println(unsafe.getByte(memory) + " " + unsafe.getShort(memory + 6));
        unsafe.freeMemory(memory);
    }

    public static void main(String[] args) throws Throwable {
        reflect();
        handles();
        unsafe();
    }
}
