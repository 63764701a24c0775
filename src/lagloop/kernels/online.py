"""Online learning: one weight update per value of the series, for one student or a bundle.

The first layer is passed over once in four steps. Between passes its fields are still exact: an update along one
window changes the field of a later one by their product, and such products are sliding sums.

`first` holds that layer, a row per unit, in the order of the history: oldest lag first, and then the orbits. Rows are
padded in front to whole vectors, and `mask` is zero on that padding. `block` has the FIELDS found at the last pass and
the MOVES made since, each as (4 steps, units and orbits).
"""

from lagloop.kernels import simd
from lagloop.kernels.activations import activate, slope
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.layers import backward, forward
from lagloop.kernels.layout import (
    CODE,
    DELTAS,
    INPUTS,
    LIVE,
    NODES_AT,
    PANEL_SIZE,
    PANELS,
    SLOPE_CODE,
    VALUES,
    WEIGHTS_AT,
    Packed,
)
from lagloop.kernels.simd import REGISTER, SINGLE, Lanes, Vector, first_unit, fma, if_above, load, spread, store
from lagloop.support.checks import Floats

# Rows of `state`, which has a column per student.
RATE = 0  # zero once the student has stopped
ERROR_SUM = 1
STEPS = 2

_TIE = 1e-9  # a field this small is zero, up to rounding, and counts as a mistake


BLOCK = 4
_FIELDS, _MOVES = 0, BLOCK


@inline
def _own(lanes: Lanes, array: Floats, at: int) -> Vector:
    """One value of each orbit."""
    return first_unit(lanes, spread(lanes, array, at))


@inline
def _four_windows(group: Lanes, history: Floats, at: int, orbits: int) -> tuple[Vector, Vector, Vector, Vector]:
    a, b = load(group, history, at), load(group, history, at + orbits)
    return a, b, load(group, history, at + 2 * orbits), load(group, history, at + 3 * orbits)


@inline
def _pass_over(lanes: Lanes, first: Floats, mask: Floats, history: Floats, at: int, block: Floats) -> None:
    """Make the moves along the four windows before the one at `history[at]`, and find the fields of the next four."""
    orbits, width, columns = len(lanes), first.shape[1], block.shape[1]
    size, group = max(4, orbits), lanes[:REGISTER]
    for unit in range(len(first)):
        for lane in range(0, orbits, REGISTER):
            node = unit * orbits + lane
            moves = _MOVES * columns + node
            p, q = spread(group, block, moves), spread(group, block, moves + columns)
            r, s = spread(group, block, moves + 2 * columns), spread(group, block, moves + 3 * columns)
            a = b = c = d = simd.filled(p, 0.0)
            windows = _four_windows(group, history, at + lane - BLOCK * orbits, orbits)
            for lag in range(lane, width, size):
                if orbits > 1:  # for one orbit, the last vector's later windows are this one's earlier windows
                    windows = _four_windows(group, history, at + lag - BLOCK * orbits, orbits)
                weights = fma(q, windows[1], fma(p, windows[0], load(group, first, unit * width + lag)))
                weights = fma(s, windows[3], fma(r, windows[2], weights))
                if orbits == 1 and lag == 0:
                    weights = weights * load(SINGLE, mask, 0)
                store(first, unit * width + lag, weights)
                windows = _four_windows(group, history, at + lag, orbits)
                a, b = fma(weights, windows[0], a), fma(weights, windows[1], b)
                c, d = fma(weights, windows[2], c), fma(weights, windows[3], d)
            for step, total in enumerate((a, b, c, d)):
                store(block, (_FIELDS + step) * columns + node, simd.unit_sum(group, total))
                store(block, (_MOVES + step) * columns + node, simd.filled(simd.unit_sum(group, total), 0.0))


@inline
def _slide(lanes: Lanes, products: Floats, history: Floats, at: int, sign: float) -> None:
    """Add or remove one value's share of the window's products with the three windows before it."""
    orbits, value = len(lanes), _own(lanes, history, at) * sign
    for back in range(1, BLOCK):
        earlier = _own(lanes, history, at - back * orbits)
        store(products, back * orbits, fma(value, earlier, _own(lanes, products, back * orbits)))


@inline
def _field(lanes: Lanes, biases: Floats, block: Floats, products: Floats, phase: int, node: int) -> Vector:
    columns = block.shape[1]
    field = spread(lanes, block, (_FIELDS + phase) * columns + node) + spread(lanes, biases, node)
    for earlier in range(phase):
        product = spread(lanes, products, (phase - earlier) * len(lanes))
        field = fma(spread(lanes, block, (_MOVES + earlier) * columns + node), product, field)
    return field


@inline
def _update_later_layers(lanes: Lanes, packed: Packed, nodes: Floats, change: Vector, biased: bool) -> None:
    layout, weights, biases = packed
    size = max(4, len(lanes))
    for layer in range(1, len(layout)):
        below = VALUES * nodes.shape[1] + layout[layer - 1, NODES_AT]
        for panel in range(layout[layer, PANELS]):
            at, node = (
                layout[layer, WEIGHTS_AT] + panel * layout[layer, PANEL_SIZE],
                layout[layer, NODES_AT] + panel * size,
            )
            step = change * (1 / layout[layer, INPUTS]) * load(lanes, nodes, DELTAS * nodes.shape[1] + node)
            for unit in range(layout[layer, INPUTS]):
                value = spread(lanes, nodes, below + unit * len(lanes))
                store(weights, at + unit * size, fma(step, value, load(lanes, weights, at + unit * size)))
            if biased:
                store(biases, node, load(lanes, biases, node) + step)


@kernel
def learn(
    lanes: Lanes,
    packed: Packed,
    nodes: Floats,
    first: Floats,
    mask: Floats,
    block: Floats,
    products: Floats,
    history: Floats,
    count: int,
    fresh: bool,
    state: Floats,
    errors: Floats,
    done: int,
    target: float,
    biased: bool,
    by_mistakes: bool,
) -> None:
    """Learn from the `count` rows of `history` that follow `BLOCK` spare rows and one padded window.

    `products` goes on from the last call, or is zero if the series is `fresh`. `errors` is a ring of the latest
    errors, of which `done` have been seen. A student stops when their mean reaches `target`.
    `by_mistakes` selects the perceptron rule over gradient descent.
    """
    layout, _, biases = packed
    orbits, lags, width, units = len(lanes), layout[0, INPUTS], first.shape[1], len(first)
    rate, error_sum = _own(lanes, state, RATE * orbits), _own(lanes, state, ERROR_SUM * orbits)
    steps, slot = _own(lanes, state, STEPS * orbits), done % len(errors)
    for lag in range(1, lags + 1 if fresh else 1):
        _slide(lanes, products, history, (BLOCK - lag) * orbits + width, 1.0)
    for step in range(count):
        phase, now = step % BLOCK, (BLOCK + step) * orbits + width
        if phase == 0:
            _pass_over(lanes, first, mask, history, now - width, block)
        wanted, moves = _own(lanes, history, now), (_MOVES + phase) * block.shape[1]
        if len(layout) == units == 1:  # a perceptron waits on each step, so its values stay in registers
            field = first_unit(lanes, _field(lanes, biases, block, products, phase, 0))
            if by_mistakes:
                error, delta = if_above(wanted * field, _TIE, 0.0, wanted), simd.filled(field, 1.0)
            else:
                value = activate(layout[0, CODE], field, orbits)
                error, delta = wanted - value, slope(layout[0, SLOPE_CODE], field, value, orbits)
            store(block, moves, rate * (1 / lags) * error * delta)
        else:
            for node in range(0, units * orbits, orbits):
                store(nodes, node, first_unit(lanes, _field(lanes, biases, block, products, phase, node)))
            error = wanted - first_unit(lanes, forward(lanes, packed, nodes, nodes, 0))
            backward(lanes, packed, nodes, 0)
            _update_later_layers(lanes, packed, nodes, rate * error, biased)
            for node in range(0, units * orbits, orbits):
                store(
                    block, moves + node, rate * (1 / lags) * error * _own(lanes, nodes, DELTAS * nodes.shape[1] + node)
                )
        for node in range(0, layout[0, LIVE] if biased else 0, orbits):
            store(biases, node, _own(lanes, biases, node) + _own(lanes, block, moves + node))
        _slide(lanes, products, history, now, 1.0)
        _slide(lanes, products, history, now - lags * orbits, -1.0)

        size = simd.magnitude(error)
        oldest = _own(lanes, errors, slot * orbits)
        error_sum = if_above(rate, 0.0, error_sum + (size - oldest), error_sum)
        steps = if_above(rate, 0.0, steps + 1.0, steps)
        store(errors, slot * orbits, size)
        slot = slot + 1 if slot + 1 < len(errors) else 0
        if done + step + 1 >= len(errors):
            rate = if_above(error_sum, target * len(errors), rate, 0.0)
    _pass_over(lanes, first, mask, history, (BLOCK + count + -count % BLOCK) * orbits, block)
    store(state, RATE * orbits, rate)
    store(state, ERROR_SUM * orbits, error_sum)
    store(state, STEPS * orbits, steps)
