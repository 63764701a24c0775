"""The data's own time scales, from which windows and horizons are chosen."""

from typing import NamedTuple

import numpy as np

from lagloop.dynamics.spectra import autocorrelation
from lagloop.support.checks import Floats

LONGEST_STRETCH = 50_000  # more values add little to an estimate of time scales or spectral lines


class Timescales(NamedTuple):
    """In steps: the period of the typical swing, and the period after which the series most nearly repeats, or 0.

    Its changes may show a season that a wandering level hides.
    """

    swing: float
    season: int
    season_of_changes: int


def detrended(values: Floats) -> Floats:
    position = np.linspace(-1, 1, len(values))
    basis = np.vander(position, 3 if len(values) >= 20 else 2)
    return np.asarray(values - basis @ np.linalg.lstsq(basis, values)[0])


def timescales(values: Floats) -> Timescales:
    values = detrended(values[-LONGEST_STRETCH:])
    return Timescales(_swing(values), _season(values), _season(np.diff(values)))


def _swing(values: Floats) -> float:
    """From the median frequency of the rate of change, above the noise floor, so that slow drifts do not count."""
    power = np.abs(np.fft.rfft(values * np.hanning(len(values) + 2)[1:-1]))[1:] ** 2
    frequencies = np.arange(1, len(power) + 1) / len(values)
    width = max(len(power) // 100, min(len(power), 5))
    smooth = np.convolve(power, np.ones(width) / width, "same")
    floor = np.quantile(smooth[len(smooth) // 2 :], 0.5)
    shares = np.cumsum(np.where(smooth > 4 * floor, power, 0.0) * frequencies**2)
    return (
        float(np.clip(1 / frequencies[np.searchsorted(shares, shares[-1] / 2)], 3.0, max(len(values) / 4, 3.0)))
        if shares[-1]
        else 3.0
    )


def _season(values: Floats) -> int:
    correlations = autocorrelation(values)[: len(values) // 3 + 2]
    middle = correlations[1:-1]
    # A peak counts by how far it rises above the lowest point before it, since drift lifts them all.
    rises = (middle - np.minimum.accumulate(middle)) * (
        (middle > correlations[:-2]) & (middle >= correlations[2:]) & (middle > 0)
    )
    if rises.max(initial=0.0) < max(0.15, 7 / np.sqrt(len(values))):
        return 0
    return 1 + int(np.argmax(rises >= 0.9 * rises.max()))
