"""A network's outputs and derivatives on many inputs at once. Rows of `inputs` run newest first, like the weights.

With several channels, the rows take the outputs in turn: row r is about output r % channels.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagloop.kernels import layers
from lagloop.network.network import Network, derived
from lagloop.network.packing import packed_alone
from lagloop.support.checks import Floats

_STAGGER = 16
_PIECE_VALUES = 50_000  # pieces of this size stay in cache


class Evaluation(NamedTuple):
    """Per layer, `values` are the units' outputs and `deltas` the derivatives of the output by their fields."""

    outputs: Floats
    values: list[Floats]
    deltas: list[Floats]


def lagged(series: Floats, lags: int) -> Floats:
    """A view whose row t is the input that precedes ``series[lags + t]``."""
    return sliding_window_view(series[:-1], lags)[:, ::-1]


def by_output(network: Network, rows: Floats) -> Floats:
    """Each row once for each output."""
    return rows if network.channels == 1 else np.repeat(rows, network.channels, axis=0)


def _as_fields(network: Network, sums: Floats) -> Floats:
    sums *= network.gains[0]  # after summing, which keeps ties between whole-number weights exact
    if network.biases is not None:
        sums += network.biases[0]
    return sums


def first_fields(network: Network, inputs: Floats) -> Floats:
    return _as_fields(network, inputs @ network.weights[0].T)


def _staggered(matrix: Floats) -> Floats:
    """A column per step and unit, with that unit's weights, oldest lag first, starting one row later each step."""
    units, lags = matrix.shape
    staggered = np.zeros((lags + _STAGGER - 1, _STAGGER, units))
    for step in range(_STAGGER):
        staggered[step : step + lags, step] = matrix.T[::-1]
    return staggered.reshape(len(staggered), -1)


def fields_along(network: Network, series: Floats) -> Floats:
    """The `first_fields` of every window of a finite series, the last included, without copying out each window.

    A stretch a little longer than a window, times staggered copies of the weights, gives several steps at once.
    """
    staggered = derived(network, "staggered", lambda: _staggered(network.weights[0]))
    steps = len(series) - network.lags + 1
    stretches = sliding_window_view(np.append(series, np.zeros(-steps % _STAGGER)), len(staggered))[::_STAGGER]
    sums = np.ascontiguousarray(stretches) @ staggered
    return _as_fields(network, sums.reshape(-1, len(network.weights[0]))[:steps])


def evaluate_fields(network: Network, fields: Floats, *, deltas: bool = True, values: bool = True) -> Evaluation:
    """Everything that follows from the first layer's fields. The outputs leave out the skip path."""
    packed = packed_alone(network)
    nodes, width = packed.new_nodes(), packed.field_width
    if fields.shape[1] < width:
        fields = np.concatenate([fields, np.zeros((len(fields), width - fields.shape[1]))], axis=1)
    outputs = np.empty(len(fields))
    tables = [np.empty((len(fields) * wanted, nodes.shape[1])) for wanted in (values, deltas)]
    layers.evaluate_rows(packed.arrays, nodes, np.ascontiguousarray(fields), outputs, *tables)
    spans = [packed.nodes_of(layer, len(matrix)) for layer, matrix in enumerate(network.weights)]
    return Evaluation(outputs, *([table[:, span] for span in spans] for table in tables))


def predict(network: Network, inputs: Floats) -> Floats:
    """The outputs before any bounds, which is what training fits."""
    outputs = evaluate_fields(network, first_fields(network, inputs), deltas=False, values=False).outputs
    return outputs if network.skip is None else outputs + skipped(network, inputs)


def skipped(network: Network, inputs: Floats) -> Floats:
    """What the skip path adds to the outputs."""
    assert network.skip is not None
    if network.channels == 1:
        return inputs @ network.skip
    return np.ravel(np.einsum("rcw,cw->rc", inputs.reshape(-1, *network.skip.shape), network.skip))


def one_step_residuals(network: Network, series: Floats) -> Floats:
    """Each value of a finite series after the first window, less its prediction from the window before it."""
    lags, outputs = network.lags, np.empty(len(series) - network.lags)
    piece = _STAGGER * max(_PIECE_VALUES // (lags + _STAGGER * len(network.weights[0])), 16)
    for first in range(0, len(outputs), piece):
        values, rows = series[:-1][first : first + piece + lags - 1], outputs[first : first + piece]
        rows[:] = evaluate_fields(network, fields_along(network, values), deltas=False, values=False).outputs
        if network.skip is not None:
            rows += np.convolve(values, network.skip, "valid")
    if network.bounds is not None:
        np.clip(outputs, *network.bounds, out=outputs)
    return np.subtract(series[lags:], outputs, out=outputs)


def input_gradients(network: Network, fields: Floats) -> Floats:
    """The derivatives of the output by each column of the window."""
    gradients = evaluate_fields(network, fields, values=False).deltas[0] @ (network.gains[0] * network.weights[0])
    if network.skip is not None:
        by_step = gradients.reshape(-1, *network.skip.shape)
        by_step += network.skip
    return gradients
