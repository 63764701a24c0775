"""Reading a series from a file."""

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lagloop.io.cells import Cells, Format, split_text
from lagloop.io.columns import (
    in_zone,
    with_dates_assembled,
    with_serials_as_dates,
    with_stated_times,
    with_time_parts,
    without_row_numbers,
)
from lagloop.io.folding import unfolded
from lagloop.io.parsing import typed_frame
from lagloop.io.plain import plain_table
from lagloop.io.resampling import refuse_mixing, resampled
from lagloop.io.sources import read_source
from lagloop.io.tables import find_table
from lagloop.series.codes import doubtful_code, without_codes
from lagloop.series.frames import choose_columns, is_time_name, listed_names, names_among, with_time_index
from lagloop.series.intake import from_columns
from lagloop.series.series import Series
from lagloop.support.checks import choice
from lagloop.support.errors import InputError


class Recording(NamedTuple):
    """A series with the heading of its times, and how many values it had before any resampling."""

    series: Series
    time_name: Any
    merged: int


def read_table(
    path: str | os.PathLike[str],
    *,
    column: Any = None,
    id: str | None = None,
    time: Any = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    missing: str | float | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Any:
    """A file's table as a pandas frame, with numbers and dates parsed. The options are those of `read_series`.

    The `id` column stays exactly the text that it was. Codes such as -999 stay numbers unless `missing` names them.
    Columns with nothing below their heading are left out, and listed in ``attrs["blank"]``.
    """
    decimal = None if decimal is None else choice(decimal, "decimal mark", (".", ","))
    form = Format(delimiter, decimal, None if missing is None else str(missing), day_first)
    wanted = [part.strip() for name in listed_names(column) for part in {str(name), *str(name).split(",")}]
    frame, as_text = read_source(path, encoding, sheet), listed_names(id)
    if isinstance(frame, str | Cells):
        table = plain_table(frame, form, as_text) if isinstance(frame, str) else None
        if table is None:
            cells = split_text(frame, form) if isinstance(frame, str) else frame
            if form.missing is not None:
                cells.mark_gaps(form.missing)
            table = find_table(cells)
        frame = typed_frame(table, form, wanted, as_text)
    elif not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index()
    settings, blank = frame.attrs.pop("settings", {}), frame.attrs.pop("blank", [])
    code = pd.to_numeric(missing, errors="coerce")
    for name, dtype in frame.dtypes.items():
        if dtype.kind in "iuf" and (frame[name] == code).any():
            frame[name] = frame[name].mask(frame[name] == code)

    if len(parts := split_names(frame, time)) > 1:
        frame = with_time_parts(frame, parts)
    elif time is None:
        frame = _unfolded_unless_named(frame, wanted, day_first)
        frame = without_row_numbers(with_serials_as_dates(with_dates_assembled(frame)))
        frame = with_stated_times(frame, settings)
    else:
        frame = with_serials_as_dates(frame)
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "M" and timezone:
            frame[name] = in_zone(frame[name], timezone)
    frame.attrs["blank"] = blank
    return frame


def _unfolded_unless_named(frame: Any, wanted: list[str], day_first: bool | None) -> Any:
    """A caller who names a heading, such as Jan, wants that column as it stands."""
    return frame if names_among(wanted, frame.columns) else unfolded(frame, day_first)


def refuse_doubtful_code(column: Any) -> None:
    """Stop at a value that may as well be a code for a gap."""
    if column.dtype.kind in "iuf" and (code := doubtful_code(without_codes(column.to_numpy(float, na_value=np.nan)))):
        raise InputError(
            f"{code:g} lies far outside the other values of {column.name!r}. If it marks a gap, name it with missing "
            f"(--missing {code:g}); if it is a real value, give --missing none."
        )


def read_series(
    path: str | os.PathLike[str],
    *,
    column: Any = None,
    time: Any = None,
    inputs: Any = None,
    resample: str | None = None,
    **options: Any,
) -> Any:
    """Read a series from CSV or other text, a workbook, Parquet, .npy or .mat. "-" reads standard input.

    Whatever the file leaves ambiguous is an error that names the option which settles it.

    Parameters
    ----------
    column
        The column of the values. A list of names gives several channels.
    time
        The column of the times; or a list of those of the year, month, day and so on.
    inputs
        The names of the columns of inputs.
    resample
        Average the values over steps of this size, such as "1h", "1D", "MS", or a number if the times are numbers.
        Each mean has the time of the start of its step, or of the end for "W", "ME" and the like.
    delimiter, decimal
        The character between columns, and the decimal mark, "." or ",".
    missing
        A number, text or flag that marks a missing value. Unmistakable codes such as -999 need not be named. One that
        could be a real value, such as 99, must be named, or ruled out with "none".
    day_first
        Whether 01/02/2024 is in February.
    timezone
        The zone of the times, such as "Europe/Berlin".
    sheet
        The sheet of a workbook.
    encoding
        That of text which is not UTF-8, UTF-16 or Western European, such as "shift_jis".

    Returns
    -------
    pandas.Series
        Oldest first, on regular times, with NaN at gaps. With several channels or with inputs, a frame of them.
    """
    series, time_name, _ = read_recording(path, column=column, time=time, inputs=inputs, resample=resample, **options)
    length = max(len(series.values), len(series.inputs.values))
    index = pd.Index(series.calendar.times(0, length), name=time_name)
    if series.values.ndim == 1 and not series.inputs.names:
        return pd.Series(series.values, index, name=series.name)
    columns: dict[str, Any] = dict(zip(series.names, series.table.T))
    for name, values, levels in zip(series.inputs.names, series.inputs.values.T, series.inputs.levels):
        codes = np.nan_to_num(values, nan=-1).astype(int) if levels else None
        columns[name] = values if codes is None else pd.Categorical.from_codes(codes, levels)
    return pd.DataFrame({name: pd.Series(values) for name, values in columns.items()}).set_axis(index)


def read_recording(
    path: str | os.PathLike[str],
    *,
    column: Any = None,
    time: Any = None,
    inputs: Any = None,
    resample: str | None = None,
    like: Series | None = None,
    **options: Any,
) -> Recording:
    """As `read_series`. What is not named comes from a series that it is `like`: the columns, and the time zone."""
    zone = like and like.calendar.zone
    options["timezone"] = options.get("timezone") or zone
    wanted = [*listed_names(column), *listed_names(inputs)] if column else None
    frame = read_table(path, column=wanted, time=time, **options)
    column, inputs, time = split_names(frame, column), split_names(frame, inputs), time_column(frame, time)
    if like is not None:
        has_values = len(names_among(like.names, [*frame.columns, *frame.attrs["blank"]])) == len(like.names)
        column = column or list(like.names) * has_values
        inputs = inputs or names_among(like.inputs.names, frame.columns)
    _refuse_blank(frame, column, inputs, time)
    values, causes = choose_columns(frame, column, time, inputs)
    for name, own in values.items():
        if options.get("missing") is None:
            refuse_doubtful_code(own)
        if own.dtype.kind not in "iufb" and column:
            raise InputError(f"The column {name!r} does not hold numbers.")
    if values.index.has_duplicates:
        others = with_time_index(frame, time, (*values.columns, *causes.columns))
        refuse_mixing(values.index, others.drop(columns=[*values.columns, *causes.columns]))
    count = int(values.count().sum())
    if resample is not None:
        values, causes = (
            pd.DataFrame({name: resampled(own, str(resample)) for name, own in part.items()})
            for part in (values, causes)
        )
    return Recording(from_columns(values, causes, zone=zone), values.index.name, count)


def _refuse_blank(frame: Any, column: list[Any], inputs: list[Any], time: Any) -> None:
    """Stop at a blank column that is named, or that alone could have held the values."""
    blank = frame.attrs["blank"]
    if causes := names_among(inputs, blank):
        raise InputError(f"The column {causes[0]!r} is blank, so it cannot be an input.")
    meant = names_among(column, blank)
    if blank and not column:
        others = with_time_index(frame, time).columns
        meant = blank if all(is_time_name(other) or names_among(inputs, [other]) for other in others) else []
    if meant:
        hint = " A simulation starts from measured values, so give at least the first few." if inputs else ""
        raise InputError(f"The column {meant[0]!r} is blank.{hint}")


def split_names(frame: Any, given: Any) -> list[Any]:
    """Names may be joined by commas, unless a column has that very name."""
    names = listed_names(given)
    is_joined = len(names) == 1 and isinstance(names[0], str) and not names_among(names, frame.columns)
    return [name.strip() for name in names[0].split(",")] if is_joined else names


def time_column(frame: Any, time: Any) -> Any:
    """Its name in a frame from `read_table`, which has made one of several."""
    names = split_names(frame, time)
    return "date" if len(names) > 1 else next(iter(names), None)
