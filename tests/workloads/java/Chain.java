// Works 30 calls deep, and writes a byte after each piece. Each line of input goes to async-profiler.
import java.io.BufferedReader;
import java.io.InputStreamReader;
import one.profiler.AsyncProfiler;

public class Chain {
    static int sink;

    static void work(int depth) {
        if (depth > 0) {
            work(depth - 1);
            return;
        }
        while (true) {
            for (int i = 0; i < 30_000; i++) {
                sink = sink * 31 + (sink >>> 7) + i;
            }
            System.out.write('\n');
        }
    }

    public static void main(String[] arguments) throws Exception {
        AsyncProfiler peer = AsyncProfiler.getInstance();
        new Thread(() -> work(30)).start();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            peer.execute(line);
        }
    }
}
