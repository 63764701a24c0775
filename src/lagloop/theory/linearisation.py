"""A network linearised about a constant series, and whether a linear loop is stable."""

from typing import NamedTuple

import numpy as np

from lagloop.dynamics.slopes import layer_fields, unit_response
from lagloop.kernels.lattice import step_down
from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network, bounds_table
from lagloop.support.checks import Floats
from lagloop.theory.response import in_phase

MOST_CROSSINGS = 200  # frequencies at which a loop is in phase; each costs a pass over the window
_MARGINAL = 1e-9  # a root this near the unit circle may be on it
_BESIDE = 1e-9  # a step to either side of a field of ordinary size, well above its rounding
_JUMP = 1e-5  # over that step, a smooth activation and its slope change by less than this


class Linearisation(NamedTuple):
    """The `fields` and `slopes` of each layer's units, and whether the output is `held` at a bound.

    It is `kinked` if some unit, or the output at a bound, has no single slope.
    """

    fields: list[Floats]
    slopes: list[Floats]
    held: bool
    kinked: bool

    def through(self, network: Network) -> Floats:
        """The loop's weights by lag, without the skip path, at these slopes and the gains of `network`."""
        loop = np.full(1, 0.0 if self.held else 1.0)
        for slopes, gain, matrix in reversed(list(zip(self.slopes, network.gains, network.weights))):
            loop = (gain * loop * slopes) @ matrix
        return loop

    def loop(self, network: Network) -> Floats:
        """The same with the skip path."""
        return self.through(network) + (0.0 if self.held or network.skip is None else network.skip)


def skip_sum(network: Network) -> float:
    return 0.0 if network.skip is None else float(network.skip.sum())


def field_rates(network: Network) -> Floats:
    """How fast each first-layer field grows with a constant series. A sum that is only rounding counts as zero."""
    sums, sizes = network.weights[0].sum(axis=1), np.abs(network.weights[0]).sum(axis=1)
    return np.asarray(network.gains[0] * np.where(np.abs(sums) > 4 * np.finfo(float).eps * sizes, sums, 0.0))


def constant_fields(network: Network, values: Floats) -> Floats:
    """The first layer's fields when the whole window holds each of the values."""
    return np.outer(values, field_rates(network)) + (network.biases[0] if network.biases else 0.0)


def linearised(network: Network, value: float) -> Linearisation:
    first = constant_fields(network, np.array([value]))
    found = evaluate_fields(network, first, deltas=False)
    fields = [row[0] for row in layer_fields(network, first, found)]
    slopes, kinked = [], False
    for activation, own, matrix in zip(network.activation, fields, network.weights):
        around = own + (_BESIDE + 16 * np.spacing(np.abs(own))) * np.array([[-1.0], [0.0], [1.0]])
        responses = unit_response(activation, around)
        slopes.append(responses[1][1])
        for below, middle, above in responses:
            jumps = ~(np.abs(above - below) <= _JUMP * (1 + np.abs(middle)))
            kinked |= bool((jumps & matrix.any(axis=1)).any())
    output, (low, high) = found.outputs[0] + skip_sum(network) * value, bounds_table(network)[0]
    beyond = max(low - output, output - high)
    at_bound = bool(abs(beyond) <= _BESIDE * abs(output))
    held = bool(beyond > 0) and not at_bound
    return Linearisation(fields, slopes, held, (kinked or at_bound) and not held)


def _shrunk(loop: Floats, radius: float) -> Floats:
    """The loop whose roots are these over `radius`."""
    return np.asarray(loop * radius ** -np.arange(1.0, len(loop) + 1))


def decays(loop: Floats, radius: float = 1.0) -> bool:
    """Whether all roots of the linear recurrence with these weights lie within `radius`."""
    return step_down(_shrunk(loop, radius))


def stability(loop: Floats) -> bool | None:
    """Whether disturbances die out, or None if a root lies on the unit circle."""
    if not decays(loop, 1 + _MARGINAL):
        return False
    return decays(loop, 1 - _MARGINAL) or None


def leading_frequency(loop: Floats) -> float:
    """That of the largest root of an unstable loop."""
    low, high = 1.0, 1 + float(np.abs(loop).sum())
    while high - low > 1e-13 * high:
        middle = (low + high) / 2
        low, high = (low, middle) if decays(loop, middle) else (middle, high)
    frequencies, values = in_phase(_shrunk(loop, high), MOST_CROSSINGS)
    return float(frequencies[np.abs(values - 1).argmin()])


def alternating_loop(even: Floats, odd: Floats) -> Floats:
    """The loop over two steps, of one whose weights take turns. It is the determinant of the two half-rate loops."""
    signs = (-1.0) ** np.arange(len(odd) + 1)
    return np.asarray(-np.convolve(np.append(1.0, -even), signs * np.append(1.0, -odd))[2::2])
