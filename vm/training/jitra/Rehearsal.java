package jitra;

import java.io.*;
import java.lang.annotation.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.*;
import java.text.*;
import java.time.*;
import java.time.format.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.jar.*;
import java.util.stream.*;
import java.util.zip.*;

/**
 * What programs commonly do that an image cannot hold the outcome of: it takes threads, files, seeds
 * or the time zone. This runs in a process of its own, which reports only which methods ran.
 * After a change: javac --release 17 -g:none vm/training/jitra/*.java
 */
public final class Rehearsal {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Note { String value() default ""; int rank() default 1; }

    @Note("parcel")
    static final class Parcel implements Serializable, Comparable<Parcel> {
        private static final long serialVersionUID = 1;
        int weight = 2;
        List<String> labels = new ArrayList<>(List.of("a"));
        Map<String, int[]> sizes = new HashMap<>(Map.of("b", new int[2]));

        @Note(rank = 2)
        public int compareTo(Parcel other) { return weight - other.weight; }
    }

    enum Size { SMALL, LARGE }

    private static int sink;

    private static File folder() {
        return new File(System.getProperty("java.class.path"));
    }

    private static void use(Object... values) {
        for (Object value : values) sink += String.valueOf(value).length();
    }

    /** Being launched, and loading classes from a folder. */
    public static void main(String[] args) throws IOException {
        for (int round = 0; round < 4; round++) {
            System.out.println("text");
            System.out.printf("%d %s%n", round, Size.values()[0]);
            System.err.print("");
            use(new Parcel().weight, Note.class.getName(), new Scanner(System.in).hasNext(), System.in.available(), System.nanoTime());
        }
    }

    /** Does the topic with this number, and says whether there is one. */
    static boolean topic(int number) throws Throwable {
        for (int round = 0; round < 4; round++) {
            try {
                switch (number) {
                    case 0 -> threads();
                    case 1 -> tasks();
                    case 2 -> jars(round);
                    case 3 -> files(folder().toPath().resolve("files " + round));
                    case 4 -> reflection();
                    case 5 -> clocks();
                    case 6 -> digests();
                    case 7 -> serialization();
                    case 8 -> texts();
                    case 9 -> logging();
                    default -> { return false; }
                }
            } catch (NoClassDefFoundError missing) {
                // A runtime that jlink made may lack the module.
            }
        }
        return true;
    }

    private static void threads() throws Exception {
        Object lock = new Object();
        LongAdder total = new LongAdder();
        CountDownLatch started = new CountDownLatch(2);
        CyclicBarrier barrier = new CyclicBarrier(2);
        Semaphore permits = new Semaphore(1);
        ReadWriteLock guard = new ReentrantReadWriteLock();
        BlockingQueue<Integer> queue = new ArrayBlockingQueue<>(1);
        ThreadLocal<Integer> local = ThreadLocal.withInitial(() -> 1);
        Callable<Integer> work = () -> {
            started.countDown();
            barrier.await();
            permits.acquire();
            total.add(local.get() + ThreadLocalRandom.current().nextInt(9));
            permits.release();
            for (Lock side : List.of(guard.readLock(), guard.writeLock())) { side.lock(); side.unlock(); }
            queue.put(1);
            return queue.take();
        };
        ExecutorService pool = Executors.newFixedThreadPool(2);
        for (Future<Integer> result : pool.invokeAll(List.of(work, work))) use(result.get());
        started.await();
        use(pool.submit(() -> 1).get(1, TimeUnit.MINUTES), total.sum(), Math.random(), new Random().nextGaussian());
        ScheduledExecutorService timer = Executors.newScheduledThreadPool(1);
        timer.schedule(() -> 1, 1, TimeUnit.MILLISECONDS).get();
        for (ExecutorService service : List.of(pool, timer, Executors.newCachedThreadPool(), Executors.newSingleThreadExecutor())) {
            service.execute(() -> {});
            service.shutdown();
            service.awaitTermination(1, TimeUnit.MINUTES);
        }
        Thread thread = new Thread(() -> { synchronized (lock) { lock.notifyAll(); } });
        thread.start();
        thread.join();
        Thread.sleep(1);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {}));
    }

    private static void tasks() {
        ForkJoinPool pool = new ForkJoinPool(2);
        CompletableFuture<Integer> first = CompletableFuture.supplyAsync(() -> 1, pool).thenApply(x -> x + 1);
        CompletableFuture<Integer> second = first.thenCompose(x -> CompletableFuture.supplyAsync(() -> x)).thenCombine(first, Integer::sum);
        CompletableFuture.allOf(first, second.thenAccept(Rehearsal::use), CompletableFuture.runAsync(() -> {})).join();
        use(second.thenApplyAsync(x -> x / 0).exceptionally(error -> 0).handle((x, error) -> x).whenComplete((x, error) -> {}).join(),
                pool.submit(() -> IntStream.range(0, 999).parallel().filter(x -> x % 2 == 0).mapToLong(x -> x).sum()).join(),
                IntStream.range(0, 999).boxed().toList().parallelStream().map(x -> x % 9).collect(Collectors.toList()).size(),
                LongStream.range(0, 999).parallel().filter(x -> x > 1).count(), new ConcurrentSkipListMap<>(Map.of(1, 2, 3, 4)).firstKey());
        pool.shutdown();
    }

    private static void jars(int round) throws Exception {
        File file = new File(folder(), round + ".jar");
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        String name = "jitra/Rehearsal$Size.class";
        try (JarOutputStream jar = new JarOutputStream(new BufferedOutputStream(new FileOutputStream(file)), manifest)) {
            jar.putNextEntry(new JarEntry(name));
            Rehearsal.class.getResourceAsStream("/" + name).transferTo(jar);
        }
        try (URLClassLoader loader = new URLClassLoader(new URL[] {file.toURI().toURL()}, null); JarFile jar = new JarFile(file)) {
            use(loader.loadClass(Size.class.getName()).getPackage(), loader.getResourceAsStream(name).readAllBytes().length,
                    Collections.list(loader.getResources(name)), jar.getManifest().getMainAttributes().getValue("Main-Class"),
                    jar.stream().count(), ServiceLoader.load(Runnable.class).findFirst());
        }
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) { out.write(new byte[99]); }
        use(new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray())).readAllBytes().length);
    }

    private static void files(Path folder) throws IOException {
        Path text = Files.createDirectories(folder.resolve("inner")).resolve("a.txt");
        Files.writeString(text, "one\ntwo\n");
        Files.write(text, List.of("three"), StandardOpenOption.APPEND);
        Path copy = Files.move(Files.copy(text, folder.resolve("b.txt")), Files.createTempFile(Files.createTempDirectory(folder, "d"), "c", null),
                StandardCopyOption.REPLACE_EXISTING);
        try (Stream<String> lines = Files.lines(text); Stream<Path> listed = Files.list(folder); BufferedWriter writer = Files.newBufferedWriter(copy);
                BufferedReader reader = Files.newBufferedReader(text); FileChannel channel = FileChannel.open(text);
                DirectoryStream<Path> matches = Files.newDirectoryStream(folder, "*.txt")) {
            writer.write(reader.readLine());
            matches.forEach(Rehearsal::use);
            use(lines.count(), listed.sorted().toList(), channel.read(ByteBuffer.allocate(9)), Files.readString(text), Files.readAllLines(text),
                    Files.size(text), Files.exists(folder.resolve("none")), Files.isDirectory(folder), Files.isRegularFile(text),
                    Files.getLastModifiedTime(text), folder.relativize(text).normalize().toAbsolutePath().getParent().getFileName());
        }
        File file = copy.toFile();
        try (PrintWriter writer = new PrintWriter(new FileWriter(file)); BufferedReader reader = new BufferedReader(new FileReader(text.toFile()));
                RandomAccessFile random = new RandomAccessFile(file, "rw"); Scanner scanner = new Scanner(text.toFile())) {
            writer.println(reader.readLine() + scanner.nextLine());
            random.writeInt(1);
            use(file.length(), file.exists(), file.getParentFile().listFiles().length, file.getAbsolutePath(), file.delete());
        }
        try (Stream<Path> all = Files.walk(folder)) {
            for (Path path : all.sorted(Comparator.reverseOrder()).toList()) Files.delete(path);
        }
    }

    private static void reflection() throws Throwable {
        Parcel parcel = Parcel.class.getDeclaredConstructor().newInstance();
        Method method = Parcel.class.getMethod("compareTo", Parcel.class);
        Field field = Parcel.class.getDeclaredField("labels");
        field.setAccessible(true);
        for (int i = 0; i < 20; i++) use(method.invoke(parcel, parcel), field.get(parcel));
        Object proxy = java.lang.reflect.Proxy.newProxyInstance(Rehearsal.class.getClassLoader(), new Class<?>[] {Comparable.class}, (self, called, arguments) -> 1);
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        use(Parcel.class.getAnnotation(Note.class).value(), method.getAnnotation(Note.class), field.getGenericType(), method, proxy.hashCode(),
                Parcel.class.getGenericInterfaces().length, Parcel.class.getMethods().length, method.getParameters().length,
                (int) lookup.unreflect(method).bindTo(parcel).invoke(parcel), lookup.findVarHandle(Parcel.class, "weight", int.class).get(parcel),
                StackWalker.getInstance().walk(Stream::count));
    }

    private static void clocks() throws ParseException {
        ZonedDateTime now = ZonedDateTime.now().withZoneSameInstant(ZoneId.of("Europe/Paris")).plusMonths(6);
        Calendar calendar = Calendar.getInstance();
        calendar.add(Calendar.MONTH, 1);
        DateFormat format = new SimpleDateFormat("yyyy-MM-dd HH:mm:ss");
        use(now, now.format(DateTimeFormatter.ISO_ZONED_DATE_TIME), LocalDate.now(), Duration.between(Instant.now(), now.toInstant()),
                format.parse(format.format(calendar.getTime())), String.format("%tF", now));
    }

    private static void digests() throws GeneralSecurityException {
        byte[] bytes = "some text".repeat(20).getBytes(StandardCharsets.UTF_8);
        for (String name : List.of("SHA-256", "SHA-1", "MD5")) use(HexFormat.of().formatHex(MessageDigest.getInstance(name).digest(bytes)));
        CRC32 sum = new CRC32();
        sum.update(bytes);
        use(sum.getValue(), UUID.randomUUID(), new SecureRandom().nextInt(), new SplittableRandom().nextInt(9));
    }

    private static void serialization() throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) { out.writeObject(new Object[] {new Parcel(), Size.SMALL, 1L}); }
        use(new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject());
    }

    private static void texts() throws Exception {
        Properties properties = new Properties();
        properties.load(new StringReader("key = value\n"));
        properties.store(new StringWriter(), null);
        BreakIterator words = BreakIterator.getWordInstance(Locale.US);
        words.setText("Two words.");
        use(NumberFormat.getCurrencyInstance(Locale.US).format(1.5), NumberFormat.getPercentInstance().format(0.5), words.next(),
                Normalizer.normalize("caf\u00e9", Normalizer.Form.NFD), Collator.getInstance(Locale.US).compare("a", "B"),
                URI.create("scheme://host/a/../b?c=d").normalize().resolve("e"), URLDecoder.decode(URLEncoder.encode("a b&", "UTF-8"), "UTF-8"));
    }

    private static void logging() {
        java.util.logging.Logger logger = java.util.logging.Logger.getLogger("rehearsal");
        logger.fine("hidden");
        logger.info("shown");
    }
}
