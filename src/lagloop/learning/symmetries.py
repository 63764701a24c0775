"""Ways to rewrite a network's weights that leave its function alone, and one form among them."""

import functools
from typing import NamedTuple

import numpy as np

from lagloop.dynamics.slopes import unit_response
from lagloop.network.activation import Activation
from lagloop.support.checks import Floats

_PROBES = np.array([0.013, 0.3, 1.1, 2.9, 7.7, 23.0])  # out to where a clipped ReLU has stopped growing


class Symmetry(NamedTuple):
    """Of an activation f, measured on its values so that it holds for a user's own.

    Attributes
    ----------
    centre, parity
        ``f(-x) - centre = parity * (f(x) - centre)``. Both are 0 if there is no such rule.
    degree
        ``f(a x) = a**degree * f(x)`` for positive a, or None.
    """

    centre: float
    parity: int
    degree: int | None

    @property
    def is_linear(self) -> bool:
        return self == (0.0, -1, 1)


def symmetry_of(activation: str | Activation) -> Symmetry:
    # A user's function may read a global that has changed since.
    return _remembered(activation) if isinstance(activation, str) else _measured(activation)


def _measured(activation: str | Activation) -> Symmetry:
    values = unit_response(activation, np.outer([1.0, -1.0, 2.0, -2.0], _PROBES))[0]
    tolerance = 1e-12 * np.abs(values[np.isfinite(values)]).max(initial=0.0)

    def agree(one: Floats, other: Floats | float) -> bool:
        return bool((np.abs(one - other) <= np.minimum(tolerance, 1e-9 * (1 + np.abs(one)))).all())

    with np.errstate(invalid="ignore", over="ignore"):
        degree = next((power for power in range(4) if agree(values[2:], 2**power * values[:2])), None)
        middles = (values[0] + values[1]) / 2
        if agree(middles, middles[0]):
            return Symmetry(float(middles[0]), -1, degree)
        return Symmetry(0.0, int(agree(values[0], values[1])), degree)


_remembered = functools.cache(_measured)


def standardise(layers: list[Floats], symmetries: list[Symmetry]) -> None:
    """Rewrite layers, whose last columns are biases, so that only the order and signs of units are left open.

    Each unit's output is centred. A unit whose scale is free gets incoming and outgoing weights of equal length.
    """
    for layer, symmetry in enumerate(symmetries):
        following = layers[layer + 1] if layer + 1 < len(layers) else np.zeros((0, len(layers[layer]) + 1))
        following[:, -1] += symmetry.centre * following[:, :-1].sum(axis=1)
        if symmetry.degree == 0 or (symmetry.degree and len(following)):
            _rescale(layers[layer], following, 1.0, symmetry.degree)
    # Balancing from that one form gives one form too, and a unit that barely reaches the output counts for little.
    for layer in reversed(range(len(layers) - 1)):
        if degree := symmetries[layer].degree:
            outgoing = np.linalg.norm(layers[layer + 1][:, :-1], axis=0)
            _rescale(layers[layer], layers[layer + 1], outgoing ** (1 / (1 + degree)), degree)


def _rescale(layer: Floats, following: Floats, lengths: Floats | float, degree: int) -> None:
    """Give each unit's incoming weights a length, and undo that in its outgoing ones."""
    before = np.linalg.norm(layer, axis=1)
    factors = np.divide(lengths, before, out=np.zeros(len(layer)), where=before > 0)
    layer *= factors[:, None]
    following[:, :-1] *= np.divide(1.0, factors, out=np.zeros(len(layer)), where=factors > 0) ** degree
