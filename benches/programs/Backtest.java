import java.util.*;

/** Tries trading rules on simulated prices: indicators, signals, a portfolio with costs, and its risk. */
public class Backtest {
    static final int STOCKS = 60, DAYS = 2500;
    static final double FEE = 0.001;

    record Bar(double high, double low, double close) {}

    enum Signal { BUY, SELL, HOLD }

    interface Rule {
        Signal on(int day);
    }

    interface Strategy {
        Rule prepare(List<Bar> bars, double[] closes);
    }

    static List<Bar> history(Random random) {
        List<Bar> bars = new ArrayList<>();
        double price = 20 + 80 * random.nextDouble(), volatility = 0.015;
        for (int day = 0; day < DAYS; day++) {
            double change = volatility * random.nextGaussian();
            volatility = Math.sqrt(0.000004 + 0.08 * change * change + 0.9 * volatility * volatility);
            price *= Math.exp(0.0002 + change);
            bars.add(new Bar(price * (1 + volatility), price * (1 - volatility), price));
        }
        return bars;
    }

    static double[] movingAverage(double[] values, int window) {
        double[] averages = new double[values.length];
        double sum = 0;
        for (int i = 0; i < values.length; i++) {
            sum += values[i] - (i >= window ? values[i - window] : 0);
            averages[i] = sum / Math.min(i + 1, window);
        }
        return averages;
    }

    static Strategy crossover(int fast, int slow) {
        return (bars, closes) -> {
            double[] quick = movingAverage(closes, fast), steady = movingAverage(closes, slow);
            return day -> quick[day] > steady[day] ? Signal.BUY : Signal.SELL;
        };
    }

    static Strategy breakout(int window) {
        return (bars, closes) -> day -> {
            double highest = Double.NEGATIVE_INFINITY, lowest = Double.POSITIVE_INFINITY;
            for (Bar bar : bars.subList(Math.max(0, day - window), day)) {
                highest = Math.max(highest, bar.high());
                lowest = Math.min(lowest, bar.low());
            }
            return closes[day] > highest ? Signal.BUY : closes[day] < lowest ? Signal.SELL : Signal.HOLD;
        };
    }

    static Strategy reversion(int window, double width) {
        return (bars, closes) -> {
            double[] mean = movingAverage(closes, window);
            double[] squares = movingAverage(Arrays.stream(closes).map(close -> close * close).toArray(), window);
            return day -> {
                double band = width * Math.sqrt(Math.max(0, squares[day] - mean[day] * mean[day]));
                return closes[day] < mean[day] - band ? Signal.BUY : closes[day] > mean[day] ? Signal.SELL : Signal.HOLD;
            };
        };
    }

    static void trade(Rule rule, double[] closes, double[] wealth) {
        double cash = 1000, shares = 0;
        for (int day = 0; day < closes.length; day++) {
            Signal signal = day == 0 ? Signal.HOLD : rule.on(day);
            if (signal == Signal.BUY && shares == 0) {
                shares = Math.floor(cash / (closes[day] * (1 + FEE)));
                cash -= shares * closes[day] * (1 + FEE);
            } else if (signal == Signal.SELL && shares > 0) {
                cash += shares * closes[day] * (1 - FEE);
                shares = 0;
            }
            wealth[day] += cash + shares * closes[day];
        }
    }

    static String risk(double[] wealth) {
        double[] returns = new double[wealth.length - 1];
        double peak = wealth[0], drawdown = 0;
        for (int day = 1; day < wealth.length; day++) {
            returns[day - 1] = wealth[day] / wealth[day - 1] - 1;
            peak = Math.max(peak, wealth[day]);
            drawdown = Math.max(drawdown, 1 - wealth[day] / peak);
        }
        double mean = Arrays.stream(returns).average().orElseThrow();
        double deviation = Math.sqrt(Arrays.stream(returns).map(gain -> (gain - mean) * (gain - mean)).sum() / returns.length);
        Arrays.sort(returns);
        return String.format(Locale.ROOT, "%.2f %.3f %.4f", mean / deviation * Math.sqrt(252), drawdown, returns[returns.length / 20]);
    }

    static long study() {
        Random random = new Random(17);
        List<Strategy> strategies = new ArrayList<>();
        for (int window = 10; window <= 40; window += 10) {
            strategies.addAll(List.of(crossover(window, 4 * window), breakout(window), reversion(window, 1.5)));
        }
        double[][] wealth = new double[strategies.size()][DAYS];
        for (int stock = 0; stock < STOCKS; stock++) {
            List<Bar> bars = history(random);
            double[] closes = bars.stream().mapToDouble(Bar::close).toArray();
            for (int i = 0; i < strategies.size(); i++) trade(strategies.get(i).prepare(bars, closes), closes, wealth[i]);
        }
        return Arrays.stream(wealth).map(Backtest::risk).toList().hashCode();
    }

    public static void main(String[] args) {
        Harness.run(args, Backtest::study);
    }
}
