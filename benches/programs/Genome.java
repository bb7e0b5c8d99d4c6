import java.util.*;

/** A small sequencing pipeline: trims reads, maps them to a genome by seeds, aligns them, and calls variants. */
public class Genome {
    static final int LENGTH = 60_000, READS = 5000, READ_LENGTH = 100, SEED = 12, SLACK = 6;
    static final String BASES = "ACGT";

    record Read(String bases, byte[] quality) {
        Read trimmed() {
            int end = quality.length;
            while (end > 0 && quality[end - 1] < 15) end--;
            return new Read(bases.substring(0, end), Arrays.copyOf(quality, end));
        }

        Read reversed() {
            char[] other = new char[bases.length()];
            for (int i = 0; i < other.length; i++) other[other.length - 1 - i] = BASES.charAt(3 - BASES.indexOf(bases.charAt(i)));
            return new Read(new String(other), quality);
        }
    }

    final SplittableRandom random = new SplittableRandom(41);
    final Map<Integer, List<Integer>> seeds = new HashMap<>();
    final int[][] pileUp = new int[LENGTH][4];
    String reference;

    static int code(String bases, int start) {
        int code = 0;
        for (int i = start; i < start + SEED; i++) code = code << 2 | BASES.indexOf(bases.charAt(i));
        return code;
    }

    String mutated(String bases, int oneIn) {
        char[] letters = bases.toCharArray();
        for (int i = 0; i < letters.length; i++) {
            if (random.nextInt(oneIn) == 0) letters[i] = BASES.charAt(random.nextInt(4));
        }
        return new String(letters);
    }

    Read sequence(String sample) {
        int start = random.nextInt(LENGTH - READ_LENGTH);
        byte[] quality = new byte[READ_LENGTH];
        for (int i = 0; i < quality.length; i++) quality[i] = (byte) (40 - i / 5 - random.nextInt(10));
        Read read = new Read(mutated(sample.substring(start, start + READ_LENGTH), 80), quality);
        return random.nextBoolean() ? read : read.reversed();
    }

    /** The start that most of the read's seeds agree on. */
    OptionalInt locate(Read read) {
        Map<Integer, Integer> votes = new TreeMap<>();
        for (int offset = 0; offset + SEED <= read.bases().length(); offset += SEED) {
            for (int place : seeds.getOrDefault(code(read.bases(), offset), List.of())) votes.merge(place - offset, 1, Integer::sum);
        }
        return votes.entrySet().stream().filter(vote -> vote.getValue() > 1 && vote.getKey() >= 0)
                .sorted(Map.Entry.<Integer, Integer>comparingByValue().reversed()).mapToInt(Map.Entry::getKey).findFirst();
    }

    /** The best local alignment within a band around the diagonal. */
    static int score(String read, String target) {
        int[] above = new int[target.length() + 1], row = new int[target.length() + 1];
        int best = 0;
        for (int i = 1; i <= read.length(); i++) {
            for (int j = Math.max(1, i - SLACK); j <= Math.min(target.length(), i + SLACK); j++) {
                int match = above[j - 1] + (read.charAt(i - 1) == target.charAt(j - 1) ? 2 : -3);
                row[j] = Math.max(Math.max(0, match), Math.max(above[j], row[j - 1]) - 4);
                best = Math.max(best, row[j]);
            }
            int[] spare = above;
            above = row;
            row = spare;
        }
        return best;
    }

    boolean place(Read read) {
        int start = locate(read).orElse(LENGTH), end = start + read.bases().length();
        if (end > LENGTH || score(read.bases(), reference.substring(start, end)) < read.bases().length()) return false;
        for (int i = start; i < end; i++) pileUp[i][BASES.indexOf(read.bases().charAt(i - start))]++;
        return true;
    }

    long analyse() {
        reference = mutated("A".repeat(LENGTH), 1);
        for (int start = 0; start + SEED <= LENGTH; start++) seeds.computeIfAbsent(code(reference, start), code -> new ArrayList<>(1)).add(start);
        String sample = mutated(reference, 300);
        int mapped = 0;
        for (int i = 0; i < READS; i++) {
            Read read = sequence(sample).trimmed();
            if (place(read) || place(read.reversed())) mapped++;
        }
        List<String> variants = new ArrayList<>();
        for (int position = 0; position < LENGTH; position++) {
            int[] counts = pileUp[position];
            int depth = Arrays.stream(counts).sum();
            for (int base = 0; base < 4; base++) {
                boolean isCalled = depth >= 4 && counts[base] * 2 > depth && BASES.charAt(base) != reference.charAt(position);
                if (isCalled) variants.add(position + ":" + reference.charAt(position) + ">" + BASES.charAt(base));
            }
        }
        return mapped * 31L + variants.hashCode();
    }

    public static void main(String[] args) {
        Harness.run(args, () -> new Genome().analyse());
    }
}
