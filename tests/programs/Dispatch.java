/** Virtual and interface calls, type tests, initialization order, and a subclass that loads late. */
public class Dispatch {
    interface Named {
        default String name() {
            return "anonymous";
        }
    }

    interface Priced extends Named {
        int price();
    }

    static class Item implements Priced {
        static {
            System.out.println("Item initialized");
        }

        public int price() {
            return 1;
        }
    }

    static class Gift extends Item {
        static {
            System.out.println("Gift initialized");
        }

        @Override
        public int price() {
            return super.price() + 100;
        }

        @Override
        public String name() {
            return "gift";
        }
    }

    static Item current = new Item();

    static long total(int rounds, int swapAt) throws Exception {
        long total = 0;
        for (int i = 0; i < rounds; i++) {
            if (i == swapAt) {
                current = (Item) Class.forName("Dispatch$Gift").getDeclaredConstructor().newInstance();
            }
            total += current.price();
        }
        return total;
    }

    static int classify(Object o) {
        return (o instanceof Named ? 1 : 0) + (o instanceof Item ? 2 : 0) + (o instanceof Object[] ? 4 : 0)
            + (o instanceof Named[][] ? 8 : 0) + (o instanceof Cloneable ? 16 : 0) + (o instanceof int[] ? 32 : 0);
    }

    public static void main(String[] args) throws Exception {
        System.out.println(total(200_000, -1));
        System.out.println(total(200_000, 150_000));

        Priced[] goods = {new Item(), current, () -> 7, new Item() {}};
        Object[] things = {null, "text", current, goods, goods[2], new Item[1][1], new int[0]};
        long prices = 0;
        int[] kinds = new int[things.length];
        for (int i = 0; i < 70_000; i++) {
            prices += goods[i % 4].price() + goods[i % 4].name().length();
            kinds[i % 7] = classify(things[i % 7]);
        }
        System.out.println(prices + " " + java.util.Arrays.toString(kinds));
    }
}
