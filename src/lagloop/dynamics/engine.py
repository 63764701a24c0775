"""Driving the closed-loop kernels: choosing the method from the shape, and running in short chunks."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lagloop.kernels import convolution, layers
from lagloop.kernels.recurrence import advance
from lagloop.kernels.simd import BUNDLE, SINGLE, TILE, vector_size
from lagloop.network.network import Network, derived
from lagloop.network.packing import Pack, aligned_zeros, bundles_of, pack, packed_alone
from lagloop.support.checks import Floats
from lagloop.support.threads import checkpoint

_NO_BOUNDS, _NO_FIELDS = np.empty(0), np.empty((0, 4))
BRIEF = 512  # steps that are too few to repay setting up an FFT
_FEWEST_IN_BUNDLE = 5
# Measured break-even points, by whether there are several orbits and whether there are several units.
_FEWEST_LAGS_FOR_FFT = {(False, False): 290, (False, True): 160, (True, False): 88, (True, True): 54}
_MOST_BUNDLED_WEIGHTS = 4_000  # sixteen copies of more would not stay in cache
_CHUNK_WORK = 100_000_000  # multiply-adds between checks for Ctrl-C: tens of milliseconds


class Chunk(NamedTuple):
    """Consecutive steps of a group of orbits. The arrays are overwritten by the next chunk."""

    first: int
    values: Floats  # (steps, orbits)
    fields: Floats  # (steps, units, orbits), if recorded
    window: Floats  # (lags, orbits), after the last step


def plan_groups(networks: Sequence[Network]) -> list[list[int]]:
    """The indices of the orbits that run together. It depends on the networks alone, never on the thread count."""
    first = networks[0]
    if len(networks) < _FEWEST_IN_BUNDLE or sum(matrix.size for matrix in first.weights) > _MOST_BUNDLED_WEIGHTS:
        return [[index] for index in range(len(networks))]
    return bundles_of(networks)


def _block_size(network: Network, orbits: int, steps: int) -> int:
    """The FFT block for this shape, or 0 where direct sums are faster."""
    fewest_lags = _FEWEST_LAGS_FOR_FFT[orbits > 1, len(network.weights[0]) > 1]
    # The FFT's rounding would break ties, which sign networks with whole-number weights are full of.
    if network.lags < fewest_lags or steps < BRIEF or network.activation[0] == "sign":
        return 0
    return int(2 ** round(math.log2(3 * math.sqrt(network.lags))))


def _filters(packed: Pack, block: int) -> Floats:
    """The spectra of the first layer's weights, as (units, B, partitions, 2, vector)."""
    weights = packed.layer_weights(0)
    _, lags, _, orbits = weights.shape
    size = vector_size(orbits)
    units = packed.arrays[0][0, layers.LIVE] // orbits + bool(packed.arrays[0][0, layers.SKIP_AT])
    stretches = size // orbits
    parts = -(-lags // (block * stretches))
    by_lag = np.zeros((units, (parts * stretches + 1) * block, orbits))
    by_lag[:, 1 : lags + 1] = weights.transpose(0, 2, 1, 3).reshape(-1, lags, orbits)[:units] / block
    by_block = by_lag.reshape(units, -1, block, orbits)
    # A block p blocks back meets lags (p - 1) B to (p + 1) B; the nearer half wraps round, with a change of sign.
    halves = np.stack([by_block[:, 1:], -by_block[:, :-1]], axis=3).reshape(units, stretches, parts, block, 2, orbits)
    spectra = np.ascontiguousarray(halves.transpose(0, 2, 3, 4, 1, 5)).reshape(units * parts, block, 2, size)
    convolution.transform_all(spectra, convolution.twiddle_factors(block))
    filters = aligned_zeros(units, block, parts, 2, size)
    filters[:] = spectra.reshape(units, parts, block, 2, size).transpose(0, 2, 1, 3, 4)
    return filters


def step_work(network: Network, block: int = 0) -> int:
    """Roughly the multiply-adds of one step."""
    # A user's function may run in the interpreter, where one call costs as much as 20,000 multiply-adds.
    unit_costs = (100 if isinstance(activation, str) else 20_000 for activation in network.activation)
    inputs = (2 * block or network.lags, *network.hidden)
    return sum(len(matrix) * (count + cost) for matrix, count, cost in zip(network.weights, inputs, unit_costs))


def _chunk_length(network: Network, orbits: int, block: int) -> int:
    length = min(_CHUNK_WORK // (step_work(network, block) * orbits), 65_536 // orbits)
    whole = block or TILE
    return max(whole, length - length % whole)


def _biases_by_step(packed: Pack, block: int) -> Floats:
    """The first layer's biases, repeated for each step of a block, or else of a tile."""
    panels, stride = packed.arrays[0][0, layers.PANELS : layers.STRIDE + 1].tolist()
    known, size = aligned_zeros(panels, block * stride or TILE), vector_size(len(packed.lanes))
    known.reshape(panels, -1, stride)[:] = packed.arrays[2][: panels * size].reshape(panels, 1, size)[:, :, :stride]
    return known


def run_briefly(network: Network, window: Floats, steps: int, bounds: Floats) -> Floats:
    """One orbit of fewer than `BRIEF` steps, for callers to whom tens of microseconds matter."""
    packed, lags = packed_alone(network), len(window)
    known = derived(network, "biases", lambda: _biases_by_step(packed, 0))
    nodes, tile, history = (
        np.zeros((3, len(packed.arrays[2]))),
        np.zeros((len(known) + 1, TILE)),
        np.zeros((lags + steps, 1)),
    )
    history[:lags, 0] = window
    advance(
        packed.lanes,
        packed.arrays,
        nodes,
        tile,
        known,
        False,
        history,
        lags,
        lags + steps,
        False,
        bounds,
        _NO_FIELDS,
        lags,
    )
    return history[lags:, 0]


def run_chunks(
    networks: Sequence[Network],
    starts: Floats,
    steps: int,
    *,
    draw_noise: Callable[[Floats], None] | None = None,
    bounds: Floats | None = None,
    record_fields: bool = False,
) -> Iterator[Chunk]:
    """Run one group of orbits from `starts` (orbits, lags). `draw_noise` fills an array (steps, orbits)."""
    first, count = networks[0], len(networks)
    if count == 1:
        packed = packed_alone(first)
    elif all(network is first for network in networks):
        packed = derived(first, "bundle", lambda: pack([first], BUNDLE))
    else:
        packed = pack(networks, BUNDLE)
    lags, units, orbits = first.lags, len(first.weights[0]), len(packed.lanes)
    size = vector_size(orbits)
    panels = int(packed.arrays[0][0, layers.PANELS])
    block = _block_size(first, orbits, steps)
    length = min(_chunk_length(first, orbits, block), steps)

    state = (
        packed.lanes,
        packed.arrays,
        packed.new_nodes(),
        aligned_zeros(panels + 1, TILE),
        _biases_by_step(packed, block),
    )
    past = lags
    if block:
        alone = packed.lanes is SINGLE
        filters = derived(first, block, lambda: _filters(packed, block)) if alone else _filters(packed, block)
        parts = filters.shape[2]
        past = parts * block * size // orbits
        spectra = (filters, convolution.twiddle_factors(block), aligned_zeros(parts, block, 2, size))
        work = aligned_zeros(block, 2, size)
    history = aligned_zeros(past + length, orbits)
    history[past - lags : past, :count] = starts.T
    fields = aligned_zeros(length * record_fields, panels * size)
    options = (draw_noise is not None, _NO_BOUNDS if bounds is None else bounds, fields)

    for done in range(0, steps, max(length, 1)):
        checkpoint()
        if done:
            history[:past] = history[length:]
        stop = past + min(length, steps - done)
        if draw_noise:
            history[past:stop, count:] = 0.0
            draw_noise(history[past:stop, :count])
        if block:
            convolution.advance_blocks(*state, history, past, stop, *options, *spectra, work, done // block)
        else:
            advance(*state, False, history, past, stop, *options, past)
        recorded = fields[: stop - past].reshape(-1, panels * size // orbits, orbits)[:, :units, :count]
        if record_fields and first.activation[0] == "sign":
            recorded *= packed.field_scales[:count]
        yield Chunk(done, history[past:stop, :count], recorded, history[stop - lags : stop, :count])
