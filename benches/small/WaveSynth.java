import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Renders a short tune into a WAV file in memory, reads it back and finds its notes. */
public class WaveSynth {
    private static final int RATE = 8000, NOTE_SAMPLES = 800;
    private static final List<String> NAMES = List.of("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B");

    static double frequency(int note) {
        return 440 * Math.pow(2, (note - 9) / 12.0);
    }

    static double envelope(int sample) {
        double attack = Math.min(1, sample / 60.0);
        return attack * Math.exp(-2.0 * sample / NOTE_SAMPLES);
    }

    static ByteBuffer render(String tune) {
        String[] notes = tune.split(" ");
        int dataBytes = 2 * NOTE_SAMPLES * notes.length;
        ByteBuffer file = ByteBuffer.allocateDirect(44 + dataBytes).order(ByteOrder.LITTLE_ENDIAN);
        tag(file, "RIFF").putInt(36 + dataBytes);
        tag(tag(file, "WAVE"), "fmt ").putInt(16);
        file.putShort((short) 1).putShort((short) 1).putInt(RATE).putInt(2 * RATE);
        file.putShort((short) 2).putShort((short) 16);
        tag(file, "data").putInt(dataBytes);
        ShortBuffer samples = file.asShortBuffer();
        for (String name : notes) {
            double step = 2 * Math.PI * frequency(NAMES.indexOf(name)) / RATE;
            for (int i = 0; i < NOTE_SAMPLES; i++) {
                double wave = Math.sin(step * i) + 0.3 * Math.sin(2 * step * i);
                samples.put((short) Math.round(20_000 * envelope(i) * wave));
            }
        }
        return file.clear().asReadOnlyBuffer().order(ByteOrder.LITTLE_ENDIAN);
    }

    static ByteBuffer tag(ByteBuffer file, String name) {
        return file.put(StandardCharsets.US_ASCII.encode(name));
    }

    static String readTag(ByteBuffer file) {
        ByteBuffer tag = file.slice(file.position(), 4);
        file.position(file.position() + 4);
        return StandardCharsets.ISO_8859_1.decode(tag).toString();
    }

    static Map<String, ByteBuffer> chunks(ByteBuffer file) {
        if (!readTag(file).equals("RIFF") || file.getInt() != file.remaining() || !readTag(file).equals("WAVE")) {
            throw new IllegalArgumentException("not a WAV file");
        }
        Map<String, ByteBuffer> chunks = new LinkedHashMap<>();
        while (file.hasRemaining()) {
            String name = readTag(file);
            int size = file.getInt();
            chunks.put(name, file.slice(file.position(), size).order(ByteOrder.LITTLE_ENDIAN));
            file.position(file.position() + size);
        }
        return chunks;
    }

    /** The strength of one frequency, by Goertzel's filter. */
    static double power(short[] samples, double frequency) {
        double coefficient = 2 * Math.cos(2 * Math.PI * frequency / RATE), last = 0, before = 0;
        for (short sample : samples) {
            double next = sample + coefficient * last - before;
            before = last;
            last = next;
        }
        return last * last + before * before - coefficient * last * before;
    }

    static double loudness(short[] samples) {
        double sum = 0;
        for (short sample : samples) sum += (double) sample * sample;
        return 20 * Math.log10(Math.sqrt(sum / samples.length) / Short.MAX_VALUE);
    }

    public static void main(String[] args) {
        ByteBuffer file = render("E D C D E E E D D D E G G F# A B");
        Map<String, ByteBuffer> chunks = chunks(file.duplicate().order(ByteOrder.LITTLE_ENDIAN));
        chunks.forEach((name, chunk) -> System.out.println("'" + name + "' has " + chunk.remaining() + " bytes"));
        System.out.println("rate " + chunks.get("fmt ").getInt(4));
        ShortBuffer samples = chunks.get("data").asShortBuffer();
        short[] window = new short[NOTE_SAMPLES];
        while (samples.hasRemaining()) {
            samples.get(window);
            int best = 0;
            for (int note = 1; note < NAMES.size(); note++) {
                if (power(window, frequency(note)) > power(window, frequency(best))) best = note;
            }
            System.out.printf("%-2s %6.1f Hz %5.1f dB%n", NAMES.get(best), frequency(best), loudness(window));
        }
        try {
            chunks(file.limit(100));
        } catch (IllegalArgumentException e) {
            System.out.println("cut short: " + e.getMessage());
        }
    }
}
