import static org.junit.jupiter.api.Assertions.*;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JupiterTest {
    @Test
    void runsOnJitra() {
        assertEquals("Jitra", assertTimeoutPreemptively(Duration.ofMinutes(1), () -> System.getProperty("java.vm.vendor")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "x"})
    void refusesWords(String word) {
        assertThrows(NumberFormatException.class, () -> Integer.parseInt(word));
    }
}
