"""The values that a series can take."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lagloop.forecasting.preparation.transforms import is_whole
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError

_FEWEST_VISITS = 3  # separate ones to an extreme; fewer may be one stuck stretch, or chance
_FEWEST_RISES = 20  # with no fall among them. A walk that can fall does that once in a million.
_DISPERSION, _RECENT = (
    0.25,
    10,
)  # a count's variance is at least its mean; whole degrees or a countdown scatter far less
_ROUGH = 0.01  # of its usual rise, is the least by which a total's rises vary
_PILE = 2  # a limit holds more values than this many of the levels next to it together


class Limits(NamedTuple):
    """`rising` marks a running total. Limits that were not `stated` give way to values that pass them."""

    low: float = -math.inf
    high: float = math.inf
    rising: bool = False
    stated: bool = False

    def given(self, values: Floats) -> Limits:
        """The limits for what follows these values, which have no gaps."""
        if self.stated:
            return self
        low = self.low if values.min() >= self.low else -math.inf
        high = self.high if values.max() <= self.high else math.inf
        rising = self.rising and bool((np.diff(values) >= 0).all())
        return Limits(float(values[-1]) if rising else low, high, rising)

    def clip_each(self, values: Floats) -> Floats:
        return np.minimum(np.maximum(values, self.low), self.high)

    def clip(self, paths: Floats) -> Floats:
        """Paths run along the last axis."""
        clipped = self.clip_each(paths)
        return np.maximum.accumulate(clipped, axis=-1) if self.rising else clipped


def stated_limits(bounds: Any, values: Floats) -> Limits | None:
    """From the `bounds` argument of `fit`, or None if they are left to the data."""
    if isinstance(bounds, str) and bounds == "auto":
        return None
    ends = [None, None] if bounds is None else list(bounds) if np.iterable(bounds) else []
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        raise InputError(f'bounds must be "auto", None, or (low, high) with None for no limit, not {bounds!r}.')
    low = -math.inf if ends[0] is None else float(ends[0])
    high = math.inf if ends[1] is None else float(ends[1])
    if not low < high:
        raise InputError(f"The low bound must lie below the high one, but they are {low:g} and {high:g}.")
    if not low <= np.nanmedian(values) <= high:
        raise InputError(f"Half or more of the values lie outside the bounds of {low:g} and {high:g}.")
    return Limits(low, high, stated=True)


def limits_of(values: Floats, shrinks_to_zero: bool) -> Limits:
    """What the values show. `shrinks_to_zero` says that their scatter falls with their level."""
    known = values[np.isfinite(values)]
    low = float(known.min()) if sits_on_least(known) else -math.inf
    high = float(known.max()) if sits_on_least(-known) else math.inf
    changes = np.diff(known)
    is_counted = is_whole(known) and changes.var() / 2 >= _DISPERSION * known[-_RECENT:].mean()
    if known.min() >= 0 and (shrinks_to_zero or is_counted or (known.min() == 0 and not is_whole(known))):
        low = max(low, 0.0)
    only_rises = (changes >= 0).all() and len(changes) >= _FEWEST_RISES and np.count_nonzero(changes) >= _FEWEST_VISITS
    # A smooth curve may only not have turned yet.
    is_total = only_rises and known.min() >= 0 and np.abs(np.diff(changes, 2)).mean() > _ROUGH * changes.mean()
    return Limits(low, high, bool(is_total))


def sits_on_least(values: Floats) -> bool:
    """Rounding repeats an extreme too, but less often than the levels next to it."""
    at_least = values == values.min()
    visits = np.count_nonzero(np.diff(at_least, prepend=False) & at_least)
    if visits < _FEWEST_VISITS:
        return False
    counts = np.unique(values, return_counts=True)[1]
    return bool(counts[0] > counts[1 : 1 + _PILE].sum())
