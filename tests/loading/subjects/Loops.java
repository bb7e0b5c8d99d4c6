package subjects;

/** Counted loops and a nest, as vectorizers and unrollers like them. */
public class Loops {
    static int sweep(int[] numbers, byte[] bytes, int from) {
        for (int i = from; i < numbers.length; i++) numbers[i] = numbers[i] * 3 + (bytes[i] & 0xff);
        for (int i = 1; i < bytes.length - 1; i++) bytes[i] = (byte) (bytes[i + 1] + i);
        int most = 0;
        for (int i = numbers.length - 1; i >= from; i--) most = Math.max(most, numbers[i] >> 2);
        return most;
    }

    static double nest(double[][] rows, double[] sums) {
        for (int i = 0; i < rows.length; i++) {
            double sum = 0;
            for (int j = 0; j < sums.length; j++) sum += rows[i][j] += j - i;
            sums[i] = sum;
        }
        return sums[3] - sums[8];
    }

    public static void main(String[] args) {
        int[] numbers = new int[70];
        byte[] bytes = new byte[75];
        double[][] rows = new double[9][20];
        long total = 0;
        for (int round = 0; round < 12; round++) total = total * 31 + sweep(numbers, bytes, round) + (long) nest(rows, new double[20]);
        for (int number : numbers) total = total * 31 + number;
        System.out.println(total);
    }
}
