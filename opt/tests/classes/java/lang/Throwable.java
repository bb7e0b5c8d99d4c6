package java.lang;

/** Stands in for the JDK's class, so that the tests do not depend on one. */
public class Throwable {}
