package library;

public class Kinds {
    public abstract static class MadeAbstract {}
    public static final class MadeFinal {}
    public interface MadeInterface { static void call() {} }
    public static class MadeClass {}
    public sealed interface MadeSealed permits Only {}
    public static final class Only implements MadeSealed {}
    public static class FinalMethod { public final void call() {} }
    public interface Grows { void added(); }
    public interface Left { default void call() {} }
    public interface Right { default void call() {} }
    public static class Drops {}
    public static void callNew(Grows grows) { grows.added(); }
}
