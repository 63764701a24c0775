"""Spectral lines and power spectra."""

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from lagloop.dynamics.fundamentals import fundamentals_of
from lagloop.dynamics.lines import Lines, lines_and_rest, near_lines, taper
from lagloop.support.checks import Floats, Mask, finite_array, finite_series, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record

_SHORTEST = 16
_SHARP = 0.05  # a skirt below this share of its line is only leakage, or fainter lines
_LEVEL = 4.5  # white noise exceeds this many times its median once in a million bins
_ALONE = 8  # bins; weak lines closer than this are one broad peak
_FAINT = 0.01  # of the strongest line; fainter smears are the noise that any measured cycle has


class Frequencies(Record):
    """Spectral lines, strongest first: the series is close to its mean plus ``sum(A cos(2 pi f t + phase))``.

    Attributes
    ----------
    frequencies, amplitudes, phases
        f in cycles per step, from 0 to 1/2; A; and the phase in radians at the first value.
    errors
        How far each frequency may be off, given what is left of the spectrum around it.
    fundamentals
        The independent frequencies, at most eight, of which the lines are whole-number combinations, aliasing
        included. There are none if some lines are smeared, as the peaks of chaos are. Very weak chaos, and chaos
        whose only line is that of its bands, can pass for a cycle with noise; `lyapunov` tells them apart.
    explained
        The share of the variance that the lines account for.
    """

    frequencies: Floats
    amplitudes: Floats
    phases: Floats
    errors: Floats
    fundamentals: Floats
    explained: float


class Spectrum(Record):
    """`power` per bin at `frequencies` (cycles per step). It sums to the variance, with a column per input column."""

    frequencies: Floats
    power: Floats


def frequencies(series: ArrayLike, *, count: int = 15) -> Frequencies:
    """The strongest spectral lines of a series, refined far below the FFT bin.

    Peaks that stand clear of the noise around them are fitted together by tapered least squares and removed, and
    the search is repeated on what is left. So there may be fewer than `count` lines, and noise has none.

    Examples
    --------
    >>> t = np.arange(2000)
    >>> frequencies(np.sin(0.7 * t) + 0.3 * np.sin(1.9 * t)).frequencies.round(8)
    array([0.11140846, 0.30239439])
    """
    values = finite_series(series, _SHORTEST)
    lines, rest = lines_and_rest(values, whole_number(count, "count", 1, 500))
    amplitudes, phases = np.abs(lines.coefficients), np.angle(lines.coefficients)
    steady = _steady(lines, rest, len(values))
    fundamentals = fundamentals_of(lines.frequencies[steady], lines.errors[steady])
    return Frequencies(lines.frequencies, amplitudes, phases, lines.errors, fundamentals, lines.explained)


def _steady(lines: Lines, rest: Floats, size: int) -> Mask:
    """Which lines are steady cycles. A peak that wanders leaves a skirt when it is removed, and discredits them all."""
    amplitudes, skirts = np.abs(lines.coefficients), near_lines(rest, lines.frequencies)
    sharp = np.median(skirts, axis=1) <= _SHARP * amplitudes
    alone = (np.abs(lines.frequencies[:, None] - lines.frequencies) * size < _ALONE).sum(axis=1) == 1
    in_plain_noise = alone & (skirts.max(axis=1) <= _LEVEL * np.median(rest))
    steady, faint = sharp | in_plain_noise, amplitudes < _FAINT * amplitudes.max(initial=0.0)
    return np.asarray(steady & (steady | faint).all())


def spectrum(series: ArrayLike) -> Spectrum:
    """The tapered power spectrum of a series, or of each column of `Run.fields`.

    Examples
    --------
    >>> found = spectrum(np.cos(np.pi / 4 * np.arange(800)))
    >>> float(found.frequencies[found.power.argmax()]), round(float(found.power.sum()), 6)
    (0.125, 0.5)
    """
    values = finite_array(series, "The series").T
    if values.ndim not in (1, 2) or (size := values.shape[-1]) < _SHORTEST:
        raise InputError(f"The series must have at least {_SHORTEST} steps, along its first axis of one or two.")
    weights = taper((np.arange(size) + 0.5) / size - 0.5)
    centred = values - np.average(values, axis=-1, weights=weights, keepdims=True)
    power = np.abs(scipy.fft.rfft(centred * weights)) ** 2 / (size * (weights @ weights))
    power[..., 1 : (size + 1) // 2] *= 2
    return Spectrum(scipy.fft.rfftfreq(size), power.T)


def autocorrelation(series: Floats, about: float | None = None) -> Floats:
    """At lags 0 to n - 1, tapering to zero; by default about the mean."""
    centred = series - (series.mean() if about is None else about)
    length = scipy.fft.next_fast_len(2 * len(series), real=True)
    sums = scipy.fft.irfft(np.abs(scipy.fft.rfft(centred, length)) ** 2, length)[: len(series)]
    return np.asarray(sums / (sums[0] or 1.0))
