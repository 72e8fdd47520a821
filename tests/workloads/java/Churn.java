// Loads one class again and again under new names, runs each briefly, and has it unloaded. So equal
// code with other names comes to lie at the same addresses. The thread's name says which is running.
import java.nio.charset.StandardCharsets;
import java.util.function.IntUnaryOperator;

public class Churn extends ClassLoader {
    public static class Job0000 implements IntUnaryOperator {
        static int inner0000(int seed) {
            for (int i = 0; i < 300; i++) {
                seed = seed * 31 + (seed >>> 7);
            }
            return seed;
        }

        static int outer0000(int seed) {
            return inner0000(seed) + inner0000(seed + 1);
        }

        @Override
        public int applyAsInt(int seed) {
            for (int i = 0; i < 3000; i++) {
                seed = outer0000(seed);
            }
            return seed;
        }
    }

    IntUnaryOperator define(String template, String number) throws Exception {
        byte[] bytes = template.replace("0000", number).getBytes(StandardCharsets.ISO_8859_1);
        Class<?> job = defineClass(null, bytes, 0, bytes.length);
        return (IntUnaryOperator) job.getConstructor().newInstance();
    }

    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Churn.class.getResourceAsStream("Churn$Job0000.class").readAllBytes();
        String template = new String(bytes, StandardCharsets.ISO_8859_1);
        Thread.sleep(200);
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            String number = Integer.toString(1000 + i);
            Thread.currentThread().setName("job".concat(number));
            new Churn().define(template, number).applyAsInt(i);
            if (i % 4 == 3) {
                System.gc();
            }
        }
    }
}
