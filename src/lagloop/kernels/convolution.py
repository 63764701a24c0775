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
from lagloop.kernels.layout import STRIDE, Packed
from lagloop.kernels.recurrence import advance
from lagloop.kernels.simd import SINGLE, Lanes, Vector, fma, load, load_scalar, store
from lagloop.support.checks import Floats

type Point = tuple[Vector, Vector]  # real and imaginary parts


@functools.cache
def twiddle_factors(block: int) -> Floats:
    """Row k splits the k-th modulus, counted from 1 as in a heap: x^2n - w^2 = (x^n - w)(x^n + w)."""
    levels = [np.zeros(1), np.array([np.pi / 4])]
    while 2 * len(levels[-1]) < block:
        levels.append(np.stack([levels[-1] / 2, levels[-1] / 2 + np.pi / 2], axis=1).ravel())
    angles = np.concatenate(levels)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


@inline
def _get(data: Floats, at: int, size: int) -> Point:
    return load(SINGLE, data, at), load(SINGLE, data, at + size)


@inline
def _put(data: Floats, at: int, size: int, point: Point) -> None:
    store(data, at, point[0])
    store(data, at + size, point[1])


@inline
def _butterfly(low: Point, high: Point, twiddles: Floats, modulus: int, inverse: bool) -> tuple[Point, Point]:
    (a, ai), (b, bi) = low, high
    cos, sin = load_scalar(twiddles, 2 * modulus), load_scalar(twiddles, 2 * modulus + 1)
    if inverse:
        c, ci = a - b, ai - bi
        return (a + b, ai + bi), (fma(c, cos, ci * sin), fma(ci, cos, -c * sin))
    c, ci = fma(b, cos, fma(-bi, sin, a)), fma(bi, cos, fma(b, sin, ai))
    return (c, ci), (fma(a, 2.0, -c), fma(ai, 2.0, -ci))


@inline
def _one_level(data: Floats, at: int, size: int, twiddles: Floats, inverse: bool) -> None:
    """The first split, where the levels do not pair up."""
    half = len(twiddles) * size
    for point in range(at, at + half, 2 * size):
        for low in range(point, point + size, 4):
            a, b = _butterfly(_get(data, low, size), _get(data, low + half, size), twiddles, 1, inverse)
            _put(data, low, size, a)
            _put(data, low + half, size, b)


@inline
def _two_levels(data: Floats, at: int, size: int, twiddles: Floats, groups: int, inverse: bool) -> None:
    """Split each of `groups` moduli in four, which passes over the data half as often."""
    quarter = len(twiddles) // (2 * groups) * size
    for modulus in range(groups, 2 * groups):
        for point in range(at, at + quarter, 2 * size):
            for low in range(point, point + size, 4):
                a, b = _get(data, low, size), _get(data, low + quarter, size)
                c, d = _get(data, low + 2 * quarter, size), _get(data, low + 3 * quarter, size)
                if not inverse:
                    (a, c), (b, d) = (
                        _butterfly(a, c, twiddles, modulus, False),
                        _butterfly(b, d, twiddles, modulus, False),
                    )
                a, b = _butterfly(a, b, twiddles, 2 * modulus, inverse)
                c, d = _butterfly(c, d, twiddles, 2 * modulus + 1, inverse)
                if inverse:
                    (a, c), (b, d) = (
                        _butterfly(a, c, twiddles, modulus, True),
                        _butterfly(b, d, twiddles, modulus, True),
                    )
                _put(data, low, size, a)
                _put(data, low + quarter, size, b)
                _put(data, low + 2 * quarter, size, c)
                _put(data, low + 3 * quarter, size, d)
        at += 4 * quarter


@inline
def _transform(data: Floats, at: int, size: int, twiddles: Floats, inverse: bool) -> None:
    """Transform one spectrum in place. The inverse leaves it B times too large."""
    block = len(twiddles)
    odd = block % 3 == 2  # powers of four leave 1
    if odd and not inverse:
        _one_level(data, at, size, twiddles, inverse)
    groups = block // 4 if inverse else 1 + odd
    while 0 < groups < block:
        _two_levels(data, at, size, twiddles, groups, inverse)
        groups = groups // 4 if inverse else groups * 4
    if odd and inverse:
        _one_level(data, at, size, twiddles, inverse)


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
    drive: Floats | None,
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
            drive,
            start,
        )
        done += 1
