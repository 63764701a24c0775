"""Turning whatever the user has into evenly spaced values with gaps."""

import sys
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lagloop.series.calendars import Calendar, calendar_of
from lagloop.series.codes import without_codes
from lagloop.series.frames import as_pandas, choose_columns
from lagloop.support.checks import Floats, real_array
from lagloop.support.errors import InputError

LONGEST_SERIES = 20_000_000


class Series(NamedTuple):
    """Values at the positions of a calendar, with NaN for gaps. `library` is the kind of frame to give back."""

    values: Floats
    calendar: Calendar = Calendar()
    name: str = ""
    library: str = "pandas"

    def label(self, position: int) -> str:
        """The time of a value, as text."""
        return time_labels(self.calendar.times(position, position + 2))[0]

    def counted_in(self, unit: str | None) -> "Series":
        """With the unit of its times named."""
        if unit is None:
            return self
        if not isinstance(unit, str) or not unit.strip():
            raise InputError(f"unit must be the name of a unit of time, not {unit!r}.")
        if self.calendar.unit != "number":
            raise InputError("unit is for times that are plain numbers, but this series has dates.")
        return self._replace(calendar=replace(self.calendar, detail=unit.strip()))

    def follows(self, earlier: "Series") -> bool:
        """Whether the times, if there are any, go straight on from those of an `earlier` series."""
        return (self.calendar.unit, self.calendar.origin) != ("number", 0) and self.label(0) == earlier.label(
            len(earlier.values)
        )

    @property
    def span(self) -> str:
        """What the series covers, in a sentence."""
        count, gaps = len(self.values), int(np.isnan(self.values).sum())
        first, last = self.label(0), self.label(count - 1)
        name = f" of {self.name!r}" if self.name else ""
        missing = f"{gaps:,} missing" if gaps else "no gaps"
        return (
            f"{count - gaps:,} values{name} from {first} to {last}, {self.calendar.describe(1)} apart, with {missing}."
        )


def known_part(values: Floats) -> slice:
    """From the first value that is no gap to the last."""
    seen = np.isfinite(values)
    return slice(int(seen.argmax()), len(seen) - int(seen[::-1].argmax()))


def time_labels(times: Any) -> list[str]:
    return [
        f"{time:.12g}" if isinstance(time, float) else str(time)
        for time in (times.tolist() if isinstance(times, np.ndarray) else times.astype(str))
    ]


def as_recordings(given: Any, column: str | None = None, time: str | None = None) -> list[Series]:
    """One series, or a list of separate recordings."""
    several = (
        isinstance(given, list | tuple)
        and not isinstance(given, Series)
        and len(given) > 0
        and all(np.ndim(part) > 0 and len(part) > 1 for part in given[:2])
    )
    return [as_series(part, column, time) for part in (given if several else [given])]


def as_series(given: Any, column: str | None = None, time: str | None = None) -> Series:
    if isinstance(given, Series):
        return given
    if isinstance(given, list | tuple | range | np.ndarray) or not hasattr(given, "shape"):
        return Series(_checked(given))
    library = type(given).__module__.partition(".")[0]
    if library == "xarray":
        given, library = given.to_pandas(), "pandas"
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(given, pandas.Series):
        given = choose_columns(as_pandas(given), column, time)
    if not len(given) or (isinstance(given.index, sys.modules["pandas"].RangeIndex) and given.index.step == 1):
        calendar = Calendar(origin=int(given.index[0]) if len(given) else 0)
        return Series(_checked(_floats(given)), calendar, _name(given), library)
    return _on_calendar(given, library)


def _name(series: Any) -> str:
    return "" if series.name is None else str(series.name)


def _floats(series: Any) -> Any:
    if series.dtype.kind in "cMm":
        raise InputError(f"The values must be real numbers, not {series.dtype}.")
    return series.to_numpy(dtype=float if series.dtype.kind in "iuf" else object, na_value=np.nan)


def _checked(given: Any) -> Floats:
    if np.ma.isMaskedArray(given):
        given = np.ma.filled(given.astype(float), np.nan)
    try:
        values = real_array(given, "The series")
    except InputError:
        for position, entry in enumerate(given if np.iterable(given) and not isinstance(given, str) else ()):
            if isinstance(entry, str) and not entry.lstrip("+-").replace(".", "", 1).isdigit():
                raise InputError(f"The series has text at position {position}: {entry!r}.") from None
        raise
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim != 1:
        raise InputError(f"The series must be one row of values, but has shape {values.shape}.")
    _check_length(len(values))
    if np.isinf(values).any():
        raise InputError(
            f"The series is infinite at position {np.isinf(values).argmax()}; use NaN for a missing value."
        )
    values = without_codes(values)
    if np.isnan(values).all():
        raise InputError("The series has no values: it is empty, or all missing.")
    if (size := np.nanmax(np.abs(values))) and not 1e-120 < size < 1e120:
        raise InputError(f"The series' values are of size {size:.0e}, too extreme to square; rescale it.")
    return values.copy()


def _check_length(length: int) -> None:
    if length > LONGEST_SERIES:
        raise InputError(f"The series spans {length:,} steps; the limit is {LONGEST_SERIES:,}.")


def _on_calendar(series: Any, library: str) -> Series:
    import pandas as pd

    if pd.api.types.infer_dtype(series.index) in ("date", "datetime"):
        series = series.set_axis(pd.DatetimeIndex(series.index))
    if series.index.dtype.kind not in "iufMm" and not isinstance(series.index, pd.PeriodIndex):
        raise InputError(
            f"The times must be dates or numbers, not {series.index[0]!r}; convert them with pandas.to_datetime."
        )
    if series.index.hasnans:
        raise InputError(f"The value at position {series.index.isna().argmax()} has no time.")
    ordered = pd.Series(_checked(_floats(series)), series.index).sort_index(kind="stable")
    if ordered.index.has_duplicates:
        groups = ordered.groupby(level=0)
        if (differ := groups.nunique() > 1).any():
            raise InputError(
                f"The time {differ.idxmax()} is repeated with different values; average them with resample "
                "(--resample), or name the time zone (--timezone) if the clocks changed."
            )
        ordered = groups.first()
    calendar, positions = calendar_of(ordered.index, str(series.index.name or ""))
    _check_length(positions[-1] + 1)
    if len(positions) < positions[-1] / 20:
        raise InputError(
            f"The times from {ordered.index[0]} to {ordered.index[-1]} are nearly all gaps at a step of "
            f"{calendar.describe(1)}; check them, or choose a step with resample (--resample)."
        )
    values = np.full(positions[-1] + 1, np.nan)
    values[positions] = ordered.to_numpy()
    return Series(values, calendar, _name(series), library)
