package subjects;

/** Inheritance: interfaces, overriding, nestmates, sealed classes and initializers. */
public class Family {
    sealed interface Shape permits Disc, Square {
        int SIDES = 4;

        double area();

        default double volume(int height) {
            return area() * checked(height);
        }

        private int checked(int height) {
            return height & 7;
        }

        static Shape of(int size) {
            return size % 3 == 0 ? new Square() : new Ring(size);
        }
    }

    abstract static class Counted {
        static int made = 10;

        protected Counted() {
            made++;
        }

        abstract int rank();
    }

    static final class Square extends Counted implements Shape {
        public double area() {
            return SIDES * rank();
        }

        int rank() {
            return made;
        }
    }

    static non-sealed class Disc extends Counted implements Shape {
        protected final float radius;

        private Disc(float radius) {
            this.radius = radius;
        }

        public double area() {
            return 3.0 * radius * radius;
        }

        @Deprecated
        int rank() {
            return 1;
        }
    }

    static class Ring extends Disc {
        Ring(float radius) {
            super(radius + 1);
        }

        @Override
        public double area() {
            return super.area() - radius;
        }
    }

    public static void main(String[] args) {
        double total = 0;
        for (int round = 0; round < 12; round++) {
            Shape shape = Shape.of(round);
            total += shape.volume(round) + ((Counted) shape).rank();
        }
        System.out.println((long) total + Counted.made);
    }
}
