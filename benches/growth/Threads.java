import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.LongAdder;

/** Runs this many threads at once. In each of ten phases, each builds some text and waits for the rest. */
public class Threads {
    static long work(int seed) {
        List<String> words = new ArrayList<>();
        for (int i = 0; i < 500; i++) words.add(Integer.toString(seed * i, 36));
        return String.join(" ", words).hashCode();
    }

    public static void main(String[] args) throws Exception {
        Thread[] threads = new Thread[Integer.parseInt(args[0])];
        Phaser phaser = new Phaser(threads.length);
        LongAdder total = new LongAdder();
        for (int i = 0; i < threads.length; i++) {
            int number = i;
            threads[i] = new Thread(() -> {
                for (int phase = 0; phase < 10; phase++) {
                    total.add(work(number + phase));
                    phaser.arriveAndAwaitAdvance();
                }
            });
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
        Report.finish(total.sum());
    }
}
