/** Calls one generated method, which has about 50 bytes of bytecode for each rule, until it is hot. */
public class MethodSize {
    public static void main(String[] args) throws Exception {
        int[] table = new int[64];
        for (int i = 0; i < table.length; i++) table[i] = i * 0x9E3779B9;
        long total = 0;
        for (int seed = 0; seed < 200_000; seed++) total += Rules.apply(table, seed);
        Report.finish(total);
    }
}
