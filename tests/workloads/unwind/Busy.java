// Runs interpreted and compiled code, for as many CPU seconds as its argument says.
import java.lang.management.ManagementFactory;
import java.util.TreeMap;

public class Busy {
    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static int countWords(int rounds) {
        TreeMap<String, Integer> counts = new TreeMap<>();
        for (int i = 0; i < rounds; i++) {
            counts.merge("word" + i * 31 % 5003, 1, Integer::sum);
        }
        return counts.size();
    }

    static long work(double seconds) {
        long total = 0;
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < seconds * 1e9) {
            total += fibonacci(29) + countWords(5000);
        }
        return total;
    }

    public static void main(String[] arguments) {
        System.exit(work(Double.parseDouble(arguments[0])) < 0 ? 1 : 0);
    }
}
