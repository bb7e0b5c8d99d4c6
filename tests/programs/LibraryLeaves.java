import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

/** Library methods that compiled code replaces with functions of the VM's, hot and at their edges. */
public class LibraryLeaves {
    interface Case {
        long run(Random random, int round) throws Throwable;
    }

    static void check(String name, int rounds, Case body) {
        Random random = new Random(name.hashCode());
        long hash = 0;
        int thrown = 0;
        for (int round = 0; round < rounds; round++) {
            try {
                hash = hash * 31 + body.run(random, round);
            } catch (Throwable error) {
                hash = hash * 31 + error.getClass().getName().hashCode();
                thrown++;
            }
        }
        System.out.println(name + ": " + hash + ", thrown " + thrown);
    }

    static byte[] bytes(Random random, int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    static String text(Random random, int length) {
        char[] letters = new char[length];
        for (int i = 0; i < length; i++) {
            letters[i] = "aab\u00e9".charAt(random.nextInt(4));
        }
        return new String(letters);
    }

    static final class Pair implements Cloneable {
        int number;
        Object other;

        Pair copy() throws CloneNotSupportedException {
            return (Pair) clone();
        }
    }

    static final class Single {
        Object copy() throws CloneNotSupportedException {
            return clone();
        }
    }

    public static void main(String[] args) throws Exception {
        for (String algorithm : new String[] {"SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512"}) {
            MessageDigest digest = MessageDigest.getInstance(algorithm);
            check(algorithm, 600, (random, round) -> {
                digest.update(bytes(random, 900), round % 7, round);
                return Arrays.hashCode(digest.digest());
            });
        }
        check("Base64", 3000, (random, round) -> {
            byte[] data = bytes(random, round % 50 == 0 ? round : round % 200);
            Base64.Encoder[] encoders = {Base64.getEncoder(), Base64.getUrlEncoder().withoutPadding(), Base64.getMimeEncoder()};
            Base64.Decoder[] decoders = {Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder()};
            byte[] text = encoders[round % 3].encode(data);
            if (round % 5 == 0 && text.length > 0) text[random.nextInt(text.length)] = (byte) random.nextInt();
            try {
                return Arrays.hashCode(text) + Arrays.hashCode(decoders[round % 3].decode(text));
            } catch (IllegalArgumentException e) {
                return e.getMessage().hashCode();
            }
        });
        // The last bit of these functions is the JVM's choice, so only their special cases are compared whole.
        check("Math", 3000, (random, round) -> {
            double[] edges = {0.0, -0.0, 1, -1, 2, -3, 0.5, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};
            double x = round % 2 == 0 ? edges[round / 2 % 10] : 9 * random.nextDouble(), y = edges[round / 20 % 10];
            double[] results = {Math.pow(x, y), Math.exp(x), Math.log(x), Math.log10(x), Math.sin(x), Math.cos(x), Math.tan(x)};
            return Arrays.stream(results).mapToInt(result -> Float.floatToIntBits((float) result)).reduce(0, (a, b) -> 31 * a + b);
        });
        check("CRC32C", 2000, (random, round) -> {
            CRC32C crc = new CRC32C();
            crc.update(bytes(random, 100), round % 9, round % 90);
            return crc.getValue();
        });
        check("CRC32", 2000, (random, round) -> {
            CRC32 crc = new CRC32();
            crc.update(bytes(random, 400), round % 9, round % 390);
            crc.update(round);
            return crc.getValue();
        });
        check("Adler32", 2000, (random, round) -> {
            java.util.zip.Adler32 sums = new java.util.zip.Adler32();
            sums.update(bytes(random, 30));
            sums.update(bytes(random, 9000), round % 9, round * 4);
            return sums.getValue();
        });
        check("AES", 400, (random, round) -> {
            boolean isGcm = round % 2 == 0;
            Cipher cipher = Cipher.getInstance(isGcm ? "AES/GCM/NoPadding" : "AES/CBC/PKCS5Padding");
            SecretKeySpec key = new SecretKeySpec(bytes(random, 16 + round % 3 * 8), "AES");
            var start = isGcm ? new GCMParameterSpec(128, bytes(random, 12)) : new IvParameterSpec(bytes(random, 16));
            cipher.init(Cipher.ENCRYPT_MODE, key, start);
            byte[] sealed = cipher.doFinal(bytes(random, 2000), round % 5, round * 4);
            cipher.init(Cipher.DECRYPT_MODE, key, start);
            return Arrays.hashCode(sealed) * 31L + Arrays.hashCode(cipher.doFinal(sealed));
        });
        check("search", 8000, (random, round) -> {
            // The two bytes of these wide letters also occur across their borders.
            String letters = round % 2 == 0 ? "ab" : "\u0401\u0104\u0404";
            StringBuilder text = new StringBuilder();
            for (int i = round % 400; i >= 0; i--) text.append(letters.charAt(random.nextInt(letters.length())));
            int start = random.nextInt(text.length());
            String wanted = text.substring(start, Math.min(text.length(), start + round % 13));
            return text.toString().indexOf(wanted, random.nextInt(50) - 3) * 1000L + text.indexOf(wanted + letters);
        });
        check("multiply", 1500, (random, round) ->
                new BigInteger(round * 3, random).multiply(new BigInteger(random.nextInt(900), random)).hashCode());
        check("fma", 3000, (random, round) -> {
            double x = round % 97 == 0 ? Double.POSITIVE_INFINITY : random.nextDouble() - 0.5;
            return Double.doubleToLongBits(Math.fma(x, x, -x * x)) + Float.floatToIntBits(Math.fma((float) x, 3f, -1f));
        });
        check("chars", 8000, (random, round) -> {
            char[] letters = (text(random, round % 60) + (round % 3 == 0 ? "\u20ac" : "") + "z").toCharArray();
            ByteBuffer encoded = StandardCharsets.UTF_8.encode(CharBuffer.wrap(letters));
            return new String(letters).hashCode() + ByteBuffer.allocateDirect(200).put(encoded).flip().hashCode();
        });
        check("modPow", 150, (random, round) -> {
            BigInteger modulus = new BigInteger(2 + round * 7, random).setBit(0).setBit(1);
            BigInteger base = round % 5 == 0 ? modulus.subtract(BigInteger.ONE) : new BigInteger(900, random);
            return base.modPow(new BigInteger(40, random), modulus).hashCode();
        });
        check("square", 1500, (random, round) -> new BigInteger(round * 2, random).pow(2).hashCode());
        check("strings", 8000, (random, round) -> {
            String left = text(random, round % 70);
            String right = left.substring(0, random.nextInt(left.length() + 1)) + text(random, round % 3);
            int from = random.nextInt(80) - 5;
            return left.compareTo(right) + 3L * left.indexOf(text(random, round % 4), from)
                    + 7L * left.indexOf('b', from) + left.hashCode() + (left.equals(right) ? 11 : 0)
                    + new String(left.getBytes("UTF-8"), "UTF-8").length();
        });
        check("equality", 8000, (random, round) -> {
            // Each is cut from a longer text, of which nothing may linger after its end.
            int length = round % 41;
            StringBuilder text = new StringBuilder(text(random, 50));
            String left = text.substring(0, length);
            text.setCharAt(random.nextInt(length + 3), '#');
            return left.equals(text.substring(0, length)) ? round : -1;
        });
        check("mismatch", 8000, (random, round) -> {
            long[] left = random.longs(round % 40).toArray();
            long[] right = left.clone();
            right[random.nextInt(45)] ^= 1L << round;
            return Arrays.mismatch(left, right) + (Arrays.equals(left, left.clone()) ? 100 : 0);
        });
        check("mathematics", 8000, (random, round) -> {
            double x = round % 100 == 0 ? Double.NaN : random.nextGaussian() * 50;
            double sum = StrictMath.sin(x) + StrictMath.atan2(x, 3) + StrictMath.log(Math.abs(x)) + StrictMath.tanh(x);
            return Double.doubleToLongBits(sum) + Double.doubleToLongBits(Math.rint(x) % (round % 7 - 2));
        });
        check("clone", 8000, (random, round) -> {
            Pair pair = new Pair();
            pair.number = round;
            pair.other = round % 900 == 899 ? new Single().copy() : "other";
            return pair.copy().number + pair.copy().other.hashCode();
        });
        Class<?>[] types = {int.class, String.class, Object.class, void.class, Runnable.class, int[].class, null};
        check("classes", 8000, (random, round) -> {
            Class<?> type = types[round % 6];
            int bits = (type.isArray() ? 1 : 0) + (type.isInterface() ? 2 : 0) + (type.isPrimitive() ? 4 : 0)
                    + (type.isInstance("") ? 8 : 0) + (type.getSuperclass() == null ? 16 : 0)
                    + (type.isAssignableFrom(types[round % 7]) ? 32 : 0);
            return bits + 64L * Array.getLength(Array.newInstance(type, round % 50 - 1));
        });
        check("arraycopy", 8000, (random, round) -> {
            Object[] sources = {new Object[] {"a", 1, "c"}, new String[] {"x", "y", "z"}, new int[3], null};
            String[] target = new String[3];
            try {
                System.arraycopy(sources[random.nextInt(4)], round % 2, target, 0, random.nextInt(4));
            } catch (ArrayStoreException partial) {
                target[2] = "partial";
            }
            return Arrays.hashCode(target);
        });
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodHandle[] handles = {
            lookup.findVirtual(String.class, "length", MethodType.methodType(int.class)),
            lookup.findStatic(Integer.class, "parseInt", MethodType.methodType(int.class, String.class)),
        };
        check("handles", 8000, (random, round) ->
                (int) handles[round % 2].invokeExact((String) (round % 501 == 500 ? null : "" + round)));
    }
}
