import java.util.*;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Renders Markdown as HTML and indexes its words: strings, builders and regular expressions. */
public class Markdown {
    static final Pattern LINK = Pattern.compile("\\[([^]]+)]\\(([^)]+)\\)");

    interface Block {
        void render(StringBuilder html);
    }

    record Heading(int level, String text) implements Block {
        public void render(StringBuilder html) {
            String anchor = text.toLowerCase(Locale.ROOT).replace(' ', '-');
            html.append("<h" + level + " id=\"" + anchor + "\">" + inline(text) + "</h" + level + ">\n");
        }
    }

    record Paragraph(List<String> lines) implements Block {
        public void render(StringBuilder html) {
            html.append("<p>").append(inline(String.join(" ", lines))).append("</p>\n");
        }
    }

    record Bullets(List<String> items) implements Block {
        public void render(StringBuilder html) {
            html.append("<ul>");
            items.forEach(item -> html.append("<li>").append(inline(item.substring(2).strip())).append("</li>"));
            html.append("</ul>\n");
        }
    }

    static String inline(String text) {
        StringBuilder html = new StringBuilder();
        boolean emphasized = false;
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            switch (c) {
                case '<' -> html.append("&lt;");
                case '&' -> html.append("&amp;");
                case '*' -> html.append((emphasized = !emphasized) ? "<em>" : "</em>");
                default -> html.append(c);
            }
        }
        Matcher links = LINK.matcher(html);
        return links.replaceAll("<a href=\"$2\">$1</a>");
    }

    static List<Block> parse(String document) {
        List<Block> blocks = new ArrayList<>();
        for (String chunk : document.split("\n\n")) {
            if (chunk.startsWith("#")) {
                int level = chunk.indexOf(' ');
                blocks.add(new Heading(level, chunk.substring(level).trim()));
            } else {
                List<String> lines = chunk.lines().toList();
                blocks.add(chunk.startsWith("- ") ? new Bullets(lines) : new Paragraph(lines));
            }
        }
        return blocks;
    }

    static long publish(String document) {
        StringBuilder html = new StringBuilder();
        for (Block block : parse(document)) block.render(html);
        Map<String, Integer> index = new HashMap<>();
        for (StringTokenizer words = new StringTokenizer(document, " \n*#-[]()"); words.hasMoreTokens(); ) {
            index.merge(words.nextToken(), 1, Integer::sum);
        }
        List<String> ranked = new ArrayList<>(index.keySet());
        ranked.sort(Comparator.<String>comparingInt(index::get).thenComparing(Comparator.naturalOrder()));
        return html.toString().hashCode() * 31L + ranked.hashCode();
    }

    static String sentence(Random random) {
        String[] syllables = {"ka", "lo", "Mi", "ren", "tu", "shi", "vo", "an", "del", "pra", "&", "is"};
        StringJoiner sentence = new StringJoiner(" ");
        for (int words = 3 + random.nextInt(9); words > 0; words--) {
            String word = "";
            for (int i = random.nextInt(4); i >= 0; i--) word += syllables[random.nextInt(syllables.length)];
            sentence.add(switch (random.nextInt(25)) {
                case 0 -> "*" + word + "*";
                case 1 -> "[" + word + "](" + word + ".html)";
                default -> word;
            });
        }
        return sentence.toString();
    }

    public static void main(String[] args) {
        Random random = new Random(5);
        StringBuilder text = new StringBuilder();
        for (int block = 0; block < 5000; block++) {
            String marker = block % 7 == 0 ? "## " : block % 3 == 0 ? "- " : "";
            for (int line = block % 7 == 0 ? 1 : 4; line > 0; line--) {
                text.append(marker).append(sentence(random)).append('\n');
            }
            text.append('\n');
        }
        String document = text.toString();
        Harness.run(args, () -> publish(document));
    }
}
