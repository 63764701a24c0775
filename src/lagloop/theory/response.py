"""The frequency response of weights, and where a feedback loop through them is in phase."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from lagloop.support.checks import Floats, Integers

type Complexes = NDArray[np.complex128]

MOST_MODES = 8  # every combination of them is solved


def response(weights: Floats | Complexes, frequencies: Floats | Complexes) -> Complexes:
    """``sum_j weights[..., j - 1] exp(-2 pi i f j)`` over lags j, for each frequency f."""
    lags = weights.shape[-1]
    # Products of a coarse and a fine table spare most of the exponentials.
    coarse = np.exp(-2j * np.pi * np.arange(1, lags + 1, 32)[:, None, None] * frequencies)
    fine = np.exp(-2j * np.pi * np.arange(32)[:, None] * frequencies)
    return np.asarray(weights @ (coarse * fine).reshape(32 * len(coarse), len(frequencies))[:lags])


def response_slope(weights: Floats, frequencies: Floats) -> Complexes:
    return -2j * np.pi * response(weights * np.arange(1, weights.shape[-1] + 1), frequencies)


def components(weights: Floats) -> tuple[Integers, Complexes]:
    """The wavenumbers K that any row of the weights contains, and each row's ``R exp(-i pi phi)`` there."""
    lags = weights.shape[1]
    coefficients = scipy.fft.rfft(np.roll(weights, 1, axis=1)) * 2 / lags
    sizes = np.abs(coefficients).max(axis=0)
    wavenumbers = np.flatnonzero(sizes > 1e-9 * sizes.max())
    return wavenumbers, coefficients[:, wavenumbers]


def most_wavenumbers(lags: int) -> int:
    """How many wavenumbers are few enough to solve for one by one."""
    return max(MOST_MODES, lags // 4)


def is_dense(wavenumbers: int, lags: int) -> bool:
    """Whether there are so many that the modes lie between them rather than at them."""
    # A short window has few wavenumbers in all, and is dense if it lacks at most one of them.
    return wavenumbers > min(most_wavenumbers(lags), lags // 2 - 1)


def is_real_mode(frequencies: Floats) -> NDArray[np.bool_]:
    """Whether each is the constant or the alternating mode, which have no phase."""
    return np.asarray(2 * frequencies % 1 == 0)


def in_phase(loop: Floats, most: int, skip: Floats | None = None) -> tuple[Floats, Floats]:
    """The frequencies where ``response(loop) / (1 - response(skip))`` is real and positive, and its values there.

    They come largest first. A loop oscillates once such a value reaches 1.
    """
    weights = np.array([loop, np.zeros_like(loop) if skip is None else skip])
    points = 2 * scipy.fft.next_fast_len(8 * len(loop) + 1024)
    through, around = scipy.fft.rfft(np.column_stack([np.zeros(2), weights]), points)
    with np.errstate(divide="ignore", invalid="ignore"):
        gains = through / (1 - around)
        # Each crossing lies between two grid points; the two ends are always real.
        cells = 1 + np.flatnonzero((gains.imag[1:-2] > 0) != (gains.imag[2:-1] > 0))
        cells = cells[np.argsort(-(gains.real[cells] + gains.real[cells + 1]))[: most + 4]]
        low, high = cells / points, (cells + 1) / points
        frequencies = np.concatenate([(low + high) / 2, [0.0, 0.5]])
        inner, with_slopes = frequencies[:-2], np.vstack([weights, -2j * np.pi * np.arange(1, len(loop) + 1) * weights])
        for _ in range(4):
            through, around, slope, around_slope = response(with_slopes, inner)
            steepness = (slope * (1 - around).conj() - through * around_slope.conj()).imag
            inner -= (through * (1 - around).conj()).imag / steepness
            inner[:] = np.fmin(np.fmax(inner, low), high)
        through, around = response(weights, frequencies)
        values = (through / (1 - around)).real
    order = np.argsort(-values, kind="stable")[:most]
    order = order[values[order] > 1e-12 * np.abs(loop).sum()]
    return frequencies[order], values[order]
