"""A network's forward and backward pass: the one place where compiled code evaluates or differentiates one."""

from lagloop.kernels import simd
from lagloop.kernels.activations import activate, slope
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.layout import (
    CODE,
    DELTAS,
    INPUTS,
    LIVE,
    NODES_AT,
    PANEL_SIZE,
    PANELS,
    SKIP_AT,
    SLOPE_CODE,
    STRIDE,
    VALUES,
    WEIGHTS_AT,
    Packed,
)
from lagloop.kernels.simd import SINGLE, Lanes, Vector, fma, load, spread, store
from lagloop.support.checks import Floats


@inline
def fire(code: int, live: int, field: Vector, nodes: Floats, node: int) -> Vector:
    """Activate one panel, and record its fields and values."""
    value = activate(code, field, live)
    store(nodes, node, field)
    store(nodes, VALUES * nodes.shape[1] + node, value)
    return value


@inline
def channels_of(lanes: Lanes, packed: Packed) -> int:
    return int(packed[0][-1, LIVE] // len(lanes))


@inline
def output_of(lanes: Lanes, packed: Packed, nodes: Floats, channel: int) -> Vector:
    """One channel's output, after a forward pass."""
    layout, offset = packed[0], channel * len(lanes)
    value = spread(lanes, nodes, VALUES * nodes.shape[1] + layout[-1, NODES_AT] + offset)
    return value + spread(lanes, nodes, layout[0, SKIP_AT] + offset) if layout[0, SKIP_AT] else value


@inline
def _panel_field(lanes: Lanes, packed: Packed, nodes: Floats, layer: int, panel: int) -> Vector:
    """The fields of one panel of a later layer."""
    layout, weights, biases = packed
    size, orbits, inputs = max(4, len(lanes)), len(lanes), layout[layer, INPUTS]
    at = layout[layer, WEIGHTS_AT] + panel * layout[layer, PANEL_SIZE]
    below = VALUES * nodes.shape[1] + layout[layer - 1, NODES_AT]
    a = load(lanes, biases, layout[layer, NODES_AT] + panel * size)
    fours = inputs - inputs % 4 if inputs > 8 else 0  # four sums, so that many inputs do not wait on one
    if fours:
        b = c = d = simd.filled(a, 0.0)
        for unit in range(0, fours, 4):
            weight, value = at + unit * size, below + unit * orbits
            a = fma(load(lanes, weights, weight), spread(lanes, nodes, value), a)
            b = fma(load(lanes, weights, weight + size), spread(lanes, nodes, value + orbits), b)
            c = fma(load(lanes, weights, weight + 2 * size), spread(lanes, nodes, value + 2 * orbits), c)
            d = fma(load(lanes, weights, weight + 3 * size), spread(lanes, nodes, value + 3 * orbits), d)
        a = (a + b) + (c + d)
    for unit in range(fours, inputs):
        a = fma(load(lanes, weights, at + unit * size), spread(lanes, nodes, below + unit * orbits), a)
    return a


@inline
def _fields_by_fours(packed: Packed, nodes: Floats, layer: int, panels: int) -> None:
    """Store the fields of one orbit's first `panels`. Four at a time share each input, and wait on nothing."""
    layout, weights, biases = packed
    apart, below = layout[layer, PANEL_SIZE], VALUES * nodes.shape[1] + layout[layer - 1, NODES_AT]
    for panel in range(0, panels, 4):
        at, node = layout[layer, WEIGHTS_AT] + panel * apart, layout[layer, NODES_AT] + 4 * panel
        a, b = load(SINGLE, biases, node), load(SINGLE, biases, node + 4)
        c, d = load(SINGLE, biases, node + 8), load(SINGLE, biases, node + 12)
        for unit in range(layout[layer, INPUTS]):
            weight, value = at + 4 * unit, spread(SINGLE, nodes, below + unit)
            a = fma(load(SINGLE, weights, weight), value, a)
            b = fma(load(SINGLE, weights, weight + apart), value, b)
            c = fma(load(SINGLE, weights, weight + 2 * apart), value, c)
            d = fma(load(SINGLE, weights, weight + 3 * apart), value, d)
        store(nodes, node, a)
        store(nodes, node + 4, b)
        store(nodes, node + 8, c)
        store(nodes, node + 12, d)


@inline
def finish(lanes: Lanes, packed: Packed, nodes: Floats, value: Vector) -> Vector:
    """The first output, once the first layer has fired. `value` is what its last panel gave."""
    layout, size = packed[0], max(4, len(lanes))
    for layer in range(1, len(layout)):
        panels, first = layout[layer, PANELS], layout[layer, NODES_AT]
        code, live = layout[layer, CODE], layout[layer, LIVE]
        stored = panels - panels % 4 if len(lanes) == 1 else 0
        if stored:
            _fields_by_fours(packed, nodes, layer, stored)
        for panel in range(panels):
            node = first + panel * size
            field = load(lanes, nodes, node) if panel < stored else _panel_field(lanes, packed, nodes, layer, panel)
            value = fire(code, live - panel * size, field, nodes, node)
    return output_of(lanes, packed, nodes, 0) if layout[0, SKIP_AT] else value


@inline
def forward(lanes: Lanes, packed: Packed, nodes: Floats, fields: Floats, at: int) -> Vector:
    """The first output for the first-layer fields that start at `fields[at]`."""
    layout, size = packed[0], max(4, len(lanes))
    value = load(lanes, fields, at)
    for node in range(0, layout[0, PANELS] * size, size):
        value = fire(layout[0, CODE], layout[0, LIVE] - node, load(lanes, fields, at + node), nodes, node)
    return finish(lanes, packed, nodes, value)


@inline
def read_window(
    lanes: Lanes, packed: Packed, nodes: Floats, history: Floats, now: int, drive: Floats | None, step: int
) -> None:
    """A forward pass for the window that ends before row `now` of `history`, with row `step` of the `drive`."""
    layout, weights, biases = packed
    size, stride, count, orbits = max(4, len(lanes)), layout[0, STRIDE], layout[0, INPUTS], len(lanes)
    newest, threes = (now - 1) * orbits, count - count % 3
    for panel in range(layout[0, PANELS]):
        at = layout[0, WEIGHTS_AT] + panel * layout[0, PANEL_SIZE]
        a = load(lanes, biases, panel * size)
        b = c = simd.filled(a, 0.0)  # three sums that end with the newest values, so that little waits for those
        if drive is not None:
            b = load(lanes, drive, step * drive.shape[1] + panel * size)
        for back in range(count - 1, threes - 1, -1):
            a = fma(load(lanes, weights, at + back * stride), spread(lanes, history, newest - back * orbits), a)
        for back in range(threes - 3, -1, -3):
            weight, value = at + back * stride, newest - back * orbits
            a = fma(load(lanes, weights, weight), spread(lanes, history, value), a)
            b = fma(load(lanes, weights, weight + stride), spread(lanes, history, value - orbits), b)
            c = fma(load(lanes, weights, weight + 2 * stride), spread(lanes, history, value - 2 * orbits), c)
        store(nodes, panel * size, a + (b + c))
    forward(lanes, packed, nodes, nodes, 0)


@inline
def pull_back(lanes: Lanes, packed: Packed, nodes: Floats, layer: int, target: Floats, target_at: int) -> None:
    """Write the derivatives of the output by a layer's inputs, from its deltas."""
    layout, weights, _ = packed
    size, deltas_at = max(4, len(lanes)), DELTAS * nodes.shape[1] + layout[layer, NODES_AT]
    panels, apart = layout[layer, PANELS], layout[layer, PANEL_SIZE]
    fours = panels - (panels - 1) % 4  # four sums, so that many panels do not wait on one
    for source in range(layout[layer, INPUTS]):
        at = layout[layer, WEIGHTS_AT] + source * layout[layer, STRIDE]
        a = load(lanes, weights, at) * load(lanes, nodes, deltas_at)
        if fours > 1:
            b = c = d = simd.filled(a, 0.0)
            for panel in range(1, fours, 4):
                weight, delta = at + panel * apart, deltas_at + panel * size
                a = fma(load(lanes, weights, weight), load(lanes, nodes, delta), a)
                b = fma(load(lanes, weights, weight + apart), load(lanes, nodes, delta + size), b)
                c = fma(load(lanes, weights, weight + 2 * apart), load(lanes, nodes, delta + 2 * size), c)
                d = fma(load(lanes, weights, weight + 3 * apart), load(lanes, nodes, delta + 3 * size), d)
            a = (a + b) + (c + d)
        for panel in range(fours, panels):
            a = fma(load(lanes, weights, at + panel * apart), load(lanes, nodes, deltas_at + panel * size), a)
        store(target, target_at + source * len(lanes), simd.unit_sum(lanes, a))


@inline
def _single_out(lanes: Lanes, packed: Packed, nodes: Floats, at: int, channel: int) -> None:
    """Set a delta for each channel: 1 for this one, and 0 for the others."""
    like = simd.first_unit(lanes, load(lanes, nodes, 0))
    for other in range(channels_of(lanes, packed)):
        store(nodes, at + other * len(lanes), simd.filled(like, 1.0 if other == channel else 0.0))


@inline
def backward(lanes: Lanes, packed: Packed, nodes: Floats, channel: int) -> None:
    """Fill one output's deltas, after a forward pass. Those of padding lanes must be zero on entry, and stay so."""
    layout = packed[0]
    size, values_at, deltas_at = max(4, len(lanes)), VALUES * nodes.shape[1], DELTAS * nodes.shape[1]
    _single_out(lanes, packed, nodes, deltas_at + layout[-1, NODES_AT], channel)
    for layer in range(len(layout) - 1, -1, -1):
        for panel in range(layout[layer, PANELS]):
            node = layout[layer, NODES_AT] + panel * size
            field, value = load(lanes, nodes, node), load(lanes, nodes, values_at + node)
            steepness = slope(layout[layer, SLOPE_CODE], field, value, layout[layer, LIVE] - panel * size)
            store(nodes, deltas_at + node, steepness * load(lanes, nodes, deltas_at + node))
        if layer:
            pull_back(lanes, packed, nodes, layer, nodes, deltas_at + layout[layer - 1, NODES_AT])
    if layout[0, SKIP_AT]:
        _single_out(lanes, packed, nodes, deltas_at + layout[0, SKIP_AT], channel)


@kernel
def evaluate_rows(
    packed: Packed, nodes: Floats, fields: Floats, outputs: Floats, values: Floats, deltas: Floats
) -> None:
    """From each row of one network's first-layer fields, fill the output, and the values and deltas if they have
    rows. The rows take the channels in turn.
    """
    width, channels, channel = nodes.shape[1], channels_of(SINGLE, packed), 0
    for row in range(len(fields)):
        first = forward(SINGLE, packed, nodes, fields, row * fields.shape[1])
        outputs[row] = nodes[VALUES, packed[0][-1, NODES_AT] + channel] if channels > 1 else simd.lane(first, 0)
        if len(values):
            for node in range(0, width, 4):
                store(values, row * width + node, load(SINGLE, nodes, VALUES * width + node))
        if len(deltas):
            backward(SINGLE, packed, nodes, channel)
            for node in range(0, width, 4):
                store(deltas, row * width + node, load(SINGLE, nodes, DELTAS * width + node))
        channel = channel + 1 if channel + 1 < channels else 0


@kernel
def weight_derivatives(deltas: Floats, inputs: Floats, jacobian: Floats, at: int) -> None:
    """Write each row's outer product of deltas and inputs, unit by unit, into `jacobian` from column `at`."""
    count = inputs.shape[1]
    for row in range(len(deltas)):
        for unit in range(deltas.shape[1]):
            column, delta = at + unit * count, deltas[row, unit]
            for source in range(0, count - 3, 4):
                store(
                    jacobian,
                    row * jacobian.shape[1] + column + source,
                    load(SINGLE, inputs, row * count + source) * delta,
                )
            for source in range(count - count % 4, count):
                jacobian[row, column + source] = inputs[row, source] * delta
