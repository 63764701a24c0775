"""Finding a table in rows of text: where its data start and end, what each column holds, and what it is called."""

import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lagloop.io.cells import Cells
from lagloop.io.dates import is_clock, is_compact_date, is_date, start_of
from lagloop.io.flags import split_mark
from lagloop.io.numbers import is_missing, is_number
from lagloop.series.frames import is_time_name, names_among
from lagloop.support.checks import Integers
from lagloop.support.errors import InputError

_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt|somme|totale|totaal|suma|average|mean|count|min|max)\b", re.IGNORECASE
)
_MISTYPED = re.compile(r"[-+]?\d\S*")
_SAMPLE = 200
_VOTERS = 40  # cells that settle what a column holds
_HEADER_ROWS = 4  # of names, units and the like
_WIDE = 6  # columns
_FEWEST_ACROSS = 3  # years or dates in a row, for it to be a heading


class Column(NamedTuple):
    """What most of it looks like: "number", "date", "text" or "empty". Its `cells` are text, or floats if parsed."""

    kind: str
    cells: Any


class Table(NamedTuple):
    """`settings` are the names and values that stand above the data, and `blank` the headings with nothing below."""

    columns: dict[str, Column]
    lines: Integers
    decimal: str | None
    settings: dict[str, str]
    blank: list[str]


class Layout(NamedTuple):
    """The rows of the `body`, and the kind of each column."""

    body: Integers
    kinds: list[str]
    header: list[str]
    settings: dict[str, str]

    def plain_numbers(self, sample: list[list[str]], as_text: list[Any]) -> list[int]:
        """The columns that hold numbers, and are neither dates in disguise nor wanted as text."""
        names = self.header if len(self.header) == len(sample) else [f"column {at + 1}" for at in range(len(sample))]
        is_text = [names_among(as_text, [name]) for name in names]
        kinds = zip(self.kinds, sample, is_text)
        return [
            at
            for at, (kind, cells, text) in enumerate(kinds)
            if kind == "number" and not (text or is_compact_date(cells[0]))
        ]


def is_unnamed(name: Any) -> bool:
    return re.fullmatch(r"column \d+", str(name)) is not None


def _kind(cell: str) -> str:
    if is_missing(cell):
        return "empty"
    return "date" if is_date(cell) else "number" if is_number(cell) or is_number(split_mark(cell).number) else "text"


def _commonest_kind(cells: Any) -> str:
    for voters in (cells[:: len(cells) // _VOTERS + 1], cells):  # a column may be nearly all gaps
        present = itertools.islice(itertools.filterfalse(is_missing, voters), _VOTERS)
        if kinds := Counter(map(_kind, present)):
            return kinds.most_common(1)[0][0]
    return "empty"


def find_table(cells: Cells) -> Table:
    layout = find_layout(cells)
    columns = [cells.column(at, layout.body) for at in range(len(layout.kinds))]
    return table_of(columns, layout, cells.lines[layout.body], cells)


def find_layout(cells: Cells) -> Layout:
    """The data among titles, notes, empty rows and totals."""
    filled = np.flatnonzero(cells.widths)
    kinds = _column_kinds(cells, filled[len(filled) // 4 :: len(filled) // _SAMPLE + 1])
    width, typed = len(kinds), [at for at, kind in enumerate(kinds) if kind in ("number", "date")]
    if not typed:
        raise InputError("The file has no column of numbers." if len(filled) else "The file is empty.")
    leading = cells.column(typed[0], filled[len(filled) // 4 :][:_VOTERS])
    role = "time" if kinds[typed[0]] == "date" else _role_of(leading)
    top, bottom = (
        (index for index in order if _is_data(cells.row(index), kinds, typed, role)) for order in (filled, filled[::-1])
    )
    first, last = (
        next((index for index in top if not _is_setting(cells, index, kinds, typed)), None),
        next(bottom, None),
    )
    if first is None or last is None:
        raise InputError("The file has no rows of data.")
    above = [cells.row(index) for index in filled[filled < first]]
    header = _header(above, kinds, len(typed)) or _commented_header(cells.comments, kinds)
    # In a lone column an empty line is a missing value, unless every other line is empty.
    lone = width == 1 and len(filled) > 0.6 * (last - first)
    body = np.arange(first, last + 1) if lone else filled[(first <= filled) & (filled <= last)]
    for index in body[cells.widths[body] > width]:
        cells.narrow(index, _with_notes_joined(cells.row(index), kinds, cells.lines[index]))
    pairs = ([cell.strip(" :=") for cell in row if cell.strip(" :=")] for row in (*cells.comments, *above))
    settings = {pair[0]: pair[1] for pair in map(_as_pair, pairs) if len(pair) > 1}
    return Layout(_without_headers(cells, body, header), kinds, header, settings)


def _as_pair(row: list[str]) -> list[str]:
    return (
        [part.strip() for part in re.split("[:=]", " ".join(row), maxsplit=1)]
        if re.search("[:=]", " ".join(row[:3]))
        else row
    )


def table_of(texts: list[Any], layout: Layout, lines: Integers, cells: Cells) -> Table:
    kinds = ["number" if one.dtype.kind == "f" else _commonest_kind(one) for one in texts]
    columns = [Column(kind, start_of(one) if kind == "date" else one) for kind, one in zip(kinds, texts)]
    if not layout.header:
        columns[: _notes_beside(layout.kinds)] = [Column("empty", ())] * _notes_beside(layout.kinds)
    named = _named(_with_clocks_joined(columns), layout.header)
    headings = [" ".join(heading.split()) for heading in layout.header]
    empty = {heading for heading, kind in zip(headings, kinds) if kind == "empty"} | set(headings[len(kinds) :])
    blank = [heading for heading in headings if heading and heading in empty and heading not in named]
    return Table(named, lines, cells.decimal, layout.settings, blank)


def _notes_beside(kinds: list[str]) -> int:
    """The first columns, if they are empty below the top of the table."""
    return next(at for at, kind in enumerate(kinds) if kind != "empty")


def _role_of(cells: Any) -> str:
    """Of the first column of numbers: an "id" repeats, a "time" runs one way, and a "value" does neither."""
    steps = np.diff(pd.to_numeric(pd.Series(cells).str.replace(",", "."), errors="coerce").dropna())
    if np.count_nonzero(steps) < len(steps) / 2:
        return "id"
    return "time" if (steps >= 0).all() or (steps <= 0).all() else "value"


def _is_setting(cells: Cells, index: int, kinds: list[str], typed: list[int]) -> bool:
    """Whether a row at the top only looks like data: it is far too short, or is a named number above the headings."""
    if len(kinds) >= _WIDE and cells.widths[index] < len(kinds) / 2:
        return True
    later = (cells.row(one) for one in range(index + 1, min(index + _VOTERS, len(cells.widths))))
    headings = (row for row in later if len(row) > typed[-1] and all(_kind(row[at]) == "text" for at in typed))
    return kinds[0] == "empty" and _kind(cells.row(index)[0]) == "text" and any(headings)


def _column_kinds(cells: Cells, sample: Integers) -> list[str]:
    """Rows may lack their last cells, so the table is as wide as its widest common row."""
    counts = Counter(cells.widths[sample].tolist())
    width = max(counts, key=lambda length: (counts[length] > len(sample) / 5, length), default=0)
    columns = [cells.column(at, sample) for at in range(width)]
    kinds = list(map(_commonest_kind, columns))
    if "empty" in kinds[1:-1]:  # notes may stand to the left of a blank column, and end long before the data
        blank = kinds.index("empty", 1)
        if all(_commonest_kind(column[len(column) // 2 :]) == "empty" for column in columns[:blank]):
            kinds[:blank] = ["empty"] * blank
    return kinds


def _with_notes_joined(row: list[str], kinds: list[str], line: int) -> list[str]:
    """A row is too wide if a flag or a note was cut off its value."""
    joined: list[str] = []
    for cell in row:
        is_spare = len(joined) >= len(kinds) or (len(row) > len(kinds) and kinds[len(joined)] == "number")
        follows_value = bool(joined) and kinds[len(joined) - 1] == "number" and not is_missing(joined[-1])
        if is_spare and follows_value and (_kind(cell) == "text" or split_mark(joined[-1]).mark[1:]):
            joined[-1] += f" {cell}"
        elif len(joined) >= len(kinds) and follows_value and cell == "NaN":  # the flag that was named as missing
            joined[-1] = cell
        elif len(joined) < len(kinds):
            joined.append(cell)
        elif cell.strip():
            raise InputError(f"Line {line} has {len(row)} columns, where the others have {len(kinds)}.")
    return joined


def _without_headers(cells: Cells, body: Integers, header: list[str]) -> Integers:
    """Files that were joined repeat their header."""
    repeats = body if header else body[:0]
    for at, name in enumerate(header):
        repeats = repeats[cells.column(at, repeats) == name]
    return np.delete(body, np.searchsorted(body, repeats))


def _is_data(row: list[str], kinds: list[str], typed: list[int], role: str) -> bool:
    """Whether a row at either end belongs to the data. A bad value is an error to report, and no reason to drop it."""
    cells = [(row + [""] * len(kinds))[at].strip() for at in typed]
    first, *others = map(_kind, cells)
    if _SUMMARY.match(next(cell for cell in row if cell.strip()).strip()) or _are_headings(cells):
        return False
    if not others:
        return first == kinds[typed[0]] or (first == "empty" and bool(cells[0])) or bool(_MISTYPED.fullmatch(cells[0]))
    if first == "empty" and "number" in others and role == "value":  # a value that is missing, or still to come
        return True
    if role == "id" and others == [kinds[at] for at in typed[1:]]:
        return True
    return first == kinds[typed[0]] and (first == "date" or "number" in others or len(row) >= len(kinds))


def _are_headings(cells: list[str]) -> bool:
    """Years that count up, or dates, all the way across."""
    last = cells[-max(len(cells) * 2 // 3, _FEWEST_ACROSS) :]
    if len(last) < _FEWEST_ACROSS:
        return False
    are_years = all(re.fullmatch(r"1[5-9]\d\d|2[01]\d\d", cell) for cell in last)
    return all(map(is_date, last)) or (are_years and set(np.diff(list(map(int, last)))) in ({1}, {-1}))


def _header(above: list[list[str]], kinds: list[str], typed: int) -> list[str]:
    """Of the rows just above the data, the first that names the times; or else the nearest with enough names.

    If that is a row of units, it is the one before.
    """
    width = len(kinds)
    if "date" in kinds:
        full = itertools.takewhile(lambda row: len(row) >= width, above[: -_HEADER_ROWS - 1 : -1])
        if timed := [
            row for row in full if len(row) == width and is_time_name(row[kinds.index("date")].strip()) and all(row[1:])
        ]:
            return timed[0]
    if len(above) > 1 and all(cell.strip() for cell in above[-2]):
        names, units = len(above[-2]), len(above[-1])
        if names == units > 1 or 1 < names == width < units - 1:  # units with spaces in them may have been cut up
            return above[-2]
    named = [row for row in above if sum(bool(cell.strip()) for cell in row) >= typed - (typed > 2)]
    return named[-1] if named else above[-1] if above and len(above[-1]) >= width else []


def _commented_header(comments: list[list[str]], kinds: list[str]) -> list[str]:
    """Among the last comments, those with a word for each column."""
    fitting = [
        row for row in comments[-2:] if len(row) == len(kinds) > 1 and all(_kind(cell) == "text" for cell in row)
    ]
    return fitting[0] if fitting else []


def _with_clocks_joined(columns: list[Column]) -> list[Column | None]:
    """A date column followed by a time of day is one column; None keeps the second one's place."""
    joined: list[Column | None] = list(columns)
    for at, (day, clock) in enumerate(itertools.pairwise(columns)):
        if day.kind == clock.kind == "date" and is_clock(clock.cells[0]) and ":" not in day.cells[0]:
            both = [f"{one.strip()} {other.strip()}" for one, other in zip(day.cells, clock.cells)]
            joined[at : at + 2] = Column("date", np.array(both, dtype=object)), None
    return joined


def _named(columns: list[Column | None], header: list[str]) -> dict[str, Column]:
    if len(header) == len(columns) - sum(
        column is None for column in columns
    ):  # one name covers a date and its time of day
        columns = [column for column in columns if column]
    elif len(header) == len(columns) - 1:  # R leaves its row names without a heading
        header = ["", *header]
    named: dict[str, Column] = {}
    for at, column in enumerate(columns):
        name = " ".join(header[at].split()) if at < len(header) else ""
        if column and column.kind != "empty":
            named[name if name and name not in named else f"{name} column {at + 1}".strip()] = column
    return named
