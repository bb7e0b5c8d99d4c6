package java.lang;

/** Stands in for the JDK's class, so that the tests do not depend on one. */
public final class System {
    public static native void arraycopy(Object source, int from, Object target, int to, int count);
}
