"""From values to the state that forecasts start from: the one way, for the fitted series, a history and a check."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.ensemble import Ensemble, quantiles_of
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.past import Drive, Past
from lagloop.forecasting.preparation.screening import Events, Screen
from lagloop.forecasting.uncertainty.bands import Bands
from lagloop.forecasting.uncertainty.calibration import Calibration
from lagloop.forecasting.uncertainty.surprises import MOST_SCORE, Change, lone_surprises
from lagloop.support.checks import Floats, Integers

_WATCHED_STEPS = 300  # the leads whose errors were measured on held-out data
_LEAD_IN = 20  # values, for a filter to settle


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
        found = np.array([part.ensemble.usable_with(seen).one_step(seen) for part in parts])
        for part, (predictions, variances) in zip(parts, found):
            variances += _doubt_of_earlier_inputs(seen, part, predictions)
        return found.transpose(1, 2, 0)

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


def _guessed_steps(past: Past, ensemble: Ensemble) -> int:
    """The first steps, whose windows reach back to inputs that were not given."""
    lags = (member.input_lags for member in ensemble.members if member.network.inputs or member.effect)
    return max(max(lags, default=0) - past.drive.first, 0)


def _doubt_of_earlier_inputs(past: Past, part: Part, predictions: Floats) -> Floats:
    """What a guess at them adds to the variances of these one-step predictions, found by guessing otherwise."""
    ensemble, watch, doubt = part.ensemble.usable_with(past), part.calibration.watch, np.zeros(len(past))
    if ensemble.is_simulating or not (guessed := _guessed_steps(past, ensemble)):
        return doubt
    mirrored = np.pad(past.drive.table[: past.drive.first + guessed], ((guessed, 0), (0, 0)), "reflect")
    other = Past(past.table[:guessed], Drive(mirrored, past.drive.persistence, past.drive.first + guessed))
    moved = np.nan_to_num(watch.scatter.misses(ensemble.one_step(other)[0], predictions[:guessed])) / watch.error
    doubt[:guessed] = np.maximum.accumulate(moved[::-1] ** 2)[::-1]
    return doubt


def with_drift(state: State, past: Past, part: Part, strain: Floats) -> State:
    """With any change that only a driven model's longer forecasts show. The `strain` of its inputs excuses errors."""
    watch = part.calibration.watch
    if watch.memory is None:
        return state
    # The bands were measured after full windows.
    first = max(_guessed_steps(past, part.ensemble), _LEAD_IN, *(one.network.lags for one in part.ensemble.members))
    if first >= len(past) or not np.isfinite(past.table[:first, part.ensemble.channel]).any():
        return state
    return state._replace(change=watch.drift(_scores_ahead(past, part, first, strain)) or state.change)


def _scores_ahead(past: Past, part: Part, first: int, strain: Floats) -> Floats:
    """The errors of forecasts that follow each other from `first` on, over the sizes that their bands give them."""
    bands, ensemble, length = part.calibration.bands, part.ensemble.usable_with(past), len(past) - first
    steps = min(len(bands.sizes), _WATCHED_STEPS, length)
    paths = ensemble.paths(past, np.arange(first, len(past), steps), steps)
    forecasts = part.limits.clip_each(ensemble.combined(paths))
    sizes = np.maximum([bands.sizes_for(one) for one in forecasts], parting(ensemble, bands, paths))
    sizes = bands.strained(sizes.ravel()[:length], strain[first : len(past)])
    forward = bands.scatter.transform.forward
    misses = forward(past.table[first:, ensemble.channel]) - forward(forecasts).ravel()[:length]
    return np.append(np.full(first, np.nan), misses / (sizes + 1e-300))


def parting(ensemble: Ensemble, bands: Bands, paths: Floats) -> Floats:
    """The least size of a driven forecast's errors: members that agreed on the held-out inputs may part on these."""
    levels = bands.scatter.transform.forward(paths)
    parted = np.subtract(*quantiles_of(levels, ensemble.shares, (0.75, 0.25)))
    if ensemble.is_simulating or not rests_on_history(ensemble):
        return np.asarray(parted)
    # The late members may part at once, but such a forecast has their errors only as its history fades.
    leads = np.minimum(np.arange(parted.shape[-1]), len(bands.sizes) - 1)
    return np.asarray(parted * bands.sizes[leads] / bands.sizes[-1])


def rests_on_history(ensemble: Ensemble) -> bool:
    """Whether the early blend is mostly of linear windows on what the inputs leave."""
    return bool(ensemble.weights @ [member.is_exact for member in ensemble.members] > 0.5)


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
