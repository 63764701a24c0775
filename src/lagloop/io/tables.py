"""From rows of text to a typed frame: finding where the data start and end, and what each column holds."""

import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

import pandas as pd

from lagloop.io.dates import is_clock, is_date, local_offsets, parse_dates
from lagloop.io.numbers import is_missing, is_number, parse_numbers
from lagloop.io.sources import Cells
from lagloop.support.errors import InputError

_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt|somme|totale|totaal|suma|average|mean|count|min|max)\b", re.IGNORECASE
)
_SAMPLE = 200


class Column(NamedTuple):
    """A column of text, and what most of it looks like: "number", "date", "text" or "empty"."""

    kind: str
    cells: list[str]


class Table(NamedTuple):
    columns: dict[str, Column]
    lines: list[int]
    decimal: str | None


def _kind(cell: str) -> str:
    return "empty" if is_missing(cell) else "date" if is_date(cell) else "number" if is_number(cell) else "text"


def _commonest_kind(cells: list[str]) -> str:
    kinds = Counter(map(_kind, cells[:: len(cells) // _SAMPLE + 1]))
    del kinds["empty"]
    return kinds.most_common(1)[0][0] if kinds else "empty" if all(map(is_missing, cells)) else "number"


def find_table(cells: Cells) -> Table:
    """The data among titles, notes, empty rows and totals."""
    filled = [index for index, row in enumerate(cells.rows) if "".join(row).strip()]
    sample = [cells.rows[index] for index in filled[len(filled) // 4 :: len(filled) // _SAMPLE + 1]]
    width = max(
        Counter(map(len, sample)).items(), key=lambda item: (item[1] > len(sample) / 5, item[0]), default=(0, 0)
    )[0]
    kinds = [_commonest_kind([row[at] for row in sample if at < len(row)]) for at in range(width)]
    typed = [at for at, kind in enumerate(kinds) if kind in ("number", "date")]
    if not typed:
        raise InputError("The file has no column of numbers." if filled else "The file is empty.")

    def is_data(index: int) -> bool:
        row = cells.rows[index] + [""] * width
        found = [_kind(row[at]) for at in typed]
        if _SUMMARY.match(next(cell for cell in row if cell.strip()).strip()):
            return False
        if len(typed) == 1:
            return found[0] == kinds[typed[0]] or (found[0] == "empty" and bool(row[typed[0]].strip()))
        # A bad value in the first or last row is an error to report, and no reason to drop the row.
        return found[0] == kinds[typed[0]] and (
            found[0] == "date" or "number" in found[1:] or len(cells.rows[index]) >= width
        )

    first, last = (next((index for index in order if is_data(index)), None) for order in (filled, reversed(filled)))
    if first is None or last is None:
        raise InputError("The file has no rows of data.")
    above = [cells.rows[index] for index in filled if index < first]
    header = next(
        (row for row in reversed(above) if sum(map(bool, map(str.strip, row))) >= len(typed) - 1 + (len(typed) <= 2)),
        above[-1] if above and len(above[-1]) >= width else [],
    )
    if (
        len(above) > 1
        and header is above[-1]
        and len(above[-2]) == len(header) > 1
        and all(cell.strip() for cell in above[-2])
    ):
        header = above[-2]  # the row below it gives the units
    # In a lone column an empty line is a missing value, unless every other line is empty.
    lone = len(typed) == width == 1 and len(filled) > 0.6 * (last - first)
    body = [
        index
        for index in (range(first, last + 1) if lone else filled)
        if first <= index <= last and (cells.rows[index] != header or not header)
    ]
    for index in body:
        if len(cells.rows[index]) > width and "".join(cells.rows[index][width:]).strip():
            raise InputError(
                f"Line {cells.lines[index]} has {len(cells.rows[index])} columns, where the others have {width}."
            )
    rows = [row if len(row := cells.rows[index]) >= width else row + [""] * width for index in body]
    columns = [Column(_commonest_kind(column), column) for column in ([row[at] for row in rows] for at in range(width))]
    return Table(_named(_with_clocks_joined(columns), header), [cells.lines[index] for index in body], cells.decimal)


def _with_clocks_joined(columns: list[Column]) -> list[Column | None]:
    """A date column followed by a time of day is one column; None keeps the second one's place."""
    joined: list[Column | None] = list(columns)
    for at, (day, clock) in enumerate(itertools.pairwise(columns)):
        if day.kind == clock.kind == "date" and is_clock(clock.cells[0]) and ":" not in day.cells[0]:
            joined[at : at + 2] = (
                Column("date", [f"{one.strip()} {other.strip()}" for one, other in zip(day.cells, clock.cells)]),
                None,
            )
    return joined


def _named(columns: list[Column | None], header: list[str]) -> dict[str, Column]:
    if len(header) == len(columns) - columns.count(None):  # one name covers a date and its time of day
        columns = [column for column in columns if column]
    elif len(header) == len(columns) - 1:  # R leaves its row names without a heading
        header = ["", *header]
    named: dict[str, Column] = {}
    for at, column in enumerate(columns):
        name = " ".join(header[at].split()) if at < len(header) else ""
        if column and column.kind != "empty":
            named[name if name and name not in named else f"{name} column {at + 1}".strip()] = column
    return named


def typed_frame(table: Table, wanted: str | None, decimal: str | None, day_first: bool | None) -> Any:
    """The table with numbers and dates parsed.

    If only one value column is `wanted`, faults in others do not count.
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
                if wanted is None or name.casefold() == wanted.casefold() or name == next(iter(table.columns)):
                    raise
                continue
            frame[name] = values.astype(int) if (values % 1 == 0).all() and abs(values).max() < 2**53 else values
        else:
            frame[name] = [cell.strip() for cell in cells]
    return pd.DataFrame(frame)


def _are_compact_dates(cells: list[str]) -> bool:
    return all(re.fullmatch(r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", cell.strip()) for cell in cells)
