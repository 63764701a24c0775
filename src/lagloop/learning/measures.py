"""How close a student is to its teacher, and how well it predicts."""

import itertools
from typing import NamedTuple

import numpy as np
import scipy  # its slow modules load on first use
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lagloop.dynamics.generation import run_orbits
from lagloop.dynamics.slopes import unit_response
from lagloop.learning.symmetries import Symmetry, standardise, symmetry_of
from lagloop.network.derivatives import one_step_residuals
from lagloop.network.network import Network, as_network, as_plain_network
from lagloop.network.parameters import parameter_gains, parameters_of
from lagloop.support.checks import Floats, Integers, finite_series, whole_number
from lagloop.support.errors import InputError

_STARTS_AT_ONCE = 128  # bounds the memory, and still fills eight cores


def overlap(teacher: Network, student: Network) -> float:
    """The overlap R of two networks' weights (eq. 3): 1 for the same rule, and about 0 for unrelated ones.

    For perceptrons it is the cosine between the weight vectors. With hidden layers, units are first matched a layer
    at a time, up to their order and to any flip or scale that their activation allows. A hidden layer that is linear
    in both networks is merged into the next. Each layer's weights count in units of 1/sqrt(its inputs). Gains are
    folded in, and lags or units that one network lacks count as zero.

    Examples
    --------
    >>> round(overlap(Network([1, 0]), Network([1, 1])), 4)
    0.7071
    """
    pair = as_plain_network(teacher, "The overlap"), as_plain_network(student, "The overlap")
    if len(teacher.weights) != len(student.weights):
        shapes = f"{teacher.architecture} and {student.architecture}"
        raise InputError(f"Overlap needs networks with the same number of layers, but these are {shapes}.")
    forms = [_form_of(network) for network in pair]
    for layer in reversed(range(len(teacher.hidden))):
        if all(form.symmetries[layer].is_linear for form in forms):
            for form, network in zip(forms, pair):
                _merge(form, layer, unit_response(network.activation[layer], np.ones(1))[0][0])
    for form in forms:
        standardise(form.layers, form.symmetries)
    widths = [(network.lags, *map(len, form.layers)) for form, network in zip(forms, pair)]
    sizes = np.array(widths).max(axis=0)
    wanted, found = (_scaled(form.layers, sizes) for form in forms)
    for layer in range(len(found) - 1):
        _match_units(wanted, found, layer, forms[1].symmetries[layer].parity)
    vectors = (
        np.concatenate([*layers, _scaled_skip(network, sizes[0])], axis=None)
        for layers, network in zip((wanted, found), pair)
    )
    return float(cosine(*vectors))


class _Form(NamedTuple):
    """Each layer's weights with its gain folded in and its biases as a last column, and its activation's symmetry."""

    layers: list[Floats]
    symmetries: list[Symmetry]


def _form_of(network: Network) -> _Form:
    biases = network.biases or [np.zeros(len(matrix)) for matrix in network.weights]
    layers = [
        np.column_stack([gain * matrix, bias]) for gain, matrix, bias in zip(network.gains, network.weights, biases)
    ]
    return _Form(layers, list(map(symmetry_of, network.activation)))


def _merge(form: _Form, layer: int, slope: float) -> None:
    """Merge a linear layer into the next."""
    following = form.layers[layer + 1]
    merged = slope * following[:, :-1] @ form.layers[layer]
    merged[:, -1] += following[:, -1]
    form.layers[layer : layer + 2] = [merged]
    del form.symmetries[layer]


def _match_units(wanted: list[Floats], found: list[Floats], layer: int, parity: int) -> None:
    """Reorder and flip one layer's units in `found` to be most like those in `wanted`."""
    incoming = wanted[layer] @ found[layer].T
    # Outgoing weights can be compared only where the units that they reach need no matching themselves.
    outgoing = wanted[-1][:, :-1].T @ found[-1][:, :-1] if layer == len(found) - 2 else 0.0
    kept, flipped = incoming + outgoing, parity * outgoing - incoming
    flips = (flipped > kept) & bool(parity)
    rows, order = scipy.optimize.linear_sum_assignment(np.where(flips, flipped, kept), maximize=True)
    found[layer] = np.where(flips[rows, order, None], -1.0, 1.0) * found[layer][order]
    found[layer + 1][:, :-1] = np.where(flips[rows, order], parity, 1.0) * found[layer + 1][:, order]


def cosine(one: Floats, others: Floats) -> Floats:
    """Along the last axis; 0 where either is zero."""
    lengths = np.linalg.norm(one) * np.linalg.norm(others, axis=-1)
    return np.asarray(np.clip(others @ one / np.where(lengths > 0, lengths, 1.0), -1.0, 1.0))


def _scaled(layers: list[Floats], sizes: Integers) -> list[Floats]:
    """Each layer padded to `sizes`, with its weights in units of 1/sqrt(its inputs)."""
    scaled = [np.zeros((units, inputs + 1)) for inputs, units in itertools.pairwise(sizes)]
    for padded, layer, inputs in zip(scaled, layers, sizes):
        padded[: len(layer), : layer.shape[1] - 1] = layer[:, :-1] * np.sqrt(inputs)
        padded[: len(layer), -1] = layer[:, -1]
    return scaled


def _scaled_skip(network: Network, lags: int) -> Floats:
    skip = np.zeros(lags)
    skip[: network.lags] = 0.0 if network.skip is None else network.skip * np.sqrt(lags)
    return skip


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
