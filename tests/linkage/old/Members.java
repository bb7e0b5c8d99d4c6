package library;

public class Members {
    public int removedField, madeStatic, madeFinal, madePrivate;
    public static int madeInstance;
    public void removedMethod() {}
    public void methodMadeStatic() {}
    public static void methodMadeInstance() {}
    public void methodMadePrivate() {}
}
