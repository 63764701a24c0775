"""Learning from all windows at once. Networks here have their gains folded in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lagloop.kernels.activations import BUILTINS
from lagloop.learning.least_squares import LevenbergMarquardt, Problem, folded
from lagloop.network.derivatives import evaluate_fields, lagged, predict
from lagloop.network.network import Network
from lagloop.network.parameters import parameter_jacobian, parameter_layers, parameters_of, with_parameters
from lagloop.support.checks import Floats, affordable
from lagloop.support.errors import InputError
from lagloop.support.threads import checkpoint

ROUNDING = 1e-14  # the noise of exact float64 data, with a margin
FAILED = 0.1  # a fit that leaves this share of the variance has not found the rule, or there is none
_MOST_PARAMETERS = 5_000
_REFLECTIONS = 8_000
_UNWRAPPED_WINDOWS = 100


class Sensitivity(NamedTuple):
    """How the fitted outputs respond to the parameters, in units of their typical sizes."""

    strengths: Floats  # singular values of the Jacobian, largest first
    directions: Floats  # as rows
    noise: float

    @property
    def determined(self) -> Floats:
        """Per direction, from 0 to 1: how much the data, rather than the prior, fix it."""
        return self.strengths**2 / (self.strengths**2 + self.noise**2)


def batch_problem(network: Network, series: Floats) -> Problem:
    if (count := len(parameters_of(network))) > _MOST_PARAMETERS:
        raise InputError(f"Batch methods handle up to {_MOST_PARAMETERS:,} parameters, not {count:,}.")
    affordable(4 * count * len(series), "The Jacobian")
    return Problem(np.ascontiguousarray(lagged(series, network.lags)), series[network.lags :])


def typical_sizes(network: Network) -> Floats:
    """The prior standard deviation of each parameter: what gives its unit a field of about 2."""
    inputs = np.array([network.lags, *network.hidden, network.lags])
    return np.asarray(2 / np.sqrt(inputs[parameter_layers(network)]))


def noise_level(network: Network, problem: Problem) -> float:
    residuals = problem.targets - predict(network, problem.inputs)
    freedom = max(len(residuals) - len(parameter_layers(network)), len(residuals) / 4)
    return max(float(np.sqrt(residuals @ residuals / freedom)), ROUNDING * float(np.abs(problem.targets).max()), 1e-150)


def sensitivity(network: Network, problem: Problem) -> Sensitivity:
    sizes = typical_sizes(network)
    pieces = np.array_split(problem.inputs, len(problem.inputs) // 1_000 + 1)
    jacobians = (parameter_jacobian(network, piece)[1][:, : len(sizes)] * sizes for piece in pieces)
    _, strengths, directions = np.linalg.svd(folded(jacobians, np.zeros((len(sizes), len(sizes)))))
    return Sensitivity(strengths, directions, noise_level(network, problem))


def is_invertible(network: Network) -> bool:
    activation = network.activation[0]
    plain = not network.hidden and network.skip is None
    return plain and isinstance(activation, str) and BUILTINS[activation].inverse is not None


def invert(network: Network, problem: Problem) -> Network:
    """Solve a monotonic perceptron's linear equations, leaving at zero the directions that noise would decide."""
    inverse = BUILTINS[str(network.activation[0])].inverse
    assert inverse is not None
    with np.errstate(divide="ignore", invalid="ignore"):
        fields = inverse(problem.targets)
    outputs, _, (slopes,) = evaluate_fields(network, np.nan_to_num(fields, posinf=0.0, neginf=0.0)[:, None])
    # Weighting by the slope keeps saturated values, which say little about their fields, from counting much.
    weights = slopes[:, 0] * np.isclose(outputs, problem.targets)
    columns = np.column_stack([problem.inputs, np.ones((len(fields), len(network.biases or ())))])
    sizes, wanted = typical_sizes(network), np.where(weights > 0, fields, 0.0) * weights
    left, strengths, right = np.linalg.svd(columns * sizes * weights[:, None], full_matrices=False)
    projections = wanted @ left
    noise = np.linalg.norm(wanted - left @ projections) / np.sqrt(max(len(wanted) - len(sizes), 1))
    noise = max(float(noise), ROUNDING * float(np.abs(problem.targets).max()), 1e-150)
    return with_parameters(network, sizes * ((strengths * projections / (strengths**2 + noise**2)) @ right))


def descend(start: Network, problem: Problem, anchor: float | Floats = 0.0, iterations: int = 120) -> Network:
    """Levenberg-Marquardt, with a decay that follows the noise down as the fit improves."""
    solver, sizes = LevenbergMarquardt(start, 0.0, anchor), typical_sizes(start)
    noise = min(noise_level(start, problem), float(problem.targets.std()))
    for _ in range(iterations // 5):
        solver.decay = (noise / sizes) ** 2
        settled = solver.run(problem, 5, tolerance=1e-4)
        noise, before = noise_level(solver.network, problem), noise
        if settled and noise > 0.9 * before:
            break
    return solver.network


def _unwrapped(network: Network, problem: Problem, thorough: bool) -> Network:
    """A sin perceptron whose fields pick the right branch of the arcsine at every step, if the search finds one.

    The fields must be linear in the windows and must each lie on a branch. Reflecting between those two sets, as in
    phase retrieval, does not stick in the local minima that stop gradient methods.
    """
    rows = slice(0, _UNWRAPPED_WINDOWS * network.lags)
    columns = np.column_stack([problem.inputs[rows], np.ones((len(problem.targets[rows]), len(network.biases or ())))])
    basis, principal = np.linalg.qr(columns)[0], np.arcsin(np.clip(problem.targets[rows], -1, 1))
    distance = np.pi / 2 - principal  # the branches lie this far either side of each crest

    def on_branches(fields: Floats) -> Floats:
        crests = np.pi / 2 + 2 * np.pi * np.rint(fields / (2 * np.pi) - 0.25)
        return np.asarray(crests + np.copysign(distance, fields - crests))

    point, best, least, since = principal.copy(), principal, np.inf, 0
    for iteration in range(_REFLECTIONS if thorough else _REFLECTIONS // 40):
        checkpoint()
        branches = on_branches(point)
        move = basis @ ((2 * branches - point) @ basis) - branches
        point += 0.3 * move
        if iteration % 4 == 0:
            trial = on_branches(branches + move)
            misfit = trial @ trial - np.sum((trial @ basis) ** 2)
            if misfit < 0.99 * least:
                best, least, since = trial, misfit, iteration
            if least < len(trial) * (0.03 if iteration > since + 1_500 else 1e-9):
                break
    return with_parameters(network, np.linalg.lstsq(columns, best, rcond=1e-10)[0])


def starts_for(network: Network, problem: Problem, thorough: bool, random: np.random.Generator) -> Iterator[Network]:
    if is_invertible(network):
        yield invert(network, problem)
        return
    if network.activation == ("sin",) and network.skip is None:
        yield _unwrapped(network, problem, thorough)
    yield network
    sizes = typical_sizes(network)
    while True:
        yield with_parameters(network, random.uniform(0.2, 1.0) * sizes * random.standard_normal(len(sizes)))


def learn_batch(network: Network, problem: Problem, restarts: int, random: np.random.Generator) -> Network:
    """The best fit over restarts. They end early once the fit is exact, or a good one has been reached twice."""
    best, least = network, np.inf
    for _, start in zip(range(1 + restarts), starts_for(network, problem, restarts > 0, random)):
        # Normal equations would lose the digits that inversion keeps, so exact data are left as they are solved.
        exact = is_invertible(network) and noise_level(start, problem) < 1e-6 * problem.targets.std()
        fitted = start if exact else descend(start, problem)
        noise = noise_level(fitted, problem)
        repeated = abs(noise - least) < 0.01 * noise and noise**2 < FAILED * problem.targets.var()
        if noise < least:
            best, least = fitted, noise
        if repeated or least < 1e-9 * problem.targets.std():
            break
    return best
