import java.io.*;
import java.net.*;
import java.util.*;
import java.util.logging.*;

/** Layers configuration files, expands their references and logs what is wrong with the result. */
public class ServiceConfig {
    private static final Logger LOG = Logger.getLogger("service.config");

    private static final String DEFAULTS = """
        # Shipped with the service.
        host = shop.example
        port = 8080
        base = https://${host}:${port}/api/
        orders = ${base}v1/../v2/orders?sort=date%20desc&limit=${page.size}
        page.size = 50
        retries = 3
        greeting = Welcome, \\
                   friend
        """;
    private static final String STAGING = """
        host: staging.example
        retries: many
        loop.a: ${loop.b}
        loop.b: ${loop.a}
        mirror: ht!tp://bad address
        """;

    static Properties layer(String text, Properties below) throws IOException {
        Properties properties = new Properties(below);
        properties.load(new StringReader(text));
        LOG.log(Level.CONFIG, "loaded {0} keys", properties.size());
        return properties;
    }

    static String expand(Properties properties, String key, Deque<String> path) {
        if (path.contains(key)) throw new IllegalStateException("cycle " + path + " -> " + key);
        String value = properties.getProperty(key);
        if (value == null) throw new NoSuchElementException(key);
        path.addLast(key);
        StringBuilder result = new StringBuilder();
        int from = 0;
        for (int start; (start = value.indexOf("${", from)) >= 0; ) {
            int end = value.indexOf('}', start);
            result.append(value, from, start).append(expand(properties, value.substring(start + 2, end), path));
            from = end + 1;
        }
        path.removeLast();
        LOG.finer(() -> "expanded " + key);
        return result.append(value.substring(from)).toString();
    }

    static void check(String key, String value) throws URISyntaxException, UnsupportedEncodingException {
        if (key.equals("port") || key.equals("retries") || key.endsWith(".size")) {
            LOG.fine(key + " is " + Integer.decode(value));
        } else if (value.contains("://")) {
            URI address = new URI(value).normalize();
            LOG.info(key + " goes to " + address.getHost() + " port " + address.getPort() + " path " + address.getPath());
            for (String pair : Objects.requireNonNullElse(address.getRawQuery(), "").split("&")) {
                if (!pair.isEmpty()) LOG.fine("  with " + URLDecoder.decode(pair, "UTF-8"));
            }
        }
    }

    static String overrides(Properties properties) {
        StringJoiner keys = new StringJoiner(", ");
        new TreeSet<>(properties.keySet()).forEach(key -> keys.add((String) key));
        return keys.toString();
    }

    static Handler console() {
        Handler handler = new StreamHandler(System.out, new java.util.logging.Formatter() {
            @Override
            public String format(LogRecord record) {
                String cause = record.getThrown() == null ? "" : " (" + record.getThrown().getClass().getSimpleName() + ")";
                return String.format("%-7s %s: %s%s%n", record.getLevel(), record.getSourceMethodName(), formatMessage(record), cause);
            }
        });
        handler.setLevel(Level.ALL);
        return handler;
    }

    public static void main(String[] args) throws IOException {
        Handler handler = console();
        LOG.setUseParentHandlers(false);
        LOG.addHandler(handler);
        LOG.setLevel(Level.FINE);
        Properties properties = layer(STAGING, layer(DEFAULTS, null));
        Map<String, String> good = new TreeMap<>();
        for (String key : new TreeSet<>(properties.stringPropertyNames())) {
            try {
                String value = expand(properties, key, new ArrayDeque<>());
                check(key, value);
                good.put(key, value);
            } catch (URISyntaxException | RuntimeException e) {
                LOG.log(Level.WARNING, "dropped " + key, e);
            }
        }
        LOG.config("staging sets " + overrides(properties));
        handler.flush();
        good.forEach((key, value) -> System.out.println(key + " = " + value));
    }
}
