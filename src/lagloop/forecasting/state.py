"""From values to the state that forecasts start from: the one way, for the fitted series, a history and a check."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.past import Past
from lagloop.forecasting.preparation.screening import Events, Screen
from lagloop.forecasting.uncertainty.calibration import Calibration
from lagloop.forecasting.uncertainty.surprises import MOST_SCORE, Change, lone_surprises
from lagloop.support.checks import Floats, Integers


class Part(NamedTuple):
    """What a model holds for one channel.

    `events` are the screen's, in the known part of the fitted series, and `scale` is that series' standard deviation.
    """

    ensemble: Ensemble
    screen: Screen
    limits: Limits
    calibration: Calibration
    events: Events
    scale: float


class State(NamedTuple):
    """What a model makes of one channel's values.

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


def states_of(past: Past, parts: Sequence[Part], events: Sequence[Events] | None = None) -> tuple[list[State], Past]:
    """With what the networks see. The screens find the `events` unless they are known; the networks find the rest."""
    events = events or [part.screen.events_in(values) for part, values in zip(parts, past.table.T)]
    is_wild = np.zeros(past.table.shape, dtype=bool)
    for channel, found in enumerate(events):
        is_wild[found.outliers, channel] = True
    tame = Past(np.where(is_wild, np.nan, past.table), past.drive)
    offsets = [_offsets(tame, part, found) for part, found in zip(parts, events)]
    levelled = np.column_stack([part.screen.moved(one, -by) for part, one, by in zip(parts, past.table.T, offsets)])

    def one_step(table: Floats) -> Floats:
        seen = Past(table, past.drive)
        return np.array([part.ensemble.usable_with(seen).one_step(seen) for part in parts]).transpose(1, 2, 0)

    watches = [part.calibration.watch for part in parts]
    aside, predictions, variances = lone_surprises(watches, one_step, np.where(is_wild, np.nan, levelled))
    screened, states = Past(np.where(is_wild | aside, np.nan, levelled), past.drive), []
    for at, (part, watch) in enumerate(zip(parts, watches)):
        values, foreseen = screened.table[:, at], (predictions[:, at], variances[:, at])
        scores = watch.scores(levelled[:, at], *foreseen)
        judged = np.where(np.isnan(values), np.nan, scores)
        change = watch.change(judged, past.table[:, at])
        # With no value that the model has foreseen, nothing vouches for the rest.
        if np.isnan(judged).all() and (aside[:, at].any() or not part.ensemble.can_reach(screened)):
            change = Change(0, ongoing=True)
        outliers = np.flatnonzero(is_wild[:, at] | aside[:, at])
        states.append(State(values, offsets[at], outliers, events[at], *foreseen, scores, change))
    return states, screened


def _offsets(past: Past, part: Part, events: Events) -> Floats:
    """Networks that return to a mean know one level. Of those that the values have had, it is where they miss least."""
    to_latest, channel = events.moved(len(past)), part.ensemble.channel
    if not len(events.shifts):
        return to_latest
    cleaned = part.screen.cleaned(past.table[:, channel], events)

    def misfit(offset: float) -> float:
        moved = past.with_channel(channel, values := part.screen.moved(cleaned, np.full(len(past), -offset)))
        scores = part.calibration.watch.scores(values, *part.ensemble.usable_with(moved).one_step(moved))
        return float(np.nansum(np.minimum(np.abs(scores), MOST_SCORE)))

    levels = [0.0, *to_latest[events.shifts - 1]]
    return np.asarray(min(levels, key=misfit) - to_latest)
