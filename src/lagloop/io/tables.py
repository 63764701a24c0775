"""From rows of text to a typed frame: finding where the data start and end, and what each column holds."""

import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lagloop.io.cells import Cells
from lagloop.io.dates import is_clock, is_date, local_offsets, parse_dates
from lagloop.io.numbers import is_missing, is_number, parse_numbers
from lagloop.series.frames import is_called
from lagloop.support.checks import Integers
from lagloop.support.errors import InputError

_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt|somme|totale|totaal|suma|average|mean|count|min|max)\b", re.IGNORECASE
)
_MISTYPED = re.compile(r"[-+]?\d\S*")
_SAMPLE = 200
_VOTERS = 40  # cells that settle what a column holds


class TextColumn(NamedTuple):
    """A column of text, and what most of it looks like: "number", "date", "text" or "empty"."""

    kind: str
    cells: list[str]


class Table(NamedTuple):
    columns: dict[str, TextColumn]
    lines: Integers
    decimal: str | None


def _kind(cell: str) -> str:
    return "empty" if is_missing(cell) else "date" if is_date(cell) else "number" if is_number(cell) else "text"


def _commonest_kind(cells: list[str]) -> str:
    for voters in (cells[:: len(cells) // _VOTERS + 1], cells):  # a column may be nearly all gaps
        present = itertools.islice(itertools.filterfalse(is_missing, voters), _VOTERS)
        if kinds := Counter(map(_kind, present)):
            return kinds.most_common(1)[0][0]
    return "empty"


def find_table(cells: Cells) -> Table:
    """The data among titles, notes, empty rows and totals."""
    filled = np.flatnonzero(cells.widths)
    kinds = _column_kinds(cells, filled[len(filled) // 4 :: len(filled) // _SAMPLE + 1])
    width, typed = len(kinds), [at for at, kind in enumerate(kinds) if kind in ("number", "date")]
    if not typed:
        raise InputError("The file has no column of numbers." if len(filled) else "The file is empty.")
    timed = kinds[typed[0]] == "date" or _runs_one_way(cells.column(typed[0], filled[len(filled) // 4 :][:_VOTERS]))
    first, last = (
        next((index for index in order if _is_data(cells.row(index), kinds, typed, timed)), None)
        for order in (filled, filled[::-1])
    )
    if first is None or last is None:
        raise InputError("The file has no rows of data.")
    header = _header([cells.row(index) for index in filled[filled < first]], width, len(typed))
    # In a lone column an empty line is a missing value, unless every other line is empty.
    lone = width == 1 and len(filled) > 0.6 * (last - first)
    body = np.arange(first, last + 1) if lone else filled[(first <= filled) & (filled <= last)]
    for index in body[cells.widths[body] > width]:
        if "".join(cells.row(index)[width:]).strip():
            found = cells.widths[index]
            raise InputError(f"Line {cells.lines[index]} has {found} columns, where the others have {width}.")
    body = _without_headers(cells, body, header)
    texts = [cells.column(at, body).tolist() for at in range(width)]
    columns = [TextColumn(_commonest_kind(column), column) for column in texts]
    return Table(_named(_with_clocks_joined(columns), header), cells.lines[body], cells.decimal)


def _runs_one_way(cells: Any) -> bool:
    steps = np.diff(pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce").dropna())
    return bool((steps >= 0).all() or (steps <= 0).all())


def _column_kinds(cells: Cells, sample: Integers) -> list[str]:
    """Rows may lack their last cells, so the table is as wide as its widest common row."""
    counts = Counter(cells.widths[sample].tolist())
    width = max(counts, key=lambda length: (counts[length] > len(sample) / 5, length), default=0)
    return [_commonest_kind(cells.column(at, sample).tolist()) for at in range(width)]


def _without_headers(cells: Cells, body: Integers, header: list[str]) -> Integers:
    """Files that were joined repeat their header."""
    repeats = body if header else body[:0]
    for at, name in enumerate(header):
        repeats = repeats[cells.column(at, repeats) == name]
    return np.delete(body, np.searchsorted(body, repeats))


def _is_data(row: list[str], kinds: list[str], typed: list[int], timed: bool) -> bool:
    """Whether a row at either end belongs to the data. A bad value is an error to report, and no reason to drop it."""
    cells = [(row + [""] * len(kinds))[at].strip() for at in typed]
    first, *others = map(_kind, cells)
    if _SUMMARY.match(next(cell for cell in row if cell.strip()).strip()):
        return False
    if not others:
        return first == kinds[typed[0]] or (first == "empty" and bool(cells[0])) or bool(_MISTYPED.fullmatch(cells[0]))
    if first == "empty" and "number" in others and not timed:  # a value that is missing, or still to come
        return True
    return first == kinds[typed[0]] and (first == "date" or "number" in others or len(row) >= len(kinds))


def _header(above: list[list[str]], width: int, typed: int) -> list[str]:
    """The nearest row above the data with enough names, or the one before it if that is a row of units."""
    if len(above) > 1 and all(cell.strip() for cell in above[-2]):
        names, units = len(above[-2]), len(above[-1])
        if names == units > 1 or 1 < names == width < units - 1:  # units with spaces in them may have been cut up
            return above[-2]
    named = [row for row in above if sum(bool(cell.strip()) for cell in row) >= typed - (typed > 2)]
    return named[-1] if named else above[-1] if above and len(above[-1]) >= width else []


def _with_clocks_joined(columns: list[TextColumn]) -> list[TextColumn | None]:
    """A date column followed by a time of day is one column; None keeps the second one's place."""
    joined: list[TextColumn | None] = list(columns)
    for at, (day, clock) in enumerate(itertools.pairwise(columns)):
        if day.kind == clock.kind == "date" and is_clock(clock.cells[0]) and ":" not in day.cells[0]:
            joined[at : at + 2] = (
                TextColumn("date", [f"{one.strip()} {other.strip()}" for one, other in zip(day.cells, clock.cells)]),
                None,
            )
    return joined


def _named(columns: list[TextColumn | None], header: list[str]) -> dict[str, TextColumn]:
    if len(header) == len(columns) - columns.count(None):  # one name covers a date and its time of day
        columns = [column for column in columns if column]
    elif len(header) == len(columns) - 1:  # R leaves its row names without a heading
        header = ["", *header]
    named: dict[str, TextColumn] = {}
    for at, column in enumerate(columns):
        name = " ".join(header[at].split()) if at < len(header) else ""
        if column and column.kind != "empty":
            named[name if name and name not in named else f"{name} column {at + 1}".strip()] = column
    return named


def typed_frame(table: Table, wanted: list[Any], decimal: str | None, day_first: bool | None) -> Any:
    """The table with numbers and dates parsed.

    If only some columns are `wanted`, faults in others do not count.
    """
    marks = {
        mark
        for column in table.columns.values()
        if column.kind == "number"
        for cell in column.cells[:_SAMPLE]
        for mark in re.findall(r"([.,])(?:\d\d?|\d{4,})\s*$", cell)
    }
    commas = any(
        "," in cell for column in table.columns.values() if column.kind == "number" for cell in column.cells[:_SAMPLE]
    )
    usual = marks.pop() if len(marks) == 1 else table.decimal or (None if commas else ".")
    frame = {}
    for name, (kind, cells) in table.columns.items():
        if kind == "date" or (kind == "number" and len(table.columns) > 1 and _are_compact_dates(cells)):
            frame[name] = parse_dates(cells, table.lines, name, day_first)
            if frame[name].dtype.kind == "M" and frame[name].dt.tz and len(offsets := local_offsets(cells)) == 1:
                frame[name] = frame[name].dt.tz_convert(re.sub(r"(\d\d):?(\d\d)", r"\1:\2", offsets.pop()))
        elif kind == "number":
            try:
                values = parse_numbers(cells, table.lines, name, decimal, usual)
            except InputError:
                if (
                    not wanted
                    or any(is_called(name, part.strip()) for one in wanted for part in (str(one), *str(one).split(",")))
                    or name == next(iter(table.columns))
                ):
                    raise
                continue
            frame[name] = values.astype(int) if (values % 1 == 0).all() and abs(values).max() < 2**53 else values
        else:
            frame[name] = [cell.strip() for cell in cells]
    return pd.DataFrame(frame)


def _are_compact_dates(cells: list[str]) -> bool:
    return all(re.fullmatch(r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", cell.strip()) for cell in cells)
