import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.zip.*;

/** Makes a full and an incremental zip backup of some documents, and restores from both. */
public class BackupArchive {
    private static final String[] WORDS = "invoice total due order shipped parcel note call later paid draft".split(" ");
    private static final String INDEX = "index.bin";

    static byte[] document(Random random) {
        StringBuilder text = new StringBuilder();
        for (int line = 20 + random.nextInt(60); line > 0; line--) {
            for (int word = 0; word < 8; word++) {
                text.append(WORDS[random.nextInt(WORDS.length)]).append(' ');
            }
            text.append(random.nextInt(1000)).append('\n');
        }
        return text.toString().getBytes(StandardCharsets.UTF_8);
    }

    static long checksum(byte[] bytes) {
        Checksum sum = new Adler32();
        sum.update(bytes);
        return sum.getValue();
    }

    static Map<String, Long> index(Map<String, byte[]> documents) {
        Map<String, Long> index = new TreeMap<>();
        documents.forEach((name, bytes) -> index.put(name, checksum(bytes)));
        return index;
    }

    static byte[] backUp(Map<String, byte[]> documents, Map<String, Long> known) throws IOException {
        ByteArrayOutputStream archive = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(archive)) {
            Map<String, Long> index = index(documents);
            for (String name : index.keySet()) {
                if (index.get(name).equals(known.get(name))) continue;
                zip.putNextEntry(new ZipEntry(name));
                zip.write(documents.get(name));
                zip.closeEntry();
            }
            zip.putNextEntry(new ZipEntry(INDEX));
            DataOutputStream data = new DataOutputStream(zip);
            data.writeInt(index.size());
            for (Map.Entry<String, Long> entry : index.entrySet()) {
                data.writeUTF(entry.getKey());
                data.writeLong(entry.getValue());
            }
        }
        return archive.toByteArray();
    }

    static void restore(byte[] archive, Map<String, byte[]> into) throws IOException {
        try (ZipInputStream zip = new ZipInputStream(new ByteArrayInputStream(archive))) {
            for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) {
                if (!entry.getName().equals(INDEX)) {
                    into.put(entry.getName(), zip.readAllBytes());
                    System.out.printf("  %-16s %5d bytes, crc %08x%n", entry.getName(), entry.getSize(), entry.getCrc());
                    continue;
                }
                DataInputStream data = new DataInputStream(zip);
                Set<String> listed = new HashSet<>();
                for (int count = data.readInt(); count > 0; count--) {
                    String name = data.readUTF();
                    listed.add(name);
                    if (checksum(into.get(name)) != data.readLong()) throw new ZipException(name + " is damaged");
                }
                into.keySet().retainAll(listed);
            }
        }
    }

    public static void main(String[] args) throws IOException {
        Random random = new Random(11);
        Map<String, byte[]> documents = new TreeMap<>();
        for (int i = 0; i < 24; i++) {
            documents.put((i % 2 == 0 ? "letters/" : "notes/") + i + ".txt", document(random));
        }
        byte[] full = backUp(documents, Map.of());
        Map<String, Long> known = index(documents);
        documents.put("notes/3.txt", document(random));
        documents.put("notes/new.txt", document(random));
        documents.remove("letters/4.txt");
        byte[] increment = backUp(documents, known);

        Map<String, byte[]> restored = new TreeMap<>();
        System.out.println("Full backup:");
        restore(full, restored);
        System.out.println("Increment:");
        restore(increment, restored);
        System.out.println("Restored all: " + index(restored).equals(index(documents)));
        System.out.println("The increment is smaller: " + (increment.length < full.length));
        try {
            restore(Arrays.copyOf(full, 300), new HashMap<>());
        } catch (IOException e) {
            System.out.println("A cut archive gives " + e.getClass().getSimpleName());
        }
    }
}
