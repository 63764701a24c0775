"""Reading a series from a file."""

import os
from typing import Any

import numpy as np
import pandas as pd

from lagloop.io.cells import Cells
from lagloop.io.columns import in_zone, with_dates_assembled, with_serials_as_dates, without_row_numbers
from lagloop.io.sources import read_source
from lagloop.io.tables import find_table, typed_frame
from lagloop.series.calendars import LONGEST_SERIES
from lagloop.series.codes import doubtful_code, without_codes
from lagloop.series.frames import choose_columns, is_called, listed_names
from lagloop.series.intake import from_table
from lagloop.series.series import Series
from lagloop.support.checks import choice
from lagloop.support.errors import InputError


def read_table(
    path: str | os.PathLike[str],
    *,
    column: Any = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    missing: str | float | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    sheet: str | None = None,
) -> Any:
    """A file's table as a pandas frame, with numbers and dates parsed. The options are those of `read_series`.

    Codes such as -999 stay numbers unless `missing` names them, since a column may hold ids.
    """
    decimal = None if decimal is None else choice(decimal, "decimal mark", (".", ","))
    frame = read_source(path, delimiter, decimal, sheet)
    if isinstance(frame, Cells):
        if missing is not None:
            frame.mark_gaps(str(missing))
        frame = typed_frame(find_table(frame), listed_names(column), decimal, day_first)
    elif not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index()
    frame = without_row_numbers(with_serials_as_dates(with_dates_assembled(frame)))
    code = pd.to_numeric(missing, errors="coerce")
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "M" and timezone:
            frame[name] = in_zone(frame[name], timezone)
        elif dtype.kind in "iuf" and (frame[name] == code).any():
            frame[name] = frame[name].mask(frame[name] == code)
    return frame


def refuse_doubtful_code(column: Any) -> None:
    """Stop at a value that may as well be a code for a gap."""
    if column.dtype.kind in "iuf" and (code := doubtful_code(without_codes(column.to_numpy(float, na_value=np.nan)))):
        raise InputError(
            f"{code:g} lies far outside the other values of {column.name!r}. If it marks a gap, name it with missing "
            f"(--missing {code:g}); if it is a real value, give --missing none."
        )


def resampled(series: Any, step: str) -> Any:
    """The mean of the values in each step, without codes for gaps. A step with none is a gap."""
    merge = "mean" if series.dtype.kind in "iufb" else "first"
    if series.dtype.kind in "iuf":
        series = pd.Series(without_codes(series.to_numpy(float, na_value=np.nan)), series.index, name=series.name)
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
        return series.resample(offset).agg(merge)
    times = series.index.total_seconds() if isinstance(series.index, pd.TimedeltaIndex) else series.index
    if not (size := pd.to_numeric(step, errors="coerce")) > 0:
        raise InputError(
            f"The times are plain numbers, so the step to resample to must be a positive number, not {step!r}."
        )
    return series.groupby(np.floor(times / size + 1e-9) * size).agg(merge).rename_axis(series.index.name)


def read_series(
    path: str | os.PathLike[str],
    *,
    column: Any = None,
    time: str | None = None,
    inputs: Any = None,
    resample: str | None = None,
    **options: Any,
) -> Any:
    """Read a series from CSV or other text, a workbook, Parquet or .npy. "-" reads standard input.

    Whatever the file leaves ambiguous is an error that names the option which settles it.

    Parameters
    ----------
    column, time
        The columns of the values and of the times. A list of names gives several channels.
    inputs
        The names of the columns of inputs.
    resample
        Average the values over steps of this size, such as "1h", "1D", "MS", or a number if the times are numbers.
        Each mean has the time of the start of its step, or of the end for "W", "ME" and the like.
    delimiter, decimal
        The character between columns, and the decimal mark, "." or ",".
    missing
        A number or text that marks a missing value. Unmistakable codes such as -999 need not be named. One that
        could be a real value, such as 99, must be named, or ruled out with "none".
    day_first
        Whether 01/02/2024 is in February.
    timezone
        The zone of the times, such as "Europe/Berlin".
    sheet
        The sheet of a workbook.

    Returns
    -------
    pandas.Series
        Oldest first, on regular times, with NaN at gaps. With several channels or with inputs, a frame of them.
    """
    series, index_name = read_recording(path, column=column, time=time, inputs=inputs, resample=resample, **options)
    length = max(len(series.values), len(series.inputs.values))
    index = pd.Index(series.calendar.times(0, length), name=index_name)
    if series.values.ndim == 1 and not series.inputs.names:
        return pd.Series(series.values, index, name=series.name)
    columns = dict(zip(series.names, series.table.T))
    for name, values, levels in zip(series.inputs.names, series.inputs.values.T, series.inputs.levels):
        columns[name] = (
            pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), levels) if levels else values
        )
    return pd.DataFrame({name: pd.Series(values) for name, values in columns.items()}).set_axis(index)


def read_recording(
    path: str | os.PathLike[str],
    *,
    column: Any = None,
    time: str | None = None,
    inputs: Any = None,
    resample: str | None = None,
    like: Series | None = None,
    **options: Any,
) -> tuple[Series, Any]:
    """`read_series`, as a `Series` and the name of its times. Columns not named are those of a series it is `like`."""
    frame = read_table(path, column=[*listed_names(column), *listed_names(inputs)] if column else None, **options)
    column, inputs = (split_names(frame, given) for given in (column, inputs))
    if like is not None:
        present = [name for name in (*like.names, *like.inputs.names) if name in frame.columns]
        column = column or (list(like.names) if set(like.names) <= set(present) else [])
        inputs = inputs or [name for name in like.inputs.names if name in present]
    values, causes = choose_columns(frame, column, time, inputs)
    for name, own in values.items():
        if options.get("missing") is None:
            refuse_doubtful_code(own)
        if own.dtype.kind not in "iufb" and column:
            raise InputError(f"The column {name!r} does not hold numbers.")
    if resample is not None:
        values, causes = (
            pd.DataFrame({name: resampled(own, str(resample)) for name, own in part.items()})
            for part in (values, causes)
        )
    table = causes.reset_index(drop=True).rename(columns=str) if inputs else None
    return from_table(values, table), values.index.name


def split_names(frame: Any, given: Any) -> list[Any]:
    """Names may be joined by commas, unless a column has that very name."""
    names = listed_names(given)
    is_joined = (
        len(names) == 1 and isinstance(names[0], str) and not any(is_called(one, names[0]) for one in frame.columns)
    )
    return [name.strip() for name in names[0].split(",")] if is_joined else names
