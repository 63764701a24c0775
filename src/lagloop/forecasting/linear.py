"""Linear candidates: baselines, least-squares windows, and long windows built from spectral lines."""

import numpy as np
from scipy.linalg import solve_toeplitz

from lagloop.dynamics.lines import find_lines
from lagloop.dynamics.spectra import autocorrelation
from lagloop.forecasting.members import Member
from lagloop.forecasting.preparation import Data
from lagloop.forecasting.timescales import LONGEST_STRETCH, detrended
from lagloop.learning.least_squares import solve_normal
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers

BASELINES = ("mean", "last value", "drift")
_MOST_ROWS = 20_000


def _member(kind: str, data: Data, weights: Floats, bias: float, error: float) -> Member:
    return Member(kind, Network(weights, activation="linear", biases=bias), data.centre, data.scale, float(error))


def baselines(data: Data, lags: int = 1) -> list[Member]:
    values = data.standard(data.values)
    changes = np.diff(data.standard(data.bridged))[data.ages[1:] > 0]
    changes, last = changes if len(changes) else np.zeros(1), np.eye(1, lags)
    return [
        _member("mean", data, 0 * last, float(np.nanmean(values)), float(np.nanstd(values))),
        _member("last value", data, last, 0.0, np.sqrt(np.mean(changes**2))),
        _member("drift", data, last, changes.mean(), changes.std()),
    ]


def _is_stable(weights: Floats) -> bool:
    """Whether all roots lie inside the unit circle, by the Schur-Cohn recursion."""
    for order in range(len(weights) - 1, -1, -1):
        reflection = weights[order]
        if not abs(reflection) < 1:
            return False
        weights = (weights[:order] + reflection * weights[:order][::-1]) / (1 - reflection * reflection)
    return True


def stabilised(weights: Floats) -> Floats:
    """The weights with their roots drawn towards zero, if need be, until none grows."""
    powers = np.arange(1, len(weights) + 1)
    for shrinkage in (0.0, *np.geomspace(1e-10, 1.0, 21)):
        shrunk = weights * (1 - shrinkage) ** powers
        if _is_stable(shrunk):
            break
    return np.asarray(shrunk)


def _summed(weights: Floats) -> Floats:
    """Weights on the values that do what `weights` do on their changes."""
    return np.asarray(np.append(weights, 0.0) - np.append(-1.0, weights))


def windows(data: Data, lags: Integers) -> list[Member]:
    """Least-squares weights on the given lags, with and without shrinkage, and with older data fading."""
    inputs, targets = data.windows(int(lags[-1]), _MOST_ROWS, latest=True)
    table = np.column_stack([inputs if len(lags) == lags[-1] else inputs[:, lags - 1], targets])
    fading = np.exp(np.linspace(-3.0, 0, len(table)))
    members = _solved(data, lags, table, np.ones(len(table)), (0.0, 6.0) if len(lags) > 6 else (0.0,))
    return members + _solved(data, lags, table, fading / fading.mean(), (1.0 * (len(lags) > 6),))


def _solved(data: Data, lags: Integers, table: Floats, shares: Floats, decays: tuple[float, ...]) -> list[Member]:
    """Fits for values about a mean, and for their changes, which follow a trend."""
    means = shares @ table / len(table)
    centred = (table - means) * np.sqrt(shares)[:, None]
    products, members = centred.T @ centred, []
    changes = products[1:, 1:] - products[:1, 1:] - products[1:, :1] + products[0, 0]
    for kind, sums in [("linear", products), ("linear on changes", changes)][: 1 + (len(lags) == lags[-1] > 1)]:
        plain = solve_normal(sums[:-1, :-1], sums[-1, :-1], np.zeros(len(sums) - 1))
        noise = max(sums[-1, -1] - plain @ sums[-1, :-1], 0.0) / max(len(table) - len(sums), 1)
        for decay in decays:
            # The prior expects each weight's variance to fall with its lag.
            solved = (
                solve_normal(sums[:-1, :-1], sums[-1, :-1], decay * noise * np.arange(1, len(sums), dtype=float))
                if decay
                else plain
            )
            weights = np.zeros(lags[-1])
            weights[lags - 1] = solved if kind == "linear" else np.append(1 - solved.sum(), solved)
            weights = stabilised(weights) if kind == "linear" else _summed(stabilised(np.cumsum(weights)[:-1] - 1))
            members.append(_member(kind, data, weights, means[-1] - weights[lags - 1] @ means[:-1], np.sqrt(noise)))
    return members


def line_frequencies(data: Data) -> Floats:
    """The frequencies of the steady cycles in the latest recording."""
    values = data.standard(data.bridged[-min(data.ages[-1] + 1, LONGEST_STRETCH) :])
    if len(values) < 24:
        return np.zeros(0)
    found = find_lines(detrended(values), 24).frequencies
    found = found[found > 2.5 / len(values)]
    # A season's weak harmonics do not stand out alone, but they are worth trying.
    harmonics = np.outer(found[:2], np.arange(2, 9)).ravel()
    for harmonic in harmonics[harmonics < 0.5 + 0.5 / len(values)]:
        if np.abs(found - harmonic).min() > 1.5 / len(values) and len(found) < len(values) // 8:
            found = np.append(found, min(harmonic, 0.5))
    return found


def seasonal(data: Data, frequencies: Floats, lags: int) -> list[Member]:
    """The best long windows for steady cycles plus a short autoregression.

    They average a season over many cycles, yet have few free parameters. Each solves the Yule-Walker equations of
    that model's autocovariance, so it is stable.
    """
    values, members = data.standard(data.bridged[-min(data.ages[-1] + 1, LONGEST_STRETCH) :]), []
    angles = 2 * np.pi * np.outer(np.arange(len(values)), frequencies)
    waves = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(values))])
    for kind, series, columns in (("seasonal", values, waves), ("seasonal on changes", np.diff(values), waves[1:])):
        fitted = solve_normal(columns.T @ columns, series @ columns, np.full(columns.shape[1], 1e-6 * len(series)))
        powers, rest = (fitted[:-1].reshape(2, -1) ** 2).sum(axis=0) / 2, series - columns @ fitted
        span = np.arange(lags + 1)
        for memory in (np.inf, 3.0 * lags):
            covariances = np.cos(2 * np.pi * np.outer(span, frequencies)) @ powers * np.exp(
                -span / memory
            ) + _short_memory(rest, lags + 1)
            covariances[0] *= 1 + 1e-10
            weights = solve_toeplitz(covariances[:-1], covariances[1:])
            error = np.sqrt(max(covariances[0] - weights @ covariances[1:], 0.0))
            weights = stabilised(np.nan_to_num(weights)) if error < 1e-4 else weights  # rounding can undo the theorem
            members.append(
                _member(
                    kind,
                    data,
                    weights if kind == "seasonal" else _summed(weights),
                    fitted[-1] * (1 - weights.sum()),
                    error,
                )
            )
    return members


def _short_memory(values: Floats, count: int) -> Floats:
    """The first `count` autocovariances of the autoregression that Akaike's criterion picks for the values."""
    measured = autocorrelation(values)
    measured[0] = 1 + 1e-9
    orders = [order for order in (1, 2, 3, 5, 8, 13, 21, 34, 55) if order == 1 or order < len(values) // 8]
    fits = [solve_toeplitz(measured[:order], measured[1 : order + 1]) for order in orders]
    errors = [max(measured[0] - weights @ measured[1 : len(weights) + 1], 1e-300) for weights in fits]
    best = int(np.argmin(len(values) * np.log(errors) + 2 * np.array(orders)))
    power = errors[best] / np.abs(np.fft.rfft(np.append(1.0, -fits[best]), 2 ** int(np.log2(16 * count + 4_000)))) ** 2
    covariances = np.fft.irfft(power)[:count]
    return np.asarray(covariances / covariances[0] * (values.var() + 1e-20))
