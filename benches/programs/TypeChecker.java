import java.util.*;

/** Infers Hindley-Milner types for generated programs of a small functional language, and prints them. */
public class TypeChecker {
    static final int PROGRAMS = 900, DEFINITIONS = 40;

    sealed interface Expression {}
    record Literal(int value) implements Expression {}
    record Name(String text) implements Expression {}
    record Lambda(String parameter, Expression body) implements Expression {}
    record Call(Expression function, Expression argument) implements Expression {}
    record Let(String name, Expression value, Expression body) implements Expression {}

    sealed interface Type {}
    record Constructor(String name, List<Type> arguments) implements Type {}

    static final class Variable implements Type {
        Type binding;
        int level;

        Variable(int level) {
            this.level = level;
        }
    }

    record Scope(String name, Type type, Scope outer) {
        Type find(String wanted) {
            Scope scope = this;
            while (!scope.name.equals(wanted)) scope = scope.outer;
            return scope.type;
        }
    }

    static final int GENERIC = Integer.MAX_VALUE;
    static final Type INT = new Constructor("int", List.of());
    int mismatches;

    static Type function(Type from, Type to) {
        return new Constructor("->", List.of(from, to));
    }

    static Type resolve(Type type) {
        if (type instanceof Variable variable && variable.binding != null) return variable.binding = resolve(variable.binding);
        return type;
    }

    static boolean occurs(Variable variable, Type type) {
        Type resolved = resolve(type);
        if (resolved instanceof Variable other) {
            other.level = Math.min(other.level, variable.level);
            return other == variable;
        }
        for (Type argument : ((Constructor) resolved).arguments()) {
            if (occurs(variable, argument)) return true;
        }
        return false;
    }

    void unify(Type first, Type second) {
        Type left = resolve(first), right = resolve(second);
        if (left == right) return;
        if (left instanceof Variable variable) {
            if (occurs(variable, right)) mismatches++;
            else variable.binding = right;
        } else if (right instanceof Variable) {
            unify(right, left);
        } else if (left instanceof Constructor one && right instanceof Constructor other && one.name().equals(other.name())) {
            for (int i = 0; i < one.arguments().size(); i++) unify(one.arguments().get(i), other.arguments().get(i));
        } else {
            mismatches++;
        }
    }

    static void generalize(Type type, int level) {
        Type resolved = resolve(type);
        if (resolved instanceof Constructor constructor) constructor.arguments().forEach(argument -> generalize(argument, level));
        else if (resolved instanceof Variable variable && variable.level > level) variable.level = GENERIC;
    }

    static Type instantiate(Type type, int level, Map<Variable, Type> fresh) {
        Type resolved = resolve(type);
        if (resolved instanceof Variable variable) {
            return variable.level == GENERIC ? fresh.computeIfAbsent(variable, key -> new Variable(level)) : variable;
        }
        Constructor constructor = (Constructor) resolved;
        List<Type> arguments = new ArrayList<>(constructor.arguments().size());
        for (Type argument : constructor.arguments()) arguments.add(instantiate(argument, level, fresh));
        return new Constructor(constructor.name(), arguments);
    }

    Type infer(Expression expression, Scope scope, int level) {
        if (expression instanceof Name name) return instantiate(scope.find(name.text()), level, new HashMap<>());
        if (expression instanceof Lambda lambda) {
            Type parameter = new Variable(level);
            return function(parameter, infer(lambda.body(), new Scope(lambda.parameter(), parameter, scope), level));
        }
        if (expression instanceof Call call) {
            Type result = new Variable(level);
            unify(infer(call.function(), scope, level), function(infer(call.argument(), scope, level), result));
            return result;
        }
        if (expression instanceof Let let) {
            Type value = infer(let.value(), scope, level + 1);
            generalize(value, level);
            return infer(let.body(), new Scope(let.name(), value, scope), level);
        }
        return INT;
    }

    static String show(Type type, Map<Variable, String> names) {
        Type resolved = resolve(type);
        if (resolved instanceof Variable variable) return names.computeIfAbsent(variable, key -> "t" + names.size());
        StringJoiner text = new StringJoiner(" ", "(", ")").add(((Constructor) resolved).name());
        for (Type argument : ((Constructor) resolved).arguments()) text.add(show(argument, names));
        return text.toString();
    }

    static Expression generate(SplittableRandom random, List<String> names, int depth) {
        int choice = depth == 0 ? random.nextInt(3) : 2 + random.nextInt(6);
        if (choice == 0) return new Literal(random.nextInt(100));
        if (choice <= 2) return new Name(names.get(random.nextInt(names.size())));
        if (choice > 3) return new Call(generate(random, names, depth - 1), generate(random, names, depth - 1));
        names.add("x" + depth);
        Expression body = generate(random, names, depth - 1);
        return new Lambda(names.remove(names.size() - 1), body);
    }

    static Expression program(SplittableRandom random, List<String> names, int definitions) {
        Expression value = generate(random, names, 3);
        if (definitions == 0) return value;
        String name = "f" + definitions;
        names.add(name);
        return new Let(name, value, program(random, names, definitions - 1));
    }

    long round() {
        Type a = new Variable(GENERIC), b = new Variable(GENERIC);
        Type list = new Constructor("list", List.of(a)), pair = new Constructor("pair", List.of(a, b));
        Scope library = new Scope("add", function(INT, function(INT, INT)), null);
        library = new Scope("cons", function(a, function(list, list)), library);
        library = new Scope("pair", function(a, function(b, pair)), new Scope("first", function(pair, a), library));
        SplittableRandom random = new SplittableRandom(5);
        long checksum = mismatches = 0;
        for (int i = 0; i < PROGRAMS; i++) {
            Expression program = program(random, new ArrayList<>(List.of("add", "cons", "pair", "first")), DEFINITIONS);
            checksum = checksum * 31 + show(infer(program, library, 0), new HashMap<>()).hashCode();
        }
        return checksum * 31 + mismatches;
    }

    public static void main(String[] args) {
        Harness.run(args, new TypeChecker()::round);
    }
}
