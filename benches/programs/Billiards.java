import java.util.*;

/** Steps a table of bouncing discs: immutable vectors, a grid to find neighbours, impulses and walls. */
public class Billiards {
    static final int DISCS = 700, STEPS = 220;
    static final double WIDTH = 400, HEIGHT = 250, CELL = 8, STEP = 0.05, BOUNCE = 0.92;

    record Vector(double x, double y) {
        Vector plus(Vector other) {
            return new Vector(x + other.x, y + other.y);
        }

        Vector minus(Vector other) {
            return new Vector(x - other.x, y - other.y);
        }

        Vector times(double factor) {
            return new Vector(x * factor, y * factor);
        }

        double dot(Vector other) {
            return x * other.x + y * other.y;
        }

        double length() {
            return Math.sqrt(dot(this));
        }
    }

    record Cell(int column, int row) {}

    static final class Disc {
        final int number;
        final double radius, mass;
        Vector position, velocity;

        Disc(int number, SplittableRandom random) {
            this.number = number;
            radius = random.nextDouble(1.5, CELL / 2);
            mass = radius * radius;
            position = new Vector(random.nextDouble(WIDTH), random.nextDouble(HEIGHT));
            velocity = new Vector(random.nextDouble(-30, 30), random.nextDouble(-30, 30));
        }

        Cell cell() {
            return new Cell((int) Math.floor(position.x() / CELL), (int) Math.floor(position.y() / CELL));
        }
    }

    record Wall(Vector point, Vector normal) {
        void repel(Disc disc) {
            double depth = disc.radius - disc.position.minus(point).dot(normal), approach = disc.velocity.dot(normal);
            if (depth <= 0) return;
            disc.position = disc.position.plus(normal.times(depth));
            if (approach < 0) disc.velocity = disc.velocity.minus(normal.times((1 + BOUNCE) * approach));
        }
    }

    static final List<Wall> WALLS = List.of(
            new Wall(new Vector(0, 0), new Vector(1, 0)), new Wall(new Vector(0, 0), new Vector(0, 1)),
            new Wall(new Vector(WIDTH, HEIGHT), new Vector(-1, 0)), new Wall(new Vector(WIDTH, HEIGHT), new Vector(0, -1)));

    static boolean collide(Disc one, Disc other) {
        Vector gap = other.position.minus(one.position);
        double distance = gap.length(), overlap = one.radius + other.radius - distance;
        if (overlap <= 0 || distance == 0) return false;
        Vector normal = gap.times(1 / distance);
        double share = other.mass / (one.mass + other.mass), approach = one.velocity.minus(other.velocity).dot(normal);
        one.position = one.position.minus(normal.times(overlap * share));
        other.position = other.position.plus(normal.times(overlap * (1 - share)));
        if (approach > 0) {
            one.velocity = one.velocity.minus(normal.times((1 + BOUNCE) * approach * share));
            other.velocity = other.velocity.plus(normal.times((1 + BOUNCE) * approach * (1 - share)));
        }
        return true;
    }

    static int step(List<Disc> discs) {
        Map<Cell, List<Disc>> grid = new HashMap<>();
        for (Disc disc : discs) {
            disc.velocity = disc.velocity.times(0.999);
            disc.position = disc.position.plus(disc.velocity.times(STEP));
            WALLS.forEach(wall -> wall.repel(disc));
            grid.computeIfAbsent(disc.cell(), cell -> new ArrayList<>()).add(disc);
        }
        int collisions = 0;
        for (Disc disc : discs) {
            Cell home = disc.cell();
            for (int column = home.column() - 1; column <= home.column() + 1; column++) {
                for (int row = home.row() - 1; row <= home.row() + 1; row++) {
                    for (Disc other : grid.getOrDefault(new Cell(column, row), List.of())) {
                        if (other.number > disc.number && collide(disc, other)) collisions++;
                    }
                }
            }
        }
        return collisions;
    }

    static long play() {
        SplittableRandom random = new SplittableRandom(37);
        List<Disc> discs = new ArrayList<>();
        for (int number = 0; number < DISCS; number++) discs.add(new Disc(number, random));
        long collisions = 0;
        for (int i = 0; i < STEPS; i++) collisions += step(discs);
        double energy = discs.stream().mapToDouble(disc -> disc.mass * disc.velocity.dot(disc.velocity) / 2).sum();
        return collisions * 31 + Double.hashCode(energy);
    }

    public static void main(String[] args) {
        Harness.run(args, Billiards::play);
    }
}
