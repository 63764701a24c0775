"""How fast an input moved when it was fitted, and moving it no faster.

A record says nothing of quicker changes than it holds, and networks that meet one may be thrown anywhere.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.ndimage import median_filter

from lagloop.support.checks import Floats

FAR_FASTER = 3.0  # times the sharpest fitted bend. A new sample of the same kind stays under twice it.
_LEAST_BEND = 0.003  # of the input's range: a smaller one is only the rounding of a steady ramp
_NEIGHBOURS = 5  # changes, whose median is the input's course around a jump of one or two steps
_STEEPEST, _SHARPEST = 2.2, 7.5  # the greatest slope and curvature of `rise`, from 0 to 1 in a time of 1


class Pace(NamedTuple):
    """An input's largest `change` from one step to the next, and its sharpest `bend`, which is a change of that."""

    change: float
    bend: float

    def abruptness(self, values: Floats) -> Floats:
        """Each value's bend over the sharpest; 0 beside a gap."""
        bends = np.abs(np.diff(values, 2, prepend=[np.nan, np.nan]))
        return np.asarray(np.nan_to_num(bends / self.bend))

    def steps_for(self, jump: float) -> int:
        """The fewest in which it can `rise` or fall so far."""
        if abs(jump) <= min(self):
            return 1
        return math.ceil(max(_STEEPEST * abs(jump) / self.change, math.sqrt(_SHARPEST * abs(jump) / self.bend)))

    def eased(self, values: Floats) -> Floats:
        """With each jump that is far too abrupt spread over the steps that follow it."""
        if self.abruptness(values).max(initial=0.0) <= FAR_FASTER:
            return values
        changes = np.nan_to_num(np.diff(values, prepend=np.nan))
        jumps = changes - median_filter(changes, _NEIGHBOURS, mode="mirror")
        eased = values.copy()
        for at in np.flatnonzero(np.abs(jumps) > FAR_FASTER * self.bend):
            steps = self.steps_for(jumps[at])
            following = eased[at : at + steps]
            following -= jumps[at] * (1 - rise(steps, len(following)))
        return eased


def rise(steps: float, length: int) -> Floats:
    """From 0 to 1 within so many `steps`, with its first three derivatives zero at either end."""
    time = np.minimum(np.arange(1, length + 1) / steps, 1.0)
    return np.asarray(time**4 * (35 - 84 * time + 70 * time**2 - 20 * time**3))


def pace_of(recordings: Sequence[Floats]) -> Pace | None:
    """None if the input never changed from one step to the next."""
    changes, bends = (np.abs(np.concatenate([np.diff(one, order) for one in recordings])) for order in (1, 2))
    if not (change := np.nanmax(changes, initial=0.0)):
        return None
    values = np.concatenate(recordings)
    least = _LEAST_BEND * (np.nanmax(values) - np.nanmin(values))
    return Pace(float(change), float(np.nanmax(bends, initial=least) if np.isfinite(bends).any() else change))
