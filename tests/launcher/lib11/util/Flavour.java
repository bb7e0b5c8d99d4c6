package util;

public class Flavour {
    @Override
    public String toString() {
        return "versioned";
    }
}
