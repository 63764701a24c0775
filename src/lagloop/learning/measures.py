"""How close a student is to its teacher, and how well it predicts."""

import itertools

import numpy as np
import scipy  # its slow modules load on first use
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lagloop.dynamics.generation import run_orbits
from lagloop.network.activation import is_odd
from lagloop.network.derivatives import one_step_residuals
from lagloop.network.network import Network, as_network, as_plain_network
from lagloop.network.parameters import parameter_gains, parameters_of
from lagloop.support.checks import Floats, finite_series, whole_number
from lagloop.support.errors import InputError

_STARTS_AT_ONCE = 128  # bounds the memory, and still fills eight cores


def overlap(teacher: Network, student: Network) -> float:
    """The overlap R of two networks' weights (eq. 3): 1 for the same rule, and about 0 for unrelated ones.

    For perceptrons it is the cosine between the weight vectors. With hidden layers, units are first matched up to
    order and sign, a layer at a time, and each layer's weights count in units of 1/sqrt(its inputs). Gains are folded
    in, and lags or units that one network lacks count as zero.

    Examples
    --------
    >>> round(overlap(Network([1, 0]), Network([1, 1])), 4)
    0.7071
    """
    pair = as_plain_network(teacher, "The overlap"), as_plain_network(student, "The overlap")
    if len(teacher.weights) != len(student.weights):
        shapes = f"{teacher.architecture} and {student.architecture}"
        raise InputError(f"Overlap needs networks with the same number of layers, but these are {shapes}.")
    sizes = np.max([(network.lags, *network.hidden, 1) for network in pair], axis=0)
    (wanted, wanted_skip), (found, found_skip) = (_scaled(network, sizes) for network in pair)
    for layer in range(len(found) - 1):
        scores = wanted[layer] @ found[layer].T
        if layer == len(found) - 2:
            scores += wanted[-1][:, :-1].T @ found[-1][:, :-1]
        signs = np.where((scores < 0) & is_odd(student.activation[layer]), -1.0, 1.0)
        rows, order = scipy.optimize.linear_sum_assignment(signs * scores, maximize=True)
        found[layer] = signs[rows, order, None] * found[layer][order]
        found[layer + 1][:, :-1] = signs[rows, order] * found[layer + 1][:, order]
    vectors = (
        np.concatenate([*layers, skip], axis=None) for layers, skip in ((wanted, wanted_skip), (found, found_skip))
    )
    return float(cosine(*vectors))


def cosine(one: Floats, others: Floats) -> Floats:
    """Along the last axis; 0 where either is zero."""
    lengths = np.linalg.norm(one) * np.linalg.norm(others, axis=-1)
    return np.asarray(np.clip(others @ one / np.where(lengths > 0, lengths, 1.0), -1.0, 1.0))


def _scaled(network: Network, sizes: Floats) -> tuple[list[Floats], Floats]:
    """Each layer padded to `sizes`, with its biases as a last column; and the skip path."""
    layers = [np.zeros((units, inputs + 1)) for inputs, units in itertools.pairwise(sizes)]
    for layer, (padded, matrix) in enumerate(zip(layers, network.weights)):
        padded[: len(matrix), : matrix.shape[1]] = network.gains[layer] * matrix * np.sqrt(sizes[layer])
        padded[: len(matrix), -1] = network.biases[layer] if network.biases else 0.0
    skip = np.zeros(sizes[0])
    skip[: network.lags] = 0.0 if network.skip is None else network.skip * np.sqrt(sizes[0])
    return layers, skip


def length(network: Network) -> float:
    """The length Q of a network's parameters, with the gains folded in.

    Examples
    --------
    >>> length(Network([3, 4], gains=2))
    10.0
    """
    return float(np.linalg.norm(parameters_of(as_network(network)) * parameter_gains(network)))


def one_step_error(network: Network, series: ArrayLike) -> float:
    """The mean absolute error of predicting each value of a series from the window before it (eq. 2)."""
    values = finite_series(series, as_plain_network(network, "one_step_error").lags + 1)
    return float(np.abs(one_step_residuals(network, values)).mean())


def prediction_error(network: Network, series: ArrayLike, steps: int, *, starts: int | None = None) -> Floats:
    """The mean absolute error of closed-loop predictions 1 to `steps` ahead (eqs. 7, 8).

    It is averaged over the first `starts` windows of the series: by default N, or as many as there is room for.

    Examples
    --------
    >>> prediction_error(Network([0.5], activation="linear"), [1, 1, 1, 1], 3)
    array([0.5  , 0.75 , 0.875])
    """
    lags, steps = as_plain_network(network, "prediction_error").lags, whole_number(steps, "steps", 1)
    least = 1 if starts is None else whole_number(starts, "starts", 1)
    stretches = sliding_window_view(finite_series(series, lags + steps + least - 1), lags + steps)[: starts or lags]
    total = np.zeros(steps)
    for first in range(0, len(stretches), _STARTS_AT_ONCE):
        piece = stretches[first : first + _STARTS_AT_ONCE]
        misses = run_orbits([network] * len(piece), piece[:, :lags], steps).series
        misses -= piece[:, lags:]
        total += np.abs(misses, out=misses).sum(axis=0)
    return np.where(np.isnan(total), np.inf, total / len(stretches))
