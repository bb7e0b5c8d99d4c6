import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.util.*;
import java.util.regex.Pattern;
import java.util.stream.*;

/** Strings, collections, lambdas, streams and records, on text from standard input. */
public class Library {
    record Sale(String city, LocalDate day, BigDecimal amount) {}

    public static void main(String[] args) {
        Pattern comma = Pattern.compile("\\s*,\\s*");
        List<Sale> sales = new BufferedReader(new InputStreamReader(System.in)).lines()
            .map(comma::split)
            .map(f -> new Sale(f[0], LocalDate.parse(f[1]), new BigDecimal(f[2])))
            .toList();
        System.out.println(Collections.max(sales, Comparator.comparing(Sale::amount)));
        System.out.println(new HashSet<>(sales).size() + " distinct of " + sales.size());
        sales.stream()
            .collect(Collectors.toMap(Sale::city, Sale::amount, BigDecimal::add, TreeMap::new))
            .forEach((city, sum) -> System.out.printf("%-8s %,10.2f%n", city.toUpperCase(), sum));

        Map<Integer, Long> lengths = IntStream.range(0, 30_000)
            .mapToObj(n -> "n" + n * 7L + 'é' + (n % 2 == 0))
            .filter(text -> !text.contains("13"))
            .collect(Collectors.groupingBy(String::length, Collectors.counting()));
        System.out.println(lengths);

        Random random = new Random(42);
        PriorityQueue<Double> smallest = new PriorityQueue<>(Comparator.reverseOrder());
        for (int i = 0; i < 30_000; i++) {
            smallest.add(random.nextDouble());
            if (smallest.size() > 3) smallest.poll();
        }
        System.out.println(new TreeSet<>(smallest));
        System.out.println(Stream.iterate(BigInteger.ONE, BigInteger.ONE::add).limit(30).reduce(BigInteger::multiply));
        System.out.println(new StringBuilder("añ€😀").reverse().codePoints().boxed().toList());
    }
}
