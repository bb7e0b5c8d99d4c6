import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

/** Lambdas, concatenation and record methods behave as the library's bootstrap methods make them. */
public class CallSites extends AbstractList<String> {
    interface Loud {
        Object MARK = say("interface initialized");
        void run();
        default void twice() { run(); run(); }
        private String secret() { return "private interface method"; }
        default Supplier<String> teller() { return this::secret; }
    }
    interface Kept extends Supplier<String>, Serializable {}
    interface FromByte { double apply(byte value); }
    interface FromBox { long apply(Character value); }
    interface ToChar { char get(); }
    static class Late {
        static { say("Late initialized"); }
        static int answer() { return 42; }
    }
    record Noisy(String name) {
        public boolean equals(Object other) { say("equals " + name); return true; }
        public int hashCode() { say("hashCode " + name); return name.length(); }
        public String toString() { say("toString " + name); return name.equals("b") ? null : name; }
    }
    record Pair(Noisy first, Noisy second) {}
    record Empty() {}
    record All(boolean z, byte b, char c, short s, int i, long j, float f, double d, String größe, int[] none) {}

    static Object say(Object text) { System.out.println(text); return text; }
    static <T> T same(T value) { return value; }
    static long twice(long value) { return 2 * value; }
    public String get(int index) { return "item"; }
    public int size() { return 1; }

    static void attempt(Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            say(e.getClass().getName() + " from " + e.getStackTrace()[0].getMethodName().replaceAll("[0-9]+$", ""));
        }
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    void lambdas() {
        say("before");
        Loud loud = () -> say("loud");
        loud.twice();
        say(loud.teller().get());
        IntSupplier late = Late::answer;
        say("linked");
        say(late.getAsInt());
        Runnable[] constant = new Runnable[2], capturing = new Runnable[2];
        for (int i = 0; i < 2; i++) {
            long number = i;
            String text = "n";
            constant[i] = () -> {};
            capturing[i] = () -> say(text + number + size());
        }
        say((constant[0] == constant[1]) + " " + (capturing[0] == capturing[1]));
        Class<?> type = capturing[0].getClass();
        say(type.getName().replaceAll("(\\$\\d+)?/0x\\p{XDigit}+", "") + " " + type.isHidden() + " " + type.isSynthetic()
                + " " + Modifier.toString(type.getModifiers()) + " " + type.getNestHost() + " " + List.of(type.getInterfaces())
                + " " + (type.getProtectionDomain() == getClass().getProtectionDomain()) + " " + type.getDeclaredConstructors().length);
        for (Method method : type.getDeclaredMethods()) say(method.getName());
        for (Field field : type.getDeclaredFields()) say(field.getName() + " " + field.getType() + " " + field.getModifiers());

        say(((FromByte) CallSites::twice).apply((byte) -3) + " " + ((FromBox) CallSites::twice).apply('a'));
        say(((IntFunction<Object>) CallSites::twice).apply(4) + " " + ((IntFunction<Number>) CallSites::same).apply(5));
        say(((ToDoubleFunction<Integer>) CallSites::same).applyAsDouble(6) + " " + ((Predicate<Boolean>) CallSites::same).test(true));
        say(((ToChar) Optional.of('x')::get).get() + " " + ((ToLongFunction<String>) Integer::valueOf).applyAsLong("7"));
        ((LongConsumer) CallSites::twice).accept(1);
        say(((Function<String, StringBuilder>) StringBuilder::new).apply("new") + " " + ((IntFunction<int[]>) int[]::new).apply(2).length);
        say(((UnaryOperator<int[]>) int[]::clone).apply(new int[3]).length + " " + ((Function<List<?>, String>) List::toString).apply(this));
        say(((Supplier<MethodHandles.Lookup>) MethodHandles::lookup).get().lookupClass().getName().startsWith("CallSites"));
        say(((Supplier<String>) super::toString).get() + ((Kept) () -> " kept").get());
        attempt(() -> ((BiConsumer<Integer, Integer>) this::removeRange).accept(0, 1));
        attempt(() -> ((Function) (Function<String, Integer>) String::length).apply(1));
        attempt(() -> ((Function<String, Integer>) String::length).apply(null));
        attempt(() -> ((ToLongFunction<Long>) CallSites::twice).applyAsLong(null));
        attempt(() -> ((IntSupplier) ((Supplier<Integer>) (Supplier) () -> "text")::get).getAsInt());
    }

    static void concatenation(String latin, String wide, Object nothing, int round) {
        byte b = (byte) -round;
        short s = 300;
        char c = round == 0 ? 'é' : '€';
        say("" + b + s + c + Integer.MIN_VALUE * round + Long.MIN_VALUE * round + (round > 0) + 0.1f * round + -0.0 * round);
        say(latin + wide + "|" + (wide + latin) + (latin + "€") + ("\0" + nothing).length() + (nothing + latin));
        say(("\u0001" + round + "\u0002" + latin + "\ud83d").chars().boxed().toList());
        say(("" + latin == latin) + " " + (latin + "" == latin) + " " + (round + ""));
    }

    static void records() {
        record Local(int x) {}
        Pair pair = new Pair(new Noisy("a"), new Noisy("b"));
        say(pair.equals(new Pair(new Noisy("c"), new Noisy("d"))) + " " + pair.equals(pair) + pair.equals(null) + pair.equals("a"));
        say(pair.hashCode());
        say(pair.toString());
        say(new Empty() + " " + new Empty().hashCode() + " " + new Empty().equals(new Empty()) + " " + new Local(1));
        List<All> all = new ArrayList<>();
        for (double d : new double[] {0.0, -0.0, Double.NaN, Double.NaN}) {
            all.add(new All(true, (byte) -1, '€', (short) -2, 3, 1L << 40, (float) d, d, "ß", null));
        }
        for (All one : all) say(one + " " + one.hashCode() + " " + all.stream().map(one::equals).toList());
    }

    public static void main(String[] args) {
        new CallSites().lambdas();
        for (int round = 0; round < 2; round++) concatenation("café", "€uro", null, round);
        records();
    }
}
