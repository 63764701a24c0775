"""Tables whose headings are times, or parts of them.

Each cell of such a table has a date, part of which its row gives and part its heading. If a row gives no part, it is a
series of its own.
"""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lagloop.io.dates import MONTHS, is_clock, is_date, parse_dates
from lagloop.io.tables import is_unnamed
from lagloop.support.errors import InputError

_FEWEST_HEADINGS = 3
_RANGES = {"year": (1_000, 2_200), "month": (1, 12), "day": (1, 31)}
# What a number in a heading counts, by what the rows give and how many headings there are.
_NUMBERED = {
    (("year",), 12): "month",
    (("year", "day"), 12): "month",
    (("year", "month"), 31): "day",
    (("year", "month", "day"), 24): "hour",
    (("year", "month", "day"), 48): "half hour",
}
_DATE_PARTS = ("year", "month", "day")


class _Headings(NamedTuple):
    """These `columns` stand for these `values` of a `part` of the date."""

    part: str
    columns: list[Any]
    values: Any


def _month(text: str) -> float:
    name = text.strip().rstrip(".").casefold()
    return next((at + 1 for at, month in enumerate(MONTHS) if len(name) >= 3 and month.startswith(name)), np.nan)


def _matching(pattern: str) -> Callable[[str], float]:
    return lambda text: float(found[1]) if (found := re.fullmatch(pattern, text.strip(), re.IGNORECASE)) else np.nan


_READERS: dict[str, Callable[[str], float]] = {
    "month": _month,
    "year": _matching(r"(?:[XY]|YR)?(1[5-9]\d\d|2[01]\d\d)(?: \[YR\d+\])?"),
    "quarter": _matching(r"(?:Q|Qtr ?)([1-4])"),
    "clock": lambda text: (
        pd.Timedelta(f"{text}:00"[:8]).total_seconds() / 3_600 if re.fullmatch(r"\d\d?:\d\d(:00)?", text) else np.nan
    ),
    "date": lambda text: 0.0 if is_date(text) and not is_clock(text) else np.nan,
    "number": _matching(r"(?:[MDH]|HE|Hour ?|Day ?)?0?(\d\d?)"),
    "unnamed": lambda text: 0.0 if is_unnamed(text) else np.nan,
}


def unfolded(frame: Any, day_first: bool | None) -> Any:
    """The table with a row for each time, if it was folded; or else as it is."""
    if len(frame.columns) <= _FEWEST_HEADINGS or (headings := _headings(frame)) is None:
        return frame
    rest = frame.drop(columns=headings.columns)
    if headings.part == "unnamed":
        rest, headings = _without_headings(frame)
    keys = _row_parts(rest, headings.part)
    if headings.part in ("year", "date") and not keys:
        return _turned(rest, frame[headings.columns], _times_across(headings, day_first))
    if (parts := _cell_parts(keys, headings)) is None:
        return frame
    cells = frame[headings.columns].to_numpy(float, na_value=np.nan).ravel()
    hours = parts.pop("hour", 0.0)
    dates = pd.to_datetime({"day": 1} | parts, errors="coerce") + pd.to_timedelta(hours, unit="h")
    table = pd.DataFrame({"date": dates, "value": cells})
    labels = [name for name, column in rest.items() if not _is_key(column, keys) and _is_label(column)]
    table = table.assign(**{name: np.repeat(rest[name].to_numpy(), len(headings.columns)) for name in labels})
    # A grid has cells for days that do not exist, such as the 30th of February.
    return table.dropna(subset="date").sort_values("date", kind="stable").reset_index(drop=True)


def _headings(frame: Any) -> _Headings | None:
    """The longest run of neighbouring columns of numbers whose headings are of one kind."""
    runs = []
    for part, read in _READERS.items():
        values = [read(str(name)) if dtype.kind in "iuf" else np.nan for name, dtype in frame.dtypes.items()]
        for is_read, run in groupby(zip(frame.columns, values), lambda pair: np.isfinite(pair[1])):
            if is_read:
                columns, own = zip(*run)
                runs.append(_Headings(part, list(columns), np.array(own)))
    return max(
        (run for run in runs if len(run.columns) >= _FEWEST_HEADINGS), key=lambda run: len(run.columns), default=None
    )


def _without_headings(frame: Any) -> tuple[Any, _Headings]:
    """A year and twelve values, and so on: the first columns are taken for parts of the date if that leaves a grid."""
    for keys, count in _NUMBERED:
        leading = 1 if frame.dtypes.iloc[0].kind == "M" else len(keys)
        rest, cells = frame.iloc[:, :leading], frame.iloc[:, leading:]
        fits = all(dtype.kind in "iuf" for dtype in cells.dtypes) and tuple(_row_parts(rest, "number", keys)) == keys
        if fits and (len(cells.columns) == count or (len(cells.columns) == count + 1 and _ends_with_summary(cells))):
            return rest.set_axis(keys[:leading], axis=1), _Headings(
                "number", list(cells.columns[:count]), np.arange(count) + 1.0
            )
    return frame.iloc[:, :0], _Headings("unnamed", [], np.zeros(0))


def _ends_with_summary(cells: Any) -> bool:
    values, last = cells.iloc[:, :-1], cells.iloc[:, -1]
    slack = 0.1 * values.std(axis=1).median()
    return any((last - one).abs().median() <= slack for one in (values.mean(axis=1), values.sum(axis=1)))


def _row_parts(rest: Any, across: str, order: Sequence[str] = ()) -> dict[str, Any]:
    """The parts of the date that the rows give. A blank one is that of the row above."""
    parts: dict[str, Any] = {}
    for at, (name, column) in enumerate(rest.items()):
        if column.dtype.kind == "M":
            return (
                {part: getattr(column.dt, part) for part in _DATE_PARTS}
                if (column == column.dt.normalize()).all()
                else {}
            )
        if column.dtype.kind not in "iuf":
            months = column.where(column != "").map(_month, na_action="ignore")
            if months.notna().sum() == (column != "").sum() > 0:
                parts["month"] = months.astype(float).ffill()
            continue
        column, called = column.ffill(), str(name).casefold()
        possible = [part for part, ends in _RANGES.items() if (column.between(*ends) & (column % 1 == 0)).all()]
        wanted = order[at : at + 1] or [
            part for part in possible if part == "year" or called[:2] in (part[:2], part[0] * 2)
        ]
        if part := next((part for part in wanted if part in possible and part not in (*parts, across)), None):
            parts[part] = column
    return {part: parts[part] for part in _DATE_PARTS if part in parts}


def _cell_parts(keys: dict[str, Any], headings: _Headings) -> dict[str, Any] | None:
    """Those of every cell, row by row; or None unless rows and headings together make whole dates."""
    part, values = headings.part, headings.values
    if part == "number" and (np.diff(values) == 1).all():
        part = _NUMBERED.get((tuple(keys), len(values)), part)
    if part in ("hour", "half hour"):
        part, values = "hour", (values - values[0]) * 24 / len(values)
    part, values = {"quarter": ("month", 3 * values - 2), "clock": ("hour", values)}.get(part, (part, values))
    given = {*keys, part}
    if part in keys or not any(given == {*(*_DATE_PARTS, "hour")[:count]} for count in (2, 3, 4)):
        return None
    rows = len(next(iter(keys.values())))
    return {name: np.repeat(column.to_numpy(), len(values)) for name, column in keys.items()} | {
        part: np.tile(values, rows)
    }


def _is_key(column: Any, keys: dict[str, Any]) -> bool:
    return column.dtype.kind in "Miuf" or ("month" in keys and column.map(_month).notna().any())


def _is_label(column: Any) -> bool:
    return bool(1 < column.nunique() < len(column))


def _times_across(headings: _Headings, day_first: bool | None) -> Any:
    if headings.part == "year":
        return pd.Series(headings.values.astype(int), name="year")
    texts = list(map(str, headings.columns))
    return parse_dates(texts, np.ones(len(texts), dtype=int), "headings", day_first).rename("date")


def _turned(rest: Any, cells: Any, times: Any) -> Any:
    """A column for each row, named by as few of its cells of text as tell the rows apart."""
    texts = rest[
        [name for name, dtype in rest.dtypes.items() if dtype.kind not in "iufM"] or list(rest.columns[:1])
    ].astype(str)
    varying = texts.loc[:, texts.nunique() > 1] if len(texts) > 1 else texts
    telling = (varying[[name]] for name in varying.columns if varying[name].is_unique and varying[name].all())
    names = next(telling, varying).apply(lambda row: ", ".join(filter(None, row)), axis=1)
    if not len(varying.columns) or not names.is_unique:
        raise InputError(
            "The times run across the table, so each row is a series, but no column of names tells them apart."
        )
    return pd.concat([times, pd.DataFrame(cells.to_numpy(float, na_value=np.nan).T, columns=names.tolist())], axis=1)
