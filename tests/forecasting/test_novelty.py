"""A driven model must say when it meets what it was not fitted to."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, lfilter
from scipy.special import betainc

import lagloop as ll
from lagloop.forecasting import notices
from lagloop.forecasting.preparation.paces import Pace
from lagloop.series.intake import as_series

DAYS = pd.date_range("2023-01-01", "2023-12-31")


def noise(size, seed):
    return np.random.default_rng(seed).standard_normal(size)


def two_lags(pump):
    """With a gain of 1."""
    return lfilter([0, 0.01], np.poly([0.9, 0.9]), pump)


def widths(forecast):
    return forecast.upper - forecast.lower


@pytest.fixture(scope="module")
def tank():
    """Its pump only ever moves slowly, and its valve never does."""
    pump = lfilter(*butter(6, 0.04), noise(1_700, 0))[100:]
    frame = pd.DataFrame({"pump": pump / pump.std(), "valve": 1.0})
    frame["level"] = two_lags(frame.pump) + 0.01 * noise(1_600, 1)
    return ll.fit(frame[:900], column="level", inputs=["pump", "valve"], hidden=0), frame


@pytest.fixture(scope="module")
def load():
    """It rises with both heat and cold, but only in the first half of the record is there any."""
    heat = noise(6_400, 2) * np.where(np.arange(6_400) < 3_200, 1.0, 0.05)
    return ll.fit(heat**2 + 0.05 * noise(6_400, 3), inputs=heat, effort=0.1, lags=1, hidden=3, outliers="keep")


def shop(last_day, holidays="GB-ENG"):
    frame = pd.DataFrame({"price": noise(365, 4)}, DAYS)
    is_off = DAYS.isin(pd.to_datetime(["2023-04-07", "2023-04-10", "2023-05-01", "2023-05-08", "2023-05-29"]))
    frame["sales"] = 100 - 10 * frame.price - 12 * (is_off | (DAYS == "2023-08-28")) + 0.5 * noise(365, 5)
    model = ll.fit(frame.sales["2023-01-10":last_day], inputs=frame[["price"]], holidays=holidays, hidden=0)
    return model, frame


def test_a_jump_is_spread_until_it_is_no_faster_than_the_pace():
    pace, course = Pace(change=0.2, bend=0.02), np.sin(0.02 * np.arange(100))
    jumped = course + 3.0 * (np.arange(100) >= 40)
    eased = pace.eased(jumped)
    assert np.abs(np.diff(eased - course)).max() < pace.change
    assert pace.abruptness(eased).max() < 1.1
    np.testing.assert_array_equal(np.delete(eased, np.s_[40:80]), np.delete(jumped, np.s_[40:80]))
    np.testing.assert_array_equal(pace.eased(course), course)


def test_an_abrupt_input_is_named_and_ends_the_horizon(tank, tmp_path):
    tank[0].save(tmp_path / "tank")
    model, frame = ll.load(tmp_path / "tank"), tank[1]
    future = frame[900:1_000].copy()
    usual = model.forecast(inputs=future)
    future.loc[930:, "pump"] -= np.sign(future.pump.loc[930:].mean())
    made = model.forecast(inputs=future)
    assert (usual.horizon, usual.warnings, made.horizon) == (100, (), 30)
    assert "At 930 the input 'pump' changes far more abruptly" in made.warnings[0]
    assert widths(made)[40] > 10 * widths(usual)[40]
    truth = two_lags(np.append(frame.pump[:900], future.pump))[900:]
    assert np.all((made.lower <= truth) & (truth <= made.upper))
    assert np.abs(made.values - truth).max() < 0.5


def test_the_response_is_to_a_rise_that_the_data_support(tank):
    effect = tank[0].diagnosis.inputs[0]
    time = np.minimum(np.arange(1, len(effect.response) + 1) / effect.rise_steps, 1)
    assert (effect.rise_steps > 10, effect.delay) == (True, None)
    np.testing.assert_allclose(effect.response, two_lags(betainc(4, 4, time)), atol=0.03)


def test_a_change_in_an_input_that_never_changed_is_warned_of(tank):
    model, frame = tank
    made = model.forecast(inputs=frame[900:950].assign(valve=[1.0] * 20 + [0.0] * 30))
    assert made.horizon == 20
    assert "'valve' is 0, but it never changed" in made.warnings[0]


def test_short_gaps_in_future_inputs_are_bridged_and_named(tank):
    model, frame = tank
    future = frame[900:921].copy()
    whole = model.forecast(inputs=future)
    future.loc[901::2, "pump"] = np.nan
    made = model.forecast(inputs=future)
    assert made.warnings == ("Gaps in 'pump' are filled by straight lines for 10 steps ahead, from 901.",)
    np.testing.assert_allclose(made.values, whole.values, atol=0.03)
    future.loc[910, "pump"] = np.nan
    with pytest.raises(ll.InputError, match=r"future of 'pump', and has none for 909\. Add a row with the inputs"):
        model.forecast(inputs=future)


def test_a_short_history_is_named_as_the_reason_for_a_wide_band(tank):
    model, frame = tank
    short = model.forecast(5, history=frame.level[1_299:1_300], inputs=frame[1_299:])
    long = model.forecast(5, history=frame.level[1_150:1_300], inputs=frame[1_150:])
    assert short.warnings[0].startswith("The history has only 1 value, which makes the band about")
    assert not long.warnings


def test_a_check_finds_a_drift_that_single_steps_hide():
    heater = np.repeat(noise(160, 6), 10)
    values = lfilter([0, 0.05], [1, -0.95], heater + 0.3 * noise(1_600, 7))
    model = ll.fit(values[:1_000], inputs=heater[:1_000], hidden=0)
    assert model.check(values[1_000:], inputs=heater[1_000:]).change is None
    drifted = values[1_000:] + np.clip(np.arange(-300, 300) / 600, 0, 0.15)
    found = model.check(drifted, inputs=heater[1_000:])
    assert abs(np.nanmean(found.scores[400:])) < 0.6
    assert 280 <= found.change <= 420


def test_many_outages_are_told_in_one_sentence():
    spans = [(at, at + 4) for at in range(10, 90, 10)]
    assert notices.outages(as_series(np.zeros(99)), spans) == "The series left the model 8 times from 10 to 84."


def test_shares_and_responses_cover_the_whole_record(load):
    (effect,) = load.diagnosis.inputs
    assert effect.share > 0.8
    for local in effect.local_responses:
        assert local.response[-1] == pytest.approx(local.low + local.high, abs=0.3)
    assert [np.sign(one.low) for one in effect.local_responses] == [-1, 1]
    labels = ll.plot.response(load).get_legend_handles_labels()[1]
    assert sum(label.startswith("From") for label in labels) == 2


def test_a_holiday_with_none_fitted_is_warned_of():
    """The record ends on the eve of one."""
    model, frame = shop("2023-04-06")
    holidays = next(one for one in model.diagnosis.inputs if one.name == "holidays")
    assert (holidays.used, holidays.is_constant) == (False, True)
    made = model.forecast(3)
    assert made.horizon == 0
    assert "2023-04-07 falls on Good Friday, and no holiday was fitted" in made.warnings[0]
    assert made.lower[0] < frame.sales["2023-04-07"] < made.upper[0]
    assert widths(made)[0] > 10 * widths(made)[1]


def test_a_holiday_s_band_narrows_as_more_are_fitted():
    model, frame = shop("2023-08-20")
    new = model.forecast(10)
    assert (new.horizon, "a holiday that was not fitted" in new.warnings[0]) == (7, True)
    listed = ["2023-04-07", "2023-04-10", "2023-05-01", "2023-05-08", "2023-05-29", "2023-08-28"]
    known = shop("2023-08-20", listed)[0].forecast(10)
    assert not known.warnings
    assert widths(new)[7] > 2 * widths(known)[7] > 4 * widths(known)[4]
    assert known.lower[7] < frame.sales["2023-08-28"] < known.upper[7]


def test_a_plant_that_is_taken_far_beyond_its_levels_is_warned_of(tank, load):
    """Only hidden units make the levels count, so the linear tank is lent a range."""
    model, frame = tank
    assert np.isinf(model.parts[0].ensemble.highest)
    assert load.parts[0].ensemble.highest == load.series.values.max()
    part = model.parts[0]._replace(ensemble=model.parts[0].ensemble._replace(lowest=-3.0, highest=-1.0))
    made = replace(model, parts=(part,)).forecast(inputs=frame[900:1_024])
    assert made.horizon == pytest.approx(np.argmax(frame.level[900:] > -0.7), abs=1)
    assert "the inputs take the series far outside its fitted range of -3 to -1" in made.warnings[0]


def test_holidays_are_not_credited_with_the_swing_of_a_single_year():
    days = pd.date_range("2021-03-01", periods=430)
    days_off = days[10::37]
    year = np.cos(2 * np.pi * days.day_of_year.to_numpy() / 365.25)
    values = 10 * year - 15 * days.isin(days_off) + np.random.default_rng(0).standard_normal(len(days))
    found = ll.fit(pd.Series(values, days), holidays=days_off, hidden=0).diagnosis
    shares = {one.name: one.share for one in found.inputs}
    assert shares["holidays"] == pytest.approx(np.var(15 * days.isin(days_off)) / np.var(values), abs=0.05)
    assert shares["time of year"] > 0.7
