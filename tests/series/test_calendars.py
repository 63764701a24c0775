import numpy as np
import pandas as pd
import polars as pl
import pytest

import lagloop as ll

VALUES = np.sin(0.7 * np.arange(60))


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(
    "step", ["MS", "ME", "QS", "QE-NOV", "YS", "YE", "BME", "BMS", "B", "D", "2D", "W", "h", "15min", "250ms"]
)
def test_times_continue_the_calendar_across_missing_rows(step, zone):
    times = pd.date_range("2024-10-24" if step == "h" else "1999-09-01", periods=90, freq=step, tz=zone)
    found = ll.fit(pd.Series(VALUES, times[:60]).drop(times[[7, 8, 30]]), lags=2).forecast(30)
    assert found.times.tolist() == times[60:].tolist()
    assert str(found.times.tz) == str(zone)
    np.testing.assert_allclose(found.values, np.sin(0.7 * np.arange(60, 90)), atol=1e-5)


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (range(1900, 1960), 1960),
        (np.arange(60) * 0.1, pytest.approx(6.0)),
        (np.round(2000 + np.arange(60) / 12, 3), pytest.approx(2005, abs=0.001)),
        (pd.period_range("2020Q1", periods=60, freq="Q"), pd.Period("2035Q1")),
        (pd.date_range("2019-01-01", periods=60, freq="MS") + pd.Timedelta(days=14), pd.Timestamp("2024-01-15")),
    ],
)
def test_other_kinds_of_time_in_either_order(times, following):
    for order in (1, -1):
        assert ll.fit(pd.Series(VALUES, times).iloc[::order], lags=2).forecast(1).times[0] == following


def test_the_same_kind_of_frame_comes_out():
    times = pd.date_range("2024-10-24", periods=62, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"when": times[:60], "load": np.where(np.arange(60) == 9, np.nan, VALUES)})
    from_pandas, from_polars = (ll.fit(table).forecast(2).to_frame() for table in (frame, pl.from_pandas(frame)))
    assert isinstance(from_polars, pl.DataFrame)
    assert from_polars["time"].to_list() == from_pandas["time"].tolist() == times[60:].tolist()
    assert from_polars["forecast"].to_list() == from_pandas["forecast"].tolist()
    assert isinstance(ll.fit(pl.Series(VALUES)).forecast(2).to_frame(), pl.DataFrame)


def test_periods_and_horizons_are_in_the_datas_units():
    model = ll.fit(pd.Series(np.sin(np.arange(600) * np.pi / 24), pd.date_range("2024", periods=600, freq="30min")))
    assert "period of 1 day" in model.diagnosis.summary
    assert "whole length of 5 hours" in model.forecast(10)._repr_html_()
    with pytest.raises(ll.InputError, match="step of 30 minutes"):
        model.forecast(history=pd.Series(VALUES, pd.date_range("2024", periods=60)))


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (pd.Series(VALUES, np.cumsum(np.random.default_rng(0).uniform(1, 2, 60))), "no regular step"),
        (pd.Series(VALUES, np.arange(60) // 2), "repeated with different values"),
        (pd.Series(VALUES, [*range(59), 10**6]), "nearly all gaps"),
        (pd.DataFrame({"a": VALUES, "b": VALUES}), "Several columns"),
    ],
)
def test_ambiguous_frames(series, message):
    with pytest.raises(ll.InputError, match=message):
        ll.fit(series)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_many_series_long_or_wide_and_one_bad(library):
    wide = pd.DataFrame({"date": pd.date_range("2024", periods=60), "a": VALUES, "b": 3 - VALUES, "bad": np.nan})
    results = []
    for table, options in ((wide, {}), (wide.melt("date", var_name="site"), {"id": "site"})):
        with pytest.warns(RuntimeWarning, match="1 of 3"):
            results.append(ll.forecast_many(library(table), 4, **options))
    for found in results:
        assert isinstance(found.forecasts, library)
        assert list(found.diagnoses["status"]) == ["ok", "ok", "failed"]
        assert list(found.forecasts["series"]) == ["a"] * 4 + ["b"] * 4
        assert list(found.forecasts["forecast"])[:4] == ll.fit(wide[["date", "a"]]).forecast(4).values.tolist()
        assert found.forecasts["time"][0] == pd.Timestamp("2024-03-01")
