"""Linear windows in two factors: a long one on every few values, and a short one on what that leaves unexplained.

Neither has a growing root, so their product has none.
"""

from collections.abc import Callable

import numpy as np

from lagloop.dynamics.spectra import autocorrelation
from lagloop.forecasting.linear import linear_member
from lagloop.forecasting.members import Member
from lagloop.forecasting.preparation import Data, best_autoregression
from lagloop.forecasting.timescales import LONGEST_STRETCH
from lagloop.support.checks import Floats

SEASON_LAGS = 8  # the most that the short factor adds to a smoothed season


def _unexplained(data: Data, weights: Floats, stride: int) -> Floats:
    """The one-step errors of `weights` on every `stride`-th lag."""
    values, polynomial = data.standard(data.latest(LONGEST_STRETCH)), np.append(1.0, -weights)
    phases = values[len(values) % stride :].reshape(-1, stride).T
    return np.column_stack([np.convolve(phase, polynomial, "valid") for phase in phases]).ravel()


def _product(kind: str, data: Data, weights: Floats, stride: int, bias: float, left: Floats, most: int) -> Member:
    correlations = autocorrelation(left, about=bias)
    short, share = best_autoregression(correlations, sorted({*range(1, min(most, SEASON_LAGS)), most}))
    polynomial = np.zeros(stride * len(weights) + 1)
    polynomial[::stride] = np.append(1.0, -weights)
    joined = -np.convolve(polynomial, np.append(1.0, -np.pad(short, (0, most - len(short)))))[1:]
    return linear_member(kind, data, joined, bias * (1 - short.sum()), np.sqrt(share * np.mean((left - bias) ** 2)))


def stretched(family: Callable[[Data], list[Member]], stride: int, data: Data) -> list[Member]:
    """A family fitted to every `stride`-th value, so that its windows span many cycles of a finely sampled series."""
    members = []
    for coarse in family(data.every(stride)):
        weights, bias = coarse.network.weights[0][0], np.ravel(coarse.network.biases or 0.0)[0]
        members.append(
            _product(coarse.kind, data, weights, stride, bias, _unexplained(data, weights, stride), 2 * stride)
        )
    return members


def smoothed(data: Data, season: int, cycles: int, growing: bool) -> list[Member]:
    """Exponential smoothing of each place in the season, which follows a shape that drifts.

    For a `growing` season, each place has a slope of its own; otherwise they share one.
    """
    kind, fadings = ("growth on changes", (0.5, 0.85)) if growing else ("smoothing on changes", (0.3, 0.6, 0.85))
    back, members = np.arange(1.0, cycles + 1), []
    for fading in fadings:
        shares = np.sqrt(fading**back)
        weights = np.linalg.pinv(np.vander(back, 2 if growing else 1) * shares[:, None])[-1] * shares
        left = _unexplained(data, weights, season)
        drift = 0.0 if growing else float(left.mean())
        members.append(_product(kind, data, weights, season, drift, left, min(season, SEASON_LAGS)))
    return members


def is_growing(data: Data) -> bool:
    """Whether the swings widen throughout. A slope that noise put there would run away in a long forecast."""
    early, middle, late = (part.std() for part in np.array_split(np.diff(data.latest(LONGEST_STRETCH)), 3))
    return bool(1.15 * early < middle < late / 1.15)
