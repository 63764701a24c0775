"""Rows of text cells, and splitting delimited text into them."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from lagloop.support.checks import Integers
from lagloop.support.errors import InputError

_DELIMITERS = "\t;|, "
_SAMPLE = 300
_COMMENT = re.compile(r"\n[^\S\n]*(?:#(?!N/A|DIV|VALUE|REF|NUM|NULL|NAME)|%|//)", re.IGNORECASE)
_NUMBER_IN_GROUPS = re.compile(r"[-+]?\d{1,3}( \d{3})*([.,]\d+)?")


class Format(NamedTuple):
    """What the caller has said of a file's text. None leaves a thing to be found."""

    delimiter: str | None = None
    decimal: str | None = None
    missing: str | None = None
    day_first: bool | None = None


class Cells:
    """Rows of text, kept end to end: a list per row would cost more than all the rest of reading.

    A blank row has width 0. `lines` are the rows' line numbers, and `decimal` is the mark that the format implies.
    `comments` are those at the top, cut like the rows.
    """

    def __init__(self, rows: Iterable[list[str]], decimal: str | None) -> None:
        cells, widths = [""], []
        for row in rows:
            if row and (row[0].strip() or "".join(row).strip()):
                cells += row
                widths.append(len(row))
            else:
                widths.append(0)
        self._cells, self.widths = np.fromiter(cells, object, len(cells)), np.array(widths, dtype=np.int64)
        self._starts = 1 + np.cumsum(self.widths) - self.widths
        self.lines, self.decimal = np.arange(1, len(widths) + 1), decimal
        self.delimiter = ""
        self.comments: list[list[str]] = []

    def mark_gaps(self, marker: str) -> None:
        self._cells[[cell.strip() == marker for cell in self._cells]] = "NaN"

    def narrow(self, index: int, row: list[str]) -> None:
        self._cells[self._starts[index] :][: len(row)] = row
        self.widths[index] = len(row)

    def row(self, index: int) -> list[str]:
        return list(self._cells[self._starts[index] :][: self.widths[index]])

    def column(self, at: int, rows: Integers) -> Any:
        """An array of text, with "" where a row is too short."""
        return self._cells[np.where(at < self.widths[rows], self._starts[rows] + at, 0)]


def split_text(text: str, form: Format) -> Cells:
    """`text` has \\n at its line ends."""
    lines, numbers = _without_comments(text.replace("\x1a", ""))
    sample = list(itertools.islice(filter(str.strip, lines), _SAMPLE))
    named = {"tab": "\t", "\\t": "\t", "space": " "}
    delimiter = named.get(form.delimiter or "", form.delimiter) or _delimiter(sample, form.decimal)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(
            f'The delimiter must be one character other than a quote, "tab" or "space", not {delimiter!r}.'
        )
    reader = _reader(lines, delimiter)
    try:
        cells = Cells(reader, "." if delimiter == "," else None)
    except csv.Error as error:
        raise InputError(f"Line {numbers[reader.line_num - 1]} cannot be split into columns: {error}.") from error
    if len(cells.lines) < len(lines):  # some quoted cells span lines
        reader = _reader(lines, delimiter)
        numbers = numbers[[reader.line_num - 1 for _ in reader]]
    top = text.split("\n", _SAMPLE)[: min(numbers[0] - 1 if len(numbers) else 0, _SAMPLE)]
    with contextlib.suppress(csv.Error):
        cells.comments = [row for row in _reader([line.lstrip("#%/ \t") for line in top], delimiter) if row]
    cells.lines, cells.delimiter = numbers, delimiter
    return cells


def _without_comments(text: str) -> tuple[list[str], Integers]:
    """The other lines, and their numbers."""
    lines, line, position = text.split("\n"), 0, 0
    kept = np.ones(len(lines), dtype=bool)
    for comment in _COMMENT.finditer("\n" + text):
        line, position = line + text.count("\n", position, comment.start()), comment.start()
        kept[line] = False
    return list(itertools.compress(lines, kept.tolist())), 1 + np.flatnonzero(kept)


def _reader(lines: list[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The first delimiter that cuts most lines alike, unless it belongs inside the values of a lone column."""
    for delimiter in (mark for mark in _DELIMITERS if mark in "".join(lines)):
        try:
            rows = list(_reader(lines, delimiter))
        except csv.Error:
            continue
        counts = Counter(len(row) > 1 for row in rows)
        if counts[True] <= len(rows) / 2:
            continue
        if delimiter == "," and _commas_are_in_numbers(rows, lines, decimal):
            continue
        if (
            delimiter == " "
            and all(_NUMBER_IN_GROUPS.fullmatch(line.strip()) for line in lines[1:])
            and len({len(row) for row in rows}) > 1
        ):
            continue
        return delimiter
    return "\0"


def _commas_are_in_numbers(rows: list[list[str]], lines: list[str], decimal: str | None) -> bool:
    if decimal == "," or any(re.search(r"\d\s+[-+]?\d+,\d", line) and ":" not in line for line in lines[-3:]):
        return '"' not in lines[-1]
    cut = [row for row in rows if len(row) > 1]
    if not all(
        len(row) == 2
        and re.fullmatch(r"[-+]?[\d.]+", row[0].strip())
        and re.fullmatch(r"\d+([eE][-+]?\d+)?", row[1].strip())
        for row in cut
    ):
        return False
    # With no header to count columns by, "2,25" is one number, unless the first column counts the rows.
    steps = {
        float(later[0]) - float(earlier[0])
        for earlier, later in itertools.pairwise(cut)
        if later[0].count(".") + earlier[0].count(".") == 0
    }
    if len(cut) < len(rows) or len(steps) > 3 or any(row[1].startswith("0") and len(row[1]) > 1 for row in cut):
        return not any("." in row[0] for row in cut[:1]) or len(cut) < len(rows)
    return 0.0 in steps or len({step > 0 for step in steps}) > 1
