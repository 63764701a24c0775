import pytest
from sktime.utils.estimator_checks import check_estimator

from lagloop.adapters.sktime import LagloopForecaster


@pytest.mark.filterwarnings("ignore")  # sktime's suite warns about its own deprecations
def test_conformance():
    results = check_estimator(LagloopForecaster, verbose=False)
    assert len(results) > 100
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}
