"""A sweep's results as they arrive, and as a Dataset. `Store` keeps the same arrays on disk."""

import math
from typing import Any
from urllib.parse import quote

import numpy as np
import xarray

from lagloop.support.errors import InputError
from lagloop.sweeps.cells import LABEL, Column, Measured, blank, merged_kind

FORMAT_VERSION = 1
STATUSES = ("pending", "ok", "failed")
PENDING, OK, FAILED = range(len(STATUSES))


def empty_value(example: np.ndarray) -> Any:
    return {"T": "", "u": PENDING}.get(example.dtype.kind, np.nan)


def row_axes(name: str, values: np.ndarray) -> list[str]:
    return [f"{name}_{axis}" for axis in range(values.ndim - 1)]


class _Array:
    """What `Results` uses of a Zarr array. Zarr's own memory store takes over a millisecond for each write."""

    def __init__(self, example: np.ndarray, cells: int, attrs: dict[str, str]) -> None:
        self.values, self.dtype, self.attrs = example[:0], example.dtype, attrs
        self.resize((cells, *example.shape[1:]))

    def resize(self, shape: tuple[int, ...]) -> None:
        old, self.shape = self.values, shape
        self.values = np.full(shape, empty_value(old), self.dtype)
        self.values[tuple(map(slice, old.shape))] = old

    def __getitem__(self, index: Any) -> Any:
        return self.values[index]

    def __setitem__(self, index: Any, values: np.ndarray) -> None:
        self.values[index] = values


class Results:
    """One array per result, with a row per cell. A cell's status is written last, so it never claims too much."""

    def __init__(self, sizes: dict[str, int], settings: dict[str, Any]) -> None:
        self.axes, self.shape, self.settings = tuple(sizes), tuple(sizes.values()), settings
        self.arrays: dict[str, Any] = {}

    def new_array(self, key: str, name: str, kind: str, example: np.ndarray) -> Any:
        """An array of empty rows like the example's."""
        return _Array(example, math.prod(self.shape), {"name": name, "kind": kind})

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
            self.arrays["status"] = self.new_array("status", "status", "", np.zeros(1, np.uint8))
        self.arrays["status"][cells] = np.array([FAILED if message else OK for message in measured.messages], np.uint8)

    def _key_of(self, name: str) -> str:
        """Some file systems ignore case, so R and r cannot simply be folders of those names."""
        key = "result." + quote(name, safe="")
        while key not in self.arrays and key.lower() in map(str.lower, self.arrays):
            key += "!"
        return key

    def _write_column(self, name: str, cells: slice, column: Column) -> None:
        key = self._key_of(name)
        known = self.arrays[key].attrs["kind"] if key in self.arrays else None
        if not column.kind:
            if known is None:
                self.arrays[key] = self.new_array(key, name, "", blank("f", (1,)))
            return
        if not known or (column.values.size and 0 in self.arrays[key].shape):  # empty arrays settle no type
            self.arrays[key] = self.new_array(key, name, column.kind, column.values[:1])
        array = self.arrays[key]
        if len(array.shape) != column.values.ndim:
            raise InputError(f"The result {name!r} must have the same number of axes in every cell.")
        if not column.values.size:
            return
        kind = merged_kind(name, array.attrs["kind"], column.kind)
        if kind != array.attrs["kind"]:
            array.attrs["kind"] = kind
        if (shape := tuple(map(max, array.shape, column.values.shape))) != array.shape:
            array.resize(shape)
        array[(cells, *map(slice, column.values.shape[1:]))] = column.values

    def dataset(self, coordinates: dict[str, Any]) -> xarray.Dataset:
        names, statuses = list(coordinates), self.statuses()
        variables: dict[str, Any] = {"message": (names, np.full(self.shape, "", dtype=object))}
        for key, array in sorted(self.arrays.items()):
            if key != "status":
                values, name, kind = array[:], array.attrs["name"], array.attrs["kind"]
                if kind == LABEL:
                    values = values.astype(object)
                elif kind in ("b", "i") and not np.isnan(values).any():
                    values = values.astype(bool if kind == "b" else np.int64)
                dimensions = (*names, *row_axes(name, values))
                variables[name] = (dimensions, values.reshape(*self.shape, *values.shape[1:]))
        variables["status"] = (names, np.array(STATUSES, dtype=object)[statuses].reshape(self.shape))
        attributes = {name: self.settings[name] for name in ("measure", "settings", "format_version")}
        return xarray.Dataset(
            variables, coordinates, attributes | {"failures": int(np.count_nonzero(statuses == FAILED))}
        )
