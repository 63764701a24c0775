"""Sinusoids of given frequencies, fitted by least squares."""

from typing import NamedTuple

import numpy as np

from lagloop.learning.least_squares import solve_normal
from lagloop.support.checks import Floats

_PIECE = 4_000  # rows of waves held at once
_RIDGE = 1e-6  # per value: the sine at half a cycle per step is all zeros


class Waves(NamedTuple):
    """Each frequency's variance, the mean, and what they leave of the series."""

    powers: Floats
    mean: float
    rest: Floats


def _table(times: np.ndarray, frequencies: Floats) -> Floats:
    angles = 2 * np.pi * np.outer(times, frequencies)
    return np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(times))])


def fit_waves(series: Floats, frequencies: Floats) -> Waves:
    pieces = np.array_split(np.arange(len(series)), len(series) // _PIECE + 1)
    size = 2 * len(frequencies) + 1
    products, sums = np.zeros((size, size)), np.zeros(size)
    for times in pieces:
        table = _table(times, frequencies)
        products += table.T @ table
        sums += series[times] @ table
    fitted = solve_normal(products, sums, np.full(size, _RIDGE * len(series)))
    rest = series - np.concatenate([_table(times, frequencies) @ fitted for times in pieces])
    return Waves((fitted[:-1].reshape(2, -1) ** 2).sum(axis=0) / 2, float(fitted[-1]), rest)
