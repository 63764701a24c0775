"""Turning a user's function of one float into something that kernels can call."""

import ctypes
import functools
import math
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba

_PROBES = (0.37, -1.3, 4.1)


@functools.cache  # which also keeps the machine code alive
def _callback(function: Callable[[Any], Any], _: str) -> Any:
    """An exception cannot cross a kernel, so it gives NaN, which is reported as divergence."""
    try:
        with warnings.catch_warnings(action="ignore"):
            inner = numba.njit(error_model="numpy")(function) if isinstance(function, FunctionType) else function
            guarded = numba.njit(error_model="numpy")(_guarded(inner))
            return numba.cfunc("float64(float64)", error_model="numpy")(lambda x: guarded(x)).ctypes
    except Exception:  # Numba has many ways to refuse; the interpreter is slower but runs anything
        return ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(_guarded(function))


def _guarded(function: Callable[[Any], Any]) -> Callable[[float], float]:
    def guarded(x: float) -> float:
        try:
            return float(function(x))
        except Exception:
            return math.nan

    return guarded


def address_of(function: Callable[[Any], Any]) -> int:
    """Numba freezes the globals that a function reads, so one whose values have changed is compiled again."""
    values = repr(list(map(_guarded(function), _PROBES)))
    return ctypes.cast(_callback(function, values), ctypes.c_void_p).value or 0
