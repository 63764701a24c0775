"""A network's parameters as one vector: per layer the weights and then any biases, and last any skip path."""

import numpy as np

from lagloop.kernels.layers import weight_derivatives
from lagloop.network.derivatives import evaluate_fields, first_fields, skipped
from lagloop.network.network import Network, frozen, with_arrays
from lagloop.network.packing import aligned_zeros, whole_tiles
from lagloop.support.checks import Floats, Integers, finite_array


def _arrays(network: Network) -> list[Floats]:
    layers = zip(network.weights, network.biases) if network.biases else zip(network.weights)
    return [array for layer in layers for array in layer] + ([] if network.skip is None else [network.skip])


def parameters_of(network: Network) -> Floats:
    return np.concatenate([array.ravel() for array in _arrays(network)])


def parameter_layers(network: Network) -> Integers:
    """The layer of each parameter. The skip path counts as one after the last."""
    arrays = _arrays(network)
    return np.repeat(np.arange(len(arrays)) // (2 if network.biases else 1), [array.size for array in arrays])


def with_parameters(network: Network, parameters: Floats) -> Network:
    parameters, arrays, at = frozen(finite_array(parameters, "The parameters")), [], 0
    for old in _arrays(network):
        arrays.append(parameters[at : at + old.size].reshape(old.shape))
        at += old.size
    skip = None if network.skip is None else arrays.pop()
    weights, biases = (arrays[::2], arrays[1::2]) if network.biases else (arrays, None)
    return with_arrays(network, weights, biases, skip)


def parameter_jacobian(
    network: Network, inputs: Floats, *, from_layer: int = 0, spare: int = 0
) -> tuple[Floats, Floats]:
    """The outputs, and their derivatives by the parameters of `from_layer` and later, a row per input.

    At least `spare` columns of zeros follow, up to a whole number of tiles, as the filter needs.
    """
    outputs, values, deltas = evaluate_fields(network, first_fields(network, inputs))
    count = int(np.count_nonzero(parameter_layers(network) >= from_layer))
    jacobian = aligned_zeros(len(inputs), whole_tiles(count + spare))
    at = 0
    for layer in range(from_layer, len(network.weights)):
        sources = np.ascontiguousarray(values[layer - 1] if layer else inputs)
        weight_derivatives(network.gains[layer] * deltas[layer], sources, jacobian, at)
        at += network.weights[layer].size
        if network.biases:
            jacobian[:, at : at + deltas[layer].shape[1]] = deltas[layer]
            at += deltas[layer].shape[1]
    if network.skip is not None:
        for channel, first in enumerate(range(at, count, inputs.shape[1])):
            rows = slice(channel, None, network.channels)
            jacobian[rows, first : first + inputs.shape[1]] = inputs[rows]
        outputs += skipped(network, inputs)
    return outputs, jacobian


def parameter_gains(network: Network) -> Floats:
    """The gain that multiplies each parameter, which is 1 for biases and the skip path."""
    gains = [gain for layer_gain in network.gains for gain in (layer_gain, 1.0)[: 2 if network.biases else 1]]
    arrays = _arrays(network)
    return np.array([*gains, 1.0][: len(arrays)]).repeat([array.size for array in arrays])


def without_gains(network: Network) -> Network:
    """The same function, with the gains folded into the weights."""
    return network.replace(weights=[gain * matrix for gain, matrix in zip(network.gains, network.weights)], gains=1.0)
