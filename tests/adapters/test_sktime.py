import numpy as np
import pandas as pd
import pytest
from sktime.utils.estimator_checks import check_estimator

from lagloop.adapters.sktime import LagloopForecaster


@pytest.mark.filterwarnings("ignore")  # sktime's suite warns about its own deprecations
def test_conformance():
    results = check_estimator(LagloopForecaster, verbose=False)
    assert len(results) > 100
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}


def test_exogenous_columns_are_inputs():
    index = pd.period_range("2000-01", periods=150, freq="M")
    price = pd.DataFrame({"price": np.random.default_rng(0).standard_normal(150)}, index)
    sold = 20 - 3 * price["price"] + 0.01 * np.random.default_rng(1).standard_normal(150)
    forecaster = LagloopForecaster(hidden=0).fit(sold[:140], X=price[:140])
    np.testing.assert_allclose(forecaster.predict(fh=range(1, 11), X=price[140:]), sold[140:], atol=0.05)


@pytest.mark.parametrize("step", ["bh", "2B"])
def test_horizons_count_sktime_s_own_steps(step):
    values = pd.Series(np.tile([1.0, 5.0, 2.0], 45), pd.date_range("2024-01-01 09:00", periods=135, freq=step))
    found = LagloopForecaster(hidden=0).fit(values[:120]).predict(fh=range(1, 16))
    pd.testing.assert_series_equal(found, values[120:], atol=1e-6, check_freq=False)
