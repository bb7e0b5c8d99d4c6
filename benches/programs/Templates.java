import java.util.*;
import java.util.function.UnaryOperator;

/** Parses page templates with sections and filters, and renders a shop's pages from maps and lists. */
public class Templates {
    static final int PAGES = 2500;
    static final String PAGE = """
            <html><head><title>{{title|escape}} - {{shop|upper}}</title></head><body>
            {{#customer}}<p>Welcome back, {{name|trim|escape}}!</p>{{/customer}}{{^customer}}<a href="/login">Sign in</a>{{/customer}}
            <table>{{#products}}<tr><td><a href="/p/{{name|slug}}">{{name|escape}}</a></td><td>{{cents|money}}</td>
            <td>{{#tags}}<span class="{{.|slug}}">{{.}}</span>{{/tags}}{{^inStock}}sold out at {{shop}}{{/inStock}}</td></tr>
            {{/products}}</table></body></html>
            """;
    static final String[] NAMES = {"Fish & Chips", "Tea Pot", "\"Deluxe\" Kettle", "Garden Hose <20 m>", "Desk Lamp", "Wool Socks"};
    static final List<String> TAGS = List.of("New In", "On Sale", "Best Seller", "Gift Idea");
    static final Map<String, UnaryOperator<String>> FILTERS = Map.of(
            "escape", Templates::escape, "trim", String::strip, "upper", text -> text.toUpperCase(Locale.ROOT),
            "slug", Templates::slug, "money", Templates::money);

    record Context(Object value, Context outer) {
        Object find(String name) {
            if (name.equals(".")) return value;
            if (value instanceof Map<?, ?> map && map.containsKey(name)) return map.get(name);
            return outer == null ? null : outer.find(name);
        }
    }

    interface Part {
        void render(Context context, StringBuilder out);
    }

    record Text(String text) implements Part {
        public void render(Context context, StringBuilder out) {
            out.append(text);
        }
    }

    record Variable(String name, List<UnaryOperator<String>> filters) implements Part {
        public void render(Context context, StringBuilder out) {
            String text = Objects.toString(context.find(name), "");
            for (UnaryOperator<String> filter : filters) text = filter.apply(text);
            out.append(text);
        }
    }

    record Section(String name, boolean isInverted, List<Part> body) implements Part {
        public void render(Context context, StringBuilder out) {
            Object value = context.find(name);
            List<?> items = value instanceof List<?> list ? list : value == null || Boolean.FALSE.equals(value) ? List.of() : List.of(value);
            if (isInverted) items = items.isEmpty() ? List.of(true) : List.of();
            for (Object item : items) {
                Context inner = new Context(item, context);
                for (Part part : body) part.render(inner, out);
            }
        }
    }

    static String escape(String text) {
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\"", "&quot;");
    }

    static String slug(String text) {
        StringBuilder slug = new StringBuilder();
        for (int i = 0; i < text.length(); i++) {
            char letter = text.charAt(i);
            if (Character.isLetterOrDigit(letter)) slug.append(Character.toLowerCase(letter));
            else if (!slug.isEmpty() && slug.charAt(slug.length() - 1) != '-') slug.append('-');
        }
        return slug.toString();
    }

    static String money(String cents) {
        int amount = Integer.parseInt(cents);
        return "$" + amount / 100 + (amount % 100 < 10 ? ".0" : ".") + amount % 100;
    }

    static Part parse(String source) {
        Deque<Section> open = new ArrayDeque<>(List.of(new Section(".", false, new ArrayList<>())));
        int at = 0;
        for (int start; (start = source.indexOf("{{", at)) >= 0; ) {
            if (start > at) open.peek().body().add(new Text(source.substring(at, start)));
            at = source.indexOf("}}", start) + 2;
            String tag = source.substring(start + 2, at - 2);
            switch (tag.charAt(0)) {
                case '#', '^' -> open.push(new Section(tag.substring(1), tag.charAt(0) == '^', new ArrayList<>()));
                case '/' -> {
                    Section closed = open.pop();
                    if (!closed.name().equals(tag.substring(1))) throw new IllegalArgumentException("unexpected " + tag);
                    open.peek().body().add(closed);
                }
                default -> {
                    String[] words = tag.split("\\|");
                    open.peek().body().add(new Variable(words[0], Arrays.stream(words).skip(1).map(FILTERS::get).toList()));
                }
            }
        }
        open.peek().body().add(new Text(source.substring(at)));
        return open.pop();
    }

    static long serve() {
        SplittableRandom random = new SplittableRandom(29);
        long result = 0;
        for (int page = 0; page < PAGES; page++) {
            List<Map<String, Object>> products = new ArrayList<>();
            for (int count = 5 + random.nextInt(30); count > 0; count--) {
                products.add(Map.of("name", NAMES[random.nextInt(NAMES.length)] + " " + count, "cents", random.nextInt(20_000),
                        "tags", TAGS.subList(0, random.nextInt(4)), "inStock", random.nextInt(5) > 0));
            }
            Map<String, Object> model = new HashMap<>(Map.of("title", "Page " + page, "shop", "Corner Shop", "products", products));
            if (random.nextBoolean()) model.put("customer", Map.of("name", "  Customer <" + page + "> "));
            StringBuilder out = new StringBuilder();
            parse(PAGE).render(new Context(model, null), out);
            result = result * 31 + out.toString().hashCode();
        }
        return result;
    }

    public static void main(String[] args) {
        Harness.run(args, Templates::serve);
    }
}
