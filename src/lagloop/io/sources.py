"""From a file to a table: of text cells for text files and workbooks, or typed already for Parquet and .npy."""

import contextlib
import csv
import io
import itertools
import os
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lagloop.support.errors import InputError

LARGEST_FILE = 500_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_DELIMITERS = "\t;|, "
_SAMPLE = 300
_NUMBER_IN_GROUPS = re.compile(r"[-+]?\d{1,3}( \d{3})*([.,]\d+)?")


class Cells(NamedTuple):
    """Rows of text with their line numbers. `decimal` is the decimal mark, where the format implies one."""

    rows: list[list[str]]
    lines: list[int]
    decimal: str | None = None


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
            size = file.seek(0, os.SEEK_END) - file.seek(0) if file.seekable() else None  # a pipe has no size
            content = b"" if (size or 0) > LARGEST_FILE else file.read(size or LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if max(size or 0, len(content)) > LARGEST_FILE:
        raise InputError(f"Cannot read {path}: it is over the limit of {LARGEST_FILE // 10**6} MB.")
    return content


def read_text(path: str | os.PathLike[str]) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(read_bytes(path), preemptive_behaviour=False).best()
    if best is None:
        raise InputError(f"{path} is not a text file, a workbook, Parquet or .npy.")
    return str(best).lstrip("\ufeff")


def read_source(path: str | os.PathLike[str], delimiter: str | None, decimal: str | None, sheet: str | None) -> Any:
    """`Cells`, or a pandas frame."""
    import pandas as pd

    suffix = Path(path).suffix.lower()
    if suffix not in (*_WORKBOOKS, ".parquet", ".npy"):
        return _split(read_text(path), delimiter, decimal)
    content = io.BytesIO(read_bytes(path))
    try:
        if suffix in _WORKBOOKS:
            return _sheet(content, sheet)
        if suffix == ".parquet":
            return pd.read_parquet(content)
        return pd.DataFrame(np.squeeze(np.load(content, allow_pickle=False))).rename(
            columns=lambda name: f"column {name + 1}" if isinstance(name, int) else name
        )
    except InputError:
        raise
    except ImportError:
        raise InputError("Reading Parquet needs pyarrow: pip install pyarrow.") from None
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"{path} is damaged, or is not a {suffix} file of numbers.") from error


def _sheet(content: io.BytesIO, name: str | None) -> Cells:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(content)
    names = [
        one
        for one in book.sheet_names
        if (one == name if name else book.get_sheet_by_name(one, load_merged_cells=False).height > 3)
    ] or book.sheet_names[: name is None]
    if len(names) != 1:
        raise InputError(f"Choose one of the sheets {', '.join(map(repr, book.sheet_names))} with sheet (--sheet).")

    def text(cell: Any) -> str:
        return str(int(cell)) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else str(cell)

    rows = [
        list(map(text, row))
        for row in book.get_sheet_by_name(names[0], load_merged_cells=False).to_python(skip_empty_area=False)
    ]
    return Cells(rows, list(range(1, len(rows) + 1)), ".")


def _split(text: str, delimiter: str | None, decimal: str | None) -> Cells:
    lines = text.replace("\x1a", "").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    numbers = [
        number
        for number, line in enumerate(lines, 1)
        if not line.lstrip().startswith(("#", "%", "//"))
        or line.upper().startswith(("#N/A", "#DIV", "#VALUE", "#REF", "#NUM", "#NAME"))
    ]
    lines = [lines[number - 1] for number in numbers]
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter or "", delimiter) or _delimiter(
        [line for line in lines[: 20 * _SAMPLE] if line.strip()][:_SAMPLE], decimal
    )
    if len(delimiter) != 1:
        raise InputError(f'The delimiter must be one character, "tab" or "space", not {delimiter!r}.')
    reader = _reader(lines, delimiter)
    try:
        rows = [(row, numbers[reader.line_num - 1]) for row in reader]
    except csv.Error as error:
        raise InputError(f"Line {numbers[reader.line_num - 1]} cannot be split into columns: {error}.") from error
    return Cells([row for row, _ in rows], [line for _, line in rows], "." if delimiter == "," else None)


def _reader(lines: list[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The first delimiter that cuts most lines alike, unless it belongs inside the values of a lone column."""
    for delimiter in _DELIMITERS:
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
