"""The kinds of value in a saved file. Each can write a value, and read it back after checking it."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Kind(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def checked(is_valid: Callable[[Any], Any]) -> Kind:
    """A value that is saved as it is."""

    def read(value: Any) -> Any:
        if not is_valid(value):
            raise ValueError(f"{value!r:.60} does not fit the schema")
        return value

    return Kind(lambda value: value, read)


def real(least: float = -math.inf, most: float = math.inf) -> Kind:
    return checked(lambda value: isinstance(value, int | float) and math.isfinite(value) and least <= value <= most)


def array(*dimensions: int, kind: str = "f", least: float = -math.inf, gaps: bool = False, empty: bool = False) -> Kind:
    """With `gaps`, it may hold NaN and infinity."""
    return checked(
        lambda value: (
            isinstance(value, np.ndarray)
            and value.ndim in dimensions
            and value.dtype.kind == kind
            and (empty or value.size)
            and (gaps or (np.isfinite(value).all() and (value >= least).all()))
        )
    )


def optional(kind: Kind, absent: Any = None) -> Kind:
    """Saved as null where it is `absent`."""
    return Kind(
        lambda value: None if value is None or (absent is not None and value == absent) else kind.write(value),
        lambda value: absent if value is None else kind.read(value),
    )


def one_or_each(one: Kind, each: Kind) -> Kind:
    """A number, or an array with one for each channel."""
    return Kind(lambda value: value, lambda value: (each if isinstance(value, np.ndarray) else one).read(value))


def several(kind: Kind) -> Kind:
    return Kind(lambda values: list(map(kind.write, values)), lambda values: tuple(map(kind.read, values)))


def table(build: Callable[..., Any], **entries: Kind | tuple[str, Kind]) -> Kind:
    """An object, saved under the names of the `entries`. One may also name its attribute, if that differs."""
    named = {key: (key, entry) if isinstance(entry, Kind) else entry for key, entry in entries.items()}
    return Kind(
        lambda value: {key: kind.write(getattr(value, name)) for key, (name, kind) in named.items()},
        lambda saved: build(**{name: kind.read(saved[key]) for key, (name, kind) in named.items()}),
    )


def either(**options: tuple[type, Kind]) -> Kind:
    """One of several tables, saved with its name as the `method`."""

    def write(value: Any) -> Any:
        return next(
            {"method": name} | kind.write(value) for name, (of, kind) in options.items() if isinstance(value, of)
        )

    return Kind(write, lambda saved: options[saved["method"]][1].read(saved))


TEXT = checked(lambda value: isinstance(value, str))
FLAG = checked(lambda value: isinstance(value, bool))
COUNT = checked(lambda value: isinstance(value, int) and value >= 0)
REAL, SIZE, POSITIVE, SHARE = real(), real(0.0), real(5e-324), real(0.0, 1.0)
