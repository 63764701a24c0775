"""From a channel's state to the distribution of what follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagloop.forecasting.candidates.ensemble import Ensemble, quantile_of, shares_by_member
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.past import Drive, Past
from lagloop.forecasting.selection.losses import mean_squares, rising
from lagloop.forecasting.state import Part, State
from lagloop.forecasting.uncertainty.bands import Bands, Distribution
from lagloop.support.checks import Floats

_DOUBT_STEPS = 24  # over which the cost of gaps is averaged
_MOST_DOUBTFUL = 1.5  # standard deviations of the series: knowing nothing of the history is no worse
_RETEST_ORIGINS, _RETEST_STEPS = 24, 200
_FEW_RETESTS = 1.25  # allows for how few independent errors a changed stretch holds
_MOST_MISS = 2.0  # times the largest error since a change: errors at untested leads are not taken to grow beyond it
_LEAST_SHARE = 0.7  # of the largest channel's tolerance: errors that start small may grow as large as any
_GUESSED_STEPS = 2_000  # over which a guess at the start of a window can matter


@dataclass(frozen=True)
class Outlook:
    """The forecasts of a `part` from its `state`, after a `past` that is followed by `unseen` steps with no value.

    `strain` says at each step how far the inputs have lately been outside their fitted range, as a share of it.
    """

    part: Part
    state: State
    past: Past
    unseen: int
    strain: Floats | None = None

    @cached_property
    def ensemble(self) -> Ensemble:
        return self.part.ensemble.usable_with(self.past)

    @property
    def bands(self) -> Bands:
        return self.part.calibration.bands

    @cached_property
    def known(self) -> Floats:
        """Up to this channel's last value. Other channels may go on."""
        return self.state.values[: np.flatnonzero(np.isfinite(self.state.values)).max(initial=0) + 1]

    @cached_property
    def limits(self) -> Limits:
        real = self.part.screen.moved(self.state.values, self.state.offsets)
        return self.part.limits.given(real[np.isfinite(real)]) if np.isfinite(real).any() else self.part.limits

    @property
    def has_changed(self) -> bool:
        return self.state.change is not None and self.state.change.ongoing

    def distribution(self, steps: int) -> tuple[Distribution, Floats, Floats]:
        """With the members' spread, and how far limits that were only inferred have overruled them.

        All begin with the `unseen` steps.
        """
        ensemble, behind = self.ensemble, len(self.past) - len(self.known)
        if ensemble.is_simulating:  # a simulation's errors are large at once
            behind += len(self.bands.sizes) // 4
        paths = ensemble.paths(self.past, np.array([len(self.past)]), self.unseen + steps)[:, 0]
        values = ensemble.combined(paths)
        sizes = self.bands.sizes_for(np.append(np.full(behind, values[0]), values))[behind:]
        sizes = (
            np.maximum(sizes, self._sizes_since_change(values, sizes)) if self.has_changed else sizes * self.roughness
        )
        sizes = np.maximum(sizes, np.minimum(sizes * np.sqrt(self.doubt), _MOST_DOUBTFUL * self.bands.scale))
        if ensemble.late is not None:
            # Members that agreed on the held-out inputs may part on these.
            levels = self.bands.scatter.transform.forward(paths)
            parted = np.subtract(*(quantile_of(levels, ensemble.shares, share) for share in (0.75, 0.25)))
            sizes = np.hypot(np.maximum(sizes, parted), self._cost_of_guessing(values))
        if self.strain is not None:  # there the networks may be wrong by as much as the inputs move the series
            sizes = np.hypot(sizes, self.strain[: len(sizes)] * 2 * self.bands.scale)
        free = self.part.screen.moved(values, self.state.offsets[-1:])
        values = self.limits.clip(free)
        overruled = np.abs(values - free) * (not self.limits.stated)
        return Distribution(self.bands, values, sizes, self.limits), ensemble.spread(paths), overruled

    @cached_property
    def doubt(self) -> float:
        """How many times its usual variance an error has, for what the history leaves unknown."""
        past = self.past.between(0, len(self.known))
        doubt = self.ensemble.weights @ self.ensemble.each(
            past, "doubt", lambda member: member.doubt(past, _DOUBT_STEPS)
        )
        if len(shifts := self.state.events.shifts):  # a new level is known only as well as the values since show it
            doubt += 1 / max(np.isfinite(self.known[shifts[-1] :]).sum(), 1)
        return float(doubt)

    @cached_property
    def roughness(self) -> float:
        state, scatter = self.state, self.bands.scatter
        # A running total's limit is its last value, which says nothing of earlier ones.
        predictions = state.predictions if self.limits.rising else self.limits.clip_each(state.predictions)
        return float(scatter.by_recent(scatter.misses(state.values, predictions) / np.sqrt(state.variances))[-1])

    def _cost_of_guessing(self, forecast: Floats) -> Floats | float:
        """If the history is shorter than a window: how far the forecast moves if all before it was average instead."""
        reaches = (
            max(one.network.lags, one.input_lags - self.past.drive.first)
            for one in self.ensemble.members
            if one.network.inputs
        )
        missing = max(reaches, default=0) - len(self.past)
        if missing <= 0:
            return 0.0

        def other_past() -> Past:
            drive, table = self.past.drive, np.pad(self.past.table, ((missing, 0), (0, 0)), constant_values=np.nan)
            for member in self.ensemble.members:
                table[:missing, member.channels] = member.transform.inverse(member.centre)
            inputs = np.pad(drive.table[drive.first :], ((missing, 0), (0, 0)))
            return Past(table, Drive(inputs, drive.persistence))

        past, steps = self.past.derived(("guess", missing), other_past), min(len(forecast), _GUESSED_STEPS)
        other = self.ensemble.combined(self.ensemble.paths(past, np.array([len(past)]), steps)[:, 0])
        forward = self.bands.scatter.transform.forward
        moved = np.nan_to_num(np.abs(forward(other) - forward(forecast[:steps])))
        return np.pad(np.maximum.accumulate(moved[::-1])[::-1], (0, len(forecast) - steps), "edge")

    def _sizes_since_change(self, forecast: Floats, usual: Floats) -> Floats:
        forward, (measured, largest) = self.bands.scatter.transform.forward, self._retest
        if not len(measured):  # too few values to test, so allow for the forecast's whole way from them
            way = np.abs(forward(forecast) - forward(self.known[-1]))
            return np.maximum.accumulate(np.nan_to_num(way) + self.bands.scale)
        measured = measured[: len(usual)]
        later = measured[-1] * usual[len(measured) :] / (usual[len(measured) - 1] + 1e-300)
        return np.append(measured, np.clip(later, measured[-1], max(_MOST_MISS * largest, measured[-1])))

    @cached_property
    def _retest(self) -> tuple[Floats, float]:
        """Errors by lead within the changed stretch, or across its start if it is short; and the largest."""
        assert self.state.change is not None
        known, forward = self.known, self.bands.scatter.transform.forward
        first = min(max(self.state.change.position, self.ensemble.shortest_history), len(known) - 1)
        ensemble = self.ensemble.usable_with(self.past.between(0, first)) if first else None
        if ensemble is None or not ensemble.members:
            return np.zeros(0), 0.0
        origins = np.unique(np.linspace(first, len(known) - 1, _RETEST_ORIGINS).astype(int))
        steps = min(len(known) - first, _RETEST_STEPS)
        truth = np.append(known, np.full(steps, np.nan))[origins[:, None] + np.arange(steps)]
        misses = forward(truth) - forward(ensemble.combined(ensemble.paths(self.past, origins, steps)))
        return _FEW_RETESTS * np.sqrt(rising(mean_squares(misses))), float(np.nanmax(np.abs(misses)))


def shared_horizon(
    parts: Sequence[Part], found: Sequence[tuple[Distribution, Floats, Floats]], level: float, tolerance: float
) -> int:
    """For the RMS error over the channels, from each one's `Outlook.distribution`.

    The tolerance is shared out by how large their errors are, so that the RMS is within it while each is in its share.
    """
    sizes = np.array([np.mean(one.sizes[:_DOUBT_STEPS]) / (one.bands.scale + 1e-300) for one, _, _ in found])
    sizes = np.where([part.calibration.bands.scale > 0 for part in parts], sizes, 0.0) + 1e-300
    shares = np.maximum(sizes / sizes.max(), _LEAST_SHARE)
    horizons = []
    for part, share, (distribution, spread, overruled) in zip(parts, shares / np.sqrt(np.mean(shares**2)), found):
        horizons.append(part.calibration.horizons.horizon(distribution, spread, level, share * tolerance, part.scale))
        # Where the networks and an inferred limit disagree by much, either may be wrong.
        horizons.append(int(np.argmax(np.append(overruled, np.inf) > share * tolerance * part.scale)))
    return min(horizons)


def samples(outlooks: Sequence[Outlook], steps: int, count: int, random: np.random.Generator) -> Floats:
    """(count, steps, channels). The networks give each path its course, and the bands each step its distribution.

    Channels that share networks follow those alone, so that they move together.
    """
    past, unseen = outlooks[0].past, outlooks[0].unseen
    shares = shares_by_member([outlook.ensemble for outlook in outlooks])
    paths = np.empty((count, unseen + steps, len(outlooks)))
    for channels in sorted({member.channels for member in shares}, key=len):
        members = [member for member in shares if member.channels == channels]
        weights = np.array([shares[member] for member in members])
        followed = random.choice(len(members), count, p=weights / weights.sum())
        for index in np.unique(followed):
            rows = np.flatnonzero(followed == index)
            paths[np.ix_(rows, np.arange(unseen + steps), np.array(channels))] = members[index].samples(
                past, len(rows), unseen + steps, random
            )
    matched = [one.distribution(steps)[0].matched(paths[..., at], random) for at, one in enumerate(outlooks)]
    return np.stack(matched, axis=-1)[:, unseen:]
