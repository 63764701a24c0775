"""Compact networks with every weight trained: quick probes for a rule, and thorough fits once one is found."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lagloop.dynamics.kalman import Noise
from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.candidates.shapes import Shape, Shaped, Survey, survey
from lagloop.forecasting.candidates.trainer import Trainer
from lagloop.forecasting.preparation.data import Data

import os
P = lambda k, d: eval(os.environ.get(k, "None")) or d
_PROBE_WINDOWS = ((0.3, 2), (0.8, 4), (2, 9))  # in oscillations, and at least so many lags
_PROBE_LAGS, _PROBE_INPUTS, _PROBE_ROWS = 200, 7, 1_500  # at most, which keeps it quick
_PROBE_UNITS = (2, 12)
_ROWS_PER_PROBE_UNIT, _FEWEST_PROBE_ROWS = 50, 40
_DECAYS = (0.0, 3.0, 1e3)  # for a size that the caller chose, which may be far too large for the data
_ROWS_PER_OSCILLATION, _TRAINING_ROWS = 200, (6_000, 12_000)  # more cost time and add little
_OPENING_ROWS = 1_600  # for the one-step fit that training on innovations starts from
_USUAL_RATIO, _USUAL_PERIOD, _HIGHEST_RATIO = 1e-3, 25, 0.3  # of process to observation noise, at that sampling
_FEWEST_NETWORKS = 3  # their spread gives the horizon


@dataclass(frozen=True)
class Probe(Shaped):
    """y(t) = v tanh(W x + b) + s x + c for the window x, fitted briefly to one-step errors.

    The weight decay maximises the evidence (MacKay, 1992), but is at least `least_decay`.
    """

    seed: tuple[int, ...]
    least_decay: float = 0.0

    def fit(self, data: Data, earlier: Member | None) -> Member:
        if earlier:
            trainer: Trainer = copy.deepcopy(earlier.progress)
        else:
            trainer = Trainer(data, self.shape, np.random.default_rng(self.seed), _PROBE_ROWS, self.least_decay)
        trainer.fit_steps(data, 1 if earlier else 3, _PROBE_ROWS)
        return trainer.member(data)


class Recipe(NamedTuple):
    """`ratio` is process over observation variance. If it is only an `opening` one, the likeliest follows it."""

    rows: int
    ratio: float
    opening: bool
    penalty: float


@dataclass(frozen=True)
class Compact(Shaped):
    """The probe's equation, or a deeper one, fitted to the innovations of an extended Kalman filter.

    This is the prediction-error method (Ljung, System Identification, 1999), which noise in the window does not bias.
    Forecasts start from the `filtered` window, or on clean data perhaps from the values as they are.
    """

    recipe: Recipe
    seed: tuple[int, ...]
    filtered: bool = True
    rounds: int = 4

    def neighbours(self) -> tuple[Candidate, ...]:
        return () if self.recipe.opening else (replace(self, filtered=not self.filtered),)

    def fit(self, data: Data, earlier: Member | None) -> Member:
        if earlier:
            trainer = self._trained(copy.deepcopy(earlier.progress), data, P("RR", 6))
        else:
            trainer = data.derived(replace(self, filtered=True), lambda: self._trained(self._opened(data), data, self.rounds))
        member = trainer.member(data)
        return member if self.filtered else replace(member, noise=Noise())

    def _opened(self, data: Data) -> Trainer:
        """A filter that trusts the data more is kinder to a rough first fit."""
        trainer = Trainer(data, self.shape, np.random.default_rng(self.seed), self.recipe.rows)
        trainer.fit_steps(data, 2, _OPENING_ROWS)
        trainer.fit_innovations(data, 2, min(10 * self.recipe.ratio, 1.0), self.recipe.penalty)
        return trainer

    def _trained(self, trainer: Trainer, data: Data, rounds: int) -> Trainer:
        trainer.fit_innovations(data, rounds, None if self.recipe.opening else self.recipe.ratio, self.recipe.penalty)
        return trainer


def propose_probes(plan: Plan) -> Iterator[Candidate]:
    request = plan.request
    if request.hidden == ():
        return
    wanted = (max(round(share * plan.data.scales.period), least) for share, least in _PROBE_WINDOWS)
    windows = sorted({request.window(min(length, plan.reach, _PROBE_LAGS)) for length in wanted})
    for index, lags in enumerate(windows):
        rows = len(plan.data.rows(lags[-1]))
        if rows >= _FEWEST_PROBE_ROWS or request.hidden:
            hidden = request.hidden or (int(np.clip(rows // _ROWS_PER_PROBE_UNIT, *_PROBE_UNITS)),)
            shape = Shape(lags, _PROBE_INPUTS, max(lags[-1] / 2, 3), hidden)
            yield from (
                Probe(shape, (request.seed, 0, index), decay) for decay in (_DECAYS if request.hidden else (0.0,))
            )


def propose_scouts(plan: Plan) -> Iterator[Candidate]:
    found = survey(plan)
    if not found.suits_wide:
        for shape in found.scouted(P("SW", (1.1, 2.5)), *P("SS", (9, 11, 11))):
            yield Compact(shape, _recipe(found), (plan.request.seed, 3), rounds=P("SR", 1))


def propose(plan: Plan) -> Iterator[Candidate]:
    found = survey(plan)
    for index, shape in enumerate(_shapes(found)):
        yield Compact(shape, _recipe(found), (plan.request.seed, 1, index))


def _recipe(found: Survey) -> Recipe:
    period, few = found.plan.data.scales.period, found.is_short
    rows = int(np.clip(_ROWS_PER_OSCILLATION * period, *_TRAINING_ROWS) * found.plan.request.effort)
    # The more finely a flow is sampled, the more of each innovation is noise rather than news.
    ratio = min(_USUAL_RATIO * (_USUAL_PERIOD / period) ** (4 if few else 2), _HIGHEST_RATIO)
    # The likelihood finds the ratio only where there is real noise, and enough data. Few rows need a firm penalty.
    if few:
        return Recipe(rows, ratio * P("FR", 1), opening=False, penalty=P("FP", 1.0))
    return Recipe(rows, ratio, opening=not found.is_clean, penalty=0.25 if found.is_clean else 0.4)


def _shapes(found: Survey) -> list[Shape]:
    """Each is a share of the usual window, a number of inputs, and the widths."""
    effort = found.plan.request.effort
    size = np.sqrt(effort)
    if found.is_short:
        width = np.sqrt(found.rows / P("FW", 22))  # about two rows for each weight of a deep network
        cycle = [found.shape(share, inputs, *(width * one for one in widths), memory=memory) for share, memory, inputs, *widths in P("FS", [(1.7,.5,16,1,1),(1,1/3,8,2),(1.7,.5,16,1.3),(1.7,.5,16,1,1),(1.7,.5,16,1,1),(2.3,.5,16,1,1),(1.7,.5,16,1,1),(1.7,.5,16,1,1)])]
        count = np.clip((found.rows / 150) ** 2, _FEWEST_NETWORKS, 6 if found.is_clean else 28) * effort
    elif found.suits_wide:
        return [found.shape(*one) for one in P("CC", [])]
    else:
        cycle = [found.shape(share, inputs, *(size * width for width in widths)) for share, inputs, *widths in P("CS", [(1, 9, 16, 14), (1.25, 10, 14, 14), (0.85, 8, 34)])]
        count = len(cycle) * size
    return [cycle[index % len(cycle)] for index in range(max(round(count), _FEWEST_NETWORKS))]
