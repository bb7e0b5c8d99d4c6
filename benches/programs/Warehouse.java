import java.util.*;
import java.util.function.Predicate;
import java.util.stream.*;

/** Plans a warehouse's day: reserves stock for orders, packs them into cartons, and routes the pickers. */
public class Warehouse {
    static final int PRODUCTS = 2500, ORDERS = 14_000, AISLES = 30, WAVE = 25;

    enum Hazard { NONE, FRAGILE, COLD, FLAMMABLE }

    record Place(int aisle, int shelf) {
        int distanceTo(Place other) {
            return aisle == other.aisle ? Math.abs(shelf - other.shelf) : 3 * Math.abs(aisle - other.aisle) + shelf + other.shelf;
        }
    }

    record Product(String code, int grams, int litres, Hazard hazard, Place place) {}

    record Line(Product product, int quantity) {
        int litres() {
            return product.litres() * quantity;
        }
    }

    record Order(int number, boolean isExpress, List<Line> lines) {}

    static final class Carton {
        static final int LITRES = 90, GRAMS = 25_000;
        final List<Line> contents = new ArrayList<>();
        final Set<Hazard> hazards = EnumSet.noneOf(Hazard.class);
        int litres, grams;

        boolean accepts(Line line) {
            Hazard hazard = line.product().hazard();
            boolean clashes = hazard == Hazard.FLAMMABLE && hazards.contains(Hazard.COLD)
                    || hazard == Hazard.COLD && hazards.contains(Hazard.FLAMMABLE);
            return !clashes && litres + line.litres() <= LITRES && grams + line.product().grams() * line.quantity() <= GRAMS;
        }

        void add(Line line) {
            contents.add(line);
            hazards.add(line.product().hazard());
            litres += line.litres();
            grams += line.product().grams() * line.quantity();
        }
    }

    final SplittableRandom random = new SplittableRandom(31);
    final List<Product> catalogue = new ArrayList<>();
    final Map<String, Integer> stock = new HashMap<>();

    void fillShelves() {
        Hazard[] hazards = Hazard.values();
        for (int i = 0; i < PRODUCTS; i++) {
            Place place = new Place(random.nextInt(AISLES), random.nextInt(50));
            Hazard hazard = hazards[Math.max(0, random.nextInt(9) - 5)];
            Product product = new Product("SKU-" + (10_000 + i), 50 + random.nextInt(3000), 1 + random.nextInt(12), hazard, place);
            catalogue.add(product);
            stock.put(product.code(), 40 + random.nextInt(400));
        }
    }

    Order order(int number) {
        List<Line> lines = new ArrayList<>();
        for (int count = 1 + random.nextInt(9); count > 0; count--) {
            lines.add(new Line(catalogue.get(random.nextInt(1 + random.nextInt(PRODUCTS))), 1 + random.nextInt(4)));
        }
        return new Order(number, random.nextInt(6) == 0, lines);
    }

    boolean reserve(Order order) {
        Predicate<Line> isInStock = line -> stock.get(line.product().code()) >= line.quantity();
        if (!order.lines().stream().allMatch(isInStock)) return false;
        order.lines().forEach(line -> stock.merge(line.product().code(), -line.quantity(), Integer::sum));
        return true;
    }

    static List<Carton> pack(Order order) {
        List<Line> largestFirst = new ArrayList<>(order.lines());
        largestFirst.sort(Comparator.comparingInt(Line::litres).reversed());
        List<Carton> cartons = new ArrayList<>();
        for (Line line : largestFirst) {
            cartons.stream().filter(carton -> carton.accepts(line)).findFirst().orElseGet(() -> {
                Carton fresh = new Carton();
                cartons.add(fresh);
                return fresh;
            }).add(line);
        }
        return cartons;
    }

    /** The length of a walk that always goes to the nearest shelf that is left. */
    static int walk(List<Order> wave) {
        List<Place> left = wave.stream().flatMap(order -> order.lines().stream())
                .map(line -> line.product().place()).distinct().collect(Collectors.toCollection(ArrayList::new));
        Place here = new Place(0, 0);
        int total = 0;
        while (!left.isEmpty()) {
            int nearest = 0;
            for (int i = 1; i < left.size(); i++) {
                if (here.distanceTo(left.get(i)) < here.distanceTo(left.get(nearest))) nearest = i;
            }
            total += here.distanceTo(left.get(nearest));
            here = left.remove(nearest);
        }
        return total;
    }

    long day() {
        fillShelves();
        List<Order> orders = IntStream.range(0, ORDERS).mapToObj(this::order)
                .sorted(Comparator.comparing(Order::isExpress).reversed().thenComparingInt(Order::number)).toList();
        List<Order> accepted = new ArrayList<>();
        for (Order order : orders) {
            if (reserve(order)) accepted.add(order);
        }
        long result = accepted.stream().mapToInt(order -> pack(order).size()).sum();
        for (int start = 0; start < accepted.size(); start += WAVE) {
            result = result * 31 + walk(accepted.subList(start, Math.min(accepted.size(), start + WAVE)));
        }
        return result;
    }

    public static void main(String[] args) {
        Harness.run(args, () -> new Warehouse().day());
    }
}
