package library;

public class Kinds {
    public static class MadeAbstract {}
    public static class MadeFinal {}
    public static class MadeInterface { public static void call() {} }
    public interface MadeClass {}
    public interface MadeSealed {}
    public static class FinalMethod { public void call() {} }
    public interface Grows {}
    public interface Left { default void call() {} }
    public interface Right {}
    public static class Drops implements Left {}
    public static class Removed {}
    public static void callNew(Grows grows) {}
}
