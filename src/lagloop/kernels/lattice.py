"""Linear windows in lattice form: by their reflection coefficients, which give the best window of every shorter length.

See Brockwell and Davis, Time Series: Theory and Methods (1991), sections 5.2 and 8.7.
"""

import math

from lagloop.kernels import simd
from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.simd import SINGLE, fma, load, store
from lagloop.support.checks import Floats, Integers


@kernel
def step_down(weights: Floats) -> bool:
    """Overwrite weights with their reflection coefficients, and say whether all roots lie inside the unit circle."""
    for order in range(len(weights) - 1, -1, -1):
        reflection = weights[order]
        if not abs(reflection) < 1:
            return False
        scale = 1 / (1 - reflection * reflection)
        for low in range((order + 1) // 2):
            near, far = weights[low], weights[order - 1 - low]
            weights[low] = (near + reflection * far) * scale
            weights[order - 1 - low] = (far + reflection * near) * scale
    return True


@kernel
def solve_yule_walker(covariances: Floats, variance: float, weights: Floats) -> None:
    """Durbin's recursion (1960). The `variance` stands in for the first of the autocovariances."""
    for order in range(len(weights)):
        unexplained = covariances[order + 1]
        for lag in range(order):
            unexplained -= weights[lag] * covariances[order - lag]
        reflection = unexplained / variance
        for lag in range((order + 1) // 2):
            near, far = weights[lag], weights[order - 1 - lag]
            weights[lag], weights[order - 1 - lag] = near - reflection * far, far - reflection * near
        weights[order] = reflection
        variance *= 1 - reflection * reflection


@inline
def _lattice_stage(rows: Floats, forward: int, order: int, count: int, reflection: float) -> None:
    """Raise the order of the errors in row `forward`, and of the backward errors in the row after it."""
    ahead_at, behind_at = forward * rows.shape[1] + order, (forward + 1) * rows.shape[1]
    for at in range(0, count - order, 4):
        ahead, behind = load(SINGLE, rows, ahead_at + at), load(SINGLE, rows, behind_at + at)
        store(rows, ahead_at + at, fma(behind, -reflection, ahead))
        store(rows, behind_at + at, fma(ahead, -reflection, behind))


@kernel
def gaussian_cost(covariances: Floats, series: Floats, rows: Floats) -> float:
    """Twice the exact negative log-likelihood of a stationary series, with its scale fitted, by Schur's recursion.

    `rows` is scratch space: four rows, each a vector longer than the series.
    """
    count = len(series)
    for at in range(count):
        rows[0, at] = rows[1, at] = covariances[at]
        rows[2, at] = rows[3, at] = series[at]
    squares, logs = series[0] ** 2 / covariances[0], math.log(covariances[0])
    for order in range(1, count):
        reflection = rows[0, order] / rows[1, 0]
        if not abs(reflection) < 1:
            return math.inf
        _lattice_stage(rows, 0, order, count, reflection)
        _lattice_stage(rows, 2, order, count, reflection)
        squares += rows[2, order] ** 2 / rows[1, 0]
        logs += math.log(rows[1, 0])
    return count * math.log(squares / count + 1e-300) + logs


@inline
def _dot(weights: Floats, values: Floats, first: int, count: int) -> float:
    """The last `count` weights times the values from `first`."""
    at, whole = len(weights) - count, count - count % 8
    total = 0.0
    if whole:
        even = odd = simd.filled(load(SINGLE, weights, at), 0.0)
        for lag in range(0, whole, 8):
            even = fma(load(SINGLE, weights, at + lag), load(SINGLE, values, first + lag), even)
            odd = fma(load(SINGLE, weights, at + lag + 4), load(SINGLE, values, first + lag + 4), odd)
        total = simd.lane(simd.unit_sum(SINGLE, even + odd), 0)
    for lag in range(whole, count):
        total += weights[at + lag] * values.flat[first + lag]
    return total


@kernel
def continue_linearly(weights: Floats, bias: float, series: Floats) -> None:
    """Fill each row of `series` after its first window. The `weights` run oldest first."""
    lags, length = len(weights), series.shape[1]
    for now in range(lags, length):
        for row in range(len(series)):  # rows take turns, so that none waits for its own last value
            series[row, now] = bias + _dot(weights, series, row * length + now - lags, lags)


@inline
def _step_up(reflections: Floats, plain: Floats, weights: Floats, length: int) -> None:
    """Make `weights`, oldest first, the best window of `length` values.

    `plain` carries the same for the stationary series, which is that of the changes if there is a reflection fewer
    than there are weights.
    """
    lags = len(weights)
    on_changes = lags - len(reflections)
    order = length - on_changes
    if order > 0:
        reflection = plain[order - 1] = reflections[order - 1]
        for low in range(order // 2):
            near, far = plain[low], plain[order - 2 - low]
            plain[low], plain[order - 2 - low] = near - reflection * far, far - reflection * near
    newer = -1.0
    for lag in range(length):
        own = plain[lag] if lag < order else 0.0
        weights[lags - 1 - lag] = own - on_changes * newer
        newer = own


@inline
def _forget_oldest(positions: Integers, covariance: Floats, count: int) -> None:
    for row in range(count - 1):
        positions[row] = positions[row + 1]
        for column in range(count - 1):
            covariance[row, column] = covariance[row + 1, column + 1]


@kernel
def filter_exactly(
    whole: Floats,
    orders: Floats,
    reflections: Floats,
    plain: Floats,
    weights: Floats,
    estimates: Floats,
    start: int,
    stop: int,
    positions: Integers,
    covariance: Floats,
    link: Floats,
    count: int,
    predictions: Floats,
    variances: Floats,
) -> int:
    """The Kalman filter of a linear window for exact measurements, over steps `start` to `stop` of `estimates`.

    Its state is only the `count` gaps still in the window, at `positions`; the new count is returned. `whole` is the
    full window, oldest first. Until there are values to fill it, shorter ones stand in, each with its bias and error
    variance in `orders`.
    """
    lags, width = len(whole), covariance.shape[1]
    for now in range(start, stop):
        length = min(now, lags)
        if now < lags:
            _step_up(reflections, plain, weights, length)
        used = weights if now < lags else whole
        prediction = orders[length, 0] + _dot(used, estimates, now - length, length)
        seen = not math.isnan(estimates[now])
        if count and (positions[0] < now - lags or (not seen and count == len(positions))):
            _forget_oldest(positions, covariance, count)
            count -= 1
        variance = orders[length, 1]
        for column in range(count):
            link[column] = 0.0
        for row in range(count):
            weight = used[lags - now + positions[row]]
            for column in range(0, count, 4):
                store(
                    link,
                    column,
                    fma(load(SINGLE, covariance, row * width + column), weight, load(SINGLE, link, column)),
                )
        for row in range(count):
            variance += used[lags - now + positions[row]] * link[row]
        variance = max(variance, orders[length, 1])  # rounding can undo this
        predictions[now], variances[now] = prediction, variance
        if seen:
            for row in range(count):
                gain = link[row] / variance
                estimates[positions[row]] += gain * (estimates[now] - prediction)
                for column in range(0, count, 4):
                    at = row * width + column
                    store(covariance, at, fma(load(SINGLE, link, column), -gain, load(SINGLE, covariance, at)))
            continue
        estimates[now] = prediction
        if count < len(positions):
            for row in range(count):
                covariance[row, count] = covariance[count, row] = link[row]
            covariance[count, count], positions[count] = variance, now
            count += 1
    return count
