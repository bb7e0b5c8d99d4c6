import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;

/** Indexes documents, and answers queries with ranked results and spelling suggestions. */
public final class SearchEngine {
    static final class Postings {
        int[] documents = new int[4];
        int[] counts = new int[4];
        int size;

        void add(int document) {
            if (size > 0 && documents[size - 1] == document) {
                counts[size - 1]++;
                return;
            }
            if (size == documents.length) {
                documents = Arrays.copyOf(documents, 2 * size);
                counts = Arrays.copyOf(counts, 2 * size);
            }
            documents[size] = document;
            counts[size++] = 1;
        }
    }

    record Hit(int document, float score) {}

    private final Map<String, Postings> index = new HashMap<>();
    private final List<Integer> lengths = new ArrayList<>();

    static List<String> words(String text) {
        List<String> words = new ArrayList<>();
        StringBuilder word = new StringBuilder();
        for (int i = 0; i <= text.length(); i++) {
            char c = i < text.length() ? text.charAt(i) : ' ';
            if (Character.isLetter(c)) {
                word.append(Character.toLowerCase(c));
            } else if (word.length() > 0) {
                String whole = word.toString();
                words.add(whole.endsWith("s") ? whole.substring(0, whole.length() - 1) : whole);
                word.setLength(0);
            }
        }
        return words;
    }

    void add(String text) {
        List<String> words = words(text);
        for (String word : words) index.computeIfAbsent(word, key -> new Postings()).add(lengths.size());
        lengths.add(words.size());
    }

    List<Hit> search(String query) {
        float[] scores = new float[lengths.size()];
        for (String word : words(query)) {
            Postings postings = index.get(index.containsKey(word) ? word : suggest(word));
            float rarity = (float) Math.log(1 + (double) scores.length / postings.size);
            for (int i = 0; i < postings.size; i++) {
                int document = postings.documents[i];
                float count = postings.counts[i];
                scores[document] += rarity * count / (count + 0.3f + lengths.get(document) / 100f);
            }
        }
        List<Hit> hits = new ArrayList<>();
        for (int document = 0; document < scores.length; document++) {
            if (scores[document] > 1) hits.add(new Hit(document, scores[document]));
        }
        return hits.stream().sorted(Comparator.comparing(Hit::score).reversed()).limit(10).collect(Collectors.toList());
    }

    String suggest(String word) {
        return index.keySet().stream()
                .filter(known -> Math.abs(known.length() - word.length()) < 2 && known.startsWith(word.substring(0, 1)))
                .min(Comparator.<String>comparingInt(known -> distance(word, known)).thenComparing(Comparator.naturalOrder()))
                .orElse(index.keySet().iterator().next());
    }

    static int distance(String a, String b) {
        int[] row = new int[b.length() + 1];
        Arrays.setAll(row, j -> j);
        for (int i = 1; i <= a.length(); i++) {
            int diagonal = row[0];
            row[0] = i;
            for (int j = 1; j <= b.length(); j++) {
                int changed = diagonal + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(changed, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[b.length()];
    }

    public static void main(String[] args) {
        Random random = new Random(8);
        String[] vocabulary = new String[6000];
        Arrays.setAll(vocabulary, i -> random.ints(3 + random.nextInt(7), 'a', 'z' + 1)
                .mapToObj(Character::toString).collect(Collectors.joining()));
        String[] texts = new String[2500];
        Arrays.setAll(texts, i -> random.doubles(40 + random.nextInt(100))
                .mapToObj(x -> vocabulary[(int) (x * x * x * vocabulary.length)]).collect(Collectors.joining(" ", "The ", ".")));
        Harness.run(args, () -> {
            SearchEngine engine = new SearchEngine();
            for (String text : texts) engine.add(text);
            long checksum = 0;
            for (int i = 0; i < 300; i++) {
                String query = vocabulary[i] + " " + vocabulary[7 * i + 5] + (i % 5 == 0 ? "x" : "");
                for (Hit hit : engine.search(query)) checksum = 31 * checksum + hit.document();
            }
            return checksum;
        });
    }
}
