"""A sweep's results on disk, in Zarr. docs/formats.md describes the layout."""

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from filelock import FileLock, Timeout
from zarr.storage import LocalStore

from lagloop.support.errors import InputError
from lagloop.sweeps.cells import LABEL
from lagloop.sweeps.results import FORMAT_VERSION, Results, empty_value, row_axes

_LOCK = "writer.lock"
_VALUES_PER_CHUNK = 16_384


class Store(Results):
    def __init__(self, group: zarr.Group, keys: Iterable[str]) -> None:
        settings: Any = group.attrs["lagloop"]
        super().__init__({name: len(labels) for name, labels in settings["grid"].items()}, settings)
        self.group, self.arrays = group, {key: group[key] for key in keys}

    def new_array(self, key: str, name: str, kind: str, example: np.ndarray) -> Any:
        row = example.shape[1:]
        return self.group.create_array(
            key,
            shape=(math.prod(self.shape), *row),
            chunks=(max(_VALUES_PER_CHUNK // max(math.prod(row), 1), 1), *(max(size, 1) for size in row)),
            dtype=str if kind == LABEL else example.dtype,
            fill_value=empty_value(example),
            attributes={"name": name, "kind": kind},
            dimension_names=("cell", *row_axes(name, example)),
            overwrite=True,
        )


def open_store(path: Path, *, read_only: bool) -> Store:
    try:
        group = zarr.open_group(LocalStore(path, read_only=read_only), mode="r" if read_only else "r+")
        store = Store(group, (metadata.parent.name for metadata in path.glob("*/zarr.json")))
        version = store.settings["format_version"]
    except (FileNotFoundError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a lagloop sweep store.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; upgrade lagloop to read it.")
    return store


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
            zarr.create_group(LocalStore(path), attributes={"lagloop": settings})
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
