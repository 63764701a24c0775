import naive
import numpy as np
import pytest
from scipy.linalg import toeplitz

import lagloop as ll
from lagloop.dynamics.autoregression import (
    ExactFilter,
    continued,
    likeliest_shares,
    linear_network,
    summed,
    yule_walker,
)
from lagloop.dynamics.kalman import Filter, Linearised, Noise
from lagloop.kernels.lattice import gaussian_cost, step_down
from lagloop.network.packing import whole_tiles

FIRST = 25


def textbook_filter(network, observed, noise):
    """Dense matrices, and slopes by finite differences. Per step: prediction, variance, slopes, gain, window."""
    lags = network.lags
    state, covariance, front = observed[:lags][::-1].copy(), noise.observation * np.eye(lags), np.eye(lags)[0]

    def rule(newest_first):
        return naive.step(network, newest_first[::-1])[0]

    steps = []
    for value in observed[lags:]:
        slopes = np.array([(rule(state + nudge) - rule(state - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(lags)])
        jacobian = np.vstack([slopes, np.eye(lags)[:-1]])
        state = np.append(rule(state), state[:-1])
        covariance = jacobian @ covariance @ jacobian.T + noise.process * np.outer(front, front)
        prediction, variance, gain = state[0], covariance[0, 0] + noise.observation, np.zeros(lags)
        if np.isfinite(value):
            gain = covariance[:, 0] / variance
            state = state + gain * (value - prediction)
            covariance = (np.eye(lags) - np.outer(gain, front)) @ covariance
        steps.append((prediction, variance, slopes, gain, state[::-1]))
    return [np.array(part) for part in zip(*steps)]


@pytest.fixture(params=[1, 4, 7, 13])
def case(request):
    observed = np.random.default_rng(0).normal(0, 0.3, 60)
    observed[[30, 31, 45]] = np.nan
    return ll.random_network(request.param, hidden=3, rng=0), observed, Noise(0.01, 0.1)


def test_the_filter_matches_a_dense_one(case):
    predictions, variances, _, _, windows = textbook_filter(*case)
    run, lags = Filter(*case), case[0].lags
    np.testing.assert_allclose([run.window_before(stop) for stop in range(lags + 1, 61)], windows, atol=1e-8)
    np.testing.assert_allclose([run.predictions[lags:], run.variances[lags:]], [predictions, variances], atol=1e-8)


def test_mixing_matches_carrying_the_whole_window(case):
    network, observed, noise = case
    _, variances, slopes, gains, _ = textbook_filter(*case)
    columns = np.random.default_rng(1).standard_normal((len(gains), whole_tiles(50)))
    expected, response = np.empty_like(columns), np.zeros((network.lags, columns.shape[1]))
    for now, (slope, gain) in enumerate(zip(slopes, gains)):
        expected[now] = columns[now] + slope @ response
        response = np.vstack([expected[now], response[:-1]]) - np.outer(gain, expected[now])
    expected *= (np.isfinite(observed[network.lags :]) * np.sqrt(noise.observation / variances))[:, None]
    np.testing.assert_allclose(Linearised(*case).mix(columns), expected, atol=1e-7)


def gaussian_process(lags, size, on_changes):
    """A linear network, and the mean and covariance of `size` of its values."""
    span = np.arange(lags + 1)
    weights, left = yule_walker(0.8**span + np.cos(0.9 * span) + (span == 0))
    covariances = list((0.8**span + np.cos(0.9 * span) + (span == 0)) / (3 * left))
    while len(covariances) < size:
        covariances.append(weights @ covariances[: -lags - 1 : -1])
    mean, covariance = np.full(size, 0.7), toeplitz(covariances[:size])
    network = linear_network(summed(weights) if on_changes else weights, 0.7 * (1 - weights.sum()))
    if on_changes:
        from_first = np.tri(size) - np.tri(size)[FIRST]  # the first known value fixes the level
        return network, from_first @ mean, from_first @ covariance @ from_first.T
    return network, mean, covariance


@pytest.mark.parametrize("on_changes", [False, True])
@pytest.mark.parametrize("lags", [1, 5, 19])
def test_the_exact_filter_conditions_a_gaussian(lags, on_changes):
    network, mean, covariance = gaussian_process(lags, 70, on_changes)
    values = np.random.default_rng(0).standard_normal(70)
    values[FIRST] = 0.0
    values[[*range(FIRST), 27, 28, 40, *range(45, 60)]] = np.nan
    run = ExactFilter(network, values[FIRST:])
    for now in range(FIRST + 1, 70):
        seen = np.flatnonzero(np.isfinite(values[:now]))[int(on_changes) :]
        gains = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen]).T
        expected = mean + gains @ (values - mean)[seen]
        np.testing.assert_allclose(run.window_before(now - FIRST), expected[now - network.lags : now], atol=1e-7)
        run.advance(now - FIRST + 1)
        assert run.predictions[now - FIRST] == pytest.approx(expected[now], abs=1e-7)
        assert run.variances[now - FIRST] == pytest.approx((covariance - gains @ covariance[seen])[now, now], rel=1e-7)


def test_the_likelihood_is_that_of_a_dense_gaussian():
    covariance, series = gaussian_process(5, 37, False)[2], np.random.default_rng(0).standard_normal(37)
    expected = 37 * np.log(series @ np.linalg.solve(covariance, series) / 37) + np.linalg.slogdet(covariance)[1]
    assert gaussian_cost(covariance[0].copy(), series, np.zeros((4, 48))) == pytest.approx(expected)


def test_the_likeliest_shares_are_those_that_made_the_series():
    parts = np.array([np.eye(1, 1_500)[0], 0.9 ** np.arange(1_500)])
    series = np.linalg.cholesky(toeplitz([1, 9] @ parts)) @ np.random.default_rng(0).standard_normal(1_500)
    noise, slow = likeliest_shares(parts, series, 3.0)
    assert abs(np.log(slow / noise / 9)) < 0.6  # the finest step of the search


@pytest.mark.parametrize(("lags", "steps"), [(1, 5), (7, 30), (21, 500), (21, 501)])
def test_short_linear_runs_agree_with_the_engine(lags, steps):
    random = np.random.default_rng(lags)
    network, starts = linear_network(random.normal(0, 0.5 / lags, lags), 0.3), random.standard_normal((3, lags))
    np.testing.assert_allclose(continued(network, starts, steps), ll.generate(network, steps, start=starts).series)


def test_stability_agrees_with_the_roots():
    random = np.random.default_rng(0)
    for weights in (random.normal(0, 0.4, random.integers(1, 10)) for _ in range(200)):
        assert step_down(weights.copy()) == (np.abs(np.roots([1, *-weights])).max() < 1)
