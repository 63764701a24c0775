"""What a network will do, found without running it."""

import numpy as np
import scipy.optimize
import scipy.signal
import scipy.spatial
from generation import plain_orbit
from samples import fourier, teacher

import lagloop as ll
from cases.registry import alone, case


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


alone("theory.fixed_points", "13k:3:1", lambda k: [teacher(13 * k, hidden=3)])
alone("theory.onsets", "2 modes, N = 130k", lambda k: [fourier(130 * k, 2)])
alone("theory.branches", "2 modes, 1 + k gains", lambda k: [fourier(130, 2), np.linspace(0.1, 0.16, 1 + k)])
alone("theory.bernoulli_series", "1, 2, 3 units", lambda k: expanded(k, "tanh"))
alone("theory.bessel_series", "1, 2, 3 units", lambda k: expanded(k, "sin"))
alone("theory.locking", "N = 100k", lambda k: [ll.theory.overlapping_network(0.3, 0.4, lags=100 * k)])
alone("theory.locking_map", "1, 9, 100 cells", lambda k: [np.linspace(0.1, 0.8, int(k**0.5))] * 2)
case("theory.locking_edges", "N = 100k")(lambda k: lambda: ll.theory.locking_edges(lags=100 * k))
