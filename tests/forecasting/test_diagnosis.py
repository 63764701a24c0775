import naive
import numpy as np
import pandas as pd
import pytest
from systems import autoregression, dated, lorenz, noise, phase_shuffled, rossler, season, t, thomas, van_der_pol

import lagloop as ll
from lagloop.forecasting.diagnosis.seasons import measured_seasons
from lagloop.forecasting.diagnosis.wording import exponent_in_words
from lagloop.series.calendars import Calendar


def test_an_exact_cycle():
    found = ll.fit([0, 1, 0, -1] * 500).diagnosis
    assert (found.regime, found.lyapunov, found.dimension) == ("periodic", 0, 0)
    assert "period of 4 steps" in str(found)


def test_a_noisy_cycle_is_not_chaos():
    found = ll.fit(np.sin(0.7 * t) + 0.05 * noise()).diagnosis
    assert (found.regime, found.learned) == ("periodic", None)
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


@pytest.mark.parametrize("seed", range(3))
def test_oscillators_that_are_kicked_or_drift_are_not_chaos(seed):
    steps = t[:600]
    chirp = np.sin(2 * np.pi * (0.03 * steps + steps**2 / 15_000) + seed) + 0.01 * noise(seed, 600)
    pitch = np.sin(np.cumsum(0.9 + 0.004 * autoregression([0.995], seed, 600))) ** 3
    for series in (van_der_pol(600, seed), chirp, pitch, autoregression([0.9], seed, 600) ** 3):
        found = ll.fit(series).diagnosis
        assert (found.regime != "chaotic", found.lyapunov_interval, found.learned) == (True, None, None)
        failed = [test.name[1:] for test in found.evidence if not test.passed]
        assert found.regime == "periodic" or any(name in found.summary for name in failed)


def test_thirty_cycles_of_chaos_are_enough():
    assert ll.fit(rossler(450) + 0.05 * noise(size=450)).diagnosis.regime == "chaotic"


def test_chaos_is_the_same_in_any_units():
    series, found = lorenz(2_600), []
    for offset, scale in ((0, 1), (2.5, 1), (-4e4, 1e3)):
        model = ll.fit(offset + scale * series[:2_000], effort=0.3)
        low, high = model.diagnosis.lyapunov_interval
        assert 0.5 * high < low < 0.9056 * 0.05 < high
        found.append((model.forecast(100).values - offset) / scale)
    np.testing.assert_allclose(found, np.tile(series[2_000:2_100], (3, 1)), atol=0.5)


@pytest.mark.parametrize(("level", "size"), [(0.0, 1_000), (0.02, 200), (0.05, 400)])
def test_learned_follows_the_true_response_to_a_disturbance(henon, level, size):
    model = ll.fit(henon[:size] + level * henon.std() * noise(size=size))

    def true_path(window):
        values = list(window)
        for _ in range(3):
            values.append(1 - 1.4 * values[-1] ** 2 + 0.3 * values[-2])
        return np.array(values[-3:])

    def model_path(window):
        return model.weights @ [naive.generate(network, 3, window[-network.lags :]) for network in model.networks]

    cosines = []
    for at in range(5_000, 5_100):
        calm, kicked = henon[at - 30 : at], np.append(henon[at - 30 : at - 1], henon[at - 1] + 0.01)
        ours, theirs = (path(kicked) - path(calm) for path in (model_path, true_path))
        cosines.append(ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs))
    assert model.diagnosis.learned == pytest.approx(np.mean(cosines), abs=0.15)


def test_a_day_and_a_week_are_named_exactly_under_a_trend_and_weather():
    hours = np.arange(1_500)
    load = np.where(hours // 24 % 7 < 5, 50, 10) * np.clip(np.sin(np.pi * (hours % 24 - 6) / 14), 0, None)
    found = ll.fit(dated(load + 0.03 * hours + 2 * autoregression([0.99], size=1_500), "h")).diagnosis
    assert (found.regime, found.periods, found.learned) == ("periodic", (24, 168), None)
    assert "periods of 1 day and 1 week" in found.summary
    assert all(part in found.summary for part in ("a trend", "steady cycles", "with memory"))


def test_weather_alone_has_no_seasons():
    sureness = [
        one.sureness for seed in range(100) for one in measured_seasons(autoregression([0.97], seed, 700), (24, 168))[0]
    ]
    assert np.mean(np.array(sureness) > 1) < 0.2
    assert max(sureness) < 3.5


def test_skill_is_measured_against_the_season_and_says_when_the_test_ran_out():
    assert ll.fit(dated(season(300, 12) + noise(size=300))).diagnosis.skill_horizon == 0
    assert "for at least" in ll.fit(np.sin(0.7 * t) + np.sin(0.23 * t) + 0.01 * noise()).diagnosis.summary


def test_times_are_worded_in_the_named_unit():
    series = pd.Series(season(400, 20) + noise(size=400), 0.5 * np.arange(400))
    assert "a period of 10 ms" in ll.fit(series, unit="ms").diagnosis.summary
    in_ms = exponent_in_words(0.0436, (0.0404, 0.0468), Calendar(step=0.5, detail="ms"))
    assert in_ms == ("0.087 per ms", "90% interval: 0.080 to 0.094")
    assert exponent_in_words(0.06, (0.0404, 0.0868), Calendar()) == ("0.06 per step", "90% interval: 0.04 to 0.09")
    assert Calendar(step=1 / 26, detail="year").roughly(1) == "14 days"


@pytest.mark.parametrize(("order", "words"), [(1, "70% of its values, it is far calmer"), (-1, "30% of its")])
def test_a_record_of_two_kinds_gets_no_one_verdict(order, words):
    noise = np.random.default_rng(0).standard_normal(600)
    found = ll.fit(np.where(np.arange(600) < 420, noise, 0.01 * noise)[::order], hidden=0).diagnosis
    assert found.regime == "unknown"
    assert words in found.summary
