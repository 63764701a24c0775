"""Linear candidates: baselines and least-squares windows."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagloop.forecasting.members import Member
from lagloop.forecasting.preparation import Data
from lagloop.kernels.roots import is_stable
from lagloop.learning.least_squares import solve_normal
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers

BASELINES = ("mean", "last value", "drift")
_MOST_ROWS = 50_000


def linear_member(kind: str, data: Data, weights: Floats, bias: float, error: float) -> Member:
    return Member(kind, Network(weights, activation="linear", biases=bias), data.centre, data.scale, float(error))


def baselines(data: Data, lags: int = 1) -> list[Member]:
    values = data.standard(data.values)
    changes = np.diff(data.standard(data.bridged))[data.ages[1:] > 0]
    changes, last = changes if len(changes) else np.zeros(1), np.eye(1, lags)
    return [
        linear_member("mean", data, 0 * last, float(np.nanmean(values)), float(np.nanstd(values))),
        linear_member("last value", data, last, 0.0, np.sqrt(np.mean(changes**2))),
        linear_member("drift", data, last, changes.mean(), changes.std()),
    ]


def stabilised(weights: Floats) -> Floats:
    """The weights with their roots drawn towards zero, if need be, until none grows."""
    powers = np.arange(1, len(weights) + 1)
    for shrinkage in (0.0, *np.geomspace(1e-10, 1.0, 21)):
        shrunk = weights * (1 - shrinkage) ** powers
        if is_stable(shrunk.copy()):
            break
    return np.asarray(shrunk)


def summed(weights: Floats) -> Floats:
    """Weights on the values that do what `weights` do on their changes."""
    return np.asarray(np.append(weights, 0.0) - np.append(-1.0, weights))


def windows(data: Data, lags: Integers) -> list[Member]:
    """Least-squares weights on the given lags, with and without shrinkage, and with older data fading."""
    rows, long = data.rows(int(lags[-1]))[-_MOST_ROWS:], len(lags) > 6
    even = _solved(data, lags, rows, 0.0, (0.0, 6.0) if long else (0.0,))
    return even + _solved(data, lags, rows, 3.0, (1.0 if long else 0.0,))


def lagged_products(values: Floats, rows: Integers, lags: int, fading: float) -> tuple[Floats, Floats]:
    """The means of the values 0 to `lags` steps before `rows`, and the sums of their products about those means.

    The first row counts exp(-`fading`) times as much as the last. Each sum differs from the one a lag nearer only at
    the ends of runs of rows, so the cost is not rows times lags squared.
    """
    values, rows = values[rows[0] - lags : rows[-1] + 1], rows - rows[0]
    ratio, shares = np.exp(fading / max(rows[-1], 1)), np.zeros(rows[-1] + 3)
    shares[rows + 1] = ratio**rows * len(rows) / np.sum(ratio**rows)
    ends = np.flatnonzero(np.diff(shares > 0))
    windows = sliding_window_view(values, lags)[ends, ::-1]
    steps = windows.T @ (windows * (shares[ends + 1] - ratio * shares[ends])[:, None])
    sums = np.empty((lags + 1, lags + 1))
    sums[0] = sums[:, 0] = np.correlate(values, shares[1:-1] * values[lags:])[::-1]
    for lag in range(lags):
        sums[lag + 1, 1:] = ratio * sums[lag, :-1] + steps[lag]
    means = np.correlate(values, shares[1:-1])[::-1] / len(rows)
    return means, sums - len(rows) * np.outer(means, means)


def _solved(data: Data, lags: Integers, rows: Integers, fading: float, decays: tuple[float, ...]) -> list[Member]:
    """Fits for values about a mean, and for their changes, which follow a trend."""
    means, products = lagged_products(data.standard(data.bridged), rows, int(lags[-1]), fading)
    columns, members = np.append(lags, 0), []
    tables = {"linear": products[np.ix_(columns, columns)]}
    if len(lags) == lags[-1] > 1:
        sums = tables["linear"]
        tables["linear on changes"] = sums[1:, 1:] - sums[:1, 1:] - sums[1:, :1] + sums[0, 0]
    for kind, sums in tables.items():
        inputs, targets = sums[:-1, :-1], sums[-1, :-1]
        plain = solve_normal(inputs, targets, np.zeros(len(inputs)))
        noise = max(sums[-1, -1] - plain @ targets, 0.0) / max(len(rows) - len(sums), 1)
        for decay in decays:
            # The prior expects each weight's variance to fall with its lag.
            solved = solve_normal(inputs, targets, decay * noise * np.arange(1.0, len(sums))) if decay else plain
            weights = np.zeros(lags[-1])
            weights[lags - 1] = solved if kind == "linear" else np.append(1 - solved.sum(), solved)
            weights = stabilised(weights) if kind == "linear" else summed(stabilised(np.cumsum(weights)[:-1] - 1))
            members.append(linear_member(kind, data, weights, means[0] - weights @ means[1:], np.sqrt(noise)))
    return members
