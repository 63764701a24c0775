"""Members whose forecasts are combined."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.member import Member
from lagloop.support.checks import Floats

_AWAY = 0.02  # the share of the values outside their range that is more than a stray one
_MANY = 8  # members, from which a wider middle is steadier
_TRIMMED_FROM_FEW, _TRIMMED_FROM_MANY = 0.4, 0.25  # of the weight, at each end


class Ensemble(NamedTuple):
    """Chaotic paths part for good, and their mean would follow none, so they are combined by a `median`.

    A series that wanders may leave the range from `lowest` to `highest` that it was fitted in. Members that return to
    a mean, or are held within bounds, know nothing of what lies there.
    """

    members: tuple[Member, ...]
    weights: Floats
    median: bool = False
    lowest: float = -np.inf
    highest: float = np.inf

    @property
    def shortest_history(self) -> int:
        """That all members can start from."""
        return max(member.shortest_history for member in self.members)

    def usable_with(self, values: Floats) -> "Ensemble":
        """The members that can start from these values."""
        usable = [index for index, member in enumerate(self.members) if member.shortest_history <= len(values)]
        if np.mean((values < self.lowest) | (values > self.highest)) > _AWAY:
            usable = [index for index in usable if self.members[index].follows_level] or usable
        weights = self.weights[usable]
        return self._replace(members=tuple(self.members[index] for index in usable), weights=weights / weights.sum())

    def combined(self, paths: Floats) -> Floats:
        """Over the first axis, which has an entry per member."""
        if not self.median or len(paths) < 3:
            return np.asarray(np.tensordot(self.weights, paths, 1))
        order = np.argsort(paths, axis=0)
        upper = np.cumsum(self.weights[order], axis=0)
        # The mean over the middle of the weight is a median that moves smoothly.
        trim = _TRIMMED_FROM_FEW if len(paths) < _MANY else _TRIMMED_FROM_MANY
        shares = np.clip(upper, trim, 1 - trim) - np.clip(upper - self.weights[order], trim, 1 - trim)
        return np.asarray((shares * np.take_along_axis(paths, order, axis=0)).sum(axis=0) / (1 - 2 * trim))

    def spread(self, paths: Floats) -> Floats:
        """The members' disagreement so far, lead by lead."""
        even = np.sqrt(self.weights) / np.sqrt(self.weights).sum()  # a dominant member would agree only with itself
        return np.maximum.accumulate(np.sqrt(np.tensordot(even, (paths - self.combined(paths)) ** 2, 1)), axis=-1)

    def paths(self, values: Floats, origins: np.ndarray, steps: int) -> Floats:
        """(members, origins, steps)."""
        return np.array([member.paths(values, origins, steps) for member in self.members])

    def one_step(self, values: Floats) -> tuple[Floats, Floats]:
        """As for a member. At first, only the members with short windows count, as in a forecast from so few values."""
        predictions, variances = np.array([member.one_step(values) for member in self.members]).transpose(1, 0, 2)
        combined, variance = np.full(len(values), np.nan), np.full(len(values), np.inf)
        needs = np.array([member.shortest_history for member in self.members])
        for start, stop in pairwise([*np.unique(needs), None]):
            ready, span = needs <= start, slice(start, stop)
            some = self._replace(weights=self.weights[ready] / self.weights[ready].sum())
            combined[span], variance[span] = (
                some.combined(predictions[ready, span]),
                some.weights @ variances[ready, span],
            )
        return combined, variance

    def can_reach(self, values: Floats) -> bool:
        """Whether the values are mostly within the members' bounds."""
        bounded = ((one.standard(values), one.network.bounds) for one in self.members if one.network.bounds)
        return all(np.mean((own < low) | (own > high)) < 0.5 for own, (low, high) in bounded)
