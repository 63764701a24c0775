"""Turning a user's function of one float into something that kernels can call."""

import ctypes
import functools
import math
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba


@functools.cache  # which also keeps the machine code alive
def _callback(function: Callable[[Any], Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            inner = numba.njit(error_model="numpy")(function) if isinstance(function, FunctionType) else function
            return numba.cfunc("float64(float64)", error_model="numpy")(lambda x: inner(x)).ctypes
    except Exception:  # Numba has many ways to refuse; the interpreter is slower but runs anything

        def interpreted(x: float) -> float:
            try:
                return float(function(x))
            except Exception:  # cannot cross the kernel; NaN is reported as divergence
                return math.nan

        return ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(interpreted)


def address_of(function: Callable[[Any], Any]) -> int:
    return ctypes.cast(_callback(function), ctypes.c_void_p).value or 0
