"""Levenberg-Marquardt for networks. The forecaster and the batch rule both train with it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lagloop.network.activation import is_identity
from lagloop.network.derivatives import predict
from lagloop.network.network import Network
from lagloop.network.parameters import parameter_jacobian, parameter_layers, parameters_of, with_parameters
from lagloop.support.checks import Floats
from lagloop.support.threads import checkpoint

_RETRIES = 10
_FIRST_DAMPING = 1e-4  # of the mean curvature, for a moving problem
_PROBE, _MOST_BEND = 0.1, 1.5  # shares of a step: at which its bend is measured, and that the bend may be
_ROUNDING = 1e-14  # of each diagonal entry: keeps normal equations positive definite


class Problem(NamedTuple):
    """Minimise ``|targets - mix(outputs(inputs))|^2``. `mix` is linear, acts on columns and may overwrite them.

    It lets rows stand for filtered errors or for gradient penalties; it needs a network with a linear output.
    """

    inputs: Floats
    targets: Floats
    mix: Callable[[Floats], Floats] = np.asarray


class Moving(NamedTuple):
    """Errors that are no fixed function of the outputs, such as those of a free run.

    `errors` gives them for a network. `linearised` gives a problem whose `targets` are those errors, and whose `mix`
    turns changes of the outputs into how much they fall.
    """

    errors: Callable[[Network], Floats]
    linearised: Callable[[Network], Problem]


def solve_normal(matrix: Floats, right: Floats, diagonal: Floats) -> Floats:
    """Solve ``(matrix + diag(diagonal)) x = right``, where the matrix is positive semidefinite up to rounding."""
    for margin in _ROUNDING * 100.0 ** np.arange(8 if len(matrix) else 0):
        shifted = matrix.copy()
        shifted.flat[:: len(matrix) + 1] += diagonal + margin * (matrix.diagonal() + 1e-6)
        _, solution, failed = lapack.dposv(shifted.T, right, overwrite_a=True)
        if not failed:
            return np.asarray(solution)
    return np.zeros_like(right)


def folded(tables: Iterable[Floats], triangle: Floats) -> Floats:
    """The R of a QR factorisation of `triangle`, which is overwritten, above the rows of all the tables."""
    for table in tables:
        checkpoint()
        block = min(8 + len(triangle) // 20, len(triangle))
        triangle = lapack.dtpqrt(0, block, triangle, table, overwrite_a=True, overwrite_b=True)[0]
    return triangle


class LevenbergMarquardt:
    """Fits a network with weight decay towards `anchor`, keeping its damping from one call to the next.

    With a linear output, the last layer and the skip path are solved exactly at every trial step (variable
    projection), which converges far faster.
    """

    def __init__(self, network: Network, decay: float | Floats, anchor: float | Floats = 0.0) -> None:
        self.network = network
        self.layers = parameter_layers(network)
        self.decay = np.zeros(len(self.layers)) + decay
        self.anchor = np.zeros(len(self.layers)) + anchor
        self.projected = is_identity(network.activation[-1])
        self.damped = self.layers < len(network.weights) - self.projected
        self.damping = 0.0
        self.loss = self.squared_error = np.inf
        self.curvature = np.empty((0, 0))

    def run(self, problem: Problem, iterations: int, *, tolerance: float = 1e-5) -> bool:
        """Take up to `iterations` steps. Return whether the loss stopped falling by `tolerance` of itself."""
        self.network, self.squared_error, self.loss = self._settle(problem, self.network)
        for _ in range(iterations):
            checkpoint()
            before = self.loss
            if not self._step(problem) or before - self.loss < tolerance * before:
                return True
        return False

    def run_moving(self, problem: Moving, iterations: int, *, tolerance: float) -> bool:
        """As `run`, with the problem linearised afresh for each step and every weight damped."""
        for _ in range(iterations):
            checkpoint()
            if not (fall := self._curved_step(problem)):
                return True
        return fall < tolerance

    def tune_decay(self, rows: int, inflation: float = 1.0) -> None:
        """Set each layer's decay to maximise the evidence (MacKay), from the curvature of the last step."""
        if not self.curvature.size or not np.isfinite(self.squared_error * inflation):
            return
        covariance = solve_normal(self.curvature, np.eye(len(self.decay)), self.decay)
        determined = np.bincount(self.layers, np.clip(1 - self.decay * covariance.diagonal(), 1e-3, 1))
        noise = inflation * self.squared_error / max(rows - determined.sum(), 1)
        sizes = np.bincount(self.layers, parameters_of(self.network) ** 2)
        self.decay = np.clip(noise * determined / (sizes + 1e-12), 1e-14, 1e4)[self.layers]

    def _settle(self, problem: Problem, network: Network) -> tuple[Network, float, float]:
        """The network with its linear part solved, its squared error and its loss."""
        parameters = parameters_of(network)
        if self.projected:
            free = ~self.damped
            columns = problem.mix(parameter_jacobian(network, problem.inputs, from_layer=len(network.weights) - 1)[1])
            columns = columns[:, : np.count_nonzero(free)]
            pull = problem.targets @ columns + (self.decay * self.anchor)[free]
            parameters[free] = solve_normal(columns.T @ columns, pull, self.decay[free])
            residuals = problem.targets - columns @ parameters[free]
            if np.isfinite(parameters).all():
                network = with_parameters(network, parameters)
        else:
            residuals = problem.targets - predict(network, problem.inputs)
        squared_error = float(residuals @ residuals)
        return network, squared_error, squared_error + float(self.decay @ (parameters - self.anchor) ** 2)

    def _step(self, problem: Problem) -> bool:
        parameters = parameters_of(self.network)
        outputs, jacobian = parameter_jacobian(self.network, problem.inputs, spare=1)
        jacobian[:, len(parameters)] = outputs
        jacobian = problem.mix(jacobian)[:, : len(parameters) + 1]
        jacobian[:, -1] = problem.targets - jacobian[:, -1]
        products = jacobian.T @ jacobian
        if not np.isfinite(products).all():
            return False
        self.curvature, descent = products[:-1, :-1], products[-1, :-1] - self.decay * (parameters - self.anchor)
        self.damping = self.damping or 1e-3 * float(
            self.curvature.diagonal()[self.damped].sum() / max(int(self.damped.sum()), 1)
        )
        damping = self.damping
        for _ in range(_RETRIES):
            moved = parameters + solve_normal(self.curvature, descent, self.decay + damping * self.damped)
            trial = self._settle(problem, with_parameters(self.network, moved))
            if trial[2] < self.loss:
                self.network, self.squared_error, self.loss = trial
                self.damping = damping / 3
                return True
            damping *= 4
        return False

    def _curved_step(self, problem: Moving) -> float:
        """The share by which the loss fell.

        A free run's loss has long, curved valleys, so each step bends with them, by the errors' second derivative
        along it (Transtrum and Sethna, 2012).
        """
        parameters, count = parameters_of(self.network), len(self.decay)
        inputs, errors, mix = problem.linearised(self.network)
        jacobian = mix(parameter_jacobian(self.network, inputs)[1])
        curvature = (jacobian.T @ jacobian)[:count, :count]
        if not np.isfinite(curvature).all() or not np.isfinite(errors @ errors):
            return 0.0
        self.curvature, self.squared_error = curvature, float(errors @ errors)
        self.loss = before = self.squared_error + float(self.decay @ parameters**2)
        descent = (errors @ jacobian)[:count] - self.decay * parameters
        damping = self.damping or _FIRST_DAMPING
        for _ in range(_RETRIES):
            diagonal = self.decay + damping * curvature.diagonal().mean()
            step, bend = solve_normal(curvature, descent, diagonal), np.zeros(count)
            if self.network.hidden:
                nearby = problem.errors(with_parameters(self.network, parameters + _PROBE * step))
                second = 2 / _PROBE * ((nearby - errors) / _PROBE + jacobian[:, :count] @ step)
                bend = solve_normal(curvature, (second @ jacobian)[:count], diagonal)
            if np.linalg.norm(bend) <= _MOST_BEND * np.linalg.norm(step):
                moved = parameters + step + bend / 2
                after = problem.errors(trial := with_parameters(self.network, moved))
                if (loss := float(after @ after + self.decay @ moved**2)) < before:
                    self.network, self.squared_error, self.loss = trial, float(after @ after), loss
                    self.damping = damping / 4
                    return 1 - loss / before
            damping *= 3
        self.damping = 0.0
        return 0.0
