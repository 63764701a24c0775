"""Estimating a network's window from noisy values with gaps."""

from typing import Any, NamedTuple

import numpy as np

from lagloop.kernels.filtering import filter_columns, prediction_memory, run_filter
from lagloop.network.network import Network, bounds_table
from lagloop.network.packing import aligned_zeros, packed_alone, whole_tiles, whole_vectors
from lagloop.support.checks import Floats
from lagloop.support.threads import checkpoint


class Noise(NamedTuple):
    """The variances of what the network misses at each step, and of the measurements; per channel, times its `shares`.

    With no `observation` noise, each prediction is simply moved by the share `gain` towards its measurement. A gain of
    1 takes the values as they are, and a gain of 0 runs free.
    """

    process: float = 0.0
    observation: float = 0.0
    gain: float = 1.0
    shares: tuple[float, ...] = (1.0,)

    @property
    def takes_values_as_they_are(self) -> bool:
        return not self.observation and self.gain == 1


class Filter:
    """An extended Kalman filter along `observed`, (time) or (time, channels), whose first window must have no gaps.

    The state is the window x. A step shifts it and puts f(x) plus process noise in front; a measurement is that
    newest value plus observation noise (Anderson and Moore, Optimal Filtering, 1979, chapter 8). `inputs` have the
    rows that `Window.inputs_for` gives for all of the time.
    """

    def __init__(
        self, network: Network, observed: Floats, noise: Noise, inputs: Floats | None = None, *, traced: bool = False
    ) -> None:
        window, packed = network.window, packed_alone(network)
        self.lags = self.now = network.lags
        width = whole_vectors(window.span + 5)  # ageing writes a vector past the last lag
        self.observed = np.array(observed, order="C")
        self.estimates = self.observed.copy()
        self._results = np.full((4, observed.size), np.nan)
        self.forecasts, self.predictions, self.expected, self.variances = self._results.reshape(4, *observed.shape)
        self.trace = np.zeros((3, observed.size * traced, width))

        variances = np.outer(np.broadcast_to(noise.shares, window.channels), noise[:2])
        covariance = aligned_zeros(*(width if noise.observation else 0,) * 2)
        self.covariance = covariance[: window.state, : window.state]  # of the latest window, flattened and last first
        if noise.observation:
            np.fill_diagonal(self.covariance, variances[::-1, 1])
        drive = packed.drive(inputs[..., None], len(observed)) if inputs is not None and window.inputs else None
        self._network: tuple[Any, ...] = (packed.arrays, packed.new_nodes(), drive)
        self.bounds = bounds_table(network)
        self._state: tuple[Any, ...] = (variances, float(noise.gain), self.bounds, covariance, aligned_zeros(2, width))

    def advance(self, stop: int) -> Filter:
        series = (self.observed.ravel(), self.estimates.ravel())
        while self.now < stop:
            checkpoint()
            end = min(stop, self.now + 2_000)
            arguments: tuple[Any, ...] = (
                *self._network,
                *series,
                self.now,
                end,
                *self._state,
                self._results,
                self.trace,
            )
            run_filter(*arguments)
            self.now = end
        return self

    def window_before(self, stop: int) -> Floats:
        """Move on to `stop`, and return the best window from the values before it."""
        return self.advance(stop).estimates[stop - self.lags : stop].copy()


def innovation_cost(network: Network, observed: Floats, noise: Noise, inputs: Floats | None = None) -> float:
    """Twice the negative log-likelihood per value, up to a constant, with the noises' common scale fitted."""
    run = Filter(network, observed, noise, inputs).advance(len(observed))
    seen = np.isfinite(scaled := (observed - run.predictions) ** 2 / run.variances)
    return float(np.log(scaled[seen].mean() + 1e-300) + np.log(run.variances[seen]).mean()) if seen.any() else np.inf


class Linearised:
    """A filter's pass over a whole series, frozen so that its innovations are linear in the one-step map.

    Its arrays have a row for each channel of each step after the first window. `windows` leave out the inputs.
    """

    def __init__(self, network: Network, observed: Floats, noise: Noise, inputs: Floats | None = None) -> None:
        run, window = Filter(network, observed, noise, inputs, traced=True).advance(len(observed)), network.window
        windows, gradients, gains = run.trace[:, window.state :]
        self.windows = windows[:, window.last_first] if window.channels > 1 else windows[:, : window.state]
        self._memory = np.zeros((len(windows), window.span))
        prediction_memory(gradients, gains, window.span, self._memory)

        predictions = run.predictions[window.lags :].reshape(-1, window.channels)
        innovations = (observed[window.lags :].reshape(predictions.shape) - predictions).ravel()
        if noise.observation:
            precisions = noise.observation / run.variances.ravel()[window.state :]
        else:
            precisions = np.broadcast_to(1 / np.array(noise.shares), predictions.shape).ravel()
        self._weights = np.isfinite(innovations) * np.sqrt(precisions)
        self._free = 1.0 * ((run.bounds[:, 0] < predictions) & (predictions < run.bounds[:, 1])).ravel()
        self.whitened = np.nan_to_num(innovations) * self._weights
        column = aligned_zeros(len(windows), whole_tiles(1))
        column[:, 0] = predictions.ravel()
        self.targets = self.mix(column)[:, 0] + self.whitened

    def mix(self, columns: Floats) -> Floats:
        ring = aligned_zeros(2 * self._memory.shape[1], whole_tiles(1))
        filter_columns(columns, self._memory, self._free, self._weights, ring)
        return columns
