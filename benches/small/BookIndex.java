import java.text.*;
import java.util.*;

/** Makes the index of a text in several languages, sorted as a dictionary would be. */
public class BookIndex {
    private static final String[] PAGES = {
        "The caf\u00e9 opens at dawn. Its owner bakes \u00e9clairs, and nobody leaves without one!",
        "Z\u00fcrich lies on a lake. From Z\u00fcrich, the train climbs slowly; the lake shrinks behind it.",
        "A na\u00efve traveller orders cr\u00e8me br\u00fbl\u00e9e. Was it worth the price? The owner thinks so.",
        "In \u00c5lesund the boats return at dusk. The train does not reach the boats, so the traveller walks.",
        "Another cafe, another lake. Eclairs taste the same everywhere, says the traveller at dawn.",
    };
    private static final Set<String> IGNORED = Set.of("the", "a", "at", "its", "and", "on", "it", "in", "so", "from", "was");

    static List<String> pieces(BreakIterator boundaries, String text) {
        List<String> pieces = new ArrayList<>();
        boundaries.setText(text);
        for (int start = boundaries.first(), end; (end = boundaries.next()) != BreakIterator.DONE; start = end) {
            pieces.add(text.substring(start, end));
        }
        return pieces;
    }

    static String withoutAccents(String word) {
        return Normalizer.normalize(word, Normalizer.Form.NFKD).replaceAll("\\p{M}", "");
    }

    static String ranges(SortedSet<Integer> pages) {
        StringJoiner ranges = new StringJoiner(", ");
        Iterator<Integer> all = pages.iterator();
        int first = all.next(), last = first;
        while (true) {
            Integer next = all.hasNext() ? all.next() : null;
            if (next != null && next == last + 1) {
                last = next;
                continue;
            }
            ranges.add(first == last ? "" + first : first + "-" + last);
            if (next == null) return ranges.toString();
            first = last = next;
        }
    }

    static List<String> wrap(String text, int width) {
        List<String> lines = new ArrayList<>();
        StringBuilder line = new StringBuilder();
        for (String piece : pieces(BreakIterator.getLineInstance(Locale.ENGLISH), text)) {
            if (line.length() + piece.stripTrailing().length() > width) {
                lines.add(line.toString().stripTrailing());
                line.setLength(0);
            }
            line.append(piece);
        }
        lines.add(line.toString());
        return lines;
    }

    static NavigableMap<CollationKey, SortedSet<Integer>> index() {
        Collator collator = Collator.getInstance(Locale.ENGLISH);
        collator.setStrength(Collator.PRIMARY);
        NavigableMap<CollationKey, SortedSet<Integer>> index = new TreeMap<>();
        for (int page = 0; page < PAGES.length; page++) {
            for (String word : pieces(BreakIterator.getWordInstance(Locale.ENGLISH), PAGES[page])) {
                String lower = word.toLowerCase(Locale.ENGLISH);
                if (Character.isLetter(word.codePointAt(0)) && !IGNORED.contains(lower)) {
                    index.computeIfAbsent(collator.getCollationKey(lower), key -> new TreeSet<>()).add(page + 1);
                }
            }
        }
        return index;
    }

    static String longestSentence() {
        BreakIterator sentences = BreakIterator.getSentenceInstance(Locale.ENGLISH);
        return Arrays.stream(PAGES).flatMap(page -> pieces(sentences, page).stream())
                .max(Comparator.comparingInt(String::length)).orElseThrow().strip();
    }

    public static void main(String[] args) {
        MessageFormat summary = new MessageFormat(
                "Page {0} has {1,choice,0#no sentence|1#one sentence|1<{1,number,integer} sentences}, {2,number,percent} of the text.",
                Locale.ENGLISH);
        double total = Arrays.stream(PAGES).mapToInt(String::length).sum();
        for (int page = 0; page < PAGES.length; page++) {
            int sentences = pieces(BreakIterator.getSentenceInstance(Locale.ENGLISH), PAGES[page]).size();
            System.out.println(summary.format(new Object[] {page + 1, sentences, PAGES[page].length() / total}));
            for (String line : wrap(withoutAccents(PAGES[page]), 36)) {
                System.out.println("  | " + line);
            }
        }
        System.out.println("Longest: " + withoutAccents(longestSentence()));
        char heading = 0;
        for (Map.Entry<CollationKey, SortedSet<Integer>> entry : index().entrySet()) {
            String word = withoutAccents(entry.getKey().getSourceString());
            if (word.charAt(0) != heading) {
                heading = word.charAt(0);
                System.out.println(Character.toUpperCase(heading));
            }
            System.out.println("  " + word + " " + ".".repeat(14 - word.length()) + " " + ranges(entry.getValue()));
        }
    }
}
