"""Judging candidates, and the record of how each did."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.candidate import Candidate
from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.selection.folds import Folds
from lagloop.forecasting.selection.losses import EXACT, loss, mean_squares
from lagloop.support.checks import Floats

_HOPELESS = 1e6  # standard deviations: stands for any larger error, or none at all
_CHECKED_ORIGINS = 16
_WORSE = 0.15  # in loss; a refit that has seen the values can do this much worse on them by chance


@dataclass(frozen=True, eq=False)
class Score:
    """A candidate's fit for each fold, their held-out errors, and the loss of those."""

    candidate: Candidate
    fits: tuple[Member, ...]
    errors: Floats
    loss: float

    @property
    def standing(self) -> float:
        return self.loss - self.candidate.head_start


def fitted(candidate: Candidate, data: Data, earlier: Member | None) -> Member:
    return candidate.fit(data.through(candidate.transform), earlier)


class Trial(NamedTuple):
    """The one way in which candidates are judged: by closed-loop forecasts of `steps` from the folds' origins.

    A forecast whose RMS error passes `lost` has lost track, and it does not matter by how much.
    """

    folds: Folds
    steps: int
    lost: float = np.inf

    def errors(self, paths: Floats, rows: slice | np.ndarray = slice(None)) -> Floats:
        data, steps = self.folds.data, paths.shape[-1]
        truth = data.derived((self.folds, steps), lambda: self.folds.truth(steps))
        misses = np.where(np.isnan(paths), np.inf, paths) - truth[rows]
        return np.clip(misses / data.scale, -_HOPELESS, _HOPELESS)

    def tracking(self, score: Score) -> float:
        """How far the score is from that of forecasts that are lost at once. For chaos it grows with their length."""
        return float(np.log(self.lost) - score.loss) + EXACT

    def judge(self, candidate: Candidate) -> Score:
        fits: list[Member] = []
        for cut in self.folds.cuts:
            fits.append(fitted(candidate, self.folds.data.until(cut), fits[-1] if fits else None))
        errors = self.errors(self.folds.paths(fits, self.steps))
        return Score(candidate, tuple(fits), errors, loss(errors, self.lost))

    def climb(self, candidate: Candidate) -> list[Score]:
        """The scores of a candidate and its neighbours, followed for as long as they do better; the best first."""
        scores = {candidate: (best := self.judge(candidate))}
        while untried := [one for one in best.candidate.neighbours() if one not in scores]:
            scores[untried[0]] = self.judge(untried[0])
            best = min(best, scores[untried[0]], key=lambda score: score.standing)
        return sorted(scores.values(), key=lambda score: score.standing)

    def refit(self, score: Score) -> Member:
        """The fit to all the data, unless it forecasts the latest of them worse than the fit that was validated."""
        member = fitted(score.candidate, self.folds.data, score.fits[-1])
        count = len(self.folds.origins)
        rows = np.arange(count - (len(self.folds.by_fold[-1]) or count), count)
        rows = rows[:: -(-len(rows) // _CHECKED_ORIGINS)]
        errors = self.errors(self.folds.paths_from(member, self.folds.origins[rows], self.steps), rows)
        return member if loss(errors, self.lost) <= loss(score.errors[rows], self.lost) + _WORSE else score.fits[-1]


class Round(NamedTuple):
    """Every score of one trial. `contenders` leave out those that a neighbour beat."""

    trial: Trial
    scores: list[Score]
    contenders: list[Score]

    def of_kind(self, *, linear: bool) -> list[Score]:
        return [score for score in self.contenders if score.candidate.traits.linear == linear]

    @property
    def nonlinear_share(self) -> float:
        """The nonlinear networks' square error so far over the linear windows', at the lead where that is least."""
        if not self.of_kind(linear=False):
            return 1.0
        nonlinear, linear = (
            np.min([np.cumsum(mean_squares(score.errors)) for score in self.of_kind(linear=kind)], axis=0)
            for kind in (False, True)
        )
        return float(np.min((nonlinear + 1e4 * EXACT**2) / (linear + 1e4 * EXACT**2)))


class Selection(NamedTuple):
    """All `rounds`; the scores `chosen` in `trial`; and the `ensemble` of their refits, in the same order.

    The chosen were in part just lucky, so errors on new data are `optimism` times their held-out ones.
    """

    rounds: list[Round]
    trial: Trial
    chosen: list[Score]
    ensemble: Ensemble
    optimism: float

    @property
    def follows_rule(self) -> bool:
        """Whether the networks of the last round were chosen, over those of the first."""
        return self.trial is not self.rounds[0].trial

    @property
    def follows_level(self) -> bool:
        return any(score.candidate.traits.follows_level for score in self.chosen)

    def fold_ensemble(self, fold: int) -> Ensemble:
        return self.ensemble._replace(members=tuple(score.fits[fold] for score in self.chosen))
