"""A sweep's results in Zarr, on disk or in memory. docs/formats.md describes the layout."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import xarray
import zarr
from filelock import FileLock, Timeout
from zarr.storage import LocalStore, MemoryStore

from lagloop.support.errors import InputError
from lagloop.sweeps.cells import LABEL, Column, Measured, blank, merged_kind

FORMAT_VERSION = 1
STATUSES = ("pending", "ok", "failed")
PENDING, OK, FAILED = range(len(STATUSES))
_LOCK = "writer.lock"
_VALUES_PER_CHUNK = 16_384


class Store:
    """One array per result, with a row per cell. A cell's status is written last, so it never claims too much."""

    def __init__(self, group: zarr.Group, sizes: dict[str, int], keys: Iterable[str] = ()) -> None:
        self.group, self.axes, self.shape = group, tuple(sizes), tuple(sizes.values())
        self.settings: dict[str, Any] = group.attrs["lagloop"]  # type: ignore[assignment]
        self.arrays: dict[str, Any] = {key: group[key] for key in keys}

    def statuses(self) -> np.ndarray:
        return np.asarray(
            self.arrays["status"][:] if "status" in self.arrays else np.zeros(math.prod(self.shape), np.uint8)
        )

    def write(self, cells: slice, measured: Measured) -> None:
        for name, column in measured.columns.items():
            if name in ("status", "message", *self.axes):
                raise InputError(f"A result cannot be called {name!r}: the grid or the sweep itself uses that name.")
            self._write_column(name, cells, column)
        if any(measured.messages):
            self._write_column("message", cells, Column(LABEL, np.array(measured.messages, np.dtypes.StringDType())))
        if "status" not in self.arrays:
            self._create("status", "status", "", np.zeros(1, np.uint8))
        self.arrays["status"][cells] = np.array([FAILED if message else OK for message in measured.messages], np.uint8)

    def _create(self, key: str, name: str, kind: str, empty: np.ndarray) -> None:
        row = empty.shape[1:]
        self.arrays[key] = self.group.create_array(
            key,
            shape=(math.prod(self.shape), *row),
            chunks=(max(_VALUES_PER_CHUNK // max(math.prod(row), 1), 1), *(max(size, 1) for size in row)),
            dtype=str if kind == LABEL else empty.dtype,
            fill_value=0 if key == "status" else "" if kind == LABEL else np.nan,
            attributes={"name": name, "kind": kind},
            dimension_names=("cell", *(f"{name}_{axis}" for axis in range(len(row)))),
            overwrite=True,
        )

    def _write_column(self, name: str, cells: slice, column: Column) -> None:
        key = "result." + quote(name, safe="")
        known = self.arrays[key].attrs["kind"] if key in self.arrays else None
        if not column.kind:
            if known is None:
                self._create(key, name, "", blank("f", (1,)))
            return
        if not known:
            self._create(key, name, column.kind, column.values[:1])
        array, kind = self.arrays[key], merged_kind(name, known or column.kind, column.kind)
        if array.ndim != column.values.ndim or (kind == "c") != (array.dtype.kind == "c"):
            raise InputError(
                f"The result {name!r} must have the same number of axes, and be real or complex, in every cell."
            )
        if kind != array.attrs["kind"]:
            array.attrs["kind"] = kind
        if (shape := tuple(map(max, array.shape, column.values.shape))) != array.shape:
            array.resize(shape)
        if column.values.size:
            array[(cells, *map(slice, column.values.shape[1:]))] = column.values

    def dataset(self, coordinates: dict[str, Any]) -> xarray.Dataset:
        names, statuses = list(coordinates), self.statuses()
        variables: dict[str, Any] = {"message": (names, np.full(self.shape, "", dtype=object))}
        for key, array in sorted(self.arrays.items()):
            if key != "status":
                values, kind = array[:], array.attrs["kind"]
                if kind == LABEL:
                    values = values.astype(object)
                elif kind in ("b", "i") and not np.isnan(values).any():
                    values = values.astype(bool if kind == "b" else np.int64)
                dimensions = (*names, *array.metadata.dimension_names[1:])
                variables[array.attrs["name"]] = (dimensions, values.reshape(*self.shape, *values.shape[1:]))
        variables["status"] = (names, np.array(STATUSES, dtype=object)[statuses].reshape(self.shape))
        attributes = {name: self.settings[name] for name in ("measure", "settings", "format_version")}
        return xarray.Dataset(
            variables, coordinates, attributes | {"failures": int(np.count_nonzero(statuses == FAILED))}
        )


def open_store(path: Path, *, read_only: bool) -> Store:
    try:
        group = zarr.open_group(LocalStore(path, read_only=read_only), mode="r" if read_only else "r+")
        settings: Any = group.attrs["lagloop"]
        sizes = {name: len(labels) for name, labels in settings["grid"].items()}
        store = Store(group, sizes, (metadata.parent.name for metadata in path.glob("*/zarr.json")))
        version = store.settings["format_version"]
    except (FileNotFoundError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a lagloop sweep store.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; upgrade lagloop to read it.")
    return store


def _attributes(settings: dict[str, Any]) -> dict[str, Any]:
    return {"lagloop": settings | {"format_version": FORMAT_VERSION}}


def in_memory(sizes: dict[str, int], settings: dict[str, Any]) -> Store:
    return Store(zarr.create_group(MemoryStore(), attributes=_attributes(settings)), sizes)


@contextmanager
def writing(path: Path, settings: dict[str, Any]) -> Iterator[Store]:
    """The store at `path`, new or to be continued, locked against other writers."""
    if not _is_unused(path):
        open_store(path, read_only=True)  # leave no lock file in what is not ours
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another sweep is writing to {path}.") from None
    with lock:
        if _is_unused(path):
            zarr.create_group(LocalStore(path), attributes=_attributes(settings))
        store = open_store(path, read_only=False)
        for what in ("grid", "measure"):
            if store.settings["fingerprints"][what] != settings["fingerprints"][what]:
                raise InputError(f"{path} was made for another {what}; give a new store, or delete that one.")
        yield store


def _is_unused(path: Path) -> bool:
    """Whether nothing is there but what a sweep leaves if it is killed before its first write."""
    if not path.is_dir():
        return not path.exists()
    return all(entry.name == _LOCK or entry.suffix == ".partial" for entry in itertools.islice(path.iterdir(), 100))
