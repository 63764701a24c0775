"""Conversion and validation of arguments, done once at the boundary."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lagloop.support.errors import InputError

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Mask = NDArray[np.bool_]
type Seed = int | np.random.Generator | None

MOST_VALUES = 2_000_000_000  # in one result: 16 GB


def whole_number(value: Any, name: str, least: int = 0, most: float = math.inf) -> int:
    """Return `value` as an int. Whole floats such as 1e6 are accepted."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if not whole or isinstance(value, bool) or not least <= value <= most:
        expected = f"of at least {least}" if most == math.inf else f"from {least} to {int(most):,}"
        raise InputError(f"{name} must be a whole number {expected}, not {value!r}.")
    return int(value)


def number(value: Any, name: str, least: float = 0.0, most: float = math.inf, *, strict: bool = False) -> float:
    """Return `value` as a finite float within the bounds, which `strict` excludes."""
    given = float(value) if isinstance(value, Real) else math.nan
    if not (math.isfinite(given) and (least < given < most if strict else least <= given <= most)):
        above = f"above {least:g}" if strict else f"of at least {least:g}"
        expected = above if most == math.inf else f"between {least:g} and {most:g}"
        raise InputError(f"{name} must be a number {expected}, not {value!r}.")
    return given


def real_array(values: Any, name: str) -> Floats:
    """Return `values` as a float64 array, which may hold NaN and may share the caller's memory."""
    try:
        if not np.iscomplexobj(values):
            return np.asarray(values, dtype=np.float64)
    except TypeError, ValueError:
        pass
    raise InputError(f"{name} must be a rectangular array of real numbers.")


def finite_array(values: Any, name: str) -> Floats:
    array = real_array(values, name)
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but NaN or infinity was found.")
    return array


def finite_series(values: Any, least: int) -> Floats:
    series = finite_array(values, "The series")
    if series.ndim != 1 or series.size < least:
        raise InputError(f"The series must be one row of at least {least} values, but has shape {series.shape}.")
    return np.ascontiguousarray(series)


def choice(value: Any, name: str, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"Unknown {name} {value!r}; expected one of {', '.join(known)}.")
    return value


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(f"The seed must be a whole number of at least 0 or a Generator, not {rng!r}.") from None


def affordable(count: float, what: str) -> None:
    """Refuse an oversized result before it is allocated."""
    if count > MOST_VALUES:
        raise InputError(f"{what} would hold {int(count):,} values; the limit is {MOST_VALUES:,}.")
