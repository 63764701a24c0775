"""The closed loop. Every orbit in lagloop is run by `advance`.

The first layer is a causal convolution. What old values add to its fields is found ahead of time: by FFT for a
block of steps (see convolution.py), and directly for a tile of a few steps. The recurrence adds only the lags
inside the tile.
"""

from lagloop.kernels import simd
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.layers import (
    CODE,
    FIELDS,
    INPUTS,
    LIVE,
    PANEL_SIZE,
    PANELS,
    STRIDE,
    WEIGHTS_AT,
    Packed,
    finish,
    fire,
)
from lagloop.kernels.simd import TILE, Lanes, fma, if_above, load, load_tile, spread, store
from lagloop.support.checks import Floats


@inline
def _sum_tile(
    lanes: Lanes, packed: Packed, known: Floats, position: int, history: Floats, now: int, count: int, tile: Floats
) -> None:
    """Add to `known` what the `count` newest values contribute to the fields of the next few steps.

    A value meets the next lag's weight one step later, so consecutive weights serve consecutive steps.
    """
    layout, weights, _ = packed
    stride = layout[0, STRIDE]
    for panel in range(layout[0, PANELS]):
        total = load_tile(known, panel * known.shape[1] + position * stride)
        at = layout[0, WEIGHTS_AT] + panel * layout[0, PANEL_SIZE]
        for lag in range(count - 1, -1, -1):
            total = fma(
                load_tile(weights, at + lag * stride), spread(lanes, history, (now - 1 - lag) * len(lanes)), total
            )
        store(tile, panel * TILE, total)


@kernel
def advance(
    lanes: Lanes,
    packed: Packed,
    nodes: Floats,
    tile: Floats,
    known: Floats,
    blocked: bool,
    history: Floats,
    start: int,
    stop: int,
    noisy: bool,
    bounds: Floats,
    fields: Floats,
    fields_from: int,
) -> None:
    """Fill rows `start` to `stop` of `history`, which hold the noise on entry if `noisy`.

    If `blocked`, `known` holds for each step what the biases and all rows before `start` add to the fields;
    otherwise it holds one tile of biases. Outputs are clipped to `bounds`, if given. If `fields` has rows, the
    first layer's fields are written there, beginning with those of step `fields_from`.
    """
    layout, weights, _ = packed
    size, orbits, stride = max(4, len(lanes)), len(lanes), layout[0, STRIDE]
    code, live, panels, panel_size = layout[0, CODE], layout[0, LIVE], layout[0, PANELS], layout[0, PANEL_SIZE]
    weights_at, span = layout[0, WEIGHTS_AT], TILE // stride
    value = spread(lanes, history, (start - 1) * orbits)
    for first in range(start, stop, span):
        position = first - start if blocked else 0
        _sum_tile(lanes, packed, known, position, history, first, position if blocked else layout[0, INPUTS], tile)
        for step in range(min(span, stop - first)):
            now, newest = first + step, simd.first_unit(lanes, value)
            for panel in range(panels):
                at, sums = weights_at + panel * panel_size, panel * TILE
                field = load(lanes, tile, sums + step * stride)
                if step:
                    # The newest value reaches this step through a register, and later ones through the tile.
                    field = fma(load(lanes, weights, at), newest, field)
                    if orbits == 1:
                        store(tile, sums, fma(load_tile(weights, at - step * stride), newest, load_tile(tile, sums)))
                value = fire(code, live - panel * size, field, nodes, panel * size)
            value = finish(lanes, packed, nodes, value)
            if noisy:
                value = value + spread(lanes, history, now * orbits)
            if len(bounds):
                value = if_above(value, bounds[1], bounds[1], if_above(bounds[0], value, bounds[0], value))
            store(history, now * orbits, simd.first_unit(lanes, value))
            if len(fields):
                for node in range(0, fields.shape[1], size):
                    store(fields, (now - fields_from) * fields.shape[1] + node, load(lanes, nodes, FIELDS + node))
