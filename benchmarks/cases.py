"""A job for each public function, at a scale k of 1, 10 or 100.

A case with a `peer`, which does the same job, or a `baseline`, which does a simpler or another one, returns both jobs.
"""

from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import chaotic
import exponents
import generation
import learning
import numpy as np
import pandas as pd
import peers
import scipy.optimize
import scipy.signal
import scipy.spatial
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

import lagloop as ll
from lagloop.plot import style

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CASES = []


class Case(NamedTuple):
    name: str
    sizes: str
    build: Callable
    kind: str | None
    other: str


def case(name, sizes, *, peer="", baseline=""):
    kind = "peer" if peer else "baseline" if baseline else None
    return lambda build: CASES.append(Case(name, sizes, build, kind, peer or baseline))


def alone(name, sizes, arguments):
    """A case with nothing beside it, for the function of that name and the `arguments` of a scale."""
    case(name, sizes)(lambda k: partial(attrgetter(name)(ll), *arguments(k)))


def teacher(lags=61, activation="sin", **options):
    return ll.random_network(lags, gains=2.5, activation=activation, rng=3, **options)


def fourier(lags, units=3):
    return ll.build_network({"lags": lags, "wavenumbers": [7, 19, 29, 43][:units], "phases": 0.13, "ratio": 1.25})


def seasonal(size):
    t = np.arange(size)
    values = np.sin(t / 3.8) + 0.5 * np.sin(t / 26.7) + 0.2 * np.random.default_rng(0).standard_normal(size)
    return pd.Series(values, pd.date_range("2001", periods=size, freq="h"), name="level")


@cache
def model(size):
    return ll.fit(seasonal(size))


def plain_orbit(network, series):
    """Fill `series` after its first window, with the plain Numba loop."""
    first, *second = (gain * matrix for gain, matrix in zip(network.gains, network.weights))
    generation.PLAIN[network.activation[0]](first[:, ::-1].copy(), np.ravel(second), series)
    return series[network.lags :]


# Networks and their dynamics

alone("Network", "N = 70k", lambda k: [teacher(70 * k, hidden=3).weights])
alone("random_network", "N = 70k", lambda k: [70 * k])
alone("fourier_weights", "N = 70k", lambda k: [70 * k, [3, [7, 11]]])
alone("build_network", "N = 130k, with a ratio", lambda k: [{"lags": 130 * k, "wavenumbers": [7, 19], "ratio": 1.2}])
alone("attractor", "N = 11, 35, 110", lambda k: [teacher(round(11 * k**0.5), "tanh")])


@case("attractors", "N = 35, 2k starts")
def _(k):
    return lambda: ll.attractors(teacher(35, "tanh"), starts=2 * k)


@case("generate", "93:3:1, 7,000k steps", peer="plain Numba")
def _(k):
    network = teacher(93, "tanh", hidden=3)
    return lambda: ll.generate(network, 7_000 * k), lambda: plain_orbit(network, np.ones(93 + 7_000 * k))


@case("lyapunov", "N = 61, 4 exponents, 1,500k steps", peer="pynamicalsys")
def _(k):
    return exponents.jobs(61, 4, 1_500 * k)[:2]


@case("frequencies", "8 lines, 1,300k values", peer="nafflib")
def _(k):
    import nafflib

    angles = np.outer(np.arange(1_300 * k), [0.31, 0.77, 1.13, 1.49, 1.97, 2.23, 2.61, 2.93])
    series = np.cos(angles) @ 0.7 ** np.arange(8)
    return lambda: ll.frequencies(series, count=8), lambda: nafflib.harmonics(series, num_harmonics=16, window_order=2)


@case("spectrum", "13,000k values", peer="SciPy")
def _(k):
    series = seasonal(13_000 * k).to_numpy()
    return lambda: ll.spectrum(series), lambda: scipy.signal.periodogram(series, window="blackmanharris")


def tree_counts(points, radii):
    tree = scipy.spatial.cKDTree(points)
    return tree.count_neighbors(tree, radii, p=np.inf)


@case("correlation_sum", "3-D, 20 radii, 500k points", peer="SciPy k-d tree")
def _(k):
    points, radii = sliding_window_view(chaotic.henon(500 * k)[0], 3), np.geomspace(1e-3, 0.1, 20)
    return lambda: ll.correlation_sum(points, radii), lambda: tree_counts(points, radii)


@case("correlation_dimension", "200k values", peer="a k-d tree per embedding")
def _(k):
    series = chaotic.henon(200 * k)[0]
    found = ll.correlation_dimension(series)
    embeddings = [sliding_window_view(series, 1 + depth) for depth in range(len(found.sums))]
    return lambda: ll.correlation_dimension(series), lambda: [tree_counts(one, found.radii) for one in embeddings]


@case("cycle", "N = 23, 73, 230; 16 networks", peer="a set of windows")
def _(k):
    lags = round(23 * k**0.5)
    networks = [ll.random_network(lags, activation="sign", zero_sum=True, rng=seed) for seed in range(16)]
    start = np.sign(np.random.default_rng(0).standard_normal(lags))

    def peer():
        for network in networks:
            weights, window, seen = network.weights[0][0, ::-1], start, set()
            while (key := window.tobytes()) not in seen:
                seen.add(key)
                window = np.append(window[1:], 1.0 if weights @ window >= 0 else -1.0)

    return lambda: [ll.cycle(network, start=start) for network in networks], peer


# Theory


@case("theory.onset", "N = 13, 41, 130", peer="bisection on NumPy's roots")
def _(k):
    network = teacher(round(13 * k**0.5), "tanh")

    def excess(gain):
        return np.abs(np.roots(np.append(1.0, -gain * network.weights[0][0]))).max() - 1

    return lambda: ll.theory.onset(network), lambda: scipy.optimize.brentq(excess, 0.01, 3.0)


@case("theory.solve", "3 modes, N = 130k", baseline="plain Numba, one start, 100 windows")
def _(k):
    network = fourier(130 * k)
    series = np.random.default_rng(0).uniform(-1, 1, 101 * network.lags)
    return lambda: ll.theory.solve(network), lambda: plain_orbit(network, series)


def expanded(k, activation):
    units = len(str(k))
    description = {"lags": 130, "wavenumbers": [7, 19, 29][:units], "gains": 0.14, "activation": activation}
    return ll.build_network(description), [1] * units


alone("theory.closed_form_onsets", "N = 130k", lambda k: [fourier(130 * k)])
alone("theory.with_gain", "N = 130k", lambda k: [fourier(130 * k), 0.1])
alone("theory.onsets", "2 modes, N = 130k", lambda k: [fourier(130 * k, 2)])
alone("theory.branches", "2 modes, 1 + k gains", lambda k: [fourier(130, 2), np.linspace(0.1, 0.16, 1 + k)])
alone("theory.bernoulli_series", "1, 2, 3 units", lambda k: expanded(k, "tanh"))
alone("theory.bessel_series", "1, 2, 3 units", lambda k: expanded(k, "sin"))
alone("theory.locking", "N = 100k", lambda k: [ll.theory.overlapping_network(0.3, 0.4, lags=100 * k)])
alone("theory.locking_map", "1, 9, 100 cells", lambda k: [np.linspace(0.1, 0.8, int(k**0.5))] * 2)
case("theory.overlapping_network", "N = 100k")(lambda k: lambda: ll.theory.overlapping_network(0.3, 0.4, lags=100 * k))
case("theory.locking_edges", "N = 100k")(lambda k: lambda: ll.theory.locking_edges(lags=100 * k))


# Learning


@case("train", "online, 48 pairs, N = 61, 2,000k steps, one core", peer="plain Numba")
def _(k):
    series, plain = ll.generate([teacher()] * 48, 2_000 * k).series, learning.plain_loop(True)
    students = [ll.random_network(61, gains=0.1, activation="sin", rng=seed) for seed in range(48)]
    return lambda: ll.train(students, series, target=0, threads=1), lambda: plain(np.full((48, 61), 0.01), series, 2.0)


@case("train", "batch, 11:3:1, 1,000k values, one start", peer="SciPy least_squares")
def _(k):
    rule = ll.random_network(11, hidden=3, gains=[1.5, 1], activation=["tanh", "linear"], rng=3)
    series = ll.generate(rule, 1_000 * k, noise=0.2).series
    student = rule.replace(weights=[matrix + 0.1 for matrix in rule.weights])
    inputs = sliding_window_view(series[:-1], 11)[:, ::-1].copy()

    def residuals(point):
        return np.tanh(inputs @ point[:33].reshape(3, 11).T) @ point[33:] - series[11:]

    def jacobian(point):
        values = np.tanh(inputs @ point[:33].reshape(3, 11).T)
        return np.hstack([(((1 - values**2) * point[33:])[:, :, None] * inputs[:, None]).reshape(-1, 33), values])

    start = np.append(1.5 * student.weights[0], student.weights[1])
    peer = partial(scipy.optimize.least_squares, residuals, start, jacobian, method="lm")
    return lambda: ll.train(student, series, rule="batch", restarts=0), peer


@case("one_step_error", "61:3:1, 4,000k values", peer="NumPy, by convolution")
def _(k):
    network, series = teacher(hidden=3), ll.generate(teacher(), 4_000 * k).series
    first, second = (2.5 * matrix for matrix in network.weights)

    def peer():
        values = np.sin([np.convolve(series[:-1], row, "valid") for row in first])
        return np.abs(np.sin(second[0] @ values) - series[61:]).mean()

    return lambda: ll.one_step_error(network, series), peer


@case("prediction_error", "N = 61, 200k steps, 61 starts", peer="plain Numba")
def _(k):
    network, series = teacher(), ll.generate(teacher(), 400 * k).series
    stretches = sliding_window_view(series, 61 + 200 * k)[:61]
    return (
        lambda: ll.prediction_error(network, series, 200 * k),
        lambda: np.mean([np.abs(plain_orbit(network, row.copy()) - row[61:]) for row in stretches], axis=0),
    )


def noisy_lesson(k):
    network = teacher(activation="tanh")
    return network, ll.generate(network, 400 * k, noise=0.01).series


alone("overlap", "61k:3:1", lambda k: [teacher(61 * k, hidden=3)] * 2)
alone("length", "61k:3:1", lambda k: [teacher(61 * k, hidden=3)])
alone("learnability", "N = 61, 400k values", noisy_lesson)
alone("teach", "N = 61, k teachers", lambda k: [[teacher()] * k])


# Forecasting


@case("fit", "chaotic, 2,000; 6,300; 20,000 values; effort 0.3, one core", peer="reservoirpy, tuned")
def _(k):
    series = chaotic.flow("Rucklidge", round(2_000 * k**0.5))[0]

    def peer():
        with threadpool_limits(1):
            peers.echo_state(series)

    return lambda: ll.fit(series, effort=0.3, threads=1), peer


alone("fit", "chaotic, 300k values", lambda k: [chaotic.flow("Rucklidge", 300 * k)[0]])


@case("fit", "seasonal, 300k values", baseline="statsmodels AutoReg, told the period, tuned")
def _(k):
    series = seasonal(300 * k).to_numpy()
    return lambda: ll.fit(series), lambda: peers.autoregression(series, 24, 48)


@case("Model.forecast", "7k steps", peer="statsmodels AutoReg")
def _(k):
    from statsmodels.tsa.ar_model import AutoReg

    ours, peer = model(700), AutoReg(seasonal(700).to_numpy(), 48).fit()
    return lambda: ours.forecast(7 * k), lambda: peer.get_prediction(700, 699 + 7 * k).conf_int(0.1)


@case("Model.sample", "70 steps, 30k paths", peer="statsmodels ARIMA")
def _(k):
    from statsmodels.tsa.arima.model import ARIMA

    ours, peer = model(700), ARIMA(seasonal(700).to_numpy(), order=(24, 0, 0)).fit(method="yule_walker")
    return lambda: ours.sample(70, 30 * k), lambda: peer.simulate(70, repetitions=30 * k, anchor="end")


alone("backtest", "130k values, 12 steps", lambda k: [seasonal(130 * k), 12])
alone("Model.check", "100k values", lambda k: [model(700), seasonal(100 * k)])
alone("forecast_many", "k series of 130 values", lambda k: [dict.fromkeys(range(k), seasonal(130)), 7])
alone("write_report", "130k values", lambda k: [model(130 * k), "page.html"])
alone("Model.save", "130k values", lambda k: [model(130 * k), f"{k}.lagloop"])


@case("load", "130k values")
def _(k):
    model(130 * k).save("model")
    return lambda: ll.load("model")


# Files and sweeps


@case("read_series", "1,300k dated rows", baseline="pandas, finding only the delimiter")
def _(k):
    seasonal(1_300 * k).to_csv("series.csv")
    peer = partial(pd.read_csv, "series.csv", sep=None, engine="python", index_col=0, parse_dates=True)
    return lambda: ll.read_series("series.csv"), lambda: peer().asfreq("h")


@case("read_table", "1,300k dated rows", baseline="pandas, told the format")
def _(k):
    seasonal(1_300 * k).to_csv("series.csv")
    peer = partial(pd.read_csv, "series.csv", parse_dates=[0])
    return lambda: ll.read_table("series.csv"), peer


@case("read_network", "70k weights")
def _(k):
    Path("network.toml").write_text(f"weights = {teacher(70 * k).weights[0][0].tolist()}")
    return lambda: ll.read_network("network.toml")


def square(a):
    return {"square": a * a}


@case("sweep", "1,300k cheap cells", peer="joblib")
def _(k):
    from joblib import Parallel, delayed

    cells = range(1_300 * k)
    return lambda: ll.sweep(square, {"a": cells}), lambda: Parallel(-1)(map(delayed(square), cells))


@case("load_sweep", "1,300k cells")
def _(k):
    ll.sweep(square, {"a": range(1_300 * k)}, store=f"{k}.zarr")
    return lambda: ll.load_sweep(f"{k}.zarr").load()


@case("sweep_networks", "13k gains, 130:3:1, 39,000 steps", baseline="plain Numba on one core")
def _(k):
    gains, series = np.linspace(1, 3, 13 * k), np.ones(130 + 39_000)
    return (
        lambda: ll.sweep_networks({"lags": 130, "hidden": 3}, {"gains": gains}, transient=26_000, steps=13_000),
        lambda: [plain_orbit(ll.random_network(130, hidden=3, gains=gain, rng=0), series).std() for gain in gains],
    )


# Pictures


def picture(name, sizes, arguments):
    """Draw, and save as PNG."""

    def draw(*given):
        figure, (ax,) = style.panels()
        getattr(ll.plot, name)(*given, ax=ax)
        style.save(figure, "plot.png")

    case(f"plot.{name}", sizes)(lambda k: partial(draw, *arguments(k)))


def cells(k):
    return ll.sweep(lambda a, b: {"product": a * b}, {"a": range(13 * k), "b": range(10)})["product"]


for drawn in ("series", "return_map", "spectrum"):
    picture(drawn, "1,300k values", lambda k: [seasonal(1_300 * k).to_numpy()])
picture("architecture", "13k:3:1", lambda k: [teacher(13 * k, hidden=3)])
picture("bifurcation", "1 + k gains", lambda k: [ll.theory.branches(fourier(130, 2), np.linspace(0.1, 0.16, 1 + k))])
picture("lyapunov_spectrum", "3k exponents", lambda k: [-np.arange(3.0 * k)])
picture("learning", "1,000k examples", lambda k: [ll.teach([teacher()], steps=1_000 * k, target=0)[0].training])
picture("quartiles", "100 by 10k", lambda k: [np.arange(100), np.random.default_rng(0).random((100, 10 * k))])
picture("check", "100k values", lambda k: [model(700).check(seasonal(100 * k))])
picture("forecast", "70k steps", lambda k: [model(700).forecast(70 * k)])
picture(
    "response",
    "300k values",
    lambda k: [ll.fit(np.roll(noise := seasonal(300 * k).to_numpy(), 2), inputs=noise, hidden=0)],
)
picture("influence", "300k by 3 values", lambda k: [ll.fit(np.random.default_rng(0).random((300 * k, 3)), hidden=0)])
picture("backtest", "k steps", lambda k: [ll.backtest(seasonal(700), k)])
picture("phase_diagram", "130k cells", lambda k: [cells(k)])
alone("papers.caption", "", lambda k: ["generation-1"])
alone(
    "papers.reproduce", "1, 2, 3 figures", lambda k: [["generation-1", "generation-2", "generation-3"][: len(str(k))]]
)
