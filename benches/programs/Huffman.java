import java.util.Arrays;
import java.util.PriorityQueue;
import java.util.Random;

/** Compresses text by move-to-front and Huffman coding, and expands it again: bytes and bits. */
public class Huffman {
    static final class Node implements Comparable<Node> {
        final int weight, symbol;
        final Node zero, one;

        Node(int weight, int symbol, Node zero, Node one) {
            this.weight = weight;
            this.symbol = symbol;
            this.zero = zero;
            this.one = one;
        }

        @Override
        public int compareTo(Node other) {
            return weight != other.weight ? Integer.compare(weight, other.weight) : symbol - other.symbol;
        }
    }

    static final class Bits {
        byte[] bytes = new byte[64];
        int written, read;

        void write(long code, int length) {
            for (int i = length - 1; i >= 0; i--) {
                if (written >> 3 == bytes.length) bytes = Arrays.copyOf(bytes, bytes.length * 2);
                bytes[written >> 3] |= (byte) ((code >> i & 1) << (written & 7));
                written++;
            }
        }

        boolean next() {
            return (bytes[read >> 3] >> (read++ & 7) & 1) != 0;
        }
    }

    static byte[] moveToFront(byte[] input, boolean encode) {
        byte[] order = new byte[256];
        for (int i = 0; i < order.length; i++) order[i] = (byte) i;
        byte[] output = new byte[input.length];
        for (int i = 0; i < input.length; i++) {
            int rank = encode ? 0 : input[i] & 0xff;
            while (encode && order[rank] != input[i]) rank++;
            byte symbol = order[rank];
            System.arraycopy(order, 0, order, 1, rank);
            order[0] = symbol;
            output[i] = encode ? (byte) rank : symbol;
        }
        return output;
    }

    static Node buildTree(byte[] input) {
        int[] counts = new int[256];
        for (byte b : input) counts[b & 0xff]++;
        PriorityQueue<Node> queue = new PriorityQueue<>();
        for (int symbol = 0; symbol < counts.length; symbol++) {
            if (counts[symbol] > 0) queue.add(new Node(counts[symbol], symbol, null, null));
        }
        while (queue.size() > 1) {
            Node zero = queue.remove(), one = queue.remove();
            queue.add(new Node(zero.weight + one.weight, zero.symbol, zero, one));
        }
        return queue.remove();
    }

    static void assignCodes(Node node, long code, int length, long[] codes, int[] lengths) {
        if (node.zero == null) {
            codes[node.symbol] = code;
            lengths[node.symbol] = length;
            return;
        }
        assignCodes(node.zero, code << 1, length + 1, codes, lengths);
        assignCodes(node.one, code << 1 | 1, length + 1, codes, lengths);
    }

    static long roundTrip(byte[] text) {
        byte[] ranks = moveToFront(text, true);
        Node tree = buildTree(ranks);
        long[] codes = new long[256];
        int[] lengths = new int[256];
        assignCodes(tree, 0, 0, codes, lengths);
        Bits bits = new Bits();
        for (byte rank : ranks) bits.write(codes[rank & 0xff], lengths[rank & 0xff]);

        byte[] decoded = new byte[ranks.length];
        for (int i = 0; i < decoded.length; i++) {
            Node node = tree;
            while (node.zero != null) node = bits.next() ? node.one : node.zero;
            decoded[i] = (byte) node.symbol;
        }
        if (!Arrays.equals(text, moveToFront(decoded, false))) throw new AssertionError("corrupted");
        return bits.written;
    }

    public static void main(String[] args) {
        Random random = new Random(1);
        byte[] text = new byte[400_000];
        for (int i = 0; i < text.length; i++) {
            text[i] = (byte) (random.nextInt(6) == 0 ? ' ' : 'a' + random.nextInt(1 + random.nextInt(26)));
        }
        Harness.run(args, () -> roundTrip(text));
    }
}
