import java.util.function.LongSupplier;

/** Repeats a round of work: its result goes to standard output, its nanoseconds to standard error. */
final class Rounds {
    static void run(String[] args, LongSupplier round) {
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 1;
        for (int i = 0; i < rounds; i++) {
            long start = System.nanoTime();
            long result = round.getAsLong();
            System.err.println(System.nanoTime() - start);
            System.out.println(result);
        }
    }
}
