"""The closed loop. Every orbit in lagloop is run by `advance`, or with several channels by `advance_channels`.

With one channel, the first layer is a causal convolution. What old values add to its fields is found ahead of time: by
FFT for a block of steps (see convolution.py), and directly for a tile of a few steps. The recurrence adds only the lags
inside the tile.
"""

from lagloop.kernels import simd
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.layers import channels_of, finish, fire, output_of, read_window
from lagloop.kernels.layout import CODE, FIELDS, INPUTS, LIVE, PANEL_SIZE, PANELS, STRIDE, WEIGHTS_AT, Packed
from lagloop.kernels.simd import TILE, Lanes, Vector, fma, if_above, load, load_scalar, load_tile, spread, store
from lagloop.support.checks import Floats

_SHARED = 3  # lags summed together; a fourth would not fit the registers


@inline
def _add_lags(lanes: Lanes, packed: Packed, panel: int, total: Vector, history: Floats, now: int, count: int) -> Vector:
    """Add to a tile what the `count` newest values contribute to one panel's fields over the next few steps.

    A value meets the next lag's weight one step later, so consecutive weights serve consecutive steps.
    """
    layout, weights, _ = packed
    size, stride, orbits = max(4, len(lanes)), layout[0, STRIDE], len(lanes)
    at, newest = layout[0, WEIGHTS_AT] + panel * layout[0, PANEL_SIZE], (now - 1) * orbits
    # Lags whose weights lie one vector apart share most of their loads.
    hop = 1 if stride >= 4 else 2 if stride == 2 else 4
    while count >= _SHARED * hop:
        count -= _SHARED * hop
        for lag in range(count, count + hop):
            for vector in range(_SHARED):
                value = spread(lanes, history, newest - (lag + vector * hop) * orbits)
                total = fma(load_tile(weights, at + lag * stride + vector * size), value, total)
    for lag in range(count - 1, -1, -1):
        total = fma(load_tile(weights, at + lag * stride), spread(lanes, history, newest - lag * orbits), total)
    return total


@inline
def _field(
    lanes: Lanes, packed: Packed, panel: int, tile: Floats, step: int, newest: Vector, drive: Floats | None, row: int
) -> Vector:
    """One panel's fields. The newest value reaches this step through a register, and later ones through the tile."""
    layout, weights, _ = packed
    stride, at, sums = layout[0, STRIDE], layout[0, WEIGHTS_AT] + panel * layout[0, PANEL_SIZE], panel * TILE
    if stride >= 4:
        field = load(lanes, tile, sums + step * stride)
    else:  # a load that straddles two recent stores would stall
        last = simd.lane(load_scalar(tile, sums + step * stride + stride - 1), 0)
        field = simd.with_lane(spread(lanes, tile, sums + step * stride), last, 1)
    if drive is not None:
        field = field + load(lanes, drive, row * drive.shape[1] + panel * max(4, len(lanes)))
    if step:
        field = fma(load(lanes, weights, at), newest, field)
        if len(lanes) == 1:
            store(tile, sums, fma(load_tile(weights, at - step * stride), newest, load_tile(tile, sums)))
    return field


@inline
def _emit(lanes: Lanes, value: Vector, history: Floats, row: int, noisy: bool, bounds: Floats, channel: int) -> Vector:
    """Put an output in its row, with the noise that waits there, and within its bounds."""
    if noisy:
        value = value + spread(lanes, history, row * len(lanes))
    if len(bounds):
        low, high = bounds[channel, 0], bounds[channel, 1]
        value = if_above(value, high, high, if_above(low, value, low, value))
    store(history, row * len(lanes), simd.first_unit(lanes, value))
    return value


@inline
def _record(lanes: Lanes, nodes: Floats, fields: Floats, row: int) -> None:
    if len(fields):
        for node in range(0, fields.shape[1], max(4, len(lanes))):
            store(fields, row * fields.shape[1] + node, load(lanes, nodes, FIELDS + node))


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
    drive: Floats | None,
    rows_from: int,
) -> None:
    """Fill rows `start` to `stop` of `history`, which hold the noise on entry if `noisy`.

    If `blocked`, `known` holds for each step what the biases and all rows before `start` add to the fields;
    otherwise it holds one tile of biases. Outputs are clipped to `bounds`, if given. If `fields` has rows, the
    first layer's fields are written there. Its rows and the `drive`'s begin with step `rows_from`.
    """
    layout = packed[0]
    size, orbits, stride = max(4, len(lanes)), len(lanes), layout[0, STRIDE]
    code, live, panels, span = layout[0, CODE], layout[0, LIVE], layout[0, PANELS], TILE // stride
    value = spread(lanes, history, (start - 1) * orbits)
    for first in range(start, stop, span):
        position = first - start if blocked else 0
        count = position if blocked else layout[0, INPUTS]
        for panel in range(panels):
            total = load_tile(known, panel * known.shape[1] + position * stride)
            store(tile, panel * TILE, _add_lags(lanes, packed, panel, total, history, first, count))
        for step in range(min(span, stop - first)):
            now, newest = first + step, simd.first_unit(lanes, value)
            field = _field(lanes, packed, 0, tile, step, newest, drive, now - rows_from)
            for panel in range(1, panels):
                store(nodes, panel * size, _field(lanes, packed, panel, tile, step, newest, drive, now - rows_from))
            value = fire(code, live, field, nodes, 0)
            for node in range(size, panels * size, size):
                value = fire(code, live - node, load(lanes, nodes, node), nodes, node)
            value = _emit(lanes, finish(lanes, packed, nodes, value), history, now, noisy, bounds, 0)
            _record(lanes, nodes, fields, now - rows_from)


@kernel
def advance_channels(
    lanes: Lanes,
    packed: Packed,
    nodes: Floats,
    history: Floats,
    start: int,
    stop: int,
    noisy: bool,
    bounds: Floats,
    fields: Floats,
    drive: Floats | None,
) -> None:
    """`advance` for steps `start` to `stop` of a `history` that has a row for each channel of each step."""
    channels = channels_of(lanes, packed)
    for now in range(start, stop):
        read_window(lanes, packed, nodes, history, now * channels, drive, now - start)
        for channel in range(channels):
            value = output_of(lanes, packed, nodes, channel)
            _emit(lanes, value, history, now * channels + channel, noisy, bounds, channel)
        _record(lanes, nodes, fields, now - start)
