"""From a state to the distribution of what follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.screening import Screen
from lagloop.forecasting.selection.losses import mean_squares, rising
from lagloop.forecasting.state import State
from lagloop.forecasting.uncertainty.bands import Bands, Distribution
from lagloop.support.checks import Floats

_DOUBT_STEPS = 24  # over which the cost of gaps is averaged
_MOST_DOUBTFUL = 1.5  # standard deviations of the series: knowing nothing of the history is no worse
_RETEST_ORIGINS, _RETEST_STEPS = 24, 200
_FEW_RETESTS = 1.25  # allows for how few independent errors a changed stretch holds
_MOST_MISS = 2.0  # times the largest error since a change: errors at untested leads are not taken to grow beyond it


@dataclass(frozen=True)
class Outlook:
    """The forecasts of an `ensemble` from a `state`, whose last `unseen` values are gaps or were set aside."""

    ensemble: Ensemble
    screen: Screen
    bands: Bands
    limits: Limits
    state: State
    unseen: int

    @cached_property
    def known(self) -> Floats:
        return self.state.values[: np.flatnonzero(np.isfinite(self.state.values))[-1] + 1]

    @property
    def has_changed(self) -> bool:
        return self.state.change is not None and self.state.change.ongoing

    def distribution(self, steps: int) -> tuple[Distribution, Floats, Floats]:
        """With the members' spread, and how far limits that were only inferred have overruled them.

        All begin with the `unseen` steps.
        """
        known, ensemble = self.known, self.ensemble
        paths = ensemble.paths(known, np.array([len(known)]), self.unseen + steps)[:, 0]
        values = ensemble.combined(paths)
        sizes = self.bands.sizes_for(values)
        sizes = (
            np.maximum(sizes, self._sizes_since_change(values, sizes)) if self.has_changed else sizes * self.roughness
        )
        sizes = np.maximum(sizes, np.minimum(sizes * np.sqrt(self.doubt), _MOST_DOUBTFUL * self.bands.scale))
        free = self.screen.moved(values, self.state.offsets[-1:])
        values = self.limits.clip(free)
        overruled = np.abs(values - free) * (not self.limits.stated)
        return Distribution(self.bands, values, sizes, self.limits), ensemble.spread(paths), overruled

    @cached_property
    def doubt(self) -> float:
        """How many times its usual variance an error has, for what the history leaves unknown."""
        doubt = self.ensemble.weights @ [member.doubt(self.known, _DOUBT_STEPS) for member in self.ensemble.members]
        if len(shifts := self.state.events.shifts):  # a new level is known only as well as the values since show it
            doubt += 1 / max(np.isfinite(self.known[shifts[-1] :]).sum(), 1)
        return float(doubt)

    def samples(self, steps: int, count: int, random: np.random.Generator) -> Floats:
        """The networks give each path its course in time, and the bands give each step its distribution."""
        members, paths = self.ensemble.members, np.empty((count, self.unseen + steps))
        followed = random.choice(len(members), count, p=self.ensemble.weights)
        for index in np.unique(followed):
            rows = np.flatnonzero(followed == index)
            paths[rows] = members[index].samples(self.known, len(rows), self.unseen + steps, random)
        return self.distribution(steps)[0].matched(paths, random)[:, self.unseen :]

    @cached_property
    def roughness(self) -> float:
        state, scatter = self.state, self.bands.scatter
        # A running total's limit is its last value, which says nothing of earlier ones.
        predictions = state.predictions if self.limits.rising else self.limits.clip_each(state.predictions)
        return float(scatter.by_recent(scatter.misses(state.values, predictions) / np.sqrt(state.variances))[-1])

    def _sizes_since_change(self, forecast: Floats, usual: Floats) -> Floats:
        """The errors of forecasts made within the changed stretch, or across its start if it is short."""
        assert self.state.change is not None
        known, forward = self.known, self.bands.scatter.transform.forward
        first = min(max(self.state.change.position, self.ensemble.shortest_history), len(known) - 1)
        ensemble = self.ensemble.usable_with(known[:first])
        if not ensemble.members:  # too few values to test, so allow for the forecast's whole way from them
            return np.maximum.accumulate(np.abs(forward(forecast) - forward(known[-1])) + self.bands.scale)
        origins = np.unique(np.linspace(first, len(known) - 1, _RETEST_ORIGINS).astype(int))
        steps = min(len(usual), len(known) - first, _RETEST_STEPS)
        truth = np.append(known, np.full(steps, np.nan))[origins[:, None] + np.arange(steps)]
        misses = forward(truth) - forward(ensemble.combined(ensemble.paths(known, origins, steps)))
        measured = _FEW_RETESTS * np.sqrt(rising(mean_squares(misses)))
        ceiling = max(_MOST_MISS * np.nanmax(np.abs(misses)), measured[-1])
        later = measured[-1] * usual[len(measured) :] / (usual[len(measured) - 1] + 1e-300)
        return np.append(measured, np.clip(later, measured[-1], ceiling))
