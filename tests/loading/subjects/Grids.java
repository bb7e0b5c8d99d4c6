package subjects;

/** Arrays, and loops whose checks a compiler would like to remove. */
public class Grids {
    static int grid(int size) {
        int[][] grid = new int[size][size + 1];
        byte[] bytes = {1, -2, 3};
        int total = 0;
        for (int row = 0; row < grid.length; row++) {
            for (int column = size; column >= 0; column--) grid[row][column] += row * column + bytes[column % 3];
            total += grid[row].clone()[row];
        }
        return total;
    }

    static int boxes(int size) {
        Object[] boxes = new Number[] {size, 2L, null};
        try {
            boxes[2] = size % 2 == 0 ? "text" : boxes[size];
        } catch (ArrayStoreException | ArrayIndexOutOfBoundsException refused) {
            return -1;
        }
        return boxes[0] instanceof Integer number ? number : 0;
    }

    public static void main(String[] args) {
        long total = 0;
        for (int round = 0; round < 12; round++) total = total * 31 + grid(round % 5) + boxes(round % 5);
        System.out.println(total);
    }
}
