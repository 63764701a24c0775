"""Reading a series from a file."""

import os
from typing import Any

import numpy as np
import pandas as pd

from lagloop.forecasting.series import LONGEST_SERIES, as_series, choose_columns, find_column
from lagloop.io.cells import Cells
from lagloop.io.sources import read_source
from lagloop.io.tables import find_table, typed_frame
from lagloop.support.checks import choice
from lagloop.support.errors import InputError

_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")


def read_table(
    path: str | os.PathLike[str],
    *,
    column: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    sheet: str | None = None,
) -> Any:
    """A file's table as a pandas frame, with numbers and dates parsed. The options are those of `read_series`."""
    decimal = None if decimal is None else choice(decimal, "decimal mark", (".", ","))
    frame = read_source(path, delimiter, decimal, sheet)
    if isinstance(frame, Cells):
        frame = typed_frame(find_table(frame), column, decimal, day_first)
    elif not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index()
    frame = _without_row_numbers(_with_serials_as_dates(_with_dates_assembled(frame)))
    for name in frame.columns if timezone else ():
        if frame[name].dtype.kind == "M":
            frame[name] = _in_zone(frame[name], str(timezone))
    return frame


def _with_dates_assembled(frame: Any) -> Any:
    """Columns called year, month, day and so on become one column of dates."""
    names = {str(name).casefold(): name for name in frame.columns if frame[name].dtype.kind == "i"}
    if not {"year", "month"} <= names.keys() or any(dtype.kind == "M" for dtype in frame.dtypes):
        return frame
    parts = {part: frame[names[part]] for part in _DATE_PARTS if part in names}
    dates = pd.to_datetime({"day": 1} | parts, errors="coerce")
    return frame.drop(columns=[names[part] for part in parts]).assign(date=dates)


def _with_serials_as_dates(frame: Any) -> Any:
    """A spreadsheet that loses a column's format leaves its count of days since 1899 under a heading such as date."""
    for name, days in frame.items():
        if days.dtype.kind in "if" and days.between(10_000, 80_000).all() and days.is_unique:
            # A heading such as time could also mean seconds, but those do not come in twenty-fourths.
            endless = not np.allclose(days * 1e4, np.round(days * 1e4), rtol=0, atol=1e-3)
            if str(name).casefold() in ("date", "datetime", "month", "datum") or (
                endless
                and "time" in str(name).casefold()
                and np.allclose(days * 1_440, np.round(days * 1_440), rtol=0, atol=0.01)
            ):
                frame[name] = pd.to_datetime(days, unit="D", origin="1899-12-30").dt.round("s")
    return frame


def _without_row_numbers(frame: Any) -> Any:
    """Data-frame libraries write their row numbers as an unnamed first column."""
    counts = (
        len(frame.columns) > 2
        and frame.columns[0] in ("column 1", "Unnamed: 0", "index")
        and frame.columns[1] != "column 2"
    )
    return frame.iloc[:, 1:] if counts and frame.iloc[:, 0].dtype.kind == "i" and frame.iloc[:, 0].is_unique else frame


def _in_zone(times: Any, zone: str) -> Any:
    try:
        pd.Timestamp(0, tz=zone)
    except Exception as error:
        raise InputError(f"Unknown time zone {zone!r}; expected a name such as Europe/Berlin.") from error
    if times.dt.tz:
        return times.dt.tz_convert(zone)
    forwards = times if times.iloc[0] <= times.iloc[-1] else times[::-1]
    # When the clocks go back, the first of two equal readings is summer time.
    local = forwards.dt.tz_localize(zone, ambiguous=~forwards.duplicated().to_numpy(), nonexistent="NaT")
    if (lost := local.isna() & forwards.notna()).any():
        raise InputError(
            f"The time {forwards[lost].iloc[0]} does not exist in {zone}, so the file cannot be in that zone."
        )
    return local


def resampled(series: Any, step: str) -> Any:
    """The mean of the values in each step. A step with none is a gap."""
    if (isinstance(series.index, pd.TimedeltaIndex) and not step[-1:].isdigit()) or isinstance(
        series.index, pd.DatetimeIndex
    ):
        try:
            offset = pd.tseries.frequencies.to_offset(step)
            size = (pd.Timestamp(2001, 1, 1) + 2 * offset) - (pd.Timestamp(2001, 1, 1) + offset)
        except ValueError:
            raise InputError(f"Cannot resample to {step!r}; expected a step such as 10min, 1h, 1D, W or MS.") from None
        if size <= pd.Timedelta(0) or (series.index.max() - series.index.min()) / size > LONGEST_SERIES:
            raise InputError(f"Resampling to {step} must give from 1 to {LONGEST_SERIES:,} steps.")
        return series.resample(offset).mean()
    times = series.index.total_seconds() if isinstance(series.index, pd.TimedeltaIndex) else series.index
    if not (size := pd.to_numeric(step, errors="coerce")) > 0:
        raise InputError(
            f"The times are plain numbers, so the step to resample to must be a positive number, not {step!r}."
        )
    return series.groupby(np.floor(times / size + 1e-9) * size).mean().rename_axis(series.index.name)


def read_series(
    path: str | os.PathLike[str],
    *,
    column: str | None = None,
    time: str | None = None,
    resample: str | None = None,
    **options: Any,
) -> Any:
    """Read a series from CSV or other text, a workbook, Parquet or .npy. "-" reads standard input.

    Whatever the file leaves ambiguous is an error that names the option which settles it.

    Parameters
    ----------
    column, time
        The columns of the values and of the times.
    resample
        Average the values over steps of this size, such as "1h", "1D", "MS", or a number if the times are numbers.
    delimiter, decimal
        The character between columns, and the decimal mark, "." or ",".
    day_first
        Whether 01/02/2024 is in February.
    timezone
        The zone of the times, such as "Europe/Berlin".
    sheet
        The sheet of a workbook.

    Returns
    -------
    pandas.Series
        Oldest first, on regular times, with NaN at gaps.
    """
    frame = read_table(path, column=column, **options)
    series = choose_columns(frame, column, time)
    if series.dtype.kind not in "iufb" and column is not None:
        raise InputError(f"The column {find_column(frame, column)!r} does not hold numbers.")
    regular = as_series(series if resample is None else resampled(series, str(resample)))
    index = pd.Index(regular.calendar.times(0, len(regular.values)), name=series.index.name)
    return pd.Series(regular.values, index, name=series.name)
