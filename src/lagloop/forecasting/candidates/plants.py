"""Driven networks with every weight trained, ever nearer to their free run."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.basis import Reading, Shape
from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.candidates.trainer import FIRST_SPREAD, Trainer
from lagloop.forecasting.preparation.data import Data

# Each gain, with its iterations. A gain of 1 is the one-step fit, and 0 the free run.
_STAGES = ((1.0, 9), (0.3, 6), (0.1, 6), (0.02, 9), (0.0, 9))
_TOLERANCE, _FINE_TOLERANCE = 2e-3, 1e-3
_REFIT_ITERATIONS, _LINEAR_ITERATIONS = 6, 3


class _Kind(NamedTuple):
    """A window: the output's lags, and each input's recent values. A `slow` one remembers inputs for much longer."""

    lags: int
    recent: int
    slow: bool = False
    on_changes: bool = False
    straight: bool = False


_WINDOWS = (
    _Kind(2, 3),
    _Kind(4, 5),
    _Kind(8, 9),
    _Kind(16, 17),
    _Kind(3, 14),
    _Kind(6, 40),
    _Kind(1, 3, slow=True),
    _Kind(2, 4, slow=True),
    _Kind(4, 8, slow=True),
    _Kind(2, 2, on_changes=True),
    _Kind(4, 5, on_changes=True),
    _Kind(2, 2, on_changes=True, straight=True),
    _Kind(3, 4, straight=True),
)
_VALUES_PER_SLOW_LAG, _MOST_SLOW_LAGS = 6, 600
_ROWS_PER_COLUMN = 4
_COMPONENTS, _COMPONENTS_PER_SOURCE, _LINEAR_COMPONENTS = 16, 3, 80
_SCOUT_VALUES, _SCOUT_UNITS = 5_000, 8
_ROWS_PER_SQUARED_WIDTH = 36
_STEEP_SPREAD = 2.0
_SHORT_VALUES, _MOST_SEEDS = 3_000, 4  # so few values are quick to fit, and which network does best is mostly luck

_LONG_ROWS = 2_000  # from which larger networks pay
_LARGE_VALUES, _LARGE_ITERATIONS = 12_000, 90
_LARGE_WHITENING, _MORE_COMPONENTS = 0.45, 8
_LARGE_WIDTHS = ((16,), (11, 7), (14,), (12, 8))
_FULL_SIZE_ROWS = 20_000
_REFIT_VALUES = 25_000


@dataclass(frozen=True)
class Plant(Candidate):
    """y(t) = v tanh(W z + b) + s z + c, for components z of the window and the inputs, trained up to a `stage`.

    This is the prediction-error method with a fixed gain, which becomes the output-error method as the gain falls
    (Ljung, System Identification, 1999). The last stage goes on for `polish` more iterations.
    """

    shape: Shape
    rows: int
    spread: float
    seed: tuple[int, ...]
    stage: int = 0
    polish: int = 0
    is_retry: bool = False  # an earlier scout has the same window

    @property
    def traits(self) -> Traits:
        shape = self.shape
        return Traits(linear=not shape.hidden, follows_level=shape.on_changes, lags=shape.lags[-1], joint=True)

    def stages(self) -> list[Plant]:
        return [replace(self, stage=stage) for stage in range(len(_STAGES))]

    def fit(self, data: Data, earlier: Member | None) -> Member:
        if earlier is None:
            return self._trained(data).member(data)
        trainer: Trainer = copy.deepcopy(earlier.progress)
        trainer.rows = max(trainer.rows, _REFIT_VALUES // data.channels)
        iterations = _REFIT_ITERATIONS + self.polish // 6 if self.shape.hidden else _LINEAR_ITERATIONS
        trainer.fit_at_gain(data, _STAGES[self.stage][0], iterations, _TOLERANCE)
        return trainer.member(data)

    def _trained(self, data: Data) -> Trainer:
        def train() -> Trainer:
            if self.stage:
                trainer = copy.deepcopy(replace(self, stage=self.stage - 1)._trained(data))
            else:
                trainer = Trainer(data, self.shape, np.random.default_rng(self.seed), self.rows, spread=self.spread)
            gain, iterations = _STAGES[self.stage]
            iterations = iterations + self.polish * (gain == 0) if self.shape.hidden else _LINEAR_ITERATIONS
            trainer.fit_at_gain(data, gain, iterations, _FINE_TOLERANCE if self.polish else _TOLERANCE)
            return trainer

        return data.derived(self, train)


def propose_scouts(plan: Plan) -> Iterator[Plant]:
    """Small networks and linear ones, on windows of many kinds."""
    if not plan.can_train:
        return
    data, request = plan.data, plan.request
    known = len(data.rows(1))
    rows = min(known, _SCOUT_VALUES // data.channels)
    with_memory = sum(delay is not None for delay in data.delays)
    width = int(np.clip(np.sqrt(rows * data.channels / _ROWS_PER_SQUARED_WIDTH), 2, _SCOUT_UNITS))
    count = round(np.clip(_SHORT_VALUES / (rows * data.channels), 1, _MOST_SEEDS) * np.sqrt(request.effort))
    count = _MOST_SEEDS if data.repeat else count
    kinds = [
        (width, FIRST_SPREAD),
        (max(width // 2, 2), _STEEP_SPREAD),
        (width, _STEEP_SPREAD),
        (max(width // 2, 2), FIRST_SPREAD),
    ]
    components = max(_COMPONENTS, _COMPONENTS_PER_SOURCE * (data.channels + with_memory))
    shapes: list[Shape] = []
    for length, recent, is_slow, on_changes, straight in _WINDOWS:
        if is_slow and data.repeat:  # it could learn the experiment by heart, and held-out rows would not show that
            continue
        lags, slow = request.window(length), min(known // _VALUES_PER_SLOW_LAG, _MOST_SLOW_LAGS) * is_slow
        reading = Reading(recent, slow * (slow > 6 * recent)) if with_memory else Reading(1)
        columns = len(lags) * data.channels + recent * with_memory + len(data.delays) - with_memory
        can_differ = len(lags) == lags[-1] > 1
        if (columns * _ROWS_PER_COLUMN <= known and lags[-1] <= plan.reach) or not shapes:
            shapes.append(Shape(lags, components, np.inf, (), None, reading, on_changes and can_differ, straight))
    for index, shape in enumerate(dict.fromkeys(shapes)):
        if not request.hidden and not shape.straight:
            yield Plant(shape._replace(components=_LINEAR_COMPONENTS // data.channels + components), rows, 0.0, (0,))
        for seed, (units, spread) in enumerate(islice(cycle(kinds), max(count, 1) * (request.hidden != ()))):
            curved = shape._replace(hidden=request.hidden or (units,))
            yield Plant(curved, rows, spread, (request.seed, 5, index, seed), is_retry=seed > 0 and not data.repeat)


def propose(plan: Plan, scouts: Sequence[Plant]) -> Iterator[Plant]:
    """Larger networks on the windows of the best `scouts`, if the record is long enough to train them."""
    data, request = plan.data, plan.request
    known = len(data.rows(1))
    if known < _LONG_ROWS or data.repeat:
        return
    size = min(known / _FULL_SIZE_ROWS, 1.0) * request.effort
    rows = min(known, int(_LARGE_VALUES * request.effort) // data.channels)
    for index, (widths, scout) in enumerate(zip(_LARGE_WIDTHS * (1 + (size >= 1)), cycle(scouts))):
        hidden = request.hidden or tuple(round(width * max(size, 0.1) ** 0.15) for width in widths)
        components = scout.shape.components + round(_MORE_COMPONENTS * min(size, 1.0))
        whitening = scout.shape.whitening + (_LARGE_WHITENING - scout.shape.whitening) * min(size, 1.0)
        shape = scout.shape._replace(hidden=hidden, components=components, whitening=whitening)
        polish = round(_LARGE_ITERATIONS * size) + 1
        yield Plant(shape, rows, FIRST_SPREAD, (request.seed, 6, index), polish=polish, transform=scout.transform)
