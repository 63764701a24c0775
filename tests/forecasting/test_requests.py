import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import lagloop as ll
from lagloop.cli import main
from lagloop.plot.forecasts import forecast_panels

WAVE = np.sin(0.7 * np.arange(60))
ZONE = "Australia/Melbourne"


def timed(step, name=None, first=0.0):
    return pd.Series(WAVE, pd.Index(first + step * np.arange(60), name=name))


@pytest.fixture(scope="module")
def scope():
    return ll.fit(timed(0.002), lags=2, hidden=0, unit="s")


@pytest.fixture(scope="module")
def load():
    """Hourly across a clock change, with a peak at 18:00 local time."""
    times = pd.date_range("2024-03-20", periods=600, freq="h", tz=ZONE, name="time")
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"heat": random.standard_normal(600)}, times)
    frame["load"] = 3 * frame.heat + 10 * np.cos((times.hour - 18) * np.pi / 12) + 0.1 * random.standard_normal(600)
    frame.iloc[-24:, 1] = np.nan
    return ll.fit(frame, column="load", inputs=["heat"], hidden=0, effort=0.1), frame


@pytest.mark.parametrize(
    ("history", "step"),
    [
        (timed(0.004), "0.004 s"),
        (timed(0.002, "Time (ms)"), "0.002 ms"),
        (timed(1, "time_s", 1_500), "1 second"),
        (pd.Series(WAVE, pd.date_range("2024", periods=60, freq="min")), "1 minute"),
    ],
)
def test_another_step_is_refused(scope, history, step):
    for call in (scope.check, lambda given: scope.forecast(history=given)):
        with pytest.raises(ll.InputError, match=f"step of 0.002 s, but this series has one of {step}"):
            call(history)


@pytest.mark.parametrize(
    "history",
    [
        timed(0.002, "t", 1_500),
        timed(2, "Time (ms)"),
        pd.Series(WAVE, pd.date_range("2024", periods=60, freq="2ms")),
        WAVE,
    ],
)
def test_the_same_step_may_be_written_in_any_way(scope, history):
    np.testing.assert_allclose(scope.forecast(3, history=history).values, np.sin(0.7 * np.arange(60, 63)), atol=1e-5)


def test_rows_without_times_are_given_no_unit(scope):
    assert "1 step apart" in scope.check(WAVE).series.span


def test_a_history_is_read_on_the_models_clock(load):
    model, frame = load
    expected, elsewhere = model.forecast(history=frame), frame.tz_convert("UTC")
    for made in (
        model.forecast(history=elsewhere),
        model.forecast(history=pl.from_pandas(elsewhere.reset_index())),
        model.forecast(history=elsewhere.load.dropna(), inputs=elsewhere[["heat"]]),
    ):
        np.testing.assert_array_equal(made.values, expected.values)
        assert (made.times.equals(expected.times), str(made.times.tz)) == (True, ZONE)


def test_the_command_takes_the_zone_and_the_columns_from_the_model(load, tmp_path):
    model, frame = load
    model.save(tmp_path / "model")
    files = [(frame, []), (frame.tz_localize(None), []), (frame.rename(columns=str.upper), [])]
    files += [(frame.tz_convert("Asia/Tokyo").tz_localize(None), ["--timezone", "Asia/Tokyo"])]
    for table, options in files:
        table.to_csv(tmp_path / "load.csv")
        paths = [str(tmp_path / "load.csv"), "--model", str(tmp_path / "model"), "--output", str(tmp_path / "out.csv")]
        assert main(["forecast", *paths, *options]) == 0
        np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv").forecast, model.forecast(history=frame).values)


def test_inputs_that_are_named_otherwise_go_by_order(load):
    model, frame = load
    renamed = model.forecast(history=frame.rename(columns={"heat": "u"}), inputs=["u"])
    np.testing.assert_array_equal(renamed.values, model.forecast(history=frame).values)


def test_a_validation_is_a_forecast_that_never_sees_what_it_is_compared_with(load):
    model, frame = load
    found = model.validate(frame[:400], steps=100)
    unseen = model.forecast(history=frame.load[:300], inputs=frame[["heat"]][:400])
    np.testing.assert_array_equal([found.values, found.upper], [unseen.values, unseen.upper])
    assert found.error == pytest.approx(np.sqrt(np.mean((unseen.values - frame.load[300:400]) ** 2)))
    assert (found.is_fitted, model.validate().is_fitted) == (False, True)


def test_a_validation_passes_over_gaps(load):
    model, frame = load
    holed = frame.copy()
    holed.iloc[200, 0] = holed.iloc[190:210, 1] = holed.iloc[:5, 1] = np.nan
    assert model.validate(holed).error < 0.3
    with pytest.raises(ll.InputError, match="to start from, and then 900 steps"):
        model.validate(frame, steps=900)


def test_the_summary_gives_the_tolerance_in_units_and_what_it_takes_for_granted(load):
    model, frame = load
    summary = model.forecast(history=frame).summary
    assert f"({0.4 * frame.load.std(ddof=0):.3g} in load)" in summary
    assert "leaves out their uncertainty" in summary


def test_pictures_have_the_inputs_and_name_their_times(load, scope):
    model, frame = load
    top, below = forecast_panels(model.forecast(history=frame), Figure()).figure.axes
    assert (top.get_ylabel(), below.get_ylabel()) == ("load", "heat")
    np.testing.assert_array_equal(below.lines[0].get_ydata()[-30:], frame.heat[-30:])
    assert forecast_panels(scope.forecast(), Figure()).get_xlabel() == "Time (s)"
    bars = ll.plot.backtest(ll.backtest(WAVE, 1, lags=2, hidden=0), ax=Figure().subplots()).patches
    assert bars[0].get_height() < bars[1].get_height()


@pytest.mark.parametrize(
    ("header", "row", "options", "message"),
    [
        ("t,pump,level", "{0},{1},", {"inputs": "pump"}, "'level' is blank. A simulation starts"),
        ("t,pump,level", "{0},{1}", {"column": "level"}, "'level' is blank"),
        ("t,level", "{0},", {}, "'level' is blank"),
        ("t,pump,level", "{0},,{1}", {"inputs": "pump"}, "'pump' is blank, so it cannot be an input"),
        ("t,level", "{0},{1}", {"inputs": "weather.csv"}, "columns of the same file"),
    ],
)
def test_a_column_that_is_not_there_is_explained(tmp_path, header, row, options, message):
    (tmp_path / "plant.csv").write_text("\n".join([header, *(row.format(*pair) for pair in enumerate(WAVE))]))
    with pytest.raises(ll.InputError, match=message):
        ll.read_series(tmp_path / "plant.csv", **options)
