"""Linear windows that also read other channels or inputs: vector autoregressions, and ARX models."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lagloop.dynamics.kalman import Noise
from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits, columns_of
from lagloop.forecasting.candidates.member import Member, shares_of
from lagloop.forecasting.preparation.data import Data
from lagloop.learning.least_squares import solve_normal
from lagloop.network.network import Network
from lagloop.network.window import Window
from lagloop.support.checks import Floats

_LENGTHS = (1, 2, 3, 5, 8, 13, 21, 34, 55, 90, 150)
_MOST_STATE, _MOST_COLUMNS = 340, 700  # finding the roots costs the cube of the state
_MOST_ROWS = 20_000
_ROWS_PER_WEIGHT = 2.5
_SHRINKAGES = (0.0, 6.0)
_OTHERS = 4.0  # times the shrinkage of a channel's own lags
_LARGEST_ROOT = 1 - 1e-6


@dataclass(frozen=True)
class Vector(Candidate):
    """y(t) = c + sum of A[k] y(t - k) + sum of B[k] u(t - k), by least squares, with no growing root.

    The prior is the Minnesota one (Litterman, 1986). If it acts `on_changes`, the A[k] add up to the identity.
    """

    lags: tuple[int, ...]
    input_lags: int = 0
    on_changes: bool = False
    shrinkage: float = 0.0

    @property
    def traits(self) -> Traits:
        return Traits(follows_level=self.on_changes, lags=self.lags[-1], joint=True)

    def fit(self, data: Data, earlier: Member | None) -> Member:
        window = data.window(self.lags[-1], self.input_lags)
        channels, reading = window.channels, self._reading(data, window)
        means, products, rows = data.derived(("products", window), lambda: _products(data, window))
        carried = np.eye(window.width, channels) * self.on_changes
        taken = np.block([[reading, -carried], [np.zeros((channels, reading.shape[1])), np.eye(channels)]])
        sums = taken.T @ products @ taken
        matrix, pulls = sums[:-channels, :-channels], sums[:-channels, -channels:]
        solved = solve_normal(matrix, pulls, np.zeros(len(matrix)))
        squares = np.maximum(np.diag(sums[-channels:, -channels:] - pulls.T @ solved), 0.0) / max(rows - len(matrix), 1)
        for channel in range(channels if self.shrinkage else 0):
            first_read = np.abs(reading).argmax(axis=0)
            penalties = self.shrinkage * squares[channel] * _strictness(window, channel)[first_read]
            solved[:, channel] = solve_normal(matrix, pulls[:, channel], penalties)

        fed_back = channels * (len(self.lags) - self.on_changes)
        if len(self.lags) == self.lags[-1]:
            solved[:fed_back] = _stabilised(solved[:fed_back].T).T
        weights = (reading @ solved + carried).T
        if len(self.lags) < self.lags[-1]:
            weights[:, : window.state] = _stabilised(weights[:, : window.state])
        biases = [means[-channels:] - weights @ means[:-channels]]
        network = Network(weights, biases=biases, activation="linear", inputs=window.inputs, input_lags=self.input_lags)
        name = ("linear with inputs" if window.inputs else "linear across channels") + ", on changes" * self.on_changes
        error, noise = float(np.sqrt(squares.mean())), Noise(shares=shares_of(squares))
        return Member(name, network, data.centre, data.scale, error, noise, data.transform)

    def _reading(self, data: Data, window: Window) -> Floats:
        """From the window's columns to the regressors."""
        by_lag = np.eye(window.lags)[:, columns_of(self.lags)]
        by_lag = by_lag[:, :-1] - by_lag[:, 1:] if self.on_changes else by_lag
        state = np.kron(by_lag, np.eye(window.channels))
        has_memory = np.array([delay is not None for delay in data.delays], dtype=bool)
        is_read = ((np.arange(window.input_lags) == 0)[:, None] | has_memory).ravel()
        driving = np.eye(window.width)[:, window.state + np.flatnonzero(is_read)]
        return np.hstack([np.pad(state, ((0, window.width - window.state), (0, 0))), driving])


def _products(data: Data, window: Window) -> tuple[Floats, Floats, int]:
    """The means of the window's columns and then the targets, their sums of products about those, and the rows."""
    table = np.column_stack(data.windows_at(data.rows(window.lags)[-_MOST_ROWS:], window))
    table -= (means := table.mean(axis=0))
    return means, table.T @ table, len(table)


def _strictness(window: Window, channel: int) -> Floats:
    """By column: the prior expects less of older values, and less of other channels than of a channel's own."""
    of_channels = np.where(np.arange(window.channels) == channel, 1.0, _OTHERS)
    return np.append(np.outer(np.arange(1, window.lags + 1), of_channels), np.ones(window.width - window.state))


def _stabilised(weights: Floats) -> Floats:
    """With all roots drawn towards zero alike, if need be, until none grows."""
    channels, state = weights.shape
    if not state:
        return weights
    companion = np.vstack([weights, np.eye(state - channels, state)])
    largest = max(np.abs(np.linalg.eigvals(companion)).max(), _LARGEST_ROOT)
    return np.asarray(weights * (_LARGEST_ROOT / largest) ** (1 + np.arange(state) // channels))


def propose(plan: Plan) -> Iterator[Candidate]:
    data = plan.data
    if data.is_plain:
        return
    delays = [delay for delay in data.delays if delay is not None]
    for lags in [plan.request.lags] if plan.request.lags else map(plan.request.window, _LENGTHS):
        input_lags = (lags[-1] + 1 + max(delays) if delays else 1) * bool(data.delays)
        state = len(lags) * data.channels
        columns = state + len(data.delays) + len(delays) * (input_lags - 1)
        room = min(len(data.rows(lags[-1])) / _ROWS_PER_WEIGHT, _MOST_COLUMNS)
        fits = (
            lags[-1] <= plan.reach
            and state <= _MOST_STATE
            and columns <= room
            and data.window(lags[-1], input_lags).width <= _MOST_COLUMNS
        )
        if fits or plan.request.lags or lags == (1,):
            for on_changes in (False, True)[: 1 + (len(lags) == lags[-1])]:
                yield from (Vector(lags, input_lags, on_changes, shrinkage) for shrinkage in _SHRINKAGES)
