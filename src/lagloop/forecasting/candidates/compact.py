"""Compact networks with every weight trained: quick probes for a rule, and thorough fits once one is found."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.basis import Shape
from lagloop.forecasting.candidates.candidate import Candidate, Plan
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.candidates.shapes import Layout, Shaped, Survey, probe_shapes, survey
from lagloop.forecasting.candidates.trainer import Trainer
from lagloop.forecasting.preparation.data import Data

_PROBE_ROWS = 1_500  # at most, which keeps it quick
_PROBE_UNITS, _ROWS_PER_PROBE_UNIT = (2, 12), 50
_DECAYS = (0.0, 3.0, 1e3)  # for a size that the caller chose, which may be far too large for the data
_ROWS_PER_OSCILLATION, _TRAINING_ROWS = 200, (6_000, 12_000)  # more cost time and add little
_OPENING_ROWS = 1_600  # for the one-step fit that training on innovations starts from
_USUAL_RATIO, _USUAL_PERIOD, _HIGHEST_RATIO = 1e-3, 25, 0.3  # of process to observation noise, at that sampling
_CLEAN_PENALTY, _NOISY_PENALTY, _SHORT_PENALTY = 0.25, 0.4, 1.0  # few rows leave most to the gradient penalty
_REFIT_ROUNDS = 6
_FEWEST_NETWORKS = 3  # their spread gives the horizon

_JOINT_SCOUT_VALUES = 4_000
_JOINT_WIDTH = 0.7  # a rule is simpler from several channels, and each costs as many rows again
_SCOUT_WINDOWS, _SCOUT = (1.1, 2.5), Layout((11, 11), components=9)
_LAYOUTS = (
    Layout((16, 14), components=9),
    Layout((14, 14), components=10, share=1.25),
    Layout((34,), components=8, share=0.85),
)

# A short record gets many small networks with long windows, whose widths are in units that grow with the rows.
_DEEP = Layout((1, 1), components=16, share=1.7, memory=0.5)
_SHALLOW = (Layout((2,), components=8), _DEEP._replace(widths=(1.3,)))
_SHORT_LAYOUTS = (_DEEP, *_SHALLOW, _DEEP, _DEEP, _DEEP._replace(share=2.3), _DEEP, _DEEP)
_ROWS_PER_SQUARED_WIDTH = 22  # which leaves a deep network about five rows for each weight
_ROWS_FOR_A_NETWORK, _MOST_NETWORKS, _MOST_CLEAN_NETWORKS = 150, 28, 6


@dataclass(frozen=True)
class Probe(Shaped):
    """y(t) = v tanh(W x + b) + s x + c for the window x, fitted briefly to one-step errors.

    The weight decay maximises the evidence (MacKay, 1992), but is at least `least_decay`.
    """

    seed: tuple[int, ...]
    least_decay: float = 0.0

    def fit(self, data: Data, earlier: Member | None) -> Member:
        rows = _PROBE_ROWS // min(data.channels, 3)
        if earlier:
            trainer: Trainer = copy.deepcopy(earlier.progress)
        else:
            trainer = Trainer(data, self.shape, np.random.default_rng(self.seed), rows, self.least_decay)
        trainer.fit_steps(data, 1 if earlier else 3, rows)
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
            trainer = self._trained(copy.deepcopy(earlier.progress), data, _REFIT_ROUNDS // min(data.channels, 2))
        else:
            trainer = data.derived(
                replace(self, filtered=True), lambda: self._trained(self._opened(data), data, self.rounds)
            )
        member = trainer.member(data)
        return member if self.filtered else replace(member, noise=member.noise._replace(process=0.0, observation=0.0))

    def _opened(self, data: Data) -> Trainer:
        """A filter that trusts the data more is kinder to a rough first fit."""
        trainer = Trainer(data, self.shape, np.random.default_rng(self.seed), self.recipe.rows)
        trainer.fit_steps(data, 2, _OPENING_ROWS // min(data.channels, 2))
        trainer.fit_innovations(data, 2, min(10 * self.recipe.ratio, 1.0), self.recipe.penalty)
        return trainer

    def _trained(self, trainer: Trainer, data: Data, rounds: int) -> Trainer:
        trainer.fit_innovations(data, rounds, None if self.recipe.opening else self.recipe.ratio, self.recipe.penalty)
        return trainer


def propose_probes(plan: Plan) -> Iterator[Candidate]:
    request = plan.request
    for index, shape in enumerate(probe_shapes(plan) if plan.can_train else ()):
        units = int(np.clip(len(plan.data.rows(shape.lags[-1])) // _ROWS_PER_PROBE_UNIT, *_PROBE_UNITS))
        for decay in _DECAYS if request.hidden else (0.0,):
            yield Probe(shape._replace(hidden=request.hidden or (units,)), (request.seed, 0, index), decay)


def propose_scouts(plan: Plan) -> Iterator[Candidate]:
    found = survey(plan)
    if not found.suits_wide:
        for shape in found.scouted(_SCOUT_WINDOWS, _SCOUT):
            recipe = _recipe(found)
            rows = recipe.rows if plan.data.channels == 1 else _JOINT_SCOUT_VALUES // plan.data.channels
            yield Compact(shape, recipe._replace(rows=rows), (plan.request.seed, 3), rounds=1)


def propose(plan: Plan) -> Iterator[Candidate]:
    found = survey(plan)
    for index, shape in enumerate(_shapes(found)):
        yield Compact(shape, _recipe(found), (plan.request.seed, 1, index))


def _recipe(found: Survey) -> Recipe:
    period = found.plan.data.scales.period
    rows = int(np.clip(_ROWS_PER_OSCILLATION * period, *_TRAINING_ROWS) * found.plan.request.effort)
    rows //= found.plan.data.channels
    # The more finely a flow is sampled, the more of each innovation is noise rather than news.
    ratio = min(_USUAL_RATIO * (_USUAL_PERIOD / period) ** (4 if found.is_short else 2), _HIGHEST_RATIO)
    penalty = _SHORT_PENALTY if found.is_short else _CLEAN_PENALTY if found.is_clean else _NOISY_PENALTY
    # The likelihood finds the ratio only where there is real noise, and enough data.
    return Recipe(rows, ratio, opening=not (found.is_short or found.is_clean), penalty=penalty)


def _shapes(found: Survey) -> list[Shape]:
    effort = found.plan.request.effort
    layouts: tuple[Layout, ...]
    if found.is_short and found.plan.can_train:
        layouts, unit = _SHORT_LAYOUTS, np.sqrt(found.rows / _ROWS_PER_SQUARED_WIDTH)
        most = _MOST_CLEAN_NETWORKS if found.is_clean else _MOST_NETWORKS
        count = effort * np.clip((found.rows / _ROWS_FOR_A_NETWORK) ** 2, _FEWEST_NETWORKS, most)
    elif found.suits_wide:
        return []
    else:
        layouts, unit, count = _LAYOUTS, np.sqrt(effort), len(_LAYOUTS) * np.sqrt(effort)
        unit *= 1.0 if found.plan.data.channels == 1 else _JOINT_WIDTH
    shapes = (found.shape(layout, unit) for layout in cycle(layouts))
    return list(islice(shapes, max(round(count), _FEWEST_NETWORKS)))
