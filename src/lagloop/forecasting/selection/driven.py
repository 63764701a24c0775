"""The search for a series with inputs.

What forecasts best from a measured history seldom simulates best, so each channel gets a blend for the early leads and
another for the late ones.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lagloop.forecasting.candidates import plants
from lagloop.forecasting.candidates.basis import Shape
from lagloop.forecasting.candidates.ensemble import Ensemble, Late, middle_of
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.candidates.plants import Plant
from lagloop.forecasting.selection.blending import blend
from lagloop.forecasting.selection.free_runs import FreeRuns, Simulated, blend_late, late_shares, size_of
from lagloop.forecasting.selection.record import FreeRun, Round, Score, Selection, Trial
from lagloop.forecasting.selection.search import Search
from lagloop.support.checks import Floats

_CUTS = (0.7,)
_ORIGINS, _MOST_STEPS = 100, 64  # for the early leads
_GLANCE, _AGREEING = 4, 3  # for a second opinion: its origins and leads, and the networks that it rests on
_CLEAR_USE, _LUCK = 0.1, 3.5  # in loss: the least gain, and that which luck gives over the root of the held-out rows
_SIMULATED_PER_CHANNEL = 6  # of the linear windows on what the inputs leave, besides the baselines
_BEST_WINDOWS = 2  # of the scouts, that larger networks are tried on
_WORTH_ENLARGING = 0.15  # in loss: how far the best scout may lie behind any other candidate
_NEAR_BEST = 0.7  # in loss, for a second window
_WORSE = 0.1  # in the logarithm of the error, for a refit to be undone
_REPEATED_OPTIMISM = 2.5  # held-out rows that repeat fitted ones say little of other inputs
_OPTIMISM = 1.1  # with one fold, the luck of the chosen cannot be measured


class DrivenSearch(Search):
    def run(self) -> list[Selection]:
        trial = self.trial(_CUTS, _ORIGINS, _MOST_STEPS)
        first, plan, runs = self.first_round(trial, 0.15), self.plan(trial), FreeRuns(self.data, trial.folds.cuts[0])
        networks = self.on_all_cores(lambda score: [runs.judge(score)], self._worth_simulating(first), 0.05)
        scouts = [one for proposed in plants.propose_scouts(plan) for one in self._on_scales(proposed)]
        networks += self._trained(trial, runs, [one for one in scouts if not one.is_retry], 0.15)
        is_promising = bool(self.request.hidden or self._best_scouts(networks))
        networks += self._trained(trial, runs, [one for one in scouts if one.is_retry and is_promising], 0.15)
        networks += self._trained(trial, runs, list(plants.propose(plan, self._best_scouts(networks))), 0.3)
        scores = first.contenders + [one.score for stages in networks if len(stages) > 1 for one in stages]
        judged = Round(trial, scores, scores)
        linear = [
            stages for stages in networks if stages[0].score.fits[0].is_linear and not _is_curved(stages[0].score)
        ]
        if self.request.hidden:
            networks = [stages for stages in networks if not stages[0].score.candidate.traits.linear]

        channels, is_repeat = range(self.data.channels), bool(self.data.repeat)
        early = [blend(trial, trial.of_channel(self.eligible(judged), channel)) for channel in channels]
        late = [blend_late(networks, channel, is_repeat) for channel in channels]
        simulated = {one.score.candidate: one for chosen, _ in late for one in chosen}
        wanted = {score.candidate for chosen, _ in early for score in chosen} | simulated.keys()

        def refit(score: Score) -> Member:
            if score.candidate not in simulated:
                return trial.refit(score)
            member = score.candidate.fitted(self.data, score.fits[-1])
            change = np.log(size_of(runs.later_misses(member)) / simulated[score.candidate].held_out).mean()
            return member if change <= _WORSE else score.fits[-1]

        refits = self.refitted(refit, [score for score in scores if score.candidate in wanted], 0.2)
        selections, optimism = [], _REPEATED_OPTIMISM if is_repeat else _OPTIMISM
        for channel in channels:
            chosen, weights = _joined(trial, early[channel], late[channel], channel)
            members = tuple(refits[score.candidate] for score in chosen)
            linear_error = _error_of(*blend_late(linear or networks, channel, is_repeat), channel)
            free_run = FreeRun(_error_of(*late[channel], channel), linear_error)
            ensemble = Ensemble(members, weights[0], median=True, channel=channel)
            selections.append(_with_late(Selection([judged], trial, chosen, ensemble, optimism, free_run), weights[1]))
        return selections

    def finds_use(self) -> bool:
        """Whether small networks simulate clearly better with the inputs than with the same ones out of step.

        It is a second opinion, for inputs that a quick predictor could make nothing of.
        """
        rolled = tuple(
            drive.with_table(np.roll(drive.table, len(drive.table) // 2, axis=0)) for drive in self.data.drives
        )
        losses = []
        for data in (self.data, replace(self.data, drives=rolled)):
            search = DrivenSearch(data, self.transforms, self.request, lambda _: None)
            trial = search.trial(_CUTS, _GLANCE, _GLANCE)
            shapes = ((one, one.shape) for one in plants.propose_scouts(search.plan(trial)))
            scouts = [
                one
                for one, shape in shapes
                if shape.hidden and not (shape.reading.slow or shape.on_changes or shape.straight)
            ]
            if not scouts:
                return False
            networks = search._trained(trial, FreeRuns(data, trial.folds.cuts[0]), scouts, 0.0)
            losses.append(sorted(min(map(Simulated.loss, stages)) for stages in networks)[:_AGREEING])
        return bool(np.mean(losses[1]) - np.mean(losses[0]) > max(_CLEAR_USE, _LUCK / np.sqrt(trial.folds.held_out)))

    def _worth_simulating(self, first: Round) -> list[Score]:
        kept = [one for one in first.contenders if one.candidate.traits.joint or one.candidate.traits.baseline]
        for channel in range(self.data.channels):
            own = [score for score in first.contenders if score not in kept and score.channels == (channel,)]
            kept += sorted(own, key=lambda score: score.standing)[:_SIMULATED_PER_CHANNEL]
        return kept

    def _on_scales(self, plant: Plant) -> list[Plant]:
        """Half of them are tried on the scale where a single channel's noise is most even."""
        is_moved = self.data.channels == 1 and sum(plant.seed[1:]) % 2
        return [replace(plant, transform=self.transforms[0][0]) if is_moved else plant]

    def _trained(self, trial: Trial, runs: FreeRuns, proposed: Sequence[Plant], share: float) -> list[list[Simulated]]:
        return self.on_all_cores(
            lambda one: [runs.judge(trial.judge(stage)) for stage in one.stages()], proposed, share
        )

    def _best_scouts(self, networks: list[list[Simulated]]) -> list[Plant]:
        """Those with hidden units that simulate best and that forecast best; none if others do clearly better."""
        every = [one for stages in networks for one in stages if len(one.held_out) == self.data.channels]
        curved = sorted((one for one in every if not one.score.candidate.traits.linear), key=Simulated.loss)
        if not curved or curved[0].loss() > min(map(Simulated.loss, every)) + _WORTH_ENLARGING:
            return []
        near = [one for one in curved if one.loss() < curved[0].loss() + _NEAR_BEST]
        ranked = [near[0], min(curved, key=lambda one: one.score.loss), *near]
        by_window: dict[Shape, Plant] = {}
        for plant in (one.score.candidate for one in ranked):
            if isinstance(plant, Plant):
                by_window.setdefault(plant.shape._replace(hidden=()), plant)
        return list(by_window.values())[:_BEST_WINDOWS]


def _is_curved(score: Score) -> bool:
    effect = score.fits[0].effect
    return effect is not None and bool(effect.hidden)


def _error_of(chosen: list[Simulated], weights: Floats, channel: int) -> float:
    misses = np.array([one.misses[:, one.score.channels.index(channel)] for one in chosen])
    return float(size_of(middle_of(misses, weights)))


def _joined(
    trial: Trial, early: tuple[list[Score], Floats], late: tuple[list[Simulated], Floats], channel: int
) -> tuple[list[Score], list[Floats]]:
    """The scores of both blends, the best simulator first, and each blend's weights for all of them."""
    late_scores = trial.of_channel([one.score for one in late[0]], channel)
    chosen = list({score.candidate: score for score in [*late_scores, *early[0]]}.values())
    blends = ({score.candidate: share for score, share in zip(*one)} for one in (early, (late_scores, late[1])))
    return chosen, [np.array([shares.get(score.candidate, 0.0) for score in chosen]) for shares in blends]


def _with_late(selection: Selection, weights: Floats) -> Selection:
    ensemble, paths = selection.ensemble, selection.held_out_paths(selection.tested_steps)
    forecasts = (ensemble._replace(weights=one).combined(paths)[..., None] for one in (ensemble.weights, weights))
    early, late = (selection.trial.misses(one, (ensemble.channel,))[..., 0] for one in forecasts)
    # Only linear windows on a long history can carry a season or a trend that the inputs do not show.
    may_stay = bool(ensemble.weights @ [member.is_exact for member in ensemble.members] > 0.5)
    ensemble = ensemble._replace(late=Late(weights, late_shares(early, late, may_stay)))
    # Hidden units that see the level know nothing of other levels.
    traits = [score.candidate.traits for score in selection.chosen]
    lowest, highest = float(np.nanmin(selection.data.values)), float(np.nanmax(selection.data.values))
    if weights @ [not (one.linear or one.follows_level) for one in traits] > 0.5 and lowest < highest:
        ensemble = ensemble._replace(lowest=lowest, highest=highest)
    return selection._replace(ensemble=ensemble)
