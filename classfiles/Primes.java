/** Counts primes by trial division: a hot loop, with a small call to inline. */
public class Primes {
    static boolean divides(int divisor, int n) {
        return n % divisor == 0;
    }

    static boolean isPrime(int n) {
        for (int divisor = 2; divisor * divisor <= n; divisor++) {
            if (divides(divisor, n)) {
                return false;
            }
        }
        return true;
    }

    public static void main(String[] args) {
        int limit = args.length > 0 ? Integer.parseInt(args[0]) : 1_000_000;
        int count = 0;
        for (int n = 2; n < limit; n++) {
            if (isPrime(n)) {
                count++;
            }
        }
        System.out.println(count + " primes below " + limit);
    }
}
