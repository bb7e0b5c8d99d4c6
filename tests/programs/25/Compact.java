// Options: --enable-native-access=ALL-UNNAMED

// A compact source file, with the language and the library that came after JDK 21.

class Checked {
    Checked() {
        IO.println("base sees " + this);
    }
}

class Positive extends Checked {
    final int value;

    Positive(int value) {
        if (value <= 0) throw new IllegalArgumentException("not positive: " + value);
        int doubled = 0;
        for (int i = 0; i < 2; i++) doubled += value;
        this.value = doubled;
        super();
    }

    @Override
    public String toString() {
        return "value " + value;
    }
}

static class Early {
    final long total;

    Early(int count) {
        long sum = 0;
        try {
            for (int i = 0; i < count; i++) sum += 100 / (i % 50_000 - 49_999);
        } catch (ArithmeticException _) {
            sum = -sum;
        }
        total = sum;
        super();
    }
}

record Pair(Object first, Object second) {}

final ScopedValue<Integer> level = ScopedValue.newInstance();

void main(String[] args) throws Throwable {
    new Positive(21);
    try {
        new Positive(0);
    } catch (IllegalArgumentException failure) {
        IO.println(failure.getMessage());
    }
    long total = new Early(60_000).total;
    for (int i = 0; i < 20_000; i++) total += new Early(i % 4).total;
    IO.println(total + " " + args.length + " " + getClass().accessFlags());
    IO.println(switch ((Object) new Pair(1, "two")) {
        case Pair(String _, _), Pair(Double _, _) -> "wrong";
        case Pair(_, String text) -> text;
        default -> "neither";
    });
    IO.println(ScopedValue.where(level, 3).call(() -> level.get() * 2));
    IO.println(Stream.of(1, 2, 3, 4, 5).gather(Gatherers.mapConcurrent(2, n -> n * n)).gather(Gatherers.windowFixed(2)).toList());
    IO.println(ClassFile.of().parse(getClass().getResourceAsStream("Compact.class").readAllBytes()).majorVersion());
    IO.println(StackWalker.getInstance(StackWalker.Option.DROP_METHOD_INFO).walk(frames -> frames.map(frame -> frame.getClassName()).toList()));

    Linker linker = Linker.nativeLinker();
    MethodHandle length = linker.downcallHandle(linker.defaultLookup().findOrThrow("strlen"),
            FunctionDescriptor.of(ValueLayout.JAVA_LONG, ValueLayout.ADDRESS), Linker.Option.critical(true));
    IO.println(length.invoke(MemorySegment.ofArray("in the heap\0".getBytes()).asSlice(3)));
}
