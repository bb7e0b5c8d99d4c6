import java.util.function.LongSupplier;

/** Repeats a round of work. Each round's time goes to standard error, and the result to standard output. */
final class Harness {
    static void run(String[] args, LongSupplier round) {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 1;
        long first = 0;
        for (int i = 0; i < rounds; i++) {
            long start = System.nanoTime();
            long result = round.getAsLong();
            long elapsed = System.nanoTime() - start;
            System.err.print("round_ns ");
            System.err.println(elapsed);
            if (i == 0) first = result;
            if (result != first) throw new IllegalStateException("the rounds disagree");
        }
        System.out.println(first);
    }
}
