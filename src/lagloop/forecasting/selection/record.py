"""Judging candidates, and the record of how each did."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.candidate import Candidate
from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.selection.folds import Folds
from lagloop.forecasting.selection.losses import EXACT, loss, mean_squares
from lagloop.support.checks import Floats
from lagloop.support.threads import map_threads

_HOPELESS = 1e6  # standard deviations: stands for any larger error, or none at all
_LEADS, _RULE_LEADS = 300, 1_000  # measured at least; and for a rule, which may hold for longer
_JUDGED_LENGTHS = 4  # times the length that chose the model
_CHECKED_ORIGINS = 16
_WORSE = 0.15  # in loss; a refit that has seen the values can do this much worse on them by chance


@dataclass(frozen=True, eq=False)
class Score:
    """A candidate's fit for each fold, their held-out `misses` as (origins, leads, its channels), and the loss."""

    candidate: Candidate
    fits: tuple[Member, ...]
    misses: Floats
    loss: float

    @property
    def standing(self) -> float:
        return self.loss - self.candidate.head_start

    @property
    def channels(self) -> tuple[int, ...]:
        return self.fits[0].channels

    @cached_property
    def errors(self) -> Floats:
        return over_channels(self.misses)

    @cached_property
    def squares(self) -> Floats:
        return mean_squares(self.errors)


def over_channels(misses: Floats) -> Floats:
    """The RMS over the last axis, leaving out gaps. One channel keeps its sign."""
    if misses.shape[-1] == 1:
        return misses[..., 0]
    counts = np.isfinite(misses).sum(axis=-1)
    return np.where(counts, np.sqrt(np.nansum(misses**2, axis=-1) / np.maximum(counts, 1)), np.nan)


def in_deviations(misses: Floats, data: Data, channels: tuple[int, ...]) -> Floats:
    return np.asarray(np.clip(misses / np.atleast_1d(data.scale)[list(channels)], -_HOPELESS, _HOPELESS))


class Trial(NamedTuple):
    """The one way in which candidates are judged: by closed-loop forecasts of `steps` from the folds' origins.

    A forecast whose RMS error passes `lost` has lost track, and it does not matter by how much.
    """

    folds: Folds
    steps: int
    lost: float = np.inf

    def misses(self, paths: Floats, channels: tuple[int, ...], rows: slice | np.ndarray = slice(None)) -> Floats:
        """In standard deviations."""
        data, steps = self.folds.data, paths.shape[1]
        truth = data.derived((self.folds, steps), lambda: self.folds.truth(steps))
        misses = np.where(np.isnan(paths), np.inf, paths) - truth[..., channels][rows]
        return in_deviations(misses, data, channels)

    def of_channel(self, scores: list[Score], channel: int) -> list[Score]:
        """Those that forecast this channel, judged by it alone."""

        def own(score: Score) -> Score:
            misses = score.misses[..., score.channels.index(channel), None]
            return (
                score
                if len(score.channels) == 1
                else replace(score, misses=misses, loss=loss(misses[..., 0], self.lost))
            )

        return [own(score) for score in scores if channel in score.channels]

    def tracking(self, score: Score) -> float:
        """How far the score is from that of forecasts that are lost at once. For chaos it grows with their length."""
        return float(np.log(self.lost) - score.loss) + EXACT

    def judge(self, candidate: Candidate) -> Score:
        fits: list[Member] = []
        for cut in self.folds.cuts:
            fits.append(candidate.fitted(self.folds.data.until(cut), fits[-1] if fits else None))
        misses = self.misses(self.folds.paths(fits, self.steps), fits[0].channels)
        return Score(candidate, tuple(fits), misses, loss(over_channels(misses), self.lost))

    def climb(self, candidate: Candidate) -> list[Score]:
        """The scores of a candidate and its neighbours, followed for as long as they do better; the best first."""
        scores = {candidate: (best := self.judge(candidate))}
        while untried := [one for one in best.candidate.neighbours() if one not in scores]:
            scores[untried[0]] = self.judge(untried[0])
            best = min(best, scores[untried[0]], key=lambda score: score.standing)
        return sorted(scores.values(), key=lambda score: score.standing)

    def refit(self, score: Score) -> Member:
        """The fit to all the data, unless it forecasts the latest of them worse than the fit that was validated."""
        member = score.candidate.fitted(self.folds.data, score.fits[-1])
        if score.candidate.traits.sturdy:
            return member
        count = len(self.folds.origins)
        rows = np.arange(count - (len(self.folds.by_fold[-1]) or count), count)
        rows = rows[:: -(-len(rows) // _CHECKED_ORIGINS)]
        paths = self.folds.paths_from(member, self.folds.origins[rows], self.steps)
        errors = over_channels(self.misses(paths, member.channels, rows))
        return member if loss(errors, self.lost) <= loss(score.errors[rows], self.lost) + _WORSE else score.fits[-1]


class Round(NamedTuple):
    """Every score of one trial. `contenders` leave out those that a neighbour beat."""

    trial: Trial
    scores: list[Score]
    contenders: list[Score]

    def of_kind(self, *, linear: bool) -> list[Score]:
        """Among those that forecast all channels."""
        whole = (score for score in self.contenders if len(score.channels) == self.trial.folds.data.channels)
        return [score for score in whole if score.candidate.traits.linear == linear]

    @property
    def nonlinear_share(self) -> float:
        """The nonlinear networks' square error so far over the linear windows', at the lead where that is least."""
        if not self.of_kind(linear=False):
            return 1.0
        nonlinear, linear = (
            np.min([np.cumsum(score.squares) for score in self.of_kind(linear=kind)], axis=0) for kind in (False, True)
        )
        return float(np.min((nonlinear + 1e4 * EXACT**2) / (linear + 1e4 * EXACT**2)))


class FreeRun(NamedTuple):
    """Held-out RMS errors of simulations, in standard deviations: of the blend, and of the best linear window."""

    error: float
    linear_error: float


class Selection(NamedTuple):
    """For one channel: all `rounds`; the scores `chosen` in `trial`; and the `ensemble` of their refits, in order.

    The chosen were in part just lucky, so errors on new data are `optimism` times their held-out ones.
    """

    rounds: list[Round]
    trial: Trial
    chosen: list[Score]
    ensemble: Ensemble
    optimism: float
    free_run: FreeRun | None = None

    @property
    def data(self) -> Data:
        """Of its own channel."""
        return self.trial.folds.data.channel(self.ensemble.channel)

    @property
    def leads(self) -> int:
        """For which the size of its errors is wanted."""
        return _RULE_LEADS if self.follows_rule else max(_JUDGED_LENGTHS * self.trial.steps, _LEADS)

    @property
    def tested_steps(self) -> int:
        return min(self.leads, len(self.data) - self.trial.folds.cuts[0])

    def truth(self, steps: int) -> Floats:
        return self.trial.folds.truth(steps)[..., self.ensemble.channel]

    def held_out_paths(self, steps: int) -> Floats:
        """(members, origins, steps), each from its own fold's fit."""
        folds = self.trial.folds

        def own(score: Score) -> Floats:
            paths = folds.data.derived((score.fits, steps), lambda: folds.paths(score.fits, steps))
            return paths[..., score.channels.index(self.ensemble.channel)]

        return np.array(map_threads(own, self.chosen))

    @property
    def follows_rule(self) -> bool:
        """Whether the networks of the last round were chosen, over those of the first."""
        return self.trial is not self.rounds[0].trial

    @property
    def follows_level(self) -> bool:
        follows = [score.candidate.traits.follows_level for score in self.chosen]
        return any(follows) if self.ensemble.late is None else bool(self.ensemble.late.weights @ follows > 0.5)

    def fold_ensemble(self, fold: int) -> Ensemble:
        return self.ensemble._replace(members=tuple(score.fits[fold] for score in self.chosen))
