"""Tangent vectors of a sliding-window map. Each is itself a sliding window, so a step costs O(N) per vector.

Vectors are the columns of `basis`, whose rows run oldest first. They are kept apart by Gaussian elimination, which
preserves the same nested subspaces as a QR factorisation at a fraction of the cost.

A long window that few units read costs far less: as in `convolution.py`, what earlier blocks add to each unit's field
comes from a partitioned FFT, with one vector in each lane.
"""

import math
from typing import NamedTuple

from lagloop.kernels import simd
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.convolution import _transform
from lagloop.kernels.simd import SINGLE, TILE, Vector, fma, load, load_scalar, load_tile, store
from lagloop.support.checks import Floats

_EXTREME = 1e100
_ROUNDING = 1e-16


class Blocks(NamedTuple):
    """What the FFT needs, for blocks of B steps. The last three are scratch space."""

    recent: Floats  # (units, B): the weights of lags 1 to B
    filters: Floats  # (units, B, partitions, 2)
    twiddles: Floats
    ring: Floats  # (partitions, B, 2, vectors): the spectra of past blocks
    known: Floats  # (units, B, 2, vectors)
    gradient: Floats  # (B,)


@inline
def _weighted_sum(basis: Floats, newest: int, gradients: Floats, at: int, lags: int) -> Vector:
    """Of four columns of `basis`, back from entry `newest`, with the weights from `gradients[at]` on."""
    width = basis.shape[1]
    a = b = c = d = simd.filled(load(SINGLE, basis, 0), 0.0)  # four sums, so that none waits for the last
    for lag in range(lags - 1, lags % 4, -4):
        a = fma(load(SINGLE, basis, newest - lag * width), load_scalar(gradients, at + lag), a)
        b = fma(load(SINGLE, basis, newest - (lag - 1) * width), load_scalar(gradients, at + lag - 1), b)
        c = fma(load(SINGLE, basis, newest - (lag - 2) * width), load_scalar(gradients, at + lag - 2), c)
        d = fma(load(SINGLE, basis, newest - (lag - 3) * width), load_scalar(gradients, at + lag - 3), d)
    for lag in range(lags % 4):
        a = fma(load(SINGLE, basis, newest - lag * width), load_scalar(gradients, at + lag), a)
    return (a + b) + (c + d)


@inline
def _propagate(basis: Floats, gradients: Floats, first: int, steps: int) -> None:
    """Append a row to `basis` for each step."""
    lags, width = gradients.shape[1], basis.shape[1]
    tiled = width - width % TILE
    for column in range(0, tiled, TILE):
        for step in range(steps):
            newest, at = (lags + step - 1) * width + column, (first + step) * lags
            total = simd.filled(load_tile(basis, 0), 0.0)
            for lag in range(lags):
                total = fma(load_tile(basis, newest - lag * width), load_scalar(gradients, at + lag), total)
            store(basis, newest + width, total)
    for step in range(steps):
        for column in range(tiled, width, 4):
            newest, at = (lags + step - 1) * width + column, (first + step) * lags
            store(basis, newest + width, _weighted_sum(basis, newest, gradients, at, lags))


@inline
def _take_block(basis: Floats, stop: int, blocks: Blocks, slot: int) -> None:
    """Put in a slot of the ring the spectrum of the block that ends before row `stop`."""
    block, width = len(blocks.twiddles), basis.shape[1]
    at, zero = slot * 2 * block * width, simd.filled(load(SINGLE, basis, 0), 0.0)
    for step in range(block):
        row, point = stop - block + step, at + 2 * step * width
        for column in range(0, width, 4):
            store(blocks.ring, point + column, load(SINGLE, basis, row * width + column) if row >= 0 else zero)
            store(blocks.ring, point + width + column, zero)
    _transform(blocks.ring, at, width, blocks.twiddles, False)


@inline
def _fill_known(blocks: Blocks, newest: int) -> None:
    """What the blocks in the ring add to each unit's field over the next block."""
    ring, filters, known = blocks.ring, blocks.filters, blocks.known
    parts, block, _, width = ring.shape
    span = 2 * block * width
    for unit in range(len(filters)):
        for point in range(block):
            for entry in range(2 * point * width, (2 * point + 1) * width, 4):
                real = imaginary = simd.filled(load(SINGLE, ring, 0), 0.0)
                slot, at = newest, (unit * block + point) * 2 * parts
                for part in range(at, at + 2 * parts, 2):
                    x, xi = load(SINGLE, ring, slot * span + entry), load(SINGLE, ring, slot * span + entry + width)
                    w, wi = load_scalar(filters, part), load_scalar(filters, part + 1)
                    real, imaginary = real + fma(x, w, -xi * wi), imaginary + fma(x, wi, xi * w)
                    slot = slot - 1 if slot else parts - 1
                store(known, unit * span + entry, real)
                store(known, unit * span + entry + width, imaginary)
        _transform(known, unit * span, width, blocks.twiddles, True)


@inline
def _finish_step(basis: Floats, row: int, slopes: Floats, at: int, blocks: Blocks, step: int) -> None:
    """Fill a row from what is known ahead and the `step` rows of its own block."""
    (units, block), width = blocks.recent.shape, basis.shape[1]
    for lag in range(0, step, 4):
        total = load(SINGLE, blocks.recent, lag) * slopes[at, 0]
        for unit in range(1, units):
            total = fma(load(SINGLE, blocks.recent, unit * block + lag), slopes[at, unit], total)
        store(blocks.gradient, lag, total)
    for column in range(0, width, 4):
        total = _weighted_sum(basis, (row - 1) * width + column, blocks.gradient, 0, step)
        for unit in range(units):
            total = fma(load(SINGLE, blocks.known, 2 * (unit * block + step) * width + column), slopes[at, unit], total)
        store(basis, row * width + column, total)


@inline
def _propagate_blocks(basis: Floats, lags: int, slopes: Floats, blocks: Blocks, first: int, steps: int) -> None:
    """`_propagate`, a block at a time."""
    parts, block = len(blocks.ring), len(blocks.twiddles)
    for done in range(0, steps, block):
        newest = done // block
        for age in range(1 if done else parts):
            _take_block(basis, lags + done - age * block, blocks, (newest - age) % parts)
        _fill_known(blocks, newest % parts)
        for step in range(min(block, steps - done)):
            _finish_step(basis, lags + done + step, slopes, first + done + step, blocks, step)


@inline
def _subtract_four(vectors: Floats, pivots: Floats, index: int, first: int) -> None:
    """Four steps of elimination in one pass, which stores a quarter as often."""
    size, p, q, r, s = (
        vectors.shape[1],
        int(pivots[first, 1]),
        int(pivots[first + 1, 1]),
        int(pivots[first + 2, 1]),
        int(pivots[first + 3, 1]),
    )
    a = -vectors[index, p]
    b = -(vectors[index, q] + a * vectors[first, q])
    c = -(vectors[index, r] + a * vectors[first, r] + b * vectors[first + 1, r])
    d = -(vectors[index, s] + a * vectors[first, s] + b * vectors[first + 1, s] + c * vectors[first + 2, s])
    for entry in range(0, size, 4):
        at = first * size + entry
        reduced = fma(load(SINGLE, vectors, at), a, load(SINGLE, vectors, index * size + entry))
        reduced = fma(load(SINGLE, vectors, at + 2 * size), c, fma(load(SINGLE, vectors, at + size), b, reduced))
        store(vectors, index * size + entry, fma(load(SINGLE, vectors, at + 3 * size), d, reduced))
    vectors[index, p] = vectors[index, q] = vectors[index, r] = vectors[index, s] = 0.0


@inline
def _revive(vectors: Floats, pivots: Floats, index: int, size: float) -> None:
    """Replace a vector that rounding wiped out, or one such step would make its exponent -inf for the whole run."""
    entry = earlier = 0
    while earlier < index:  # find an entry that no earlier vector has as its pivot
        entry, earlier = (entry + 1, 0) if pivots[earlier, 1] == entry else (entry, earlier + 1)
    vectors[index, entry], pivots[index, 0], pivots[index, 1] = 1.0, _ROUNDING * size, entry


@inline
def _eliminate(vectors: Floats, pivots: Floats) -> float:
    """Reduce each row of `vectors` by those before it and scale its largest entry to 1.

    Return the worst cancellation.
    """
    size, worst = vectors.shape[1], 1.0
    for index in range(len(pivots)):
        before, at = 0.0, index * size
        for entry in range(size):
            before = max(before, abs(vectors[index, entry]))
        for earlier in range(0, index - 3, 4):
            _subtract_four(vectors, pivots, index, earlier)
        for earlier in range(index - index % 4, index):
            factor = -vectors[index, int(pivots[earlier, 1])]
            for entry in range(0, size, 4):
                reduced = fma(load(SINGLE, vectors, earlier * size + entry), factor, load(SINGLE, vectors, at + entry))
                store(vectors, at + entry, reduced)
        largest = 0
        for entry in range(size):
            if abs(vectors[index, entry]) > abs(vectors[index, largest]):
                largest = entry
        pivot = vectors[index, largest]
        pivots[index, 0], pivots[index, 1] = abs(pivot), largest
        if pivot == 0.0 and index and pivots[0, 0]:
            _revive(vectors, pivots, index, before or pivots[0, 0])
        elif pivot != 0.0:
            for entry in range(at, at + size, 4):
                store(vectors, entry, load(SINGLE, vectors, entry) / pivot)
        worst = max(worst, before / abs(pivot)) if 1 / _EXTREME < abs(pivot) < _EXTREME else math.inf
    return worst


@kernel
def grow_tangents(
    gradients: Floats,
    blocks: Blocks | None,
    basis: Floats,
    lags: int,
    vectors: Floats,
    pivots: Floats,
    growth: Floats,
    interval: int,
) -> int:
    """Carry `basis` along the rows of `gradients` (lag 1 first), adding each vector's log growth to `growth`.

    With `blocks`, the gradients are by the fields of its units instead.

    Return the interval between eliminations, which follows the spread of the growth rates. `vectors` and `pivots`
    are scratch space, and the rows of `basis` after the window bound the interval.
    """
    done = 0
    # The cancellation to aim for between eliminations. For few vectors they are cheap, so more digits are kept.
    aim = 1e3 if len(growth) <= 16 else 1e8
    while done < len(gradients):
        steps = min(interval, len(gradients) - done)
        if blocks is None:
            _propagate(basis, gradients, done, steps)
        else:
            _propagate_blocks(basis, lags, gradients, blocks, done, steps)
        for index in range(len(growth)):
            for lag in range(lags):
                vectors[index, lag] = basis[steps + lag, index]
        cancellation = _eliminate(vectors, pivots)
        if not cancellation < 1e3 * aim and steps > 1:
            interval = steps // 2
            continue
        for index in range(len(growth)):
            growth[index] += math.log(pivots[index, 0])
            for lag in range(lags):
                basis[lag, index] = vectors[index, lag]
        if cancellation > aim:
            interval = max(1, steps * 3 // 4)
        elif steps == interval:
            interval = min(interval + 1 + interval // 4, len(basis) - lags)
        done += steps
    return interval
