"""Every built-in activation: its code, value, slope and traits. A new one is added here alone.

Any other code is the address of a user's function of one float.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lagloop.kernels import simd
from lagloop.kernels.compiler import inline
from lagloop.kernels.simd import Vector, fma, if_above, magnitude
from lagloop.support.checks import Floats

TANH, SIN, SIGN, ARCTAN, LINEAR, RELU, LEAKY_RELU, SIGMOID = range(8)
LEAK = 0.01  # the slope of leaky ReLU below zero; PyTorch's default


class Builtin(NamedTuple):
    code: int
    inverse: Callable[[Floats], Floats] | None  # for monotonic functions
    odd: bool
    step: bool = False  # it sees only the sign of its field: it has no slope, and rounding would break its ties
    identity: bool = False


BUILTINS = {
    "tanh": Builtin(TANH, np.arctanh, odd=True),
    "sin": Builtin(SIN, None, odd=True),
    "sign": Builtin(SIGN, None, odd=True, step=True),
    "arctan": Builtin(ARCTAN, np.tan, odd=True),
    "linear": Builtin(LINEAR, np.positive, odd=True, identity=True),
    "relu": Builtin(RELU, None, odd=False),
    "leaky_relu": Builtin(LEAKY_RELU, lambda y: np.minimum(y, y / LEAK), odd=False),
    "sigmoid": Builtin(SIGMOID, lambda y: np.log(y / (1 - y)), odd=False),
}

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the lowest bits
_TANH_LIMIT = 20.0  # beyond it tanh rounds to 1
_SIGMOID_LIMIT = 350.0  # exp of twice this is still finite
_PI_PARTS = (math.pi, 1.2246467991473532e-16, -2.9947698097183397e-33)
_SINE_LIMIT = 1e9  # three parts of pi reduce smaller arguments exactly enough
_SINE = tuple((-1) ** power / math.factorial(2 * power + 1) for power in range(1, 11))


@inline
def _reduce(size: Vector, limit: float) -> tuple[Vector, Vector, Vector]:
    """Write min(size, limit) = k ln(2)/2 + r. Give 2^k, and the two parts of the continued fraction for tanh(r)."""
    size = if_above(size, limit, limit, size)
    rounded = fma(size, 2 / math.log(2), _ROUNDER + 1023)
    rest = fma(rounded - (_ROUNDER + 1023), -math.log(2) / 2, size)
    square = rest * rest
    odd = fma(rest * square, fma(square, 21 / 10395, 1260 / 10395), rest)
    even = fma(square * square, fma(square, 1 / 10395, 210 / 10395), fma(square, 4725 / 10395, 1.0))
    return simd.from_exponent_bits(rounded), odd, even


@inline
def _tanh(x: Vector) -> Vector:
    """The addition formula joins the parts with one division."""
    power, odd, even = _reduce(magnitude(x), _TANH_LIMIT)
    less, more = power - 1.0, power + 1.0
    return simd.with_sign_of(fma(more, odd, less * even) / fma(more, even, less * odd), x)


@inline
def _sigmoid(x: Vector) -> Vector:
    """exp|x| is `large / small`. Going through tanh would lose the lower tail to rounding."""
    power, odd, even = _reduce(magnitude(x) * 0.5, _SIGMOID_LIMIT)
    large, small = power * (even + odd), even - odd
    return if_above(x, 0.0, large, small) / (large + small)


@inline
def _sine(x: Vector, shift: float) -> Vector:
    """sin(x + shift pi), for a shift of 0 or 1/2."""
    rounded = fma(x, 1 / math.pi, shift) + _ROUNDER if shift else fma(x, 1 / math.pi, _ROUNDER)
    turns = _ROUNDER - rounded + shift if shift else _ROUNDER - rounded
    rest = fma(turns, _PI_PARTS[2], fma(turns, _PI_PARTS[1], fma(turns, _PI_PARTS[0], x)))
    second = rest * rest
    fourth = second * second
    eighth = fourth * fourth
    low = fma(fourth, fma(second, _SINE[3], _SINE[2]), fma(second, _SINE[1], _SINE[0]))
    high = fma(fourth, fma(second, _SINE[7], _SINE[6]), fma(second, _SINE[5], _SINE[4]))
    series = fma(eighth, fma(eighth, fma(second, _SINE[9], _SINE[8]), high), low)
    result = simd.negate_if_odd(fma(rest * second, series, rest), rounded)
    if simd.any_above(magnitude(x), _SINE_LIMIT):
        for index in range(simd.lane_count(x)):
            far = simd.lane(x, index)
            if abs(far) > _SINE_LIMIT:
                result = simd.with_lane(result, math.cos(far) if shift else math.sin(far), index)
    return result


@inline
def _lane_by_lane(code: int, x: Vector, live: int) -> Vector:
    result = simd.filled(x, 0.0)
    for index in range(min(live, simd.lane_count(x))):
        value = simd.lane(x, index)
        result = simd.with_lane(result, math.atan(value) if code == ARCTAN else simd.call_address(code, value), index)
    return result


@inline
def activate(code: int, field: Vector, live: int) -> Vector:
    """The activation of the first `live` lanes; the others hold padding."""
    if code == TANH:
        return _tanh(field)
    if code == SIN:
        return _sine(field, 0.0)
    if code == LINEAR:
        return field
    if code == SIGN:
        return if_above(0.0, field, -1.0, if_above(field, -1.0, 1.0, field))
    if code == RELU:
        return if_above(0.0, field, 0.0, field)
    if code == LEAKY_RELU:
        return if_above(0.0, field, field * LEAK, field)
    if code == SIGMOID:
        return _sigmoid(field)
    return _lane_by_lane(code, field, live)


@inline
def slope(code: int, field: Vector, value: Vector, live: int) -> Vector:
    """The derivative at `field`, where the activation is `value`."""
    if code == TANH:
        return fma(-value, value, 1.0)
    if code == SIN:
        return _sine(field, 0.5)
    if code == LINEAR:
        return simd.filled(field, 1.0)
    if code == SIGN:
        return value * 0.0
    if code == ARCTAN:
        return 1.0 / fma(field, field, 1.0)
    if code == RELU:
        return if_above(field, 0.0, 1.0, value * 0.0)
    if code == LEAKY_RELU:
        return if_above(field, 0.0, 1.0, fma(value, 0.0, LEAK))
    if code == SIGMOID:
        return fma(-value, value, value)
    return _lane_by_lane(code, field, live)
