"""From a file to a table: of text cells for text files and workbooks, or typed already for Parquet and .npy."""

import contextlib
import io
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from lagloop.io.cells import Cells, split_text
from lagloop.support.errors import InputError

LARGEST_FILE = 500_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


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
    return io.IncrementalNewlineDecoder(None, translate=True).decode(str(best).lstrip("\ufeff"), final=True)


def read_source(path: str | os.PathLike[str], delimiter: str | None, decimal: str | None, sheet: str | None) -> Any:
    """`Cells`, or a pandas frame."""
    import pandas as pd

    suffix = Path(path).suffix.lower()
    if suffix not in (*_WORKBOOKS, ".parquet", ".npy"):
        return split_text(read_text(path), delimiter, decimal)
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

    rows = book.get_sheet_by_name(names[0], load_merged_cells=False).to_python(skip_empty_area=False)
    return Cells((list(map(text, row)) for row in rows), ".")
