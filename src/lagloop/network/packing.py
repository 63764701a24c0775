"""Networks in the layout that the kernels read (described in kernels/layers.py)."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from lagloop.kernels import layers
from lagloop.kernels.simd import BUNDLE, SINGLE, TILE, Lanes, vector_size
from lagloop.network.activation import kernel_codes
from lagloop.network.network import Network, derived
from lagloop.support.checks import Floats


class Pack(NamedTuple):
    """One network, or a bundle of them, ready for the kernels."""

    lanes: Lanes
    arrays: layers.Packed
    field_scales: Floats  # per orbit: true first-layer fields over the packed ones

    def new_nodes(self) -> Floats:
        return aligned_zeros(3, self.arrays[2].size)

    def layer_weights(self, layer: int) -> Floats:
        """A view of one layer's weights, as (panels, inputs, units in a panel, orbits)."""
        row = self.arrays[0][layer]
        block = self.arrays[1][row[layers.WEIGHTS_AT] :][: row[layers.PANELS] * row[layers.PANEL_SIZE]]
        shape = (row[layers.PANELS], -1, row[layers.STRIDE] // len(self.lanes), len(self.lanes))
        return block.reshape(shape)[:, : row[layers.INPUTS]]


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line; loads that straddle two lines take twice as long."""
    count = math.prod(shape)
    room = np.zeros(count + 8)
    skipped = -room.__array_interface__["data"][0] % 64 // 8
    return room[skipped : skipped + count].reshape(shape)


def kind_of(network: Network) -> Hashable:
    """What same-shaped networks must share to run in one bundle."""
    return network.activation, network.skip is None


def bundles_of(networks: Sequence[Network]) -> list[list[int]]:
    """The indices of the networks, in groups that fit a bundle."""
    kinds: dict[Hashable, list[int]] = {}
    for index, network in enumerate(networks):
        kinds.setdefault(kind_of(network), []).append(index)
    return [same[at : at + len(BUNDLE)] for same in kinds.values() for at in range(0, len(same), len(BUNDLE))]


def pack(networks: Sequence[Network], lanes: Lanes) -> Pack:
    """Pack networks of one kind. Spare lanes repeat the last one."""
    first, orbits, size = networks[0], len(lanes), vector_size(len(lanes))
    layout = np.zeros((len(first.weights), layers.COLUMNS), dtype=np.int64)
    weights_at, nodes_at = TILE, 0  # tiles read past both ends of the first layer
    for layer, matrix in enumerate(first.weights):
        units, inputs = matrix.shape
        has_skip = layer == 0 and first.skip is not None
        columns = (units + has_skip) * orbits
        panels = -(-columns // size)
        # A narrow first layer is packed tightly, so that a tile covers more steps.
        stride = columns if layer == 0 and columns <= 2 else size
        panel_size = inputs * stride + (TILE if layer == 0 else 0)
        panel_size += -panel_size % size
        codes = kernel_codes(first.activation[layer])
        skip_at = has_skip * units * orbits
        layout[layer] = inputs, units * orbits, panels, stride, panel_size, weights_at, nodes_at, *codes, skip_at
        weights_at += panels * panel_size
        nodes_at += panels * size
    packed = Pack(lanes, (layout, aligned_zeros(weights_at), aligned_zeros(nodes_at)), np.ones(orbits))
    for layer in range(len(layout)):
        _fill_layer(packed, layer, networks)
    return packed


def _fill_layer(packed: Pack, layer: int, networks: Sequence[Network]) -> None:
    target = packed.layer_weights(layer)
    panels, inputs, per_panel, orbits = target.shape
    weights, biases = np.zeros((orbits, panels * per_panel, inputs)), np.zeros((orbits, panels * per_panel))
    units = len(networks[0].weights[layer])
    for orbit in range(orbits):
        network = networks[min(orbit, len(networks) - 1)]
        gain = network.gains[layer]
        # sign ignores scale, and leaving the gain out keeps ties between whole-number weights exact.
        scale = abs(gain) if network.activation[layer] == "sign" and gain else 1.0
        np.multiply(network.weights[layer], gain / scale, out=weights[orbit, :units])
        if network.biases is not None:
            biases[orbit, :units] = network.biases[layer] / scale
        if layer == 0:
            packed.field_scales[orbit] = scale
            if network.skip is not None:
                weights[orbit, units] = network.skip
    target[:] = weights.reshape(orbits, panels, per_panel, inputs).transpose(1, 3, 2, 0)
    packed.arrays[2][packed.arrays[0][layer, layers.NODES_AT] :][: biases.size] = biases.T.ravel()


def packed_alone(network: Network) -> Pack:
    return derived(network, "pack", lambda: pack([network], SINGLE))
