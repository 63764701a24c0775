"""Estimating a network's window from noisy values with gaps."""

from typing import NamedTuple

import numpy as np

from lagloop.kernels.filtering import filter_columns, prediction_memory, run_filter
from lagloop.network.network import Network
from lagloop.network.packing import aligned_zeros, packed_alone, whole_tiles, whole_vectors
from lagloop.support.checks import Floats
from lagloop.support.threads import checkpoint

_UNBOUNDED = np.array([-np.inf, np.inf])


class Noise(NamedTuple):
    """The variances of what the network misses at each step, and of the measurements."""

    process: float = 0.0
    observation: float = 0.0


class Filter:
    """An extended Kalman filter along `observed`, whose first window must have no gaps.

    The state is the window x. A step shifts it and puts f(x) plus process noise in front; a measurement is that
    newest value plus observation noise (Anderson and Moore, Optimal Filtering, 1979, chapter 8).
    """

    def __init__(self, network: Network, observed: Floats, noise: Noise, *, traced: bool = False) -> None:
        self.lags = self.now = network.lags
        width = whole_vectors(self.lags + 5 if noise.observation else 1)  # ageing writes a vector past the last lag
        self.observed = np.array(observed)
        self.estimates = np.array(observed)
        self.predictions, self.expected, self.variances = np.full((3, len(observed)), np.nan)
        self.trace = np.zeros((3, len(observed) * traced, width))
        packed, covariance = packed_alone(network), aligned_zeros(width, width)
        self.covariance = covariance[: self.lags, : self.lags]  # of the latest window, newest first
        np.fill_diagonal(covariance, noise.observation)
        self._network = (packed.arrays, packed.new_nodes())
        bounds = _UNBOUNDED if network.bounds is None else np.array(network.bounds)
        self._state = (np.array(noise, dtype=float), bounds, covariance, aligned_zeros(2, width))

    def advance(self, stop: int) -> "Filter":
        while self.now < stop:
            checkpoint()
            end = min(stop, self.now + 2_000)
            results = (self.predictions, self.expected, self.variances, self.trace)
            run_filter(*self._network, self.observed, self.estimates, self.now, end, *self._state, *results)
            self.now = end
        return self

    def window_before(self, stop: int) -> Floats:
        """Move on to `stop`, and return the best window from the values before it."""
        return self.advance(stop).estimates[stop - self.lags : stop].copy()


def innovation_cost(network: Network, observed: Floats, noise: Noise) -> float:
    """Twice the negative log-likelihood per step, up to a constant, with the noises' common scale fitted."""
    run = Filter(network, observed, noise).advance(len(observed))
    seen = np.isfinite(scaled := (observed - run.predictions) ** 2 / run.variances)
    return float(np.log(scaled[seen].mean() + 1e-300) + np.log(run.variances[seen]).mean()) if seen.any() else np.inf


class Linearised:
    """A filter's pass over a whole series, frozen so that its innovations are linear in the one-step map."""

    def __init__(self, network: Network, observed: Floats, noise: Noise) -> None:
        run = Filter(network, observed, noise, traced=True).advance(len(observed))
        lags = network.lags
        windows, gradients, gains = run.trace[:, lags:]
        self.windows, self._memory = windows[:, :lags], np.zeros((len(windows), lags))
        prediction_memory(gradients, gains, lags, self._memory)
        innovations = observed[lags:] - run.predictions[lags:]
        self._weights = np.isfinite(innovations) * np.sqrt(noise.observation / run.variances[lags:])
        predictions = aligned_zeros(len(windows), whole_tiles(1))
        predictions[:, 0] = run.predictions[lags:]
        self.whitened = np.nan_to_num(innovations) * self._weights
        self.targets = self.mix(predictions)[:, 0] + self.whitened

    def mix(self, columns: Floats) -> Floats:
        filter_columns(columns, self._memory, self._weights, aligned_zeros(2 * self._memory.shape[1], whole_tiles(1)))
        return columns
