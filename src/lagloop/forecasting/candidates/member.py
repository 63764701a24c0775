"""One fitted network, with what is needed to forecast from it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lagloop.dynamics.autoregression import ExactFilter, acts_on_changes, continued, linear_network, variances_ahead
from lagloop.dynamics.generation import run_orbits
from lagloop.dynamics.kalman import Filter, Noise
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.past import Past
from lagloop.forecasting.preparation.pilot import interpolated
from lagloop.forecasting.preparation.summaries import Summaries
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.network.activation import is_identity
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers, Mask

_WARM_UP = 300  # steps for a filter to settle, or `_WARM_WINDOWS` if that is more
_WARM_WINDOWS = 10
_SHORTEST_HISTORY = 3  # from which a longer linear window is filled backwards
_GAP_COST = 4.0  # each gap in a nonlinear network's window may double its error
_COSTLY_LAGS = 2  # with channels or inputs to go by, older gaps cost little
_NUDGE = 1e-3  # in standard deviations
_MOST_RESPONSE = 1.0  # of a nonlinear network: a tiny change may grow for ever, but a real error soon meets the bounds
_MARGIN = 0.1  # of the data's range, by which a nonlinear network may leave it


@dataclass(frozen=True, eq=False)
class Member:
    """A network that acts on ``(transform.forward(values) - effect - centre) / scale``, for some `channels` of a past.

    The `effect`, if any, is a network that reads inputs alone. With `summaries`, those are its inputs. Results have a
    last axis for the channels. `name` is for people only.

    `error` is the RMS of its one-step errors or innovations, and `noise` sets its filter. `progress` is
    whatever its candidate needs to go on fitting it to more data.
    """

    name: str
    network: Network
    centre: Any
    scale: Any
    error: float
    noise: Noise = Noise()
    transform: Transform = IDENTITY
    progress: Any = field(default=None, repr=False)
    channels: tuple[int, ...] = (0,)
    effect: Network | None = None
    summaries: Summaries | None = None

    @property
    def input_lags(self) -> int:
        return self.network.input_lags if self.summaries is None else len(self.summaries.weights)

    @property
    def is_linear(self) -> bool:
        return not self.network.hidden and is_identity(self.network.activation[0])

    @property
    def follows_level(self) -> bool:
        """Whether shifting the window shifts the forecast alike."""
        by_lag = self.network.window.split(self.network.weights[0])[0]
        return self.is_linear and all(acts_on_changes(by_lag[at, :, at]) for at in range(len(self.channels)))

    @cached_property
    def is_exact(self) -> bool:
        """Whether it is a Gaussian process, whose gaps and missing past can be estimated exactly."""
        return self.is_linear and self.noise.process > 0 and self.network.window.is_plain

    @property
    def shortest_history(self) -> int:
        if self.network.inputs or self.effect:
            return 1
        guesses = self.is_exact or (self.is_linear and len(self.channels) > 1)
        return min(self.network.lags, _SHORTEST_HISTORY) if guesses else self.network.lags

    def standard(self, past: Past, positions: Integers) -> Floats:
        values = self.transform.forward(past.table[positions[..., None], self.channels])
        return np.asarray((values - self._effect(past, positions) - self.centre) / self.scale)

    def restored(self, outputs: Floats, past: Past, positions: Integers) -> Floats:
        return self.transform.inverse(self.centre + self.scale * outputs + self._effect(past, positions))

    def _effect(self, past: Past, positions: Integers) -> Floats | float:
        return (
            0.0
            if self.effect is None
            else past.drive.summarised(self.summaries).effect(self.effect, positions)[..., None]
        )

    def _filter(self, past: Past, start: int, stop: int) -> Filter | ExactFilter:
        """The one way from values to the network's state. A `start` before 0 is filled with the first values."""
        observed = self.standard(past, np.maximum(np.arange(start, stop), 0))
        first = observed[: 1 if self.is_exact else self.network.lags]
        for channel in np.flatnonzero(np.isnan(first).any(axis=0)):
            column = observed[:, channel]
            first[:, channel] = interpolated(column)[: len(first)] if np.isfinite(column).any() else 0.0
        if self.is_exact:
            return ExactFilter(self.network, observed[:, 0])
        return Filter(
            self.network,
            observed,
            self.noise,
            past.drive.summarised(self.summaries).for_filter(self.network.window, start, stop),
        )

    def _lead_in(self, past: Past, origin: int) -> int:
        """Where to start filtering for a forecast from `origin`."""
        lags = self.network.lags
        start = max(origin - lags - max(_WARM_UP, _WARM_WINDOWS * lags * any(self.noise[:2])), 0)
        if np.isnan(past.table[start : start + lags, self.channels]).any():  # begin before the gap, however long
            is_known = np.isfinite(past.table[: start + 1, self.channels]).all(axis=1)
            start = max(int(np.flatnonzero(is_known).max(initial=0)) - lags, 0)
        return start if self.is_exact else min(start, origin - lags)

    def starts(self, past: Past, origins: Integers) -> Floats:
        """The best standardised window before each of the increasing origins, from earlier values alone."""
        lags = self.network.lags
        if self.noise.takes_values_as_they_are and origins[0] >= lags:
            windows = self.standard(past, origins[:, None] - np.arange(lags, 0, -1))
            if not np.isnan(windows).any():  # then the filter would change nothing
                return windows
        first = self._lead_in(past, origins[0])
        run = self._filter(past, first, origins[-1])
        return np.array([run.window_before(origin - first) for origin in origins]).reshape(len(origins), lags, -1)

    def _run(self, starts: Floats, past: Past, origins: Integers, steps: int, **options: Any) -> Floats:
        if self.is_exact and not options and self.network.bounds is None:
            return continued(self.network, starts[..., 0], steps)[..., None]
        inputs = past.drive.summarised(self.summaries).for_runs(self.network.window, origins, steps)
        return run_orbits([self.network] * len(starts), starts, steps, inputs=inputs, **options).series

    def paths(self, past: Past, origins: Integers, steps: int) -> Floats:
        """Closed-loop forecasts in the data's units, as (origins, steps, channels)."""
        outputs = self._run(self.starts(past, origins), past, origins, steps)
        return self.restored(outputs, past, origins[:, None] + np.arange(steps))

    def one_step(self, past: Past) -> Floats:
        """Each value's forecast from those before it, and its error's variance over the least that it can be."""
        values, lags = past.table[:, self.channels], self.network.lags
        if len(past) < (self.shortest_history if self.is_exact else lags) or np.isnan(values).all():
            return np.array([np.full(values.shape, np.nan), np.full(values.shape, np.inf)])
        run = self._filter(past, 0, len(past)).advance(len(past))
        if isinstance(run, ExactFilter):
            forecasts, variances = run.predictions[:, None], run.variances[:, None]
        elif self.noise.observation:
            forecasts, variances = run.forecasts, run.expected / (self.noise.observation * np.array(self.noise.shares))
        else:
            forecasts, variances = run.forecasts, self._cost_of_gaps(np.isnan(values))[:-1]
        return np.array([self.restored(forecasts, past, np.arange(len(past))), variances])

    def _cost_of_gaps(self, is_gap: Mask) -> Floats:
        """The variance of each one-step error, and of the next, over that with no gaps. A gap holds its prediction."""
        window = self.network.window
        if not is_gap.any():
            return np.ones((len(is_gap) + 1, window.channels))
        gaps = window.along(np.pad(1.0 * is_gap, ((window.lags, 1), (0, 0))))
        if self.is_linear and not window.is_plain:
            shares = np.array(self.noise.shares)
            carried = self.network.weights[0][:, : window.state] ** 2 * np.tile(shares, window.lags) / shares[:, None]
            return np.asarray(1 + gaps @ carried.T)
        counts = (gaps if window.is_plain else gaps[:, : _COSTLY_LAGS * window.channels]).sum(axis=1, keepdims=True)
        return np.asarray(_GAP_COST ** np.minimum(counts, 100) * np.ones(window.channels))

    def doubt(self, past: Past, steps: int) -> Floats:
        """How many times their usual variance the next errors have, for gaps or a history shorter than the window."""
        lags = self.network.lags
        is_gap = np.isnan(past.table[-lags:, self.channels])
        if self.is_linear and not self.network.window.is_plain:
            return np.asarray(self._cost_of_gaps(is_gap)[-1])
        if not self.is_exact or (len(past) >= lags and not is_gap.any()):
            return np.ones(len(self.channels))
        recent = self._filter(past, self._lead_in(past, len(past)), len(past)).estimates
        own, usual = (variances_ahead(self.network, known, steps).mean() for known in (recent, np.zeros(lags)))
        return np.array([own / usual])

    def response(self, past: Past, steps: int) -> Floats:
        """How much each of the next steps changes for a small change in the last values."""
        origin = np.array([len(past)])
        starts = np.tile(self.starts(past, origin), (2, 1, 1))
        starts[1, -1] += _NUDGE
        plain, nudged = self._run(starts, past, origin, steps)
        most = np.inf if self.is_linear else _MOST_RESPONSE
        return np.asarray(np.clip((nudged - plain) / _NUDGE, -most, most))

    def samples(self, past: Past, count: int, steps: int, random: np.random.Generator) -> Floats:
        """Possible futures, as (count, steps, channels)."""
        run = self._filter(past, self._lead_in(past, len(past)), len(past))
        starts = np.tile(run.window_before(len(run.estimates)).reshape(run.lags, -1), (count, 1, 1))
        sizes = self.error * np.sqrt(self.noise.shares)
        kicks, blur = sizes, 0 * sizes
        if isinstance(run, Filter) and self.noise.observation:
            size = self.error / np.sqrt(self.noise.observation)  # the filter knows its noise only up to scale
            doubts = random.multivariate_normal(np.zeros(starts[0].size), run.covariance, count, check_valid="ignore")
            starts += size * doubts[:, ::-1].reshape(starts.shape)
            kicks, blur = sizes * np.sqrt(self.noise.process / self.noise.observation), sizes
        outputs = self._run(starts, past, np.array([len(past)]), steps, noise=np.tile(kicks, (count, 1)), rng=random)
        return self.restored(random.normal(outputs, blur), past, len(past) + np.arange(steps))


def linear_member(name: str, data: Data, weights: Floats, bias: float, error: float) -> Member:
    """Its filter needs the noise only up to scale."""
    network = linear_network(weights, float(bias))
    return Member(name, network, data.centre, data.scale, float(error), Noise(process=1.0), data.transform)


def shown_drift(bias: float, error: float, rows: int) -> float:
    """The bias of a window on changes, less what chance could give. Left in, it would carry a long forecast away."""
    return bias * max(1 - error**2 / (rows * bias**2 + 1e-300), 0.0)


def bounds_of(data: Data, margin: float = _MARGIN) -> Floats:
    """For a nonlinear network, which knows nothing of what lies far outside the data: a row per channel."""
    values = data.standard(data.values).reshape(len(data), -1)
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    return np.column_stack([low - margin * (high - low), high + margin * (high - low)])


def shares_of(squares: Floats) -> tuple[float, ...]:
    """Each channel's mean square error over that of all."""
    return tuple(((squares + 1e-300) / (squares + 1e-300).mean()).tolist())
