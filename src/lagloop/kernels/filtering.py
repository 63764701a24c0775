"""The extended Kalman filter whose state is a network's window, and its linearisation for training.

Windows, gradients and gains here run newest first, in rows padded to a whole number of vectors.
"""

import math

from lagloop.kernels import simd
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.layers import backward, pull_back, read_window
from lagloop.kernels.layout import INPUTS, Packed
from lagloop.kernels.simd import SINGLE, TILE, fma, load, load_scalar, load_tile, store
from lagloop.support.checks import Floats

SURPRISE = 5.0  # innovations beyond this many standard deviations count as disturbances, not as noise


@inline
def _shift_covariance(covariance: Floats, link: Floats, lags: int, variance: float, precision: float) -> None:
    """Age the covariance by one step and condition it on an observation. `link` is cov(window, new value)."""
    width = covariance.shape[1]
    for row in range(lags - 1, 0, -1):
        factor = -link[row - 1] * precision
        for column in range(0, lags - 1, 4):
            aged = fma(load(SINGLE, link, column), factor, load(SINGLE, covariance, (row - 1) * width + column))
            store(covariance, row * width + column + 1, aged)
    kept = 1.0 - variance * precision
    covariance[0, 0] = variance * kept
    for lag in range(1, lags):
        covariance[0, lag] = covariance[lag, 0] = link[lag - 1] * kept


@kernel
def run_filter(
    packed: Packed,
    nodes: Floats,
    observed: Floats,
    estimates: Floats,
    start: int,
    stop: int,
    noise: Floats,
    bounds: Floats,
    covariance: Floats,
    work: Floats,
    predictions: Floats,
    expected: Floats,
    variances: Floats,
    trace: Floats,
) -> None:
    """Filter steps `start` to `stop`, revising the latest window of `estimates` at each. NaN is a gap.

    `noise` holds the process and observation variances; if the second is zero, gaps are filled and nothing is
    revised. If `trace` (3, steps, width) has room, it gets each step's window, gradient and gain.
    `expected` gets each innovation's variance, and `variances` the same after any surprise has raised it.
    """
    lags, width = packed[0][0, INPUTS], covariance.shape[1]
    gradient, link = work[0], work[1]
    for now in range(start, stop):
        seen = not math.isnan(observed[now])
        output = simd.lane(read_window(SINGLE, packed, nodes, estimates, now), 0)
        predictions[now] = prediction = min(max(output, bounds[0]), bounds[1])
        if noise[1] == 0.0:
            estimates[now] = observed[now] if seen else prediction
            continue
        backward(SINGLE, packed, nodes)
        pull_back(SINGLE, packed, nodes, 0, gradient, 0)
        for column in range(0, lags, 4):
            total = simd.filled(load(SINGLE, link, 0), 0.0)
            for lag in range(lags):
                total = fma(load(SINGLE, covariance, lag * width + column), gradient[lag], total)
            store(link, column, total)
        variance = 0.0
        for lag in range(lags):
            variance += link[lag] * gradient[lag]
        variance = max(variance, 0.0) + noise[0]
        expected[now] = variance + noise[1]
        innovation = observed[now] - prediction if seen else 0.0
        variance = max(variance, (innovation / SURPRISE) ** 2 - noise[1])
        variances[now] = variance + noise[1]
        precision = seen / variances[now]
        if trace.shape[1]:
            for lag in range(lags):
                trace[0, now, lag] = estimates[now - 1 - lag]
                trace[1, now, lag] = gradient[lag]
                trace[2, now, lag] = (link[lag - 1] if lag else variance) * precision
        estimates[now] = prediction + variance * precision * innovation
        for lag in range(1, lags):
            estimates[now - lag] += link[lag - 1] * precision * innovation
        _shift_covariance(covariance, link, lags, variance, precision)


@kernel
def prediction_memory(gradients: Floats, gains: Floats, lags: int, memory: Floats) -> None:
    """Fill `memory[t, j]`: how much a change in the prediction j + 1 steps earlier changes prediction t.

    That change enters the window at its own lag, and the correction that it causes is spread over all older ones.
    """
    width = gradients.shape[1]
    for now in range(len(gradients)):
        for back in range(min(lags, now)):
            total = simd.filled(load(SINGLE, gains, 0), 0.0)
            for lag in range(0, lags - back, 4):
                gain = load(SINGLE, gains, (now - 1 - back) * width + lag)
                total = fma(load(SINGLE, gradients, now * width + back + lag), gain, total)
            memory[now, back] = gradients[now, back] - simd.lane(simd.unit_sum(SINGLE, total), 0)


@kernel
def filter_columns(columns: Floats, memory: Floats, weights: Floats, ring: Floats) -> None:
    """Turn changes of the one-step map, one per column, into the changes of the filter's predictions, in place.

    Row t is scaled by `weights[t]`. `columns` is a whole number of tiles wide. `ring` has two tiles per
    lag, so that the latest changes always lie in one run.
    """
    width, lags = columns.shape[1], memory.shape[1]
    for first in range(0, width, TILE):
        newest = 0
        for now in range(len(memory)):
            change = load_tile(columns, now * width + first)
            for back in range(min(lags, now) - 1, -1, -1):
                change = fma(load_tile(ring, (newest + back) * TILE), load_scalar(memory, now * lags + back), change)
            newest = newest - 1 if newest else lags - 1
            store(ring, newest * TILE, change)
            store(ring, (newest + lags) * TILE, change)
            store(columns, now * width + first, change * weights[now])
