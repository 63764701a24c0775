"""Members whose forecasts of one channel are combined."""

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.past import Past
from lagloop.support.checks import Floats, Integers

_AWAY = 0.02  # the share of the values outside their range that is more than a stray one
_MOST = 0.5  # of the weight
_EXACT_REACH = 4  # times its history, is the longest linear window that can fill in the rest well
_MANY = 8  # members, from which a wider middle is steadier
_TRIMMED_FROM_FEW, _TRIMMED_FROM_MANY = 0.4, 0.25  # of the weight, at each end


class Late(NamedTuple):
    """Other `weights`, for leads at which the history is forgotten and only the inputs count.

    Their forecast has these `shares` of the leads in turn, and then the last.
    """

    weights: Floats
    shares: Floats


class Ensemble(NamedTuple):
    """Chaotic paths part for good, and their mean would follow none, so they are combined by a `median`.

    A series that wanders may leave the range from `lowest` to `highest` that it was fitted in. Members that return to
    a mean, or are held within bounds, know nothing of what lies there. Members that have other channels besides this
    `channel` are shared with those channels' ensembles.
    """

    members: tuple[Member, ...]
    weights: Floats
    median: bool = False
    lowest: float = -np.inf
    highest: float = np.inf
    channel: int = 0
    late: Late | None = None

    @property
    def shortest_history(self) -> int:
        """That all members can start from."""
        return max(member.shortest_history for member in self.members)

    @property
    def shares(self) -> Floats:
        """Of each member, early and late together."""
        return self.weights if self.late is None else (self.weights + self.late.weights) / 2

    @property
    def is_simulating(self) -> bool:
        """Whether the late blend serves from the first lead, for want of a history."""
        return self.late is not None and len(self.late.shares) == 1

    def usable_with(self, past: Past) -> Ensemble:
        """The members that can start from these values."""
        if self.late is not None:
            return self._for_history_of(len(past), self.late)
        values = past.table[:, self.channel]
        usable = [index for index, member in enumerate(self.members) if member.shortest_history <= len(values)]
        if np.mean((values < self.lowest) | (values > self.highest)) > _AWAY:
            usable = [index for index in usable if self.members[index].follows_level] or usable
        if len(usable) == len(self.members):
            return self
        weights = self.weights[usable]
        return self._replace(members=tuple(self.members[index] for index in usable), weights=weights / weights.sum())

    def _for_history_of(self, length: int, late: Late) -> Ensemble:
        """Members were chosen for the early leads with full windows. If most are not, this is a simulation."""
        needs = [one.network.lags / (_EXACT_REACH if one.is_exact else 1) for one in self.members]
        weights = self.weights * np.less_equal(needs, length)
        if weights.sum() > _MOST:
            return self._replace(weights=weights / weights.sum())
        members = tuple(one for one, weight in zip(self.members, late.weights) if weight)
        weights = late.weights[late.weights > 0]
        return self._replace(members=members, weights=weights, late=Late(weights, np.ones(1)))

    def combined(self, paths: Floats) -> Floats:
        """Over the first axis, which has an entry per member. The last runs over the leads."""
        early = self._blended(paths, self.weights)
        if self.late is None:
            return early
        shares = np.full(paths.shape[-1], self.late.shares[-1])
        shares[: len(self.late.shares)] = self.late.shares[: len(shares)]
        late = shares * self._blended(paths, self.late.weights)
        return np.asarray(late + np.where(shares < 1, early * (1 - shares), 0.0))

    def _blended(self, paths: Floats, weights: Floats) -> Floats:
        paths, weights = paths[weights > 0], weights[weights > 0]
        return middle_of(paths, weights) if self.median else np.asarray(np.tensordot(weights, paths, 1))

    def spread(self, paths: Floats) -> Floats:
        """The members' disagreement so far, lead by lead."""
        even = np.sqrt(self.weights) / np.sqrt(self.weights).sum()  # a dominant member would agree only with itself
        return np.maximum.accumulate(np.sqrt(np.tensordot(even, (paths - self.combined(paths)) ** 2, 1)), axis=-1)

    def each(self, past: Past, key: Hashable, compute: Callable[[Member], Floats]) -> Floats:
        """This channel's part of each member's result. One that several channels share is computed once."""

        def own(member: Member) -> Floats:
            is_shared = len(member.channels) > 1
            whole = past.derived((member, key), lambda: compute(member)) if is_shared else compute(member)
            return whole[..., member.channels.index(self.channel)]

        return np.array(list(map(own, self.members)))

    def paths(self, past: Past, origins: Integers, steps: int) -> Floats:
        """(members, origins, steps)."""
        return self.each(past, (origins.tobytes(), steps), lambda member: member.paths(past, origins, steps))

    def one_step(self, past: Past) -> tuple[Floats, Floats]:
        """As for a member. At first, only the members with short windows count, as in a forecast from so few values."""
        combined, variance = np.full(len(past), np.nan), np.full(len(past), np.inf)
        if self.is_simulating:  # what its errors of one step should be is not known
            return combined, variance
        early = self._replace(members=tuple(one for one, weight in zip(self.members, self.weights) if weight))
        weights = self.weights[self.weights > 0]
        predictions, variances = early.each(past, "one step", lambda member: member.one_step(past)).transpose(1, 0, 2)
        needs = np.array([one.shortest_history if one.is_exact else one.network.lags for one in early.members])
        for start, stop in pairwise([*np.unique(needs), None]):
            ready, span = needs <= start, slice(start, stop)
            if self.late is not None and weights[ready].sum() <= _MOST:
                continue
            shares = weights[ready] / weights[ready].sum()
            combined[span], variance[span] = (
                self._blended(predictions[ready, span], shares),
                shares @ variances[ready, span],
            )
        return combined, variance

    def can_reach(self, past: Past) -> bool:
        """Whether the values are mostly within the members' bounds."""
        positions = np.arange(len(past))
        bounded = (
            (one.standard(past, positions), np.transpose(one.network.bounds))
            for one in self.members
            if one.network.bounds
        )
        return all(np.mean((own < low) | (own > high)) < 0.5 for own, (low, high) in bounded)


def middle_of(paths: Floats, weights: Floats) -> Floats:
    """The mean over the middle of the weight, which is a median that moves smoothly."""
    if len(paths) < 3:
        return np.asarray(np.tensordot(weights, paths, 1))
    order = np.argsort(paths, axis=0)
    upper = np.cumsum(weights[order], axis=0)
    trim = _TRIMMED_FROM_FEW if len(paths) < _MANY else _TRIMMED_FROM_MANY
    shares = np.clip(upper, trim, 1 - trim) - np.clip(upper - weights[order], trim, 1 - trim)
    return np.asarray((shares * np.take_along_axis(paths, order, axis=0)).sum(axis=0) / (1 - 2 * trim))


def quantiles_of(paths: Floats, weights: Floats, shares: Sequence[float]) -> list[Floats]:
    """For each share, the least path by which so much of the weight is reached. NumPy's takes the leads one by one."""
    order = np.argsort(paths, axis=0)
    reached = np.cumsum(weights[order], axis=0)
    ranks = (np.argmax(reached >= share * reached[-1], axis=0, keepdims=True) for share in shares)
    return [np.take_along_axis(paths, np.take_along_axis(order, rank, axis=0), axis=0)[0] for rank in ranks]


def shares_by_member(ensembles: Sequence[Ensemble]) -> dict[Member, float]:
    """Over all channels and leads, with those of the most channels first."""
    shares: dict[Member, float] = {}
    for ensemble in ensembles:
        for member, share in zip(ensemble.members, ensemble.shares):
            shares[member] = shares.get(member, 0.0) + share / len(ensembles)
    return dict(sorted(shares.items(), key=lambda pair: -len(pair[0].channels)))
