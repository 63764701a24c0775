"""The pilot: a quick linear window that wild values cannot mislead. It screens the series and bridges its gaps."""

import numpy as np
from scipy.special import ndtri

from lagloop.dynamics.autoregression import ExactFilter, differenced, linear_network, stabilised, summed
from lagloop.forecasting.preparation.components import Parts, component_window
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.timescales import timescales
from lagloop.learning.least_squares import solve_normal
from lagloop.network.derivatives import lagged
from lagloop.network.network import Network
from lagloop.support.checks import Floats

FEWEST_FOR_A_PILOT = 12  # values; among fewer, nothing can be called unusual
_MOST_LAGS = 400  # enough for a year of days, and cheap to run along millions of values
_MOST_VALUES = 3_000  # to fit it to
_LIKELIHOOD_VALUES = 300  # or three seasons, if that is more
_SHORT_LAGS = 24  # of the window for smooth series
_ROWS_PER_WEIGHT = 10
_TAMED = 3.3  # standard deviations of the changes
_LONG_GAP = 0.05  # of the series; a straight line across more would hide the seasons
_SHARE, _FEW, _LEAST_SHARE = 0.9, 5, 0.7  # of the errors count, or in a short series all but a few


def interpolated(values: Floats) -> Floats:
    seen = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), seen, values[seen])


def best_stretch(values: Floats) -> slice:
    """The latest stretch between long gaps that has at least half as many values as any."""
    seen = np.flatnonzero(np.isfinite(values))
    pieces = np.split(seen, 1 + np.flatnonzero(np.diff(seen) > max(_LONG_GAP * len(values), FEWEST_FOR_A_PILOT)))
    most = max(map(len, pieces))
    piece = next(piece for piece in reversed(pieces) if 2 * len(piece) >= most)
    return slice(int(piece[0]), int(piece[-1]) + 1)


def robust_size(errors: Floats) -> float:
    """A standard deviation that a tenth of the errors cannot move. It allows for heavy tails, unlike the median's."""
    sizes = np.abs(errors[np.isfinite(errors)])
    if not len(sizes):
        return 0.0
    share = min(max(1 - _FEW / len(sizes), _LEAST_SHARE), _SHARE)
    rank, between = divmod(share * (len(sizes) - 1), 1)
    ranks = [int(rank), min(int(rank) + 1, len(sizes) - 1)]
    below, above = np.partition(sizes, ranks)[ranks]  # np.quantile takes ten times as long on a short series
    return float((below + between * (above - below)) / ndtri((1 + share) / 2))


def _tamed_changes(changes: Floats) -> Floats:
    middle = float(np.median(changes))
    reach = _TAMED * robust_size(changes - middle) or np.inf
    return np.clip(changes, middle - reach, middle + reach)


def tamed(values: Floats) -> Floats:
    """With the largest changes cut down to size."""
    changes = np.diff(interpolated(values))
    return (
        np.where(np.isnan(values), np.nan, np.append(0.0, np.cumsum(_tamed_changes(changes))))
        if len(changes)
        else values
    )


def fit_pilot(values: Floats, periods: Periods) -> Network:
    """The better of a window of components and a short least-squares one. Both follow the level."""
    changes = np.diff(interpolated(values[best_stretch(values)][-_MOST_VALUES:]))
    if len(changes) < FEWEST_FOR_A_PILOT - 1 or not np.ptp(changes):
        return linear_network(np.ones(1), float(changes.mean()) if len(changes) else 0.0)
    changes = _tamed_changes(changes)
    drift = float(changes.mean())
    changes = (changes - drift) / (changes.std() or 1.0)
    seasons = periods.seasons_within(len(changes) + 1) or timescales(np.cumsum(changes)).seasons[-1:]
    seasons = tuple(season for season in seasons if season < _MOST_LAGS)
    span = round(3 * max(seasons, default=0))
    lags = min(max(span, _SHORT_LAGS) + 1, _MOST_LAGS, len(changes) // 2 + 2)
    windows = [
        component_window(changes[-max(span, _LIKELIHOOD_VALUES) :], Parts(seasons, slope=True, weather=True), lags),
        _short_window(changes),
    ]
    series = np.cumsum(changes)
    best = min(windows, key=lambda weights: robust_size(innovations(linear_network(weights), series)[0]))
    return linear_network(best, drift * (1 - differenced(best).sum()))


def _short_window(changes: Floats) -> Floats:
    lags = min(len(changes) // _ROWS_PER_WEIGHT, _SHORT_LAGS)
    inputs = np.ascontiguousarray(lagged(changes, lags))
    return summed(stabilised(solve_normal(inputs.T @ inputs, changes[lags:] @ inputs, np.zeros(lags))))


def innovations(pilot: Network, values: Floats) -> tuple[Floats, Floats]:
    """The one-step errors, scaled to the size that they have after a full window, and the weight that scaled them.

    Both are NaN at gaps.
    """
    first = int(np.isfinite(values).argmax())
    run = ExactFilter(pilot, values[first:]).advance(len(values) - first)
    errors, weights = np.full((2, len(values)), np.nan)
    weights[first:] = np.where(np.isnan(values[first:]), np.nan, 1 / np.sqrt(run.variances))
    errors[first:] = (values[first:] - run.predictions) * weights[first:]
    return errors, weights


def bridged(values: Floats, periods: Periods) -> Floats:
    """Gaps filled from both sides by a pilot. Straight lines would cut through the oscillations."""
    if not np.isnan(values).any():
        return values
    if np.isnan(values).all():
        return np.zeros(len(values))
    started = np.where(np.arange(len(values)) < np.isfinite(values).argmax(), interpolated(values), values)
    return ExactFilter(fit_pilot(values, periods), started).advance(len(values)).estimates
