import library.*;

/** Is compiled against the library in old/, and runs against the one in new/. */
public class Client {
    static class ExtendsFinal extends Kinds.MadeFinal {}
    static class ExtendsInterface extends Kinds.MadeInterface {}
    static class ImplementsClass implements Kinds.MadeClass {}
    static class NotPermitted implements Kinds.MadeSealed {}
    static class OverridesFinal extends Kinds.FinalMethod { public void call() {} }
    static class Incomplete implements Kinds.Grows {}
    static class Conflicted implements Kinds.Left, Kinds.Right {}
    static class Failing { static int field = Integer.parseInt("x"); }

    static void attempt(int which, Members members) {
        switch (which) {
            case 0 -> members.removedField++;
            case 1 -> members.madeStatic++;
            case 2 -> members.madeFinal++;
            case 3 -> members.madePrivate++;
            case 4 -> Members.madeInstance++;
            case 5 -> members.removedMethod();
            case 6 -> members.methodMadeStatic();
            case 7 -> Members.methodMadeInstance();
            case 8 -> members.methodMadePrivate();
            case 9 -> new Kinds.MadeAbstract();
            case 10 -> new ExtendsFinal();
            case 11 -> new ExtendsInterface();
            case 12 -> Kinds.MadeInterface.call();
            case 13 -> new ImplementsClass();
            case 14 -> new NotPermitted();
            case 15 -> new OverridesFinal();
            case 16 -> Kinds.callNew(new Incomplete());
            case 17 -> new Conflicted().call();
            case 18 -> ((Kinds.Left) new Kinds.Drops()).call();
            case 19 -> new Kinds.Removed();
            case 20 -> Hidden.field++;
            case 21 -> Failing.field++;
            default -> sun.security.util.Debug.getInstance("none");
        }
    }

    public static void main(String[] args) {
        for (int round = 0; round < 300; round++) {
            for (int which = 0; which < 23; which++) {
                try {
                    attempt(which, new Members());
                    System.out.println(which + " linked");
                } catch (LinkageError e) {
                    if (round % 299 == 0) System.out.println(which + " " + e.getClass().getName());
                }
            }
        }
    }
}
