"""The inputs that are made from a series' dates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lagloop.series.calendars import DAY, YEAR, Calendar, as_instants
from lagloop.series.holidays import Holidays
from lagloop.support.checks import Floats

_HARMONICS = 4  # a network makes sharper shapes of these


def _waves(turns: Floats) -> Floats:
    """Higher harmonics are smaller, so that a penalty on their weights prefers a smooth shape."""
    orders = np.arange(1, _HARMONICS + 1)
    angles = 2 * np.pi * np.outer(turns, orders)
    return np.asarray(np.hstack([np.sin(angles), np.cos(angles)]) / np.tile(np.sqrt(orders), 2))


def _days_of_month(times: Any) -> Floats:
    return np.column_stack([np.eye(31)[times.day - 1], times.is_month_end])


class Clock(NamedTuple):
    """A cycle of `length` seconds, which a series can show if its steps are at most `longest_step`."""

    length: float
    longest_step: float
    width: int
    columns: Callable[[Any], Floats]


CLOCKS = {
    "time of day": Clock(DAY, DAY / 2, 2 * _HARMONICS, lambda times: _waves((times - times.normalize()).seconds / DAY)),
    "weekday": Clock(7 * DAY, 1.4 * DAY, 7, lambda times: np.eye(7)[times.day_of_week]),
    "day of the month": Clock(YEAR / 12, 1.4 * DAY, 32, _days_of_month),
    "time of year": Clock(YEAR, YEAR / 4, 2 * _HARMONICS, lambda times: _waves(times.day_of_year * DAY / YEAR)),
}


def is_dated(calendar: Calendar) -> bool:
    return calendar.unit != "number" and calendar.seconds is not None


def wall_times(calendar: Calendar, start: int, stop: int) -> Any:
    return as_instants(calendar.times(start, stop)).tz_localize(None)


def _days_covered(calendar: Calendar, start: int, stop: int) -> tuple[Floats, Floats]:
    """The first day of each step, and the day after its last. A month is covered whichever of its days dates it."""
    days = wall_times(calendar, start, stop + 1).to_numpy().astype("datetime64[D]")
    if calendar.unit == "month":
        is_dated_by_end = calendar.detail in ("31", "last business day")
        months = days.astype("datetime64[M]") - np.timedelta64((int(calendar.step) - 1) * is_dated_by_end, "M")
        days = months.astype("datetime64[D]")
    numbers = days.astype(np.int64)
    return numbers[:-1], numbers[:-1] + 1 if (calendar.seconds or 0) <= 1.4 * DAY else numbers[1:]


def holidays_within(holidays: Holidays, calendar: Calendar, start: int, stop: int) -> list[tuple[slice, str]]:
    """The steps that each holiday falls in, counted from `start`, and its name."""
    firsts, stops = _days_covered(calendar, start, stop)
    found = sorted(holidays.between(int(firsts[0]), int(stops[-1])).items())
    spans = (slice(*(int(np.searchsorted(ends, day, "right")) for ends in (stops, firsts))) for day, _ in found)
    return [(span, name) for span, (_, name) in zip(spans, found) if span.start < span.stop]


def holiday_columns(holidays: Holidays, names: tuple[str, ...], calendar: Calendar, start: int, stop: int) -> Floats:
    """How many holidays each step holds; the same a day later and a day earlier; and how many of each name."""
    firsts, stops = _days_covered(calendar, start, stop)
    found = holidays.between(int(firsts[0]) - 1, int(stops[-1]) + 1)
    days = np.array(sorted(found), dtype=np.int64)
    called = np.array([found[day] for day in days.tolist()], dtype=str)
    kinds = [days, days - 1, days + 1, *(days[called == name] for name in names)]
    return np.column_stack([np.searchsorted(kind, stops) - np.searchsorted(kind, firsts) for kind in kinds]) * 1.0
