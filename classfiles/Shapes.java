/** A call that sees one class, then several: inlining, and deoptimization when it stops holding. */
public class Shapes {
    interface Shape {
        double area();
    }

    record Square(double side) implements Shape {
        public double area() {
            return side * side;
        }
    }

    record Circle(double radius) implements Shape {
        public double area() {
            return Math.PI * radius * radius;
        }
    }

    record Triangle(double base, double height) implements Shape {
        public double area() {
            return base * height / 2;
        }
    }

    static double total(Shape[] shapes) {
        double sum = 0;
        for (Shape shape : shapes) {
            sum += shape.area();
        }
        return sum;
    }

    static void report(String title, Shape[] shapes) {
        double sum = 0;
        for (int round = 0; round < 20_000; round++) {
            sum += total(shapes);
        }
        System.out.println(title + ": " + Math.round(sum));
    }

    public static void main(String[] args) {
        Shape[] shapes = new Shape[99];
        for (int i = 0; i < shapes.length; i++) {
            shapes[i] = new Square(i);
        }
        report("squares", shapes);
        for (int i = 0; i < shapes.length; i += 3) {
            shapes[i] = new Circle(i);
            shapes[i + 1] = new Triangle(i, 2);
        }
        report("mixed", shapes);
    }
}
