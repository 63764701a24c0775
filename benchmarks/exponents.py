"""`lyapunov` against pynamicalsys, on the same sin perceptron and steps: python benchmarks/exponents.py"""

import numba
import numpy as np
from timing import best_times, print_header, print_row

import lagloop as ll

NOISE = 0.01


@numba.njit
def _step(window, weights):
    following = np.empty_like(window)
    following[1:], following[0] = window[:-1], np.sin(weights @ window)
    return following


@numba.njit
def _noisy_step(window, weights):
    following = _step(window, weights)
    following[0] += NOISE * np.random.standard_normal()  # noqa: NPY002, as Numba compiles it
    return following


@numba.njit
def _jacobian(window, weights, *_):
    matrix = np.eye(len(window), k=-1)
    matrix[0] = np.cos(weights @ window) * weights
    return matrix


def jobs(lags, count, steps, noisy=False):
    """Ours, and the peer with each of its two QR methods."""
    from pynamicalsys import DiscreteDynamicalSystem

    network = ll.random_network(lags, gains=2.5, activation="sin", rng=0)
    start = ll.generate(network, 0, transient=100 * lags).window
    system = DiscreteDynamicalSystem(
        mapping=_noisy_step if noisy else _step, jacobian=_jacobian, system_dimension=lags, number_of_parameters=lags
    )

    def peer(method):
        return lambda: system.lyapunov(
            start[::-1].copy(), steps, parameters=2.5 * network.weights[0][0], method=method, num_exponents=count
        )

    def ours():
        return ll.lyapunov(network, count=count, steps=steps, transient=0, start=start, noise=NOISE if noisy else 0)

    return ours, peer("QR"), peer("QR_HH")


if __name__ == "__main__":
    print_header("N", "Exponents", "Steps", "lagloop, µs per step", "pynamicalsys", "Ratio")
    for lags, count, steps in [(50, 5, 50_000), (50, 50, 10_000), (200, 5, 10_000), (200, 200, 2_000)]:
        ours, *theirs = np.array(best_times(*jobs(lags, count, steps), repeats=1)) * 1e6 / steps
        print_row(lags, count, f"{steps:,}", f"{ours:.2f}", f"{min(theirs):,.1f}", f"{min(theirs) / ours:.0f}x")
