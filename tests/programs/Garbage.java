// Options: -Xmx48m
import java.util.Arrays;

/** Allocates many times the heap while old objects point at young ones and hashes stay put. */
public class Garbage {
    static final class Tree {
        Tree left, right;
        final int value;

        Tree(int depth, int value) {
            this.value = value;
            if (depth > 0) {
                left = new Tree(depth - 1, value * 2);
                right = new Tree(depth - 1, value * 2 + 1);
            }
        }

        long sum() {
            return value + (left == null ? 0 : left.sum() + right.sum());
        }
    }

    public static void main(String[] args) {
        Tree old = new Tree(15, 1);
        Tree[] slots = new Tree[3000];
        int[] hashes = new int[slots.length];
        long checksum = 0;
        int changedHashes = 0;
        for (int round = 0; round < 30_000; round++) {
            int slot = round * 7 % slots.length;
            if (slots[slot] != null) {
                checksum += slots[slot].sum();
                if (slots[slot].hashCode() != hashes[slot]) changedHashes++;
            }
            Tree young = new Tree(5, round);
            hashes[slot] = young.hashCode();
            synchronized (young) {
                checksum += new long[round % 1000 == 0 ? 500_000 : 500].length;
            }
            slots[slot] = young;

            Tree parent = old;
            for (int level = 0; level < 10; level++) {
                parent = (round >> level & 1) == 0 ? parent.left : parent.right;
            }
            parent.left = young.left;
            if (round % 5000 == 0) slots = Arrays.copyOf(slots, slots.length);
        }
        System.gc();
        System.out.println(checksum + " " + old.sum() + " " + changedHashes);
    }
}
