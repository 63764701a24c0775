"""Driving the closed-loop kernels: choosing the method from the shape, and running in short chunks."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lagloop.kernels import convolution
from lagloop.kernels.recurrence import advance, advance_channels
from lagloop.network.activation import is_step
from lagloop.network.network import Network, bounds_table, derived
from lagloop.network.packing import aligned_zeros, bundles_of, packed_alone, packed_copies, packed_together, whole_tiles
from lagloop.support.checks import Floats
from lagloop.support.threads import checkpoint

_FEWEST_STEPS_FOR_FFT = 512  # fewer do not repay setting it up
_FEWEST_IN_BUNDLE = 5
# Measured break-even points, by whether there are several orbits and whether there are several units.
_FEWEST_LAGS_FOR_FFT = {(False, False): 290, (False, True): 160, (True, False): 88, (True, True): 54}
_MOST_BUNDLED_WEIGHTS = 4_000  # sixteen copies of more would not stay in cache
_UNBOUNDED = np.zeros((0, 2))
_MOST_DRIVE = 100_000  # values found ahead, which then stay in cache
_CHUNK_WORK = 100_000_000  # multiply-adds between checks for Ctrl-C: tens of milliseconds


class Chunk(NamedTuple):
    """Consecutive steps of a group of orbits. The arrays are overwritten by the next chunk."""

    first: int
    values: Floats  # (steps, channels, orbits)
    fields: Floats  # (steps, units, orbits), if recorded
    window: Floats  # (lags, channels, orbits), after the last step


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
    if network.lags < fewest_lags or steps < _FEWEST_STEPS_FOR_FFT or is_step(network.activation[0]):
        return 0
    if network.channels > 1:
        return 0
    return int(2 ** round(math.log2(3 * math.sqrt(network.lags))))


def step_work(network: Network, block: int = 0) -> int:
    """Roughly the multiply-adds of one step."""
    # A user's function may run in the interpreter, where one call costs as much as 20,000 multiply-adds.
    unit_costs = (100 if isinstance(activation, str) else 20_000 for activation in network.activation)
    window = network.window
    inputs = ((2 * block or window.state) + window.width - window.state, *network.hidden)
    return sum(len(matrix) * (count + cost) for matrix, count, cost in zip(network.weights, inputs, unit_costs))


def _chunk_length(network: Network, orbits: int, block: int) -> int:
    length = min(_CHUNK_WORK // (step_work(network, block) * orbits), 65_536 // orbits)
    if network.inputs:
        length = min(length, _MOST_DRIVE // (orbits * (len(network.weights[0]) + 4)))
    whole = block or whole_tiles(1)
    return max(whole, length - length % whole)


def run_chunks(
    networks: Sequence[Network],
    starts: Floats,
    steps: int,
    *,
    inputs: Floats | None = None,
    draw_noise: Callable[[Floats], None] | None = None,
    record_fields: bool = False,
) -> Iterator[Chunk]:
    """Run one group of orbits from `starts`, a window each. `draw_noise` fills an array (steps, channels, orbits).

    `inputs` are (orbits, rows, inputs), with the rows that `Window.inputs_for` gives.
    """
    first, count = networks[0], len(networks)
    if count == 1:
        packed = packed_alone(first)
    elif all(network is first for network in networks):
        packed = packed_copies(first)
    else:
        packed = packed_together(networks)
    lags, units, orbits = first.lags, len(first.weights[0]), packed.orbits
    block = _block_size(first, orbits, steps)
    length = min(_chunk_length(first, orbits, block), steps)

    state = (packed.lanes, packed.arrays, packed.new_nodes(), packed.new_tile(), packed.biases_by_step(block))
    past = lags
    if block:
        filters = derived(first, block, lambda: packed.filters(block)) if count == 1 else packed.filters(block)
        parts, _, size = filters.shape[2:]
        past = parts * block * size // orbits
        spectra = (filters, convolution.twiddle_factors(block), aligned_zeros(parts, block, 2, size))
        work = aligned_zeros(block, 2, size)
    history = aligned_zeros(past + length, first.channels, orbits)
    history[past - lags : past, :, :count] = starts.reshape(count, lags, -1).transpose(1, 2, 0)
    fields = aligned_zeros(length * record_fields, packed.field_width)
    options = (draw_noise is not None, bounds_table(first) if first.bounds else _UNBOUNDED, fields)

    for done in range(0, steps, max(length, 1)):
        checkpoint()
        if done:
            history[:past] = history[length:]
        stop = past + min(length, steps - done)
        if draw_noise:
            history[past:stop, :, count:] = 0.0
            draw_noise(history[past:stop, :, :count])
        drive = None
        if inputs is not None and first.inputs:
            rows = inputs[:, done : done + stop - past + first.input_lags - 1]
            drive = packed.drive(rows.transpose(1, 2, 0), stop - past)
        if block:
            convolution.advance_blocks(*state, history, past, stop, *options, drive, *spectra, work, done // block)
        elif first.channels == 1:
            advance(*state, False, history, past, stop, *options, drive, past)
        else:
            advance_channels(*state[:3], history, past, stop, *options, drive)
        recorded = fields[: stop - past].reshape(-1, packed.field_width // orbits, orbits)[:, :units, :count]
        if record_fields and is_step(first.activation[0]):
            recorded *= packed.field_scales[:count]
        yield Chunk(done, history[past:stop, :, :count], recorded, history[stop - lags : stop, :, :count])
