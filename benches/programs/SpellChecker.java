import java.util.*;

/** Checks a text against a word list, and suggests corrections from a trie, by sound and by edit distance. */
public class SpellChecker {
    static final int WORDS = 12_000, TYPED = 900, MOST_EDITS = 2;
    static final String[] SYLLABLES = "an be con de er fi gra hu in jo ka lu mer no or pre qui re sta tion un ver wo ly".split(" ");
    static final String SOUNDS = "01230120022455012623010202";

    static final class Node {
        final Node[] children = new Node[26];
        String word;
        int uses;
    }

    record Suggestion(String word, int edits, boolean soundsAlike, int uses) {}

    static final Comparator<Suggestion> BEST_FIRST = Comparator.comparingInt(Suggestion::edits)
            .thenComparing(Suggestion::soundsAlike, Comparator.reverseOrder())
            .thenComparing(Comparator.comparingInt(Suggestion::uses).reversed()).thenComparing(Suggestion::word);

    final Node root = new Node();
    final List<String> words = new ArrayList<>();

    void learn(String word) {
        Node node = root;
        for (char letter : word.toCharArray()) {
            if (node.children[letter - 'a'] == null) node.children[letter - 'a'] = new Node();
            node = node.children[letter - 'a'];
        }
        if (node.uses++ == 0) words.add(node.word = word);
    }

    boolean knows(String word) {
        Node node = root;
        for (int i = 0; i < word.length() && node != null; i++) node = node.children[word.charAt(i) - 'a'];
        return node != null && node.word != null;
    }

    static String sound(String word) {
        StringBuilder code = new StringBuilder().append(word.charAt(0));
        char previous = '0';
        for (int i = 1; i < word.length() && code.length() < 4; i++) {
            char digit = SOUNDS.charAt(word.charAt(i) - 'a');
            if (digit != '0' && digit != previous) code.append(digit);
            previous = digit;
        }
        return code.toString();
    }

    /** Extends the table of edit distances by one row for each letter on the way down. */
    static void search(Node node, String typed, int[] above, List<Suggestion> found) {
        if (node.word != null && above[typed.length()] <= MOST_EDITS) {
            found.add(new Suggestion(node.word, above[typed.length()], sound(node.word).equals(sound(typed)), node.uses));
        }
        for (int letter = 0; letter < node.children.length; letter++) {
            if (node.children[letter] == null) continue;
            int[] row = new int[above.length];
            int least = row[0] = above[0] + 1;
            for (int i = 1; i < row.length; i++) {
                int replace = above[i - 1] + (typed.charAt(i - 1) == 'a' + letter ? 0 : 1);
                row[i] = Math.min(replace, Math.min(row[i - 1], above[i]) + 1);
                least = Math.min(least, row[i]);
            }
            if (least <= MOST_EDITS) search(node.children[letter], typed, row, found);
        }
    }

    List<String> suggest(String typed) {
        int[] first = new int[typed.length() + 1];
        Arrays.setAll(first, i -> i);
        List<Suggestion> found = new ArrayList<>();
        search(root, typed, first, found);
        return found.stream().sorted(BEST_FIRST).limit(3).map(Suggestion::word).toList();
    }

    static String mistype(String word, SplittableRandom random) {
        StringBuilder typed = new StringBuilder(word);
        int at = random.nextInt(word.length());
        char letter = (char) ('a' + random.nextInt(26));
        switch (random.nextInt(3)) {
            case 0 -> typed.deleteCharAt(at);
            case 1 -> typed.insert(at, letter);
            default -> typed.setCharAt(at, letter);
        }
        return typed.toString();
    }

    long proofread() {
        SplittableRandom random = new SplittableRandom(13);
        for (int i = 0; i < WORDS; i++) {
            StringBuilder word = new StringBuilder();
            for (int count = 2 + random.nextInt(3); count > 0; count--) word.append(SYLLABLES[random.nextInt(SYLLABLES.length)]);
            learn(word.toString());
        }
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < TYPED * 10; i++) {
            String word = words.get(random.nextInt(words.size()));
            if (i % 10 == 0) word = mistype(word, random);
            text.append(i % 12 == 0 ? word.toUpperCase(Locale.ROOT) : word).append(i % 7 == 0 ? ", " : " ");
        }
        Map<String, List<String>> report = new TreeMap<>();
        for (StringTokenizer tokens = new StringTokenizer(text.toString(), ", "); tokens.hasMoreTokens(); ) {
            String word = tokens.nextToken().toLowerCase(Locale.ROOT);
            if (!knows(word)) report.computeIfAbsent(word, this::suggest);
        }
        return report.toString().hashCode();
    }

    public static void main(String[] args) {
        Harness.run(args, () -> new SpellChecker().proofread());
    }
}
