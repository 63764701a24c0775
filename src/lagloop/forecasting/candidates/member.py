"""One fitted network, with what is needed to forecast from it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lagloop.dynamics.autoregression import ExactFilter, acts_on_changes, linear_network, variances_ahead
from lagloop.dynamics.generation import run_orbits
from lagloop.dynamics.kalman import Filter, Noise
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.pilot import interpolated
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.network.activation import is_identity
from lagloop.network.network import Network
from lagloop.network.parameters import without_gains
from lagloop.support.checks import Floats, Integers

_WARM_UP = 300  # steps for a filter to settle, or `_WARM_WINDOWS` if that is more
_WARM_WINDOWS = 10
_SHORTEST_HISTORY = 3  # from which a longer linear window is filled backwards
_GAP_COST = 4.0  # each gap in a nonlinear network's window may double its error
_NUDGE = 1e-3  # in standard deviations
_MOST_RESPONSE = 1.0  # of a nonlinear network: a tiny change may grow for ever, but a real error soon meets the bounds
_MARGIN = 0.1  # of the data's range, by which a nonlinear network may leave it


@dataclass(frozen=True)
class Member:
    """A network that acts on ``(transform.forward(values) - centre) / scale``.

    `name` is for people only. `error` is the RMS of its one-step errors or innovations, and `noise` sets its filter.
    `progress` is whatever its candidate needs to go on fitting it to more data.
    """

    name: str
    network: Network
    centre: float
    scale: float
    error: float
    noise: Noise = Noise()
    transform: Transform = IDENTITY
    progress: Any = field(default=None, repr=False, compare=False)

    @property
    def is_linear(self) -> bool:
        return not self.network.hidden and is_identity(self.network.activation[0])

    @property
    def follows_level(self) -> bool:
        """Whether shifting the window shifts the forecast alike."""
        return self.is_linear and acts_on_changes(self.network.weights[0][0])

    @property
    def is_exact(self) -> bool:
        """Whether it is a Gaussian process, whose gaps and missing past can be estimated exactly."""
        return self.is_linear and self.noise.process > 0

    @property
    def shortest_history(self) -> int:
        return min(self.network.lags, _SHORTEST_HISTORY) if self.is_exact else self.network.lags

    def standard(self, values: Floats) -> Floats:
        return (self.transform.forward(values) - self.centre) / self.scale

    def restored(self, outputs: Floats) -> Floats:
        return self.transform.inverse(self.centre + self.scale * outputs)

    def filter(self, values: Floats) -> Filter | ExactFilter:
        """The one way from values, of which at least one is known, to the network's state."""
        observed = self.standard(values)
        needed = 1 if self.is_exact else self.network.lags
        if np.isnan(observed[:needed]).any():
            observed[:needed] = interpolated(observed)[:needed]
        return ExactFilter(self.network, observed) if self.is_exact else Filter(self.network, observed, self.noise)

    def lead_in(self, values: Floats, origin: int) -> int:
        """Where to start filtering for a forecast from `origin`."""
        lags = self.network.lags
        start = max(origin - lags - max(_WARM_UP, _WARM_WINDOWS * lags * any(self.noise[:2])), 0)
        if np.isnan(values[start : start + lags]).any():  # begin before the gap, however long
            start = max(int(np.flatnonzero(np.isfinite(values[: start + 1])).max(initial=0)) - lags, 0)
        return start

    def starts(self, values: Floats, origins: Integers) -> Floats:
        """The best standardised window before each of the increasing origins, from earlier values alone."""
        lags = self.network.lags
        if not self.noise.observation and origins[0] >= lags:
            windows = values[origins[:, None] - np.arange(lags, 0, -1)]
            if not np.isnan(windows).any():  # then the filter would change nothing
                return self.standard(windows)
        first = self.lead_in(values, origins[0])
        run = self.filter(values[first : origins[-1]])
        return np.array([run.window_before(origin - first) for origin in origins])

    def paths(self, values: Floats, origins: Integers, steps: int) -> Floats:
        """Closed-loop forecasts in the data's units, a row per origin."""
        return self.restored(run_orbits([self.network] * len(origins), self.starts(values, origins), steps).series)

    def one_step(self, values: Floats) -> tuple[Floats, Floats]:
        """Each value's forecast from those before it, and its error's variance over the least that it can be."""
        if len(values) < self.shortest_history or np.isnan(values).all():
            return np.full(len(values), np.nan), np.full(len(values), np.inf)
        run = self.filter(values).advance(len(values))
        if isinstance(run, ExactFilter):
            return self.restored(run.predictions), run.variances
        if self.noise.observation:
            return self.restored(run.predictions), run.expected / self.noise.observation
        gaps = np.convolve(np.isnan(values), np.append(0.0, np.ones(self.network.lags)))[: len(values)]
        return self.restored(run.predictions), _GAP_COST ** np.minimum(gaps, 100)

    def doubt(self, values: Floats, steps: int) -> float:
        """How many times their usual variance the next errors have, for gaps or a history shorter than the window."""
        lags = self.network.lags
        if not self.is_exact or (len(values) >= lags and not np.isnan(values[-lags:]).any()):
            return 1.0
        recent = self.filter(values[self.lead_in(values, len(values)) :]).estimates
        own, usual = (variances_ahead(self.network, known, steps).mean() for known in (recent, np.zeros(lags)))
        return float(own / usual)

    def response(self, values: Floats, steps: int) -> Floats:
        """How much each of the next steps changes for a small change in the last value."""
        starts = np.tile(self.starts(values, np.array([len(values)])), (2, 1))
        starts[1, -1] += _NUDGE
        plain, nudged = run_orbits([self.network] * 2, starts, steps).series
        most = np.inf if self.is_linear else _MOST_RESPONSE
        return np.asarray(np.clip((nudged - plain) / _NUDGE, -most, most))

    def samples(self, values: Floats, count: int, steps: int, random: np.random.Generator) -> Floats:
        """Possible futures, a row each."""
        run = self.filter(values[self.lead_in(values, len(values)) :])
        starts = np.tile(run.window_before(len(run.estimates)), (count, 1))
        kicks, blur = self.error, 0.0
        if isinstance(run, Filter) and self.noise.observation:
            size = self.error / np.sqrt(self.noise.observation)  # the filter knows its noise only up to scale
            doubts = random.multivariate_normal(np.zeros(run.lags), run.covariance, count, check_valid="ignore")
            starts += size * doubts[:, ::-1]
            kicks, blur = size * np.sqrt(self.noise.process), self.error
        orbits = run_orbits([self.network] * count, starts, steps, noise=kicks, rng=random)
        return self.restored(random.normal(orbits.series, blur))

    def unscaled(self) -> Network:
        """The same map for values that are transformed but not standardised."""
        if (self.centre, self.scale) == (0.0, 1.0):
            return self.network
        network = without_gains(self.network)
        weights = list(network.weights)
        biases = list(network.biases or (np.zeros(len(matrix)) for matrix in weights))
        weights[0] = weights[0] / self.scale
        biases[0] = biases[0] - self.centre * weights[0].sum(axis=1)
        weights[-1] = weights[-1] * self.scale
        skipped = 0.0 if network.skip is None else network.skip.sum()
        biases[-1] = biases[-1] * self.scale + self.centre * (1 - skipped)
        bounds = None if network.bounds is None else self.centre + self.scale * np.array(network.bounds)
        return network.replace(weights=weights, biases=biases, bounds=bounds)


def linear_member(name: str, data: Data, weights: Floats, bias: float, error: float) -> Member:
    """Its filter needs the noise only up to scale."""
    network = linear_network(weights, float(bias))
    return Member(name, network, data.centre, data.scale, float(error), Noise(process=1.0), data.transform)


def shown_drift(bias: float, error: float, rows: int) -> float:
    """The bias of a window on changes, less what chance could give. Left in, it would carry a long forecast away."""
    return bias * max(1 - error**2 / (rows * bias**2 + 1e-300), 0.0)


def bounds_of(data: Data) -> tuple[float, float]:
    """For a nonlinear network, which knows nothing of what lies far outside the data."""
    values = data.standard(data.values)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return low - _MARGIN * (high - low), high + _MARGIN * (high - low)
