import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Parses the formulas of a sheet, and recalculates it after each edit. */
public final class Spreadsheet {
    record Address(int column, int row) {}

    sealed interface Formula permits Constant, Reference, Operation, Aggregate {
        double evaluate(Spreadsheet sheet);
    }

    record Constant(double value) implements Formula {
        public double evaluate(Spreadsheet sheet) {
            return value;
        }
    }

    record Reference(Address address) implements Formula {
        public double evaluate(Spreadsheet sheet) {
            return sheet.valueAt(address);
        }
    }

    record Operation(char symbol, Formula left, Formula right) implements Formula {
        public double evaluate(Spreadsheet sheet) {
            double a = left.evaluate(sheet), b = right.evaluate(sheet);
            return switch (symbol) {
                case '+' -> a + b;
                case '-' -> a - b;
                case '*' -> a * b;
                default -> b == 0 ? 0 : a / b;
            };
        }
    }

    record Aggregate(String function, Address from, Address to) implements Formula {
        public double evaluate(Spreadsheet sheet) {
            List<Double> values = new ArrayList<>();
            for (int row = from.row(); row <= to.row(); row++) {
                for (int column = from.column(); column <= to.column(); column++) {
                    values.add(sheet.valueAt(new Address(column, row)));
                }
            }
            return switch (function) {
                case "MAX" -> values.stream().reduce(Math::max).orElse(0.0);
                case "AVG" -> values.stream().mapToDouble(Double::doubleValue).average().orElse(0);
                default -> values.stream().filter(value -> value > 0).count();
            };
        }
    }

    static final class Parser {
        private final String text;
        private int at;

        Parser(String text) {
            this.text = text;
        }

        private char peek() {
            return at < text.length() ? text.charAt(at) : '\0';
        }

        Formula sum() {
            Formula result = product();
            while (peek() == '+' || peek() == '-') result = new Operation(text.charAt(at++), result, product());
            return result;
        }

        private Formula product() {
            Formula result = atom();
            while (peek() == '*' || peek() == '/') result = new Operation(text.charAt(at++), result, atom());
            return result;
        }

        private int number() {
            int start = at;
            while (Character.isDigit(peek())) at++;
            return Integer.parseInt(text.substring(start, at));
        }

        private Address address() {
            return new Address(text.charAt(at++) - 'A', number());
        }

        private Formula atom() {
            if (Character.isDigit(peek())) return new Constant(number());
            if (peek() == '(') {
                at++;
                Formula inner = sum();
                at++;
                return inner;
            }
            if (Character.isDigit(text.charAt(at + 1))) return new Reference(address());
            String function = text.substring(at, text.indexOf('(', at));
            at += function.length() + 1;
            Address from = address();
            at++;
            Address to = address();
            at++;
            return new Aggregate(function, from, to);
        }
    }

    private final Map<Address, Formula> formulas = new HashMap<>();
    private final Map<Address, Double> values = new HashMap<>();

    void enter(Address address, String text) {
        formulas.put(address, new Parser(text).sum());
        values.clear();
    }

    double valueAt(Address address) {
        Double known = values.get(address);
        if (known == null) {
            known = formulas.get(address).evaluate(this);
            values.put(address, known);
        }
        return known;
    }

    static String formulaFor(int column, int row, Random random) {
        if (row < 6) return Integer.toString(random.nextInt(100));
        char letter = (char) ('A' + column), other = (char) ('A' + random.nextInt(20));
        return switch (random.nextInt(8)) {
            case 0 -> List.of("MAX", "AVG", "POS").get(row % 3) + "(" + letter + (row - 6) + ":" + letter + (row - 1) + ")";
            case 1, 2 -> "(" + letter + (row - 1) + "+" + other + (row - 2) + ")/2";
            case 3 -> letter + "" + (row - 3) + "*3/4-" + other + (row - 1) + "/5+" + random.nextInt(9);
            default -> other + "" + (row - 1) + "+1";
        };
    }

    static long session() {
        Random random = new Random(2);
        Spreadsheet sheet = new Spreadsheet();
        for (int cell = 0; cell < 20 * 400; cell++) {
            sheet.enter(new Address(cell % 20, cell / 20), formulaFor(cell % 20, cell / 20, random));
        }
        double total = 0;
        for (int edit = 0; edit < 20; edit++) {
            sheet.enter(new Address(edit, 5), Integer.toString(edit));
            for (int cell = 0; cell < 20 * 400; cell++) total += sheet.valueAt(new Address(cell % 20, cell / 20));
        }
        return Double.doubleToLongBits(total);
    }

    public static void main(String[] args) {
        Harness.run(args, Spreadsheet::session);
    }
}
