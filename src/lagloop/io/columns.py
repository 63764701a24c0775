"""Putting a typed frame's columns right: dates that were written as numbers, row numbers, and time zones."""

import re
from typing import Any

import numpy as np
import pandas as pd

from lagloop.series.frames import find_column, with_time_index
from lagloop.support.errors import InputError

_DATE_PARTS = {
    "year": (1_000, 2_200),
    "month": (1, 12),
    "day": (1, 31),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 59),
}
_RATE_NAMES = r"fs|sampl(e|ing)[ _]?(rate|frequency)( ?[(\[]Hz[)\]])?"
_STEP_NAMES = r"dt|ts|delta[ _]?[xt]|(x|time)[ _]?increment|sampl(e|ing)[ _]?(interval|period)( ?[(\[]s[)\]])?"


def with_dates_assembled(frame: Any) -> Any:
    """Columns of years, months, days and so on become one column of dates."""
    if any(dtype.kind == "M" for dtype in frame.dtypes):
        return frame
    names = {str(name).casefold().lstrip("#"): name for name, dtype in frame.dtypes.items() if dtype.kind == "i"}
    parts = {part: names[part] for part in _DATE_PARTS if part in names}
    if not {"year", "month"} <= parts.keys() and not (parts := _leading_date_parts(frame)):
        return frame
    return _assembled(frame, parts)


def with_time_parts(frame: Any, names: list[Any]) -> Any:
    """The named columns are the year, month, day and so on; or a date, and then the hour and so on."""
    columns = [find_column(frame, name) for name in names]
    if frame[columns[0]].dtype.kind != "M":
        if len(columns) > len(_DATE_PARTS) or any(frame[name].dtype.kind not in "iuf" for name in columns):
            raise InputError(
                "Several columns of time must hold numbers: the year, month, day and so on, in that order."
            )
        return _assembled(frame, dict(zip(_DATE_PARTS, columns)))
    offsets = (
        frame[name] if frame[name].dtype.kind == "m" else pd.to_timedelta(frame[name], unit)
        for name, unit in zip(columns[1:], "hms")
    )
    return frame.drop(columns=columns).assign(date=sum(offsets, frame[columns[0]]))


def _assembled(frame: Any, parts: dict[str, Any]) -> Any:
    dates = pd.to_datetime({"day": 1} | {part: frame[name] for part, name in parts.items()}, errors="coerce")
    return frame.drop(columns=list(parts.values())).assign(date=dates)


def with_stated_times(frame: Any, settings: dict[str, str]) -> Any:
    """An instrument may give the time between its rows, or their rate, in place of a column of times."""
    for name, text in settings.items():
        stated = re.fullmatch(r"(\d*[.,]?\d+(?:e[-+]?\d+)?) ?(s|ms|Hz|kHz)?", text, re.IGNORECASE)
        is_rate, is_step = (re.fullmatch(pattern, name, re.IGNORECASE) for pattern in (_RATE_NAMES, _STEP_NAMES))
        if stated and (is_rate or is_step) and with_time_index(frame, None) is frame:
            size = float(stated[1].replace(",", ".")) * {"ms": 1e-3, "khz": 1e3}.get((stated[2] or "").lower(), 1.0)
            if size > 0:
                return pd.concat(
                    [pd.Series(np.arange(len(frame)) * (1 / size if is_rate else size), name="seconds"), frame], axis=1
                )
    return frame


def _leading_date_parts(frame: Any) -> dict[str, Any]:
    """Whatever their headings, the first columns are a date if they are in range and count upwards together."""
    parts, order, complete = {}, np.zeros(len(frame), dtype=np.int64), False
    for (part, (low, high)), name in zip(_DATE_PARTS.items(), frame.columns[:-1]):
        column = frame[name]
        if column.dtype.kind != "i" or not column.between(low, high).all() or (complete and column.nunique() > 1):
            break
        parts[part], order = name, 100 * order + column.to_numpy()
        complete = len(frame) > 2 and max(np.mean(np.diff(order) > 0), np.mean(np.diff(order) < 0)) > 0.95
    # With nothing finer, a second column that never reaches 12 may count quarters.
    dated = len(parts) > 2 or (len(parts) == 2 and frame[parts["month"]].max() == 12)
    return parts if complete and dated else {}


def with_serials_as_dates(frame: Any) -> Any:
    """A spreadsheet that loses a column's format leaves its count of days since 1899 under a heading such as date."""
    for name in frame.columns:
        is_date = str(name).casefold() in ("date", "datetime", "month", "datum")
        if not (is_date or "time" in str(name).casefold()):
            continue
        days = frame[name]
        is_serial = days.dtype.kind in "if" and days.between(10_000, 80_000).all() and days.is_unique
        if is_serial and (is_date or _counts_minutes_as_days(days)):
            frame[name] = pd.to_datetime(days, unit="D", origin="1899-12-30").dt.round("s")
    return frame


def _counts_minutes_as_days(numbers: Any) -> bool:
    """A heading such as time could also mean seconds, but those do not come in twenty-fourths."""
    is_endless = not np.allclose(numbers * 1e4, np.round(numbers * 1e4), rtol=0, atol=1e-3)
    return is_endless and np.allclose(numbers * 1_440, np.round(numbers * 1_440), rtol=0, atol=0.01)


def without_row_numbers(frame: Any) -> Any:
    """Data-frame libraries write their row numbers as an unnamed first column."""
    counts = (
        len(frame.columns) > 2
        and frame.columns[0] in ("column 1", "Unnamed: 0", "index")
        and frame.columns[1] != "column 2"
    )
    return frame.iloc[:, 1:] if counts and frame.iloc[:, 0].dtype.kind == "i" and frame.iloc[:, 0].is_unique else frame


def in_zone(times: Any, zone: str) -> Any:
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
