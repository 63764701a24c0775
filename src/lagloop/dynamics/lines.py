"""Finding and refining the spectral lines of a series, by tapered least squares."""

import math
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from lagloop.support.checks import Floats

_ABOVE_NOISE = 6.0  # times the local median of the spectrum; noise alone gets there about once in a billion bins
_FAINTEST = 1e-9  # of the strongest line
_ABOVE_SIDELOBES = 0.02  # the taper's highest sidelobe is 0.005 of its peak
_CLOSEST = 1.0  # bins between two lines that can be told apart
_NEAR = 12.0  # bins within which two lines feel each other
_AROUND = 16  # points of the spectrum, or 8 bins, on either side of a line
_QUADRATURE = (np.arange(64) + 0.5) / 64 - 0.5


class Lines(NamedTuple):
    """The series is close to ``mean + sum(Re(coefficients * exp(2 pi i frequencies t)))``."""

    frequencies: Floats
    coefficients: NDArray[np.complex128]
    errors: Floats
    explained: float


def taper(positions: Floats) -> Floats:
    """A squared Hann window on -1/2..1/2, whose leakage falls as the fifth power of distance."""
    return np.square(np.square(np.cos(np.pi * positions)))


class _Fit:
    """Sinusoids fitted to a series. Time is folded into a square, so sums over it are small matrix products."""

    def __init__(self, series: Floats) -> None:
        self.size = size = len(series)
        columns = math.isqrt(size)
        rows = -(-size // columns)
        self.coarse, self.fine = np.arange(rows) * columns - size // 2.0, np.arange(columns, dtype=float)
        self.weights, self.series = np.zeros((2, rows, columns))
        self.weights.ravel()[:size] = taper((np.arange(size) - size // 2) / (size + 1))
        self.weights /= self.weights.sum()
        self.series.ravel()[:size] = series
        # Line 0 is the mean.
        self.frequencies, self.coefficients = np.zeros(1), np.array([np.vdot(self.weights, self.series) + 0j])
        self._update()

    def _update(self) -> None:
        self.by_row, self.by_column = (
            np.exp(2j * np.pi * np.outer(times, self.frequencies)) for times in (self.coarse, self.fine)
        )
        self.tapered = (self.by_row * self.coefficients).view(float) @ self.by_column.conj().view(float).T
        np.subtract(self.series, self.tapered, out=self.tapered)
        self.misfit = float(np.einsum("ij,ij,ij->", self.tapered, self.tapered, self.weights))
        self.tapered *= self.weights

    def spectrum(self) -> NDArray[np.complex128]:
        """Of the residual, on at least two points per bin, scaled to amplitudes."""
        length = 2 * scipy.fft.next_fast_len(self.size, real=True)
        return np.asarray(2 * scipy.fft.rfft(self.tapered.ravel()[: self.size], length))

    def add(self, frequencies: Floats) -> None:
        self.frequencies = np.append(self.frequencies, frequencies)
        self.coefficients = np.append(self.coefficients, np.zeros(len(frequencies)))
        self._update()

    def refine(self, iterations: int) -> None:
        """Gauss-Newton on all coefficients and frequencies together."""
        for _ in range(iterations):
            before = self.frequencies, self.coefficients, self.misfit
            real, imaginary, shift = self._newton_step()
            self.coefficients = self.coefficients + real + 1j * imaginary
            self.frequencies = self.frequencies + np.clip(shift, -0.5, 0.5) / self.size
            self._update()
            if self.misfit > before[2]:
                self.frequencies, self.coefficients = before[:2]
                self._update()
            if self.misfit > before[2] * (1 - 1e-7) or self.misfit < 1e-28:
                return

    def _newton_step(self) -> Floats:
        count, column_waves = len(self.frequencies), self.by_column.view(float)
        sums = (self.tapered @ np.hstack([column_waves, self.fine[:, None] * column_waves])).view(complex)
        plain = sums[:, :count] * self.by_row
        moments = plain.sum(axis=0), (self.coarse @ plain + (sums[:, count:] * self.by_row).sum(axis=0)) / self.size
        # Each parameter moves the model by Re(factor * time^power * exp(2 pi i f t)), with time in records.
        factors = np.concatenate([np.ones(count), np.full(count, 1j), 2j * np.pi * self.coefficients])
        factors[[count, 2 * count]] = 0.0
        powers, lines = np.repeat([0, 0, 1], count), np.tile(np.arange(count), 3)
        descent = (factors * np.concatenate([moments[0], moments[0], moments[1]])).real
        entry = (powers[:, None] + powers, lines[:, None], lines)
        curvature = (
            0.5
            * (
                factors.conj()[:, None]
                * factors
                * self._taper_moments(self.frequencies - self.frequencies[:, None])[entry]
                + factors[:, None] * factors * self._taper_moments(self.frequencies + self.frequencies[:, None])[entry]
            ).real
        )
        curvature[np.diag_indices(3 * count)] += 1e-9 * np.abs(factors) ** 2 + (factors == 0)
        return np.linalg.solve(curvature, descent).reshape(3, count)

    def _taper_moments(self, frequencies: Floats) -> NDArray[np.complex128]:
        """The transforms of the taper times powers 0 to 2 of time."""
        bins = (frequencies - np.round(frequencies)) * self.size
        near = np.abs(bins) < _NEAR
        positions, weights = _QUADRATURE * (1 + 1 / self.size), taper(_QUADRATURE)
        moments = np.zeros((3, *bins.shape), dtype=complex)
        moments[:, near] = (weights / weights.sum() * positions ** np.arange(3)[:, None]) @ np.exp(
            2j * np.pi * np.outer(positions, bins[near])
        )
        return moments


def _noise_floor(heights: Floats) -> Floats:
    width = min(256, len(heights))
    stretches = heights[: len(heights) // width * width].reshape(-1, width)[:, :: 1 + (width == 256)]
    medians = np.partition(stretches, stretches.shape[1] // 2, axis=1)[:, stretches.shape[1] // 2]
    return np.interp(np.arange(len(heights)), (np.arange(len(medians)) + 0.5) * width, medians)


def _new_peaks(fit: _Fit, heights: Floats, room: int) -> Floats:
    """The frequencies of the residual's strongest clear peaks."""
    points = 2 * (len(heights) - 1)
    mirrored = np.concatenate([heights[1:2], heights, heights[-2:-1]])
    faintest = max(_FAINTEST * np.abs(fit.coefficients[1:]).max(initial=0.0), 1e-13)
    clear = heights > np.maximum(_ABOVE_NOISE * _noise_floor(heights), faintest)
    peaks = np.flatnonzero(clear & (heights >= mirrored[:-2]) & (heights > mirrored[2:]))
    peaks = peaks[np.argsort(-heights[peaks])][: 4 * room + 50]
    peaks = peaks[np.abs(peaks[:, None] / points - fit.frequencies).min(axis=1) * fit.size > _CLOSEST]
    peaks = peaks[heights[peaks] >= _ABOVE_SIDELOBES * heights.max()][:room]
    left, middle, right = np.log(mirrored[peaks + np.arange(3)[:, None]] + 1e-300)
    return np.asarray((peaks + 0.5 * (left - right) / (left - 2 * middle + right)) / points)


def find_lines(series: Floats, count: int) -> Lines:
    """Up to `count` lines that stand clear of the noise around them, strongest first."""
    return lines_and_rest(series, count)[0]


def near_lines(rest: Floats, frequencies: Floats) -> Floats:
    """A row for each frequency, with the heights of the spectrum `rest` around it."""
    around = np.round(frequencies * 2 * (len(rest) - 1)).astype(int)[:, None] + np.arange(-_AROUND, _AROUND + 1)
    return np.asarray(rest[np.clip(around, 0, len(rest) - 1)])


def lines_and_rest(series: Floats, count: int) -> tuple[Lines, Floats]:
    """`find_lines`, and the amplitude spectrum of what they leave, from frequency 0 to 1/2."""
    scale = np.abs(series).max() or 1.0
    fit = _Fit(series / scale)
    variance = fit.misfit
    heights = np.abs(fit.spectrum())
    while (room := count + 1 - len(fit.frequencies)) and len(peaks := _new_peaks(fit, heights, room)):
        fit.add(peaks)
        fit.refine(12)
        heights = np.abs(fit.spectrum())
    order = 1 + np.argsort(-np.abs(fit.coefficients[1:]))[: np.count_nonzero(fit.coefficients[1:])]
    frequencies = fit.frequencies[order]
    coefficients = fit.coefficients[order] * np.exp(-2j * np.pi * frequencies * (fit.size // 2))
    frequencies = frequencies - np.round(frequencies)
    coefficients, frequencies = np.where(frequencies < 0, coefficients.conj(), coefficients), np.abs(frequencies)
    # What is left near a line, be it noise or drift, bounds how well the line is placed.
    unrest = near_lines(heights, frequencies).max(axis=1)
    errors = unrest / np.abs(coefficients) / fit.size + 1e-15
    explained = 1 - fit.misfit / variance if len(order) else 0.0
    return Lines(frequencies, coefficients * scale, errors, explained), heights * scale
