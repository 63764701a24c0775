"""Inputs and channels: python benchmarks/systems.py engine|plants|flows|spectrum|scaling

The plants are simulated here from their equations, each with its own length, units and noise.
"""

import math
import sys
import time

import chaotic
import numba
import numpy as np
import peers
from forecasting import geometric_mean, show, swept, timed, track
from scipy.signal import butter, lfilter
from timing import best_times, print_header, print_row

import lagloop as ll


@numba.njit(fastmath=True)
def plain_loop(first, second, series, inputs, lags, input_lags):
    """`first` runs over the flattened window and then the flattened inputs, both oldest first."""
    channels, state, hidden = series.shape[1], lags * series.shape[1], np.empty(len(first))
    for t in range(lags, len(series)):
        window, read = series[t - lags : t].ravel(), inputs[t - lags : t - lags + input_lags].ravel()
        for unit in range(len(first)):
            field = 0.0
            for column in range(state):
                field += first[unit, column] * window[column]
            for column in range(len(read)):
                field += first[unit, state + column] * read[column]
            hidden[unit] = math.tanh(field)
        for channel in range(channels):
            total = 0.0
            for unit in range(len(first)):
                total += second[channel, unit] * hidden[unit]
            series[t, channel] = total


def engine():
    print_header("Orbits", "Network", "lagloop, ns per step", "Plain Numba", "Ratio")
    random = np.random.default_rng(0)
    shapes = [(2, 1, 1, 3, 3), (4, 1, 1, 40, 16), (17, 1, 3, 9, 8), (300, 1, 2, 120, 5)]
    shapes += [(1, 2, 0, 0, 3), (3, 3, 0, 0, 12), (9, 7, 0, 0, 30), (4, 32, 0, 0, 40), (6, 4, 4, 7, 14)]
    for shape in shapes:
        network = random_system(random, *shape)
        for orbits in (1, 48):
            steps = 240_000 // orbits
            times = best_times(*engine_jobs(network, orbits, steps, random), repeats=3)
            own, other = np.array(times) * 1e9 / (orbits * steps)
            print_row(orbits, network.architecture, f"{own:,.1f}", f"{other:,.1f}", f"{other / own:.1f}x")


def random_system(random, lags, channels, inputs, input_lags, units):
    width = lags * channels + inputs * input_lags
    weights = [random.normal(0, width**-0.5, (units, width)), random.normal(0, units**-0.5, (channels, units))]
    return ll.Network(weights, activation=["tanh", "linear"], gains=(1.5, 1), inputs=inputs, input_lags=input_lags or 1)


def engine_jobs(network, orbits, steps, random):
    """Ours and the plain loop, once they are seen to agree."""
    window = network.window
    starts = random.uniform(-1, 1, (orbits, *window.shape))
    inputs = random.standard_normal((steps + max(window.input_lags - 1, 0), window.inputs))
    first = np.hstack([part[:, ::-1].reshape(len(part), -1) for part in window.split(1.5 * network.weights[0])])
    earlier = len(inputs) - steps
    driving = {"inputs": inputs[earlier:], "earlier_inputs": inputs[:earlier]} if window.inputs else {}

    def plain():
        series = np.empty((orbits, window.lags + steps, window.channels))
        series[:, : window.lags] = starts.reshape(orbits, window.lags, -1)
        for orbit in series:
            plain_loop(first, network.weights[1].copy(), orbit, inputs, window.lags, window.input_lags)
        return series[:, window.lags :]

    def ours():
        return ll.generate(network, steps, start=starts, threads=1, **driving).series

    np.testing.assert_allclose(ours()[:, :9].ravel(), plain()[:, :9].ravel(), atol=1e-9)
    return ours, plain


def held(random, size, hold, count=1):
    return np.repeat(random.uniform(-1, 1, (size // hold + 1, count)), hold, axis=0)[:size]


def smooth(random, size, cutoff):
    values = lfilter(*butter(3, cutoff), random.standard_normal(size))
    return values[:, None] / values.std()


def integrated(rate, start, inputs, step, observe=lambda state: state[:1]):
    state, outputs = np.array(start, float), []
    for row in inputs:
        outputs.append(observe(state))
        for _ in range(4):
            state = state + step / 4 * np.array(rate(state + step / 8 * np.array(rate(state, row)), row))
    return np.array(outputs)


def stiff_spring(random, size):
    force = smooth(random, size, 0.3)
    return integrated(lambda x, u: (x[1], u[0] - 0.3 * x[1] - x[0] - 0.4 * x[0] ** 3), (0, 0), force, 0.4), force


def late_valve(random, size):
    opening = held(random, size, 11)
    return lfilter([0] * 23 + [0.12], [1, -0.88], np.sign(opening) * opening**2, axis=0), opening


def filter_then_limit(random, size):
    drive = random.standard_normal((size, 1))
    slow = lfilter([1], [1, -0.97], drive, axis=0)
    return np.tanh(1.3 * slow / slow.std()), drive


def draining_tanks(random, size):
    pump = 0.6 + 0.4 * held(random, size, 35)

    def rate(x, u):
        upper, lower = np.sqrt(np.maximum(x, 0))
        return u[0] - upper, upper - 0.9 * lower

    return integrated(rate, (0.4, 0.4), pump, 0.12, lambda x: x[1:]), pump


def reactor(random, size):
    """Concentration and temperature, under feed and cooling."""
    inputs = held(random, size, 25, 2)

    def rate(x, u):
        reaction = 0.08 * (1 - x[0]) * np.exp(x[1] / (1 + x[1] / 20))
        return reaction - (1 + 0.3 * u[0]) * x[0], 4 * reaction - (1.3 + 0.3 * u[0]) * x[1] + 0.9 * u[1]

    return integrated(rate, (0.1, 0.4), inputs, 0.2, lambda x: x), inputs


def disturbed_room(random, size):
    """Its third input does nothing."""
    inputs = np.hstack([held(random, size, 20), smooth(random, size, 0.02), smooth(random, size, 0.1)])
    heat = np.maximum(inputs[:, :1], 0) * 2 + 0.4 * inputs[:, 1:2] + 0.5 * random.standard_normal((size, 1))
    return lfilter([0, 0.05], [1, -0.95], heat, axis=0), inputs


def resonances(random, size):
    drive = random.standard_normal((size, 1))
    poles = np.poly(
        [radius * np.exp(sign * 1j * angle) for radius, angle in ((0.98, 0.4), (0.96, 1.1)) for sign in (1, -1)]
    )
    return lfilter([0, 1, 0.4], poles.real, drive, axis=0), drive


def bilinear(random, size):
    inputs, values = held(random, size, 6, 2), np.zeros((size, 1))
    for t in range(1, size):
        values[t] = (0.7 + 0.25 * inputs[t - 1, 1]) * values[t - 1] + inputs[t - 1, 0]
    return values, inputs


# With the rows to fit, and the measurement noise in standard deviations.
PLANTS = {
    stiff_spring: (7_000, 0.003),
    late_valve: (1_300, 0.03),
    filter_then_limit: (3_300, 0.02),
    draining_tanks: (900, 0.02),
    reactor: (2_400, 0.01),
    disturbed_room: (1_900, 0.05),
    resonances: (450, 0.1),
    bilinear: (260, 0.02),
}
FIRST_VALUES = 30


def plant(name, seed):
    make, (size, noise) = next(pair for pair in PLANTS.items() if pair[0].__name__ == name)
    random = np.random.default_rng([seed, size])
    values, inputs = make(random, size + 1_500)
    values = values + noise * values.std(axis=0) * random.standard_normal(values.shape)
    values, inputs = (10 ** random.uniform(-2, 3) * (one + random.uniform(-5, 5)) for one in (values, inputs))
    ll.fit(values[:60], inputs=inputs[:60], hidden=0)  # load the kernels outside the timing
    model, cpu = timed(lambda: ll.fit(values[:size], inputs=inputs[:size]))
    history, later, truth = (
        values[size + 100 :][:FIRST_VALUES],
        inputs[size + 100 :],
        values[size + 100 + FIRST_VALUES :],
    )
    made = model.forecast(history=history, inputs=later)
    simulated, lower, upper = (one.reshape(truth.shape) for one in (made.values, made.lower, made.upper))

    def error(path):
        return np.mean(np.sqrt(np.mean((path - truth) ** 2, axis=0)) / values.std(axis=0))

    origins = np.arange(size, size + 1_400, 70)
    ahead = [model.forecast(12, history=values[:at], inputs=inputs) for at in origins]
    inside = [
        (one.lower.ravel() <= values[at : at + 12].ravel()) & (values[at : at + 12].ravel() <= one.upper.ravel())
        for one, at in zip(ahead, origins)
    ]
    return {
        "rows": size,
        "noise": noise,
        "error": error(simulated),
        "arx_error": error(peers.arx(values[:size], inputs[:size])(history, later)),
        "coverage": np.mean((lower <= truth) & (truth <= upper)),
        "coverage_12_ahead": np.mean(inside),
        "warned": np.mean([bool(one.warnings) for one in (made, *ahead)]),
        "inputs_used": sum(one.used for one in model.diagnosis.inputs),
        "cpu": cpu,
    }


def plants(seed=0):
    table = swept(lambda name: plant(name, int(seed)), "name", [make.__name__ for make in PLANTS])
    show(table)
    print(f"\nError over ARX's: {geometric_mean(table.error / table.arx_error):.2f}")


def flows():
    names = ["Rossler", "Rucklidge", "Thomas", "Sprott B", "Burke-Shaw", "Shimizu-Morioka"]
    for noise in (0.0, 0.01):

        def measure(name, noise=noise):
            truth, exponent = chaotic.flow(name, 9_000, 26, slice(None))
            return track(truth, exponent, noise, 4_000, 3_000, against_peer=True)

        show(table := swept(measure, "name", names))
        ratios = (geometric_mean(table[ours] / table[f"esn_{ours}"]) for ours in ("valid", "cpu"))
        print("\nNoise {}: {:.2f} of the echo-state network's valid time, in {:.2f} of its CPU".format(noise, *ratios))


def spectrum():
    """Lorenz's system has the exponents 0.906, 0 and -14.57."""
    print_header("Noise", "Step", "First exponent", "Second", "Dimension")
    for seed, (noise, step) in enumerate([(0.01, 0.02), (0.01, 0.03), (0.03, 0.025)]):
        random = np.random.default_rng(seed)
        still = np.zeros((4_500, 1))
        rate = lambda x, _: (10 * (x[1] - x[0]), x[0] * (28 - x[2]) - x[1], x[0] * x[1] - 8 / 3 * x[2])  # noqa: E731
        truth = integrated(rate, random.normal(5, 1, 3), np.repeat(still, 2, axis=0), step / 2, lambda x: x)[1_000::2]
        found = ll.fit(truth + noise * truth.std(axis=0) * random.standard_normal(truth.shape)).diagnosis
        print_row(noise, step, *(f"{value:.3f}" for value in (*found.exponents[:2] / step, found.dimension)))


def scaling():
    print_header("Channels", "Fit, CPU s", "Over the square of the channels, ms")
    ll.fit(np.random.default_rng(0).standard_normal((99, 2)))
    for channels in (2, 4, 8, 16, 32):
        values = np.random.default_rng(channels).standard_normal((2_000, channels))
        for t in range(1, len(values)):
            values[t] += 0.5 * values[t - 1] + 0.4 * np.roll(values[t - 1], 1)
        start = time.process_time()
        ll.fit(values, threads=1)
        print_row(channels, f"{(cpu := time.process_time() - start):.1f}", f"{1e3 * cpu / channels**2:.0f}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (engine, plants, flows, spectrum, scaling)}
    jobs[sys.argv[1]](*sys.argv[2:])
