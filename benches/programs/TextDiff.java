import java.util.*;

/** Diffs revisions of a document by Myers's method, prints unified patches, and applies them again. */
public class TextDiff {
    static final int LINES = 3000, REVISIONS = 40, CONTEXT = 2;
    static final String[] WORDS = ("the quick order ships when stock arrives and each customer gets a note about "
            + "delays refunds prices taxes or missing parts in time").split(" ");

    record Edit(char sign, String line) {}

    static String sentence(SplittableRandom random) {
        StringJoiner line = new StringJoiner(" ");
        for (int count = 3 + random.nextInt(8); count > 0; count--) line.add(WORDS[random.nextInt(WORDS.length)]);
        return line.toString();
    }

    static List<String> revise(List<String> lines, SplittableRandom random) {
        List<String> revised = new ArrayList<>(lines);
        for (int i = 0; i < 120; i++) {
            int at = random.nextInt(revised.size());
            switch (random.nextInt(3)) {
                case 0 -> revised.remove(at);
                case 1 -> revised.add(at, sentence(random));
                default -> revised.set(at, revised.get(at).toUpperCase(Locale.ROOT));
            }
        }
        return revised;
    }

    static int[] numbered(List<String> lines, Map<String, Integer> numbers) {
        int[] result = new int[lines.size()];
        for (int i = 0; i < result.length; i++) result[i] = numbers.computeIfAbsent(lines.get(i), line -> numbers.size());
        return result;
    }

    /** For each count of edits, how far along each diagonal it reaches. */
    static List<int[]> frontiers(int[] old, int[] fresh) {
        List<int[]> frontiers = new ArrayList<>();
        int[] previous = new int[3];
        for (int edits = 0; ; edits++) {
            int[] reach = new int[2 * edits + 1];
            frontiers.add(reach);
            for (int diagonal = -edits; diagonal <= edits; diagonal += 2) {
                int x = edits == 0 ? 0 : comesFromAbove(previous, diagonal, edits)
                        ? previous[diagonal + edits] : previous[diagonal + edits - 2] + 1;
                int y = x - diagonal;
                while (x < old.length && y < fresh.length && old[x] == fresh[y]) {
                    x++;
                    y++;
                }
                reach[diagonal + edits] = x;
                if (x >= old.length && y >= fresh.length) return frontiers;
            }
            previous = reach;
        }
    }

    static boolean comesFromAbove(int[] previous, int diagonal, int edits) {
        return diagonal == -edits || diagonal != edits && previous[diagonal + edits - 2] < previous[diagonal + edits];
    }

    static List<Edit> diff(List<String> old, List<String> fresh) {
        Map<String, Integer> numbers = new HashMap<>();
        List<int[]> frontiers = frontiers(numbered(old, numbers), numbered(fresh, numbers));
        Deque<Edit> script = new ArrayDeque<>();
        int x = old.size(), y = fresh.size();
        for (int edits = frontiers.size() - 1; edits > 0; edits--) {
            int[] previous = frontiers.get(edits - 1);
            boolean isInsertion = comesFromAbove(previous, x - y, edits);
            int start = isInsertion ? previous[x - y + edits] : previous[x - y + edits - 2] + 1;
            for (; x > start; y--) script.addFirst(new Edit(' ', old.get(--x)));
            script.addFirst(isInsertion ? new Edit('+', fresh.get(--y)) : new Edit('-', old.get(--x)));
        }
        while (x > 0) script.addFirst(new Edit(' ', old.get(--x)));
        return new ArrayList<>(script);
    }

    static String unified(List<Edit> script) {
        BitSet shown = new BitSet();
        for (int i = 0; i < script.size(); i++) {
            if (script.get(i).sign() != ' ') shown.set(Math.max(0, i - CONTEXT), i + CONTEXT + 1);
        }
        StringBuilder patch = new StringBuilder();
        for (int i = 0, line = 0; i < script.size(); i++) {
            Edit edit = script.get(i);
            if (shown.get(i)) {
                if (i == 0 || !shown.get(i - 1)) patch.append("@@ -").append(line + 1).append(" @@\n");
                patch.append(edit.sign()).append(edit.line()).append('\n');
            }
            if (edit.sign() != '+') line++;
        }
        return patch.toString();
    }

    static List<String> apply(List<String> old, String patch) {
        List<String> result = new ArrayList<>();
        int next = 0;
        for (String line : patch.split("\n")) {
            if (line.startsWith("@@")) {
                int start = Integer.parseInt(line.substring(4, line.indexOf(' ', 4))) - 1;
                result.addAll(old.subList(next, start));
                next = start;
                continue;
            }
            String text = line.substring(1);
            if (line.charAt(0) != '+' && !old.get(next++).equals(text)) throw new IllegalStateException("no match: " + text);
            if (line.charAt(0) != '-') result.add(text);
        }
        result.addAll(old.subList(next, old.size()));
        return result;
    }

    long round() {
        SplittableRandom random = new SplittableRandom(11);
        List<String> current = new ArrayList<>();
        for (int i = 0; i < LINES; i++) current.add(sentence(random));
        List<String> base = current;
        long checksum = 0;
        for (int revision = 1; revision <= REVISIONS; revision++) {
            current = revise(current, random);
            String patch = unified(diff(base, current));
            if (!apply(base, patch).equals(current)) throw new IllegalStateException("the patch is wrong");
            checksum = checksum * 31 + patch.hashCode();
            if (revision % 5 == 0) base = current;
        }
        return checksum;
    }

    public static void main(String[] args) {
        Harness.run(args, new TextDiff()::round);
    }
}
