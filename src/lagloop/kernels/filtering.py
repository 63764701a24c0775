"""The extended Kalman filter whose state is a network's window, and its linearisation for training.

Windows, gradients and gains here run newest first, in rows padded to a whole number of vectors. Several channels are
interleaved and taken one at a time, so that each update is that of a single series.
"""

import math

from lagloop.kernels import simd
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.layers import backward, channels_of, output_of, pull_back, read_window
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


@inline
def _fill_gradient(packed: Packed, nodes: Floats, channel: int, gradient: Floats) -> None:
    """By the values before this one. The first are the same step's earlier channels, which no network reads."""
    for back in range(channels_of(SINGLE, packed) - 1):
        gradient[back] = gradient[packed[0][0, INPUTS] + back] = 0.0
    backward(SINGLE, packed, nodes, channel)
    pull_back(SINGLE, packed, nodes, 0, gradient, channel)


@inline
def _carried_variance(covariance: Floats, gradient: Floats, span: int, link: Floats) -> float:
    """Of a prediction, from what is unknown of its window. `link` gets their covariance."""
    for column in range(0, span, 4):
        total = simd.filled(load(SINGLE, link, 0), 0.0)
        for lag in range(span):
            total = fma(load(SINGLE, covariance, lag * covariance.shape[1] + column), gradient[lag], total)
        store(link, column, total)
    variance = 0.0
    for lag in range(span):
        variance += link[lag] * gradient[lag]
    return max(variance, 0.0)


@kernel
def run_filter(
    packed: Packed,
    nodes: Floats,
    drive: Floats | None,
    observed: Floats,
    estimates: Floats,
    start: int,
    stop: int,
    noise: Floats,
    gain: float,
    bounds: Floats,
    covariance: Floats,
    work: Floats,
    results: Floats,
    trace: Floats,
) -> None:
    """Filter steps `start` to `stop`, revising the latest window of `estimates` at each. NaN is a gap.

    `noise` has each channel's process and observation variance. If the second is zero, nothing is revised, and each
    prediction is moved by the share `gain` towards its measurement.

    The rows of `results` get each value's forecast from earlier steps; its prediction, which has also seen the same
    step's earlier channels; the variance of that one's error; and the same after any surprise has raised it. If
    `trace` (3, values, width) has room, it gets each prediction's window, gradient and gain.
    """
    state, channels = packed[0][0, INPUTS], channels_of(SINGLE, packed)
    span, gradient, link = state + channels - 1, work[0], work[1]
    is_kalman, is_traced = noise[0, 1] > 0.0, trace.shape[1] > 0
    for step in range(start, stop):
        for channel in range(channels):
            first, now = step * channels, step * channels + channel
            if is_kalman or not channel:
                read_window(SINGLE, packed, nodes, estimates, first, drive, step)
            for other in range(channel, channels if not channel else channel + 1):
                output = simd.lane(output_of(SINGLE, packed, nodes, other), 0)
                results[1, first + other] = min(max(output, bounds[other, 0]), bounds[other, 1])
                if not channel:
                    results[0, first + other] = results[1, first + other]
            prediction, seen = results[1, now], not math.isnan(observed[now])
            innovation = observed[now] - prediction if seen else 0.0
            if is_kalman or is_traced:
                _fill_gradient(packed, nodes, channel, gradient)
            if is_traced:
                for lag in range(span):
                    trace[0, now, lag] = estimates[max(first - 1 - lag, 0)]
                    trace[1, now, lag] = gradient[lag]
                trace[2, now, 0] = gain * seen
            if not is_kalman:
                estimates[now] = observed[now] - (1.0 - gain) * innovation if seen else prediction
                continue
            variance = _carried_variance(covariance, gradient, span, link) + noise[channel, 0]
            results[2, now] = variance + noise[channel, 1]
            variance = max(variance, (innovation / SURPRISE) ** 2 - noise[channel, 1])
            results[3, now] = variance + noise[channel, 1]
            precision = seen / results[3, now]
            for lag in range(span * is_traced):
                trace[2, now, lag] = (link[lag - 1] if lag else variance) * precision
            estimates[now] = prediction + variance * precision * innovation
            for lag in range(1, min(span, now + 1)):
                estimates[now - lag] += link[lag - 1] * precision * innovation
            _shift_covariance(covariance, link, span, variance, precision)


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
def filter_columns(columns: Floats, memory: Floats, free: Floats, weights: Floats, ring: Floats) -> None:
    """Turn changes of the one-step map, one per column, into the changes of the filter's predictions, in place.

    `free[t]` is 0 where a prediction is held at a bound, and otherwise 1. Row t is then scaled by `weights[t]`.
    `columns` is a whole number of tiles wide. `ring` has two tiles per lag, so that the latest changes lie in one run.
    """
    width, lags = columns.shape[1], memory.shape[1]
    for first in range(0, width, TILE):
        newest = 0
        for now in range(len(memory)):
            change = load_tile(columns, now * width + first)
            for back in range(min(lags, now) - 1, -1, -1):
                change = fma(load_tile(ring, (newest + back) * TILE), load_scalar(memory, now * lags + back), change)
            change = change * free[now]
            newest = newest - 1 if newest else lags - 1
            store(ring, newest * TILE, change)
            store(ring, (newest + lags) * TILE, change)
            store(columns, now * width + first, change * weights[now])
