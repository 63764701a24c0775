"""Turning whatever the user has into a `Series`."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
lazy import pandas as pd

from lagloop.series.calendars import LONGEST_SERIES, Calendar, calendar_of, slot_counts
from lagloop.series.codes import without_codes
from lagloop.series.frames import as_dates, as_pandas, choose_columns, library_of, time_type_of
from lagloop.series.inputs import are_names, inputs_on
from lagloop.series.series import Series, known_part
from lagloop.support.checks import Floats, Integers, real_array
from lagloop.support.errors import InputError

MOST_CHANNELS = 32


def as_recordings(given: Any, column: Any = None, time: str | None = None, inputs: Any = None) -> list[Series]:
    """One series, or a list of separate recordings."""
    several = (
        isinstance(given, list | tuple)
        and not isinstance(given, Series)
        and len(given) > 0
        and all(np.ndim(part) > 0 and len(part) > 1 for part in given[:2])
    )
    if not several:
        return [as_series(given, column, time, inputs)]
    if inputs is None or are_names(inputs):
        inputs = [inputs] * len(given)
    if not isinstance(inputs, list | tuple) or len(inputs) != len(given):
        raise InputError(f"There are {len(given)} recordings, so inputs must be a list of {len(given)} tables.")
    recordings = [as_series(part, column, time, own) for part, own in zip(given, inputs)]
    if len(kinds := {one.names if one.values.ndim > 1 else () for one in recordings}) > 1:
        raise InputError(f"The recordings must have the same channels, but they have {sorted(map(len, kinds))}.")
    return recordings


def is_frame(given: Any) -> bool:
    return hasattr(given, "collect_schema") or hasattr(given, "columns")


def as_series(
    given: Any, column: Any = None, time: str | None = None, inputs: Any = None, zone: str | None = None
) -> Series:
    """If the inputs end with the series, its last rows without a value are the future, and are left to them.

    Times that have a zone are moved to the given `zone`.
    """
    if is_frame(given) and are_names(inputs):
        values, table = choose_columns(as_pandas(given), column, time, inputs)
        series = from_columns(values, table, library_of(given), zone)
    elif isinstance(inputs, str):
        raise InputError(f"The input {inputs!r} is a column's name, but the series is no frame; give its values.")
    else:
        series = _with_inputs(*_values_of(given, column, time, zone), inputs)
    is_dated = series.calendar.unit not in ("number", "period") and not isinstance(given, Series)
    return series._replace(time_type=time_type_of(given)) if is_dated else series


def from_table(values: Any, inputs: Any, library: str = "pandas") -> Series:
    """From a pandas frame of nothing but channels, indexed by its times."""
    return _with_inputs(*_from_pandas(values, library), inputs)


def from_columns(values: Any, inputs: Any, library: str = "pandas", zone: str | None = None) -> Series:
    """From the two frames that `choose_columns` gives."""
    by_row = inputs.reset_index(drop=True).rename(columns=str) if len(inputs.columns) else None
    return from_table(_in_zone(values, zone), by_row, library)


def _in_zone(table: Any, zone: str | None) -> Any:
    times = as_dates(table.index)
    return table.set_axis(times.tz_convert(zone)) if zone and getattr(times, "tz", None) else table


def on_slots_of(series: Series, calendar: Calendar) -> Series:
    """A dated series, moved to a calendar that leaves some times of the week out."""
    times = series.calendar.times(0, max(len(series.values), len(series.inputs.values)))
    counts = slot_counts(calendar, times)
    if (outside := (counts[: len(series.values)] < 0) & np.isfinite(series.table).any(axis=1)).any():
        raise InputError(f"The model's series has no values at such times as {times[outside.argmax()]}.")
    first = int(counts[counts >= 0].min())

    def moved(table: Floats) -> Floats:
        own = counts[: len(table)]
        found = np.full((own.max(initial=first - 1) - first + 1, *table.shape[1:]), np.nan)
        found[own[own >= 0] - first] = table[own >= 0]
        return found

    inputs = series.inputs._replace(values=moved(series.inputs.values))
    return series._replace(values=moved(series.values), calendar=replace(calendar, origin=first), inputs=inputs)


def _with_inputs(series: Series, rows: Integers | None, inputs: Any) -> Series:
    if inputs is None:
        return series
    length = len(series.values)
    found = inputs_on(series.calendar, inputs, np.arange(length) if rows is None else rows, length)
    stop = length if len(found.values) > length else known_part(series.values).stop
    return series._replace(values=series.values[:stop], inputs=found)


def _values_of(given: Any, column: Any, time: str | None, zone: str | None) -> tuple[Series, Integers | None]:
    """With the position of each given row, unless they are simply in order."""
    if isinstance(given, Series):
        return given, None
    if isinstance(given, list | tuple | range | np.ndarray) or not (is_frame(given) or hasattr(given, "shape")):
        return Series(_checked(given)), None
    library = library_of(given)
    if library == "xarray":
        given, library = given.to_pandas(), "pandas"
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(given, pandas.Series):
        given = choose_columns(as_pandas(given), column, time)[0]
    return _from_pandas(_in_zone(given, zone), library)


def _from_pandas(given: Any, library: str) -> tuple[Series, Integers | None]:
    given = given.iloc[:, 0] if given.shape[1:] == (1,) else given
    name = "" if given.ndim > 1 or given.name is None else str(given.name)
    channels = tuple(map(str, given.columns)) if given.ndim > 1 else ()
    columns = [_floats(given)] if given.ndim == 1 else [_floats(column) for _, column in given.items()]
    values = _checked(np.column_stack(columns) if channels else columns[0], channels)
    if isinstance(given.index, pd.RangeIndex) and given.index.step == 1:
        return Series(values, Calendar(origin=int(given.index[0])), name, library, channels), None
    values, calendar, rows = _on_calendar(values, given.index)
    return Series(values, calendar, name, library, channels), rows


def _floats(series: Any) -> Any:
    if series.dtype.kind in "cMm":
        raise InputError(f"The values must be real numbers, not {series.dtype}.")
    return series.to_numpy(dtype=float if series.dtype.kind in "iuf" else object, na_value=np.nan)


def _checked(given: Any, channels: tuple[str, ...] = ()) -> Floats:
    if np.ma.isMaskedArray(given):
        given = np.ma.filled(given.astype(float), np.nan)
    try:
        values = real_array(given, "The series")
    except InputError:
        for position, row in enumerate(given if np.iterable(given) and not isinstance(given, str) else ()):
            for entry in row if isinstance(row, np.ndarray) else [row]:
                if isinstance(entry, str) and not entry.lstrip("+-").replace(".", "", 1).isdigit():
                    raise InputError(f"The series has text at position {position}: {entry!r}.") from None
        raise
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim not in (1, 2):
        raise InputError(f"The series must be a row of values, or (time, channels), but has shape {values.shape}.")
    _check_length(len(values))
    if values.ndim == 1 or not values.size:
        return _checked_channel(values.ravel(), "The series")
    if values.shape[1] > MOST_CHANNELS:
        raise InputError(
            f"The series has {len(values):,} rows of {values.shape[1]:,} channels, and one model takes at most "
            f"{MOST_CHANNELS}; forecast them one by one with forecast_many (--wide)."
        )
    names = list(map(repr, channels)) or range(1, values.shape[1] + 1)
    return np.column_stack([_checked_channel(column, f"Channel {name}") for column, name in zip(values.T, names)])


def _checked_channel(values: Floats, subject: str) -> Floats:
    if np.isinf(values).any():
        raise InputError(f"{subject} is infinite at position {np.isinf(values).argmax()}; use NaN for a missing value.")
    values = without_codes(values)
    if np.isnan(values).all():
        raise InputError(f"{subject} has no values: it is empty, or all missing.")
    if (size := np.nanmax(np.abs(values))) and not 1e-120 < size < 1e120:
        raise InputError(f"{subject} has values of size {size:.0e}, too extreme to square; rescale it.")
    return values.copy()


def _check_length(length: int) -> None:
    if length > LONGEST_SERIES:
        raise InputError(f"The series spans {length:,} steps; the limit is {LONGEST_SERIES:,}.")


def _on_calendar(values: Floats, times: Any) -> tuple[Floats, Calendar, Integers]:
    """The values at regular steps, their calendar, and the position that each row went to."""
    times = as_dates(times)
    if times.dtype.kind not in "iufMm" and not isinstance(times, pd.PeriodIndex):
        raise InputError(f"The times must be dates or numbers, not {times[0]!r}; convert them with pandas.to_datetime.")
    if times.hasnans:
        raise InputError(f"The value at position {times.isna().argmax()} has no time.")
    ordered = pd.DataFrame(values, times).sort_index(kind="stable")
    if ordered.index.has_duplicates:
        groups = ordered.groupby(level=0)
        if (differ := groups.nunique().max(axis=1) > 1).any():
            raise InputError(
                f"The time {differ.idxmax()} is repeated with different values; name the time zone (--timezone) "
                "if the clocks changed, or average them (--resample) if they are readings of one quantity."
            )
        ordered = groups.first()
    calendar, positions = calendar_of(ordered.index, str(times.name or ""))
    _check_length(positions[-1] + 1)
    if len(positions) < positions[-1] / 20:
        raise InputError(
            f"The times from {ordered.index[0]} to {ordered.index[-1]} are nearly all gaps at a step of "
            f"{calendar.describe(1)}; check them, or choose a step with resample (--resample)."
        )
    regular = np.full((positions[-1] + 1, *values.shape[1:]), np.nan)
    regular[positions] = ordered.to_numpy().reshape(len(positions), *values.shape[1:])
    is_in_order = len(times) == len(positions) and times.is_monotonic_increasing
    return regular, calendar, positions if is_in_order else positions[ordered.index.get_indexer(times)]
