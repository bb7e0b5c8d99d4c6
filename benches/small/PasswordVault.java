import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.*;
import java.util.*;
import javax.crypto.*;
import javax.crypto.spec.*;

/** Keeps secrets under a key that comes from a pass phrase, and makes one-time codes. */
public class PasswordVault {
    private static final int NONCE_BYTES = 12;

    private final SecretKey key;
    private final Map<String, String> sealed = new TreeMap<>();
    private long counter;

    PasswordVault(String phrase, byte[] salt) throws GeneralSecurityException {
        PBEKeySpec spec = new PBEKeySpec(phrase.toCharArray(), salt, 500, 128);
        byte[] bytes = SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256").generateSecret(spec).getEncoded();
        key = new SecretKeySpec(bytes, "AES");
    }

    private Cipher cipher(int mode, byte[] nonce, String name) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, key, new GCMParameterSpec(128, nonce));
        cipher.updateAAD(name.getBytes(StandardCharsets.UTF_8));
        return cipher;
    }

    void put(String name, String secret) throws GeneralSecurityException {
        byte[] nonce = ByteBuffer.allocate(NONCE_BYTES).putLong(++counter).array();
        byte[] body = cipher(Cipher.ENCRYPT_MODE, nonce, name).doFinal(secret.getBytes(StandardCharsets.UTF_8));
        byte[] whole = ByteBuffer.allocate(nonce.length + body.length).put(nonce).put(body).array();
        sealed.put(name, Base64.getUrlEncoder().withoutPadding().encodeToString(whole));
    }

    Optional<String> get(String name) throws GeneralSecurityException {
        if (!sealed.containsKey(name)) return Optional.empty();
        byte[] whole = Base64.getUrlDecoder().decode(sealed.get(name));
        Cipher cipher = cipher(Cipher.DECRYPT_MODE, Arrays.copyOf(whole, NONCE_BYTES), name);
        byte[] plain = cipher.doFinal(whole, NONCE_BYTES, whole.length - NONCE_BYTES);
        return Optional.of(new String(plain, StandardCharsets.UTF_8));
    }

    static String oneTimeCode(String secret, long step) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA1");
        mac.init(new SecretKeySpec(secret.getBytes(StandardCharsets.UTF_8), "HmacSHA1"));
        byte[] hash = mac.doFinal(ByteBuffer.allocate(8).putLong(step).array());
        int number = ByteBuffer.wrap(hash).getInt(hash[hash.length - 1] & 15) & Integer.MAX_VALUE;
        return String.format("%06d", number % 1_000_000);
    }

    static String strength(String secret) {
        int alphabet = 0;
        if (secret.chars().anyMatch(Character::isLowerCase)) alphabet += 26;
        if (secret.chars().anyMatch(Character::isUpperCase)) alphabet += 26;
        if (secret.chars().anyMatch(Character::isDigit)) alphabet += 10;
        if (!secret.chars().allMatch(Character::isLetterOrDigit)) alphabet += 30;
        long bits = Math.round(secret.length() * Math.log(alphabet) / Math.log(2));
        return bits + " bits, " + (bits < 40 ? "weak" : bits < 70 ? "fair" : "strong");
    }

    static String invent(Random random, int length) {
        String letters = "abcdefghjkmnpqrstuvwxyzABCDEFGHJKMNPQRSTUVWXYZ23456789-_!";
        StringBuilder secret = new StringBuilder();
        while (secret.length() < length) {
            secret.append(letters.charAt(random.nextInt(letters.length())));
        }
        return secret.toString();
    }

    public static void main(String[] args) throws Exception {
        byte[] salt = MessageDigest.getInstance("SHA-256").digest("vault".getBytes());
        PasswordVault vault = new PasswordVault("a long phrase to remember", salt);
        Random random = new Random(3);
        List<String> names = List.of("mail", "bank", "router", "forum", "backup");
        for (String name : names) {
            vault.put(name, invent(random, 5 + 3 * name.length() % 14));
        }
        vault.sealed.forEach((name, text) -> System.out.printf("%-7s %s%n", name, text));
        for (String name : names) {
            String secret = vault.get(name).orElseThrow();
            System.out.println(name + ": " + strength(secret) + ", code " + oneTimeCode(secret, 56_000_000));
        }
        System.out.println("unknown entry: " + vault.get("shop").orElse("none"));

        vault.sealed.put("forum", vault.sealed.get("bank"));
        try {
            vault.get("forum");
        } catch (AEADBadTagException e) {
            System.out.println("a swapped entry is refused");
        }
        PasswordVault guess = new PasswordVault("another phrase", salt);
        guess.sealed.putAll(vault.sealed);
        try {
            guess.get("mail");
        } catch (AEADBadTagException e) {
            System.out.println("a wrong phrase is refused");
        }
    }
}
