import java.beans.*;
import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;

/** Wires an application together by its annotations, with caching proxies and change events. */
public class TinyContainer {
    @Retention(RetentionPolicy.RUNTIME) @interface Inject {}
    @Retention(RetentionPolicy.RUNTIME) @interface Cached {}
    @Retention(RetentionPolicy.RUNTIME) @interface Setting { String value(); }

    public interface Rates { @Cached double rate(String currency); }
    public interface Till { long charge(String currency, int amount); }

    public static class FixedRates implements Rates {
        @Setting("margin") private double margin;
        private int lookups;

        public double rate(String currency) {
            lookups++;
            return (currency.charAt(0) - 'A' + 5) / 10.0 * (1 + margin);
        }
    }

    public static class Ledger {
        final PropertyChangeSupport changes = new PropertyChangeSupport(this);
        private long balance;

        void add(long cents) {
            changes.firePropertyChange("balance", balance, balance += cents);
        }
    }

    public static class ShopTill implements Till {
        private final Rates rates;
        @Inject private Ledger ledger;
        @Setting("fee") private int fee;

        public ShopTill(Rates rates) {
            this.rates = rates;
        }

        public long charge(String currency, int amount) {
            long cents = Math.round(100 * amount * rates.rate(currency)) + fee;
            ledger.add(cents);
            return cents;
        }
    }

    private final Map<Class<?>, Class<?>> bindings = Map.of(Rates.class, FixedRates.class, Till.class, ShopTill.class);
    private final Map<String, String> settings = Map.of("margin", "0.02", "fee", "30");
    private final Map<Class<?>, Object> made = new IdentityHashMap<>();

    <T> T get(Class<T> type) throws ReflectiveOperationException {
        if (!made.containsKey(type)) {
            made.put(type, type.isInterface() ? proxy(type, get(bindings.get(type))) : build(type));
        }
        return type.cast(made.get(type));
    }

    private Object build(Class<?> type) throws ReflectiveOperationException {
        Constructor<?> constructor = type.getConstructors()[0];
        List<Object> arguments = new ArrayList<>();
        for (Parameter parameter : constructor.getParameters()) arguments.add(get(parameter.getType()));
        Object instance = constructor.newInstance(arguments.toArray());
        for (Field field : type.getDeclaredFields()) {
            field.setAccessible(true);
            Setting setting = field.getAnnotation(Setting.class);
            if (field.isAnnotationPresent(Inject.class)) {
                field.set(instance, get(field.getType()));
            } else if (setting != null && field.getType() == int.class) {
                field.setInt(instance, Integer.parseInt(settings.get(setting.value())));
            } else if (setting != null) {
                field.setDouble(instance, Double.parseDouble(settings.get(setting.value())));
            }
        }
        System.out.println("built " + type.getSimpleName() + " from " + arguments.size() + " arguments");
        return instance;
    }

    private Object proxy(Class<?> type, Object target) {
        Map<List<Object>, Object> cache = new HashMap<>();
        return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (self, method, arguments) -> {
            if (!method.isAnnotationPresent(Cached.class)) return method.invoke(target, arguments);
            List<Object> key = List.of(method, List.of(arguments));
            if (!cache.containsKey(key)) cache.put(key, method.invoke(target, arguments));
            return cache.get(key);
        });
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        TinyContainer container = new TinyContainer();
        Till till = container.get(Till.class);
        container.get(Ledger.class).changes.addPropertyChangeListener(event -> {
            if ((long) event.getNewValue() / 50_000 > (long) event.getOldValue() / 50_000) {
                System.out.println(event.getPropertyName() + " passed " + event.getNewValue());
            }
        });
        String[] currencies = {"EUR", "GBP", "JPY", "CHF"};
        long total = 0;
        for (int sale = 0; sale < 100; sale++) total += till.charge(currencies[sale % 4], 5 + sale % 37);
        System.out.println(total + " cents, " + container.get(FixedRates.class).lookups + " look-ups");
    }
}
