"""Compact networks with every weight trained: first on one-step errors, then on a Kalman filter's innovations."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lagloop.dynamics.kalman import Linearised, Noise, innovation_cost
from lagloop.forecasting.members import Member, bounds_of
from lagloop.forecasting.preparation import Data
from lagloop.learning.least_squares import LevenbergMarquardt, Problem
from lagloop.network.derivatives import predict
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers

_NUDGE = 1e-3  # for the finite differences of the gradient penalty
_RATIOS = np.geomspace(1e-4, 1.0, 7)
_QUIETEST = 1e-4  # observation variance below which a filter would take ordinary errors for disturbances


class Shape(NamedTuple):
    """The hidden units see `inputs` smooth combinations of the `lags`, in which a lag's share fades over `memory`
    steps.
    """

    lags: Integers
    inputs: int
    memory: float
    hidden: tuple[int, ...]
    odd: bool = False  # f(-x) = -f(x), about the data's own zero


def centred(data: Data, shape: Shape) -> Data:
    return replace(data, centre=0.0) if shape.odd else data


def input_basis(windows: Floats, shape: Shape) -> Floats:
    """The leading principal components of the faded window, mildly whitened, as a matrix from lags to inputs."""
    fading = np.exp(-(shape.lags - 1) / shape.memory)
    faded = windows[:, shape.lags - 1] * fading
    variances, directions = (
        part[..., ::-1][..., : shape.inputs] for part in np.linalg.eigh(faded.T @ faded / len(faded))
    )
    variances = np.maximum(variances, 1e-14 * variances[0] + 1e-300)
    basis = np.zeros((windows.shape[1], len(variances)))
    basis[shape.lags - 1] = fading[:, None] * directions / variances**0.2 / np.sqrt(np.sum(variances**0.6))
    return basis


class Trainer:
    """Trains one network. It keeps its state, so that it can go on when it is given more data."""

    def __init__(self, data: Data, shape: Shape, random: np.random.Generator, rows: int) -> None:
        self.shape, self.random, self.rows, self.lags = shape, random, rows, int(shape.lags[-1])
        self.basis = input_basis(centred(data, shape).windows(self.lags, rows)[0], shape)
        sizes = (self.basis.shape[1], *shape.hidden, 1)
        weights = [
            random.normal(0, 1 / np.sqrt(inputs) if layer else 0.8, (units, inputs))
            for layer, (inputs, units) in enumerate(itertools.pairwise(sizes))
        ]
        biases = None if shape.odd else [random.uniform(-1, 1, units) for units in sizes[1:]]
        activation = ["tanh"] * len(shape.hidden) + ["linear"]
        self.solver = LevenbergMarquardt(
            Network(weights, biases=biases, skip=np.zeros(sizes[0]), activation=activation), 1e-5
        )
        self.error, self.noise, self.ratio, self.started = 1.0, Noise(), 0.0, False

    def network(self) -> Network:
        reduced = self.solver.network
        return reduced.replace(
            weights=[reduced.weights[0] @ self.basis.T, *reduced.weights[1:]],
            skip=self.basis @ np.asarray(reduced.skip),
        )

    def member(self, data: Data) -> Member:
        data = centred(data, self.shape)
        return Member(
            "compact",
            self.network(),
            data.centre,
            data.scale,
            self.error,
            self.noise,
            bounds_of(data.standard(data.values)),
        )

    def fit_steps(self, data: Data, rounds: int, rows: int) -> None:
        """Rounds of five iterations on one-step errors."""
        windows, targets = centred(data, self.shape).windows(self.lags, rows)
        problem = self._penalised(windows, targets, 0.01, 1 + (len(targets) < 1_000))
        for _ in range(rounds):
            self.solver.run(problem, 5, tolerance=1e-3)
            self.solver.tune_decay(len(targets))
        self.started = True
        self.error = float(np.sqrt(np.mean((predict(self.solver.network, windows @ self.basis) - targets) ** 2)))

    def fit_innovations(self, data: Data, rounds: int, ratio: float | None, penalty: float) -> None:
        """Rounds of three iterations, each with the filter frozen.

        `ratio` is process over observation variance, or None for the likeliest. `penalty` is the size of the jitter
        that the gradient penalty stands for, over that of the innovations.

        Innovations weigh errors by what they do to the orbit over many steps, and they are not biased by noise in
        the inputs.
        """
        data = centred(data, self.shape)
        stretches, bounds = data.stretches(self.lags, self.rows), np.array(bounds_of(data.standard(data.values)))
        for turn in range(rounds if stretches else 0):
            observation = max(self.error**2, _QUIETEST)
            network = self.network()
            if ratio is None and turn % 2 == 0:
                shares = np.clip(self.ratio * np.array([0.06, 0.25, 1, 4]), 1e-5, 1) if self.ratio else _RATIOS
                trials = [Noise(share * observation, observation) for share in shares]
                self.ratio = shares[
                    np.argmin([innovation_cost(network, max(stretches, key=len), noise, bounds) for noise in trials])
                ]
            self.noise = Noise((ratio or self.ratio) * observation, observation)
            passes = [Linearised(network, stretch, self.noise, bounds) for stretch in stretches]
            windows, targets, whitened = (
                np.concatenate([getattr(one, name) for one in passes]) for name in ("windows", "targets", "whitened")
            )
            if not np.isfinite(targets).all():
                return
            self.error = float(np.sqrt(np.mean(whitened[whitened != 0] ** 2))) if whitened.any() else 0.0

            def mix(columns: Floats, passes: list[Linearised] = passes) -> None:
                for one, part in zip(passes, np.split(columns, np.cumsum([len(one.targets) for one in passes]))):
                    one.mix(part)

            self.solver.run(self._penalised(windows, targets, min(penalty * self.error, 0.02), 4, mix), 3)
            if turn % 2:
                self.solver.tune_decay(len(targets))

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
