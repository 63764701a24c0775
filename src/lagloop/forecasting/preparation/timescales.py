"""The data's own time scales, from which windows and horizons are chosen."""

from typing import NamedTuple

import numpy as np

from lagloop.dynamics.spectra import autocorrelation
from lagloop.support.checks import Floats

LONGEST_STRETCH = 50_000  # more values add little to an estimate of time scales or spectral lines
FLOW = 5.0  # steps per oscillation above which a series is a sampled flow, not a map
_SHORTEST_PERIOD = 3.0  # given to maps and white noise, which have none
_FEWEST_FOR_A_CURVE = 20  # values; fewer are detrended by a straight line
_ABOVE_NOISE = 4.0  # times the floor of the spectrum
_LEAST_RISE = 0.15  # of the autocorrelation; a weaker season is not worth having
_CLEAR, _POSSIBLE = 7.0, 3.0  # standard errors of the autocorrelation: to name a season, and to try one
_NEARLY_HIGHEST = 0.9  # a season's multiples peak about as high, so the first such peak is taken
_NOT_WHOLE = 1.05  # how much more power a fractional season must gather than the nearest whole one
_FINE_GRID = 16  # frequencies per spectral bin
_HARMONICS = 12  # that place a fractional season


class Timescales(NamedTuple):
    """In steps: the period of the typical oscillation, and that after which the series clearly repeats, or 0.

    `seasons` are those worth trying. The changes may show one that a wandering level hides.
    """

    period: float
    season: int
    seasons: tuple[float, ...]


def detrended(values: Floats) -> Floats:
    position = np.linspace(-1, 1, len(values))
    basis = np.vander(position, 3 if len(values) >= _FEWEST_FOR_A_CURVE else 2)
    return np.asarray(values - basis @ np.linalg.lstsq(basis, values)[0])


def timescales(values: Floats) -> Timescales:
    values = detrended(values[-LONGEST_STRETCH:])
    if len(values) < 2 * _SHORTEST_PERIOD:
        return Timescales(_SHORTEST_PERIOD, 0, ())
    found = [(series, _season(series, _POSSIBLE, 2)) for series in (values, np.diff(values))]
    seasons = {season: _refined(series, season) for series, season in found if season > 1}
    return Timescales(_typical_period(values), _season(values, _CLEAR, 3), tuple(sorted(seasons.values())))


def _typical_period(values: Floats) -> float:
    """From the median frequency of the rate of change, above the noise floor, so that slow drifts do not count."""
    power = np.abs(np.fft.rfft(values * np.hanning(len(values) + 2)[1:-1]))[1:] ** 2
    frequencies = np.arange(1, len(power) + 1) / len(values)
    width = max(len(power) // 100, min(len(power), 5))
    smooth = np.convolve(power, np.ones(width) / width, "same")
    floor = np.median(smooth[len(smooth) // 2 :])
    shares = np.cumsum(np.where(smooth > _ABOVE_NOISE * floor, power, 0.0) * frequencies**2)
    if not shares[-1]:
        return _SHORTEST_PERIOD
    period = 1 / frequencies[np.searchsorted(shares, shares[-1] / 2)]
    return float(max(min(period, len(values) / 4), _SHORTEST_PERIOD))


def _season(values: Floats, standard_errors: float, fewest_cycles: int) -> int:
    correlations = autocorrelation(values)[: len(values) // fewest_cycles + 2]
    middle = correlations[1:-1]
    is_peak = (middle > correlations[:-2]) & (middle >= correlations[2:]) & (middle > 0)
    # A peak counts by how far it rises above the lowest point before it, since drift lifts them all.
    rises = (middle - np.minimum.accumulate(middle)) * is_peak
    if rises.max(initial=0.0) < max(_LEAST_RISE, standard_errors / np.sqrt(len(values))):
        return 0
    return 1 + int(np.argmax(rises >= _NEARLY_HIGHEST * rises.max()))


def _refined(values: Floats, season: int) -> float:
    """The length within a step of `season` whose harmonics gather the most power."""
    size = season * -(-_FINE_GRID * len(values) // season)
    power = np.abs(np.fft.fft(values - values.mean(), size)) ** 2
    lengths = season + np.linspace(-1, 1, 201)
    harmonics = np.arange(1, min(season // 2, _HARMONICS) + 1)
    gathered = power[np.rint(np.outer(size / lengths, harmonics)).astype(int) % size].sum(axis=1)
    best = int(gathered.argmax())
    return float(max(lengths[best], 2) if gathered[best] > _NOT_WHOLE * gathered[len(lengths) // 2] else season)
