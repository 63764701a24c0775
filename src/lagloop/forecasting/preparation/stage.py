"""From recordings to the data that candidates are fitted to."""

from collections.abc import Sequence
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
    """`transforms` are those worth trying, with the most even noise first. `events` are each recording's.

    `scale` is the standard deviation of the values without their outliers.
    """

    data: Data
    transforms: tuple[Transform, ...]
    screen: Screen
    events: list[Events]
    limits: Limits
    scale: float


def prepare(recordings: Sequence[Floats], periods: Periods, limits: Limits | None, screened: bool) -> Prepared:
    """The recordings have no gaps at their ends. `limits` are None if they are left to the data."""
    main = max(reversed(recordings), key=len)
    screen = fit_screen(main, periods, IDENTITY) if screened else NO_SCREEN
    without_outliers = main.copy()
    found = screen.events_in(main)
    without_outliers[found.outliers] = np.nan
    transforms = even_scales(without_outliers, periods, len(found.shifts))
    if screened and transforms[0] != IDENTITY:
        screen = fit_screen(main, periods, transforms[0])
    events = [screen.events_in(recording) for recording in recordings]
    values = np.concatenate([screen.cleaned(*pair) for pair in zip(recordings, events)])
    kept = np.where(np.isnan(values), np.nan, np.concatenate(recordings))
    if np.nanmin(kept) + transforms[0].offset <= 0:  # values that the transform cannot take have turned out to be real
        transforms = (IDENTITY,)
    ages = np.concatenate([np.arange(len(recording)) for recording in recordings])
    limits = limits or limits_of(kept, shrinks_to_zero=transforms[0] != IDENTITY)
    return Prepared(data_of(values, ages, periods), transforms, screen, events, limits, float(np.nanstd(kept)) or 1.0)
