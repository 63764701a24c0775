"""Estimating, without the teacher, how much of the rule a fitted network has learned."""

from dataclasses import field

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.kalman import Noise, innovation_cost
from lagloop.learning.batch import (
    FAILED,
    Sensitivity,
    batch_problem,
    descend,
    is_invertible,
    learn_batch,
    noise_level,
    sensitivity,
    typical_sizes,
)
from lagloop.learning.least_squares import Problem, folded
from lagloop.learning.measures import overlap
from lagloop.network.derivatives import evaluate_fields, fields_along, lagged, one_step_residuals
from lagloop.network.network import Network, as_plain_network, is_smooth
from lagloop.network.parameters import parameter_gains, parameters_of, with_parameters, without_gains
from lagloop.support.checks import Floats, Seed, finite_series, generator
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.threads import map_threads, serial_blas

_RIVALS = 12
_AS_GOOD = 1.4  # a rival counts if its noise level is within this factor of the best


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
    if not is_smooth(as_plain_network(network, "learnability")):
        raise InputError("Learnability needs smooth activations, and sign has no slope.")
    values = finite_series(series, 3 * network.lags + 10)
    problem, folded, random = batch_problem(network, values), without_gains(network), generator(rng)
    with serial_blas:
        best, *rivals = (
            _rivals(folded, problem, random) if network.hidden else [learn_batch(folded, problem, 10, random)]
        )
        local = sensitivity(best, problem)
        determined = _trusted(best, values, local)
    shares = local.determined if determined is None else determined
    moves = local.directions[shares < 0.5] * typical_sizes(folded) / parameter_gains(network)
    open_directions, count = np.linalg.qr(moves.T)[0].T, float(shares.sum())
    if determined is None or local.noise**2 > FAILED * np.mean(problem.targets**2):
        return Learnability(None, "no fit", count, open_directions)
    if rivals:
        estimate = float(np.mean([overlap(rival, network) for rival in rivals]))
        estimate *= (count / max(float(local.determined.sum()), 1e-300)) ** 0.25  # rivals take noise for evidence too
    else:
        estimate = overlap(best, network) * expected_overlap(count, len(shares))
    return Learnability(max(estimate, 0.0), "ok", count, open_directions)


def expected_overlap(determined: float, total: int) -> float:
    """Of a fit with a random teacher. The series picks out the teacher's strongest mode, worth ln N directions."""
    head_start = np.log(total) * min(determined, 1.0)
    return float(np.sqrt((determined + head_start) / (total + np.log(total))))


def _trusted(fit: Network, series: Floats, local: Sensitivity) -> Floats | None:
    """`local.determined`, less what noise only seems to determine; None if the fit may be a false one.

    Noise that is fed back probes the rule. Noise that is only observed fills the same directions of the window, but
    the output ignores it. So weak directions count only if the residuals behave as if they were fed back: they cannot
    be predicted, filtering them out makes things worse, and the weights along them are not all near zero.
    """
    sizes, slopes = typical_sizes(fit), evaluate_fields(fit, fields_along(fit, series[:-1])).deltas[0]
    edge = (
        1.3
        * local.noise**2
        * np.sum(slopes**2)
        / slopes.shape[1]
        * sizes[0] ** 2
        * (1 + np.sqrt(len(sizes) / len(slopes))) ** 2
    )
    above_noise: Floats = np.maximum(1 - edge / (local.strengths**2 + 1e-300), 0.0)
    doubtful = (1 - above_noise) * local.determined
    if local.noise < 1e-9 * series.std():
        return local.determined * above_noise
    residuals = one_step_residuals(fit, series)
    unpredictable = (
        _predictability(
            residuals, np.linalg.norm(slopes, axis=1, keepdims=True) if fit.hidden else slopes, series, fit.lags
        )
        < 2.5
    )
    # Away from chaos, a non-monotonic perceptron has many false minima that fit almost as well as the rule.
    # Around a constant level, it even fits as well from the other side of its crest.
    convincing = (
        len(slopes) >= 5 * fit.lags and (unpredictable or doubtful.mean() < 0.02) and abs(series.mean()) < series.std()
    )
    if not (fit.hidden or is_invertible(fit) or convincing):
        return None
    if doubtful.sum() < 1:
        return local.determined
    squares = (local.directions @ (parameters_of(fit) / sizes)) ** 2 - local.determined * (1 - local.determined)
    substantial = doubtful @ squares > 0.1 * (doubtful @ local.determined**2)
    needed = -0.07 - 0.15 * fit.lags / len(residuals)  # a fit to few windows flatters its own unfiltered residuals
    fed_back = unpredictable and substantial and _filtering_gain(fit, series, float(np.mean(residuals**2))) < needed
    return local.determined if fed_back else local.determined * above_noise


def _predictability(residuals: Floats, slopes: Floats, series: Floats, lags: int) -> float:
    """The z-score of what lags beyond the window explain of the residuals."""
    extra = max(min(lags, (len(residuals) - lags) // 5), 1)
    windows, slopes, residuals = lagged(series, lags + extra), slopes[extra:], residuals[extra:]
    pieces = (slice(at, at + 1_000) for at in range(0, len(windows), 1_000))
    tables = (np.column_stack([windows[rows] * slopes[rows], residuals[rows]]) for rows in pieces)
    squares = folded(tables, np.zeros((lags + extra + 1,) * 2))[:, -1] ** 2 + 1e-300
    freedom = len(windows) - lags - extra
    return float(np.log(squares[lags:-1].mean() / (squares[-1] / freedom)) / np.sqrt(2 / extra + 2 / freedom))


def _filtering_gain(fit: Network, series: Floats, variance: float) -> float:
    """Twice the log-likelihood per step that is gained by treating the residuals as mostly observation noise."""
    costs = [innovation_cost(fit, series, Noise(share * variance, variance)) for share in (1e-3, 0.03, 0.3)]
    return float(np.log(variance) - min(costs))


def _rivals(network: Network, problem: Problem, random: np.random.Generator) -> list[Network]:
    """The best fit, followed by those that are about as good and are anchored to random weights."""
    sizes = typical_sizes(network)
    anchors = sizes * random.standard_normal((_RIVALS, len(sizes)))
    own = descend(network, problem)
    rivals = map_threads(lambda anchor: descend(with_parameters(network, anchor), problem, anchor), anchors)
    noises = [noise_level(fit, problem) for fit in (own, *rivals)]
    # On exact data, fits crawl along narrow valleys, and how far they have come says little.
    good = max(_AS_GOOD * min(noises), min(0.01 * problem.targets.std(), 1e4 * min(noises)))
    close = [fit for fit, noise in zip(rivals, noises[1:]) if noise <= good]
    return [
        (own, *rivals)[int(np.argmin(noises))],
        *(close or [descend(own, problem, anchor) for anchor in anchors[:3]]),
    ]
