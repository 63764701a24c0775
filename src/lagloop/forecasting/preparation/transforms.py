"""Scales on which a series may be simpler than in its own units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lagloop.support.checks import Floats

_POWERS = (0.5, 0.0)
_FEWEST_POSITIVE = 0.75  # of the values: no power evens out a series that often rests on zero
_LEAST_RANGE = 1.3  # of the largest value over the smallest; within less, every power is nearly a straight line
_LARGEST_EXPONENT = 300.0  # keeps a very long forecast of growth finite
_LEAST_OFFSET = 1e-3  # of the mean


@dataclass(frozen=True)
class Transform:
    """``(values + offset) ** power``, or the logarithm if `power` is 0 (Box and Cox, 1964).

    Where ``values + offset`` is not positive, it goes on along its tangent at `stand_in`.
    """

    power: float = 1.0
    offset: float = 0.0
    stand_in: float = 0.0

    def forward(self, values: Any) -> Floats:
        """From the data's units to the network's."""
        if self.power == 1:
            return np.asarray(values, dtype=float)
        shifted = np.asarray(values, dtype=float) + self.offset
        inside = np.where(shifted <= 0, self.stand_in, shifted)
        tangent = (shifted - inside) * (self.power or 1.0) * self.stand_in ** (self.power - 1)
        return np.asarray((inside**self.power if self.power else np.log(inside)) + tangent)

    def inverse(self, values: Any) -> Floats:
        """From the network's units to the data's."""
        if self.power == 1:
            return np.asarray(values, dtype=float)
        if self.power:
            return np.asarray(np.maximum(values, 0.0) ** (1 / self.power) - self.offset)
        return np.asarray(np.exp(np.minimum(values, _LARGEST_EXPONENT)) - self.offset)


IDENTITY = Transform()


def log_slopes(transform: Transform, values: Floats) -> Floats:
    """Of the transform at these values: what makes densities on different scales comparable."""
    if transform == IDENTITY:
        return np.zeros(len(values))
    shifted = np.maximum(values + transform.offset, transform.stand_in)
    return np.asarray((transform.power - 1) * np.log(shifted) + np.log(transform.power or 1.0))


def is_whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


def possible_transforms(values: Floats) -> list[Transform]:
    """Those besides the identity that can make a difference to these values."""
    known = values[np.isfinite(values)]
    positive = known[known > 0]
    if len(positive) < _FEWEST_POSITIVE * len(known) or known.min() < 0:
        return []
    smallest = float(positive.min())
    has_zero = known.min() == 0
    # Rounding-level values beside true zeros would make the logarithm's lower end arbitrary.
    offset = max(smallest, _LEAST_OFFSET * float(positive.mean())) if has_zero else 0.0
    if not has_zero and positive.max() < _LEAST_RANGE * smallest:
        return []
    return [Transform(power, offset, smallest / 2) for power in _POWERS]
