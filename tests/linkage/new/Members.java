package library;

public class Members {
    public static int madeStatic;
    public final int madeFinal = 1;
    private int madePrivate;
    public int madeInstance;
    public static void methodMadeStatic() {}
    public void methodMadeInstance() {}
    private void methodMadePrivate() {}
}
