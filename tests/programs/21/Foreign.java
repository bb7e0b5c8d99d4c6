// Options: --enable-preview --enable-native-access=ALL-UNNAMED
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;

/** Foreign memory, and calls to and from `Foreign.c`. */
public class Foreign {
    static final Linker LINKER = Linker.nativeLinker();
    static final StructLayout MIXED = MemoryLayout.structLayout(JAVA_LONG, JAVA_DOUBLE);
    static final StructLayout LONGS = MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG);
    static final StructLayout DOUBLES = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_DOUBLE);
    static final FunctionDescriptor MANY = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_BYTE, JAVA_SHORT, JAVA_INT,
            JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE, JAVA_CHAR, JAVA_BOOLEAN, JAVA_INT, JAVA_LONG);

    static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        SymbolLookup lookup = SymbolLookup.loaderLookup().or(LINKER.defaultLookup());
        return LINKER.downcallHandle(lookup.find(name).orElseThrow(), type, options);
    }

    static MemorySegment stub(String name, FunctionDescriptor type, Arena arena) throws Exception {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(Foreign.class, name, type.toMethodType()), type, arena);
    }

    static MemorySegment text(Arena arena, String text) {
        return arena.allocate(text.length() + 1).copyFrom(MemorySegment.ofArray(text.getBytes()));
    }

    static void attempt(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException failure) {
            System.out.println(failure.getClass().getSimpleName());
        }
    }

    static void memory() throws Exception {
        MemorySegment numbers;
        try (Arena arena = Arena.ofConfined()) {
            numbers = arena.allocate(4000, 8);
            long total = 0;
            for (int round = 0; round < 30; round++) {
                for (int i = 0; i < 1000; i++) numbers.setAtIndex(JAVA_INT, i, i * round);
                for (int i = 0; i < 500; i++) total += numbers.getAtIndex(JAVA_LONG, i);
            }
            System.out.println(total + " " + numbers.asByteBuffer().getInt(4) + " " + numbers.mismatch(arena.allocate(9)));
            attempt(() -> numbers.get(JAVA_INT, 4000));
            attempt(() -> numbers.get(JAVA_INT, 1));
            Thread other = new Thread(() -> attempt(() -> numbers.get(JAVA_INT, 0)));
            other.start();
            other.join();
        }
        attempt(() -> numbers.get(JAVA_INT, 0));

        // Closing unmaps so large a block, so a reader that went on would crash.
        Arena shared = Arena.ofShared();
        MemorySegment large = shared.allocate(40 << 20, 8);
        CountDownLatch isHot = new CountDownLatch(200);
        Thread reader = new Thread(() -> attempt(() -> {
            for (long total = 0; total == 0; isHot.countDown()) {
                for (long at = 0; at < large.byteSize(); at += 1 << 17) total += large.get(JAVA_LONG, at);
            }
        }));
        reader.start();
        isHot.await();
        while (shared.scope().isAlive()) {
            try {
                shared.close();
            } catch (IllegalStateException busy) {
                Thread.yield();
            }
        }
        reader.join();
    }

    static int compare(MemorySegment left, MemorySegment right) {
        if (left.get(JAVA_INT, 0) == 5) System.gc();
        return left.get(JAVA_INT, 0) - right.get(JAVA_INT, 0);
    }

    static double many(byte a, short b, int c, long d, float e, double f, char g, boolean h, int i, long j) {
        System.out.println(List.of(a, b, c, d, e, f, g, h, i, j));
        return f * 2;
    }

    static MemorySegment swap(MemorySegment pair) {
        MemorySegment swapped = Arena.ofAuto().allocate(DOUBLES);
        swapped.set(JAVA_DOUBLE, 0, pair.get(JAVA_DOUBLE, 8));
        swapped.set(JAVA_DOUBLE, 8, pair.get(JAVA_LONG, 0));
        return swapped;
    }

    static MemorySegment onOwnThread(MemorySegment argument) {
        System.out.println(Thread.currentThread().isDaemon() + " " + argument.address());
        return MemorySegment.NULL;
    }

    static void calls(Arena arena) throws Throwable {
        MethodHandle length = function("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS));
        MemorySegment word = text(arena, "seven!!");
        long total = 0;
        for (int i = 0; i < 20_000; i++) total += (long) length.invokeExact(word.asSlice(i % 8));
        System.out.println(total);
        System.out.println(function("add_many", MANY).invoke((byte) -1, (short) -2, 3, 4L << 32, 0.5f, 0.25, 'a', true, -7, 8L));
        System.out.println(function("narrow", FunctionDescriptor.of(JAVA_BYTE, JAVA_INT)).invoke(0x1ff));

        MemorySegment quotient = (MemorySegment) function("ldiv", FunctionDescriptor.of(LONGS, JAVA_LONG, JAVA_LONG))
                .invoke(arena, 47L, 5L);
        System.out.println(Arrays.toString(quotient.toArray(JAVA_LONG)));
        MemorySegment mixed = (MemorySegment) function("mix", FunctionDescriptor.of(MIXED, LONGS)).invoke(arena, quotient);
        System.out.println(mixed.get(JAVA_LONG, 0) + " " + mixed.get(JAVA_DOUBLE, 8));

        MemorySegment line = arena.allocate(64);
        int count = (int) function("snprintf",
                        FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_INT, JAVA_DOUBLE),
                        Linker.Option.firstVariadicArg(3))
                .invoke(line, 64L, text(arena, "%d and %.2f"), 42, 2.5);
        System.out.println(new String(line.asSlice(0, count).toArray(JAVA_BYTE)));

        MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
        MethodHandle close = function("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno"));
        System.out.println(close.invoke(state, -1) + " " + state.get(JAVA_INT, 0));
    }

    static void upcalls(Arena arena) throws Throwable {
        MemorySegment numbers = arena.allocate(24, 4).copyFrom(MemorySegment.ofArray(new int[] {9, 5, 7, 1, 8, 2}));
        AddressLayout toInt = ADDRESS.withTargetLayout(JAVA_INT);
        function("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS))
                .invoke(numbers, 6L, 4L, stub("compare", FunctionDescriptor.of(JAVA_INT, toInt, toInt), arena));
        System.out.println(Arrays.toString(numbers.toArray(JAVA_INT)));
        FunctionDescriptor callsBack = FunctionDescriptor.of(JAVA_DOUBLE, ADDRESS);
        System.out.println(function("call_many", callsBack).invoke(stub("many", MANY, arena)));
        System.out.println(function("call_swap", callsBack).invoke(stub("swap", FunctionDescriptor.of(DOUBLES, MIXED), arena)));
        function("call_on_thread", FunctionDescriptor.ofVoid(ADDRESS))
                .invoke(stub("onOwnThread", FunctionDescriptor.of(ADDRESS, ADDRESS), arena));
    }

    public static void main(String[] args) throws Throwable {
        System.loadLibrary("Foreign");
        memory();
        try (Arena arena = Arena.ofConfined()) {
            calls(arena);
            upcalls(arena);
        }
    }
}
