"""Wide networks: a large fixed hidden layer, with the output layer solved to full precision. For clean data."""

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from lagloop.forecasting.compact import Shape, centred, input_basis
from lagloop.forecasting.members import Member, bounds_of
from lagloop.forecasting.preparation import Data
from lagloop.learning.least_squares import folded
from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers


class WideLayer:
    """Least squares on random tanh units, with an exact penalty on the input gradient.

    Rows are folded into a triangular factor as they come, since normal equations would lose half the digits. More
    data and other penalties then cost little.
    """

    def __init__(self, data: Data, shape: Shape, steepness: float, random: np.random.Generator, rows: int) -> None:
        self.shape, self.lags, self.stride, self.used = shape, int(shape.lags[-1]), -(-len(data) // rows), 0
        windows = centred(data, shape).windows(self.lags, 1_500)[0]
        basis, (units,) = input_basis(windows, shape), shape.hidden
        directions = (
            random.standard_normal((units, basis.shape[1])) * steepness * np.exp(random.uniform(-0.7, 0.7, (units, 1)))
        )
        self.weights = directions @ basis.T
        # Each unit bends near some window of the data.
        self.biases = random.uniform(-1, 1, units) - (
            self.weights * windows[random.integers(len(windows), size=units)]
        ).sum(axis=1)
        size = units + len(shape.lags) + 1
        self.triangle = np.zeros((size + 1, size + 1), order="F")

        slopes = np.column_stack([self._units(windows)[1], np.ones((len(windows), len(shape.lags)))])
        gradients = np.vstack([self.weights, np.eye(self.lags)[shape.lags - 1]])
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

    def _take_new_rows(self, data: Data) -> None:
        rows = data.rows(self.lags)[:: self.stride]
        rows, self.used = rows[rows >= self.used], len(data)
        parts = np.array_split(rows, len(rows) // 2_000 + 1) if len(rows) else ()
        self.triangle = folded((self._table(data, part) for part in parts), self.triangle)
        self.count += len(rows)

    def _table(self, data: Data, rows: Integers) -> Floats:
        """Columns for the units, the skip path, the bias and the target."""
        windows, units = data.standard(data.bridged[rows[:, None] - np.arange(1, self.lags + 1)]), len(self.biases)
        table = np.empty((len(rows), len(self.triangle)), order="F")
        table[:, :units] = self._units(windows)[0]
        table[:, units:-2] = windows[:, self.shape.lags - 1]
        table[:, -2], table[:, -1] = not self.shape.odd, data.standard(data.values[rows])
        return table

    def member(self, data: Data, strength: float) -> Member:
        """The network for a strength of the penalty. `data` may have grown since the last call."""
        self._take_new_rows(data := centred(data, self.shape))
        size, units = len(self.triangle), len(self.biases)
        joined = lapack.dtpqrt(
            size, min(48, size), self.triangle, strength * np.sqrt(self.count) * self.penalty, overwrite_b=True
        )[0]
        solution = solve_triangular(joined[:-1, :-1], joined[:-1, -1], check_finite=False)
        error = float(np.linalg.norm(self.triangle @ np.append(solution, -1.0)) / np.sqrt(self.count))
        signs, skip = (1, -1)[: 1 + self.shape.odd], np.zeros(self.lags)
        skip[self.shape.lags - 1] = solution[units:-1]
        network = Network(
            [np.vstack([self.weights for _ in signs]), np.tile(solution[:units], len(signs))],
            biases=[np.concatenate([sign * self.biases for sign in signs]), solution[-1]],
            skip=skip,
            activation=["tanh", "linear"],
        )
        return Member("wide", network, data.centre, data.scale, error, bounds=bounds_of(data.standard(data.values)))
