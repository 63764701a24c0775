"""Running networks, describing their motion, and making them."""

import chaotic
import exponents
import numpy as np
import samples
import scipy.optimize
import scipy.signal
import scipy.spatial
import systems
from generation import plain_orbit
from numpy.lib.stride_tricks import sliding_window_view
from samples import seasonal, teacher

import lagloop as ll
from cases.registry import alone, case

alone("attractor", "N = 11, 35, 110", lambda k: [teacher(round(11 * k**0.5), "tanh")])


@case("attractors", "N = 35, 2k starts")
def _(k):
    return lambda: ll.attractors(teacher(35, "tanh"), starts=2 * k)


@case("generate", "93:3:1, 7,000k steps", peer="plain Numba")
def _(k):
    network = teacher(93, "tanh", hidden=3)
    return lambda: ll.generate(network, 7_000 * k), lambda: plain_orbit(network, np.ones(93 + 7_000 * k))


@case("generate", "2 inputs, 17 lags of each, 8 units, 7,000k steps", peer="plain Numba")
def _(k):
    random = np.random.default_rng(0)
    return systems.engine_jobs(systems.random_system(random, 17, 1, 2, 17, 8), 1, 7_000 * k, random)


@case("generate", "3 channels, 9 lags, 12 units, 7,000k steps", peer="plain Numba")
def _(k):
    random = np.random.default_rng(0)
    return systems.engine_jobs(systems.random_system(random, 9, 3, 0, 0, 12), 1, 7_000 * k, random)


@case("orbit_diagram", "N = 35, 3k gains, up and down, 10,700 steps each", peer="plain Numba")
def _(k):
    gains, base, transient, steps = np.linspace(1, 3, 3 * k), teacher(35, "tanh"), 10_000, 700

    def network_at(gain):
        return base.replace(gains=gain)

    def peer():
        series, recorded = np.ones(base.lags + transient + steps), []
        for gain in [*gains, *gains[::-1]]:
            series[: base.lags] = series[-base.lags :]
            recorded.append(plain_orbit(network_at(gain), series)[transient:].copy())
        return recorded

    return lambda: ll.orbit_diagram(network_at, gains, transient=transient, steps=steps), peer


@case("lyapunov", "N = 61, 4 exponents, 1,500k steps", peer="pynamicalsys")
def _(k):
    return exponents.jobs(61, 4, 1_500 * k)[:2]


@case("lyapunov", "with noise, N = 61, 4 exponents, 1,500k steps", peer="pynamicalsys")
def _(k):
    return exponents.jobs(61, 4, 1_500 * k, noisy=True)[:2]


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


@case("import_network", "scikit-learn, 3k:32:1")
def _(k):
    from sklearn.neural_network import MLPRegressor

    windows = sliding_window_view(seasonal(1_000).to_numpy(), 3 * k + 1)
    trained = MLPRegressor(hidden_layer_sizes=[32], tol=0.1, random_state=0).fit(windows[:, :-1], windows[:, -1])
    return lambda: ll.import_network(trained)


alone("design", "1, 3, 8 lines", lambda k: [np.linspace(0.05, 0.43, {1: 1, 10: 3, 100: 8}[k])])


@case("design", "a waveform of 13k steps")
def _(k):
    return lambda: ll.design(waveform=samples.pulse(13 * k))
