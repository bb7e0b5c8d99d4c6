package subjects;

/** Switches over an enum, strings and numbers. */
public class Switches {
    enum Step { ADD, SHIFT, DIVIDE }

    static int choose(int value, Step step, String word) {
        switch (step) {
            case ADD: value += 100;
            case SHIFT: value <<= 2; break;
            default: value /= 3;
        }
        return switch (word) {
            case "a" -> value;
            case "bb" -> -value;
            default -> switch (value) {
                case -1000, 1 -> 7;
                case 2 -> 8;
                default -> word.length();
            };
        };
    }

    public static void main(String[] args) {
        String[] words = {"a", "bb", "ccc"};
        long total = 0;
        for (int round = 0; round < 12; round++) total = total * 31 + choose(round, Step.values()[round % 3], words[round / 4]);
        System.out.println(total);
    }
}
