import java.util.Random;

/** Trains a small network to tell two spirals apart: floating-point loops over arrays. */
public class NeuralNet {
    interface Layer {
        double[] forward(double[] input);

        /** Learns from the gradient of its output, and returns that of its input. */
        double[] backward(double[] gradient, double rate);
    }

    static final class Dense implements Layer {
        final double[][] weights;
        final double[] biases;
        double[] input;

        Dense(int inputs, int outputs, Random random) {
            weights = new double[outputs][inputs];
            biases = new double[outputs];
            for (double[] row : weights) {
                for (int i = 0; i < inputs; i++) row[i] = (random.nextDouble() - 0.5) * Math.sqrt(12.0 / inputs);
            }
        }

        public double[] forward(double[] input) {
            this.input = input;
            double[] output = biases.clone();
            for (int o = 0; o < output.length; o++) {
                for (int i = 0; i < input.length; i++) output[o] += weights[o][i] * input[i];
            }
            return output;
        }

        public double[] backward(double[] gradient, double rate) {
            double[] below = new double[input.length];
            for (int o = 0; o < gradient.length; o++) {
                double[] row = weights[o];
                double step = gradient[o] * rate;
                for (int i = 0; i < row.length; i++) {
                    below[i] += row[i] * gradient[o];
                    row[i] -= step * input[i];
                }
                biases[o] -= step;
            }
            return below;
        }
    }

    static final class Softsign implements Layer {
        double[] input;

        public double[] forward(double[] input) {
            this.input = input;
            double[] output = new double[input.length];
            for (int i = 0; i < input.length; i++) output[i] = input[i] / (1 + Math.abs(input[i]));
            return output;
        }

        public double[] backward(double[] gradient, double rate) {
            for (int i = 0; i < gradient.length; i++) {
                double scale = 1 + Math.abs(input[i]);
                gradient[i] /= scale * scale;
            }
            return gradient;
        }
    }

    record Sample(double[] point, double label) {}

    static Sample[] spirals(int count) {
        Sample[] samples = new Sample[count];
        for (int i = 0; i < count; i++) {
            double radius = (i * 37 % count) / (double) count, label = i % 2 * 2 - 1;
            double x = StrictMath.cos(radius * 7), y = StrictMath.sin(radius * 7);
            samples[i] = new Sample(new double[] {label * radius * x, label * radius * y}, label);
        }
        return samples;
    }

    static long train(Sample[] samples) {
        Random random = new Random(3);
        Layer[] layers = {
            new Dense(2, 48, random), new Softsign(), new Dense(48, 48, random), new Softsign(),
            new Dense(48, 1, random),
        };
        double loss = 0;
        for (int epoch = 0; epoch < 20; epoch++) {
            loss = 0;
            for (Sample sample : samples) {
                double[] signal = sample.point();
                for (Layer layer : layers) signal = layer.forward(signal);
                signal[0] -= sample.label();
                loss += signal[0] * signal[0];
                for (int i = layers.length - 1; i >= 0; i--) signal = layers[i].backward(signal, 0.02);
            }
        }
        return Double.doubleToLongBits(loss);
    }

    public static void main(String[] args) {
        Sample[] samples = spirals(400);
        Harness.run(args, () -> train(samples));
    }
}
