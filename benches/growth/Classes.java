import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;

/** Defines this many subclasses of one class, keeps them all, and calls each until it is warm. */
public class Classes extends ClassLoader {
    public abstract static class Rule {
        public abstract int score(int input);
    }

    /** Each copy gets another number in its name. */
    public static class Rule000000 extends Rule {
        private final int weight = getClass().getName().hashCode();

        @Override
        public int score(int input) {
            return input % 3 == 0 ? input * weight : Math.max(input, weight >> 20);
        }
    }

    Rule copy(String template, int number) throws ReflectiveOperationException {
        String name = "Rule" + Integer.toString(1_000_001 + number).substring(1);
        byte[] file = template.replace("Rule000000", name).getBytes(ISO_8859_1);
        return (Rule) defineClass(null, file, 0, file.length).getConstructor().newInstance();
    }

    public static void main(String[] args) throws Exception {
        String template;
        try (InputStream in = Classes.class.getResourceAsStream("Classes$Rule000000.class")) {
            template = new String(in.readAllBytes(), ISO_8859_1);
        }
        Classes loader = new Classes();
        List<Rule> rules = new ArrayList<>();
        for (int i = Integer.parseInt(args[0]); i > 0; i--) rules.add(loader.copy(template, i));
        long total = 0;
        for (int input = 0; input < 500; input++) {
            for (Rule rule : rules) total += rule.score(input);
        }
        Report.finish(total);
    }
}
