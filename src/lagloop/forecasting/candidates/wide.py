"""Wide networks: a large fixed hidden layer, with the output layer solved to full precision.

They are for clean data, and for many channels, which all share one factorisation.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from lagloop.dynamics.kalman import Noise
from lagloop.forecasting.candidates.basis import Shape, basis_of
from lagloop.forecasting.candidates.candidate import Candidate, Plan, columns_of
from lagloop.forecasting.candidates.member import Member, bounds_of, shares_of
from lagloop.forecasting.candidates.shapes import Layout, Shaped, centred, probe_shapes, survey
from lagloop.forecasting.preparation.data import Data
from lagloop.learning.least_squares import folded
from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers

_PROBE_UNITS, _ROWS_PER_PROBE_UNIT = 120, 10
_SCOUT_WINDOWS, _SCOUT_UNITS, _SCOUT_COMPONENTS, _SCOUT_STEEPNESS = (1.2, 0.7, 2.6), 450, 9, 0.6
# With their steepness. On clean data the number of units is what limits a forecast, and it costs its square.
_LAYOUTS = (
    (Layout((1_200,), components=9), 0.6),
    (Layout((800,), components=9, share=1.5, memory=0.2), 0.8),
    (Layout((600,), components=7, share=0.9), 0.5),
)
_PENALTIES = (3e-3, 7e-4, 1.5e-4, 3e-5, 5e-6, 7e-7, 1e-7, 1e-8, 5e-10, 2e-11)
_USUAL_EASING = 4  # the penalty to start from
_JOINT_STEEPNESS = 0.55  # from several channels a rule is smoother, so gentler units fit it to more digits
_EASING_COST = 0.1  # in loss: too little penalty makes the closed loop unstable, so easing it must clearly help
_ROWS_PER_UNIT = 2
_NEIGHBOUR, _GENTLER = 20, 0.3  # the one whose distance is a window's room, and the power by which that flattens a unit
_MOST_ROWS = 10_000
_SAMPLED_ROWS, _SLOPE_ROWS = 1_500, 500  # that place the units, and that measure their slopes
_STEEPNESS_SPREAD = 0.7  # in its logarithm, so that there are units for both broad and fine structure
_WHITENING = 0.1  # less than for trained units, which can scale their own inputs
_RIDGE, _BIAS_PENALTY = 1e-11, 1e-6  # only to keep the penalty positive definite
_PIECE = 2_000  # rows folded in at once


@dataclass(frozen=True)
class Wide(Shaped):
    """y(t) = v tanh(W x + b) + s x + c for the window x, with W and b random and fixed (Huang, Zhu and Siew, 2006).

    The rest minimises the square error plus the squared input gradient times the square of a penalty, which is what
    jitter of that size on the inputs would add (Bishop, 1995).
    """

    steepness: float
    rows: int
    seed: tuple[int, ...]
    easing: int = _USUAL_EASING

    def neighbours(self) -> tuple[Candidate, ...]:
        steps = (step for step in (1, -1) if 0 <= self.easing + step < len(_PENALTIES))
        return tuple(
            replace(self, easing=self.easing + step, head_start=-_EASING_COST * (self.easing + step - _USUAL_EASING))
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


def propose_probes(plan: Plan) -> Iterator[Candidate]:
    for shape in () if plan.can_train else probe_shapes(plan):
        units = min(_PROBE_UNITS, len(plan.data.rows(shape.lags[-1])) // _ROWS_PER_PROBE_UNIT)
        yield Wide(shape._replace(hidden=(units,)), _SCOUT_STEEPNESS, _MOST_ROWS // 2, (plan.request.seed, 0), easing=0)


def propose_scouts(plan: Plan) -> Iterator[Candidate]:
    found = survey(plan)
    if found.suits_wide:
        layout = Layout((min(_SCOUT_UNITS, found.rows / _ROWS_PER_UNIT),), _SCOUT_COMPONENTS)
        for shape in found.scouted(_SCOUT_WINDOWS, layout):
            yield Wide(shape, _SCOUT_STEEPNESS, _MOST_ROWS // 2, (plan.request.seed, 4))


def propose(plan: Plan) -> Iterator[Candidate]:
    """Each starts from the penalty that suited the best scout."""
    found, request = survey(plan), plan.request
    if plan.scout and isinstance(scout := plan.scout[0], Wide):
        for index, (layout, steepness) in enumerate(_LAYOUTS):
            gentleness = 1.0 if plan.data.channels == 1 else _JOINT_STEEPNESS
            shape = found.shape(layout, min(np.sqrt(request.effort), found.rows / _ROWS_PER_UNIT / layout.widths[0]))
            rows, seed = int(_MOST_ROWS * request.effort), (request.seed, 2, index)
            yield replace(scout, shape=shape, steepness=gentleness * steepness, rows=rows, seed=seed)


def _room_around(points: Floats) -> Floats:
    """The distance from each to its neighbours, over the usual one."""
    squares = (points**2).sum(axis=1)
    distances = np.partition(
        squares[:, None] + squares - 2 * points @ points.T, rank := min(_NEIGHBOUR, len(points) - 1)
    )
    room = np.sqrt(np.abs(distances[:, rank])) + 1e-150
    return np.asarray(np.maximum(room / np.median(room), 0.01))


class WideLayer:
    """Least squares on random tanh units, with an exact penalty on the input gradient.

    Rows are folded into a triangular factor as they come, since normal equations would lose half the digits. More
    data and other penalties then cost little.
    """

    def __init__(self, data: Data, shape: Shape, steepness: float, random: np.random.Generator, rows: int) -> None:
        self.shape, self.lags, self.stride, self.used = shape, shape.lags[-1], -(-len(data) // rows), 0
        windows = centred(data, shape).windows(self.lags, _SAMPLED_ROWS)[0]
        self.basis = basis_of(centred(data, shape), shape._replace(whitening=_WHITENING), _SAMPLED_ROWS).matrix
        (units,), self.window = shape.hidden, data.window(self.lags)
        self.skipped = self.window.split(np.arange(self.window.width))[0][columns_of(shape.lags)].ravel()
        inputs = windows @ self.basis
        # Each unit bends near some window of the data. Those that lie far from others get more, and gentler, units.
        room = _room_around(inputs)
        homes = random.choice(len(inputs), units, p=room / room.sum())
        steepnesses = steepness * np.exp(random.uniform(-_STEEPNESS_SPREAD, _STEEPNESS_SPREAD, units))
        self.directions = (
            random.standard_normal((units, inputs.shape[1])) * (steepnesses / room[homes] ** _GENTLER)[:, None]
        )
        self.biases = random.uniform(-1, 1, units) - (self.directions * inputs[homes]).sum(axis=1)
        self.size = size = units + len(self.skipped) + 1
        self.triangle = np.zeros((size + data.channels,) * 2, order="F")

        windows = windows[:: max(len(windows) // _SLOPE_ROWS, 1)]
        unit_slopes = reduce(np.add, (1 - half * half for half in self._halves(windows)))
        slopes = np.column_stack([unit_slopes, np.ones((len(windows), len(self.skipped)))])
        gradients = np.vstack([self.directions @ self.basis.T, np.eye(self.window.width)[self.skipped]])
        penalty = (slopes.T @ slopes) * (gradients @ gradients.T) / len(windows)
        penalty.flat[::size] += _RIDGE * penalty.diagonal().mean()
        self.penalty = np.zeros_like(self.triangle)
        self.penalty[: size - 1, : size - 1] = cholesky(penalty, check_finite=False)
        self.penalty[size - 1, size - 1] = _BIAS_PENALTY
        self.count = 0

    def _halves(self, windows: Floats) -> list[Floats]:
        """The units' values. An odd network has its units in mirror pairs, which share an output weight."""
        units = len(self.biases)
        layer = Network([np.zeros((units, 1)), np.ones(units)], activation=["tanh", "linear"])
        fields = windows @ self.basis @ self.directions.T
        signs = (1, -1)[: 1 + self.shape.odd]
        return [evaluate_fields(layer, fields + sign * self.biases, deltas=False).values[0] for sign in signs]

    def given(self, data: Data) -> WideLayer:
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
        """Columns for the units, the skip path, the bias and the targets."""
        (windows, targets), units = data.windows_at(rows, self.window), len(self.biases)
        table = np.empty((len(rows), len(self.triangle)), order="F")
        table[:, :units] = reduce(np.add, self._halves(windows))
        table[:, units : self.size - 1] = windows[:, self.skipped]
        table[:, self.size - 1], table[:, self.size :] = not self.shape.odd, targets.reshape(len(rows), -1)
        return table

    def member(self, data: Data, strength: float) -> Member:
        """The network for a strength of the penalty."""
        data = centred(data, self.shape)
        size, whole, units = self.size, len(self.triangle), len(self.biases)
        penalty = strength * np.sqrt(self.count) * self.penalty
        joined = lapack.dtpqrt(whole, min(48, whole), self.triangle, penalty, overwrite_b=True)[0]
        solution = solve_triangular(joined[:size, :size], joined[:size, size:], check_finite=False)
        squares = np.sum((self.triangle @ np.vstack([solution, -np.eye(data.channels)])) ** 2, axis=0) / self.count
        signs, skip = (1, -1)[: 1 + self.shape.odd], np.zeros((data.channels, self.window.width))
        skip[:, self.skipped] = solution[units:-1].T
        network = Network(
            [self.basis.T, np.vstack([self.directions for _ in signs]), np.tile(solution[:units].T, len(signs))],
            biases=[None, np.concatenate([sign * self.biases for sign in signs]), solution[-1]],
            skip=skip,
            activation=["linear", "tanh", "linear"],
            bounds=bounds_of(data),
        )
        error, noise = float(np.sqrt(squares.mean())), Noise(shares=shares_of(squares))
        return Member("wide", network, data.centre, data.scale, error, noise, progress=self)
