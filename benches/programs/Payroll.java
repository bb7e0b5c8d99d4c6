import java.math.*;
import java.time.*;
import java.time.temporal.TemporalAdjusters;
import java.util.*;
import java.util.stream.*;

/** Runs a year of monthly payroll from time sheets: overtime, benefits, tax brackets, and totals by department. */
public class Payroll {
    static final int EMPLOYEES = 900;
    static final String[] DEPARTMENTS = {"Sales", "Support", "Plant", "Research", "Finance", "Logistics"};
    static final BigDecimal OVERTIME = new BigDecimal("1.5"), MINUTES = BigDecimal.valueOf(60);
    static final NavigableMap<BigDecimal, BigDecimal> BRACKETS = new TreeMap<>(Map.of(
            BigDecimal.ZERO, BigDecimal.ZERO, new BigDecimal("1000"), new BigDecimal("0.12"),
            new BigDecimal("3200"), new BigDecimal("0.27"), new BigDecimal("7000"), new BigDecimal("0.41")));

    record Shift(LocalDate day, LocalTime start, LocalTime end) {
        long minutes() {
            return Duration.between(start, end).toMinutes();
        }

        boolean isOnWeekend() {
            return day.getDayOfWeek().compareTo(DayOfWeek.SATURDAY) >= 0;
        }
    }

    interface Contract {
        BigDecimal gross(List<Shift> shifts);
    }

    record Salaried(BigDecimal yearly) implements Contract {
        public BigDecimal gross(List<Shift> shifts) {
            return yearly.divide(BigDecimal.valueOf(12), 2, RoundingMode.HALF_EVEN);
        }
    }

    record Hourly(BigDecimal rate) implements Contract {
        public BigDecimal gross(List<Shift> shifts) {
            BigDecimal paidMinutes = BigDecimal.ZERO;
            for (Shift shift : shifts) {
                long minutes = shift.minutes(), usual = shift.isOnWeekend() ? 0 : Math.min(minutes, 480);
                paidMinutes = paidMinutes.add(BigDecimal.valueOf(usual)).add(OVERTIME.multiply(BigDecimal.valueOf(minutes - usual)));
            }
            return paidMinutes.multiply(rate).divide(MINUTES, 2, RoundingMode.HALF_EVEN);
        }
    }

    record WithBonus(Contract base, BigDecimal perShift) implements Contract {
        public BigDecimal gross(List<Shift> shifts) {
            return base.gross(shifts).add(perShift.multiply(BigDecimal.valueOf(shifts.size())));
        }
    }

    record Employee(int number, String department, LocalDate hired, Contract contract) {}

    record Payslip(Employee employee, YearMonth month, BigDecimal gross, BigDecimal pension, BigDecimal tax) {
        BigDecimal net() {
            return gross.subtract(pension).subtract(tax);
        }

        String line() {
            return employee.number() + ";" + month + ";" + gross.toPlainString() + ";" + net().toPlainString();
        }
    }

    static Employee hire(int number, SplittableRandom random) {
        Contract contract = random.nextInt(3) == 0
                ? new Salaried(BigDecimal.valueOf(30_000 + random.nextInt(90_000)))
                : new Hourly(BigDecimal.valueOf(1400 + random.nextInt(3000), 2));
        if (random.nextInt(4) == 0) contract = new WithBonus(contract, BigDecimal.valueOf(random.nextInt(2500), 2));
        LocalDate hired = LocalDate.of(2005, 1, 1).plusDays(random.nextInt(6900));
        return new Employee(number, DEPARTMENTS[random.nextInt(DEPARTMENTS.length)], hired, contract);
    }

    static List<Shift> timeSheet(YearMonth month, SplittableRandom random) {
        List<Shift> shifts = new ArrayList<>();
        LocalDate last = month.atDay(1).with(TemporalAdjusters.lastDayOfMonth());
        for (LocalDate day = month.atDay(1); !day.isAfter(last); day = day.plusDays(1)) {
            LocalTime start = LocalTime.of(6 + random.nextInt(4), 15 * random.nextInt(4));
            Shift shift = new Shift(day, start, start.plusMinutes(360 + random.nextInt(240)));
            if (random.nextInt(20) < (shift.isOnWeekend() ? 2 : 19)) shifts.add(shift);
        }
        return shifts;
    }

    static BigDecimal tax(BigDecimal taxable) {
        BigDecimal tax = BigDecimal.ZERO;
        for (Map.Entry<BigDecimal, BigDecimal> bracket : BRACKETS.headMap(taxable, false).descendingMap().entrySet()) {
            tax = tax.add(taxable.subtract(bracket.getKey()).multiply(bracket.getValue()));
            taxable = bracket.getKey();
        }
        return tax.setScale(2, RoundingMode.HALF_UP);
    }

    static Payslip pay(Employee employee, YearMonth month, SplittableRandom random) {
        BigDecimal gross = employee.contract().gross(timeSheet(month, random));
        int years = Period.between(employee.hired(), month.atEndOfMonth()).getYears();
        BigDecimal pension = gross.multiply(BigDecimal.valueOf(30 + 2 * Math.min(years, 15), 3)).setScale(2, RoundingMode.DOWN);
        return new Payslip(employee, month, gross, pension, tax(gross.subtract(pension)));
    }

    long round() {
        SplittableRandom random = new SplittableRandom(19);
        List<Employee> staff = IntStream.range(0, EMPLOYEES).mapToObj(number -> hire(number, random)).toList();
        long checksum = 0;
        for (YearMonth month = YearMonth.of(2024, 1); month.getYear() < 2026; month = month.plusMonths(1)) {
            List<Payslip> slips = new ArrayList<>();
            for (Employee employee : staff) slips.add(pay(employee, month, random));
            Map<String, BigDecimal> totals = slips.stream().collect(Collectors.groupingBy(
                    slip -> slip.employee().department(), TreeMap::new,
                    Collectors.reducing(BigDecimal.ZERO, Payslip::net, BigDecimal::add)));
            String bankFile = slips.stream().sorted(Comparator.comparing(Payslip::gross).reversed())
                    .map(Payslip::line).collect(Collectors.joining("\n"));
            checksum = checksum * 31 + totals.toString().hashCode() + bankFile.hashCode();
        }
        return checksum;
    }

    public static void main(String[] args) {
        Harness.run(args, new Payroll()::round);
    }
}
