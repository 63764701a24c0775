import numpy as np
import pytest

import lagloop as ll
from lagloop.dynamics.kalman import UNBOUNDED, Filter, Linearised, Noise
from lagloop.kernels.simd import TILE


@pytest.mark.parametrize("lags", [1, 4, 7])
def test_mixing_matches_carrying_the_whole_window(lags):
    random = np.random.default_rng(0)
    network, noise = ll.random_network(lags, hidden=3, rng=0), Noise(0.01, 0.1)
    observed = random.normal(0, 0.5, 60)
    observed[30] = np.nan
    run = Filter(network, observed, noise, UNBOUNDED, traced=True)
    run.window_before(60)
    _, gradients, gains = run.trace[:, lags:, :lags]
    columns = random.standard_normal((60 - lags, 2 * TILE))

    expected, response = np.empty_like(columns), np.zeros((lags, 2 * TILE))
    for now, (gradient, gain) in enumerate(zip(gradients, gains)):
        expected[now] = columns[now] + gradient @ response
        response = np.vstack([expected[now], response[:-1]]) - np.outer(gain, expected[now])
    expected *= (np.isfinite(observed) * np.sqrt(0.1 / run.variances))[lags:, None]
    np.testing.assert_allclose(Linearised(network, observed, noise, UNBOUNDED).mix(columns), expected, atol=1e-12)
