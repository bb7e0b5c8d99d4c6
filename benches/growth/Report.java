import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Ends a program. Its result goes to standard output, and its peak memory in KiB to standard error. */
final class Report {
    static void finish(long result) throws IOException {
        System.out.println(result);
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmHWM:")) System.err.println(line.replaceAll("\\D", ""));
        }
    }
}
