"""Cycles that are known without looking at the values: those of the calendar, and those that the caller states."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from lagloop.forecasting.preparation.tides import CONSTITUENTS
from lagloop.series.calendars import DAY, YEAR, Calendar
from lagloop.support.checks import Floats, number
from lagloop.support.errors import InputError

FEWEST_CYCLES = 2  # one cycle cannot be told from any other wiggle
_SHORTEST = 2.0  # steps: a shorter cycle aliases
_RAYLEIGH = 0.9  # cycles by which two lines must drift apart over the record to be told apart


class Periods(NamedTuple):
    """Lengths in steps. `seasons` have any shape; `lines` are sinusoids, most important first.

    If they are `stated`, the forecast must keep them.
    """

    seasons: tuple[float, ...] = ()
    lines: tuple[float, ...] = ()
    stated: bool = False

    def seasons_within(self, length: int) -> tuple[float, ...]:
        return tuple(season for season in self.seasons if FEWEST_CYCLES * season <= length + 1)

    def resolved_lines(self, length: int) -> Floats:
        """The frequencies that `length` values tell from the mean and from each more important one."""
        kept = np.zeros(1)
        for frequency in 1 / np.array(self.lines):
            if np.abs(kept - frequency).min() * length >= _RAYLEIGH:
                kept = np.append(kept, frequency)
        return kept[1:]


def periods_of(given: Any, calendar: Calendar, length: int) -> Periods:
    """From the `periods` argument of `fit`, for a series of `length` values."""
    if isinstance(given, str) and given == "auto":
        return Periods(_calendar_seasons(calendar))
    if isinstance(given, str) and given == "tide":
        lines = 3_600 * 360 / np.array(list(CONSTITUENTS.values())) / _step_seconds(calendar, given)
        if lines[0] <= _SHORTEST or FEWEST_CYCLES * lines[0] > length:
            raise InputError('periods="tide" needs more than a day of values, at most six hours apart.')
        return Periods(lines=tuple(lines[lines > _SHORTEST].tolist()), stated=True)
    listed = [] if given is None else given if np.iterable(given) and not isinstance(given, str) else [given]
    seasons = sorted({_in_steps(period, calendar) for period in listed})
    if seasons and seasons[-1] >= length:
        raise InputError(f"A period of {seasons[-1]:g} steps needs a longer series than this one of {length}.")
    return Periods(tuple(seasons), stated=bool(seasons))


def _calendar_seasons(calendar: Calendar) -> tuple[float, ...]:
    if calendar.seconds is None:
        return ()
    seasons = map(_tidied, (calendar.steps_per_day or 0.0, 7 * DAY / calendar.seconds, YEAR / calendar.seconds))
    return tuple(season for season in seasons if season >= _SHORTEST)


def _tidied(steps: float) -> float:
    """Times that were rounded in a file leave a whole number of steps slightly off."""
    return float(np.rint(steps)) if abs(steps - np.rint(steps)) < 1e-4 * min(steps, 100) else steps


def _step_seconds(calendar: Calendar, period: Any) -> float:
    if calendar.seconds is None:
        raise InputError(f"The period {period!r} needs a series with dates; without them, give periods in steps.")
    return calendar.seconds


def _in_steps(period: Any, calendar: Calendar) -> float:
    if isinstance(period, str) and period.replace(".", "", 1).isdecimal():
        period = float(period)
    if not isinstance(period, Real):
        try:
            seconds = pd.Timedelta(period).to_timedelta64() / np.timedelta64(1, "s")
        except TypeError, ValueError:
            raise InputError(
                f'A period must be "auto", "tide", a number of steps or a length such as "7D", not {period!r}.'
            ) from None
        is_day = seconds == DAY and calendar.steps_per_day
        period = _tidied(is_day or seconds / _step_seconds(calendar, period))
    return number(period, "A period, in steps,", _SHORTEST)
