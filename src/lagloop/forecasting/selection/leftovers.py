"""Whether a fit leaves anything that another window could foresee."""

import numpy as np

from lagloop.dynamics.autoregression import best_autoregression
from lagloop.dynamics.spectra import autocorrelation
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.learning.least_squares import solve_normal
from lagloop.network.derivatives import lagged
from lagloop.support.checks import Floats

_ORDERS = (0, 2, 5, 13, 34)  # of an autoregression of the errors
_LAGS = 3  # whose values and products are tried on them, as in Tsay's test (1986)
_ROWS_PER_WEIGHT = 5
_WORTH_A_SEARCH = 0.15  # of the one-step square error, left to find
_SLOW_STEPS = 8  # in a cycle, at least; a faster one shows in the next error
_FINENESS = 2  # frequencies per spectral bin
_BY_CHANCE = 0.05  # that white errors show such a line
_TAMED = 3.0  # RMS errors, so that a few cannot decide


def leaves_something(member: Member, data: Data) -> bool:
    """Whether its one-step errors hold a slow cycle, or follow from earlier errors or a curve of the last values."""
    values = data.bridged[data.main_recording, None]
    predictions, variances = member.one_step(data.pasts[data.recordings.index(data.main_recording)])[..., 0]
    misses = member.transform.forward(values[:, 0]) - member.transform.forward(predictions)
    errors = np.nan_to_num(misses / np.sqrt(variances))
    if not (size := errors.std()):
        return True  # an exact fit may be one of several, which part further ahead
    errors = np.clip(errors / size, -_TAMED, _TAMED)
    left = min(_left_by_earlier_errors(errors), _left_by_a_curve(errors, data.standard(values[:, 0])))
    return 1 - left > _WORTH_A_SEARCH or _has_slow_line(errors)


def _has_slow_line(errors: Floats) -> bool:
    """Fisher's test (1929). Smoothing follows a slow cycle as a level, which costs little at first and much later."""
    power = np.abs(np.fft.rfft(errors - errors.mean(), _FINENESS * len(errors))) ** 2
    slow = power[: _FINENESS * len(errors) // _SLOW_STEPS + 1]
    return bool(slow.max() > power.mean() * np.log(len(slow) / _BY_CHANCE))


def _left_by_earlier_errors(errors: Floats) -> float:
    """The share of their square. Here and below, each weight is charged what Akaike's criterion asks for it."""
    orders = [order for order in _ORDERS if order * _ROWS_PER_WEIGHT <= len(errors)]
    weights, left = best_autoregression(autocorrelation(errors), orders)
    return float(left * np.exp(2 * len(weights) / len(errors)))


def _left_by_a_curve(errors: Floats, values: Floats) -> float:
    windows, errors = lagged(values, _LAGS), errors[_LAGS:]
    first, second = np.triu_indices(_LAGS)
    terms = np.hstack([windows, windows[:, first] * windows[:, second], windows**3])
    terms = terms[:, : len(errors) // _ROWS_PER_WEIGHT]
    terms, errors = terms - terms.mean(axis=0), errors - errors.mean()
    pulls = errors @ terms
    removed = pulls @ solve_normal(terms.T @ terms, pulls, np.zeros(len(pulls))) / (errors @ errors + 1e-300)
    return float((1 - removed) * np.exp(2 * len(pulls) / len(errors)))
