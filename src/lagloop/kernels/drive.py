"""What known inputs add to the first layer's fields. No step waits on another, so it is found ahead of the loop."""

from lagloop.kernels import simd
from lagloop.kernels.compiler import kernel
from lagloop.kernels.simd import Lanes, fma, load, spread, store
from lagloop.support.checks import Floats

STEPS_AT_ONCE = 4


@kernel
def fill_drive(lanes: Lanes, weights: Floats, inputs: Floats, drive: Floats) -> None:
    """Row t of `drive` gets the weighted sums of the `inputs` (rows, inputs, orbits) from row t on."""
    (panels, count, size), orbits = weights.shape, len(lanes)
    row, width = inputs.shape[1] * orbits, drive.shape[1]
    for step in range(0, len(drive), STEPS_AT_ONCE):
        for panel in range(panels):
            a = b = c = d = simd.filled(load(lanes, weights, 0), 0.0)
            for column in range(count):
                weight, at = load(lanes, weights, (panel * count + column) * size), step * row + column * orbits
                a = fma(weight, spread(lanes, inputs, at), a)
                b = fma(weight, spread(lanes, inputs, at + row), b)
                c = fma(weight, spread(lanes, inputs, at + 2 * row), c)
                d = fma(weight, spread(lanes, inputs, at + 3 * row), d)
            at = step * width + panel * size
            store(drive, at, a)
            store(drive, at + width, b)
            store(drive, at + 2 * width, c)
            store(drive, at + 3 * width, d)
