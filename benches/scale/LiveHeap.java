import java.util.*;

/** Keeps about so many megabytes of small objects alive, and replaces all of them once. */
public class LiveHeap {
    record Order(long number, int[] quantities, Order previous) {}

    static final class Customer {
        final String name;
        Order latest;

        Customer(int number) {
            name = "customer " + number;
            for (int i = 0; i < 3; i++) latest = new Order(number + i, new int[2 + i], latest);
        }
    }

    public static void main(String[] args) {
        int count = Integer.parseInt(args[0]) * 4400, perShard = 4096;
        Customer[][] shards = new Customer[count / perShard + 1][perShard];
        for (int i = 0; i < count; i++) shards[i / perShard][i % perShard] = new Customer(i);
        SplittableRandom random = new SplittableRandom(1);
        long sum = 0;
        for (int step = 0; step < count; step++) {
            int i = (step / 64 * 64 + random.nextInt(64)) % count;
            sum += shards[i / perShard][i % perShard].latest.number();
            shards[i / perShard][i % perShard] = new Customer(step);
            // Most objects die young.
            for (String word : ("a b " + step).split(" ")) sum += word.length();
        }
        System.out.println(sum);
    }
}
