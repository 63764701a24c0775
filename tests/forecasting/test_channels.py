import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from systems import coupled_maps, lorenz_channels

import lagloop as ll

MATRIX = np.array([[0.5, 0.0, 0.0], [0.8, 0.3, 0.0], [0.0, 0.0, -0.6]])
UNITS, LEVELS = np.array([1.0, 1e3, 1e-2]), np.array([5.0, 0.0, -1.0])


def vector_series(size, seed=0):
    values = np.random.default_rng(seed).standard_normal((size, 3)) * [1.0, 0.1, 1.0]
    for t in range(1, size):
        values[t] += MATRIX @ values[t - 1]
    return pd.DataFrame(LEVELS + UNITS * values, pd.date_range("2020-01-01", periods=size, freq="min"), ["a", "b", "c"])


@pytest.fixture(scope="module")
def linear():
    frame = vector_series(1_500)
    return ll.fit(frame[:1_000], column=["a", "b", "c"], hidden=0), frame


@pytest.fixture(scope="module")
def lorenz():
    values = lorenz_channels(3_000)
    return ll.fit(values[:2_000], effort=0.2), values


def test_a_vector_autoregression_has_its_closed_form(linear):
    model, frame = linear
    made, last = model.forecast(2), (frame.to_numpy()[999] - LEVELS) / UNITS
    assert made.values.shape == made.lower.shape == (2, 3)
    np.testing.assert_allclose((made.values[0] - LEVELS) / UNITS, MATRIX @ last, atol=0.2)
    expected = 1.645 * np.sqrt([[1.0, 0.01, 1.0], [1.25, 0.6509, 1.36]])
    np.testing.assert_allclose((made.upper - made.lower) / 2 / UNITS, expected, rtol=0.25)


def test_influence_has_its_closed_form(linear):
    found = linear[0].diagnosis
    others = found.influence * (1 - np.eye(3))
    assert np.count_nonzero(others) == 1
    assert others[1, 0] == pytest.approx(0.64 / 0.65, abs=0.02)
    assert np.diag(found.influence)[[0, 2]] == pytest.approx([0.25, 0.36], abs=0.07)
    assert "a helps to predict b" in found.summary
    assert "no proof of cause" in found.summary


def test_an_unrelated_channel_costs_nothing(linear):
    model, frame = linear
    alone = ll.fit(frame.c[:1_000], hidden=0).forecast(5)
    np.testing.assert_array_equal(model.forecast(5).channel("c").values, alone.values)
    assert "c apart from the other channels" in model.summary


@pytest.mark.parametrize(("coupling", "is_found"), [(0.0, False), (0.1, True)])
def test_one_way_coupling_of_chaotic_maps_is_found(coupling, is_found):
    influence = ll.fit(coupled_maps(1_000, coupling), hidden=0).diagnosis.influence
    assert (influence[0, 1], influence[1, 0] > 0.5, influence[1, 0] > 0) == (0, is_found, is_found)


def test_a_gap_in_one_channel_does_not_discard_the_others(linear):
    model, frame = linear
    history = frame[:1_200].copy()
    history.iloc[-3:, 1] = np.nan
    made = model.forecast(1, history=history)
    assert abs(made.values[0, 1] - frame.b.iloc[1_200]) < 400  # its standard deviation is 1,100
    assert made.times[0] == frame.index[1_200]


def test_channels_with_their_own_gaps_and_spans_are_fitted():
    frame = vector_series(700, 1).mask(np.random.default_rng(2).random((700, 3)) < 0.1)
    frame.iloc[:550, 2] = np.nan
    model = ll.fit(frame, column=["a", "b", "c"], hidden=0)
    assert np.nanstd(model.residuals[:, 1]) < 0.45 * frame.b.std()
    assert np.isfinite(model.forecast(3).upper).all()


def test_constant_and_repeated_channels_are_named():
    frame = vector_series(300).assign(d=7.0, e=lambda own: 32 + 1.8 * own.a)
    model = ll.fit(frame, column=["a", "b", "d", "e"], hidden=0, bounds=[None, "auto", "auto", (0, None)])
    made = model.forecast(4)
    assert "By itself, d is constant. The channel e only repeats a." in model.diagnosis.summary
    np.testing.assert_allclose(made.values[:, 2], 7)
    np.testing.assert_allclose(made.values[:, 3], 32 + 1.8 * made.values[:, 0], atol=0.05)
    assert model.bounds[3] == (0, None)


def test_chaos_is_followed_from_all_its_channels(lorenz):
    model, values = lorenz
    made = model.forecast(900, history=values[:2_100])
    errors = np.sqrt(np.mean(((made.values - values[2_100:]) / values.std(axis=0)) ** 2, axis=1))
    assert made.horizon > 150
    assert errors[: made.horizon].max() < 0.4
    assert model.diagnosis.regime == "chaotic"
    np.testing.assert_allclose(model.diagnosis.exponents[:2] / 0.03, [0.906, 0.0], atol=0.06)


def test_the_fitted_networks_can_be_analysed(lorenz):
    model, values = lorenz
    network = model.networks[0]
    start = values[2_000 - network.lags : 2_000]
    np.testing.assert_allclose(ll.generate(network, 30, start=start).series, values[2_000:2_030], atol=0.05)
    assert ll.lyapunov(network, start=start, count=1).exponents[0] / 0.03 == pytest.approx(0.906, abs=0.06)


def test_frames_come_back_with_a_row_for_each_time_and_channel(linear):
    model, frame = linear
    history = pl.from_dict({"time": frame.index.to_numpy(), **{name: frame[name].to_numpy() for name in "cab"}})
    found = model.forecast(2, history=history).to_frame()
    assert found.columns == ["time", "channel", "forecast", "lower", "upper"]
    assert found["channel"].to_list() == [*"abcabc"]
    np.testing.assert_array_equal(found["forecast"], model.forecast(2, history=frame.to_numpy()).values.ravel())


def test_samples_keep_the_channels_together(linear):
    paths = linear[0].sample(3, 500)
    assert paths.shape == (500, 3, 3)
    assert np.corrcoef(paths[:, 0, 0], paths[:, 1, 1])[0, 1] > 0.9


def test_a_check_names_the_channel(linear):
    model, frame = linear
    later = frame[1_000:].copy()
    assert model.check(later).change is None
    later.iloc[100, 0] += 15
    later.iloc[300:, 1] *= 0.5
    seen = model.check(later)
    assert (seen.outliers[seen.outliers < 298].tolist(), seen.scores.shape) == ([100], (500, 3))
    assert 298 <= seen.change <= 305
    assert seen.summary.startswith("b: The series has changed")


def test_pictures_mark_only_the_channel_that_left_the_model(linear):
    model, frame = linear
    later = frame[1_000:].copy()
    later.iloc[450, 2] += 0.2
    for draw, result in ((ll.plot.check, model.check(later)), (ll.plot.forecast, model.forecast(30, history=later))):
        labels = [draw(result, channel=name, ax=Figure().subplots()).get_legend_handles_labels()[1] for name in "abc"]
        assert ["Set aside" in own for own in labels] == [False, False, True]


def test_a_backtest_covers_all_channels(linear):
    found = ll.backtest(linear[1].to_numpy(), 3, hidden=0, origins=100)
    assert found.actual.shape == (100, 3, 3)
    assert found.errors["lagloop"][0] == pytest.approx(np.sqrt((0.75 + 0.01 + 0.64) / 3), rel=0.15)
    assert 0.85 < found.coverage < 0.96


def test_a_saved_model_shares_its_networks_again(linear, tmp_path):
    model = linear[0]
    model.save(tmp_path / "model")
    again = ll.load(tmp_path / "model")
    assert (again.networks, again.channels_of) == (model.networks, model.channels_of)
    np.testing.assert_array_equal(again.forecast(5).upper, model.forecast(5).upper)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, frame: ll.fit(np.ones((100, 33))), "at most 32; .* forecast_many"),
        (lambda model, frame: ll.fit(frame.assign(b=np.nan), column=["a", "b"]), "Channel 'b' has no values"),
        (lambda model, frame: ll.fit(frame, column=["a", "a"]), "used once"),
        (lambda model, frame: model.forecast(history=frame[["a", "b"]]), "needs the columns"),
        (lambda model, frame: model.forecast(history=np.ones(50)), "3 channels, but this series has 1"),
    ],
)
def test_wrong_channels_get_one_clear_error(linear, call, message):
    with pytest.raises(ll.InputError, match=message):
        call(*linear)
