import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Random;

/** Plans routes on a road network: A* between towns, a spanning tree, and hop counts. */
public final class RoutePlanner {
    record Town(int id, double x, double y) {
        double distanceTo(Town other) {
            double dx = x - other.x;
            double dy = y - other.y;
            return Math.sqrt(dx * dx + dy * dy);
        }
    }

    record Road(Town from, Town to, double length) {}

    record Visit(Town town, double travelled, double estimate) implements Comparable<Visit> {
        @Override
        public int compareTo(Visit other) {
            return Double.compare(estimate, other.estimate);
        }
    }

    private final List<Town> towns = new ArrayList<>();
    private final List<List<Road>> roadsFrom = new ArrayList<>();
    private final List<Road> roads = new ArrayList<>();

    RoutePlanner(int side, Random random) {
        for (int id = 0; id < side * side; id++) {
            towns.add(new Town(id, id % side + random.nextDouble(), id / side + random.nextDouble()));
            roadsFrom.add(new ArrayList<>());
        }
        for (int id = 0; id < side * side; id++) {
            if (id % side + 1 < side) connect(id, id + 1, random);
            if (id + side < side * side) connect(id, id + side, random);
            if (id + side + 1 < side * side && random.nextInt(4) == 0) connect(id, id + side + 1, random);
        }
    }

    private void connect(int first, int second, Random random) {
        Town a = towns.get(first);
        Town b = towns.get(second);
        double length = a.distanceTo(b) * (1 + random.nextDouble());
        roads.add(new Road(a, b, length));
        roadsFrom.get(first).add(new Road(a, b, length));
        roadsFrom.get(second).add(new Road(b, a, length));
    }

    double shortestRoute(Town start, Town goal) {
        Map<Integer, Double> best = new HashMap<>();
        PriorityQueue<Visit> open = new PriorityQueue<>();
        open.add(new Visit(start, 0, start.distanceTo(goal)));
        while (!open.isEmpty()) {
            Visit visit = open.poll();
            if (visit.town() == goal) return visit.travelled();
            if (visit.travelled() > best.getOrDefault(visit.town().id(), 0.0)) continue;
            for (Road road : roadsFrom.get(visit.town().id())) {
                double travelled = visit.travelled() + road.length();
                Double known = best.get(road.to().id());
                if (known == null || travelled < known) {
                    best.put(road.to().id(), travelled);
                    open.add(new Visit(road.to(), travelled, travelled + road.to().distanceTo(goal)));
                }
            }
        }
        return -1;
    }

    double spanningTree() {
        int[] parent = new int[towns.size()];
        Arrays.setAll(parent, id -> id);
        List<Road> sorted = new ArrayList<>(roads);
        sorted.sort(Comparator.comparingDouble(Road::length));
        double total = 0;
        for (Road road : sorted) {
            int a = root(parent, road.from().id());
            int b = root(parent, road.to().id());
            if (a != b) {
                parent[a] = b;
                total += road.length();
            }
        }
        return total;
    }

    private static int root(int[] parent, int id) {
        while (parent[id] != id) {
            parent[id] = parent[parent[id]];
            id = parent[id];
        }
        return id;
    }

    int farthestInHops(Town start) {
        int[] hops = new int[towns.size()];
        Arrays.fill(hops, -1);
        hops[start.id()] = 0;
        ArrayDeque<Town> queue = new ArrayDeque<>(List.of(start));
        while (!queue.isEmpty()) {
            Town town = queue.poll();
            for (Road road : roadsFrom.get(town.id())) {
                if (hops[road.to().id()] < 0) {
                    hops[road.to().id()] = hops[town.id()] + 1;
                    queue.add(road.to());
                }
            }
        }
        return Arrays.stream(hops).max().orElse(0);
    }

    long plan() {
        Random random = new Random(7);
        long checksum = Double.doubleToLongBits(spanningTree());
        for (int trip = 0; trip < 60; trip++) {
            Town start = towns.get(random.nextInt(towns.size()));
            Town goal = towns.get(random.nextInt(towns.size()));
            checksum = 31 * checksum + Double.doubleToLongBits(shortestRoute(start, goal)) + farthestInHops(start);
        }
        return checksum;
    }

    public static void main(String[] args) {
        Harness.run(args, new RoutePlanner(100, new Random(3))::plan);
    }
}
