import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** A log-structured store in memory: a sorted table of writes, packed segments with Bloom filters, compaction and a cache. */
public class KeyValueStore {
    static final int OPERATIONS = 90_000, KEYS = 30_000, TABLE_LIMIT = 2000, SEGMENT_LIMIT = 5, CACHED = 1000;
    static final byte[] DELETED = {};

    record Entry(byte[] key, byte[] value) {}

    static final class Bloom {
        final long[] words;

        Bloom(int keys) {
            words = new long[keys * 10 / 64 + 1];
        }

        /** Says whether all of the key's bits were set. */
        boolean probe(byte[] key, boolean adds) {
            long hash = 0xcbf29ce484222325L;
            for (byte part : key) hash = (hash ^ (part & 0xff)) * 0x100000001b3L;
            boolean wasSet = true;
            for (int i = 0; i < 4; i++) {
                int bit = Math.floorMod((int) hash + i * (int) (hash >>> 32), words.length * 64);
                wasSet &= (words[bit >> 6] & 1L << bit) != 0;
                if (adds) words[bit >> 6] |= 1L << bit;
            }
            return wasSet;
        }
    }

    static final class Segment implements Iterable<Entry> {
        final ByteBuffer data;
        final int[] offsets;
        final Bloom filter;

        Segment(List<Entry> entries) {
            data = ByteBuffer.allocate(entries.stream().mapToInt(entry -> 4 + entry.key().length + entry.value().length).sum());
            offsets = new int[entries.size()];
            filter = new Bloom(entries.size());
            int count = 0;
            for (Entry entry : entries) {
                offsets[count++] = data.position();
                data.putShort((short) entry.key().length).putShort((short) entry.value().length).put(entry.key()).put(entry.value());
                filter.probe(entry.key(), true);
            }
        }

        Entry entry(int index) {
            int offset = offsets[index];
            byte[] key = new byte[data.getShort(offset)], value = new byte[data.getShort(offset + 2)];
            data.get(offset + 4, key).get(offset + 4 + key.length, value);
            return new Entry(key, value);
        }

        byte[] find(byte[] key) {
            if (!filter.probe(key, false)) return null;
            for (int low = 0, high = offsets.length - 1; low <= high; ) {
                int middle = (low + high) >>> 1, start = offsets[middle] + 4;
                int order = Arrays.compare(data.array(), start, start + data.getShort(start - 4), key, 0, key.length);
                if (order == 0) return entry(middle).value();
                if (order < 0) low = middle + 1;
                else high = middle - 1;
            }
            return null;
        }

        public Iterator<Entry> iterator() {
            return new Iterator<>() {
                int next;

                public boolean hasNext() {
                    return next < offsets.length;
                }

                public Entry next() {
                    return entry(next++);
                }
            };
        }
    }

    static final class Store {
        final TreeMap<byte[], byte[]> table = new TreeMap<>(Arrays::compare);
        final Deque<Segment> segments = new ArrayDeque<>();
        final Map<String, Optional<String>> cache = new LinkedHashMap<>(CACHED, 0.75f, true) {
            protected boolean removeEldestEntry(Map.Entry<String, Optional<String>> eldest) {
                return size() > CACHED;
            }
        };

        void put(String key, String value) {
            cache.remove(key);
            table.put(key.getBytes(StandardCharsets.UTF_8), value == null ? DELETED : value.getBytes(StandardCharsets.UTF_8));
            if (table.size() < TABLE_LIMIT) return;
            List<Entry> entries = new ArrayList<>();
            table.forEach((name, contents) -> entries.add(new Entry(name, contents)));
            table.clear();
            segments.addFirst(new Segment(entries));
            if (segments.size() > SEGMENT_LIMIT) compact();
        }

        Optional<String> get(String key) {
            return cache.computeIfAbsent(key, name -> {
                byte[] bytes = name.getBytes(StandardCharsets.UTF_8), value = table.get(bytes);
                for (Iterator<Segment> older = segments.iterator(); value == null && older.hasNext(); ) value = older.next().find(bytes);
                return Optional.ofNullable(value).filter(found -> found.length > 0).map(found -> new String(found, StandardCharsets.UTF_8));
            });
        }

        record Cursor(Entry entry, int age, Iterator<Entry> rest) {}

        void compact() {
            Comparator<Cursor> byKey = Comparator.comparing(cursor -> cursor.entry().key(), Arrays::compare);
            PriorityQueue<Cursor> heads = new PriorityQueue<>(byKey.thenComparingInt(Cursor::age));
            while (!segments.isEmpty()) {
                Iterator<Entry> entries = segments.removeFirst().iterator();
                heads.add(new Cursor(entries.next(), heads.size(), entries));
            }
            List<Entry> merged = new ArrayList<>();
            for (byte[] previous = null; !heads.isEmpty(); ) {
                Cursor head = heads.poll();
                if (!Arrays.equals(previous, head.entry().key()) && head.entry().value().length > 0) merged.add(head.entry());
                previous = head.entry().key();
                if (head.rest().hasNext()) heads.add(new Cursor(head.rest().next(), head.age(), head.rest()));
            }
            segments.add(new Segment(merged));
        }
    }

    long round() {
        SplittableRandom random = new SplittableRandom(23);
        Store store = new Store();
        long checksum = 0;
        for (int i = 0; i < OPERATIONS; i++) {
            String key = "user:" + random.nextInt(1 + random.nextInt(KEYS)) + ":profile";
            int choice = random.nextInt(20);
            if (choice == 0) store.put(key, null);
            else if (choice < 9) store.put(key, "visits=" + i + ",token=" + Long.toHexString(random.nextLong()));
            else checksum = checksum * 31 + store.get(key).map(String::hashCode).orElse(-1);
        }
        return checksum * 31 + store.segments.size();
    }

    public static void main(String[] args) {
        Harness.run(args, new KeyValueStore()::round);
    }
}
