"""A series as a sum of unseen parts: noise, a wandering level, a trend and seasons.

Each part adds its own autocovariance to that of the series' changes, in a share that is found by maximum likelihood.
The best linear window for the sum is exponential smoothing, damped trends and Holt-Winters in their exact forms
(Harvey, Forecasting, Structural Time Series Models and the Kalman Filter, 1989).
"""

from typing import NamedTuple

import numpy as np

from lagloop.dynamics.autoregression import likelihood_cost, stabilised, summed, yule_walker
from lagloop.support.checks import Floats
from lagloop.support.threads import checkpoint

_MOST_HARMONICS = 200  # finer detail of a long season is left to the noise
_SEARCH_STEPS = (2.4, 1.2, 0.6)  # in the logarithm of a share
_PRIOR_WIDTH = 3.0  # of that logarithm: it keeps a short series from ruling a part out altogether
_FARTHEST = 24.0  # from the prior, where a share is lost in rounding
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


def _autocovariances(parts: Parts, length: int, count: int) -> tuple[Floats, Floats]:
    """A row per part for lags below `count`, and the logarithm of the share that each is expected to have."""
    lags = np.arange(count, dtype=float)
    rows = [(_of_changes(np.eye(1, count + 1)[0]), _MAJOR), (np.eye(1, count)[0], _MINOR)]
    if parts.weather:
        rows.append((_of_changes(_WEATHER ** np.arange(count + 1.0)), _MINOR))
    if parts.slope:
        rows.append((_DAMPING**lags, _FAINT))
    if parts.drift:
        rows += [(np.ones(count), _SLIGHT), (np.exp(-lags / length), _SLIGHT + _MINOR)]
    for season, frequencies in zip(sorted(parts.seasons), harmonics_of(parts.seasons)):
        if not len(frequencies):
            continue
        powers = np.sin(np.pi * frequencies) ** 2 * frequencies**-_SMOOTHNESS
        fixed = np.cos(2 * np.pi * np.outer(lags, frequencies)) @ powers
        rows += [(fixed, _MAJOR), (fixed * np.exp(-lags / (_SEASON_MEMORY * season)), _MINOR)]
        if parts.weather:
            rows.append((fixed * np.exp(-lags / (_CYCLE_MEMORY * season)), _SLIGHT))
    covariances, expected = (np.array(column) for column in zip(*rows))
    return covariances / covariances[:, :1], expected


def _likeliest_shares(covariances: Floats, expected: Floats, changes: Floats) -> Floats:
    """By moving one share at a time, in ever smaller steps."""

    def cost_of(logs: Floats) -> float:
        prior = logs - expected
        prior -= prior.sum() / len(prior)  # only the ratios of the shares count
        return likelihood_cost(np.exp(logs) @ covariances, changes) + float(prior @ prior) / _PRIOR_WIDTH**2

    logs, cost = expected, cost_of(expected)
    for step in _SEARCH_STEPS:
        for direction in np.eye(len(logs)):
            checkpoint()
            before = cost
            for move in (step * direction, -step * direction):
                while np.abs(logs + move - expected).max() < _FARTHEST and (trial := cost_of(logs + move)) < cost:
                    logs, cost = logs + move, trial
                if cost < before:
                    break
    return np.exp(logs)


def component_window(changes: Floats, parts: Parts, lags: int) -> Floats:
    """The best weights on `lags` values, for a series with these changes. They add up to 1."""
    covariances, expected = _autocovariances(parts, len(changes), max(len(changes), lags, 2))
    shares = _likeliest_shares(np.ascontiguousarray(covariances[:, : len(changes)]), expected, changes)
    return summed(stabilised(yule_walker(shares @ covariances[:, :lags])[0]))
