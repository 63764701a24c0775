"""From a file to a table: of text for text files and workbooks, or typed already for Parquet, .npy and .mat."""

import contextlib
import io
import math
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from bs4 import UnicodeDammit
lazy from pyarrow.parquet import read_metadata
lazy from scipy.io import loadmat, whosmat

from lagloop.series.calendars import LONGEST_SERIES
from lagloop.support.errors import InputError
lazy from lagloop.io.workbooks import read_sheet

LARGEST_FILE = 500_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_WESTERN = ["utf-8", "windows-1252"]  # in this order, unless a byte order mark names one
_VALUES_PER_BYTE, _FEW_VALUES = (
    20,
    3_000_000,
)  # a packed file with more would take far more memory than its size suggests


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


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    content = read_bytes(path)
    try:
        found = content.decode(encoding) if encoding else UnicodeDammit(content, user_encodings=_WESTERN).unicode_markup
    except LookupError, UnicodeError:
        raise InputError(f"{path} cannot be read with the encoding {encoding!r}.") from None
    if found is None or "\0" in found[:1_000]:
        raise InputError(
            f"{path} is not a workbook, Parquet, .npy, .mat or Western text; if it is other text, name its encoding "
            "(--encoding)."
        )
    return io.IncrementalNewlineDecoder(None, translate=True).decode(found.lstrip("\ufeff"), final=True)


def read_source(path: str | os.PathLike[str], encoding: str | None, sheet: str | None) -> Any:
    """Text, `Cells`, or a pandas frame."""
    suffix = Path(path).suffix.lower()
    typed = {".parquet": _parquet, ".npy": _npy, ".mat": _mat}
    if suffix not in (*_WORKBOOKS, *typed):
        return read_text(path, encoding)
    content = io.BytesIO(read_bytes(path))
    try:
        return read_sheet(content, sheet) if suffix in _WORKBOOKS else typed[suffix](content)
    except InputError:
        raise
    except ImportError:
        raise InputError("Reading Parquet needs pyarrow: pip install pyarrow.") from None
    except NotImplementedError:
        raise InputError(f"{path} is of a kind that cannot be read; in MATLAB, save it with -v7.") from None
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"{path} is damaged, or is not a {suffix} file of numbers.") from error


def _refuse_expanding(rows: int, values: int, content: io.BytesIO) -> None:
    size = len(content.getbuffer())
    if rows > LONGEST_SERIES:
        raise InputError(f"The file has {rows:,} rows; the limit is {LONGEST_SERIES:,}.")
    if values > max(_VALUES_PER_BYTE * size, _FEW_VALUES):
        raise InputError(f"The file's {size:,} bytes would unpack to {values:,} values; save it without compression.")


def _parquet(content: io.BytesIO) -> Any:
    metadata = read_metadata(content)
    _refuse_expanding(metadata.num_rows, metadata.num_rows * metadata.num_columns, content)
    return pd.read_parquet(content)


def _npy(content: io.BytesIO) -> Any:
    frame = pd.DataFrame(np.squeeze(np.load(content, allow_pickle=False)))
    return frame.rename(columns=lambda name: f"column {name + 1}" if isinstance(name, int) else name)


def _mat(content: io.BytesIO) -> Any:
    """The arrays of numbers that have the commonest length are its columns, and single numbers its settings."""
    shapes = [shape for _, shape, _ in whosmat(content)]
    _refuse_expanding(max(map(max, shapes)), sum(map(math.prod, shapes)), content)
    found = loadmat(content, simplify_cells=True)
    for name in [name for name, value in found.items() if isinstance(value, dict)]:  # a struct
        found |= found.pop(name)
    arrays = {name: np.asarray(value) for name, value in found.items() if np.asarray(value).dtype.kind in "iufb"}
    tables = {
        name: one.T if one.shape[0] < one.shape[-1] else one
        for name, one in arrays.items()
        if one.ndim in (1, 2) and one.size
    }
    lengths = Counter(map(len, tables.values()))
    length = max(lengths, key=lambda one: (one * lengths[one], one))
    columns: dict[str, Any] = {}
    for name, table in tables.items():
        if len(table) == length:
            columns |= {name: table} if table.ndim == 1 else {f"{name} {at + 1}": one for at, one in enumerate(table.T)}
    frame = pd.DataFrame(columns)
    frame.attrs["settings"] = {name: str(one) for name, one in arrays.items() if not one.ndim}
    return frame
