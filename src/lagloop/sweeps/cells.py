"""What a worker does: measure a run of cells, and gather the results into columns."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from lagloop.support.errors import InputError

KINDS = "bifc"  # NumPy's letters for booleans, whole, real and complex numbers; each holds those before it
LABEL = "U"


class Column(NamedTuple):
    """One result over a run of cells. Numbers are held as floats, so that NaN can mark a missing one."""

    kind: str
    values: np.ndarray


class Measured(NamedTuple):
    columns: dict[str, Column]
    messages: list[str]  # empty where the cell succeeded
    seconds: float


def measure_cells(measure: Callable[..., Any], batch: int | None, axes: dict[str, list[Any]]) -> Measured:
    start = time.perf_counter()
    cells = [dict(zip(axes, values)) for values in zip(*axes.values())]
    if batch is None:
        results = [_attempt(measure, **cell) for cell in cells]
    else:
        results = [result for at in range(0, len(cells), batch) for result in _batch(measure, cells[at : at + batch])]
    messages = [f"{type(result).__name__}: {result}" if isinstance(result, Exception) else "" for result in results]
    rows: list[Any] = [{} if isinstance(result, Exception) else result for result in results]
    for row in rows:
        if not isinstance(row, Mapping):
            raise InputError(f"The measure must return a dict of results, not {type(row).__name__}.")
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {str(name): _column(name, [row.get(name) for row in rows]) for name in names}
    return Measured(columns, messages, time.perf_counter() - start)


def _attempt(measure: Callable[..., Any], /, *arguments: Any, **cell: Any) -> Any:
    try:
        return measure(*arguments, **cell)
    except Exception as error:
        return error


def _batch(measure: Callable[..., Any], cells: list[dict[str, Any]]) -> list[Any]:
    """A batch that raises is measured again cell by cell, so that only the cells at fault fail."""
    results = _attempt(measure, cells)
    if isinstance(results, Exception):
        return [results] if len(cells) == 1 else [_batch(measure, [cell])[0] for cell in cells]
    if len(results) != len(cells):
        raise InputError(f"A batched measure must return one result per cell ({len(cells)}), not {len(results)}.")
    return list(results)


def merged_kind(name: str, one: str, other: str) -> str:
    if (one == LABEL) != (other == LABEL):
        raise InputError(f"The result {name!r} must be a number in every cell or a label in every cell.")
    if (one == "c") != (other == "c"):
        raise InputError(f"The result {name!r} must be real in every cell or complex in every cell.")
    return max(one, other, key=KINDS.find)


def blank(kind: str, shape: tuple[int, ...]) -> np.ndarray:
    if kind == LABEL:
        return np.full(shape, "", dtype=np.dtypes.StringDType())
    return np.full(shape, np.nan, dtype=complex if kind == "c" else float)


def _column(name: str, entries: list[Any]) -> Column:
    """Arrays of different lengths are padded. The kind is empty if every entry is None."""
    present = [index for index, entry in enumerate(entries) if entry is not None]
    if not present:
        return Column("", np.empty(0))
    types = set(map(type, entries)) - {type(None)}
    if len(types) == 1 and types <= {bool, int, float, str, np.float64}:
        pieces: list[tuple[Any, np.ndarray]] = [(present, np.array([entries[index] for index in present]))]
    else:
        pieces = [([index], np.asarray(entries[index])[None]) for index in present]
    kind = ""
    for _, piece in pieces:
        own = {"u": "i", "T": LABEL}.get(piece.dtype.kind, piece.dtype.kind)
        if own not in KINDS + LABEL or (own == "i" and np.abs(piece).max(initial=0) > 2**53):
            raise InputError(
                f"The result {name!r} must be a label, a number (whole ones up to 2^53) or an array of them."
            )
        if piece.ndim != pieces[0][1].ndim:
            raise InputError(f"The result {name!r} must have the same number of axes in every cell.")
        if piece.size:  # an empty list has no type of its own
            kind = merged_kind(name, kind or own, own)
    kind = kind or "f"
    values = blank(kind, (len(entries), *np.max([piece.shape[1:] for _, piece in pieces], axis=0).astype(int)))
    for rows, piece in pieces:
        if piece.size:
            values[(rows, *map(slice, piece.shape[1:]))] = piece
    return Column(kind, values)
