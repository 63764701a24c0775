"""Writing tables."""

import os
from typing import Any

from lagloop.support.files import replacing

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def _as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running users' text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA) else cell


def csv_text(frame: Any) -> str:
    safe = frame.rename(columns=_as_text).apply(
        lambda column: column.map(_as_text) if column.dtype.kind in "OUT" else column
    )
    return str(safe.to_csv(index=False, lineterminator="\n"))


def write_csv(frame: Any, path: str | os.PathLike[str]) -> None:
    with replacing(path) as file:
        file.write(csv_text(frame).encode())
