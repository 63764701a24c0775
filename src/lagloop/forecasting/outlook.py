"""From a channel's state to the distribution of what follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.ensemble import Ensemble, Late, shares_by_member
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.paces import rise
from lagloop.forecasting.preparation.past import Drive, Past
from lagloop.forecasting.selection.losses import mean_squares, rising
from lagloop.forecasting.state import Part, State, parting, rests_on_history
from lagloop.forecasting.uncertainty.bands import KNOWING_NOTHING, Bands, Distribution
from lagloop.support.checks import Floats

FAR_OUTSIDE = 0.15  # of a fitted range. A new sample of the same kind passes it by less.
_HANDOVER_STEPS = 10  # in which a strained forecast passes to the late blend, so that it does not jump
_DOUBT_STEPS = 24  # over which the cost of gaps is averaged
_MOST_DOUBTFUL = 1.5  # standard deviations of the series: knowing nothing of the history is no worse
_RETEST_ORIGINS, _RETEST_STEPS = 24, 200
_FEW_RETESTS = 1.25  # allows for how few independent errors a changed stretch holds
_MOST_MISS = 2.0  # times the largest error since a change: errors at untested leads are not taken to grow beyond it
_LEAST_SHARE = 0.7  # of the largest channel's tolerance: errors that start small may grow as large as any
_SWING = np.pi / np.sqrt(2)  # over the root of one less its persistence, is half the period of a wave
_GUESSED_STEPS = 2_000  # over which a guess at the start of a window can matter


class Rarity(NamedTuple):
    """At each step, the `counts` of fitted days of its holiday, or infinity if it is none; and those of `all_kinds`.

    If the networks read holidays, `ordinary` is their drive with none to come.
    """

    counts: Floats
    all_kinds: int
    ordinary: Drive | None


@dataclass(frozen=True)
class Outlook:
    """The forecasts of a `part` from its `state`, after a `past` that is followed by `unseen` steps with no value.

    `strain` says at each step how unlike the fitted inputs these have lately been, as a share of their range.
    """

    part: Part
    state: State
    past: Past
    unseen: int
    strain: Floats | None = None
    rarity: Rarity | None = None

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
        paths, strain = self._paths(steps), self.excess(steps)
        strain = strain if self.strain is None else np.maximum(strain, self.strain)
        ensemble = _steadied(self.ensemble, strain)
        values = ensemble.combined(paths)
        sizes = self.bands.strained(self._sizes(values, steps), strain)
        if self.rarity is not None:
            sizes = np.hypot(sizes, self._cost_of_holidays(self.rarity, ensemble, values))
        free = self.part.screen.moved(values, self.state.offsets[-1:])
        values = self.limits.clip(free)
        overruled = np.abs(values - free) * (not self.limits.stated)
        return Distribution(self.bands, values, sizes, self.limits), ensemble.spread(paths), overruled

    def excess(self, steps: int) -> Floats:
        """How far a plant's simulation lies outside its fitted levels, as a share of their range, if it is far."""
        ensemble = self.ensemble
        if ensemble.late is None or np.isinf(ensemble.lowest):
            return np.zeros(self.unseen + steps)
        simulated = ensemble._replace(weights=ensemble.late.weights, late=None).combined(self._paths(steps))
        simulated = self.limits.clip(simulated)
        beyond = np.maximum(ensemble.lowest - simulated, simulated - ensemble.highest)
        excess = beyond / (ensemble.highest - ensemble.lowest)
        return np.where(excess > FAR_OUTSIDE, np.minimum(excess, KNOWING_NOTHING), 0.0)

    def disagreement(self, steps: int) -> Floats:
        """The members' mean distance from their forecast at each step, or the usual error if that is more."""
        paths, forward = self._paths(steps), self.bands.scatter.transform.forward
        values = self.ensemble.combined(paths)
        distances = self.ensemble.shares @ np.abs(forward(paths) - forward(values))
        return np.asarray(np.fmax(distances, self.bands.sizes_for(values))[self.unseen :] + 1e-300)

    @cached_property
    def enough_history(self) -> int:
        """The values after which a driven forecast is no mere simulation, and guesses nothing of what came before."""
        whole, length = self.part.ensemble, max(len(self.past), 1)
        if self.ensemble.is_simulating:
            lengths = sorted(member.network.lags for member in whole.members)
            ample = (one for one in lengths if not whole.usable_with(Past(np.zeros((one, 1)))).is_simulating)
            length = next(ample, length)
        return max(length, len(self.past) + self._guessed)

    def cost_of_short_history(self, steps: int) -> float:
        """How many times as wide a driven forecast's band is, for want of `enough_history`."""
        if self.ensemble.late is None or self.has_changed or len(self.past) >= self.enough_history:
            return 1.0
        values = self.ensemble.combined(self._paths(steps))
        usual = self.bands.sizes_for(values) * self.roughness
        if not self.ensemble.is_simulating:
            usual = np.maximum(usual, parting(self.ensemble, self.bands, self._paths(steps)))
        return float(np.nan_to_num(self._sizes(values, steps).mean() / usual.mean(), nan=1.0))

    def _paths(self, steps: int) -> Floats:
        """(members, steps). A driven outlook is asked for one length only, but several times, so it keeps them."""

        def run() -> Floats:
            return self.ensemble.paths(self.past, np.array([len(self.past)]), self.unseen + steps)[:, 0]

        return run() if self.ensemble.late is None else self.past.derived(("paths", self.ensemble.channel, steps), run)

    def _sizes(self, values: Floats, steps: int) -> Floats:
        """Of the errors of these forecast `values`, if nothing ahead is new to the networks."""
        ensemble, behind = self.ensemble, len(self.past) - len(self.known)
        if ensemble.is_simulating:  # a simulation's errors are large at once
            behind += len(self.bands.sizes) // 4
        sizes = self.bands.sizes_for(np.append(np.full(behind, values[0]), values))[behind:]
        sizes = (
            np.maximum(sizes, self._sizes_since_change(values, sizes)) if self.has_changed else sizes * self.roughness
        )
        sizes = np.maximum(sizes, np.minimum(sizes * np.sqrt(self.doubt), _MOST_DOUBTFUL * self.bands.scale))
        if ensemble.late is None:
            return np.asarray(sizes)
        sizes = np.maximum(sizes, parting(ensemble, self.bands, self._paths(steps)))
        return np.asarray(np.hypot(sizes, self._cost_of_guessing(steps)))

    def _cost_of_holidays(self, rarity: Rarity, ensemble: Ensemble, forecast: Floats) -> Floats:
        """A holiday that is new may miss by the whole effect that the networks give it, and by what they do not know.

        That is the series' scatter if they saw no holiday at all. Each fitted day of the same one takes its share away.
        """
        forward, effect = self.bands.scatter.transform.forward, np.zeros(len(forecast))
        if rarity.ordinary is not None:
            past = Past(self.past.table, rarity.ordinary)
            ordinary = ensemble.combined(ensemble.paths(past, np.array([len(past)]), len(forecast))[:, 0])
            effect = np.nan_to_num(forward(forecast) - forward(ordinary))
        unknown = np.isfinite(rarity.counts) * self.bands.scale / np.sqrt(1 + rarity.all_kinds)
        return np.asarray(np.hypot(effect, unknown) / (1 + np.minimum(rarity.counts, rarity.all_kinds)))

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

    @cached_property
    def _guessed(self) -> int:
        """The steps before the history that a driven network's window reaches."""
        reaches = (
            max(one.network.lags, one.input_lags - self.past.drive.first)
            for one in self.ensemble.members
            if one.network.inputs
        )
        return max(max(reaches, default=0) - len(self.past), 0)

    def _cost_of_guessing(self, steps: int) -> Floats | float:
        """If the history is shorter than a window: how far the forecast moves if all before it was average instead."""
        if not self._guessed:
            return 0.0
        ensemble, forward = self.ensemble, self.bands.scatter.transform.forward

        def cost() -> Floats:
            forecast = ensemble.combined(self._paths(steps))
            past = self.past.derived(("guess", self._guessed), self._after_average)
            tried = min(len(forecast), _GUESSED_STEPS)
            other = ensemble.combined(ensemble.paths(past, np.array([len(past)]), tried)[:, 0])
            moved = np.nan_to_num(np.abs(forward(other) - forward(forecast[:tried])))
            return np.pad(np.maximum.accumulate(moved[::-1])[::-1], (0, len(forecast) - tried), "edge")

        return self.past.derived(("cost of guessing", ensemble.channel, steps), cost)

    def _after_average(self) -> Past:
        """The history, after a made-up past that leaves the mean no faster than the inputs usually swing."""
        drive, missing = self.past.drive, self._guessed
        swings = np.minimum(1 + _SWING * np.sqrt(drive.persistence / (1 - drive.persistence + 1e-12)), missing + 1)
        nearness = np.column_stack([1 - rise(steps, missing)[::-1] for steps in swings])
        inputs = np.vstack([nearness * drive.table[drive.first], drive.table[drive.first :]])
        table = np.pad(self.past.table, ((missing, 0), (0, 0)), constant_values=np.nan)
        for member in self.ensemble.members:
            means = member.transform.inverse(member.centre)
            offsets = np.nan_to_num(self.past.table[0, member.channels] - means)
            table[:missing, member.channels] = means + nearness.min(axis=1, keepdims=True) * offsets
        return Past(table, Drive(inputs, drive.persistence))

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


def _steadied(ensemble: Ensemble, strain: Floats) -> Ensemble:
    """A few networks that suit the early leads are easily thrown, so under strain the many of the late blend take over.

    Linear windows on a long history stay, since they alone carry its seasons.
    """
    strained = np.flatnonzero(strain > FAR_OUTSIDE)
    if ensemble.late is None or ensemble.is_simulating or rests_on_history(ensemble) or not len(strained):
        return ensemble
    shares = _late_shares(ensemble.late, len(strain) + 1)
    shares[strained[0] :] = np.maximum(shares[strained[0] :], rise(_HANDOVER_STEPS, len(shares) - strained[0]))
    return ensemble._replace(late=ensemble.late._replace(shares=shares))


def _late_shares(late: Late, leads: int) -> Floats:
    return late.shares[np.minimum(np.arange(leads), len(late.shares) - 1)]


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
