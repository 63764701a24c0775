"""The search: a first round for every series, and more for one with inputs or with signs of a rule."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lagloop.forecasting.candidates.candidate import Candidate, Plan, Request
from lagloop.forecasting.candidates.effects import Effect
from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.candidates.families import FIRST_ROUND, JOINT, LAST_ROUND, QUICK_ROUND, SCOUTS
from lagloop.forecasting.candidates.least_squares import LONGEST_WINDOW
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.candidates.shapes import FEW_ROWS, roughness
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.forecasting.selection.blending import blend, blend_rules, doubt_of, optimism_of
from lagloop.forecasting.selection.folds import Folds
from lagloop.forecasting.selection.leftovers import leaves_something
from lagloop.forecasting.selection.record import Round, Score, Selection, Trial
from lagloop.support.threads import map_threads

_SHORT_SERIES = 1_000  # with fewer values, there are three folds rather than two
_SHORT_CUTS, _CUTS, _RULE_CUTS = (0.55, 0.7, 0.85), (0.6, 0.8), (0.8,)
_ORIGINS, _RULE_ORIGINS = 160, 24
_STEPS, _RULE_STEPS = (8, 400), (200, 1_000)  # of a judged forecast, at least and at most
_CYCLES_JUDGED, _RULE_CYCLES_JUDGED = 2, 20
_VALUES_PER_CYCLE = 10  # that a stretched window keeps, at least
_MOST_STRIDE = 25
_MOST_RULE_LAGS = 400  # a filter step costs their square
_TRANSFORM_COST = 0.1  # in loss: a transform turns a chance lead into a lasting bias
_EVEN_EFFECTS = 0.05  # but where noise grows with the level, so do the effects of inputs
_BLOCKS, _WANDERING = 10, 0.4  # a random walk nearly always has more of its variance between so many blocks
_SLOW_LAGS = 130  # longer linear windows are not tried where probes are far ahead
_FAR_AHEAD = 0.05  # the probes' share of the linear square error; no length of window will catch up
_PROMISING, _PROMISING_IF_LONG = 0.6, 0.8  # that share, for further rounds; in a long series a small lead is no luck
_SMOOTH = 1e-3  # roughness under which linear windows are too precise for a small probe to beat, even given a rule
_UNEXPLAINED = 1e-3  # of the variance: if linear windows leave less, there is nothing for a rule to add
_LOST = 0.15  # the RMS error so far of a chaotic forecast when it misses by 0.4 standard deviations
_RULE_GAIN = 1.3  # times as far from lost as a linear window, in loss, for a rule to be worth following
_KEPT_PER_CHANNEL = 24  # scores, if there are several channels: all would take too much memory


class Search:
    """Linear candidates are tried with each of their channel's `transforms`. `advance` moves the progress bar."""

    def __init__(
        self, data: Data, transforms: list[tuple[Transform, ...]], request: Request, advance: Callable[[float], None]
    ) -> None:
        self.data, self.transforms, self.request, self.advance = data, transforms, request, advance
        known = (np.flatnonzero(np.isfinite(past.table).any(axis=1)) for past in data.pasts)
        lengths = np.array([np.ptp(positions) + 1 for positions in known if len(positions)])
        self.length = int(np.median(np.repeat(lengths, lengths)))  # of the recording that a typical value is in
        needed = -(-self.length // (6 * LONGEST_WINDOW))
        self.stride = (
            1 if request.lags else max(min(int(data.scales.period / _VALUES_PER_CYCLE), needed, _MOST_STRIDE), 1)
        )
        self.longest = int(lengths[-1])  # forecasts continue the last recording, so it must fill every window
        self.reach = request.window(min(self.length // 3, self.longest, 2 * LONGEST_WINDOW * self.stride))[-1]

    def run(self) -> list[Selection]:
        """One for each channel."""
        trial = self.trial(_SHORT_CUTS if self.length < _SHORT_SERIES else _CUTS)
        first = self._quick_round(trial, 0.2) or self.first_round(trial, 0.2)
        rounds, channels = [first], range(self.data.channels)
        if (probe := self._promising_probe(first)) is not None:
            rounds += self._rule_rounds(first, probe)
            trial, rules, (rival,) = rounds[-1].trial, rounds[-1].of_kind(linear=False), rounds[-1].of_kind(linear=True)
            if self.request.hidden or max(map(trial.tracking, rules)) > _RULE_GAIN * trial.tracking(rival):
                chosen, weights = blend_rules(trial, rules)
                members = tuple(self.refitted(trial.refit, chosen, 0.3).values())
                ensembles = (Ensemble(members, weights, median=True, channel=channel) for channel in channels)
                return [Selection(rounds, trial, chosen, one, optimism=1.0) for one in ensembles]  # nearly all are kept

        trial = first.trial
        eligible = [trial.of_channel(self.eligible(first), channel) for channel in channels]
        blends = [blend(trial, scores) for scores in eligible]
        wanted = {score.candidate for chosen, _ in blends for score in chosen}
        whole = [score for score in first.contenders if score.candidate in wanted]
        refits = self.refitted(trial.refit, whole, 0.3 if len(rounds) > 1 else 0.8)
        selections = []
        for channel, scores, (chosen, weights) in zip(channels, eligible, blends):
            members = tuple(refits[score.candidate] for score in chosen)
            ensemble = Ensemble(members, weights, False, *_range(self.data.channel(channel)), channel)
            selections.append(Selection(rounds, trial, chosen, ensemble, optimism_of(trial, scores, chosen, weights)))
        return selections

    def trial(self, cuts: tuple[float, ...], origins: int = _ORIGINS, most_steps: int = _STEPS[1]) -> Trial:
        data = self.data
        cycle = max(data.scales.period, data.scales.season, *data.periods.seasons_within(self.length))
        longest = max(min(self.length // 8, most_steps * self.stride), 3)
        steps = int(min(max(_CYCLES_JUDGED * cycle, _STEPS[0]), longest))
        return Trial(Folds(data, cuts, origins, self.reach), steps)

    def plan(self, trial: Trial) -> Plan:
        early = self.data.until(trial.folds.cuts[0])
        return Plan(early, self.request, self.reach, self.length, self.longest, self.stride)

    def _quick_round(self, trial: Trial, share: float) -> Round | None:
        """Most short series are a level, a trend and a season. Other candidates would then win only by luck."""
        data, request = self.data, self.request
        is_open = data.is_plain and not (request.lags or request.hidden or data.periods.stated)
        if not is_open or self.length >= _SHORT_SERIES or len(data.periods.seasons_within(self.length)) > 1:
            return None
        if any(abs(season - data.scales.season) <= 1 for season in data.measured_seasons):
            return None  # a clear cycle that no calendar explains suits other windows better
        plan, evenest = self.plan(trial), self.transforms[0][0]
        scores = [trial.judge(replace(one, transform=evenest)) for family in QUICK_ROUND for one in family(plan)]
        ranked = sorted(scores, key=lambda score: score.standing)
        following = next(score for score in ranked if score.candidate.traits.follows_level)
        returns_to_a_mean = following.standing - ranked[0].standing > doubt_of(trial)
        if returns_to_a_mean or leaves_something(following.fits[-1], data):
            return None
        self.advance(share)
        return Round(trial, scores, scores)

    def first_round(self, trial: Trial, share: float) -> Round:
        plan = self.plan(trial)
        joint = [one for family in JOINT for proposed in family(plan) for one in self.on_each_scale(proposed)]
        together = self._judged(trial, joint, share / 2)
        scores: list[Score] = []
        for channel in range(self.data.channels):
            own = list(self._of_channel(plan, channel))
            slow = [one for one in own if one.traits.lags > _SLOW_LAGS and not self.request.lags]
            found = self._judged(trial, [one for one in own if one not in slow], share / 4 / self.data.channels).scores
            so_far = found + together.contenders
            if Round(trial, so_far, so_far).nonlinear_share <= _FAR_AHEAD:
                slow = [one for one in slow if one.traits.keeps_cycles]
            found += self._judged(trial, slow, share / 4 / self.data.channels).scores
            if self.data.channels > 1:
                best = sorted(found, key=lambda score: score.standing)[:_KEPT_PER_CHANNEL]
                found = [score for score in found if score in best or score.candidate.traits.baseline]
            scores += found
        return Round(trial, scores + together.scores, scores + together.contenders)

    def _of_channel(self, plan: Plan, channel: int) -> Iterator[Candidate]:
        effect = Effect(self.request.hidden != (), self.request.seed) if self.data.drives else None
        own = plan.data.channel(channel)
        plan = plan._replace(data=effect.taken_from(own)[0] if effect else own)
        for family in FIRST_ROUND:
            for proposed in family(plan):
                yield from self.on_each_scale(replace(proposed, channel=channel, effect=effect))

    def on_each_scale(self, candidate: Candidate) -> list[Candidate]:
        # A nonlinear one can bend by itself, and several channels have no one scale.
        if not candidate.traits.linear or (candidate.traits.joint and self.data.channels > 1):
            return [candidate]
        # One that has a head start is trusted on any scale.
        transformed = replace(
            candidate, head_start=candidate.head_start or (_EVEN_EFFECTS if self.data.drives else -_TRANSFORM_COST)
        )
        transforms = self.transforms[candidate.channel][::-1]
        return [candidate if one == IDENTITY else replace(transformed, transform=one) for one in transforms]

    def _promising_probe(self, first: Round) -> Score | None:
        if not (probes := first.of_kind(linear=False)) or (self.data.periods.stated and not self.request.hidden):
            return None
        is_long = len(self.data) > 2 * FEW_ROWS
        left = min(score.squares[-1] for score in first.of_kind(linear=True))
        may_hide_a_rule = is_long and left > _UNEXPLAINED and roughness(self.data) < _SMOOTH
        if first.nonlinear_share > (_PROMISING_IF_LONG if is_long else _PROMISING) and not may_hide_a_rule:
            return None
        best = min(probes, key=lambda score: score.loss)
        return best if best.fits[-1].network.hidden else None  # a perceptron that wins is the rule already

    def _rule_rounds(self, first: Round, probe: Score) -> list[Round]:
        """Scouts, and then thorough networks beside the best linear window, on one fold and over many cycles."""
        most = _MOST_RULE_LAGS // self.data.channels
        reach = self.request.window(min(self.reach, len(self.data) // 5, most))[-1]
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

    def eligible(self, judged: Round) -> list[Score]:
        if self.request.hidden:
            return judged.of_kind(linear=False)
        keeping = [score for score in judged.contenders if score.candidate.traits.keeps_cycles]
        are_covered = len({channel for score in keeping for channel in score.channels}) == self.data.channels
        return keeping if self.data.periods.stated and are_covered else judged.contenders

    def _judged(self, trial: Trial, candidates: Sequence[Candidate], share: float) -> Round:
        climbs = self.on_all_cores(trial.climb, candidates, share)
        return Round(trial, [score for climb in climbs for score in climb], [climb[0] for climb in climbs])

    def refitted(self, refit: Callable[[Score], Member], chosen: list[Score], share: float) -> dict[Candidate, Member]:
        members = self.on_all_cores(refit, chosen, share)
        return {score.candidate: replace(member, progress=None) for score, member in zip(chosen, members)}

    def on_all_cores[Item, Done](self, job: Callable[[Item], Done], items: Sequence[Item], share: float) -> list[Done]:
        """Do jobs as `share` of the progress."""

        def run(item: Item) -> Done:
            done = job(item)
            self.advance(share / len(items))
            return done

        if not items:
            self.advance(share)
        return map_threads(run, items)


def _range(channel: Data) -> tuple[float, float]:
    """That of the values, if it is mostly slow change, and so only where they have been so far."""
    values = channel.latest()
    slow = np.var([part.mean() for part in np.array_split(values, min(_BLOCKS, len(values)))])
    if slow <= _WANDERING * values.var():
        return -np.inf, np.inf
    return float(np.nanmin(channel.values)), float(np.nanmax(channel.values))
