// Does one small job: "compute ROUNDS", "move" (memory and bytes), or "virtual" (Java 21 and newer).
package shop;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntSupplier;

public class Shop {
    static int sink;

    static int price(int n) {
        return n < 2 ? n : price(n - 1) + price(n - 2);
    }

    static void total(int rounds, IntSupplier item) {
        for (int i = 0; i < rounds; i++) {
            sink += item.getAsInt();
        }
    }

    static byte[] grow() {
        return new byte[40 << 20];
    }

    static void talk() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
             Socket client = new Socket(server.getInetAddress(), server.getLocalPort())) {
            client.getOutputStream().write(new byte[5000]);
        }
    }

    static void resume(int depth) {
        if (depth > 0) {
            resume(depth - 1);
            return;
        }
        for (int i = 0; i < 200; i++) {
            Thread.yield();
            sink += price(27);
        }
    }

    static void runVirtually() throws Exception {
        ExecutorService threads =
            (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        threads.submit(() -> total(200, () -> price(27))).get();
        threads.submit(() -> resume(200)).get();
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("compute")) {
            total(Integer.parseInt(arguments[1]), () -> price(27));
        } else if (arguments[0].equals("virtual")) {
            runVirtually();
        } else {
            sink = grow().length;
            talk();
            Thread.sleep(1000); // what runs in the last milliseconds may lack its names
        }
    }
}
