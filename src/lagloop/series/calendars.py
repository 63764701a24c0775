"""The regular times at which a series is sampled: finding them, and continuing them."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import pandas as pd

from lagloop.series import slots
from lagloop.support.checks import Floats, Integers
from lagloop.support.errors import InputError

_JITTER = 0.1  # of a step: rounded or slightly late time stamps still count as regular
LONGEST_SERIES = 20_000_000
DAY = 86_400.0
YEAR = 365.2425 * DAY
# In seconds, on average: the calendar's own units, and those of pandas periods.
_LENGTHS = {"nanosecond": 1e-9, "second": 1.0, "day": DAY, "business day": 1.4 * DAY, "month": YEAR / 12, "year": YEAR}
_PERIODS = {
    "s": 1.0,
    "min": 60.0,
    "h": 3_600.0,
    "D": DAY,
    "B": 1.4 * DAY,
    "W": 7 * DAY,
    "M": YEAR / 12,
    "Q": YEAR / 4,
    "Y": YEAR,
}
_PERIOD_NAMES = {"Y": "year", "Q": "quarter", "M": "month", "W": "week", "D": "day", "h": "hour"}
_UNITS = {
    "year": (YEAR, 3),
    "week": (7 * DAY, 10),
    "day": (DAY, 2),
    "hour": (3_600, 2),
    "minute": (60, 2),
    "second": (1, 2),
}
# In seconds: what plain numbers may be said to count.
_COUNTED = {name: size for name, (size, _) in _UNITS.items()} | {"month": YEAR / 12, "h": 3_600, "min": 60}
_COUNTED |= {"sec": 1, "s": 1, "ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "ns": 1e-9}
_SAME_STEP = 0.005  # relative; a 52nd of a year is a week
UNITS = ("number", "period", "nanosecond", "day", "business day", "month", "slot")
_MOST_MONTHS = 36
_LONGEST_SYMBOL = 3  # letters, as in ms or min, which take no plural


@dataclass(frozen=True)
class Calendar:
    """Position k lies at ``origin + k * step``, counted in the calendar's `unit`.

    The unit is "number" (of what the `detail` names, if anything); "period" (of a pandas frequency, the `detail`);
    "nanosecond" of absolute time; or, on the wall clock, "day", "business day" or "month". `clock` is then the time of
    day in nanoseconds, and for months `detail` is the day (31 for the last), "first business day" or "last
    business day". A series that leaves out some times of each week counts each "slot" that it has: `detail` lists them
    from Monday 00:00, in units of `clock`.
    """

    unit: str = "number"
    origin: int | float = 0
    step: int | float = 1
    clock: int = 0
    detail: str = ""
    zone: str | None = None

    @property
    def seconds(self) -> float | None:
        """The mean length of a step, or None if the times have no known unit."""
        if self.unit == "slot":
            return 7 * DAY / len(self.slots)
        if self.unit == "period":
            length = _PERIODS.get(self.detail.split("-")[0].lstrip("0123456789"))
        else:
            length = _LENGTHS.get(self.detail if self.unit == "number" else self.unit)
        return None if length is None else length * self.step

    @property
    def counts_rows(self) -> bool:
        """Whether its times are mere row numbers, which say nothing of the step."""
        return (self.unit, self.step, self.detail) == ("number", 1, "")

    def step_differs(self, other: Calendar, count: int) -> bool:
        """Whether `count` times of an `other` calendar show that it has another step."""
        if count < 2 or self.counts_rows or other.counts_rows or self.describe(1) == other.describe(1):
            return False
        if self._step_seconds and other._step_seconds:
            ratio = other._step_seconds / self._step_seconds
        elif self.unit == other.unit == "number":
            ratio = other.step / self.step
        else:  # numbers of no known unit cannot be compared with dates
            return "number" not in (self.unit, other.unit)
        rounding = _JITTER / (count - 1)
        return abs(ratio - 1) > _SAME_STEP + rounding

    @property
    def _step_seconds(self) -> float | None:
        if self.unit != "number":
            return self.seconds
        length = _COUNTED.get(self.detail) or _COUNTED.get(self.detail.removesuffix("s"))
        return length and length * self.step

    @property
    def slots(self) -> Integers:
        """In nanoseconds from the start of the week."""
        return self.clock * np.array(self.detail.split(","), dtype=np.int64)

    @property
    def steps_per_day(self) -> float | None:
        """None if that is not known, or differs from one day to another."""
        if self.unit == "slot":
            return slots.per_day(self.slots)
        return None if self.seconds is None else DAY / self.seconds

    def times(self, start: int, stop: int) -> Any:
        """An array of numbers, or a pandas index of dates."""
        counts = self.origin + self.step * np.arange(start, stop)
        if self.unit == "number":
            return counts
        if self.unit == "period":
            return pd.PeriodIndex.from_ordinals(counts, freq=self.detail)
        if self.unit == "nanosecond":
            if self.origin + self.step * stop >= 2**63:
                raise InputError("The forecast would run past the year 2262, the last that such fine times can hold.")
            instants = pd.DatetimeIndex(counts.astype("datetime64[ns]"))
            return instants if self.zone is None else instants.tz_localize("UTC").tz_convert(self.zone)
        if self.unit == "slot":
            local = pd.DatetimeIndex(slots.times_of(self.slots, counts.astype(np.int64)))
        else:
            local = pd.DatetimeIndex(
                self.days(counts).astype("datetime64[us]") + np.timedelta64(self.clock // 1_000, "us")
            )
        return local.tz_localize(self.zone, ambiguous=np.ones(len(local), bool), nonexistent="shift_forward")

    def days(self, counts: Any) -> Any:
        if self.unit == "day":
            return counts.astype("datetime64[D]")
        if self.unit == "business day":
            return np.busday_offset(np.datetime64("1970-01-01"), counts)
        first = counts.astype("datetime64[M]").astype("datetime64[D]")
        last = (counts + 1).astype("datetime64[M]").astype("datetime64[D]") - np.timedelta64(1, "D")
        if self.detail.isdigit():
            return np.minimum(first + np.timedelta64(int(self.detail) - 1, "D"), last)
        return (
            np.busday_offset(first, 0, "forward")
            if self.detail.startswith("first")
            else np.busday_offset(last, 0, "backward")
        )

    def roughly(self, steps: float) -> str:
        """`describe`, for a length that is only an estimate."""
        return self.describe(steps, digits=2)

    def describe(self, steps: float, digits: int = 4) -> str:
        """A number of steps in the data's own units, such as "11 years"."""
        amount, unit = self.measure(steps)
        text = f"{amount:,.0f}" if amount >= 10 ** (digits - 1) else f"{amount:.{digits}g}"
        return f"{text} {unit if text == '1' else plural(unit)}"

    def measure(self, steps: float) -> tuple[float, str]:
        """A number of steps as an amount of the unit that suits it."""
        amount, unit = steps * self.step, self.unit
        if unit == "slot":
            lengths = {"week": len(self.slots), "day": self.steps_per_day or np.inf}
            if whole := next((name for name, length in lengths.items() if steps >= length), None):
                return steps / lengths[whole], whole
            return Calendar("nanosecond", step=max(int(np.diff(self.slots).min(initial=DAY * 1e9)), 1)).measure(steps)
        if unit == "period":
            return amount, _PERIOD_NAMES.get(self.detail.split("-")[0], "period")
        if unit == "number":
            unit = self.detail or ("step" if self.step == 1 else "time unit")
        if unit == "month" and self.unit == "month" and (amount % 12 == 0 or amount > _MOST_MONTHS):
            return amount / 12, "year"
        if self.unit not in ("nanosecond", "day") and not (unit == "year" and amount < 1 and self.step < 1):
            return amount, unit
        seconds = amount * _LENGTHS[unit]
        # A unit suits one of itself, or so many that a fraction is no bother.
        fitting = (
            name for name, (size, least) in _UNITS.items() if abs(seconds / size - 1) < 1e-4 or seconds >= least * size
        )
        unit = next(fitting, "day" if unit == "day" else "second")
        return seconds / _UNITS[unit][0], unit


def plural(unit: str) -> str:
    is_symbol = len(unit) <= _LONGEST_SYMBOL and unit not in _LENGTHS
    return unit if is_symbol or unit.endswith("s") else f"{unit}s"


def calendar_of(times: Any, name: str = "") -> tuple[Calendar, Integers]:
    """The calendar of distinct, increasing times (a pandas index), and each one's position on it."""
    if isinstance(times, pd.PeriodIndex):
        return _regular(Calendar("period", detail=times.freqstr), times.asi8, times)
    if isinstance(times, pd.TimedeltaIndex):
        return _regular(Calendar(detail="second"), times.total_seconds().to_numpy(), times)
    if not isinstance(times, pd.DatetimeIndex):
        numbers = np.asarray(times, dtype=np.int64 if times.dtype.kind in "iu" else float)
        years = "year" in name.lower() or (numbers[0] >= 1_000 and numbers[-1] <= 2_200 and name != "")
        return _regular(Calendar(detail=_unit_in(name) or "year" * bool(years)), numbers, times)
    local = times.tz_localize(None)
    days = local.to_numpy().astype("datetime64[D]")
    clocks = (local.to_numpy() - days).astype("timedelta64[ns]").astype(np.int64)
    base = Calendar("day", clock=int(clocks[0]), zone=_zone_name(times))
    is_daily = (clocks == clocks[0]).all()
    if not is_daily and (weekly := _weekly(base, times)):
        return weekly
    if not is_daily:
        return _regular(replace(base, unit="nanosecond", clock=0), times.as_unit("ns").asi8, times)
    months = days.astype("datetime64[M]").astype(np.int64)
    for detail in ("31", str(local.day.max()), "first business day", "last business day"):
        if ((monthly := replace(base, unit="month", detail=detail)).days(months) == days).all():
            return _regular(monthly, months, times)
    gaps = np.diff(days).astype(np.int64)
    weekly = _weekly(base, times)
    is_business = np.is_busday(days).all() and np.median(gaps) == 1 and (days[-1] - days[0]).astype(int) >= 7
    if is_business and (weekly is None or len(weekly[0].slots) == 5):
        return _regular(replace(base, unit="business day"), np.busday_count("1970-01-01", days), times)
    return weekly or _regular(base, days.astype(np.int64), times)


def _weekly(base: Calendar, times: Any) -> tuple[Calendar, Integers] | None:
    """If some times of the week never occur."""
    if not 1_700 < times[0].year <= times[-1].year < 2_250 or (found := slots.used(_wall_clock(times))) is None:
        return None
    unit = int(np.gcd.reduce(np.append(found, slots.WEEK)))
    calendar = replace(base, unit="slot", clock=unit, detail=",".join(map(str, found // unit)))
    counts = slot_counts(calendar, times)
    return (replace(calendar, origin=int(counts[0])), counts - counts[0]) if (np.diff(counts) > 0).all() else None


def _wall_clock(times: Any) -> Integers:
    return np.asarray(times.tz_localize(None).as_unit("ns").asi8)


def slot_counts(calendar: Calendar, times: Any) -> Integers:
    """How many of its slots precede each time, or -1 for a time that is none of them."""
    return slots.counts_of(calendar.slots, _wall_clock(times))


def positions_on(calendar: Calendar, times: Any) -> Integers:
    """Of these times (a pandas index), with -1 for those that lie before the calendar's start or between its steps."""
    if calendar.unit == "number":
        numbers = times.total_seconds() if isinstance(times, pd.TimedeltaIndex) else times
        places = (np.asarray(numbers, dtype=float) - calendar.origin) / calendar.step
        is_on = (np.abs(places - np.rint(places)) <= _JITTER) & (places > -1) & (places < LONGEST_SERIES)
        return np.where(is_on, np.rint(places), -1).astype(np.int64)
    first = as_instants(calendar.times(0, 1))
    times = as_instants(times)
    if (times.tz is None) != (first.tz is None):
        raise InputError("The series and its inputs must both have a time zone, or both have none.")
    if times.isna().all():
        return np.full(len(times), -1)
    if calendar.unit == "slot":
        counts = slot_counts(calendar, times if times.tz is None else times.tz_convert(first.tz))
        return np.maximum(counts - int(calendar.origin), -1)
    step = pd.Timedelta(seconds=calendar.seconds or DAY)
    count = int(np.clip(1.05 * (times.max() - first[0]) / step + 7, 1, LONGEST_SERIES))
    grid = as_instants(calendar.times(0, count))
    times = times if times.tz is None else times.tz_convert(grid.tz)
    return np.asarray(grid.get_indexer(times, method="nearest", tolerance=_JITTER * step), dtype=np.int64)


def as_instants(times: Any) -> Any:
    """Dates as they are, and periods as their starts."""
    return times.to_timestamp() if hasattr(times, "to_timestamp") else times


def _unit_in(name: str) -> str:
    """A heading such as "seconds" or "Time (ms)" says what its numbers count."""
    found = re.fullmatch(
        r"(second)s|(?:t|time) ?[(\[_/] ?(s|sec|seconds|ms|us|\u00b5s|ns|min)[)\]]?", name.strip(), re.IGNORECASE
    )
    unit = (found[1] or found[2]).lower() if found else ""
    return "second" if unit.startswith("s") else unit


def _zone_name(times: Any) -> str | None:
    if times.tz is None:
        return None
    offset = times[-1].strftime("%z")
    named = getattr(times.tz, "key", None) or getattr(times.tz, "zone", None)
    return str(named or ("UTC" if offset == "+0000" else f"{offset[:3]}:{offset[3:5]}"))


def _regular(calendar: Calendar, counts: Integers | Floats, times: Any) -> tuple[Calendar, Integers]:
    if len(counts) == 1:
        return replace(calendar, origin=counts[0].item()), np.zeros(1, np.int64)
    gaps, elapsed = np.diff(counts), counts - counts[0]
    usual = np.sort(gaps)[len(gaps) // 4]
    usual = np.mean(gaps[np.abs(gaps - usual) <= 0.4 * usual])
    positions = np.concatenate([[0], np.cumsum(np.maximum(np.rint(gaps / usual), 1))]).astype(np.int64)
    step = elapsed[-1] / positions[-1]
    if calendar.unit == "nanosecond":  # stamps that come late or early should not bend a round step
        step = next(
            (
                rounded
                for size in (6e10, 1e9, 1e6)
                if abs((rounded := round(step / size) * size) - step) * positions[-1] <= _JITTER * step
            ),
            step,
        )
    step = (
        round(step)
        if counts.dtype.kind == "i" and (calendar.unit != "number" or step % 1 == 0)
        else float(f"{step:.12g}")
    )
    misses = np.abs(elapsed - positions * step)
    if misses.max() > _JITTER * step:
        worst = int(np.abs(gaps / usual - np.diff(positions)).argmax())
        raise InputError(
            f"The times have no regular step (see {times[worst]} to {times[worst + 1]}); "
            "choose one with resample (--resample on the command line)."
        )
    return replace(calendar, origin=counts[0].item(), step=step), positions
