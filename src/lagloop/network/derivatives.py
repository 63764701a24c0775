"""A network's outputs and derivatives on many inputs at once. Rows of `inputs` run newest first, like the weights."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagloop.kernels import layers
from lagloop.network.network import Network
from lagloop.network.packing import packed_alone
from lagloop.support.checks import Floats


class Evaluation(NamedTuple):
    """Per layer, `values` are the units' outputs and `deltas` the derivatives of the output by their fields."""

    outputs: Floats
    values: list[Floats]
    deltas: list[Floats]


def lagged(series: Floats, lags: int) -> Floats:
    """A view whose row t is the input that precedes ``series[lags + t]``."""
    return sliding_window_view(series[:-1], lags)[:, ::-1]


def first_fields(network: Network, inputs: Floats) -> Floats:
    fields = inputs @ network.weights[0].T
    fields *= network.gains[0]
    if network.biases is not None:
        fields += network.biases[0]
    return fields


def evaluate_fields(network: Network, fields: Floats, *, deltas: bool = True, values: bool = True) -> Evaluation:
    """Everything that follows from the first layer's fields. The outputs leave out the skip path."""
    packed = packed_alone(network)
    layout, nodes = packed.arrays[0], packed.new_nodes()
    width = 4 * layout[0, layers.PANELS]
    if fields.shape[1] < width:
        fields = np.concatenate([fields, np.zeros((len(fields), width - fields.shape[1]))], axis=1)
    outputs = np.empty(len(fields))
    tables = [np.empty((len(fields) * wanted, nodes.shape[1])) for wanted in (values, deltas)]
    layers.evaluate_rows(packed.arrays, nodes, np.ascontiguousarray(fields), outputs, *tables)
    spans = [slice(at, at + len(matrix)) for at, matrix in zip(layout[:, layers.NODES_AT], network.weights)]
    return Evaluation(outputs, *([table[:, span] for span in spans] for table in tables))


def predict(network: Network, inputs: Floats) -> Floats:
    outputs = evaluate_fields(network, first_fields(network, inputs), deltas=False, values=False).outputs
    return outputs if network.skip is None else outputs + inputs @ network.skip


def input_gradients(network: Network, fields: Floats) -> Floats:
    """The derivatives of the output by each lag."""
    gradients = evaluate_fields(network, fields, values=False).deltas[0] @ (network.gains[0] * network.weights[0])
    return gradients if network.skip is None else gradients + network.skip
