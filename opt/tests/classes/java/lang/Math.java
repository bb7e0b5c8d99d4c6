package java.lang;

/** Stands in for the JDK's class, so that the tests do not depend on one. */
public final class Math {
    public static native double sqrt(double value);
}
