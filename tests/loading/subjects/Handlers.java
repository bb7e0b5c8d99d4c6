package subjects;

/** Exceptions, resources and locks. */
public class Handlers implements AutoCloseable {
    private volatile long log;

    @Override
    public synchronized void close() {
        log += 3;
    }

    void attempt(int divisor) {
        try (this) {
            synchronized (this) {
                log += 12 / (divisor % 3);
            }
            if (divisor > 4) throw new IllegalStateException("large");
        } catch (ArithmeticException | IllegalStateException failure) {
            log += failure instanceof ArithmeticException ? 100 : 200;
        } finally {
            log *= 7;
        }
    }

    public static void main(String[] args) {
        Handlers handlers = new Handlers();
        for (int round = 0; round < 12; round++) handlers.attempt(round);
        System.out.println(handlers.log);
    }
}
