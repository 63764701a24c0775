"""The papers' own perceptrons, which act on the values as they are."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.learning.batch import learn_batch, noise_level
from lagloop.learning.least_squares import Problem
from lagloop.network.network import Network

_LARGEST = (0.3, 1.05)  # value of a series that such a network, with a little noise, could have made nonlinearly
_MOST_LAGS = 64
_MOST_ROWS = 10_000


@dataclass(frozen=True)
class Perceptron(Candidate):
    """y(t) = f(sum of w[k] y(t - k)), by the batch rule (Freking, Kinzel and Kanter, 2002)."""

    lags: int
    activation: str

    @property
    def traits(self) -> Traits:
        return Traits(linear=False, lags=self.lags, joint=True)

    def fit(self, data: Data, earlier: Member | None) -> Member:
        problem = Problem(*data.in_units(0.0, 1.0).windows(self.lags, _MOST_ROWS))
        start = Network(np.zeros(self.lags), activation=self.activation)
        fitted = learn_batch(start, problem, 0, np.random.default_rng(0))
        return Member("perceptron", fitted, 0.0, 1.0, noise_level(fitted, problem))


def propose(plan: Plan) -> Iterator[Candidate]:
    fixed = plan.request.lags
    in_range = _LARGEST[0] < np.nanmax(np.abs(plan.data.values)) < _LARGEST[1]
    if plan.data.is_plain and in_range and not plan.request.hidden and (not fixed or len(fixed) == fixed[-1]):
        lags = len(fixed) if fixed else min(plan.reach // 2 + 1, _MOST_LAGS)
        if len(plan.data.rows(lags)):
            yield from (Perceptron(lags, activation) for activation in ("tanh", "sin"))
