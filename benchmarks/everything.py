"""Time every public function and command at three sizes, beside a peer: python benchmarks/everything.py [NAME ...]

Each case takes a scale of 1, 10 or 100, and returns our job and the peer's, or None where nothing does the same job.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import chaotic
import exponents
import generation
import learning
import numpy as np
import pandas as pd
import scipy.optimize
import scipy.signal
import scipy.spatial
from timing import print_header, print_row

import lagloop as ll
from lagloop.plot import style

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CASES = {}


def case(name, sizes, peer=""):
    return lambda function: CASES.setdefault(name, (function, sizes, peer))


def teacher(lags=61, activation="sin", **options):
    return ll.random_network(lags, gains=2.5, activation=activation, rng=3, **options)


def fourier(lags, units=3):
    return ll.build_network({"lags": lags, "wavenumbers": [7, 19, 29, 43][:units], "phases": 0.13, "ratio": 1.25})


def seasonal(size):
    t = np.arange(size)
    values = np.sin(t / 3.8) + 0.5 * np.sin(t / 26.7) + 0.2 * np.random.default_rng(0).standard_normal(size)
    return pd.Series(values, pd.date_range("2001", periods=size, freq="h"), name="level")


@case("Network, builders", "N = 70 x scale")
def _(scale):
    return lambda: (teacher(70 * scale, hidden=3), ll.Network(ll.fourier_weights(70 * scale, [[3, 7]]))), None


@case("generate", "93:3:1, 7,000 x scale steps", "plain Numba")
def _(scale):
    network, series = teacher(93, "tanh", hidden=3), np.ones(93 + 7_000 * scale)
    first, second = 2.5 * network.weights[0][:, ::-1], 2.5 * network.weights[1][0]
    return lambda: ll.generate(network, 7_000 * scale), lambda: generation.PLAIN["tanh"](first, second, series)


@case("lyapunov", "N = 61, 4 exponents, 1,500 x scale steps", "pynamicalsys")
def _(scale):
    return exponents.jobs(61, 4, 1_500 * scale)[:2]


@case("frequencies", "8 lines, 1,300 x scale values", "nafflib")
def _(scale):
    import nafflib

    series = np.cos(
        np.outer(np.arange(1_300 * scale), [0.31, 0.77, 1.13, 1.49, 1.97, 2.23, 2.61, 2.93])
    ) @ 0.7 ** np.arange(8)
    return lambda: ll.frequencies(series, count=8), lambda: nafflib.harmonics(series, num_harmonics=16, window_order=2)


@case("spectrum", "13,000 x scale values", "SciPy")
def _(scale):
    series = seasonal(13_000 * scale).to_numpy()
    return lambda: ll.spectrum(series), lambda: scipy.signal.periodogram(series, window="blackmanharris")


@case("correlation_sum", "3-D, 20 radii, 500 x scale points", "SciPy k-d tree")
def _(scale):
    points, radii = (
        np.lib.stride_tricks.sliding_window_view(chaotic.henon(500 * scale)[0], 3),
        np.geomspace(1e-3, 0.1, 20),
    )

    def peer():
        tree = scipy.spatial.cKDTree(points)
        return tree.count_neighbors(tree, radii, p=np.inf)

    return lambda: ll.correlation_sum(points, radii), peer


@case("correlation_dimension", "2,000 x scale values")
def _(scale):
    series = chaotic.henon(2_000 * scale)[0]
    return lambda: ll.correlation_dimension(series), None


@case("attractor, attractors", "N = 11, 35, 110; two starts")
def _(scale):
    return lambda: ll.attractors(teacher(round(11 * scale**0.5), "tanh"), starts=2), None


@case("cycle", "N = 23, 73, 230", "a set of windows")
def _(scale):
    network = teacher(round(23 * scale**0.5), "sign", zero_sum=True)
    weights = network.weights[0][0, ::-1]

    def peer():
        window, seen = np.ones(network.lags), set()
        while (key := window.tobytes()) not in seen:
            seen.add(key)
            window = np.append(window[1:], 1.0 if weights @ window >= 0 else -1.0)

    return lambda: ll.cycle(network, start=np.ones(network.lags)), peer


@case("theory.onset, closed_form_onsets", "N = 130 x scale")
def _(scale):
    network = fourier(130 * scale)
    return lambda: (ll.theory.onset(network), ll.theory.closed_form_onsets(network)), None


@case("theory.solve, locking", "3 modes, N = 130 x scale")
def _(scale):
    network = fourier(130 * scale)
    return lambda: ll.theory.solve(network), None


@case("theory.onsets, branches", "2 modes, N = 130, 411, 1,300; 5 gains")
def _(scale):
    network = fourier(round(130 * scale**0.5), 2)
    return lambda: (
        ll.theory.onsets(network),
        ll.theory.branches(network, network.gains[0] * np.linspace(0.7, 1, 5)),
    ), None


@case("theory.locking_map, locking_edges", "1, 9, 100 cells; the map alone")
def _(scale):
    overlaps = np.linspace(0.1, 0.8, int(scale**0.5))
    return lambda: ll.theory.locking_map(overlaps, overlaps), None


@case("theory series", "1, 2, 3 units")
def _(scale):
    units = len(str(scale))
    network = ll.build_network({"lags": 130, "wavenumbers": [7, 19, 29][:units], "gains": 0.14})
    return lambda: (
        ll.theory.bernoulli_series(network, [1] * units),
        ll.theory.bessel_series(network.replace(activation="sin"), [1] * units),
    ), None


@case("train, online", "48 pairs, N = 61, 900 x scale steps, one core", "plain Numba")
def _(scale):
    series = ll.generate([teacher()] * 48, 900 * scale).series
    students, plain = (
        [ll.random_network(61, gains=0.1, activation="sin", rng=seed) for seed in range(48)],
        learning.plain_loop(True),
    )
    return lambda: ll.train(students, series, target=0, threads=1), lambda: plain(np.full((48, 61), 0.01), series, 2.0)


@case("train, batch", "11:3:1, 300 x scale values, one start", "SciPy least_squares")
def _(scale):
    rule = ll.random_network(11, hidden=3, gains=[1.5, 1], activation=["tanh", "linear"], rng=3)
    series = ll.generate(rule, 300 * scale, noise=0.2).series
    student = rule.replace(weights=[matrix + 0.1 for matrix in rule.weights])
    inputs = np.lib.stride_tricks.sliding_window_view(series[:-1], 11)[:, ::-1].copy()

    def residuals(point):
        return np.tanh(inputs @ point[:33].reshape(3, 11).T) @ point[33:] - series[11:]

    def jacobian(point):
        values = np.tanh(inputs @ point[:33].reshape(3, 11).T)
        return np.hstack([(((1 - values**2) * point[33:])[:, :, None] * inputs[:, None]).reshape(-1, 33), values])

    start = np.append(1.5 * student.weights[0], student.weights[1])
    return lambda: ll.train(student, series, rule="batch", restarts=0), lambda: scipy.optimize.least_squares(
        residuals, start, jacobian, method="lm"
    )


@case("overlap, length and the errors", "N = 61, 400 x scale values")
def _(scale):
    network, series = teacher(), ll.generate(teacher(), 400 * scale).series
    return lambda: (
        ll.overlap(network, network),
        ll.length(network),
        ll.one_step_error(network, series),
        ll.prediction_error(network, series, 200 * scale),
    ), None


@case("learnability", "N = 61, 400 x scale values")
def _(scale):
    network = teacher(activation="tanh")
    series = ll.generate(network, 400 * scale, noise=0.01).series
    return lambda: ll.learnability(network, series), None


@case("teach", "N = 61, scale teachers")
def _(scale):
    return lambda: ll.teach([teacher()] * scale), None


@case("fit, seasonal", "300 x scale values")
def _(scale):
    series = seasonal(300 * scale)
    return lambda: ll.fit(series), None


@case("fit, chaotic", "300 x scale values")
def _(scale):
    series = chaotic.flow("Rossler", 300 * scale, 15)[0]
    return lambda: ll.fit(series), None


@case("Model.forecast", "7 x scale steps", "statsmodels AutoReg")
def _(scale):
    from statsmodels.tsa.ar_model import AutoReg

    series = seasonal(700).to_numpy()
    model, peer = ll.fit(series), AutoReg(series, 48).fit()
    return lambda: model.forecast(7 * scale), lambda: peer.get_prediction(700, 699 + 7 * scale).conf_int(0.1)


@case("Model.sample", "70 steps, 30 x scale paths")
def _(scale):
    model = ll.fit(seasonal(700))
    return lambda: model.sample(70, 30 * scale), None


@case("backtest, write_report, save, load", "130 x scale values")
def _(scale):
    model = ll.fit(seasonal(130 * scale))
    return lambda: (model.save("model"), ll.write_report(ll.load("model"), "page.html")), None


@case("forecast_many", "scale series of 130 values")
def _(scale):
    return lambda: ll.forecast_many(dict.fromkeys(range(scale), seasonal(130)), 7), None


@case("read_series, read_table", "1,300 x scale dated rows", "pandas, told the format")
def _(scale):
    seasonal(1_300 * scale).to_csv("series.csv")
    return lambda: ll.read_series("series.csv"), lambda: pd.read_csv("series.csv", index_col=0, parse_dates=True)


@case("sweep, load_sweep", "1,300 x scale cheap cells")
def _(scale):
    return lambda: ll.sweep(lambda a: {"square": a * a}, {"a": range(1_300 * scale)}), None


@case("sweep_networks", "13 x scale gains, 130:3:1")
def _(scale):
    return lambda: ll.sweep_networks({"lags": 130, "hidden": 3}, {"gains": np.linspace(1, 3, 13 * scale)}), None


@case("plot", "three panels, 1,300 x scale values")
def _(scale):
    series = seasonal(1_300 * scale).to_numpy()

    def draw():
        figure, axes = style.panels(3)
        for function, ax in zip((ll.plot.series, ll.plot.return_map, ll.plot.spectrum), axes):
            function(series, ax=ax)
        style.save(figure, "plot.png")

    return draw, None


def best_seconds(job):
    """The best of as many runs as fit in half a second, after a first that compiles and loads."""
    times = []
    while sum(times[1:]) < 0.5:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(seconds):
    return (
        f"{seconds * 1e6:.0f} µs"
        if seconds < 1e-3
        else f"{seconds * 1e3:.3g} ms"
        if seconds < 1
        else f"{seconds:.2g} s"
    )


def functions(wanted):
    print_header("Function", "Input", "Scale 1", "10", "100", "Peak MB at 100", "Peer", "Times as fast")
    for name, (build, sizes, peer_name) in CASES.items():
        if not wanted or any(word in name for word in wanted):
            times, ratios = [], []
            for scale in (1, 10, 100):
                ours, peer = build(scale)
                times.append(best_seconds(ours))
                ratios += [f"{best_seconds(peer) / times[-1]:.1f}"] if peer else []
            print_row(name, sizes, *map(duration, times), f"{peak_megabytes(ours):.0f}", peer_name, ", ".join(ratios))


def run_process(arguments, **environment):
    """Wall time and peak memory in MB. A small launcher keeps this process's own memory out of the count."""
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)"
    )
    command = [sys.executable, "-c", launcher, sys.executable, *arguments]
    return tuple(
        map(
            float, subprocess.run(command, env=os.environ | environment, capture_output=True, check=True).stdout.split()
        )
    )


def commands():
    for size in (3_000, 1_000_000):
        seasonal(size).to_csv(f"{size}.csv")
    lines = {
        "--help": 3,
        "forecast sunspots.csv": 3,
        "forecast sunspots.csv --report page.html": 1,
        "forecast 3000.csv": 1,
        "forecast 1000000.csv": 1,
        "generate chaotic_teacher.toml": 2,
        "generate chaotic_teacher.toml --steps 1000000": 1,
        "analyze three_oscillators.toml": 1,
        "learn chaotic_teacher.toml": 2,
        "sweep locking_sweep.toml": 1,
        "sweep regime_sweep.toml": 1,
    }

    def measure(line, **environment):
        words = [str(EXAMPLES / word) if (EXAMPLES / word).exists() else word for word in line.split()]
        return run_process(["-m", "lagloop", *words], **environment)

    rows = {"`import lagloop`": min(run_process(["-c", "import lagloop"]) for _ in range(3))}
    rows["`lagloop forecast sunspots.csv`, first ever run"] = measure(
        "forecast sunspots.csv", NUMBA_CACHE_DIR=os.path.abspath("cold")
    )
    rows |= {f"`lagloop {line}`": min(measure(line) for _ in range(repeats)) for line, repeats in lines.items()}
    print_header("Command", "Time", "Peak MB")
    for name, (seconds, memory) in rows.items():
        print_row(name, duration(seconds), f"{memory:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if sys.argv[1:] != ["commands"]:
            functions(sys.argv[1:])
        if sys.argv[1:] in ([], ["commands"]):
            commands()
