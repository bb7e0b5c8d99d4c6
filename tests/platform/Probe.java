import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;

/** Does the one thing that its argument names, for the tests of the VM as a process. */
public class Probe {
    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "wait" -> {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
                System.out.println(ProcessHandle.current().pid());
                Thread.sleep(600_000);
            }
            case "limits" -> {
                Runtime runtime = Runtime.getRuntime();
                System.out.println(runtime.availableProcessors() + " " + (runtime.maxMemory() >> 20));
            }
            case "fill" -> {
                List<int[]> all = new ArrayList<>();
                while (true) all.add(new int[1000]);
            }
            default -> {
                Object held = new Object();
                WeakReference<Object> weak = new WeakReference<>(held);
                System.gc();
                System.out.println(weak.get() != null);
            }
        }
    }
}
