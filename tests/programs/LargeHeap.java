// Options: -Xmx160m
import java.lang.ref.*;
import java.util.*;

/** Collections large enough for several threads keep shared structure, hashes and references intact. */
public class LargeHeap {
    static final class Node {
        final int number;
        int hash;
        Node left, right;
        Object load;

        Node(int number) { this.number = number; }
    }

    static long check(Node[] nodes) {
        long sum = 0;
        for (int i = 0; i < nodes.length; i++) {
            Node node = nodes[i];
            if (node.hash != 0 && node.hash != node.hashCode()) throw new AssertionError("hash of " + i);
            if (node.load instanceof Reference<?> weak && weak.get() != node.left) throw new AssertionError("referent of " + i);
            if (node.load instanceof long[] words) sum += words[words.length - 1];
            if (node.left != null) sum = sum * 31 + node.left.number + (node.left == node.right ? 1 : node.right.number);
        }
        return sum;
    }

    public static void main(String[] args) {
        Random random = new Random(9);
        Node[] nodes = new Node[300_000];
        Arrays.setAll(nodes, Node::new);
        for (int round = 0; round < 6; round++) {
            List<Reference<?>> dropped = new ArrayList<>();
            Node[] recent = Arrays.copyOf(nodes, 64);
            for (int i = round % 2; i < nodes.length; i += 1 + round % 3) {
                Node node = nodes[i] = new Node(i + round);
                // Many paths lead to each of these, so threads race to copy them.
                node.left = recent[random.nextInt(recent.length)];
                node.right = recent[random.nextInt(recent.length)];
                if (i % 50 == 0) recent[random.nextInt(recent.length)] = node;
                if (i % 7 == 0) node.hash = node.hashCode();
                if (i % 11 == 0) node.load = new WeakReference<>(node.left);
                if (i % 997 == 0) dropped.add(new WeakReference<>(new Node(i)));
                if (i % 5003 == 0) {
                    long[] words = new long[1 + random.nextInt(40_000)];
                    words[words.length - 1] = i;
                    node.load = words;
                }
            }
            long before = check(nodes);
            System.gc();
            System.out.println(before + " " + (check(nodes) == before) + " " + dropped.stream().allMatch(weak -> weak.refersTo(null)));
        }
    }
}
