"""Online learning: one weight update per value of the series, for one student or a bundle.

`first` holds the first layer, a row per unit, in the order of the history: oldest lag first, and then the orbits.
Rows are padded in front to whole vectors of sixteen, and `mask` is zero on that padding.
"""

from lagloop.kernels import simd
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.layers import (
    DELTAS,
    INPUTS,
    LIVE,
    NODES_AT,
    PANEL_SIZE,
    PANELS,
    VALUES,
    WEIGHTS_AT,
    Packed,
    backward,
    forward,
)
from lagloop.kernels.simd import BUNDLE, Lanes, Vector, first_unit, fma, if_above, load, spread, store
from lagloop.support.checks import Floats

# Rows of `state`, which has a column per student.
RATE = 0  # zero once the student has stopped
ERROR_SUM = 1
STEPS = 2

_TIE = 1e-9  # a field this small is zero, up to rounding, and counts as a mistake


@inline
def _update_first(
    lanes: Lanes,
    packed: Packed,
    nodes: Floats,
    first: Floats,
    mask: Floats,
    history: Floats,
    at: int,
    change: Vector,
    biased: bool,
) -> None:
    """Move the first layer along the window at `history[at]`, and in the same pass find its fields one step on."""
    layout, _, biases = packed
    orbits, width = len(lanes), first.shape[1]
    for unit in range(len(first)):
        node, row = unit * orbits, unit * width
        step = change * first_unit(lanes, spread(lanes, nodes, DELTAS * nodes.shape[1] + node))
        weights = fma(step * load(BUNDLE, mask, 0), load(BUNDLE, history, at), load(BUNDLE, first, row))
        store(first, row, weights)
        later = load(BUNDLE, history, at + orbits)
        total = weights * later
        for lag in range(16, width, 16):
            window = later if orbits == 16 else load(BUNDLE, history, at + lag)
            weights = fma(step, window, load(BUNDLE, first, row + lag))
            store(first, row + lag, weights)
            later = load(BUNDLE, history, at + lag + orbits)
            total = fma(weights, later, total)
        bias = first_unit(lanes, spread(lanes, biases, node))
        if biased and node < layout[0, LIVE]:
            bias = bias + step
            store(biases, node, bias)
        store(nodes, node, simd.unit_sum(lanes, total) + bias)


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
    history: Floats,
    count: int,
    state: Floats,
    errors: Floats,
    done: int,
    target: float,
    biased: bool,
    by_mistakes: bool,
) -> None:
    """Learn from the `count` rows of `history` that follow one padded window.

    `errors` is a ring of the latest errors, of which `done` have been seen. A student stops when their mean reaches
    `target`. `by_mistakes` selects the perceptron rule over gradient descent.
    """
    orbits, per_lag = len(lanes), 1 / packed[0][0, INPUTS]
    rate = first_unit(lanes, spread(lanes, state, RATE * orbits))
    error_sum = first_unit(lanes, spread(lanes, state, ERROR_SUM * orbits))
    steps = first_unit(lanes, spread(lanes, state, STEPS * orbits))
    slot = done % len(errors)
    change = rate * 0.0
    # The pass before the first step changes nothing; it finds the first fields. `history` has a row in front for it.
    for step in range(count + 1):
        _update_first(lanes, packed, nodes, first, mask, history, step * orbits, change * per_lag, biased)
        if step == count:
            break
        wanted = first_unit(lanes, spread(lanes, history, (step + 1) * orbits + first.shape[1]))
        if by_mistakes:
            error = if_above(wanted * first_unit(lanes, spread(lanes, nodes, 0)), _TIE, 0.0, wanted)
            store(nodes, DELTAS * nodes.shape[1], simd.filled(error, 1.0))
        else:
            error = wanted - first_unit(lanes, forward(lanes, packed, nodes, nodes, 0))
            backward(lanes, packed, nodes)
        change = rate * error
        _update_later_layers(lanes, packed, nodes, change, biased)

        size = simd.magnitude(error)
        oldest = first_unit(lanes, spread(lanes, errors, slot * orbits))
        error_sum = if_above(rate, 0.0, error_sum + (size - oldest), error_sum)
        steps = if_above(rate, 0.0, steps + 1.0, steps)
        store(errors, slot * orbits, size)
        slot = slot + 1 if slot + 1 < len(errors) else 0
        if done + step + 1 >= len(errors):
            rate = if_above(error_sum, target * len(errors), rate, 0.0)
    store(state, RATE * orbits, rate)
    store(state, ERROR_SUM * orbits, error_sum)
    store(state, STEPS * orbits, steps)
