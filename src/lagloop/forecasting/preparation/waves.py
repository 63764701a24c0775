"""Sinusoids of given frequencies, fitted by least squares."""

import math
from typing import NamedTuple

import numpy as np

from lagloop.learning.least_squares import solve_normal
from lagloop.support.checks import Floats

_RIDGE = 1e-6  # per value: the sine at half a cycle per step is all zeros


class Waves(NamedTuple):
    """Each frequency's variance, the mean, and what they leave of the series."""

    powers: Floats
    mean: float
    rest: Floats


def _sums_over_time(frequencies: Floats, count: int) -> np.ndarray:
    """Of exp(2 pi i f t) for t below `count`: Dirichlet's kernel."""
    folded = frequencies - np.rint(frequencies)
    return np.asarray(count * np.sinc(folded * count) / np.sinc(folded) * np.exp(1j * np.pi * folded * (count - 1)))


def fit_waves(series: Floats, frequencies: Floats) -> Waves:
    """Time is folded into a square, so that sums over it are small matrix products."""
    count, side, frequencies = len(series), math.isqrt(len(series)) + 1, np.append(0.0, frequencies)
    by_column, by_row = (np.exp(2j * np.pi * np.outer(step * np.arange(side), frequencies)) for step in (1, side))
    sums = (np.pad(series, (0, side * side - count)).reshape(side, side) @ by_column * by_row).sum(axis=0)
    plus, minus = (_sums_over_time(frequencies[:, None] + sign * frequencies, count) / 2 for sign in (1, -1))
    mixed = (plus - minus).imag
    products = np.block([[(minus + plus).real, mixed], [mixed.T, (minus - plus).real]])
    fitted = solve_normal(products, np.append(sums.real, sums.imag), np.full(len(products), _RIDGE * count))
    amplitudes = fitted[: len(frequencies)] - 1j * fitted[len(frequencies) :]
    waves = ((by_row * amplitudes) @ by_column.T).real.ravel()[:count]
    return Waves(np.abs(amplitudes[1:]) ** 2 / 2, float(fitted[0]), series - waves)
