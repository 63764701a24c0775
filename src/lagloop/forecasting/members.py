"""One fitted network, with what is needed to forecast from it."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagloop.dynamics.engine import BRIEF, run_briefly
from lagloop.dynamics.generation import run_orbits
from lagloop.dynamics.kalman import UNBOUNDED, Filter, Noise
from lagloop.forecasting.preparation import interpolated
from lagloop.network.derivatives import lagged, predict
from lagloop.network.network import Network
from lagloop.network.parameters import without_gains
from lagloop.support.checks import Floats, Integers

_WARM_UP = 300  # steps for a filter to settle, or ten windows if that is more


@dataclass(frozen=True)
class Member:
    """A network that acts on ``(values - centre) / scale``.

    `kind` names its family. `error` is the RMS of its one-step errors or innovations, and `noise` sets its filter. A
    nonlinear network's outputs are held within `bounds`; a linear one is stable by construction.
    """

    kind: str
    network: Network
    centre: float
    scale: float
    error: float
    noise: Noise = Noise()
    bounds: tuple[float, float] | None = None

    @property
    def limits(self) -> Floats:
        return UNBOUNDED if self.bounds is None else np.array(self.bounds)

    def filter(self, values: Floats) -> Filter:
        """A filter along values in the data's units, of which at least one is known."""
        observed = (values - self.centre) / self.scale
        if np.isnan(observed[: self.network.lags]).any():
            observed[: self.network.lags] = interpolated(observed)[: self.network.lags]
        return Filter(self.network, observed, self.noise, self.limits)

    def lead_in(self, values: Floats, origin: int) -> int:
        """Where to start filtering for a forecast from `origin`."""
        start = max(
            origin - self.network.lags - max(_WARM_UP, 10 * self.network.lags * bool(self.noise.observation)), 0
        )
        if np.isnan(values[start : start + self.network.lags]).any():  # begin before the gap, however long
            start = max(int(np.flatnonzero(np.isfinite(values[: start + 1])).max(initial=0)) - self.network.lags, 0)
        return start

    def starts(self, values: Floats, origins: Integers) -> Floats:
        """The best standardised window before each of the increasing origins, from earlier values alone."""
        lags = self.network.lags
        if not self.noise.observation:
            windows = (
                values[None, origins[0] - lags : origins[0]]
                if len(origins) == 1
                else sliding_window_view(values, lags)[origins - lags]
            )
            if not np.isnan(windows).any():
                return (windows - self.centre) / self.scale
        first = self.lead_in(values, origins[0])
        run = self.filter(values[first : origins[-1]])
        return np.array([run.window_before(origin - first) for origin in origins])

    def paths(self, values: Floats, origins: Integers, steps: int) -> Floats:
        """Closed-loop forecasts in the data's units, a row per origin."""
        starts = self.starts(values, origins)
        if len(origins) == 1 and steps < BRIEF:
            return self.centre + self.scale * run_briefly(self.network, starts[0], steps, self.limits)[None]
        return (
            self.centre
            + self.scale * run_orbits([self.network] * len(origins), starts, steps, bounds=self.limits).series
        )

    def samples(self, values: Floats, count: int, unseen: int, steps: int, random: np.random.Generator) -> Floats:
        """Possible futures, after a gap of `unseen` steps."""
        run = self.filter(values[self.lead_in(values, len(values)) :])
        starts = np.tile(run.window_before(len(run.observed)), (count, 1))
        kicks, blur = self.error, 0.0
        if self.noise.observation:
            size = self.error / np.sqrt(self.noise.observation)  # the filter knows its noise only up to scale
            doubts = random.multivariate_normal(np.zeros(run.lags), run.covariance, count, check_valid="ignore")
            starts += size * doubts[:, ::-1]
            kicks, blur = size * np.sqrt(self.noise.process), self.error
        networks = [self.network] * count
        orbits = run_orbits(networks, starts, steps, transient=unseen, noise=kicks, rng=random, bounds=self.limits)
        return np.asarray(self.centre + self.scale * random.normal(orbits.series, blur))

    def one_step(self, values: Floats) -> Floats:
        """Each value as predicted from those before it, or NaN where the window is incomplete."""
        lags, predictions = self.network.lags, np.full(len(values), np.nan)
        piece = max(250_000 // max(lags, *self.network.hidden, 1), 1)
        for first in range(lags, len(values), piece):
            inputs = lagged((values[first - lags : first + piece] - self.centre) / self.scale, lags)
            predictions[first : first + piece] = predict(self.network, np.ascontiguousarray(inputs))
        return np.asarray(self.centre + self.scale * predictions)

    def in_data_units(self) -> Network:
        if (self.centre, self.scale) == (0.0, 1.0):
            return self.network
        network = without_gains(self.network)
        weights, biases = (
            list(network.weights),
            list(network.biases or (np.zeros(len(matrix)) for matrix in network.weights)),
        )
        weights[0] = weights[0] / self.scale
        biases[0] = biases[0] - self.centre * weights[0].sum(axis=1)
        weights[-1] = weights[-1] * self.scale
        biases[-1] = biases[-1] * self.scale + self.centre * (1 - (0.0 if network.skip is None else network.skip.sum()))
        return network.replace(weights=weights, biases=biases)


def bounds_of(values: Floats) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return low - 0.1 * (high - low), high + 0.1 * (high - low)


def combined(paths: Floats, weights: Floats, median: bool) -> Floats:
    """The weighted mean or median over the first axis. Chaotic paths part for good, and a mean would follow none."""
    if not median or len(paths) < 3:
        return np.asarray((weights @ paths.reshape(len(paths), -1)).reshape(paths.shape[1:]))
    order = np.argsort(paths, axis=0)
    upper = np.cumsum(weights[order], axis=0)
    # The mean over the middle of the weight is a median that moves smoothly, and with many members a steadier one.
    trim = 0.4 if len(paths) < 8 else 0.25
    shares = np.clip(upper, trim, 1 - trim) - np.clip(upper - weights[order], trim, 1 - trim)
    return np.asarray((shares * np.take_along_axis(paths, order, axis=0)).sum(axis=0) / (1 - 2 * trim))
