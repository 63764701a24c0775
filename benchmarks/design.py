"""`design` on random requests, judged by `generate` and `frequencies`: python benchmarks/design.py [SEED]"""

import sys
import time

import numpy as np

import lagloop as ll

REQUESTS = 30  # of each kind
STARTS = (None, None, 1e-8, 1e-3, 1e-3, 1e-2, 0.1)  # standard deviations; None is the default start
LINES = ("plain", "close", "comb", "unequal", "large", "at the ends", "rational", "harmonics")
WAVEFORMS = ("square", "sawtooth", "pulse", "few harmonics", "noise")


def random_lines(kind, random):
    count = random.integers(2 if kind in ("close", "comb") else 1, 9)
    frequencies, amplitudes = random.uniform(0.005, 0.495, count), random.uniform(0.1, 1, count)
    match kind:
        case "close":
            frequencies = random.uniform(0.02, 0.4) + np.cumsum(10 ** random.uniform(-3.5, -2.3, count))
        case "comb":
            frequencies = random.uniform(0.02, 0.3) + np.arange(count) * 10 ** random.uniform(-3, -1.7)
        case "unequal":
            amplitudes = 10 ** random.uniform(-4, 0, count)
        case "large":
            amplitudes = 10 ** random.uniform(0, 3, count)
        case "at the ends":
            frequencies[[0, -1]] = [0, 0.5] + 10 ** random.uniform(-3.7, -2, 2) * [1, -1]
        case "rational":
            period = random.integers(2 * count + 1, 40)
            frequencies = random.choice(np.arange(1, period // 2 + 1), count, replace=False) / period
        case "harmonics":
            frequencies = random.uniform(0.003, 0.49 / count) * np.arange(1, count + 1)
    order = frequencies.argsort()
    return {"frequencies": frequencies[order], "amplitudes": amplitudes[order]}


def random_waveform(kind, random):
    period = int(10 ** random.uniform(0.7, 2.6))
    phase = (np.arange(period) / period + random.uniform()) % 1
    harmonics = random.choice(np.arange(1, 9), (3, 1), replace=False)
    shape = {
        "square": np.tanh(random.uniform(2, 40) * (np.sin(2 * np.pi * phase) - random.uniform(-0.6, 0.6))),
        "sawtooth": phase,
        "pulse": np.exp(-(((phase - 0.5) / max(random.uniform(0.005, 0.08), 0.6 / period)) ** 2)),
        "few harmonics": random.normal(size=3) @ np.cos(2 * np.pi * (harmonics * phase + random.random((3, 1)))),
        "noise": random.normal(size=period),
    }[kind]
    return {"waveform": 10 ** random.uniform(-2, 2) * (shape + random.choice([0, random.normal(0, 10)]))}


def line_errors(series, frequencies, amplitudes):
    found = ll.frequencies(series, count=len(frequencies))
    if len(found.frequencies) < len(frequencies):
        return np.inf, np.inf
    order = found.frequencies.argsort()
    return np.abs(found.frequencies[order] - frequencies).max(), np.abs(found.amplitudes[order] / amplitudes - 1).max()


def waveform_errors(series, waveform):
    periods = series[: 3 * len(waveform)].reshape(3, -1)
    squares = (np.mean((periods - np.roll(waveform, shift)) ** 2) for shift in range(len(waveform)))
    return (np.sqrt(min(squares)) / waveform.std(),)


def orbits(network, random):
    """From each start, and then after a kick as large as the motion."""
    options = {"steps": max(8 * network.lags, 4_000), "transient": 40 * network.lags, "rng": random}
    for size in STARTS:
        run = ll.generate(network, start=size and random.normal(0, size, network.lags), **options)
        yield run.series
    yield ll.generate(network, start=random.normal(run.window, run.series.std()), **options).series


def report(kind, requests, errors_of, limits, random):
    seconds, errors = [], []
    for request in requests:
        began = time.process_time()
        try:
            network = ll.design(**request)
        except ll.InputError as error:
            print(" ", error)
            continue
        seconds.append(time.process_time() - began)
        errors += [errors_of(series, **request) for series in orbits(network, random)]
    misses = np.count_nonzero((np.array(errors) > limits).any(axis=1))
    worst = ", ".join(f"{error:.0e}" for error in np.max(errors, axis=0))
    print(
        f"{kind:<14}{len(seconds)} designed, {misses} of {len(errors)} orbits miss, worst errors {worst}; "
        f"median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s"
    )


if __name__ == "__main__":
    random = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)
    ll.design([0.001])  # compiles
    for kind in LINES:
        report(kind, [random_lines(kind, random) for _ in range(REQUESTS)], line_errors, (1e-5, 0.01), random)
    for kind in WAVEFORMS:
        report(kind, [random_waveform(kind, random) for _ in range(REQUESTS)], waveform_errors, (0.02,), random)
