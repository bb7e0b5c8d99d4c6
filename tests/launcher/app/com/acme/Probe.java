package com.acme;

/** Prints whatever its arguments ask about the way that it was launched. */
public class Probe {
    public static void main(String[] args) throws Exception {
        for (String arg : args) {
            String[] parts = arg.split(":", 2);
            System.out.println(switch (parts[0]) {
                case "property" -> System.getProperty(parts[1]);
                case "class" -> Class.forName(parts[1]).getConstructor().newInstance();
                case "module" -> Probe.class.getModule().getName();
                case "assertions" -> Probe.class.desiredAssertionStatus();
                case "heap" -> Runtime.getRuntime().maxMemory() <= Long.parseLong(parts[1]) << 20;
                case "opened" -> String.class.getDeclaredField("value").trySetAccessible();
                case "exit" -> exit(Integer.parseInt(parts[1]));
                case "throw" -> throw new IllegalStateException(parts[1]);
                default -> arg;
            });
        }
    }

    private static Object exit(int status) {
        System.exit(status);
        return null;
    }
}
