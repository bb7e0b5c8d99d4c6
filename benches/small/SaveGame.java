import java.io.*;
import java.util.*;

/** Plays a small dungeon game, with undo through serialized snapshots. */
public class SaveGame {
    enum Item { TORCH, KEY, ROPE, POTION, MAP }
    enum Direction { NORTH, EAST, SOUTH, WEST }

    record Position(int x, int y) implements Serializable {
        Position step(Direction direction) {
            return switch (direction) {
                case NORTH -> new Position(x, y - 1);
                case EAST -> new Position(x + 1, y);
                case SOUTH -> new Position(x, y + 1);
                case WEST -> new Position(x - 1, y);
            };
        }
    }

    static final class Room implements Serializable {
        private static final long serialVersionUID = 1;
        final EnumSet<Item> items = EnumSet.noneOf(Item.class);
        int danger;
    }

    static final class Game implements Serializable {
        private static final long serialVersionUID = 1;
        static final int SIZE = 5;
        final Map<Position, Room> rooms = new HashMap<>();
        final EnumMap<Item, Integer> pack = new EnumMap<>(Item.class);
        final BitSet visited = new BitSet();
        final LinkedList<String> journal = new LinkedList<>();
        Position at = new Position(0, 0);
        int health = 20;
        transient int loads;

        Game(Random random) {
            for (int cell = 0; cell < SIZE * SIZE; cell++) {
                Room room = new Room();
                room.danger = Math.max(0, random.nextInt(12) - 5);
                if (random.nextBoolean()) room.items.add(Item.values()[random.nextInt(5)]);
                rooms.put(new Position(cell % SIZE, cell / SIZE), room);
            }
        }

        void move(Direction direction) {
            Room room = rooms.get(at.step(direction));
            if (room == null) return;
            at = at.step(direction);
            visited.set(at.y() * SIZE + at.x());
            health -= room.danger;
            for (Item item : room.items) {
                pack.merge(item, 1, Integer::sum);
                if (item == Item.POTION) health += 6;
                journal.addFirst("found " + item.name().toLowerCase() + " at " + at);
            }
            room.items.clear();
            room.danger /= 2;
        }

        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            in.defaultReadObject();
            loads = 1;
        }
    }

    static byte[] save(Game game) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(game);
        }
        return bytes.toByteArray();
    }

    static Game load(byte[] bytes) throws IOException, ClassNotFoundException {
        try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
            return (Game) in.readObject();
        }
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(5);
        Game game = new Game(random);
        Deque<byte[]> saves = new ArrayDeque<>();
        int deaths = 0;
        for (int turn = 0; turn < 60; turn++) {
            if (turn % 10 == 0) saves.push(save(game));
            game.move(Direction.values()[random.nextInt(4)]);
            if (game.health <= 0) {
                deaths++;
                game = load(saves.peek());
                System.out.println("turn " + turn + ": back to " + game.at + " with " + game.health + " health");
            }
        }
        game = load(save(game));
        System.out.println(deaths + " deaths, " + saves.size() + " saves, loaded " + game.loads);
        System.out.println("visited " + game.visited + ", carrying " + game.pack);
        game.journal.descendingIterator().forEachRemaining(System.out::println);
    }
}
