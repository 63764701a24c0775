"""Training every weight of a network: first on one-step errors, then on a Kalman filter's innovations."""

import itertools
from collections.abc import Callable

import numpy as np

from lagloop.dynamics.kalman import Linearised, Noise, innovation_cost
from lagloop.forecasting.candidates.member import Member, bounds_of
from lagloop.forecasting.candidates.shapes import Shape, centred, input_basis
from lagloop.forecasting.preparation.data import Data
from lagloop.learning.least_squares import LevenbergMarquardt, Problem
from lagloop.network.derivatives import predict
from lagloop.network.network import Network
from lagloop.support.checks import Floats

_NUDGE = 1e-3  # for the finite differences of the gradient penalty
_RATIOS = np.geomspace(1e-4, 1.0, 7)  # of process to observation noise, tried at first
_NEARBY_RATIOS = np.array([0.06, 0.25, 1, 4])  # tried later, as multiples of the last; a better fit wants a lower one
_FIRST_SPREAD = 0.8  # of the first layer's starting weights: units begin curved but not saturated
_FIRST_DECAY = 1e-5
_FIRST_JITTER, _MOST_JITTER = 0.01, 0.02  # in standard deviations; more blurs the rule itself
_MANY_ROWS = 1_000  # with fewer, only every second one is penalised, so that the data still lead
_PENALISED_EVERY = 4  # rows, while training on innovations
_QUIETEST = 1e-4  # observation variance below which a filter would take ordinary errors for disturbances


class Trainer:
    """Trains one network. A copy can go on from where it stands, when there are more data."""

    def __init__(
        self, data: Data, shape: Shape, random: np.random.Generator, rows: int, least_decay: float = 0.0
    ) -> None:
        self.least_decay = least_decay
        self.shape, self.random, self.rows, self.lags = shape, random, rows, shape.lags[-1]
        self.basis = input_basis(centred(data, shape).windows(self.lags, rows)[0], shape)
        sizes = (self.basis.shape[1], *shape.hidden, 1)
        weights = [
            random.normal(0, 1 / np.sqrt(inputs) if layer else _FIRST_SPREAD, (units, inputs))
            for layer, (inputs, units) in enumerate(itertools.pairwise(sizes))
        ]
        biases = None if shape.odd else [random.uniform(-1, 1, units) for units in sizes[1:]]
        activation = ["tanh"] * len(shape.hidden) + ["linear"]
        self.solver = LevenbergMarquardt(
            Network(weights, biases=biases, skip=np.zeros(sizes[0]), activation=activation),
            max(_FIRST_DECAY, least_decay),
        )
        self.error = 1.0
        self.noise = Noise()
        self.ratio = 0.0

    def network(self, data: Data) -> Network:
        reduced = self.solver.network
        return reduced.replace(
            weights=[reduced.weights[0] @ self.basis.T, *reduced.weights[1:]],
            skip=self.basis @ np.asarray(reduced.skip),
            bounds=bounds_of(data),
        )

    def member(self, data: Data) -> Member:
        data = centred(data, self.shape)
        return Member("compact", self.network(data), data.centre, data.scale, self.error, self.noise, progress=self)

    def fit_steps(self, data: Data, rounds: int, rows: int) -> None:
        """Rounds of five iterations on one-step errors."""
        windows, targets = centred(data, self.shape).windows(self.lags, rows)
        problem = self._penalised(windows, targets, _FIRST_JITTER, 1 + (len(targets) < _MANY_ROWS))
        for _ in range(rounds):
            self.solver.run(problem, 5, tolerance=1e-3)
            self._tune_decay(len(targets))
        self.error = float(np.sqrt(np.mean((predict(self.solver.network, windows @ self.basis) - targets) ** 2)))

    def fit_innovations(self, data: Data, rounds: int, ratio: float | None, penalty: float) -> None:
        """Rounds of three iterations, each with the filter frozen.

        `ratio` is process over observation variance, or None for the likeliest. `penalty` is the size of the jitter
        that the gradient penalty stands for, over that of the innovations.

        Innovations weigh errors by what they do to the orbit over many steps, and they are not biased by noise in
        the inputs.
        """
        data = centred(data, self.shape)
        stretches = data.stretches(self.lags, self.rows)
        for turn in range(rounds if stretches else 0):
            observation = max(self.error**2, _QUIETEST)
            network = self.network(data)
            if ratio is None and turn % 2 == 0:
                shares = np.clip(self.ratio * _NEARBY_RATIOS, _RATIOS[0] / 10, 1) if self.ratio else _RATIOS
                trials = [Noise(share * observation, observation) for share in shares]
                self.ratio = shares[
                    np.argmin([innovation_cost(network, max(stretches, key=len), noise) for noise in trials])
                ]
            self.noise = Noise((ratio or self.ratio) * observation, observation)
            passes = [Linearised(network, stretch, self.noise) for stretch in stretches]
            windows, targets, whitened = (
                np.concatenate([getattr(one, name) for one in passes]) for name in ("windows", "targets", "whitened")
            )
            if not np.isfinite(targets).all():
                return
            self.error = float(np.sqrt(np.mean(whitened[whitened != 0] ** 2))) if whitened.any() else 0.0

            def mix(columns: Floats, passes: list[Linearised] = passes) -> None:
                for one, part in zip(passes, np.split(columns, np.cumsum([len(one.targets) for one in passes]))):
                    one.mix(part)

            self.solver.run(
                self._penalised(windows, targets, min(penalty * self.error, _MOST_JITTER), _PENALISED_EVERY, mix), 3
            )
            if turn % 2:
                self._tune_decay(len(targets))

    def _tune_decay(self, rows: int) -> None:
        self.solver.tune_decay(rows)
        self.solver.decay = np.maximum(self.solver.decay, self.least_decay)

    def _penalised(
        self, windows: Floats, targets: Floats, strength: float, every: int, mix: Callable[[Floats], None] | None = None
    ) -> Problem:
        """Add rows that penalise the input gradient. Without them, fits are unstable just off the attractor."""
        inputs, count = windows @ self.basis, len(windows)
        nudged = inputs[::every] + _NUDGE * self.random.standard_normal(windows[::every].shape) @ self.basis

        def with_penalty(columns: Floats) -> Floats:
            columns[count:] -= columns[:count:every]
            columns[count:] *= strength * np.sqrt(every) / _NUDGE
            if mix:
                mix(columns[:count])
            return columns

        return Problem(np.vstack([inputs, nudged]), np.append(targets, np.zeros(len(nudged))), with_penalty)
