"""Judging driven candidates by simulations from their inputs, and blending them for the late leads of a forecast."""

from typing import NamedTuple

import numpy as np

from lagloop.dynamics.spectra import autocorrelation
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.selection.losses import EXACT, mean_squares, rising
from lagloop.forecasting.selection.record import Score, in_deviations
from lagloop.support.checks import Floats

_MOST_STEPS = 8_000
_LEAD_IN = 20  # values from which a run starts: with more, a window that only repeats the past could win
_OWN_SHARE = 0.3  # of the loss, from the fitted rows: a network that cannot simulate those was only lucky later
_DOUBT, _DOUBTS = 2.0, (0.12, 2.0)  # in the logarithm of the error: of one independent error, and at least and at most
_FULL_GAIN, _CLEARLY_WORSE = 0.4, 1.5  # of the early blend's square error
_OVERFITTED = 0.15  # of the held-out error: a smaller one on the fitted rows is no merit
_MOST_BLENDED = 28
_NEGLIGIBLE_WEIGHT = 0.04  # of the best


class Simulated(NamedTuple):
    """A score, with its fit's simulation of the `held_out` rows, and its RMS errors there and on its `own` rows.

    Each has a last axis for the score's channels, and is in standard deviations.
    """

    score: Score
    misses: Floats
    held_out: Floats
    own: Floats

    def loss(self, channel: int | None = None) -> float:
        losses = (1 - _OWN_SHARE) * np.log(self.held_out) + _OWN_SHARE * np.log(
            np.maximum(self.own, _OVERFITTED * self.held_out)
        )
        return float(losses.mean() if channel is None else losses[self.score.channels.index(channel)])


class FreeRuns(NamedTuple):
    """The data are fitted up to the `cut`, and held out from there."""

    data: Data
    cut: int

    def misses(self, member: Member, start: int, stop: int) -> Floats:
        """Of one run through each recording's part of these rows, with NaN at gaps."""
        parts = [np.zeros((0, len(member.channels)))]
        for recording, past in zip(self.data.recordings, self.data.pasts):
            known = np.flatnonzero(np.isfinite(past.table[:, member.channels]).any(axis=1))
            lead_in = known[0] + min(_LEAD_IN, len(known) // 4 + 1) if len(known) else len(past)
            first, last = max(start - recording.start, lead_in), min(stop - recording.start, len(past))
            if first < last:
                opening = past.between(start_of := known[max(np.searchsorted(known, first) - _LEAD_IN, 0)], first)
                path = member.paths(opening, np.array([first - start_of]), last - first)[0]
                parts.append(np.where(np.isnan(path), np.inf, path) - past.table[first:last, member.channels])
        return in_deviations(np.vstack(parts), self.data, member.channels)

    def later_misses(self, member: Member) -> Floats:
        return self.misses(member, self.cut, self.cut + _MOST_STEPS)

    def judge(self, score: Score) -> Simulated:
        later, own = self.later_misses(score.fits[0]), self.misses(score.fits[0], self.cut - _MOST_STEPS, self.cut)
        return Simulated(score, later, size_of(later), size_of(own))


def size_of(misses: Floats) -> Floats:
    """The RMS along the first axis."""
    return np.asarray(np.sqrt(np.nansum(misses**2, axis=0) / np.maximum(np.isfinite(misses).sum(axis=0), 1)) + EXACT)


def blend_late(networks: list[list[Simulated]], channel: int, is_repeat: bool) -> tuple[list[Simulated], Floats]:
    """Each network, at the best of its stages, has the weight exp(-loss / doubt).

    The doubt falls with the number of independent errors in the run. One that drifts has hardly more than one, and
    one that `is_repeat` of fitted rows has none.
    """
    own = (stages for stages in networks if channel in stages[0].score.channels)
    best = sorted((min(stages, key=lambda one: one.loss(channel)) for stages in own), key=lambda one: one.loss(channel))
    misses = np.nan_to_num(best[0].misses[:, best[0].score.channels.index(channel)])
    independent = len(misses) / (2 * np.sum(autocorrelation(misses, about=0.0)[: len(misses) // 2] ** 2) + 1e-300)
    doubt = np.clip(_DOUBT / np.sqrt(independent * (not is_repeat) + 1e-300), *_DOUBTS)
    weights = np.exp([(best[0].loss(channel) - one.loss(channel)) / doubt for one in best[:_MOST_BLENDED]])
    weights = weights[weights > _NEGLIGIBLE_WEIGHT]
    return best[: len(weights)], weights / weights.sum()


def late_shares(early: Floats, late: Floats, may_stay: bool) -> Floats:
    """By lead, from the two blends' held-out errors.

    The early blend adapts to its history, so it keeps the leads at which it does as well. Beyond those that were
    tested, the late one takes over, unless it is clearly worse than an early one that `may_stay`.
    """
    ratios = (mean_squares(late) + EXACT**2) / (mean_squares(early) + EXACT**2)
    shares = rising(np.clip((1 - ratios) / _FULL_GAIN, 0.0, 1.0))
    last = shares[-1] if may_stay and np.median(ratios[len(ratios) // 2 :]) > _CLEARLY_WORSE else 1.0
    return np.append(shares, np.linspace(shares[-1], last, len(shares)))
