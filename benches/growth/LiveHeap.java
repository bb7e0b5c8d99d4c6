import java.util.SplittableRandom;

/** Keeps this many megabytes of small objects alive, and replaces them four times over, at random. */
public class LiveHeap {
    record Order(long amount, int[] items, Order earlier) {}

    private static final int ORDERS = 8;
    /** An order takes about 64 bytes with its items. */
    private static final int CUSTOMERS_PER_MEGABYTE = (1 << 20) / (64 * ORDERS);

    static Order history(SplittableRandom random) {
        Order latest = null;
        for (int i = 0; i < ORDERS; i++) {
            latest = new Order(random.nextInt(1000), new int[4 + random.nextInt(3)], latest);
        }
        return latest;
    }

    public static void main(String[] args) throws Exception {
        SplittableRandom random = new SplittableRandom(1);
        Order[] customers = new Order[Integer.parseInt(args[0]) * CUSTOMERS_PER_MEGABYTE];
        for (int i = 0; i < customers.length; i++) customers[i] = history(random);
        for (int i = 0; i < 4 * customers.length; i++) {
            customers[random.nextInt(customers.length)] = history(random);
        }
        long total = 0;
        for (Order order : customers) {
            for (; order != null; order = order.earlier()) total += order.amount() * order.items().length;
        }
        Report.finish(total);
    }
}
