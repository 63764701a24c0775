"""Training every weight of a network: on one-step errors, and then on the innovations of a filter.

Innovations weigh errors by what they do to the orbit over many steps, and they are not biased by noise in the window.
The less the filter trusts the measurements, the nearer they come to the errors of a free run.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lagloop.dynamics.kalman import Filter, Linearised, Noise, innovation_cost
from lagloop.forecasting.candidates.basis import Shape, basis_of
from lagloop.forecasting.candidates.member import Member, bounds_of, shares_of
from lagloop.forecasting.candidates.shapes import centred
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.limits import sits_on_least
from lagloop.learning.least_squares import LevenbergMarquardt, Moving, Problem, solve_normal
from lagloop.network.derivatives import by_output, predict
from lagloop.network.network import Network
from lagloop.network.parameters import parameters_of
from lagloop.support.checks import Floats

_NUDGE = 1e-3  # for the finite differences of the gradient penalty
_RATIOS = np.geomspace(1e-4, 1.0, 7)  # of process to observation noise, tried at first
_NEARBY_RATIOS = np.array([0.06, 0.25, 1, 4])  # tried later, as multiples of the last; a better fit wants a lower one
FIRST_SPREAD = 0.8  # of the first layer's starting weights: units begin curved but not saturated
_FIRST_DECAY = 1e-5
_DRIVEN_DECAY, _FIRST_OUTPUT = 1e-4, 0.1  # in the errors of the linear fit that a driven network starts from
_FIRST_JITTER, _MOST_JITTER = 0.01, 0.02  # in standard deviations; more blurs the rule itself
_MANY_ROWS = 1_000  # with fewer, only every second one is penalised, so that the data still lead
_PENALISED_EVERY = 4  # rows, while training on innovations
_QUIETEST = 1e-4  # observation variance below which a filter would take ordinary errors for disturbances
_DRIVEN_MARGIN = 0.5  # of the data's range: larger inputs rightly take a plant beyond it
_SHARES = (0.02, 50.0)  # of the mean square error, within which a channel's own is kept, so that each still counts
_LEAST_RATIO = 1e-5  # for a network that was trained on its free run
_STEPS_PER_TUNING = 3
_HOPELESS = 1e4  # a mean square error from which there is no way back
_PINNED = 1e30  # the decay that holds a weight at zero


class Stretch(NamedTuple):
    """Standardised values, and the summaries of any inputs at each step."""

    values: Floats
    inputs: Floats | None


class Trainer:
    """Trains one network. A copy can go on from where it stands, when there are more data."""

    def __init__(
        self,
        data: Data,
        shape: Shape,
        random: np.random.Generator,
        rows: int,
        least_decay: float = 0.0,
        spread: float = FIRST_SPREAD,
    ) -> None:
        self.shape, self.random, self.rows, self.lags = shape, random, rows, shape.lags[-1]
        self.basis = basis_of(centred(data, shape), shape, rows)
        sizes = (self.basis.matrix.shape[1], *shape.hidden, data.channels)
        weights = [
            random.normal(0, 1 / np.sqrt(inputs) if layer else spread, (units, inputs))
            for layer, (inputs, units) in enumerate(itertools.pairwise(sizes))
        ]
        is_pinned = np.tile(self.basis.of_inputs_alone & shape.straight, (sizes[1], 1))
        weights[0][is_pinned] = 0.0
        biases = None if shape.odd else [random.uniform(-1, 1, units) for units in sizes[1:]]
        skip, decay = np.zeros((data.channels, sizes[0])), _FIRST_DECAY
        if data.drives and biases:  # a free run from anywhere else would be lost at once
            skip, biases[-1], error = self._linear_fit(data)
            weights[-1] = _FIRST_OUTPUT * error * np.sqrt(sizes[-2]) * weights[-1] if shape.hidden else skip
            decay = _DRIVEN_DECAY * error**2
        activation = ["tanh"] * len(shape.hidden) + ["linear"]
        network = Network(
            weights,
            biases=biases,
            skip=skip if shape.hidden else None,
            activation=activation,
            inputs=sizes[0] % sizes[-1],
        )
        self.least_decay = np.full(len(parameters_of(network)), least_decay)
        self.least_decay[np.flatnonzero(is_pinned)] = _PINNED
        self.solver = LevenbergMarquardt(network, np.maximum(decay, self.least_decay))
        self.error = 1.0
        self.noise = Noise(shares=(1.0,) * data.channels)
        self.ratio = 0.0

    def _linear_fit(self, data: Data) -> tuple[Floats, Floats, float]:
        """The weights of the components, the biases, and the error."""
        windows, targets = self._as_read(data).windows(self.lags, self.rows)
        read = np.column_stack([windows @ self.basis.matrix, np.ones(len(windows))])
        targets = (targets.reshape(len(read), -1) - windows @ self.basis.carried.T) / self.basis.units
        solved = solve_normal(read.T @ read, read.T @ targets, np.full(read.shape[1], 1e-9))
        return solved[:-1].T, solved[-1], float(np.sqrt(np.mean((read @ solved - targets) ** 2)))

    def _bounds(self, data: Data) -> Floats | None:
        """A plant that often rests on an extreme is held there, as a tank is by its rim."""
        if not data.drives:
            return bounds_of(data)
        known = [column[np.isfinite(column)] for column in data.table.T]
        rests = data.derived("rests", lambda: np.array([(sits_on_least(one), sits_on_least(-one)) for one in known]))
        is_free = not self.shape.hidden and not rests.any()
        return None if is_free else np.where(rests, bounds_of(data, 0.0), bounds_of(data, _DRIVEN_MARGIN))

    def member(self, data: Data) -> Member:
        data = centred(data, self.shape)
        network, noise = self.basis.expanded(self.solver.network, self._bounds(data)), self.noise
        if noise.gain < 1:  # a Kalman filter with this gain for a random walk; unlike a fixed gain, it is always stable
            observation = max(self.error**2, _QUIETEST)
            noise = Noise(
                max(noise.gain**2 / (1 - noise.gain), _LEAST_RATIO) * observation, observation, 1.0, noise.shares
            )
        name = ("compact" if self.shape.hidden else "linear with inputs") + ", on changes" * self.shape.on_changes
        return Member(
            name,
            network,
            data.centre,
            data.scale,
            self.error,
            noise,
            data.transform,
            self,
            summaries=self.basis.summaries,
        )

    def fit_steps(self, data: Data, rounds: int, rows: int) -> None:
        """Rounds of five iterations on one-step errors."""
        windows, targets = centred(data, self.shape).windows(self.lags, rows)
        windows, targets = by_output(self.solver.network, windows), targets.ravel()
        problem = self._penalised(windows, targets, _FIRST_JITTER, 1 + (len(targets) < _MANY_ROWS))
        for _ in range(rounds):
            self.solver.run(problem, 5, tolerance=1e-3)
            self._tune_decay(len(targets))
        self._measure(predict(self.solver.network, windows @ self.basis.matrix) - targets)

    def fit_innovations(self, data: Data, rounds: int, ratio: float | None, penalty: float) -> None:
        """Rounds of three iterations, each with a Kalman filter frozen.

        `ratio` is process over observation variance, or None for the likeliest. `penalty` is the size of the jitter
        that the gradient penalty stands for, over that of the innovations.
        """
        data = centred(data, self.shape)
        stretches = self._stretches(data)
        for turn in range(rounds if stretches else 0):
            observation = max(self.error**2, _QUIETEST)
            network = self.basis.expanded(self.solver.network, self._bounds(data))
            noise = self.noise._replace(observation=observation)
            if ratio is None and turn % 2 == 0:
                shares = np.clip(self.ratio * _NEARBY_RATIOS, _RATIOS[0] / 10, 1) if self.ratio else _RATIOS
                longest = max((stretch.values for stretch in stretches), key=len)
                costs = [innovation_cost(network, longest, noise._replace(process=one * observation)) for one in shares]
                self.ratio = shares[np.argmin(costs)]
            self.noise = noise._replace(process=(ratio or self.ratio) * observation)
            passes = [Linearised(network, stretch.values, self.noise) for stretch in stretches]
            windows, targets, whitened = (
                np.concatenate([getattr(one, name) for one in passes]) for name in ("windows", "targets", "whitened")
            )
            if not np.isfinite(targets).all():
                return
            self._measure(
                whitened * np.resize(np.sqrt(self.noise.shares), len(whitened)) if data.channels > 1 else whitened
            )
            strength = min(penalty * self.error, _MOST_JITTER)
            self.solver.run(self._penalised(windows, targets, strength, _PENALISED_EVERY, _mixing(passes)), 3)
            if turn % 2:
                self._tune_decay(len(targets))

    def fit_at_gain(self, data: Data, gain: float, iterations: int, tolerance: float) -> None:
        """With each prediction moved by the share `gain` towards its measurement. A gain of 0 is the free run."""
        stretches, basis, bounds = self._stretches(data), self.basis, self._bounds(data)
        if not stretches:
            return
        noise = Noise(gain=gain, shares=self.noise.shares)
        channels = data.channels

        def errors(reduced: Network, noise: Noise = noise) -> Floats:
            network = basis.expanded(reduced, bounds)
            runs = (Filter(network, values, noise, inputs).advance(len(values)) for values, inputs in stretches)
            misses = np.concatenate([(run.observed - run.predictions)[self.lags :] for run in runs]).reshape(
                -1, channels
            )
            is_seen = np.concatenate([np.isfinite(values[self.lags :]) for values, _ in stretches]).reshape(
                misses.shape
            )
            return np.asarray(np.where(is_seen, misses / np.sqrt(noise.shares), 0.0).ravel())

        def linearised(reduced: Network) -> Problem:
            network = basis.expanded(reduced, bounds)
            passes = [Linearised(network, values, noise, inputs) for values, inputs in stretches]
            driving = by_output(reduced, np.vstack([np.asarray(inputs)[self.lags :] for _, inputs in stretches]))
            components = np.hstack([np.vstack([one.windows for one in passes]), driving]) @ basis.matrix
            mix = _mixing(passes)

            def in_units(columns: Floats) -> Floats:
                if self.shape.on_changes:
                    by_channel = columns.reshape(-1, channels, columns.shape[1])
                    by_channel *= basis.units[:, None]
                mix(columns)
                return columns

            return Problem(components, np.concatenate([one.whitened for one in passes]), in_units)

        with np.errstate(all="ignore"):  # a run that goes unstable is simply a bad one
            # Feedback can make a stable network unstable, and training it then would undo what it has learned.
            own, free = (np.sum(errors(self.solver.network, one) ** 2) for one in (noise, noise._replace(gain=0.0)))
            if not own <= min(np.nan_to_num(free, nan=np.inf), _HOPELESS * len(data)):
                return
            self.noise = noise
            for _ in range(0, iterations, _STEPS_PER_TUNING):
                is_done = self.solver.run_moving(Moving(errors, linearised), _STEPS_PER_TUNING, tolerance=tolerance)
                self._tune_decay(*_independent(errors(self.solver.network).reshape(-1, channels)))
                if is_done:
                    break
            self._measure(
                np.nan_to_num(errors(self.solver.network).reshape(-1, channels) * np.sqrt(noise.shares), nan=1.0)
            )

    def _as_read(self, data: Data) -> Data:
        return data.summarised(self.basis.summaries) if self.basis.summaries else data

    def _stretches(self, data: Data) -> list[Stretch]:
        data, window, stretches = self._as_read(data), self.basis.window, []
        for span in data.spans(self.lags, self.rows):
            inputs = data.inputs_at(np.arange(span.start, span.stop), window) if window.inputs else None
            stretches.append(Stretch(data.stretch(span, self.lags), inputs))
        return stretches

    def _measure(self, errors: Floats) -> None:
        """From errors that take the channels in turn, and are exactly zero at gaps."""
        by_channel = np.minimum(np.abs(errors), 1e50).reshape(-1, len(self.noise.shares))
        squares = (by_channel**2).sum(axis=0) / np.maximum(np.count_nonzero(by_channel, axis=0), 1)
        self.error = float(np.sqrt(squares.mean()))
        self.noise = self.noise._replace(shares=tuple(np.clip(shares_of(squares), *_SHARES).tolist()))

    def _tune_decay(self, rows: int, inflation: float = 1.0) -> None:
        self.solver.tune_decay(rows, inflation)
        self.solver.decay = np.maximum(self.solver.decay, self.least_decay)

    def _penalised(
        self, windows: Floats, targets: Floats, strength: float, every: int, mix: Callable[[Floats], None] | None = None
    ) -> Problem:
        """Add rows that penalise the input gradient. Without them, fits are unstable just off the attractor."""
        inputs, count, channels = windows @ self.basis.matrix, len(windows), self.basis.window.channels
        picked = np.arange(count).reshape(-1, channels)[::every].ravel()
        nudged = inputs[picked] + _NUDGE * self.random.standard_normal(windows[picked].shape) @ self.basis.matrix

        def with_penalty(columns: Floats) -> Floats:
            by_step = columns.reshape(-1, channels, columns.shape[1])
            by_step[count // channels :] -= by_step[: count // channels : every]
            columns[count:] *= strength * np.sqrt(every) / _NUDGE
            if mix:
                mix(columns[:count])
            return columns

        return Problem(np.vstack([inputs, nudged]), np.append(targets, np.zeros(len(nudged))), with_penalty)


def _mixing(passes: Sequence[Linearised]) -> Callable[[Floats], None]:
    def mix(columns: Floats) -> None:
        for one, part in zip(passes, np.split(columns, np.cumsum([len(one.whitened) for one in passes]))):
            one.mix(part)

    return mix


def _independent(errors: Floats) -> tuple[int, float]:
    """How many errors there are, and how much more each should count as noise for being like its neighbours."""
    likeness = np.clip(np.sum(errors[1:] * errors[:-1]) / (np.sum(errors**2) + 1e-300), 0.0, 0.999)
    return errors.size, float(np.sqrt((1 + likeness) / (1 - likeness)))
