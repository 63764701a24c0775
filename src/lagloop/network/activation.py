"""Activations as users name or supply them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lagloop.kernels.activations import BUILTINS
from lagloop.kernels.callbacks import address_of
from lagloop.support.checks import choice
from lagloop.support.errors import InputError


@dataclass(frozen=True)
class Activation:
    """Your own activation: a function of one float, and its derivative.

    Both are compiled if Numba can compile them, and otherwise called through the interpreter, which is far slower.

    Examples
    --------
    >>> softsign = Activation(lambda x: x / (1 + abs(x)), lambda x: 1 / (1 + abs(x)) ** 2)
    """

    function: Callable[[Any], Any]
    derivative: Callable[[Any], Any]

    def __post_init__(self) -> None:
        point, nudge = 0.37, 1e-6
        try:
            measured = (float(self.function(point + nudge)) - float(self.function(point - nudge))) / (2 * nudge)
            stated = float(self.derivative(point))
        except Exception as error:
            raise InputError(f"An activation and its derivative must each map a float to a float: {error}.") from error
        if not math.isclose(measured, stated, rel_tol=1e-3, abs_tol=1e-6):
            raise InputError(f"The derivative gives {stated:.4g} at {point}, where the slope is {measured:.4g}.")


def is_pair(given: Any) -> bool:
    return isinstance(given, tuple | list) and len(given) == 2 and all(map(callable, given))


def as_activation(given: Any) -> str | Activation:
    if isinstance(given, Activation):
        return given
    if is_pair(given):
        return Activation(*given)
    if callable(given):
        raise InputError("Your own activation needs its derivative too: pass Activation(function, derivative).")
    return choice(given, "activation", BUILTINS)


def kernel_codes(activation: str | Activation) -> tuple[int, int]:
    """The codes by which kernels know the function and its slope."""
    if isinstance(activation, str):
        return BUILTINS[activation].code, BUILTINS[activation].code
    return address_of(activation.function), address_of(activation.derivative)


def is_odd(activation: str | Activation) -> bool:
    if isinstance(activation, str):
        return BUILTINS[activation].odd
    return all(math.isclose(activation.function(-x), -activation.function(x)) for x in (0.3, 1.1, 2.9, 7.7))


def is_step(activation: str | Activation) -> bool:
    return isinstance(activation, str) and BUILTINS[activation].step


def is_identity(activation: str | Activation) -> bool:
    return isinstance(activation, str) and BUILTINS[activation].identity
