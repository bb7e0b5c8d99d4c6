import java.util.*;

/** Matches buy and sell orders: short-lived objects, sorted maps, queues and listeners. */
public class OrderBook {
    enum Side { BUY, SELL }

    sealed interface Request permits Place, Cancel {}

    record Place(long id, String trader, Side side, int price, int quantity) implements Request {}

    record Cancel(long id) implements Request {}

    record Trade(String buyer, String seller, int price, int quantity) {}

    interface Listener {
        void traded(Trade trade);
    }

    static final class Order {
        final Place placed;
        int left;

        Order(Place placed) {
            this.placed = placed;
            left = placed.quantity();
        }
    }

    final Map<Side, TreeMap<Integer, ArrayDeque<Order>>> levels = new EnumMap<>(Side.class);
    final Map<Long, Order> open = new HashMap<>();
    final List<Listener> listeners = new ArrayList<>();

    OrderBook() {
        levels.put(Side.BUY, new TreeMap<>(Comparator.reverseOrder()));
        levels.put(Side.SELL, new TreeMap<>());
    }

    void handle(Request request) {
        if (request instanceof Place place) {
            match(new Order(place));
        } else if (request instanceof Cancel cancel) {
            Order order = open.remove(cancel.id());
            if (order != null) order.left = 0;
        }
    }

    void match(Order order) {
        Place place = order.placed;
        boolean buying = place.side() == Side.BUY;
        var opposite = levels.get(buying ? Side.SELL : Side.BUY);
        while (order.left > 0 && !opposite.isEmpty()) {
            var best = opposite.firstEntry();
            if (buying ? best.getKey() > place.price() : best.getKey() < place.price()) break;
            Order resting = best.getValue().getFirst();
            int quantity = Math.min(order.left, resting.left);
            if (quantity > 0) {
                order.left -= quantity;
                resting.left -= quantity;
                String other = resting.placed.trader();
                Trade trade = new Trade(
                    buying ? place.trader() : other, buying ? other : place.trader(), best.getKey(), quantity);
                for (Listener listener : listeners) listener.traded(trade);
            }
            if (resting.left == 0) {
                open.remove(best.getValue().removeFirst().placed.id());
                if (best.getValue().isEmpty()) opposite.pollFirstEntry();
            }
        }
        if (order.left > 0) {
            open.put(place.id(), order);
            levels.get(place.side()).computeIfAbsent(place.price(), price -> new ArrayDeque<>()).add(order);
        }
    }

    static long tradingDay() {
        OrderBook book = new OrderBook();
        Map<String, Long> cash = new HashMap<>();
        IntSummaryStatistics prices = new IntSummaryStatistics();
        book.listeners.add(trade -> prices.accept(trade.price()));
        book.listeners.add(trade -> {
            long value = (long) trade.price() * trade.quantity();
            cash.merge(trade.buyer(), -value, Long::sum);
            cash.merge(trade.seller(), value, Long::sum);
        });

        SplittableRandom random = new SplittableRandom(7);
        int middle = 10_000;
        for (long id = 1; id <= 150_000; id++) {
            middle += random.nextInt(3) - 1;
            if (random.nextInt(5) == 0) {
                book.handle(new Cancel(id - random.nextInt(200)));
                continue;
            }
            Side side = random.nextBoolean() ? Side.BUY : Side.SELL;
            int price = middle + random.nextInt(41) - 20;
            book.handle(new Place(id, "trader" + random.nextInt(300), side, price, 1 + random.nextInt(90)));
        }
        return prices.getSum() + book.open.size() + cash.values().stream().mapToLong(Math::abs).sum();
    }

    public static void main(String[] args) {
        Harness.run(args, OrderBook::tradingDay);
    }
}
