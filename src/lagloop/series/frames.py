"""Data frames: converting them, and finding their columns of times and of values."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
lazy import narwhals
lazy import pandas as pd
lazy import polars

from lagloop.support.errors import InputError

_DATE_NAMES = ("time", "date", "ds", "year")
_TIME_NAMES = (*_DATE_NAMES, "t", "month", "day", "hour", "seconds", "step", "index", "sample", "timestamp", "datetime")


def as_pandas(frame: Any) -> Any:
    """Any library's frame or column as a pandas frame, without needing pyarrow."""
    if isinstance(frame, pd.DataFrame):
        return frame
    try:
        table = narwhals.from_native(frame, allow_series=True)
    except TypeError:
        raise InputError(
            f"Expected a list, an array, or a pandas or polars series, not {type(frame).__name__}."
        ) from None
    table = table.collect() if isinstance(table, narwhals.LazyFrame) else table
    columns = {}
    for column in [table] if isinstance(table, narwhals.Series) else table.iter_columns():
        zone = getattr(column.dtype, "time_zone", None)
        values = (column.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if zone else column).to_numpy()
        columns[column.name] = pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(zone) if zone else values
    return pd.DataFrame(columns)


def time_type_of(given: Any) -> str:
    """The name of the type of its dates, if that is not what the library makes of a pandas index anyway."""
    if library_of(given) == "polars":
        return "date" if any(str(kind) == "Date" for kind in _polars_types(given)) else ""
    kinds = (
        (*getattr(given, "dtypes", ()), given.index.dtype)
        if hasattr(given, "columns") and hasattr(given, "index")
        else (getattr(getattr(given, "index", None), "dtype", None),)
    )
    return next((str(kind) for kind in kinds if getattr(kind, "kind", "") == "M" and "pyarrow" in str(kind)), "")


def _polars_types(given: Any) -> list[Any]:
    return list(given.collect_schema().values()) if hasattr(given, "collect_schema") else []


def library_of(given: Any) -> str:
    return type(given).__module__.partition(".")[0]


def frame_like(library: str, columns: dict[str, Any], time_type: str = "") -> Any:
    """A frame of the same library as the input, whose column "time" has that type."""
    if library != "polars":
        return pd.DataFrame(columns).astype({"time": time_type} if time_type else {})

    def converted(name: str, column: Any) -> Any:
        values = pd.Series(column)
        if zone := getattr(values.dtype, "tz", None):
            return (
                polars.Series(name, values.dt.tz_convert(None).to_numpy())
                .dt.replace_time_zone("UTC")
                .dt.convert_time_zone(str(zone))
            )
        return polars.Series(
            name,
            values.to_numpy()
            if values.dtype.kind in "iufbM"
            else values.astype(object).where(values.notna(), None).tolist(),
        )

    frame = polars.DataFrame([converted(name, column) for name, column in columns.items()])
    return frame.cast({"time": polars.Date}) if time_type else frame


def is_called(column: Any, name: Any) -> bool:
    """In any letter case. A column without a heading also goes by its number."""
    return str(column).casefold() in (str(name).casefold(), f"column {name}")


def names_among(names: Iterable[Any], columns: Collection[Any]) -> list[Any]:
    """Those by which any of the columns is called."""
    return [name for name in names if any(is_called(column, name) for column in columns)]


def is_time_name(name: Any) -> bool:
    return str(name).casefold() in _TIME_NAMES


def find_column(frame: Any, name: Any, hint: str = "") -> Any:
    found = [name] if name in frame.columns else [other for other in frame.columns if is_called(other, name)]
    if len(found) != 1:
        raise InputError(f"There is no single column called {name!r}; the columns are {_listed(frame.columns)}.{hint}")
    return found[0]


def _listed(names: Any) -> str:
    return ", ".join(repr(str(name)) for name in list(names)[:12]) + (", ..." if len(names) > 12 else "")


def as_dates(index: Any) -> Any:
    """A DatetimeIndex, if it holds dates of any other type."""
    is_dated = index.dtype.kind == "M" or pd.api.types.infer_dtype(index) in ("date", "datetime")
    return pd.DatetimeIndex(index) if is_dated and not isinstance(index, pd.DatetimeIndex) else index


def with_dates_as_index(frame: Any) -> Any:
    """The frame indexed by its column of dates, if it has one. Numbers are never taken for times."""
    if (index := as_dates(frame.index)) is not frame.index:
        return frame.set_axis(index)
    kinds = ["date" if column.dtype.kind == "M" else pd.api.types.infer_dtype(column) for _, column in frame.items()]
    found = [name for name, kind in zip(frame.columns, kinds) if kind.startswith(("date", "period", "timedelta"))]
    if len(found) > 1:
        raise InputError(f"Several columns hold times ({_listed(found)}); choose one with time (--time).")
    is_timed = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex)
    return with_dates_as_index(frame.set_index(found[0])) if found and not is_timed else frame


def with_time_index(frame: Any, time: str | None, taken: tuple[Any, ...] = ()) -> Any:
    """The frame indexed by its time column, if it has one."""
    if frame.columns.has_duplicates:
        raise InputError(f"The columns must have different names, but they are {_listed(frame.columns)}.")
    if time is not None:
        return frame.set_index(find_column(frame, time))
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return frame
    if (dated := with_dates_as_index(frame)) is not frame:
        return dated
    others, found = [name for name in frame.columns if name not in taken], []
    if len(frame.columns) > 1:
        numeric = [name for name in others if frame[name].dtype.kind in "iuf"]
        named = [name for name in numeric if is_time_name(name)]
        found = (
            [name for name in named if frame[name].is_unique]
            or named[:1]
            or [name for name in numeric if _counts_time(frame[name])]
        )
        # Past the first column, only a name can tell evenly rising times from evenly rising values.
        found = [
            name for name in found if name in named or name == others[0] or frame[name].diff().round(9).nunique() == 1
        ]
    return frame.set_index(found[0]) if found else frame


def _counts_time(column: Any) -> bool:
    steps = np.diff(column.to_numpy(float))
    return bool(len(steps) and max(np.mean(steps > 0), np.mean(steps < 0)) > 0.9)


def listed_names(given: Any) -> list[Any]:
    """None, one name or several, as a list."""
    return [] if given is None else list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def choose_columns(frame: Any, column: Any, time: str | None, inputs: Any = None) -> tuple[Any, Any]:
    """A pandas frame's columns of values and of inputs, as two frames that are indexed by its times."""
    chosen = [find_column(frame, name) for name in listed_names(column)]
    hint = " Inputs are named columns of the same file or frame as the values."
    causes = [find_column(frame, name, hint) for name in listed_names(inputs)]
    if len({*chosen, *causes}) < len(chosen) + len(causes):
        raise InputError(f"Each column can be used once, but these were named: {_listed([*chosen, *causes])}.")
    frame = with_time_index(frame, time, (*chosen, *causes))
    if any(name not in frame.columns for name in causes):
        raise InputError("The column of the times cannot also be an input.")
    if chosen and all(name in frame.columns for name in chosen):
        return frame[chosen], frame[causes]
    rest = frame.drop(columns=causes)
    names = [name for name, kind in rest.dtypes.items() if kind.kind in "iufb"] or list(rest.columns)
    if len(names) > 1 and not chosen:
        raise InputError(
            f"Several columns could be the values ({_listed(names)}); choose one, or a list of channels, with column "
            "(--column)."
        )
    if chosen or not names or (frame.index.name is None and _are_dates(names[0], frame[names[0]])):
        raise InputError("There is no column of values besides the times.")
    return frame[names], frame[causes]


def _are_dates(name: Any, column: Any) -> bool:
    return str(name).casefold() in _DATE_NAMES and column.dtype.kind in "iuf" and _counts_time(column)
