"""Networks in the layout that the kernels read (described in kernels/layout.py)."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from lagloop.kernels import convolution
from lagloop.kernels import layout as columns
from lagloop.kernels.drive import STEPS_AT_ONCE, fill_drive
from lagloop.kernels.simd import BUNDLE, REGISTER, SINGLE, TILE, Lanes, vector_size
from lagloop.network.activation import is_step, kernel_codes
from lagloop.network.network import Network, derived
from lagloop.support.checks import Floats

HAS_WIDE_REGISTERS = REGISTER > 4


class Pack(NamedTuple):
    """One network, or a bundle of them, ready for the kernels."""

    lanes: Lanes
    arrays: columns.Packed
    field_scales: Floats  # per orbit: true first-layer fields over the packed ones
    input_weights: Floats  # (panels, values read with the oldest first, vector)

    @property
    def orbits(self) -> int:
        return len(self.lanes)

    @property
    def field_width(self) -> int:
        """The floats that one step's first-layer fields take, with their padding."""
        return int(self.arrays[0][0, columns.PANELS]) * vector_size(self.orbits)

    def new_nodes(self) -> Floats:
        return aligned_zeros(3, self.arrays[2].size)

    def layer_weights(self, layer: int) -> Floats:
        """A view of one layer's weights, as (panels, inputs, units in a panel, orbits)."""
        row = self.arrays[0][layer]
        block = self.arrays[1][row[columns.WEIGHTS_AT] :][: row[columns.PANELS] * row[columns.PANEL_SIZE]]
        shape = (row[columns.PANELS], -1, row[columns.STRIDE] // len(self.lanes), len(self.lanes))
        return block.reshape(shape)[:, : row[columns.INPUTS]]

    def weights_by_unit(self, layer: int) -> Floats:
        """One layer's weights, as (units with their padding, inputs, orbits)."""
        weights = self.layer_weights(layer)
        return weights.transpose(0, 2, 1, 3).reshape(-1, weights.shape[1], self.orbits)

    def nodes_of(self, layer: int, units: int) -> slice:
        """Where a layer's units lie among the nodes and the biases."""
        first = int(self.arrays[0][layer, columns.NODES_AT])
        return slice(first, first + units * self.orbits)

    def new_tile(self) -> Floats:
        """Room for the first layer's sums over the next few steps."""
        return aligned_zeros(self.arrays[0][0, columns.PANELS] + 1, TILE)

    def biases_by_step(self, block: int) -> Floats:
        """The first layer's biases, repeated for each step of a block, or else of a tile."""
        panels, stride = self.arrays[0][0, columns.PANELS : columns.STRIDE + 1].tolist()
        known = aligned_zeros(panels, block * stride or TILE)
        biases = self.arrays[2][: self.field_width].reshape(panels, 1, -1)
        known.reshape(panels, -1, stride)[:] = biases[:, :, :stride]
        return known

    def drive(self, inputs: Floats, steps: int) -> Floats:
        """What inputs (rows, inputs, orbits) add to the fields of the steps that their last rows belong to."""
        padded = np.zeros((len(inputs) + STEPS_AT_ONCE, inputs.shape[1], self.orbits))
        padded[: len(inputs), :, : inputs.shape[2]] = inputs
        drive = aligned_zeros(steps + -steps % STEPS_AT_ONCE, self.field_width)
        fill_drive(self.lanes, self.input_weights, padded, drive)
        return drive

    def filters(self, block: int) -> Floats:
        """The spectra of the first layer's weights, as (units, B, partitions, 2, vector)."""
        first, orbits, size = self.arrays[0][0], self.orbits, vector_size(self.orbits)
        lags = first[columns.INPUTS]
        units = first[columns.LIVE] // orbits + bool(first[columns.SKIP_AT])
        stretches = size // orbits
        parts = -(-lags // (block * stretches))
        by_lag = np.zeros((units, (parts * stretches + 1) * block, orbits))
        by_lag[:, 1 : lags + 1] = self.weights_by_unit(0)[:units] / block
        by_block = by_lag.reshape(units, -1, block, orbits)
        # A block p blocks back meets lags (p - 1) B to (p + 1) B; the nearer half wraps round, with a change of sign.
        halves = np.stack([by_block[:, 1:], -by_block[:, :-1]], axis=3)
        halves = halves.reshape(units, stretches, parts, block, 2, orbits)
        spectra = np.ascontiguousarray(halves.transpose(0, 2, 3, 4, 1, 5)).reshape(units * parts, block, 2, size)
        convolution.transform_all(spectra, convolution.twiddle_factors(block))
        filters = aligned_zeros(units, block, parts, 2, size)
        filters[:] = spectra.reshape(units, parts, block, 2, size).transpose(0, 2, 1, 3, 4)
        return filters


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line; loads that straddle two lines take twice as long."""
    count = math.prod(shape)
    room = np.zeros(count + 8)
    skipped = -room.__array_interface__["data"][0] % 64 // 8
    return room[skipped : skipped + count].reshape(shape)


def whole_tiles(count: int) -> int:
    """`count` rounded up to what kernels that work in tiles need."""
    return -(-count // TILE) * TILE


def whole_vectors(count: int) -> int:
    """`count` rounded up to what kernels that work in one orbit's vectors need."""
    return count + -count % vector_size(1)


def kind_of(network: Network) -> Hashable:
    """What same-shaped networks must share to run in one bundle."""
    return network.activation, network.skip is None, network.bounds


def bundles_of(networks: Sequence[Network]) -> list[list[int]]:
    """The indices of the networks, in groups that fit a bundle."""
    kinds: dict[Hashable, list[int]] = {}
    for index, network in enumerate(networks):
        kinds.setdefault(kind_of(network), []).append(index)
    return [same[at : at + len(BUNDLE)] for same in kinds.values() for at in range(0, len(same), len(BUNDLE))]


def pack(networks: Sequence[Network], lanes: Lanes) -> Pack:
    """Pack networks of one kind. Spare lanes repeat the last one."""
    first, orbits, size = networks[0], len(lanes), vector_size(len(lanes))
    layout = np.zeros((len(first.weights), columns.COLUMNS), dtype=np.int64)
    weights_at, nodes_at = TILE, 0  # tiles read past both ends of the first layer
    for layer, matrix in enumerate(first.weights):
        units, inputs = len(matrix), matrix.shape[1] if layer else first.window.state
        has_skip = layer == 0 and first.skip is not None
        width = (units + has_skip * first.channels) * orbits
        panels = -(-width // size)
        # A narrow first layer is packed tightly, so that a tile covers more steps.
        stride = width if layer == 0 and width <= 2 else size
        panel_size = inputs * stride + (TILE if layer == 0 else 0)
        panel_size += -panel_size % size
        codes = kernel_codes(first.activation[layer])
        skip_at = has_skip * units * orbits
        layout[layer] = inputs, units * orbits, panels, stride, panel_size, weights_at, nodes_at, *codes, skip_at
        weights_at += panels * panel_size
        nodes_at += panels * size
    input_weights = aligned_zeros(layout[0, columns.PANELS], first.inputs * first.input_lags, size)
    packed = Pack(lanes, (layout, aligned_zeros(weights_at), aligned_zeros(nodes_at)), np.ones(orbits), input_weights)
    for layer in range(len(layout)):
        _fill_layer(packed, layer, networks)
    return packed


def _fill_layer(packed: Pack, layer: int, networks: Sequence[Network]) -> None:
    target = packed.layer_weights(layer)
    panels, _, per_panel, orbits = target.shape
    (units, inputs), window = networks[0].weights[layer].shape, networks[0].window
    weights, biases = np.zeros((orbits, panels * per_panel, inputs)), np.zeros((orbits, panels * per_panel))
    for orbit in range(orbits):
        network = networks[min(orbit, len(networks) - 1)]
        gain = network.gains[layer]
        # A step ignores scale, and leaving the gain out keeps ties between whole-number weights exact.
        scale = abs(gain) if is_step(network.activation[layer]) and gain else 1.0
        np.multiply(network.weights[layer], gain / scale, out=weights[orbit, :units])
        if network.biases is not None:
            biases[orbit, :units] = network.biases[layer] / scale
        if layer == 0:
            packed.field_scales[orbit] = scale
            if network.skip is not None:
                weights[orbit, units : units + window.channels] = network.skip
    if layer == 0 and not window.is_plain:
        oldest_first = window.split(weights)[1][:, :, ::-1].reshape(orbits, panels, per_panel, -1).transpose(1, 3, 2, 0)
        packed.input_weights[..., : per_panel * orbits] = oldest_first.reshape(panels, -1, per_panel * orbits)
        weights = weights[..., window.last_first]
    target[:] = weights.reshape(orbits, panels, per_panel, -1).transpose(1, 3, 2, 0)
    packed.arrays[2][packed.arrays[0][layer, columns.NODES_AT] :][: biases.size] = biases.T.ravel()


def packed_together(networks: Sequence[Network]) -> Pack:
    """A fresh pack of one network, or a bundle of several."""
    return pack(networks, SINGLE if len(networks) == 1 else BUNDLE)


def _own_codes(network: Network) -> list[tuple[int, int]]:
    """Those of the user's activations, which change if a global that they read has."""
    return [kernel_codes(one) for one in network.activation if not isinstance(one, str)]


def packed_copies(network: Network) -> Pack:
    return derived(network, ("bundle", *_own_codes(network)), lambda: pack([network], BUNDLE))


def packed_alone(network: Network) -> Pack:
    return derived(network, ("pack", *_own_codes(network)), lambda: pack([network], SINGLE))
