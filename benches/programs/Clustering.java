import java.util.Arrays;
import java.util.Random;

/** Groups customers by k-means, and scores the groups by their silhouettes and by nearest neighbours. */
public final class Clustering {
    static final int FEATURES = 24;
    static final int GROUPS = 12;

    record Customer(double[] features, int segment) {}

    static double squaredDistance(double[] a, double[] b) {
        double total = 0;
        for (int i = 0; i < a.length; i++) {
            double difference = a[i] - b[i];
            total += difference * difference;
        }
        return total;
    }

    static Customer[] standardized(Customer[] customers) {
        double[] mean = new double[FEATURES], spread = new double[FEATURES];
        for (Customer customer : customers) {
            for (int i = 0; i < FEATURES; i++) mean[i] += customer.features()[i] / customers.length;
        }
        for (Customer customer : customers) {
            for (int i = 0; i < FEATURES; i++) spread[i] += Math.pow(customer.features()[i] - mean[i], 2);
        }
        return Arrays.stream(customers).map(customer -> {
            double[] scaled = new double[FEATURES];
            for (int i = 0; i < FEATURES; i++) {
                scaled[i] = (customer.features()[i] - mean[i]) / Math.sqrt(spread[i] / customers.length);
            }
            return new Customer(scaled, customer.segment());
        }).toArray(Customer[]::new);
    }

    static int nearest(double[][] centres, double[] point) {
        int best = -1;
        double least = Double.MAX_VALUE;
        for (int group = 0; group < centres.length; group++) {
            double distance = squaredDistance(centres[group], point);
            if (distance < least) {
                least = distance;
                best = group;
            }
        }
        return best;
    }

    static int[] kMeans(Customer[] customers, int rounds) {
        double[][] centres = new double[GROUPS][];
        for (int group = 0; group < GROUPS; group++) centres[group] = customers[37 * group].features().clone();
        int[] groups = new int[customers.length];
        for (int round = 0; round < rounds; round++) {
            double[][] sums = new double[GROUPS][FEATURES];
            int[] sizes = new int[GROUPS];
            for (int c = 0; c < customers.length; c++) {
                int group = groups[c] = nearest(centres, customers[c].features());
                sizes[group]++;
                for (int i = 0; i < FEATURES; i++) sums[group][i] += customers[c].features()[i];
            }
            for (int group = 0; group < GROUPS; group++) {
                if (sizes[group] == 0) continue;
                for (int i = 0; i < FEATURES; i++) centres[group][i] = sums[group][i] / sizes[group];
            }
        }
        return groups;
    }

    static double silhouette(Customer[] customers, int[] groups, int chosen) {
        double[] totals = new double[GROUPS];
        int[] sizes = new int[GROUPS];
        for (int c = 0; c < customers.length; c++) {
            totals[groups[c]] += Math.sqrt(squaredDistance(customers[chosen].features(), customers[c].features()));
            sizes[groups[c]]++;
        }
        double own = totals[groups[chosen]] / sizes[groups[chosen]], other = Double.MAX_VALUE;
        for (int group = 0; group < GROUPS; group++) {
            if (group != groups[chosen] && sizes[group] > 0) other = Math.min(other, totals[group] / sizes[group]);
        }
        return (other - own) / Math.max(own, other);
    }

    static int segmentOfNeighbour(Customer[] customers, Customer chosen) {
        Customer best = null;
        double least = Double.MAX_VALUE;
        for (Customer other : customers) {
            if (other == chosen) continue;
            double distance = squaredDistance(chosen.features(), other.features());
            if (distance < least) {
                least = distance;
                best = other;
            }
        }
        return best.segment();
    }

    public static void main(String[] args) {
        Random random = new Random(6);
        Customer[] raw = new Customer[6000];
        for (int c = 0; c < raw.length; c++) {
            int segment = random.nextInt(9);
            double[] features = new double[FEATURES];
            Arrays.setAll(features, i -> (segment * (i + 3) % 7) + 6 * random.nextDouble());
            raw[c] = new Customer(features, segment);
        }
        Harness.run(args, () -> {
            Customer[] customers = standardized(raw);
            int[] groups = kMeans(customers, 25);
            double score = 0;
            for (int c = 0; c < customers.length; c += 60) {
                score += silhouette(customers, groups, c);
                if (segmentOfNeighbour(customers, customers[c]) == customers[c].segment()) score++;
            }
            return Double.doubleToLongBits(score) + Arrays.hashCode(groups);
        });
    }
}
