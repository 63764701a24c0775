"""Wild values, new levels, gaps, possible values and seasons, each against the series that was spoiled."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from systems import autoregression, dated, noise, season

import lagloop as ll
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.system import prepare_system
from lagloop.series.intake import as_series

EXAMPLES = Path(__file__).parents[2] / "examples"
CLEAN = 50 + season(180, 12)
SEEN = CLEAN + 0.5 * noise(size=180)


@pytest.fixture(scope="module")
def model():
    return ll.fit(dated(SEEN[:144]))


def spoiled(values, changes):
    values = np.array(values, dtype=float)
    values[list(changes)] = list(changes.values())
    return values


def test_a_last_value_of_zero_is_named_and_not_followed():
    co2 = ll.read_series(EXAMPLES / "co2.csv")
    co2.iloc[-1] = 0
    found = ll.fit(co2).forecast(1)
    assert found.values[0] == pytest.approx(371.6, abs=0.5)
    assert (found.horizon, found.outliers) == (0, (len(co2) - 1,))
    assert "0 at 2001-12-29" in found.warnings[0]


@pytest.mark.parametrize("changes", [{-1: 0}, {-2: 0, -1: 0}, {-2: 900, -1: -40}, {-2: 500}, {2: 300, 70: -90}])
def test_wild_values_are_set_aside_alike_in_a_fit_and_a_history(model, changes):
    series = dated(spoiled(SEEN[:156], changes))
    for found in (ll.fit(series).forecast(12), model.forecast(12, history=series)):
        assert found.outliers == tuple(sorted(at % 156 for at in changes))
        assert found.horizon == (0 if -1 in changes else 12)
        np.testing.assert_allclose(found.values, CLEAN[156:168], atol=0.8)


def test_outliers_can_be_kept():
    model = ll.fit(dated(spoiled(SEEN, {100: 500})), outliers="keep")
    found = model.forecast(history=dated(spoiled(SEEN, {-5: 900})))
    assert (model.spikes, model.forecast().warnings, found.outliers) == (0, (), ())


@pytest.mark.parametrize("ago", [3, 6, 40])
@pytest.mark.parametrize("jump", [-25, 60])
def test_three_values_that_agree_are_a_new_level_with_the_season_kept(model, ago, jump):
    series = dated(SEEN[:156] + jump * (np.arange(156) >= 156 - ago))
    for found in (ll.fit(series).forecast(24), model.forecast(24, history=series)):
        assert (found.changes, found.outliers) == ((156 - ago,), ())
        assert ("rose" if jump > 0 else "fell") in found.warnings[0]
        np.testing.assert_allclose(found.values, CLEAN[156:] + jump, atol=1.5)


@pytest.mark.parametrize("wrap", [dated, np.asarray])
@pytest.mark.parametrize("length", [26, 36])
def test_a_peak_that_recurs_in_step_is_never_erased(wrap, length):
    truth = 10 + 30.0 * (np.arange(length + 12) % 12 == 11)
    model = ll.fit(wrap(truth[:length] + 0.5 * noise(size=length)))
    found = model.forecast(12)
    assert (model.spikes, found.warnings) == (0, ())
    assert np.argmax(found.values) == np.argmax(truth[length:])
    assert found.values.max() > 30


def test_an_outage_is_a_gap():
    truth = 80 + season(648, 24)
    found = ll.fit(spoiled(truth[:600] + noise(size=600), dict.fromkeys(range(520, 535), 0))).forecast(48)
    assert (found.outliers, found.changes) == (tuple(range(520, 535)), ())
    np.testing.assert_allclose(found.values, truth[600:], atol=1.5)


def test_level_and_phase_survive_a_long_gap():
    truth = 0.05 * np.arange(324) + season(324, 12)
    series = spoiled(truth[:300] + 0.3 * noise(size=300), dict.fromkeys(range(170, 297), np.nan))
    np.testing.assert_allclose(ll.fit(dated(series)).forecast(24).values, truth[300:], atol=1.0)


def test_an_exact_repeat_is_exact():
    truth = np.round(4.5 + np.sin(2 * np.pi * np.arange(168) / 7), 1)
    np.testing.assert_allclose(ll.fit(truth[:140]).forecast(28).values, truth[140:], atol=1e-6)


def test_an_oversized_network_does_not_widen_the_band():
    found = ll.fit(noise(size=100), lags=10, hidden=30).forecast(10)
    np.testing.assert_allclose((found.upper - found.lower) / 2, 1.64, rtol=0.25)


RANDOM = np.random.default_rng(0)
LIMITED = {
    "counts": (RANDOM.poisson(np.exp(2 + season(150, 12) / 5)), 0, np.inf),
    "rare sales": (RANDOM.poisson(5, 60) * (RANDOM.random(60) < 0.2), 0, np.inf),
    "decay": (500 * np.exp(-0.04 * np.arange(100) + 0.1 * noise(size=100)), 0, np.inf),
    "floor": (np.maximum(season(200, 20) + noise(size=200), -3.5), -3.5, np.inf),
    "ceiling": (np.minimum(95 + season(200, 7) + 3 * noise(size=200), 100), -np.inf, 100),
}


@pytest.mark.parametrize(("series", "low", "high"), LIMITED.values(), ids=LIMITED)
def test_nothing_impossible_is_forecast(series, low, high):
    model = ll.fit(series)
    found = model.forecast(100, level=0.999)
    everything = np.vstack([found.lower, found.values, found.upper, model.sample(100)])
    assert low <= everything.min() < everything.max() <= high


def test_a_running_total_never_falls():
    total = RANDOM.poisson(0.5, 90).cumsum()
    model = ll.fit(total)
    found = model.forecast(20, level=0.999)
    paths = np.vstack([found.lower, found.values, model.sample(20)])
    assert np.diff(paths, prepend=total[-1]).min() >= 0


def test_a_temperature_may_cross_zero_unless_told_not_to():
    cooling = 12.5 - 0.1 * np.arange(110) + 0.3 * noise(size=110)
    assert ll.fit(cooling).forecast(40).values[-1] == pytest.approx(-2.4, abs=0.6)
    assert ll.fit(cooling, bounds=(0, None)).forecast(40).lower.min() == 0
    assert ll.fit(LIMITED["rare sales"][0], bounds=None).forecast(5).lower.min() < 0


def test_growth_is_followed_and_its_networks_can_be_mapped():
    truth = np.exp(0.03 * np.arange(130))
    series = truth[:110] * np.exp(0.02 * noise(size=110))
    model = ll.fit(series)
    found = model.forecast(20)
    np.testing.assert_allclose(found.values, truth[110:], rtol=0.03)
    assert (found.upper - found.values)[-1] > 1.5 * (found.upper - found.values)[0]
    runs = [
        transform.inverse(ll.generate(network, 20, start=transform.forward(series[-network.lags :])).series)
        for network, transform in zip(model.networks, model.transforms)
    ]
    np.testing.assert_allclose(model.weights @ runs, found.values, rtol=1e-8)


def test_a_week_and_a_year_are_found_from_the_calendar():
    truth = 8 * np.sin(2 * np.pi * np.arange(900) / 365.25) + 6.0 * (np.arange(900) % 7 > 4)
    found = ll.fit(dated(truth[:780] + noise(size=780), "D")).forecast(120)
    assert np.sqrt(np.mean((found.values - truth[780:]) ** 2)) < 0.8


def test_stated_periods_mean_the_same_in_steps_and_in_time():
    series = dated(season(400, 36) + noise(size=400), "h")
    by_steps, by_time = (ll.fit(series, periods=periods).forecast(72).values for periods in ([36], "36h"))
    np.testing.assert_array_equal(by_steps, by_time)
    np.testing.assert_allclose(by_steps, season(472, 36)[400:], atol=1.5)


def test_a_month_of_tide_gives_the_next_three():
    hours = np.arange(2_880)
    lines = {12.4206012: 1.0, 12.0: 0.4, 12.6583475: 0.2, 23.9344721: 0.3, 25.8193387: 0.2}
    truth = sum(size * np.cos(2 * np.pi * hours / period + size) for period, size in lines.items())
    series = dated(truth[:720] + 0.03 * autoregression([0.9], size=720), "h")
    assert np.std(ll.fit(series, periods="tide").forecast(2_160).values - truth[720:]) < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"periods": "tide"}, "needs a series with dates"),
        ({"periods": "often"}, "A period must be"),
        ({"periods": 1}, "at least 2"),
        ({"periods": [12, 500]}, "longer series"),
        ({"bounds": 0}, "bounds must be"),
        ({"bounds": (5, 1)}, "must lie below"),
        ({"bounds": (0, 1)}, "outside the bounds"),
        ({"outliers": "drop"}, "auto, keep"),
    ],
)
def test_bad_overrides(options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.fit(SEEN, **options)


def test_bands_are_skewed_like_the_errors_and_agree_with_samples():
    model = ll.fit(np.random.default_rng(0).exponential(size=1_500) - 5)
    found = model.forecast(6)
    np.testing.assert_allclose([found.lower + 5, found.upper + 5], [[0.05] * 6, [3.0] * 6], atol=0.5)
    np.testing.assert_allclose(
        np.quantile(model.sample(6, 5_000), [0.05, 0.95], axis=0), [found.lower, found.upper], atol=0.03
    )


def test_bands_follow_recent_errors():
    model = ll.fit(noise())
    calm, rough = (model.forecast(1, history=np.append(noise(1, 300), size * noise(2, 60))) for size in (0.5, 1.4))
    assert calm.upper[0] - calm.lower[0] == pytest.approx(0.5 * 3.29, rel=0.35)
    assert rough.upper[0] - rough.lower[0] == pytest.approx(1.4 * 3.29, rel=0.25)


@pytest.mark.parametrize("kind", ["seasonal", "chaotic", "counts"])
def test_fitted_values_are_forecasts_of_one_step(henon, kind):
    series = {"seasonal": SEEN, "chaotic": henon[:400] + 0.02 * noise(size=400), "counts": LIMITED["counts"][0]}[kind]
    model, positions = ll.fit(series), [60, 61, 100, len(series) - 1]
    forecasts = [model.forecast(1, history=series[:at]).values[0] for at in positions]
    np.testing.assert_allclose(model.fitted[positions], forecasts, rtol=1e-6)
    np.testing.assert_allclose(model.forecast(5, history=series).upper, model.forecast(5).upper, rtol=1e-9)


def test_fitted_networks_keep_their_bounds(henon):
    series = henon[:400] + 0.05 * noise(size=400)
    for network in ll.fit(series).networks:
        orbit = ll.generate(network, 5_000, start=np.full(network.lags, 9.0)).series
        assert np.abs(orbit).max() < 1.25 * np.abs(series).max()


def test_a_backtest_keeps_the_calendar():
    series = pd.Series(SEEN[:40], pd.period_range("2001-01", periods=40, freq="M"))
    assert ll.backtest(series, 4, periods="365.2425D").errors["lagloop"].max() < 1.5


def test_a_smooth_curve_that_has_only_risen_may_turn():
    truth = np.sin(np.arange(150) / 70)
    np.testing.assert_allclose(ll.fit(truth[:100]).forecast(50).values, truth[100:], atol=1e-3)


def test_whole_degrees_are_not_counts():
    degrees = np.round(15 - 0.14 * np.arange(100) + 0.3 * noise(size=100))
    assert ll.fit(degrees).forecast(30).values[-1] == pytest.approx(-3, abs=1)


@pytest.mark.parametrize("changes", [{-1: 500}, {30: 200, -2: 50, -1: 50}])
def test_wild_values_in_a_constant_are_set_aside(changes):
    found = ll.fit(spoiled(np.full(60, 100), changes)).forecast(3)
    assert (found.values.tolist(), found.horizon, len(found.outliers)) == ([100] * 3, 0, len(changes))


def test_three_wild_values_that_disagree_are_all_set_aside():
    found = ll.fit(spoiled(SEEN[:156], {-3: 500, -2: -200, -1: 900})).forecast(12)
    assert (found.outliers, found.horizon) == ((153, 154, 155), 0)
    np.testing.assert_allclose(found.values, CLEAN[156:168], atol=0.8)


@pytest.mark.parametrize(
    "series", [np.abs(np.arange(100) - 95) + 0.1 * noise(size=100), np.append(SEEN[:160], np.full(14, SEEN[159]))]
)
def test_a_change_at_the_end_of_the_fitted_series_is_reported(series):
    found = ll.fit(series).forecast(12)
    assert found.horizon == 0
    assert "may have changed" in found.warnings[-1]


def test_a_calm_end_of_a_short_walk_does_not_collapse_the_band():
    walk = [-0.5, 1.28, 0.51, -0.66, -2.36, -1.01, -0.6, -0.67, -2.4, -1.73, -1.84, -2.05, -1.87, -2.18, -2.01, -2.2]
    found = ll.fit(dated(walk, "D")).forecast(5)
    assert (found.upper - found.lower).min() > 0.5


@pytest.mark.parametrize("length", [4, 12, 24, 25, 30, 100])
def test_a_shifted_history_of_any_length_is_followed_or_flagged(length):
    model = ll.fit(SEEN[:144])
    found = model.forecast(6, history=SEEN[144 - length : 144] + 1_000)
    assert found.horizon == 0 or np.abs(found.values - CLEAN[144:150] - 1_000).max() < 3
    assert np.mean((found.lower < CLEAN[144:150] + 1_000) & (CLEAN[144:150] + 1_000 < found.upper)) > 0.8


def test_every_other_value_missing_keeps_the_band_near_the_data():
    found = ll.fit(np.where(np.arange(180) % 2, np.nan, SEEN)).forecast(12)
    assert (found.upper - found.lower).max() < 6 * SEEN.std()


def test_a_dropout_that_is_no_wilder_than_the_usual_peaks_still_ends_the_horizon():
    series = 50 + 200.0 * (np.arange(1_300) % 450 == 200) + np.cumsum(0.1 * noise(size=1_300))
    model = ll.fit(series, lags=3)
    found = model.forecast(3, history=np.append(series, -150))
    assert (model.spikes, found.horizon) == (0, 0)


def test_a_slow_cycle_beside_a_season_is_not_taken_for_a_wandering_level():
    truth = np.sin(2 * np.pi * np.arange(290) / 70) + 0.5 * np.sin(2 * np.pi * np.arange(290) / 12)
    values = truth[:250] + 0.1 * np.random.default_rng(7).standard_normal(250)
    assert np.sqrt(np.mean((ll.fit(dated(values, "MS")).forecast(40).values - truth[250:]) ** 2)) < 0.1


@pytest.mark.parametrize("slope", [0.0, 0.5])
def test_most_of_a_short_exact_series_is_never_taken_for_wild(slope):
    truth = np.arange(18) % 3 + slope * np.arange(18)
    found = ll.fit(truth[:15]).forecast(3)
    assert found.outliers == ()
    np.testing.assert_allclose(found.values, truth[15:], atol=0.1)


def test_a_long_dated_series_gets_no_columns_for_its_calendar():
    tracemalloc.start()
    prepare_system([as_series(dated(noise(size=200_000), "h"))], Periods(), [None], False, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
