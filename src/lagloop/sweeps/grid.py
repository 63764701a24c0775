"""`sweep`: a measure over every cell of a grid."""

import functools
import json
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
lazy import xarray

from lagloop.support.checks import whole_number
from lagloop.support.errors import InputError
from lagloop.support.progress import progress_bar
from lagloop.sweeps.cells import measure_cells
from lagloop.sweeps.executors import Workers
from lagloop.sweeps.fingerprints import fingerprint
lazy from lagloop.sweeps.results import FORMAT_VERSION, PENDING, Results
lazy from lagloop.sweeps.store import open_store, writing

MOST_CELLS = 100_000_000
_TASK_SECONDS = 0.5  # long enough to hide the cost of a task, short enough that little is lost with one
_LARGEST_TASK = 16_384


def sweep(
    measure: Callable[..., Any],
    grid: Mapping[str, Any],
    *,
    executor: Any = None,
    store: str | os.PathLike[str] | None = None,
    batch: int | None = None,
    progress: bool | None = None,
) -> xarray.Dataset:
    """Call ``measure(**cell)`` on every cell of a grid, in parallel.

    Parameters
    ----------
    measure
        Returns a dict of numbers, labels or arrays. None is a missing value, and short arrays are padded with NaN.
        A result is real in every cell, or complex in every cell, or a label in every cell.
    grid
        The values of each argument.
    executor
        Any concurrent.futures executor or dask.distributed Client, or the most local cores to use; by default a
        process on each. It does not affect the result.
    store
        A folder to which results go as they arrive. The same call then does only what is missing.
    batch
        If given, `measure` takes a list of up to this many cells, each a dict, and returns a list of results.
        Batches always hold the same cells.
    progress
        Show a progress bar; by default, on a terminal.

    Returns
    -------
    xarray.Dataset
        The results with the grid as coordinates, and each cell's `status`, "ok" or "failed", and error `message`.
        Failures are counted in a warning and in ``attrs["failures"]``.

    Examples
    --------
    >>> sweep(lambda a, b: {"product": a * b}, {"a": [1, 2], "b": [10, 20]})["product"].values
    array([[10, 20],
           [20, 40]])
    """
    if not callable(measure):
        raise InputError(f"The measure must be a function, not {measure!r}.")
    axes = _axes(grid)
    unit = 1 if batch is None else whole_number(batch, "batch", 1, _LARGEST_TASK)
    coordinates = {name: _coordinate(values) for name, values in axes.items()}
    settings = _settings(measure) | {"format_version": FORMAT_VERSION}
    with ExitStack() as stack:
        if store is None:
            results = Results({name: len(values) for name, values in axes.items()}, settings)
        else:
            results = stack.enter_context(
                writing(_folder(store), settings | _identity(measure, batch, axes, coordinates))
            )
        missing = results.statuses() == PENDING
        if missing.any():
            workers, pace = Workers(executor), _Pace(unit)
            tasks = ((cells, _arguments(axes, cells)) for cells in pace.runs(missing, workers))
            with progress_bar("Sweeping", int(missing.sum()), progress) as advance:
                for cells, measured in workers.completed(functools.partial(measure_cells, measure, batch), tasks):
                    results.write(cells, measured)
                    pace.observe(len(measured.messages), measured.seconds)
                    advance(len(measured.messages))
        dataset = results.dataset(coordinates)
    if failures := dataset.attrs["failures"]:
        first = next(message for message in dataset["message"].values.ravel() if message)
        warnings.warn(
            f"{failures} of {missing.size} cells failed, the first with {first}", RuntimeWarning, stacklevel=2
        )
    return dataset


def load_sweep(store: str | os.PathLike[str]) -> xarray.Dataset:
    """What a store holds so far, without its measure. Cells still to do have the status "pending"."""
    results = open_store(_folder(store), read_only=True)
    return results.dataset({name: _labels_read(labels) for name, labels in results.settings["grid"].items()})


def _folder(store: str | os.PathLike[str]) -> Path:
    if re.match(r"[a-z][a-z\d+]+:/", str(store)):
        raise InputError(f"A store must be a local folder, not a URL such as {store}.")
    return Path(store)


def _labels_written(labels: np.ndarray) -> list[Any]:
    """JSON has no infinity or NaN, so each is written as a table that names it."""
    return [
        {"number": str(one)} if isinstance(one, float) and not math.isfinite(one) else one for one in labels.tolist()
    ]


def _labels_read(labels: list[Any]) -> list[Any]:
    return [float(one["number"]) if isinstance(one, dict) else one for one in labels]


def _axes(grid: Mapping[str, Any]) -> dict[str, np.ndarray]:
    if not isinstance(grid, Mapping) or not grid:
        raise InputError("The grid must be a dict that gives the values of at least one argument.")
    for name, values in grid.items():
        if not isinstance(name, str) or name in ("status", "message"):
            raise InputError(f"The grid cannot have an argument called {name!r}.")
        if isinstance(values, str | set) or not isinstance(values, Collection) or not len(values):
            raise InputError(f"The grid's {name!r} must be a list, range or array of at least one value.")
    if (count := math.prod(map(len, grid.values()))) > MOST_CELLS:
        raise InputError(f"The grid has {count:,} cells; the limit is {MOST_CELLS:,}.")
    lists = {
        name: values.tolist()
        if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind not in "mM"
        else values
        for name, values in grid.items()
    }
    return {name: np.fromiter(values, dtype=object, count=len(values)) for name, values in lists.items()}


def _coordinate(values: np.ndarray) -> np.ndarray:
    """Numbers or text as they are, and anything else by its repr, with its position if that is ambiguous."""
    types = set(map(type, values))
    if types == {str} or all(issubclass(kind, int | float | np.integer | np.floating) for kind in types):
        return np.array(values.tolist())
    labels = [value if isinstance(value, str) else repr(value) for value in values]
    counts = Counter(labels)
    return np.array([label if counts[label] == 1 else f"{label} #{at}" for at, label in enumerate(labels)])


def _settings(measure: Callable[..., Any]) -> dict[str, Any]:
    """The measure's name and bound keywords, for people to read."""
    function, bound = (measure.func, measure.keywords) if isinstance(measure, functools.partial) else (measure, {})
    return {
        "measure": getattr(function, "__name__", type(function).__name__),
        "settings": json.dumps({name: _for_json(value) for name, value in bound.items()}, default=repr),
    }


def _for_json(value: Any) -> Any:
    try:
        json.dumps(value, default=repr)
    except TypeError, ValueError:  # keys that are not text, or a value that contains itself
        return repr(value)
    return value


def _identity(
    measure: Callable[..., Any], batch: int | None, axes: dict[str, np.ndarray], coordinates: dict[str, np.ndarray]
) -> dict[str, Any]:
    """What a store needs in order to be read alone, and to recognise its own sweep."""
    grid = [(name, axes[name] if labels.dtype.kind == "U" else labels) for name, labels in coordinates.items()]
    return {
        "grid": {name: _labels_written(labels) for name, labels in coordinates.items()},
        "fingerprints": {"grid": fingerprint(grid), "measure": fingerprint([measure, batch])},
    }


def _arguments(axes: dict[str, np.ndarray], cells: slice) -> dict[str, list[Any]]:
    indices = np.unravel_index(np.arange(cells.start, cells.stop), tuple(map(len, axes.values())))
    return {name: values[index].tolist() for (name, values), index in zip(axes.items(), indices)}


class _Pace:
    """Cuts the missing cells into tasks, which grow until each takes about half a second."""

    def __init__(self, unit: int) -> None:
        self.unit, self.size = unit, 1.0

    def observe(self, cells: int, seconds: float) -> None:
        self.size = min(8 * cells, cells * _TASK_SECONDS / (seconds + 1e-9), _LARGEST_TASK)

    def runs(self, missing: np.ndarray, workers: Workers) -> Iterator[slice]:
        left = int(missing.sum())
        for start, stop in np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2).tolist():
            start -= start % self.unit
            while start < stop:
                # Tasks shrink towards the end, so that the workers finish together.
                size = (
                    max(int(min(self.size, max(left / (2 * workers.count), self.size / 8)) // self.unit), 1) * self.unit
                )
                end = min(start + size, stop + -stop % self.unit, len(missing))
                yield slice(start, end)
                left, start = left - (end - start), end
