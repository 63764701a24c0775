import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pytest
from systems import autoregression, lorenz, noise, t

import lagloop as ll
from lagloop.forecasting.candidates.least_squares import lagged_products

NOISY_SINE = np.sin(0.7 * t) + 0.05 * noise()


def test_an_exact_sine_is_continued_exactly():
    found = ll.fit(np.sin(0.7 * t[:500])).forecast(1_000)
    np.testing.assert_allclose(found.values, np.sin(0.7 * t[500:1_500]), atol=1e-4)
    assert (found.horizon, len(found.values), found.times[0]) == (1_000, 1_000, 500)


def test_a_random_walk_gains_nothing_over_its_last_value():
    walk = np.cumsum(noise())
    model = ll.fit(walk)
    found = model.forecast(400)
    assert np.abs(found.values[:20] - walk[-1]).max() < 2
    assert model.diagnosis.skill_horizon == 0
    np.testing.assert_allclose((found.upper - found.values)[[0, 24]], 1.645 * np.sqrt([1, 25]), rtol=0.3)
    assert found.horizon == pytest.approx((0.4 * walk.std() / 1.96) ** 2, rel=0.6)


def test_a_long_forecast_does_not_explode(henon):
    assert np.abs(ll.fit(NOISY_SINE).forecast(5_000).values).max() < 1.5
    for series in (henon[:300], autoregression([1.9, -0.95], size=300)):
        assert np.abs(ll.fit(series).forecast(200_000).values).max() < 3 * np.abs(series).max()


def test_bands_on_noise_are_honest():
    bands = [ll.fit(noise(seed, 100), hidden=20).forecast(20) for seed in range(40)]
    inside = [(band.lower <= future) & (future <= band.upper) for band, future in zip(bands, noise(99, (40, 20)))]
    assert 0.85 <= np.mean(inside) <= 0.95
    assert np.median([band.upper - band.values for band in bands]) == pytest.approx(1.64, rel=0.25)


def test_a_trend_continues_inside_its_band():
    found = ll.fit(0.01 * t + 0.1 * noise()).forecast(60)
    future = 0.01 * (2_000 + np.arange(60)) + 0.1 * noise(1, (50, 60))
    assert np.mean((found.lower <= future) & (future <= found.upper)) == pytest.approx(0.9, abs=0.07)
    np.testing.assert_allclose(found.values, 0.01 * (2_000 + np.arange(60)), atol=0.06)


def test_an_exact_line():
    np.testing.assert_allclose(ll.fit(t[:400]).forecast(300).upper, t[400:700])


def test_two_seasons_with_outliers():
    clean = np.sin(2 * np.pi * np.arange(2_200) / 24) + 0.7 * np.sin(2 * np.pi * np.arange(2_200) / 168)
    seen = clean[:2_000] + 0.1 * noise()
    seen[[100, 417, 1_203, 1_991]] += [30, -20, 25, 40]
    model = ll.fit(seen)
    assert model.spikes == 4
    assert np.sqrt(np.mean((model.forecast(200).values - clean[2_000:]) ** 2)) < 0.04


def test_regular_spikes_are_signal():
    pulses = (t[:620] % 50 == 0) + 0.01 * noise(size=620)
    np.testing.assert_allclose(ll.fit(pulses[:590]).forecast(30).values, pulses[590:], atol=0.15)


def test_a_constant():
    model = ll.fit([7] * 100)
    found = model.forecast(5)
    assert (model.diagnosis.regime, found.horizon) == ("constant", 5)
    assert found.values.tolist() == found.lower.tolist() == found.upper.tolist() == [7] * 5


def test_a_gap_shifts_nothing():
    series = autoregression([0.9, -0.5], size=30)
    series[10] = np.nan
    model = ll.fit(series, lags=[1, 2])
    assert np.flatnonzero(np.isnan(model.fitted)).tolist() == [0, 1, 11, 12]
    assert np.flatnonzero(np.isnan(model.residuals)).tolist() == [0, 1, 10, 11, 12]


def test_gaps_inside_and_at_the_end():
    series = NOISY_SINE.copy()
    series[[500, -3, -2, -1]] = np.nan
    model = ll.fit(series)
    found = model.forecast(10)
    assert model.dropped_windows > 0
    assert np.isfinite([found.lower, found.upper]).all()
    np.testing.assert_allclose(found.values, np.sin(0.7 * np.arange(2_000, 2_010)), atol=0.05)


def test_scattered_gaps():
    series = np.where(np.random.default_rng(0).random(2_000) < 0.25, np.nan, NOISY_SINE)
    np.testing.assert_allclose(ll.fit(series).forecast(30).values, np.sin(0.7 * np.arange(2_000, 2_030)), atol=0.1)


def test_windows_do_not_cross_recordings():
    model = ll.fit([np.sin(0.7 * t[:50]), np.sin(0.7 * t[:50] + 2)], lags=3)
    assert model.training_rows == 94
    np.testing.assert_allclose(model.forecast(20).values, np.sin(0.7 * t[50:70] + 2), atol=1e-5)


def test_chaos_from_several_recordings(henon):
    model = ll.fit([henon[start : start + 150] for start in (0, 1_000, 2_000, 3_000)])
    np.testing.assert_allclose(model.forecast(4).values, henon[3_150:3_154], atol=0.02)


def test_integers_and_floats_agree():
    whole, real = (ll.fit(np.array([0, 1, 3, 2] * 50, kind)).forecast(8).values for kind in (int, float))
    assert (whole.dtype, whole.tolist()) == (np.float64, real.tolist())


@pytest.mark.parametrize("lags", [10, "auto"])
def test_every_length_gives_a_result_or_the_length_needed(lags):
    needed = 30 if lags == 10 else 10
    for length in range(1, 61):
        if length < needed:
            with pytest.raises(ll.InputError, match=f"{needed} values"):
                ll.fit(NOISY_SINE[:length], lags=lags)
        else:
            assert np.isfinite(ll.fit(NOISY_SINE[:length], lags=lags).forecast(10).upper).all()


def test_lags_and_hidden_override_the_search():
    series = autoregression([0.3, *[0] * 10, 0.6])
    for network in ll.fit(series, lags=[1, 12], hidden=0).networks:
        assert (network.architecture, np.flatnonzero(network.weights[0]).tolist()) == ("12:1", [0, 11])
        np.testing.assert_allclose(network.weights[0][0, [0, 11]], [0.3, 0.6], atol=0.06)
    assert {network.architecture for network in ll.fit(series[:300], lags=5, hidden=(4, 3)).networks} == {"5:4:3:1"}


@pytest.mark.parametrize("offset", [0, 1e4])
def test_networks_are_in_the_datas_units(henon, offset):
    for series in (offset + 50 * henon[:400], offset + 50 * NOISY_SINE[:400]):
        model = ll.fit(series)
        outputs = [naive.step(network, series[-network.lags :])[0] for network in model.networks]
        assert model.weights @ outputs == pytest.approx(model.forecast(1).values[0], abs=0.05)


@pytest.mark.parametrize(("level", "steps"), [(0.0, 100), (0.01, 30)])
def test_lorenz_is_tracked_for_several_lyapunov_times(level, steps):
    truth = lorenz(3_500)
    seen = truth + level * truth.std() * noise(size=3_500)
    model = ll.fit(seen[:2_500], effort=0.6)
    forecasts = {origin: model.forecast(500, history=seen[:origin]) for origin in range(2_500, 3_000, 20)}
    valid = np.array(
        [
            np.argmin(np.append(np.abs(one.values - truth[at : at + 500]) <= 0.4 * truth.std(), False))
            for at, one in forecasts.items()
        ]
    )
    stated = np.array([one.horizon for one in forecasts.values()])
    assert np.median(valid) > steps
    assert np.mean(valid >= stated) >= 0.75
    assert np.median(stated / valid) > 0.4
    assert stated.std() > 0
    assert model.diagnosis.regime == "chaotic"
    assert model.diagnosis.lyapunov == pytest.approx(0.9056 * 0.05, rel=0.12)


def test_sample_paths_have_the_right_spread():
    paths = ll.fit(autoregression([0.8])).sample(30, 4_000)
    np.testing.assert_allclose(paths.std(axis=0)[[0, -1]], [1, 1 / 0.6], rtol=0.12)


def test_a_backtest_never_sees_the_future():
    series = NOISY_SINE[:500].copy()
    before = ll.backtest(series, 10, origins=3)
    series[before.origins[1] :] += 5
    after = ll.backtest(series, 10, origins=3)
    np.testing.assert_array_equal(after.forecasts["lagloop"][:2], before.forecasts["lagloop"][:2])
    assert before.to_frame().columns.tolist() == ["step", "lagloop", "linear", "naive"]
    assert before.errors["lagloop"].mean() < 0.1 < before.errors["naive"].mean()


def forecast_of(series):
    return ll.fit(series).forecast(10).values.tolist()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_same_seed_gives_the_same_model_anywhere(henon):
    series, state = henon[:300], np.random.get_state()[1].copy()  # noqa: NPY002
    expected = ll.fit(series, threads=1).forecast(10).values.tolist()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(forecast_of, [series] * 2)) == [expected] * 2
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply(ll.fit, [series]).forecast(10).values.tolist() == expected
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        ([], {}, "no values"),
        ([np.nan] * 50, {}, "no values"),
        ([1, 2, np.inf] * 9, {}, "infinite at position 2"),
        ([1, 2, "x"] * 9, {}, "text at position 2"),
        (1e-200 * NOISY_SINE, {}, "rescale"),
        (np.ones((20, 2, 2)), {}, "a row of values"),
        (t, {"lags": 10**9}, "lags"),
        (t, {"lags": "many"}, "auto"),
        (t, {"hidden": -1}, "hidden"),
        (t, {"effort": 0}, "effort"),
    ],
)
def test_bad_input(series, options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.fit(series, **options)


@pytest.mark.parametrize(
    "options", [{"steps": -3}, {"steps": 10**12}, {"level": 90}, {"tolerance": 0}, {"history": [1.0]}]
)
def test_bad_requests(options):
    with pytest.raises(ll.InputError, match=next(iter(options))):
        ll.fit(NOISY_SINE[:100], lags=4).forecast(**options)


def tide(per_hour, days, seed):
    random, hours = np.random.default_rng(seed), np.arange(days * 24 * per_hour) / per_hour
    lines = {12.4206: 1.2, 12.0: 0.35, 12.6583: 0.24, 23.9345: 0.15, 25.8193: 0.11}
    waves = sum(size * np.cos(2 * np.pi * (hours / period + random.random())) for period, size in lines.items())
    return 2.5 + waves + 0.03 * random.standard_normal(len(hours)), list(lines)


def test_a_finely_sampled_tide_is_followed_through_springs_and_neaps():
    series, periods = tide(10, 52, 0)
    model = ll.fit(series[:-1_680])
    assert np.std(model.forecast(1_680).values - series[-1_680:]) < 2 * 0.03
    assert model.diagnosis.regime == "quasiperiodic"
    for frequency in model.diagnosis.frequencies:
        assert np.abs(1 / frequency / 10 / np.array(periods) - 1).min() < 0.005


@pytest.mark.parametrize("seed", range(6))
def test_a_short_tide_is_not_called_stochastic(seed):
    assert ll.fit(tide(1, 20, seed)[0]).diagnosis.regime != "stochastic"


def test_codes_for_missing_values_are_gaps():
    series, _ = tide(1, 30, 0)
    series[200:230] = np.nan
    coded, clean = (ll.fit(values).forecast(24) for values in (np.nan_to_num(series, nan=-999), series))
    np.testing.assert_array_equal(coded.values, clean.values)


@pytest.mark.parametrize("convert", [lambda metres: 100 * metres, lambda metres: metres + 273])
def test_a_history_in_other_units_gets_a_band_to_match(convert):
    series, _ = tide(1, 60, 1)
    model, other = ll.fit(series[:1_000]), convert(series)
    made, usual = model.forecast(48, history=other[:-48]), model.forecast(48, history=series[:-48])
    assert np.mean((made.lower <= other[-48:]) & (other[-48:] <= made.upper)) > 0.7
    assert (made.horizon, usual.horizon) == (0, 48)
    assert (usual.upper - usual.lower).max() < 0.3


def test_lagged_products_match_the_table_of_windows():
    random = np.random.default_rng(0)
    values, rows = random.standard_normal(200), 9 + np.flatnonzero(random.random(180) < 0.8)
    table = values[rows[:, None] - np.arange(8)]
    means, sums = lagged_products(values, rows, 7)
    np.testing.assert_allclose(means, table.mean(axis=0), atol=1e-13)
    np.testing.assert_allclose(sums, len(rows) * np.cov(table.T, bias=True), atol=1e-11)


def test_a_growing_season_goes_on_growing():
    months = np.arange(264)
    series = (10 + months / 5) * (1 + 0.3 * np.sin(months * np.pi / 6) + 0.5 * (months % 12 == 11))
    noisy = series + 0.2 * np.random.default_rng(0).standard_normal(264)
    # Repeating last year's swings would miss December by 1.5 in the second year.
    assert np.abs(ll.fit(noisy[:240]).forecast(24).values - series[240:]).max() < 1.0


@pytest.mark.parametrize("code", [1e20, -999.9, 99999.9])
def test_codes_survive_single_precision(code):
    series = np.sin(0.3 * t[:200])
    series[[50, 198]] = code
    assert np.flatnonzero(np.isnan(ll.fit(series.astype("f4")).series.values)).tolist() == [50, 198]


@pytest.mark.parametrize("length", [3, 40, 100])
def test_a_short_last_recording_can_be_continued(length):
    series = np.sin(2 * np.pi * t / 24) + 0.02 * noise()
    model = ll.fit([series[: 1_500 - length], series[1_500 - length : 1_500]])
    np.testing.assert_allclose(model.forecast(2).values, series[1_500:1_502], atol=0.2)


def test_an_earlier_recording_does_not_cost_the_long_windows():
    steps = np.arange(23_000)
    truth = np.sin(steps / 19.77) + 0.4 * np.sin(steps / 19.1 + 1) + 0.3 * np.sin(steps / 38.09)
    seen = truth[:20_000] + 0.03 * noise(size=20_000)
    assert (ll.fit([seen[:12_000], seen[13_000:]]).forecast(3_000).values - truth[20_000:]).std() < 0.03


@pytest.mark.parametrize("length", [5, 30, 1_200])
def test_unlike_histories_of_any_length_widen_bands_and_samples(length):
    series = 20 + autoregression([0.5], size=1_200)
    model = ll.fit(series, lags=2)
    alike, unlike = (model.forecast(24, history=values[-length:]) for values in (series, series + 50))
    assert (alike.upper - alike.values).max() < 3
    assert (unlike.horizon, unlike.upper.min() > 65) == (0, True)
    assert model.sample(5, history=series[-length:] + 50).std(axis=0).min() > 10
