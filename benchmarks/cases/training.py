"""Teaching a network, and measuring what it learned."""

from functools import partial

import learning
import numpy as np
import scipy.optimize
import scipy.signal
import scipy.spatial
from generation import plain_orbit
from numpy.lib.stride_tricks import sliding_window_view
from samples import teacher

import lagloop as ll
from cases.registry import alone, case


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


alone("learnability", "N = 61, 400k values", noisy_lesson)
alone("teach", "N = 61, k teachers", lambda k: [[teacher()] * k])
