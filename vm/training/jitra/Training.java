package jitra;

import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.Proxy;
import java.math.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.text.*;
import java.time.*;
import java.time.format.*;
import java.time.temporal.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.function.*;
import java.util.regex.*;
import java.util.stream.*;

/**
 * Does what Java programs commonly do, so that a boot image has those classes initialized, their
 * method handles spun and their methods compiled. It starts no thread, opens no file of its own and
 * prints nothing. After a change: javac --release 17 -g:none vm/training/jitra/*.java
 */
final class Training {
    enum Colour { RED, GREEN, BLUE }

    record Item(String name, int count, long serial, double price, boolean sold, char grade, Colour colour) {}

    private static int sink;

    private static void use(Object... values) {
        for (Object value : values) sink += String.valueOf(value).length();
    }

    /** Does the topic with this number, and says whether there is one. The most common come first. */
    static boolean topic(int number) throws Throwable {
        Class.forName("java.lang.Shutdown");
        Class.forName("sun.launcher.LauncherHelper");
        for (int round = 0; round < 4; round++) {
            List<Item> items = new ArrayList<>();
            Random random = new Random(round);
            for (int i = 0; i < 80; i++) {
                items.add(new Item("item " + random.nextInt(30), random.nextInt(1, 9), random.nextLong(),
                        random.nextDouble() * 100, random.nextBoolean(), (char) ('A' + i % 5), Colour.values()[i % 3]));
            }
            Item item = items.get(round);
            List<Locale> locales = List.of(Locale.US, Locale.ENGLISH, Locale.ROOT);
            switch (number) {
                case 0 -> concatenation(item);
                case 1 -> { for (Locale locale : locales) formats(locale, item); }
                case 2 -> collections(items, random);
                case 3 -> lambdas(item);
                case 4 -> streams(items);
                case 5 -> text(item);
                case 6 -> input();
                case 7 -> numbers(random);
                case 8 -> { for (Locale locale : locales) time(locale); }
                case 9 -> concurrency();
                case 10 -> reflection(item);
                case 11 -> classLoading();
                default -> { return false; }
            }
        }
        return true;
    }

    private static void text(Item item) {
        String text = " The quick, brown fox; 12 caf\u00e9s cost \u20ac3.50\nnext line ";
        for (String s : List.of(text, "plain ascii text, 42")) {
            use(s.trim(), s.strip(), s.toUpperCase(), s.toLowerCase(Locale.ROOT), s.indexOf("ox"), s.lastIndexOf('e'),
                    s.replace('a', 'b'), s.replace("e", "ee"), s.repeat(2), s.substring(2, 9), s.contains("x"),
                    s.startsWith("a"), s.endsWith("b"), s.isBlank(), s.compareTo(text), s.equalsIgnoreCase(text),
                    s.compareToIgnoreCase(text), s.lines().count(), s.chars().filter(Character::isLetterOrDigit).sum(),
                    s.codePoints().count(), new String(s.toCharArray()), String.join("-", s.split(",")),
                    s.split("\\s+").length, s.replaceAll("[^a-z]+", "_"), s.matches("(?s).*\\d{2}.*"), s.hashCode(),
                    new String(s.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8), s.indent(2),
                    new StringBuilder(s).reverse().insert(0, 1.5).deleteCharAt(3).append(2L).append(true).append(1f),
                    new StringBuffer(s).append('c'), new StringJoiner(",", "[", "]").add(s),
                    Base64.getDecoder().decode(Base64.getEncoder().encodeToString(s.getBytes())).length);
            Matcher matcher = Pattern.compile("^\\s*(?<word>\\w+?)\\b|(\\d+(?:\\.\\d*)?)|[,;]\\S?|\\p{L}{3,}$",
                    Pattern.CASE_INSENSITIVE | Pattern.MULTILINE).matcher(s);
            while (matcher.find()) use(matcher.group(), matcher.group("word"), matcher.start());
            for (StringTokenizer tokens = new StringTokenizer(s); tokens.hasMoreTokens(); ) use(tokens.nextToken());
        }
        use(item, item.hashCode(), item.equals(new Item("", 0, 0, 0, false, ' ', null)), Colour.valueOf("RED"),
                Character.toUpperCase('a'), Character.isWhitespace(' '), Objects.hash(1, "a"), new UUID(1, 2));
    }

    private static void concatenation(Item item) {
        for (String s : List.of(item.name(), "\u20ac")) {
            use("a" + s, s + item.count() + item.serial() + item.price() + item.grade() + item.sold() + 0.5f * sink + item + "a",
                    item.hashCode(), Long.hashCode(1), Double.compare(1, 2));
        }
    }

    private static void lambdas(Item item) {
        String s = item.name();
        Function<String, Integer> length = String::length;
        BiFunction<Integer, Integer, Integer> sum = Integer::sum;
        Predicate<String> empty = String::isEmpty;
        use(length.andThen(x -> x + 1).compose(Function.<String>identity()).apply(s), sum.apply(1, 2),
                empty.negate().and(Objects::nonNull).or(empty).test(s),
                Optional.of(s).map(length).filter(x -> x > 1).flatMap(Optional::of).orElseGet(() -> 0));
    }

    private static void collections(List<Item> items, Random random) {
        List<Map<String, Integer>> maps = List.of(new HashMap<>(), new LinkedHashMap<>(), new TreeMap<>(), new ConcurrentHashMap<>());
        List<Collection<Integer>> all = List.of(new ArrayList<>(), new LinkedList<>(), new ArrayDeque<>(), new HashSet<>(),
                new LinkedHashSet<>(), new TreeSet<>(), new PriorityQueue<>(), new PriorityQueue<>(Comparator.reverseOrder()), new Stack<>());
        for (Map<String, Integer> map : maps) {
            for (Item item : items) {
                map.merge(item.name(), 1, Integer::sum);
                map.computeIfAbsent(item.name() + 1, String::length);
                map.put(item.name() + 2, map.getOrDefault(item.name(), 0));
                map.putIfAbsent(item.name(), 1);
                map.compute("k", (key, old) -> old == null ? 1 : old + 1);
                map.remove(item.name() + 2);
            }
            for (Map.Entry<String, Integer> entry : map.entrySet()) use(entry, map.get(entry.getKey()), map.containsKey("a"));
            map.forEach((key, value) -> use(key));
            use(map, map.keySet(), map.values(), new TreeMap<>(map).floorKey("j"), new HashMap<>(map).equals(map), Map.copyOf(map).size(),
                    map.entrySet().stream().sorted(Map.Entry.<String, Integer>comparingByValue().reversed()
                            .thenComparing(Map.Entry.comparingByKey())).limit(3).toList(),
                    map.values().stream().count(), map.keySet().stream().count());
        }
        for (Collection<Integer> collection : all) {
            for (int i = 0; i < 100; i++) collection.add(random.nextInt(500));
            collection.removeIf(x -> x % 7 == 0);
            use(collection, collection.contains(3), collection.remove(4), collection.toArray(new Integer[0]).length,
                    Collections.max(collection), collection.stream().count(), List.copyOf(collection), Set.copyOf(collection).size());
            if (collection instanceof Deque<Integer> deque) { deque.push(deque.pollLast()); use(deque.pop(), deque.peek()); }
            if (collection instanceof Queue<Integer> queue) while (!queue.isEmpty()) queue.poll();
        }
        List<Item> sorted = new ArrayList<>(items);
        sorted.sort(Comparator.comparing(Item::name).thenComparingInt(Item::count).thenComparing(Item::colour));
        sorted.sort(Comparator.comparingDouble(Item::price).reversed().thenComparingLong(Item::serial));
        Collections.shuffle(sorted, random);
        Collections.reverse(sorted);
        int[] ints = random.ints(400, 0, 1000).toArray();
        long[] longs = random.longs(100).toArray();
        double[] doubles = random.doubles(100).toArray();
        char[] chars = "the letters".toCharArray();
        String[] names = items.stream().map(Item::name).toArray(String[]::new);
        Arrays.sort(ints); Arrays.sort(longs); Arrays.sort(doubles); Arrays.sort(chars); Arrays.sort(names);
        Map<Colour, Set<Colour>> colours = new EnumMap<>(Colour.class);
        colours.put(Colour.RED, EnumSet.allOf(Colour.class));
        BitSet bits = new BitSet();
        bits.set(3, 90);
        use(Arrays.toString(ints), Arrays.toString(longs), Arrays.toString(doubles), Arrays.binarySearch(ints, 5), Arrays.asList(names),
                Arrays.equals(ints, Arrays.copyOfRange(ints, 0, 400)), Arrays.deepToString(new int[2][2]), Arrays.hashCode(ints), colours, bits,
                Collections.unmodifiableList(sorted.subList(1, 3)), Map.of(1, 2, 3, 4), Set.of(1, 2, 3), Collections.nCopies(2, 1));
        Arrays.fill(ints, 1);
        Arrays.fill(longs, 1);
    }

    private static void streams(List<Item> items) {
        use(items.stream().filter(Item::sold).map(Item::name).distinct().sorted().skip(1).limit(9).collect(Collectors.joining(", ", "[", "]")),
                items.stream().collect(Collectors.groupingBy(Item::colour, TreeMap::new, Collectors.counting())),
                items.stream().collect(Collectors.groupingBy(Item::name, Collectors.mapping(Item::count, Collectors.toList()))),
                items.stream().collect(Collectors.groupingBy(Item::grade, Collectors.summingDouble(Item::price))),
                items.stream().collect(Collectors.partitioningBy(Item::sold, Collectors.averagingInt(Item::count))),
                items.stream().collect(Collectors.toMap(Item::name, Item::count, Integer::sum, LinkedHashMap::new)),
                items.stream().collect(Collectors.toMap(Item::serial, Function.identity())).size(),
                items.stream().collect(Collectors.groupingBy(Item::count)).size(),
                items.stream().collect(Collectors.summingInt(Item::count)), items.stream().collect(Collectors.summingLong(Item::count)),
                items.stream().collect(Collectors.averagingDouble(Item::price)), items.stream().collect(Collectors.summarizingInt(Item::count)),
                items.stream().map(Item::count).collect(Collectors.toSet()), items.stream().map(Item::name).collect(Collectors.joining()),
                items.stream().map(Item::count).collect(Collectors.toCollection(TreeSet::new)),
                items.stream().map(Item::count).collect(Collectors.reducing(0, Integer::sum)),
                items.stream().map(Item::count).reduce(0, Integer::sum), items.stream().max(Comparator.comparingInt(Item::count)),
                items.stream().flatMap(item -> Stream.of(item.name(), "x")).peek(name -> {}).findFirst(),
                items.stream().anyMatch(Item::sold), items.stream().allMatch(Item::sold), items.stream().noneMatch(Item::sold),
                items.stream().mapToInt(Item::count).summaryStatistics(), items.stream().mapToDouble(Item::price).average(),
                items.stream().mapToDouble(Item::price).sum(), items.stream().mapToDouble(Item::price).max(),
                items.stream().mapToLong(Item::serial).sum(), items.stream().mapToInt(Item::count).max(),
                IntStream.rangeClosed(1, 50).filter(x -> x % 2 == 0).map(x -> x * x).sorted().boxed().toList(),
                IntStream.range(0, 9).mapToObj(Integer::toString).collect(Collectors.toUnmodifiableList()),
                IntStream.of(1, 2).average(), IntStream.range(0, 9).allMatch(x -> x > 1), Arrays.stream(new int[9]).min(),
                LongStream.range(0, 50).filter(x -> x > 1).map(x -> x + 1).max(), Stream.iterate(1, x -> x + 1).limit(9).toList(),
                Stream.concat(Stream.of(1), Stream.of(2)).takeWhile(x -> x < 9).count());
        items.stream().sorted(Comparator.comparing(Item::name)).forEach(item -> sink++);
        IntStream.range(0, 9).forEach(x -> sink++);
    }

    private static InputStream lines() {
        return new BufferedInputStream(new ByteArrayInputStream("12 -7 3.5 word 9876543210\nrest of, it\n".repeat(5).getBytes()));
    }

    private static void input() throws IOException {
        try (Scanner scanner = new Scanner(lines()).useLocale(Locale.US)) {
            while (scanner.hasNextInt()) {
                use(scanner.nextInt(), scanner.nextInt(), scanner.nextDouble(), scanner.hasNext(), scanner.next(), scanner.nextLong(),
                        scanner.nextLine(), scanner.hasNextLine(), scanner.nextLine());
            }
        }
        for (var charset : List.of(StandardCharsets.UTF_8, StandardCharsets.US_ASCII)) {
            BufferedReader reader = new BufferedReader(new InputStreamReader(lines(), charset));
            use(reader.readLine(), reader.lines().count(), new StreamTokenizer(new StringReader("a 1")).nextToken(), lines().readAllBytes().length);
            PrintStream out = new PrintStream(new BufferedOutputStream(new ByteArrayOutputStream(), 128), true, charset);
            out.println("text"); out.println(1); out.println(2L); out.println(2.5); out.println(out); out.print('c'); out.println();
            out.printf("%d%n", 1);
            try (PrintWriter writer = new PrintWriter(new BufferedWriter(new OutputStreamWriter(out, charset)))) {
                writer.println("text"); writer.print(1); writer.printf("%s%n", "a");
                new IllegalStateException("outer", new IOException("inner")).printStackTrace(writer);
            }
        }
        use(ByteBuffer.allocate(16).putInt(1).putLong(2).flip().getInt(), new DataInputStream(lines()).readInt(), new StringWriter().append("a"));
    }

    private static void numbers(Random random) {
        use(Integer.parseInt("-123"), Long.parseLong("123"), Double.parseDouble("1.25e3"), Integer.toHexString(255), Integer.toBinaryString(5),
                Long.toString(99, 3), random.nextDouble(), random.nextFloat(), Math.round(2.5), Math.floorMod(-1, 3), Math.pow(2.5, 3.5),
                Math.floor(1.5), Math.ceil(1.5), Math.exp(1), Math.hypot(3, 4), Math.addExact(1, 2), Math.multiplyExact(3L, 4L));
        BigInteger big = new BigInteger("123456789012345678901234567890").pow(200).add(BigInteger.ONE);
        use(big.multiply(big).subtract(big).divide(big.shiftRight(9000)), big.mod(BigInteger.valueOf(97)), big.gcd(BigInteger.TEN.pow(40)),
                BigInteger.TWO.modPow(BigInteger.valueOf(1000), BigInteger.TEN.pow(50).add(BigInteger.ONE)), big.compareTo(big.negate()));
        BigDecimal price = new BigDecimal("1234.5678");
        use(price.multiply(BigDecimal.valueOf(3)).add(price).subtract(BigDecimal.valueOf(0.1)).setScale(2, RoundingMode.HALF_UP),
                price.divide(BigDecimal.valueOf(7), MathContext.DECIMAL128).stripTrailingZeros().toPlainString(),
                price.divide(BigDecimal.TEN, 4, RoundingMode.HALF_EVEN), price.pow(9).compareTo(price), price.doubleValue());
        try {
            Integer.parseInt("x");
        } catch (NumberFormatException e) {
            use(e.getMessage(), e.getStackTrace()[0]);
        }
    }

    private static void formats(Locale locale, Item item) {
        use(String.format(locale, "%s %-10s %5d %,d %03d %x %.2f %,10.3f %e %b %c %% %+d%n", item, "a", 1, 1234567L, 7, 255, 2.5, 1e4, 1.0, true, 'c', 1),
                String.format(locale, "%8.2f %d", BigDecimal.TEN, BigInteger.TEN), NumberFormat.getInstance(locale).format(1234.5),
                new DecimalFormat("#,##0.00", DecimalFormatSymbols.getInstance(locale)).format(0.5),
                new MessageFormat("{0} of {1}", locale).format(new Object[] {"a", 2}));
    }

    private static void time(Locale locale) {
        LocalDate date = LocalDate.parse("2024-02-29").plusDays(40).minusMonths(1).with(TemporalAdjusters.firstDayOfMonth());
        LocalDateTime moment = date.atTime(LocalTime.of(9, 30)).plus(Duration.ofMinutes(90));
        DateTimeFormatter formatter = DateTimeFormatter.ofPattern("EEE EEEE d MMM MMMM yyyy-MM-dd HH:mm:ss", locale);
        use(date, moment, LocalDateTime.parse(moment.format(formatter), formatter), date.getDayOfWeek(), YearMonth.from(date),
                ChronoUnit.DAYS.between(date, date.plusYears(1)), Period.between(date, date.plusWeeks(9)), Duration.ofSeconds(99),
                moment.toInstant(ZoneOffset.UTC), Instant.parse("2024-01-01T00:00:00Z").atOffset(ZoneOffset.ofHours(2)),
                moment.atZone(ZoneOffset.UTC), date.getMonth().getDisplayName(TextStyle.FULL, locale));
    }

    private static void reflection(Item item) throws Throwable {
        MethodHandle length = MethodHandles.lookup().findVirtual(String.class, "length", MethodType.methodType(int.class));
        use((int) length.invokeExact("a"), length.invoke("a"), length.bindTo("a").invokeWithArguments());
        use(Item.class.getMethod("name").invoke(item), Item.class.getDeclaredField("count"), Item.class.getDeclaredMethods().length,
                Item.class.getSimpleName(), Item.class.getRecordComponents().length,
                ArrayList.class.getConstructor().newInstance(), Proxy.isProxyClass(Item.class));
    }

    private static void concurrency() throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        lock.newCondition().signalAll();
        lock.unlock();
        BlockingQueue<Integer> queue = new LinkedBlockingQueue<>();
        queue.put(1);
        new CountDownLatch(0).await();
        use(queue.take(), new AtomicInteger().incrementAndGet(), new AtomicLong().addAndGet(2), new AtomicBoolean().compareAndSet(false, true),
                new AtomicReference<>("a").getAndSet("b"), new ConcurrentLinkedQueue<>().offer(1), new CopyOnWriteArrayList<>().add(1),
                TimeUnit.SECONDS.toMillis(1), new FutureTask<>(() -> 1).isDone());
    }

    /** The library's half of finding a class on the class path. */
    private static void classLoading() throws IOException {
        File folder = new File(System.getProperty("java.home"));
        try (java.net.URLClassLoader loader = new java.net.URLClassLoader(new java.net.URL[] {folder.toURI().toURL()})) {
            use(loader.findResource("release"), loader.loadClass("no.such.Type"));
        } catch (ClassNotFoundException expected) {
            use(new java.security.CodeSource(folder.toURI().toURL(), (java.security.CodeSigner[]) null).hashCode());
        }
    }
}
