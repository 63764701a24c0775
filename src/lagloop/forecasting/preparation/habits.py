"""Fitting a screen to a series: how large its errors are, and which surprises are just its habits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lagloop.dynamics.autoregression import variances_ahead
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.pilot import (
    fit_pilot,
    innovations,
    robust_size,
    tamed,
)
from lagloop.forecasting.preparation.screening import Events, Screen, run_lengths
from lagloop.forecasting.preparation.transforms import Transform
from lagloop.support.checks import Floats, Integers

_NEGLIGIBLE = 0.02  # of the series' own size: so small a surprise is not worth setting aside
_UNSURE = 2.0  # standard errors by which a size from the fitted values may fall short
_MOST_OUTLIERS = 0.03  # of the values, besides two: more are the series' own heavy tail
_MOST_JUMPS = 3  # more will recur, so the band must allow for them
_LEAST_JUMP, _WANDERING_STEPS = 3.0, 12  # in the errors of a forecast so many steps ahead
_MOST_OUTAGES, _SHORTEST_OUTAGE = 3, 6  # more runs of equal values are a habit, and shorter ones only rounding
_RUN_FACTOR = 3.0  # times the longest ordinary run of equal values, for an outage
_FEWEST_MOVES = 6  # fewer, away from any value but zero, are a constant's accidents
_MOST_BURSTS = 2  # more, like heartbeats, are the series' own motion
_BEYOND_HABIT = 1.5  # times the size of a habit, for a surprise to be something else
_ALIKE = 2.0  # the ratio within which two peaks may be the same event
_IN_STEP = 0.7  # the share of the intervals between peaks that must be regular
_JITTER = 0.1  # of an interval, besides one step: months and Easters are not all as long


def fit_screen(values: Floats, periods: Periods, transform: Transform) -> Screen:
    """A second pilot is fitted to what the first has screened, since a wild value blunts even a robust fit."""
    usual_run = max(_RUN_FACTOR * _ranked(run_lengths(values), _MOST_OUTAGES), _SHORTEST_OUTAGE - 1)
    screen = replace(_plain_screen(values, periods, transform, tamed), usual_run=usual_run)
    found = screen.events_in(values)
    if not len(found.outliers) + len(found.shifts) + len(found.bursts):
        return screen
    screen = _with_habits(screen, found, len(values), periods)
    cleaned = screen.cleaned(values, screen.events_in(values))
    screen = _plain_screen(cleaned, periods, transform, np.asarray)
    # With the wildest gone, the far tail can be measured too. A linear pilot on a nonlinear series has a long one.
    screen = replace(screen, error=max(screen.error, screen.tail_error(cleaned)), usual_run=usual_run)
    return _with_habits(screen, screen.events_in(values), len(values), periods)


def _plain_screen(
    values: Floats, periods: Periods, transform: Transform, measured: Callable[[Floats], Floats]
) -> Screen:
    """With no habits. Its error is that on the values as `measured`."""
    seen = transform.forward(values)
    pilot = fit_pilot(seen, periods)
    errors = innovations(pilot, measured(seen))[0]
    # Where a series mostly rests, as sales do on zero, its errors say nothing of how far it moves.
    moves = errors[np.diff(seen, prepend=np.nan) != 0]
    is_intermittent = np.isfinite(moves).sum() >= _FEWEST_MOVES or np.nanmedian(values) == 0
    error = max(robust_size(moves) * is_intermittent, robust_size(errors))
    error *= 1 + _UNSURE / np.sqrt(np.isfinite(errors).sum())
    negligible = _NEGLIGIBLE * robust_size(seen - np.nanmedian(seen))
    # A level that moves so far by itself within a few steps needs no help to follow a jump.
    wandering = error * np.sqrt(variances_ahead(pilot, np.zeros(pilot.lags), _WANDERING_STEPS)[-1])
    return Screen(transform, pilot, error, negligible, max(negligible, _LEAST_JUMP * wandering))


def _with_habits(screen: Screen, found: Events, length: int, periods: Periods) -> Screen:
    is_first = (np.diff(found.outliers, prepend=-2) > 1) & (found.peaks != 0)  # an outage has no size
    outliers, peaks = found.outliers[is_first], found.peaks[is_first]
    bursts = _ranked(found.bursts, _MOST_BURSTS)
    peak = max(bursts, _ranked(peaks, 2 + int(_MOST_OUTLIERS * length)), _in_step(outliers, peaks, length, periods))
    jump = max(peak, _ranked(found.jumps, _MOST_JUMPS), _in_step(found.shifts, found.jumps, length, periods))
    return replace(
        screen,
        usual_peak=max(screen.usual_peak, _BEYOND_HABIT * peak),
        usual_jump=max(screen.usual_jump, _BEYOND_HABIT * jump),
    )


def _ranked(sizes: Floats | Integers, allowed: int) -> float:
    """The largest size that is left when the `allowed` largest are taken away."""
    return float(np.sort(np.abs(sizes))[::-1][allowed:].max(initial=0.0))


def _in_step(positions: Integers, sizes: Floats, length: int, periods: Periods) -> float:
    """The size of the largest event that recurs in step, or 0."""
    for size in sizes[np.argsort(-np.abs(sizes))]:
        alike = positions[(sizes / size > 1 / _ALIKE) & (sizes / size < _ALIKE)]
        if len(alike) > 1 and _are_regular(alike, length, periods):
            return float(abs(size))
    return 0.0


def _are_regular(positions: Integers, length: int, periods: Periods) -> bool:
    intervals = np.diff(positions)
    usual = float(np.median(intervals))
    slack = 1 + _JITTER * usual
    if np.mean(np.abs(intervals - usual) <= slack) < _IN_STEP:
        return False
    # Any two are evenly spaced, so they must also be a known season apart, or leave no room for a third.
    if len(positions) == 2 and periods.seasons:
        return any(abs(usual - season) <= _JITTER * season for season in periods.seasons) and 3 * usual + 1 > length
    return len(positions) > 3 or bool(positions[0] < usual + 1 and length - positions[-1] <= usual + 1)
