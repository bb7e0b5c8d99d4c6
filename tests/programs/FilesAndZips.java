import java.io.*;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.stream.*;
import java.util.zip.*;

/** Files through NIO and streams, and zlib through the JDK's native library. */
public class FilesAndZips {
    public static void main(String[] args) throws IOException {
        Path folder = Files.createDirectories(Path.of("año", "notes"));
        Path text = folder.resolve("numbers.txt");
        Files.write(text, IntStream.range(0, 5000).mapToObj(n -> "line " + n * n).toList());
        Files.writeString(text, "fin €", StandardOpenOption.APPEND);
        System.out.println(Files.size(text) + " " + Files.readAllLines(text).get(5000));

        try (FileChannel channel = FileChannel.open(text)) {
            ByteBuffer buffer = ByteBuffer.allocateDirect(8);
            channel.read(buffer, 14);
            System.out.println(Long.toHexString(buffer.flip().getLong()));
        }

        File archive = new File("notes.zip");
        try (ZipOutputStream zip = new ZipOutputStream(new FileOutputStream(archive))) {
            zip.putNextEntry(new ZipEntry("numbers"));
            Files.copy(text, zip);
        }
        try (ZipFile zip = new ZipFile(archive)) {
            ZipEntry entry = zip.getEntry("numbers");
            System.out.println(entry.getCrc() + " " + zip.getInputStream(entry).readAllBytes().length);
        }

        Files.move(text, folder.resolveSibling("moved.txt"));
        try (Stream<Path> tree = Files.walk(Path.of("."))) {
            System.out.println(tree.map(Path::toString).sorted().toList());
        }
        try {
            Files.readString(text);
        } catch (NoSuchFileException e) {
            System.out.println(e.getClass() + " " + Path.of(e.getFile()).getFileName());
        }
    }
}
