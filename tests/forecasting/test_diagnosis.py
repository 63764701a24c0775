import numpy as np
import pytest
from systems import autoregression, lorenz, noise, phase_shuffled, t, thomas

import lagloop as ll


def test_an_exact_cycle():
    found = ll.fit([0, 1, 0, -1] * 500).diagnosis
    assert (found.regime, found.lyapunov, found.dimension) == ("periodic", 0, 0)
    assert "period of 4 steps" in str(found)


def test_a_noisy_cycle_is_not_chaos():
    found = ll.fit(np.sin(0.7 * t) + 0.05 * noise()).diagnosis
    assert (found.regime, found.learned < 0.6) == ("periodic", True)
    np.testing.assert_allclose(found.frequencies, [0.7 / (2 * np.pi)], atol=1e-5)


def test_noise_is_not_chaos_and_has_no_horizon():
    model = ll.fit(noise())
    assert (model.diagnosis.regime, model.diagnosis.lyapunov, model.diagnosis.skill_horizon) == ("stochastic", None, 0)
    assert model.forecast(10).horizon == 0
    assert [network.weights[0].tolist() for network in model.networks] == [[[0]]]


@pytest.mark.parametrize("seed", range(3))
def test_linear_noise_and_surrogates_are_stochastic(seed):
    for series in (autoregression([1.6, -0.9], seed), np.cumsum(noise(seed)), phase_shuffled(lorenz(1_000), seed)):
        assert ll.fit(series).diagnosis.regime == "stochastic"


def test_two_independent_cycles():
    found = ll.fit(np.tanh(np.sin(0.3 * t) + 0.7 * np.sin(0.3 * np.sqrt(5) * t)) + 0.02 * noise()).diagnosis
    assert (found.regime, found.dimension) == ("quasiperiodic", 2)


def test_a_rule_that_a_small_probe_barely_sees_is_followed():
    series = thomas(5_000)
    series += 0.03 * series.std() * noise(size=5_000)
    model = ll.fit(series)
    assert model.diagnosis.regime != "stochastic"
    assert all(network.hidden for network in model.networks)


def test_the_exponents_of_a_fitted_henon_map(henon):
    model = ll.fit(henon[:2_000], lags=2)
    found = ll.lyapunov(model.networks[0], start=henon[:2])
    np.testing.assert_allclose(found.exponents, [0.419, -1.623], atol=0.01)
    assert found.kaplan_yorke == pytest.approx(1.258, abs=0.01)
    assert (model.diagnosis.regime, model.diagnosis.learned > 0.99) == ("chaotic", True)
    assert (model.diagnosis.lyapunov, model.diagnosis.dimension) == pytest.approx((0.419, 1.258), abs=0.015)


@pytest.mark.parametrize("seed", range(3))
def test_learning_against_predicting_from_data_alone(seed):
    models = {}
    for activation in ("sin", "tanh"):
        teacher = ll.random_network(50, gains=2.5, activation=activation, zero_sum=True, rng=seed)
        models[activation] = ll.fit(
            ll.generate(teacher, 5_000, transient=10_000).series + 0.001 * noise(size=5_000), lags=50
        )
    chaotic, regular = models["sin"], models["tanh"]
    assert (chaotic.diagnosis.regime, chaotic.diagnosis.learned > 0.95, chaotic.forecast(2_000).horizon < 400) == (
        "chaotic",
        True,
        True,
    )
    assert (regular.diagnosis.regime, regular.diagnosis.learned < 0.9, regular.forecast(2_000).horizon > 800) == (
        "quasiperiodic",
        True,
        True,
    )
