"""Estimating, without the teacher, how much of the rule a fitted network has learned."""

from dataclasses import field

import numpy as np
from numpy.typing import ArrayLike

from lagloop.learning.batch import FAILED, Sensitivity, descend, learn_batch, noise_level, sensitivity, typical_sizes
from lagloop.learning.least_squares import Problem
from lagloop.learning.measures import overlap
from lagloop.learning.training import batch_problem
from lagloop.network.derivatives import evaluate_fields, first_fields
from lagloop.network.network import Network, as_network
from lagloop.network.parameters import parameter_gains, parameters_of, with_parameters, without_gains
from lagloop.support.checks import Floats, Seed, finite_series, generator
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.threads import map_threads, serial_blas

_RIVALS = 12
_AS_GOOD = 1.1  # a rival counts if its noise level is within this factor of the best


class Learnability(Record):
    """How much of the rule behind a series a network holds.

    Attributes
    ----------
    overlap
        The estimated overlap R with the true rule, or None if the status is not "ok".
    status
        "ok", or why it cannot be told: "no fit", if no network of this shape that was tried explains the series.
    determined
        The effective number of directions in weight space that the data fix.
    open_directions
        Orthonormal rows that span the directions which the data leave open. Columns follow the weights, layer by
        layer and row by row, each layer's biases after its weights, and any skip path last.
    """

    overlap: float | None
    status: str
    determined: float
    open_directions: Floats = field(repr=False)


def learnability(network: Network, series: ArrayLike, *, rng: Seed = 0) -> Learnability:
    """Estimate the overlap of a fitted network with the unknown teacher of the same shape that made a series.

    The network is compared with the best fit that can be found. For a perceptron, that fit's own overlap follows
    from the number of directions that the data determine. With hidden layers, other fits are drawn towards random
    weights wherever the data allow; the teacher is as good as one of them, so their mean overlap is the estimate.

    Examples
    --------
    >>> from lagloop import generate, random_network
    >>> teacher = random_network(20, gains=2.5, activation="sin", rng=0)
    >>> round(learnability(teacher, generate(teacher, 1_000).series).overlap, 2)
    1.0
    """
    if "sign" in as_network(network).activation:
        raise InputError("Learnability needs smooth activations, and sign has no slope.")
    problem = batch_problem(network, finite_series(series, 2 * network.lags + 2))
    folded, random = without_gains(network), generator(rng)
    with serial_blas():
        fits = _rivals(folded, problem, random) if network.hidden else [learn_batch(folded, problem, 10, random)]
        local = sensitivity(fits[0], problem)
        determined = _trusted(fits[0], problem, local)
    moves = local.directions[determined < 0.5] * typical_sizes(folded) / parameter_gains(network)
    open_directions, count = np.linalg.qr(moves.T)[0].T, float(determined.sum())
    if local.noise**2 > FAILED * np.mean(problem.targets**2):
        return Learnability(None, "no fit", count, open_directions)
    if network.hidden and len(fits) > 1:
        estimate = float(np.mean([overlap(rival, network) for rival in fits[1:]]))
    else:
        estimate = overlap(fits[0], network) * expected_overlap(count, len(determined))
    return Learnability(max(estimate, 0.0), "ok", count, open_directions)


def expected_overlap(determined: float, total: int) -> float:
    """Of a fit with a random teacher. The series picks out the teacher's strongest mode, worth ln N directions."""
    head_start = np.log(total) * min(determined, 1.0)
    return float(np.sqrt((determined + head_start) / (total + np.log(total))))


def _trusted(fit: Network, problem: Problem, local: Sensitivity) -> Floats:
    """`local.determined`, less what observation noise only seems to determine.

    Noise that is fed back probes the rule. Noise that is only observed fills the same directions of the window, but
    the output ignores it, so there the fitted weights come out far smaller than the rest.
    """
    if fit.hidden:
        return local.determined
    sizes = typical_sizes(fit)
    slopes = evaluate_fields(fit, first_fields(fit, problem.inputs)).deltas[0]
    edge = local.noise**2 * np.sum(slopes**2) * np.mean(sizes**2) * (1 + np.sqrt(len(sizes) / len(slopes))) ** 2
    above_noise = np.maximum(1 - edge / (local.strengths**2 + 1e-300), 0.0)
    weights = (local.directions @ (parameters_of(fit) / sizes)) ** 2 - local.determined * (1 - local.determined)
    doubtful = (1 - above_noise) * local.determined
    if doubtful.sum() < 1:
        return local.determined
    energy = (doubtful @ weights) / (doubtful @ local.determined**2)
    DEBUG.append((energy, doubtful.sum()))
    return local.determined * (1.0 if energy > THRESHOLD else above_noise)

DEBUG=[]
THRESHOLD=0.05

def _rivals(network: Network, problem: Problem, random: np.random.Generator) -> list[Network]:
    """The best fit, followed by the fits that are about as good and are anchored to random weights."""
    sizes = typical_sizes(network)
    own = descend(network, problem)

    def rival(job: tuple[int, Floats]) -> Network:
        index, anchor = job
        return descend(with_parameters(network, anchor) if index % 4 else own, problem, anchor)

    rivals = map_threads(rival, enumerate(sizes * random.standard_normal((_RIVALS, len(sizes)))))
    noises = [noise_level(fit, problem) for fit in (own, *rivals)]
    good = max(_AS_GOOD * min(noises), 1e-5 * problem.targets.std())
    return [(own, *rivals)[int(np.argmin(noises))], *(fit for fit, noise in zip(rivals, noises[1:]) if noise <= good)]
