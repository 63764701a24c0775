"""The part of a series that follows from its inputs alone, for linear windows to forecast the rest.

This is regression with autoregressive errors (Cochrane and Orcutt, 1949), in which the regression is a wide network.
"""

from typing import NamedTuple

import numpy as np

from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.regression import FOLDS, Ridge
from lagloop.forecasting.preparation.summaries import Summaries, summaries_of
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers

_MOST_ROWS = 16_000
_MEMORIES, _VALUES_PER_MEMORY = (4.0, 16.0, 64.0), 40  # in steps: of the fading means of each input
_RECENT_LAGS = 2
_MOST_UNITS, _ROWS_PER_UNIT = 900, 8
_STEEPNESS, _BENDS = 1.1, 1.5  # of a unit, for inputs of size 1; and how far from their mean it may bend
_MOST_PERSISTENCE = (0.9, 0.45)  # of errors, over a step and a season; at 1, nothing would be learned of levels
_FEWEST_SEASONS = 3
_LINEAR_PENALTIES = (1e-3, 3.0)
_PENALTIES = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1)
_AS_GOOD = 1.04  # times the least square error. The smoothest fit within it is taken.


class Effect(NamedTuple):
    """It may be `curved` if held-out rows support that."""

    curved: bool
    seed: int

    def taken_from(self, data: Data) -> tuple[Data, Network, Summaries]:
        """What is left of one channel, by a network that reads summaries of its inputs."""

        def fit() -> tuple[Data, Network, Summaries]:
            memories = np.array([memory for memory in _MEMORIES if _VALUES_PER_MEMORY * memory <= len(data)])
            summaries = summaries_of(data.delays, np.ones(_RECENT_LAGS), memories, round(3 * memories.max(initial=0)))
            summarised = data.summarised(summaries)
            network = _fitted(summarised, self.curved, np.random.default_rng(self.seed))
            return summarised.less(network), network, summaries

        return data.derived(self, fit)


def _fitted(data: Data, curved: bool, random: np.random.Generator) -> Network:
    rows, count = np.flatnonzero(np.isfinite(data.values))[-_MOST_ROWS:], len(data.delays)
    read = data.inputs_at(rows, data.window(1))
    units = min(len(rows) // _ROWS_PER_UNIT, _MOST_UNITS) * curved
    directions = random.normal(0.0, _STEEPNESS / np.sqrt(read.var(axis=0).sum() + 1e-300), (units, count))
    bends = random.uniform(-_BENDS, _BENDS, units)
    table = np.column_stack(
        [np.ones(len(rows)), read, np.tanh(read @ directions.T + bends), data.standard(data.values[rows])]
    )

    seasons = data.periods.seasons_within(len(rows) // _FEWEST_SEASONS) or (data.scales.season,)
    for lag, most in zip((1, round(seasons[0])), _MOST_PERSISTENCE):
        table = _less_carried(table, count + 1, rows, data.ages[rows], lag, most) if lag else table
    ridge = Ridge(table[:, :-1], table[:, -1], FOLDS)  # long blocks, since the future too lies far from the rest

    def error(penalties: Floats) -> float:
        return float(ridge.held_out(penalties).sum())

    straight = min((np.append(0.0, np.full(count, penalty)) for penalty in _LINEAR_PENALTIES), key=error)
    options = [straight, *(np.append(straight, np.full(units, penalty)) for penalty in _PENALTIES if units)]
    held_out = np.array(list(map(error, options)))
    best = options[int(np.argmax(held_out <= _AS_GOOD * held_out.min()))]
    weights = data.scale * ridge.weights(best)
    skip = np.append(0.0, weights[1 : count + 1])  # column 0 is the last value, which it does not read
    if best is straight:
        return Network(skip, biases=weights[0], activation="linear", inputs=count)
    layers = [np.pad(directions, ((0, 0), (1, 0))), weights[count + 1 :]]
    return Network(layers, biases=[bends, weights[0]], skip=skip, activation=["tanh", "linear"], inputs=count)


def _less_carried(table: Floats, linear: int, rows: Integers, ages: Integers, lag: int, most: float) -> Floats:
    """Each row less what its error carries on from the one `lag` steps before, by a fit of the `linear` first columns.

    The linear windows will foresee that part, so the effect should spend nothing on it.
    """
    weights = Ridge(table[:, :linear], table[:, -1]).weights(np.full(linear, _LINEAR_PENALTIES[0]))
    errors = table[:, -1] - table[:, :linear] @ weights
    before = np.minimum(np.searchsorted(rows, rows - lag), len(rows) - 1)
    has_one = (rows[before] == rows - lag) & (ages >= lag)
    persistence = np.clip(errors[has_one] @ errors[before[has_one]] / (errors @ errors + 1e-300), 0.0, most)
    return np.asarray(
        np.where(has_one[:, None], table - persistence * table[before], np.sqrt(1 - persistence**2) * table)
    )
