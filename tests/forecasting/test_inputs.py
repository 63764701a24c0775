import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.signal import lfilter
from systems import steps, valve

import lagloop as ll


def noise(size, seed):
    return np.random.default_rng(seed).standard_normal(size)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture(scope="module")
def plant():
    """In its own units, with a dead time of 9 steps, beside an input that does nothing and one that never changes."""
    opening = steps(1_500, 7)
    frame = pd.DataFrame({"opening": 50 + 20 * opening, "wind": noise(1_500, 1), "site": 3.0})
    frame["level"] = 100 + 10 * valve(opening, 9) + 0.1 * noise(1_500, 2)
    return ll.fit(frame[:1_000], column="level", inputs=["opening", "wind", "site"], effort=0.2), frame


@pytest.fixture(scope="module")
def shop():
    times = pd.date_range("2021-01-01", "2024-01-10")
    random = np.random.default_rng(3)
    frame = pd.DataFrame({"offer": random.choice(["none", "small", "large"], len(times), p=[0.8, 0.1, 0.1])}, times)
    is_closed = (times.month == 12) & (times.day == 25)
    truth = (
        100 + 20 * (times.day_of_week == 5) + frame.offer.map({"none": 0, "small": 15, "large": 40}) - 70 * is_closed
    )
    frame["sales"] = truth + 2 * noise(len(times), 4) + np.cumsum(0.2 * noise(len(times), 5))
    return ll.fit(frame.sales[:"2023-12-10"], inputs=frame[["offer"]], holidays="GB", hidden=0), frame


def test_a_linear_plant_is_recovered_exactly():
    inputs = noise(600, 0)
    values = lfilter([0.0, 1.0, 0.5], [1.0, -1.2, 0.5], inputs)
    model = ll.fit(values[:400], inputs=inputs[:400], hidden=0)
    np.testing.assert_allclose(model.forecast(inputs=inputs[400:]).values, values[400:], atol=1e-5)
    (effect,) = model.diagnosis.inputs
    np.testing.assert_allclose(
        effect.response, lfilter([0, 1, 0.5], [1, -1.2, 0.5], effect.response * 0 + 1), atol=1e-4
    )
    assert (effect.name, effect.delay) == ("input 1", 1)


def test_a_few_values_are_enough_to_simulate(plant):
    model, frame = plant
    made = model.forecast(history=frame.level[1_100:1_102], inputs=frame[1_100:])
    later = frame.level[1_102:].to_numpy()
    assert len(made.values) == 398
    assert rms((made.values - later)[40:]) < 0.2
    assert np.mean((made.lower <= later) & (later <= made.upper)) > 0.85


def test_the_diagnosis_names_what_acts_and_what_was_dropped(plant):
    found = plant[0].diagnosis
    opening, wind, site = found.inputs
    assert (opening.used, wind.used, site.used, site.is_constant) == (True, False, False, True)
    assert (opening.delay, opening.share) == (9, pytest.approx(1, abs=0.1))
    assert found.explained > 0.99
    assert found.nonlinear_gain > 0.9
    assert "Dropped site, which never varied in the fitted data. Dropped wind" in found.summary


def test_the_networks_run_in_the_data_s_own_units(plant):
    model, frame = plant
    network, inputs = model.networks[0], frame[list(model.input_names)].to_numpy()
    start = frame.level[1_000 - network.lags : 1_000]
    run = ll.generate(network, 500, start=start, inputs=inputs[1_000:], earlier_inputs=inputs[:1_000])
    assert rms(run.series - frame.level[1_000:]) < 0.3
    assert ll.lyapunov(network, start=start, inputs=inputs).conditional


def test_values_from_the_future_are_never_used(plant):
    model, frame = plant
    other = frame.assign(level=frame.level.where(frame.index < 1_200))
    by_rows = model.forecast(history=frame.level[:1_200].to_numpy(), inputs=frame.to_numpy()[:, :3])
    np.testing.assert_array_equal(model.forecast(history=other).values, by_rows.values)
    np.testing.assert_array_equal(model.forecast(history=pl.from_dict(other.to_dict("list"))).values, by_rows.values)


def test_a_measured_history_corrects_for_a_disturbance():
    inputs = steps(1_600, 5)
    values = valve(inputs) + lfilter([0.03], [1, -0.98], noise(1_600, 6))
    found = ll.backtest(values, 40, inputs=inputs, effort=0.2, origins=60, held_out=0.3)
    errors = found.errors["lagloop"]
    assert errors[0] < 0.045 < 0.08 < errors[-1] < 0.22
    assert 0.8 < found.coverage < 0.99


def test_inputs_far_outside_their_range_end_the_horizon(plant):
    model, frame = plant
    future = frame[1_000:1_100].copy()
    usual = model.forecast(inputs=future)
    future.loc[1_060:, "opening"] = 150.0
    made = model.forecast(inputs=future)
    assert (usual.horizon, usual.warnings, made.horizon) == (100, (), 60)
    assert "At 1060 the input 'opening' is 150, far outside" in made.warnings[0]
    assert made.upper[80] - made.lower[80] > 20 * (usual.upper[80] - usual.lower[80])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, frame: model.forecast(5), "future of .opening., and has none for 1000. Add a row"),
        (
            lambda model, frame: model.forecast(5, inputs=frame[1_000:1_003]),
            "future of .opening., and has none for 1003",
        ),
        (
            lambda model, frame: model.forecast(9, history=frame.level[:50], inputs=frame[50:59]),
            "from 0 to 58, .* 50 values",
        ),
        (lambda model, frame: model.forecast(inputs=frame[["wind"]]), "needs the input 'opening'"),
        (lambda model, frame: model.forecast(inputs=np.ones((9, 2))), "fitted with 3 inputs, but 2"),
        (lambda model, frame: model.forecast(inputs=frame.assign(opening="wide")), "now holds text"),
        (lambda model, frame: model.check(frame.level[1_000:]), "needed from 1000 to 1499"),
        (lambda model, frame: ll.fit(frame.level, inputs=frame.wind[:900]), "1,500 rows, but only 900"),
        (lambda model, frame: ll.fit(frame.level, holidays="US"), "need a series with dates"),
        (lambda model, frame: ll.fit(frame.level, holidays="Atlantis"), "No holidays are known"),
        (lambda model, frame: ll.fit(frame.level[:50]).forecast(inputs=[1.0]), "fitted without inputs"),
    ],
)
def test_wrong_inputs_get_one_clear_error(plant, call, message):
    with pytest.raises(ll.InputError, match=message):
        call(*plant)


def test_a_check_knows_what_the_inputs_explain(plant):
    model, frame = plant
    later = frame[1_000:].reset_index(drop=True)
    assert model.check(later).change is None
    later.loc[300:, "level"] = 100 + 0.7 * (later.level[300:] - 100)
    assert 295 <= model.check(later).change <= 312


def test_samples_follow_the_inputs(plant):
    model, frame = plant
    made, paths = model.forecast(inputs=frame[1_000:1_050]), model.sample(50, 300, inputs=frame[1_000:])
    assert np.mean((made.lower <= paths) & (paths <= made.upper)) == pytest.approx(0.9, abs=0.03)


def test_categories_holidays_and_the_calendar_act_together(shop):
    model, frame = shop
    made = model.forecast()
    assert (made.times[0], made.times[-1]) == (pd.Timestamp("2023-12-11"), pd.Timestamp("2024-01-10"))
    misses = made.values - frame.sales["2023-12-11":]
    assert rms(misses) < 6
    assert abs(misses["2023-12-25"]) < 20
    assert {"offer", "holidays", "weekday"} <= {one.name for one in model.diagnosis.inputs if one.used}
    assert model.spikes == 0


def test_dated_inputs_are_matched_by_time(shop):
    model, frame = shop
    shuffled = frame[["offer"]].sample(frac=1, random_state=0).rename_axis("day").reset_index()
    np.testing.assert_allclose(model.forecast(20, inputs=shuffled).values, model.forecast(20).values)
    with pytest.raises(ll.InputError, match="none for 2023-12-11"):
        model.forecast(20, inputs=frame[["offer"]].shift(freq="12h"))


def test_a_new_level_of_a_category_is_warned_of(shop):
    model, frame = shop
    made = model.forecast(inputs=frame[["offer"]].replace({"large": "huge"}))
    assert "'offer' has a value never seen before" in made.warnings[-1]


@pytest.mark.parametrize("fitted", ["plant", "shop"])
def test_a_saved_model_forecasts_the_same(fitted, request, tmp_path):
    model, frame = request.getfixturevalue(fitted)
    model.save(tmp_path / "model")
    again = ll.load(tmp_path / "model")
    inputs = frame[-20:] if fitted == "plant" else None
    pd.testing.assert_frame_equal(
        again.forecast(20, inputs=inputs).to_frame(), model.forecast(20, inputs=inputs).to_frame()
    )
    assert (again.networks, again.diagnosis.summary) == (model.networks, model.diagnosis.summary)


def test_a_useless_input_changes_nothing():
    values = lfilter([1.0], [1.0, -0.7], noise(400, 7))
    model = ll.fit(values, inputs=noise(400, 8), effort=0.1)
    np.testing.assert_array_equal(model.forecast(9).values, ll.fit(values, effort=0.1).forecast(9).values)
    assert len(model.forecast(inputs=np.ones(4)).values) == 4


def test_the_days_of_the_month_are_found_unasked():
    times = pd.date_range("2022-01-01", periods=560)
    truth = 50 + 30 * (times.day == 15) + 20 * times.is_month_end
    model = ll.fit(pd.Series(truth + noise(560, 9), times)[:500], hidden=0)
    assert np.abs(model.forecast(60).values - truth[500:]).max() < 3


def test_several_recordings_with_gaps_train_one_plant():
    inputs = [steps(250, 6, seed) for seed in range(4)]
    values = [valve(one) + 0.01 * noise(250, 10 + at) for at, one in enumerate(inputs)]
    values[0][100:130] = values[1][::7] = inputs[2][[40, 90]] = np.nan
    model = ll.fit(values[:3], inputs=inputs[:3], effort=0.1)
    assert rms(model.forecast(history=values[3][:10], inputs=inputs[3]).values - values[3][10:]) < 0.03


def test_many_series_take_their_inputs_from_the_table():
    price = noise(130, 11)
    table = pd.concat(
        pd.DataFrame({"shop": name, "t": range(130), "price": price, "sold": 9 + slope * price + 0.01 * noise(130, 12)})
        for name, slope in (("a", 2.0), ("b", -1.0))
    )
    table.loc[table.t >= 120, "sold"] = np.nan
    found = ll.forecast_many(table, id="shop", inputs=["price"], hidden=0, executor=1).forecasts
    np.testing.assert_allclose(found.forecast, np.append(9 + 2 * price[120:], 9 - price[120:]), atol=0.03)
