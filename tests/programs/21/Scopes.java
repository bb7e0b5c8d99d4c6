// Options: --enable-preview
/** Scoped values, and an instance `main`. Both are previews in JDK 21. */
public class Scopes {
    static final ScopedValue<String> USER = ScopedValue.newInstance();

    static int depth(int level) {
        if (level == 0) return USER.get().length();
        int[] inner = {0};
        ScopedValue.where(USER, USER.get() + level).run(() -> inner[0] = depth(level - 1));
        return inner[0] + USER.get().length();
    }

    void main() {
        System.out.println(USER.isBound());
        ScopedValue.where(USER, "ada").run(() -> {
            int total = 0;
            for (int round = 0; round < 2000; round++) total += depth(12);
            System.out.println(total + " " + USER.get());
            try {
                ScopedValue.where(USER, "grace").run(() -> { throw new IllegalStateException(USER.get()); });
            } catch (IllegalStateException failure) {
                System.out.println(failure.getMessage() + " " + USER.get());
            }
        });
        System.out.println(USER.orElse("nobody"));
    }
}
