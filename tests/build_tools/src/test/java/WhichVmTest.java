import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class WhichVmTest {
    @Test
    public void runsOnJitra() {
        assertEquals("Jitra", System.getProperty("java.vm.vendor"));
    }
}
