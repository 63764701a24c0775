"""From values to the state that forecasts start from: the one way, for the fitted series, a history and a check."""

from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.preparation.screening import Events, Screen
from lagloop.forecasting.uncertainty.surprises import MOST_SCORE, Change, Watch
from lagloop.support.checks import Floats, Integers


class State(NamedTuple):
    """What a model makes of some values.

    `values` are what its networks see: with NaN at the `outliers`, and all at the level that the networks know. Each
    lies `offsets` from its real level, on the screen's scale. `predictions` and `variances` are their one-step
    forecasts, and `scores` the surprise of each real value.
    """

    values: Floats
    offsets: Floats
    outliers: Integers
    events: Events
    predictions: Floats
    variances: Floats
    scores: Floats
    change: Change | None


def state_of(values: Floats, ensemble: Ensemble, screen: Screen, watch: Watch, events: Events | None = None) -> State:
    """The screen finds the `events` unless they are known. The networks then look for what it cannot see."""
    events = screen.events_in(values) if events is None else events
    offsets = _offsets(values, ensemble, screen, watch, events)
    levelled = screen.moved(values, -offsets)
    screened = levelled.copy()
    screened[events.outliers] = np.nan
    aside, predictions, variances = watch.lone_surprises(ensemble.usable_with(screened), screened)
    screened[aside] = np.nan
    scores = watch.scores(levelled, predictions, variances)
    judged = np.where(np.isnan(screened), np.nan, scores)
    change = watch.change(judged, values)
    # With no value that the model has foreseen, nothing vouches for the rest.
    if np.isnan(judged).all() and (aside.any() or not ensemble.can_reach(screened)):
        change = Change(0, ongoing=True)
    outliers = np.union1d(events.outliers, np.flatnonzero(aside))
    return State(screened, offsets, outliers, events, predictions, variances, scores, change)


def _offsets(values: Floats, ensemble: Ensemble, screen: Screen, watch: Watch, events: Events) -> Floats:
    """Networks that return to a mean know one level. Of those that the values have had, it is where they miss least."""
    to_latest = events.moved(len(values))
    if not len(events.shifts):
        return to_latest
    cleaned = screen.cleaned(values, events)

    def misfit(offset: float) -> float:
        moved = screen.moved(cleaned, np.full(len(values), -offset))
        scores = watch.scores(moved, *ensemble.usable_with(moved).one_step(moved))
        return float(np.nansum(np.minimum(np.abs(scores), MOST_SCORE)))

    levels = [0.0, *to_latest[events.shifts - 1]]
    return np.asarray(min(levels, key=misfit) - to_latest)
