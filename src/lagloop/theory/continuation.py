"""Following a fixed point as the gain moves it, until it loses stability."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lagloop.network.network import Network
from lagloop.support.errors import InputError
from lagloop.theory.equilibria import drift
from lagloop.theory.linearisation import Linearisation, decays, leading_frequency, linearised

KINK = (
    "The theory needs smooth activations, but at this fixed point a unit sits on a kink or a step, with no one slope."
)
_LONGEST_STEP = 0.03  # as a share of the gain
_SHORTEST_STEP = 1e-12
_ACROSS_KINK = 1e-6  # a fixed point that only passes a kink has left it after this share of the gain
_FIELD_STEP = 0.25  # a field that moves further than this and...
_FIELD_SHARE = 0.1  # ...this share of itself may have jumped to another fixed point
_NEWTON_STEPS = 20


class Point(NamedTuple):
    gain: float
    value: float
    local: Linearisation


def follow(at_gain: Callable[[float], Network], first: float, last: float) -> tuple[Point, float] | None:
    """The last stable point of the branch that starts at gain 0, and the frequency that grows beyond it.

    `first` is a gain small enough to start with. None if the branch is still stable at the gain `last`.
    """
    point = _solved(at_gain(0.0), 0.0, 0.0)
    if point is None:
        raise InputError("This network has no fixed point to follow from a gain of zero.")
    step = first
    while point.gain < last:
        network = at_gain(point.gain + step)
        trial = _solved(network, point.gain + step, point.value)
        trial = trial if trial is not None and _is_near(trial.local, point.local) else None
        if trial is not None and trial.local.kinked and point.local.kinked and step > _ACROSS_KINK * point.gain:
            raise InputError(KINK)
        if trial is not None and decays(trial.local.loop(network)):
            point, step = trial, min(1.5 * step, _LONGEST_STEP * max(trial.gain, first))
        elif step > _SHORTEST_STEP * max(point.gain, first):
            step /= 4
        else:
            return point, _frequency_beyond(network, trial)
    return None


def _frequency_beyond(network: Network, trial: Point | None) -> float:
    """A branch that ends, or turns back, has met another or run off to infinity, and neither oscillates."""
    if trial is None or (loop := trial.local.loop(network)).sum() >= 1:
        return 0.0
    return leading_frequency(loop)


def _solved(network: Network, gain: float, value: float) -> Point | None:
    """The fixed point that Newton's method reaches from `value`."""
    for _ in range(_NEWTON_STEPS):
        miss, slope, rounding = drift(network, np.array([value]))[:, 0].tolist()
        # Weights that cancel add rounding of their own, which a relative step forgives.
        if abs(miss) <= rounding or abs(miss) <= _SHORTEST_STEP * abs(slope * value):
            return Point(gain, value, linearised(network, value))
        if not slope or not np.isfinite(value := value - miss / slope):
            break
    return None


def _is_near(one: Linearisation, other: Linearisation) -> bool:
    fields, earlier = np.concatenate(one.fields), np.concatenate(other.fields)
    return bool((np.abs(fields - earlier) <= _FIELD_STEP + _FIELD_SHARE * np.abs(earlier)).all())
