"""Wide networks: a large fixed hidden layer, with the output layer solved to full precision. For clean data."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits, columns_of
from lagloop.forecasting.candidates.member import Member, bounds_of
from lagloop.forecasting.candidates.shapes import Shape, centred, input_basis, survey
from lagloop.forecasting.preparation.data import Data
from lagloop.learning.least_squares import folded
from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers

_LAYERS = ((0.55, 5, 0.35), (0.75, 6, 0.6), (0.65, 5, 0.8))  # share of the usual window, inputs, steepness
_PENALTIES = (3e-3, 7e-4, 1.5e-4, 3e-5, 5e-6, 7e-7, 1e-7, 1e-8)
_EASING_COST = 0.1  # in loss: too little penalty makes the closed loop unstable, so easing it must clearly help
_UNITS = 800
_ROWS_PER_UNIT = 3
_MOST_ROWS = 10_000
_SAMPLED_ROWS = 1_500  # that place the units and measure their slopes
_STEEPNESS_SPREAD = 0.7  # in its logarithm, so that there are units for both broad and fine structure
_PIECE = 2_000  # rows folded in at once


@dataclass(frozen=True)
class Wide(Candidate):
    """y(t) = v tanh(W x + b) + s x + c for the window x, with W and b random and fixed (Huang, Zhu and Siew, 2006).

    The rest minimises the square error plus the squared input gradient times the square of a penalty, which is what
    jitter of that size on the inputs would add (Bishop, 1995).
    """

    shape: Shape
    steepness: float
    rows: int
    seed: tuple[int, ...]
    easing: int = len(_PENALTIES) // 2

    @property
    def traits(self) -> Traits:
        return Traits(linear=False, lags=self.shape.lags[-1])

    def neighbours(self) -> tuple[Candidate, ...]:
        steps = (step for step in (1, -1) if 0 <= self.easing + step < len(_PENALTIES))
        return tuple(
            replace(
                self, easing=self.easing + step, head_start=-_EASING_COST * (self.easing + step - len(_PENALTIES) // 2)
            )
            for step in steps
        )

    def fit(self, data: Data, earlier: Member | None) -> Member:
        def fresh() -> WideLayer:
            return WideLayer(data, self.shape, self.steepness, np.random.default_rng(self.seed), self.rows).given(data)

        layer: WideLayer = (
            earlier.progress.given(data)
            if earlier
            else data.derived((self.shape, self.steepness, self.rows, self.seed), fresh)
        )
        return layer.member(data, _PENALTIES[self.easing])


def propose(plan: Plan) -> Iterator[Candidate]:
    found, request = survey(plan), plan.request
    if found.is_clean and request.hidden is None:
        units = min(_UNITS * np.sqrt(request.effort), found.rows / _ROWS_PER_UNIT)
        for index, (share, inputs, steepness) in enumerate(_LAYERS):
            yield Wide(
                found.shape(share, inputs, units), steepness, int(_MOST_ROWS * request.effort), (request.seed, 2, index)
            )


class WideLayer:
    """Least squares on random tanh units, with an exact penalty on the input gradient.

    Rows are folded into a triangular factor as they come, since normal equations would lose half the digits. More
    data and other penalties then cost little.
    """

    def __init__(self, data: Data, shape: Shape, steepness: float, random: np.random.Generator, rows: int) -> None:
        self.shape, self.lags, self.stride, self.used = shape, shape.lags[-1], -(-len(data) // rows), 0
        windows = centred(data, shape).windows(self.lags, _SAMPLED_ROWS)[0]
        basis, (units,) = input_basis(windows, shape), shape.hidden
        directions = (
            random.standard_normal((units, basis.shape[1]))
            * steepness
            * np.exp(random.uniform(-_STEEPNESS_SPREAD, _STEEPNESS_SPREAD, (units, 1)))
        )
        self.weights = directions @ basis.T
        # Each unit bends near some window of the data.
        self.biases = random.uniform(-1, 1, units) - (
            self.weights * windows[random.integers(len(windows), size=units)]
        ).sum(axis=1)
        size = units + len(shape.lags) + 1
        self.triangle = np.zeros((size + 1, size + 1), order="F")

        slopes = np.column_stack([self._units(windows)[1], np.ones((len(windows), len(shape.lags)))])
        gradients = np.vstack([self.weights, np.eye(self.lags)[columns_of(shape.lags)]])
        penalty = (slopes.T @ slopes) * (gradients @ gradients.T) / len(windows)
        penalty.flat[::size] += 1e-11 * penalty.diagonal().mean()
        self.penalty = np.zeros_like(self.triangle)
        self.penalty[:-2, :-2], self.penalty[-2, -2] = cholesky(penalty, check_finite=False), 1e-6
        self.count = 0

    def _units(self, windows: Floats) -> tuple[Floats, Floats]:
        """Values and slopes. An odd network has its units in mirror pairs, which share an output weight."""
        layer, fields = (
            Network([np.zeros((len(self.biases), 1)), np.ones(len(self.biases))], activation=["tanh", "linear"]),
            windows @ self.weights.T,
        )
        halves = [
            evaluate_fields(layer, fields + sign * self.biases, deltas=False).values[0]
            for sign in (1, -1)[: 1 + self.shape.odd]
        ]
        return sum(halves), len(halves) - sum(half * half for half in halves)  # type: ignore[return-value]

    def given(self, data: Data) -> "WideLayer":
        """A copy that has also seen the rows by which the data have grown."""
        data = centred(data, self.shape)
        rows = data.rows(self.lags)[:: self.stride]
        rows = rows[rows >= self.used]
        parts = np.array_split(rows, len(rows) // _PIECE + 1) if len(rows) else ()
        grown = copy.copy(self)
        grown.triangle = folded((self._table(data, part) for part in parts), self.triangle.copy(order="F"))
        grown.count += len(rows)
        grown.used = len(data)
        return grown

    def _table(self, data: Data, rows: Integers) -> Floats:
        """Columns for the units, the skip path, the bias and the target."""
        windows, units = data.standard(data.bridged[rows[:, None] - np.arange(1, self.lags + 1)]), len(self.biases)
        table = np.empty((len(rows), len(self.triangle)), order="F")
        table[:, :units] = self._units(windows)[0]
        table[:, units:-2] = windows[:, columns_of(self.shape.lags)]
        table[:, -2], table[:, -1] = not self.shape.odd, data.standard(data.values[rows])
        return table

    def member(self, data: Data, strength: float) -> Member:
        """The network for a strength of the penalty."""
        data = centred(data, self.shape)
        size, units = len(self.triangle), len(self.biases)
        joined = lapack.dtpqrt(
            size, min(48, size), self.triangle, strength * np.sqrt(self.count) * self.penalty, overwrite_b=True
        )[0]
        solution = solve_triangular(joined[:-1, :-1], joined[:-1, -1], check_finite=False)
        error = float(np.linalg.norm(self.triangle @ np.append(solution, -1.0)) / np.sqrt(self.count))
        signs, skip = (1, -1)[: 1 + self.shape.odd], np.zeros(self.lags)
        skip[columns_of(self.shape.lags)] = solution[units:-1]
        network = Network(
            [np.vstack([self.weights for _ in signs]), np.tile(solution[:units], len(signs))],
            biases=[np.concatenate([sign * self.biases for sign in signs]), solution[-1]],
            skip=skip,
            activation=["tanh", "linear"],
            bounds=bounds_of(data),
        )
        return Member("wide", network, data.centre, data.scale, error, progress=self)
