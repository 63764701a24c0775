"""Long linear windows built from a series' spectral lines."""

import numpy as np

from lagloop.dynamics.lines import find_lines
from lagloop.dynamics.spectra import autocorrelation
from lagloop.forecasting.linear import linear_member, stabilised, summed
from lagloop.forecasting.members import Member
from lagloop.forecasting.preparation import Data, best_autoregression, yule_walker
from lagloop.forecasting.timescales import LONGEST_STRETCH, detrended
from lagloop.learning.least_squares import solve_normal
from lagloop.support.checks import Floats


def line_frequencies(data: Data) -> Floats:
    """The frequencies of the steady cycles in the latest recording."""
    values = data.standard(data.latest(LONGEST_STRETCH))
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
    values, members = data.standard(data.latest(LONGEST_STRETCH)), []
    angles = 2 * np.pi * np.outer(np.arange(len(values)), frequencies)
    waves = np.column_stack([np.cos(angles), np.sin(angles), np.ones(len(values))])
    for kind, series, columns in (("seasonal", values, waves), ("seasonal on changes", np.diff(values), waves[1:])):
        fitted = solve_normal(columns.T @ columns, series @ columns, np.full(columns.shape[1], 1e-6 * len(series)))
        powers, rest = (fitted[:-1].reshape(2, -1) ** 2).sum(axis=0) / 2, series - columns @ fitted
        span, irregular = np.arange(lags + 1), _short_memory(rest, lags + 1)
        steady = np.cos(2 * np.pi * np.outer(span, frequencies)) @ powers
        for memory in (np.inf, 3.0 * lags):
            weights, left = yule_walker(steady * np.exp(-span / memory) + irregular)
            error = np.sqrt(left * (steady[0] + irregular[0]))
            weights = stabilised(np.nan_to_num(weights)) if error < 1e-4 else weights  # rounding can undo the theorem
            bias = fitted[-1] * (1 - weights.sum())
            members.append(linear_member(kind, data, weights if kind == "seasonal" else summed(weights), bias, error))
    return members


def _short_memory(values: Floats, count: int) -> Floats:
    """The first `count` autocovariances of the autoregression that Akaike's criterion picks for the values."""
    orders = [order for order in (1, 2, 3, 5, 8, 13, 21, 34, 55) if order == 1 or order < len(values) // 8]
    weights, _ = best_autoregression(autocorrelation(values), orders)
    power = 1 / np.abs(np.fft.rfft(np.append(1.0, -weights), 2 ** int(np.log2(16 * count + 4_000)))) ** 2
    covariances = np.fft.irfft(power)[:count]
    return np.asarray(covariances / covariances[0] * (values.var() + 1e-20))
