// Spends its time in one compiled method.
public class Mapped {
    static long scramble(long value) {
        for (int i = 0; i < 10_000; i++)
            value = value * 6364136223846793005L + (value >>> 33);
        return value;
    }

    public static void main(String[] args) {
        long value = 1;
        for (int i = 0; i < 30_000; i++)
            value = scramble(value);
        System.out.println(value);
    }
}
