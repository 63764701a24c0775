"""From recordings to the data that candidates are fitted to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.preparation.data import Data, data_of
from lagloop.forecasting.preparation.evenness import even_scales
from lagloop.forecasting.preparation.habits import fit_screen
from lagloop.forecasting.preparation.limits import Limits, limits_of
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.screening import NO_SCREEN, Events, Screen
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.support.checks import Floats


class Prepared(NamedTuple):
    """One channel. `transforms` are those worth trying, with the most even noise first. `events` are each recording's.

    `scale` is the standard deviation of the values without their outliers. A value that the networks miss by less than
    `least_miss` is never set aside.
    """

    data: Data
    transforms: tuple[Transform, ...]
    screen: Screen
    events: list[Events]
    limits: Limits
    scale: float
    least_miss: float


def as_they_are(recordings: Sequence[Floats], periods: Periods) -> Data:
    ages = np.concatenate([np.arange(len(recording)) for recording in recordings])
    return data_of(np.concatenate(recordings), ages, periods)


def prepare(recordings: Sequence[Floats], periods: Periods, limits: Limits | None, screened: bool) -> Prepared:
    """`limits` are None if they are left to the data."""
    main = max(reversed(recordings), key=lambda values: np.isfinite(values).sum())
    screen = fit_screen(main, periods, IDENTITY) if screened else NO_SCREEN
    without_outliers = main.copy()
    found = screen.events_in(main)
    without_outliers[found.outliers] = np.nan
    transforms = even_scales(without_outliers, periods, len(found.shifts))
    if screened and transforms[0] != IDENTITY:
        screen = fit_screen(main, periods, transforms[0])
        found = screen.events_in(main)
    events = [found if recording is main else screen.events_in(recording) for recording in recordings]
    data = as_they_are([screen.cleaned(*pair) for pair in zip(recordings, events)], periods)
    kept = np.where(np.isnan(data.values), np.nan, np.concatenate(recordings))
    if np.nanmin(kept) + transforms[0].offset <= 0:  # values that the transform cannot take have turned out to be real
        transforms = (IDENTITY,)
    limits = limits or limits_of(kept, shrinks_to_zero=transforms[0] != IDENTITY)
    return Prepared(data, transforms, screen, events, limits, float(np.nanstd(kept)) or 1.0, _least_miss(screen, data))


def _least_miss(screen: Screen, data: Data) -> float:
    usual = np.asarray(np.nanmedian(data.values))
    return float(screen.moved(usual, np.array(screen.usual_peak)) - usual)


def prepare_linked(data: Data, effect: Floats | float, limits: Limits | None, screened: bool) -> Prepared:
    """For a channel that inputs or other channels act on, since what looks wild may be their work.

    A value is set aside only if it is still wild without the inputs' rough `effect`, and no jump is taken for a change
    of level. Later values are left to the networks to judge.
    """
    recordings, events = [data.values[one] for one in data.recordings], [Events()] * len(data.recordings)
    least_miss = np.inf
    if screened:
        remainder, main = data.values - effect, data.main_recording
        own = fit_screen(data.values[main], data.periods, IDENTITY)
        rest = replace(
            fit_screen(remainder[main], data.periods, IDENTITY) if np.ptp(effect) else own, usual_jump=np.inf
        )
        least_miss = _least_miss(rest, data)
        for at, recording in enumerate(data.recordings):
            wild = rest.events_in(remainder[recording]).outliers
            # A rough effect has mistakes of its own, which the series itself does not show.
            wild = wild[own.stand_out(recordings[at], wild)]
            events[at] = Events(wild, np.zeros(len(wild)))
    found = prepare([NO_SCREEN.cleaned(*pair) for pair in zip(recordings, events)], data.periods, limits, False)
    data = replace(found.data, drives=data.drives, delays=data.delays, repeat=data.repeat)
    return found._replace(data=data, events=events, least_miss=least_miss)
