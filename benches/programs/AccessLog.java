import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads a web server's log, and reports on its sessions, its slowest pages and its costs. */
public final class AccessLog {
    enum Method { GET, POST, DELETE }

    record Entry(String client, Instant time, Method method, String path, int status, long bytes, int millis) {}

    private static final Pattern REQUEST = Pattern.compile("\"([A-Z]+) (/[\\w/.]*)(?:\\?\\S*)?\"");
    private static final BigDecimal PRICE_PER_MEGABYTE = new BigDecimal("0.0085");

    static Optional<Entry> parse(String line) {
        String[] fields = line.split("\t");
        Matcher request = REQUEST.matcher(fields[2]);
        if (!request.matches()) return Optional.empty();
        try {
            return Optional.of(new Entry(
                    fields[0],
                    Instant.ofEpochSecond(Long.parseLong(fields[1])),
                    Method.valueOf(request.group(1)),
                    request.group(2),
                    Integer.parseInt(fields[3]),
                    Long.parseLong(fields[4]),
                    Integer.parseInt(fields[5].trim())));
        } catch (NumberFormatException damaged) {
            return Optional.empty();
        }
    }

    /** A visit ends after five idle minutes, or when too many others have come since. */
    static int countSessions(List<Entry> entries) {
        Map<String, Instant> lastSeen = new LinkedHashMap<>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<String, Instant> eldest) {
                return size() > 500;
            }
        };
        int sessions = 0;
        for (Entry entry : entries) {
            Instant before = lastSeen.put(entry.client(), entry.time());
            if (before == null || Duration.between(before, entry.time()).toMinutes() >= 5) sessions++;
        }
        return sessions;
    }

    static int percentile(List<Entry> entries, int percent) {
        int[] times = entries.stream().mapToInt(Entry::millis).sorted().toArray();
        return times[(times.length - 1) * percent / 100];
    }

    static String report(List<String> lines) {
        List<Entry> entries = lines.stream().map(AccessLog::parse).flatMap(Optional::stream).toList();
        StringBuilder text = new StringBuilder("sessions: " + countSessions(entries) + "\n");

        Map<String, List<Entry>> byPath = entries.stream().collect(Collectors.groupingBy(Entry::path));
        byPath.entrySet().stream()
                .map(page -> Map.entry(page.getKey(), percentile(page.getValue(), 95)))
                .sorted(Map.Entry.<String, Integer>comparingByValue(Comparator.reverseOrder())
                        .thenComparing(Map.Entry.comparingByKey()))
                .limit(20)
                .forEach(page -> text.append(String.format("%-30s%6d ms%n", page.getKey(), page.getValue())));

        Map<Method, Long> failures = entries.stream()
                .filter(entry -> entry.status() >= 500)
                .collect(Collectors.groupingBy(Entry::method, () -> new EnumMap<>(Method.class), Collectors.counting()));
        text.append(failures).append('\n');

        Map<Long, BigDecimal> costByHour = new TreeMap<>();
        for (Entry entry : entries) {
            BigDecimal cost = BigDecimal.valueOf(entry.bytes(), 6).multiply(PRICE_PER_MEGABYTE);
            costByHour.merge(entry.time().getEpochSecond() / 3600, cost, BigDecimal::add);
        }
        costByHour.forEach((hour, cost) -> text.append(hour).append(' ').append(cost.setScale(2, RoundingMode.HALF_UP)));
        return text.toString();
    }

    public static void main(String[] args) {
        Random random = new Random(9);
        List<String> lines = new ArrayList<>();
        for (int i = 0; i < 60_000; i++) {
            String path = "/" + List.of("shop", "news", "api/v2", "static").get(random.nextInt(4)) + "/item" + random.nextInt(90);
            lines.add(String.join("\t",
                    "10.0." + random.nextInt(4) + "." + random.nextInt(250),
                    Long.toString(1_700_000_000L + i),
                    "\"" + Method.values()[random.nextInt(8) / 6 * (1 + i % 2)] + " " + path + (i % 4 == 0 ? "?page=" + i % 9 : "") + "\"",
                    random.nextInt(40) == 0 ? "503" : "200",
                    i % 400 == 0 ? "-" : Integer.toString(random.nextInt(900_000)),
                    random.nextInt(1 + random.nextInt(800)) + " "));
        }
        Harness.run(args, () -> report(lines).hashCode());
    }
}
