"""What all earlier values add to the fields of the next block of steps, by partitioned FFT convolution.

The transform is our own because it must run between short blocks without returning to Python, and on vectors.
It maps a real polynomial modulo x^2B + 1 to a complex one modulo x^B - i, and splits that modulus down to its
roots. So B complex points serve 2B real ones, no reordering is needed, and lanes never mix.

For a bundle, the lanes are orbits. For a single orbit they are four stretches of the window, summed at the end.
A spectrum is an array (B, 2, vector) of real and imaginary parts.
"""

import functools

import numpy as np

from lagloop.kernels import simd
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.layers import STRIDE, Packed
from lagloop.kernels.recurrence import advance
from lagloop.kernels.simd import SINGLE, Lanes, fma, load, load_scalar, store
from lagloop.support.checks import Floats


@functools.cache
def twiddle_factors(block: int) -> Floats:
    """Row k splits the k-th modulus, counted from 1 as in a heap: x^2n - w^2 = (x^n - w)(x^n + w)."""
    levels = [np.zeros(1), np.array([np.pi / 4])]
    while 2 * len(levels[-1]) < block:
        levels.append(np.stack([levels[-1] / 2, levels[-1] / 2 + np.pi / 2], axis=1).ravel())
    angles = np.concatenate(levels)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


@inline
def _transform(data: Floats, at: int, size: int, twiddles: Floats, inverse: bool) -> None:
    """Transform one spectrum in place. The inverse leaves it B times too large."""
    block = len(twiddles)
    groups = block // 2 if inverse else 1
    while 0 < groups < block:
        half = block // groups * size
        for group in range(groups):
            cos, sin = load_scalar(twiddles, 2 * (groups + group)), load_scalar(twiddles, 2 * (groups + group) + 1)
            for point in range(at + 2 * group * half, at + (2 * group + 1) * half, 2 * size):
                for low in range(point, point + size, 4):
                    high = low + half
                    a, ai = load(SINGLE, data, low), load(SINGLE, data, low + size)
                    b, bi = load(SINGLE, data, high), load(SINGLE, data, high + size)
                    if inverse:
                        b, bi, a, ai = a - b, ai - bi, a + b, ai + bi
                        b, bi = fma(b, cos, bi * sin), fma(bi, cos, -b * sin)
                    else:
                        b, bi = fma(b, cos, -bi * sin), fma(bi, cos, b * sin)
                        b, bi, a, ai = a - b, ai - bi, a + b, ai + bi
                    store(data, low, a)
                    store(data, low + size, ai)
                    store(data, high, b)
                    store(data, high + size, bi)
        groups = groups // 2 if inverse else groups * 2


@kernel
def transform_all(spectra: Floats, twiddles: Floats) -> None:
    """Transform each of an array of spectra."""
    for index in range(len(spectra)):
        _transform(spectra, index * 2 * len(twiddles) * spectra.shape[3], spectra.shape[3], twiddles, False)


@inline
def _take_block(lanes: Lanes, history: Floats, stop: int, ring: Floats, slot: int, twiddles: Floats) -> None:
    """Put in `ring[slot]` the spectrum of the block that ends before row `stop`."""
    parts, block, size = len(ring), len(twiddles), max(4, len(lanes))
    at = slot * 2 * block * size
    for step in range(block):
        row = stop - block + step
        if len(lanes) == 1:
            for stretch in range(size):
                store(ring, at + 2 * step * size + stretch, load_scalar(history, row - stretch * parts * block))
        else:
            store(ring, at + 2 * step * size, load(lanes, history, row * size))
        store(ring, at + (2 * step + 1) * size, simd.filled(load(lanes, ring, 0), 0.0))
    _transform(ring, at, size, twiddles, False)


@inline
def _fill_known(
    lanes: Lanes,
    packed: Packed,
    filters: Floats,
    ring: Floats,
    newest: int,
    twiddles: Floats,
    work: Floats,
    known: Floats,
) -> None:
    layout, _, biases = packed
    parts, block, size, orbits = len(ring), len(twiddles), max(4, len(lanes)), len(lanes)
    span, stride = 2 * block * size, layout[0, STRIDE]
    for unit in range(len(filters)):
        for point in range(0, span, 2 * size):
            real = imaginary = simd.filled(load(lanes, work, 0), 0.0)
            slot = newest
            at = (unit * span + point) * parts
            for _ in range(parts):
                x, xi = load(lanes, ring, slot * span + point), load(lanes, ring, slot * span + point + size)
                w, wi = load(lanes, filters, at), load(lanes, filters, at + size)
                real, imaginary = fma(-xi, wi, fma(x, w, real)), fma(xi, w, fma(x, wi, imaginary))
                slot = slot - 1 if slot else parts - 1
                at += 2 * size
            store(work, point, real)
            store(work, point + size, imaginary)
        _transform(work, 0, size, twiddles, True)
        panel, column = divmod(unit * orbits, size)
        bias = simd.first_unit(lanes, simd.spread(lanes, biases, unit * orbits))
        for step in range(block):
            total = simd.unit_sum(lanes, load(lanes, work, 2 * step * size))
            store(known, panel * known.shape[1] + step * stride + column, total + bias)


@kernel
def advance_blocks(
    lanes: Lanes,
    packed: Packed,
    nodes: Floats,
    tile: Floats,
    known: Floats,
    history: Floats,
    start: int,
    stop: int,
    noisy: bool,
    bounds: Floats,
    fields: Floats,
    filters: Floats,
    twiddles: Floats,
    ring: Floats,
    work: Floats,
    done: int,
) -> None:
    """`advance`, a block at a time. `ring` carries the spectra of past blocks on from the `done` blocks run so far."""
    parts, block = len(ring), len(twiddles)
    for first in range(start, stop, block):
        for age in range(1 if done else parts):
            _take_block(lanes, history, first - age * block, ring, (done - age) % parts, twiddles)
        _fill_known(lanes, packed, filters, ring, done % parts, twiddles, work, known)
        advance(
            lanes,
            packed,
            nodes,
            tile,
            known,
            block > 0,
            history,
            first,
            min(first + block, stop),
            noisy,
            bounds,
            fields,
            start,
        )
        done += 1
