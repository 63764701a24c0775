"""A series as a sum of unseen parts: noise, a wandering level, a trend and seasons.

Each part adds its own autocovariance to that of the series' changes, in a share that is found by maximum likelihood.
The best linear window for the sum is exponential smoothing, damped trends and Holt-Winters in their exact forms
(Harvey, Forecasting, Structural Time Series Models and the Kalman Filter, 1989).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lagloop.dynamics.autoregression import likeliest_shares, stabilised, summed, yule_walker
from lagloop.support.checks import Floats

_MOST_HARMONICS = 200  # finer detail of a long season is left to the noise
_PRIOR_WIDTH = 3.0  # of the logarithm of a share: it keeps a short series from ruling a part out altogether
_MAJOR, _MINOR, _SLIGHT, _FAINT = 0.0, -1.0, -3.0, -6.0  # logarithms of shares, as real monthly series have them
_WEATHER = 0.7  # the correlation from step to step of passing disturbances
_DAMPING = 0.85  # of a trend's slope at each step, within the usual range of 0.8 to 0.98
_SEASON_MEMORY = 25.0  # cycles over which a drifting season changes
_CYCLE_MEMORY = 2.0  # and over which an irregular one does
_SMOOTHNESS = 1.5  # the power of its order with which a harmonic's variance falls: between a spike's 0 and a step's 2


class Parts(NamedTuple):
    """Which parts there are, besides noise and a wandering level."""

    seasons: tuple[float, ...] = ()
    slope: bool = False  # a trend that comes and goes
    drift: bool = False  # one that stays
    weather: bool = False  # disturbances that pass, and seasons that vary from one cycle to the next


def _of_changes(covariances: Floats) -> Floats:
    """The autocovariances of a series' changes, one lag fewer than its own."""
    return np.asarray(2 * covariances[:-1] - covariances[1:] - np.append(covariances[1], covariances[:-2]))


def harmonics_of(seasons: tuple[float, ...]) -> list[Floats]:
    """Each season's frequencies, without those that a shorter season already has."""
    found: list[Floats] = []
    for season in sorted(seasons):
        frequencies = np.arange(1, min(int(season / 2), _MOST_HARMONICS) + 1) / season
        for shorter in found:
            frequencies = frequencies[np.abs(frequencies[:, None] - shorter).min(axis=1, initial=1.0) > 1e-9]
        found.append(frequencies)
    return found


@lru_cache(maxsize=16)  # the candidates of one fold ask for the same
def _fixed_seasons(seasons: tuple[float, ...], count: int) -> list[tuple[float, Floats]]:
    """Each season that adds any harmonics, with the autocovariances of its changes."""
    found = []
    for season, frequencies in zip(sorted(seasons), harmonics_of(seasons)):
        if len(frequencies):
            powers = np.sin(np.pi * frequencies) ** 2 * frequencies**-_SMOOTHNESS
            found.append((season, np.cos(2 * np.pi * np.outer(np.arange(count), frequencies)) @ powers))
    return found


def _autocovariances(parts: Parts, length: int, count: int) -> Floats:
    """A row per part for lags below `count`, in the share that it is expected to have."""
    lags = np.arange(count, dtype=float)
    rows = [(_of_changes(np.eye(1, count + 1)[0]), _MAJOR), (np.eye(1, count)[0], _MINOR)]
    if parts.weather:
        rows.append((_of_changes(_WEATHER ** np.arange(count + 1.0)), _MINOR))
    if parts.slope:
        rows.append((_DAMPING**lags, _FAINT))
    if parts.drift:
        rows += [(np.ones(count), _SLIGHT), (np.exp(-lags / length), _SLIGHT + _MINOR)]
    for season, fixed in _fixed_seasons(parts.seasons, count):
        rows += [(fixed, _MAJOR), (fixed * np.exp(-lags / (_SEASON_MEMORY * season)), _MINOR)]
        if parts.weather:
            rows.append((fixed * np.exp(-lags / (_CYCLE_MEMORY * season)), _SLIGHT))
    covariances, expected = (np.array(column) for column in zip(*rows))
    return np.asarray(covariances / covariances[:, :1] * np.exp(expected)[:, None])


def component_window(changes: Floats, parts: Parts, lags: int) -> Floats:
    """The best weights on `lags` values, for a series with these changes. They add up to 1."""
    covariances = _autocovariances(parts, len(changes), max(len(changes), lags, 2))
    shares = likeliest_shares(covariances, changes, _PRIOR_WIDTH)
    return summed(stabilised(yule_walker(shares @ covariances[:, :lags])[0]))
