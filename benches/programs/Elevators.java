import java.util.*;

/** A discrete-event simulation of a bank of lifts in an office tower, under three ways to dispatch them. */
public class Elevators {
    static final int FLOORS = 40, CARS = 6, CAPACITY = 12, PASSENGERS = 20_000;
    static final double FLOOR_SECONDS = 1.2, DOOR_SECONDS = 5.0;

    enum Direction { UP, DOWN, IDLE }

    record Passenger(int origin, int destination, double arrival) {}

    interface Action {
        void happen(double now);
    }

    record Event(double time, long order, Action action) implements Comparable<Event> {
        public int compareTo(Event other) {
            int byTime = Double.compare(time, other.time);
            return byTime != 0 ? byTime : Long.compare(order, other.order);
        }
    }

    interface Dispatcher {
        Car choose(List<Car> cars, Passenger passenger);
    }

    static final class Tower {
        final PriorityQueue<Event> agenda = new PriorityQueue<>();
        final List<Car> cars = new ArrayList<>();
        final DoubleSummaryStatistics journeys = new DoubleSummaryStatistics();
        long scheduled;

        void at(double time, Action action) {
            agenda.add(new Event(time, scheduled++, action));
        }

        void run() {
            for (Event event = agenda.poll(); event != null; event = agenda.poll()) {
                event.action().happen(event.time());
            }
        }
    }

    static final class Car {
        final Tower tower;
        final List<Passenger> riding = new ArrayList<>(), waiting = new ArrayList<>();
        final TreeSet<Integer> stops = new TreeSet<>();
        Direction direction = Direction.IDLE;
        int floor;

        Car(Tower tower) {
            this.tower = tower;
        }

        int load() {
            return riding.size() + waiting.size();
        }

        void assign(Passenger passenger, double now) {
            waiting.add(passenger);
            stops.add(passenger.origin());
            if (direction == Direction.IDLE) {
                direction = Direction.UP;
                tower.at(now, this::step);
            }
        }

        void step(double now) {
            if (stops.remove(floor)) {
                exchange(now);
                now += DOOR_SECONDS;
            }
            Integer above = stops.higher(floor), below = stops.lower(floor);
            direction = switch (direction) {
                case UP, IDLE -> above != null ? Direction.UP : below != null ? Direction.DOWN : Direction.IDLE;
                case DOWN -> below != null ? Direction.DOWN : above != null ? Direction.UP : Direction.IDLE;
            };
            if (direction != Direction.IDLE) {
                floor += direction == Direction.UP ? 1 : -1;
                tower.at(now + FLOOR_SECONDS, this::step);
            }
        }

        void exchange(double now) {
            riding.removeIf(rider -> {
                boolean isThere = rider.destination() == floor;
                if (isThere) tower.journeys.accept(now - rider.arrival());
                return isThere;
            });
            for (Iterator<Passenger> queue = waiting.iterator(); queue.hasNext(); ) {
                Passenger next = queue.next();
                if (next.origin() != floor) continue;
                if (riding.size() == CAPACITY) {
                    stops.add(floor);
                    break;
                }
                queue.remove();
                riding.add(next);
                stops.add(next.destination());
            }
        }
    }

    static double estimate(Car car, Passenger passenger) {
        boolean isApproaching = car.direction == Direction.IDLE
                || (car.direction == Direction.UP) == (passenger.origin() >= car.floor);
        double travel = Math.abs(car.floor - passenger.origin()) * FLOOR_SECONDS;
        return travel * (isApproaching ? 1 : 3) + car.stops.size() * DOOR_SECONDS;
    }

    static long simulate(Dispatcher dispatcher) {
        SplittableRandom random = new SplittableRandom(7);
        Tower tower = new Tower();
        for (int i = 0; i < CARS; i++) tower.cars.add(new Car(tower));
        double time = 0;
        for (int i = 0; i < PASSENGERS; i++) {
            time += random.nextDouble(0.5, 12);
            int origin = random.nextInt(3) == 0 ? 0 : random.nextInt(FLOORS);
            Passenger passenger = new Passenger(origin, (origin + 1 + random.nextInt(FLOORS - 1)) % FLOORS, time);
            tower.at(time, now -> dispatcher.choose(tower.cars, passenger).assign(passenger, now));
        }
        tower.run();
        return tower.journeys.getCount() + Double.hashCode(tower.journeys.getAverage() + tower.journeys.getMax());
    }

    long round() {
        long checksum = simulate((cars, passenger) -> Collections.min(cars, Comparator.comparingInt(Car::load)));
        checksum = checksum * 31 + simulate((cars, passenger) -> cars.get(passenger.destination() * CARS / FLOORS));
        return checksum * 31 + simulate((cars, passenger) ->
                cars.stream().min(Comparator.comparingDouble(car -> estimate(car, passenger))).orElseThrow());
    }

    public static void main(String[] args) {
        Harness.run(args, new Elevators()::round);
    }
}
