// Parks a thread in each of many stacks, and writes Java's own traces of them to "expected".
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

public class Scenes {
    static final int TO_COMPILE = 400, TO_OPTIMISE = 30_000;
    static final AtomicInteger arrived = new AtomicInteger();
    static final List<Thread> threads = new ArrayList<>();
    static final MethodHandle HANDLE = findHandle();

    interface Scene {
        int play(boolean parks) throws Throwable;
    }

    // The tests keep this from being inlined, so its rare branch does not deoptimise its callers.
    static int witness(boolean parks) {
        if (parks) {
            arrived.incrementAndGet();
            while (true) {
                LockSupport.park();
            }
        }
        return 1;
    }

    static int inner(boolean parks) {
        return witness(parks) + 1;
    }

    static int middle(boolean parks) {
        int first = inner(false);
        return first + inner(parks);
    }

    static int interpreted(boolean parks) {
        return middle(parks);
    }

    static int compiled(boolean parks) {
        return middle(parks) * 2;
    }

    static int optimised(boolean parks) {
        return middle(parks) * 3;
    }

    static int replacedWhileRunning(boolean parks) {
        int sum = 0;
        for (int left = 300_000; left >= 0; left--) {
            sum += inner(parks & (left - 1) >>> 31 == 1);
        }
        return sum;
    }

    static int descend(int depth, boolean parks) {
        if (depth == 0) {
            return witness(parks);
        }
        return descend(depth - 1, parks) + 1;
    }

    static int manyArguments(long a, long b, long c, long d, long e, long f, long g, boolean parks) {
        return (int) (a + b + c + d + e + f + g) + witness(parks);
    }

    static synchronized int locked(boolean parks) {
        try {
            throw new IllegalStateException();
        } catch (IllegalStateException expected) {
            return witness(parks);
        }
    }

    public static int größe𝛂(boolean parks) {
        return witness(parks);
    }

    static MethodHandle findHandle() {
        try {
            MethodType type = MethodType.methodType(int.class, boolean.class);
            return MethodHandles.lookup().findStatic(Scenes.class, "middle", type);
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static class Initialised {
        static final int VALUE = witness(true);
    }

    // Loading the subclass deoptimises a frame that has inlined this method.
    static class Shape {
        int area(boolean parks) {
            return inner(parks);
        }
    }

    static class Square extends Shape {
        @Override
        int area(boolean parks) {
            return 4;
        }
    }

    static int measure(Shape shape, boolean parks) {
        return shape.area(parks) + 5;
    }

    static void stage(int rehearsals, Scene scene) throws Throwable {
        for (int i = 0; i < rehearsals; i++) {
            scene.play(false);
        }
        Thread thread = new Thread(null, () -> {
            try {
                scene.play(true);
            } catch (Throwable error) {
                error.printStackTrace();
                System.exit(1);
            }
        }, "scene", 8 << 20);
        threads.add(thread);
        thread.start();
        while (arrived.get() < threads.size() || thread.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
    }

    static String spell(StackTraceElement frame) {
        String type = frame.getClassName().replaceAll("/.*", "").replaceAll("Lambda\\$\\d+", "Lambda");
        String line = frame.getLineNumber() > 0 ? ":" + frame.getLineNumber() : "";
        String place = frame.getFileName() == null ? "" : " (" + frame.getFileName() + line + ")";
        return type + "." + frame.getMethodName() + place;
    }

    public static void main(String[] arguments) throws Throwable {
        stage(0, Scenes::interpreted);
        stage(TO_COMPILE, Scenes::compiled);
        stage(TO_OPTIMISE, Scenes::optimised);
        stage(0, Scenes::replacedWhileRunning);
        stage(10, parks -> descend(5000, parks));
        stage(TO_OPTIMISE, parks -> manyArguments(1, 2, 3, 4, 5, 6, 7, parks));
        stage(TO_COMPILE, Scenes::locked);
        stage(TO_OPTIMISE, parks -> (int) HANDLE.invokeExact(parks));
        stage(0, parks -> (int) Scenes.class.getMethod("größe𝛂", boolean.class).invoke(null, parks));
        stage(0, parks -> Initialised.VALUE);
        stage(TO_COMPILE, parks -> IntStream.of(1).map(n -> n + inner(parks)).sum());
        Shape shape = new Shape();
        stage(TO_OPTIMISE, parks -> measure(shape, parks));
        Class.forName("Scenes$Square");

        List<String> stacks = new ArrayList<>();
        for (Thread thread : threads) {
            List<String> frames = new ArrayList<>();
            for (StackTraceElement frame : thread.getStackTrace()) {
                frames.add(0, spell(frame));
            }
            stacks.add(String.join(";", frames));
        }
        Files.write(Paths.get("expected"), stacks);
        Files.createFile(Paths.get("parked"));
    }
}
