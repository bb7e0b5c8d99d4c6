import java.text.*;
import java.util.*;

/** A flight board in the older date classes, with local times, fares and a reminder timer. */
public class FlightBoard {
    enum Airport {
        LIS("Europe/Lisbon", Locale.UK),
        JFK("America/New_York", Locale.US),
        NRT("Asia/Tokyo", Locale.JAPAN),
        YYZ("America/Toronto", Locale.CANADA),
        FRA("Europe/Berlin", Locale.GERMANY);

        final TimeZone zone;
        final Currency currency;

        Airport(String zone, Locale locale) {
            this.zone = TimeZone.getTimeZone(zone);
            this.currency = Currency.getInstance(locale);
        }
    }

    static final class Flight {
        final String code;
        final Airport from, to;
        final Calendar departure;
        final int minutes;

        Flight(String line) throws ParseException {
            StringTokenizer fields = new StringTokenizer(line, ";");
            code = fields.nextToken();
            from = Airport.valueOf(fields.nextToken());
            to = Airport.valueOf(fields.nextToken());
            departure = new GregorianCalendar(from.zone, Locale.US);
            departure.setTime(format("yyyy-MM-dd HH:mm", from).parse(fields.nextToken()));
            minutes = Integer.parseInt(fields.nextToken());
        }

        Calendar arrival() {
            Calendar arrival = (Calendar) departure.clone();
            arrival.add(Calendar.MINUTE, minutes);
            arrival.setTimeZone(to.zone);
            return arrival;
        }

        String fare() {
            int day = departure.get(Calendar.DAY_OF_WEEK);
            double amount = minutes * (day == Calendar.SATURDAY || day == Calendar.SUNDAY ? 1.35 : 1.1);
            NumberFormat number = NumberFormat.getNumberInstance(Locale.US);
            number.setMinimumFractionDigits(from.currency.getDefaultFractionDigits());
            number.setMaximumFractionDigits(from.currency.getDefaultFractionDigits());
            return number.format(from == Airport.NRT ? amount * 150 : amount) + " " + from.currency.getCurrencyCode();
        }
    }

    private static final String[] LINES = {
        "TP201;LIS;JFK;2024-03-09 11:45;485", "JL005;JFK;NRT;2024-03-10 01:30;840", "LH717;NRT;FRA;2024-03-30 12:35;865",
        "AC841;FRA;YYZ;2024-03-31 02:55;520", "TP258;YYZ;LIS;2024-11-02 22:10;415", "XX000;LIS;FRA;2024-02-30 08:00;190",
    };

    static DateFormat format(String pattern, Airport airport) {
        DateFormat format = new SimpleDateFormat(pattern, Locale.US);
        format.setTimeZone(airport.zone);
        format.setLenient(false);
        return format;
    }

    public static void main(String[] args) throws InterruptedException {
        Vector<Flight> flights = new Vector<>();
        for (String line : LINES) {
            try {
                flights.addElement(new Flight(line));
            } catch (ParseException e) {
                System.out.println("skipped: " + e.getMessage());
            }
        }
        flights.sort(Comparator.comparing(flight -> flight.departure));
        for (Flight flight : flights) {
            Date landing = flight.arrival().getTime();
            System.out.printf("%s %s %s -> %s %s%s, week %d, %s%n", flight.code,
                    flight.from, format("EEE d MMM HH:mm Z", flight.from).format(flight.departure.getTime()),
                    flight.to, format("EEE HH:mm Z", flight.to).format(landing),
                    flight.to.zone.inDaylightTime(landing) ? " (summer time)" : "",
                    flight.departure.get(Calendar.WEEK_OF_YEAR), flight.fare());
        }
        Timer timer = new Timer("reminders");
        Hashtable<String, Boolean> reminded = new Hashtable<>();
        synchronized (reminded) {
            timer.schedule(new TimerTask() {
                @Override
                public void run() {
                    synchronized (reminded) {
                        flights.forEach(flight -> reminded.put(flight.code, true));
                        reminded.notify();
                    }
                }
            }, 0);
            while (reminded.isEmpty()) reminded.wait();
        }
        timer.cancel();
        System.out.println(reminded.size() + " reminders sent");
    }
}
