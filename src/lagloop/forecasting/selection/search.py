"""The search: a first round for every series, and two more for those in which a probe finds signs of a rule."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from lagloop.forecasting.candidates.candidate import Candidate, Plan, Request
from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.candidates.families import FIRST_ROUND, LAST_ROUND, SCOUTS
from lagloop.forecasting.candidates.least_squares import LONGEST_WINDOW
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.candidates.shapes import FEW_ROWS, roughness
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.forecasting.selection.blending import blend, blend_rules, optimism_of
from lagloop.forecasting.selection.folds import Folds
from lagloop.forecasting.selection.losses import mean_squares
from lagloop.forecasting.selection.record import Round, Score, Selection, Trial
from lagloop.support.threads import map_threads

Item = TypeVar("Item")
Done = TypeVar("Done")

_SHORT_SERIES = 1_000  # with fewer values, there are three folds rather than two
_SHORT_CUTS, _CUTS, _RULE_CUTS = (0.55, 0.7, 0.85), (0.6, 0.8), (0.8,)
_ORIGINS, _RULE_ORIGINS = 160, 24
_STEPS, _RULE_STEPS = (8, 400), (200, 1_000)  # of a judged forecast, at least and at most
_CYCLES_JUDGED, _RULE_CYCLES_JUDGED = 2, 20
_VALUES_PER_CYCLE = 10  # that a stretched window keeps, at least
_MOST_STRIDE = 25
_MOST_RULE_LAGS = 400  # a filter step costs their square
_TRANSFORM_COST = 0.1  # in loss: a transform turns a chance lead into a lasting bias
_BLOCKS, _WANDERING = 10, 0.4  # a random walk nearly always has more of its variance between so many blocks
_SLOW_LAGS = 130  # longer linear windows are not tried where probes are far ahead
_FAR_AHEAD = 0.05  # the probes' share of the linear square error; no length of window will catch up
_PROMISING, _PROMISING_IF_LONG = 0.6, 0.8  # that share, for further rounds; in a long series a small lead is no luck
_SMOOTH = 1e-3  # roughness under which linear windows are too precise for a small probe to beat, even given a rule
_UNEXPLAINED = 1e-3  # of the variance: if linear windows leave less, there is nothing for a rule to add
_LOST = 0.15  # the RMS error so far of a chaotic forecast when it misses by 0.4 standard deviations
_RULE_GAIN = 1.3  # times as far from lost as a linear window, in loss, for a rule to be worth following


class Search:
    """Linear candidates are tried with each of the `transforms`. `advance` moves the progress bar."""

    def __init__(
        self, data: Data, transforms: tuple[Transform, ...], request: Request, advance: Callable[[float], None]
    ) -> None:
        self.data, self.transforms, self.request, self.advance = data, transforms, request, advance
        lengths = np.array([recording.stop - recording.start for recording in data.recordings])
        self.length = int(np.median(np.repeat(lengths, lengths)))  # of the recording that a typical value is in
        needed = -(-self.length // (6 * LONGEST_WINDOW))
        self.stride = (
            1 if request.lags else max(min(int(data.scales.period / _VALUES_PER_CYCLE), needed, _MOST_STRIDE), 1)
        )
        self.longest = int(lengths[-1])  # forecasts continue the last recording, so it must fill every window
        self.reach = request.window(min(self.length // 3, self.longest, 2 * LONGEST_WINDOW * self.stride))[-1]

    def run(self) -> Selection:
        first = self._first_round()
        rounds = [first]
        if (probe := self._promising_probe(first)) is not None:
            rounds += self._rule_rounds(first, probe)
            trial, rules, (rival,) = rounds[-1].trial, rounds[-1].of_kind(linear=False), rounds[-1].of_kind(linear=True)
            if self.request.hidden or max(map(trial.tracking, rules)) > _RULE_GAIN * trial.tracking(rival):
                chosen, weights = blend_rules(trial, rules)
                ensemble = Ensemble(self._refitted(trial, chosen, 0.3), weights, median=True)
                return Selection(rounds, trial, chosen, ensemble, optimism=1.0)  # nearly all are kept
        eligible = self._eligible(first)
        chosen, weights = blend(first.trial, eligible)
        ensemble = Ensemble(
            self._refitted(first.trial, chosen, 0.3 if len(rounds) > 1 else 0.8), weights, False, *self._range()
        )
        return Selection(rounds, first.trial, chosen, ensemble, optimism_of(first.trial, eligible, chosen, weights))

    def _first_round(self) -> Round:
        data = self.data
        folds = Folds(data, _SHORT_CUTS if len(data) < _SHORT_SERIES else _CUTS, _ORIGINS, self.reach)
        cycle = max(data.scales.period, data.scales.season, *data.periods.seasons_within(self.length))
        longest = max(min(self.length // 8, _STEPS[1] * self.stride), 3)
        trial = Trial(folds, int(min(max(_CYCLES_JUDGED * cycle, _STEPS[0]), longest)))
        plan = Plan(data.until(folds.cuts[0]), self.request, self.reach, self.length, self.longest, self.stride)
        candidates = [
            one for family in FIRST_ROUND for proposed in family(plan) for one in self._on_each_scale(proposed)
        ]
        slow = [
            one for one in candidates if one.traits.linear and one.traits.lags > _SLOW_LAGS and not self.request.lags
        ]
        quick = self._judged(trial, [one for one in candidates if one not in slow], 0.1)
        if quick.nonlinear_share <= _FAR_AHEAD:
            slow = [one for one in slow if one.traits.keeps_cycles]
        rest = self._judged(trial, slow, 0.1)
        return Round(trial, quick.scores + rest.scores, quick.contenders + rest.contenders)

    def _on_each_scale(self, candidate: Candidate) -> list[Candidate]:
        if not candidate.traits.linear:  # it can bend by itself
            return [candidate]
        # One that has a head start is trusted on any scale.
        transformed = replace(candidate, head_start=candidate.head_start or -_TRANSFORM_COST)
        return [candidate if one == IDENTITY else replace(transformed, transform=one) for one in self.transforms[::-1]]

    def _promising_probe(self, first: Round) -> Score | None:
        if not (probes := first.of_kind(linear=False)) or (self.data.periods.stated and not self.request.hidden):
            return None
        is_long = len(self.data) > 2 * FEW_ROWS
        left = min(mean_squares(score.errors)[-1] for score in first.of_kind(linear=True))
        may_hide_a_rule = is_long and left > _UNEXPLAINED and roughness(self.data) < _SMOOTH
        if first.nonlinear_share > (_PROMISING_IF_LONG if is_long else _PROMISING) and not may_hide_a_rule:
            return None
        best = min(probes, key=lambda score: score.loss)
        return best if best.fits[-1].network.hidden else None  # a perceptron that wins is the rule already

    def _rule_rounds(self, first: Round, probe: Score) -> list[Round]:
        """Scouts, and then thorough networks beside the best linear window, on one fold and over many cycles."""
        reach = self.request.window(min(self.reach, len(self.data) // 5, _MOST_RULE_LAGS))[-1]
        folds = Folds(self.data, _RULE_CUTS, _RULE_ORIGINS, reach)
        steps = np.clip(_RULE_CYCLES_JUDGED * self.data.scales.period, *_RULE_STEPS)
        trial = Trial(folds, int(min(steps, len(self.data) - folds.cuts[0])), _LOST)
        early = self.data.until(folds.cuts[0])
        plan = Plan(early, self.request, reach, self.length, self.longest, probe=probe.fits[-1])
        scouting = self._judged(trial, [one for family in SCOUTS for one in family(plan)], 0.15)
        best = min(scouting.contenders, key=lambda score: score.standing)
        plan = plan._replace(scout=(best.candidate, best.fits[-1]))
        rival = min(first.of_kind(linear=True), key=lambda score: score.loss).candidate
        return [scouting, self._judged(trial, [*(one for family in LAST_ROUND for one in family(plan)), rival], 0.35)]

    def _eligible(self, first: Round) -> list[Score]:
        if self.request.hidden:
            return first.of_kind(linear=False)
        keeping = [score for score in first.contenders if score.candidate.traits.keeps_cycles]
        return keeping if self.data.periods.stated and keeping else first.contenders

    def _range(self) -> tuple[float, float]:
        """That of the values, if it is mostly slow change, and so only where they have been so far."""
        values = self.data.latest()
        slow = np.var([part.mean() for part in np.array_split(values, min(_BLOCKS, len(values)))])
        if slow <= _WANDERING * values.var():
            return -np.inf, np.inf
        return float(np.nanmin(self.data.values)), float(np.nanmax(self.data.values))

    def _judged(self, trial: Trial, candidates: Sequence[Candidate], share: float) -> Round:
        climbs = self._on_all_cores(trial.climb, candidates, share)
        return Round(trial, [score for climb in climbs for score in climb], [climb[0] for climb in climbs])

    def _refitted(self, trial: Trial, chosen: list[Score], share: float) -> tuple[Member, ...]:
        return tuple(replace(member, progress=None) for member in self._on_all_cores(trial.refit, chosen, share))

    def _on_all_cores(self, job: Callable[[Item], Done], items: Sequence[Item], share: float) -> list[Done]:
        """Do jobs as `share` of the progress."""

        def run(item: Item) -> Done:
            done = job(item)
            self.advance(share / len(items))
            return done

        if not items:
            self.advance(share)
        return map_threads(run, items)
