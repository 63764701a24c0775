"""How the output depends on each first-layer field, exactly even where units saturate."""

import functools
from collections.abc import Callable

import numpy as np

from lagloop.kernels.activations import SIGMOID, TANH
from lagloop.network.activation import Activation, kernel_codes
from lagloop.network.derivatives import Evaluation, evaluate_fields
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers


def _sigmoid_slope(fields: Floats) -> Floats:
    tail = np.exp(-np.abs(fields))
    return np.asarray(tail / (1 + tail) ** 2)


# The kernels take these slopes from the unit's value, which leaves an error of 1e-16 however small the slope is.
_FROM_FIELD: dict[int, Callable[[Floats], Floats]] = {
    TANH: lambda fields: 4 * _sigmoid_slope(2 * fields),
    SIGMOID: _sigmoid_slope,
}
_FAINT = 1e-10  # larger slopes keep six digits in spite of that error


@functools.lru_cache(maxsize=32)
def _lone_unit(activation: str | Activation) -> Network:
    return Network([1.0], activation=activation)


def unit_response(activation: str | Activation, fields: Floats) -> tuple[Floats, Floats]:
    """An activation's values and slopes."""
    found = evaluate_fields(_lone_unit(activation), fields.reshape(-1, 1), values=False)
    return found.outputs.reshape(fields.shape), found.deltas[0].reshape(fields.shape)


def layer_fields(network: Network, fields: Floats, found: Evaluation) -> list[Floats]:
    """The fields of every layer, from the first layer's and their evaluation."""
    biases = network.biases or (np.zeros(1),) * len(network.weights)
    later = zip(found.values, network.gains[1:], network.weights[1:], biases[1:])
    return [fields, *(gain * values @ matrix.T + bias for values, gain, matrix, bias in later)]


def field_slopes(network: Network, fields: Floats) -> Floats:
    """The derivatives of the output by each row of first-layer fields. The rows take the channels in turn."""
    slopes = evaluate_fields(network, fields, values=False).deltas[0]
    if any(kernel_codes(one)[1] in _FROM_FIELD for one in network.activation):
        faint = np.flatnonzero(np.abs(slopes[:, 0]) < _FAINT)  # one column rules out most rows
        faint = faint[np.abs(slopes[faint]).max(axis=1) < _FAINT]
        if len(faint):
            slopes[faint] = _saturated_slopes(network, fields[faint], faint % network.channels)
    return slopes


def _saturated_slopes(network: Network, fields: Floats, channels: Integers) -> Floats:
    by_layer = layer_fields(network, fields, evaluate_fields(network, fields, deltas=False))
    slopes = np.eye(network.channels)[channels]
    for layer in reversed(range(len(by_layer))):
        activation = network.activation[layer]
        exact = _FROM_FIELD.get(kernel_codes(activation)[1])
        slopes = slopes * (exact(by_layer[layer]) if exact else unit_response(activation, by_layer[layer])[1])
        if layer:
            slopes = slopes @ (network.gains[layer] * network.weights[layer])
    return slopes
