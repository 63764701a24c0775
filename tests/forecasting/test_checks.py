import numpy as np
import pytest
from systems import dated, lorenz, noise, season

import lagloop as ll


@pytest.fixture(scope="module", params=["seasonal", "chaotic"])
def case(request):
    """A model, later values of its series, the same with a changed parameter, and the length of a cycle."""
    if request.param == "seasonal":
        series, other, cycle = 50 + season(12_400, 12) + noise(size=12_400), 50 + season(600, 13) + noise(1, 600), 12
        return ll.fit(series[:400]), series[400:], other, cycle
    series, other = lorenz(6_500) + 0.08 * noise(size=6_500), lorenz(600, rho=35) + 0.08 * noise(1, 600)
    return ll.fit(series[:2_500], effort=0.3), series[2_500:], other, 16


def test_ordinary_values_follow_the_model(case):
    seen = case[0].check(case[1])
    assert (seen.change, seen.outliers.tolist(), str(seen)) == (None, [], "The series follows the model.")
    assert np.nanstd(seen.scores) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("kind", ["parameter", "gain", "stuck"])
def test_a_change_is_placed_and_widens_the_forecast(case, kind):
    model, later, other, cycle = case
    changed = {
        "parameter": other[300:],
        "gain": later.mean() + 1.4 * (later[300:600] - later.mean()),
        "stuck": np.full(300, later[299]),
    }
    series = np.append(later[:300], changed[kind])
    assert abs(model.check(series).change - 300) <= 2 * cycle
    found = model.forecast(cycle, history=series[: 300 + 3 * cycle])
    assert found.horizon == 0
    assert "changed" in found.warnings[-1]


def test_a_lone_surprise_is_no_change(case):
    model, later, *_ = case
    series = later[:500].copy()
    series[[100, 321, 322]] += 2 * later.std()
    seen = model.check(series)
    assert (seen.change, seen.outliers.tolist()) == (None, [100, 321, 322])
    assert seen.scores[100] > 6


def test_a_wrong_value_inside_the_range_of_a_chaotic_map_is_seen(henon):
    series = henon[1_000:1_200].copy()
    series[-1] *= -0.5
    found = ll.fit(henon[:600]).forecast(2, history=series)
    assert (found.outliers, found.horizon) == ((199,), 0)
    np.testing.assert_allclose(found.values, henon[1_200:1_202], atol=0.05)


def test_bands_hold_for_a_history_with_another_gain(case):
    model, later, _, cycle = case
    series = 1.5 * later
    bands = {origin: model.forecast(cycle, history=series[:origin]) for origin in range(500, 2_000, 50)}
    inside = [
        (band.lower <= series[at : at + cycle]) & (series[at : at + cycle] <= band.upper) for at, band in bands.items()
    ]
    assert np.mean(inside) > 0.82


def test_values_that_go_straight_on_are_judged_from_the_first():
    series = dated(50 + season(125, 12) + noise(size=125))
    series.iloc[120] += 30
    seen = ll.fit(series[:120]).check(series[120:])
    assert (seen.outliers.tolist(), np.isfinite(seen.scores).all()) == ([0], True)
    assert "at 2011-01-01" in str(seen)


def test_a_walk_that_leaves_its_old_range_has_not_changed():
    walk = np.cumsum(noise(size=6_000))
    assert ll.fit(walk[:200]).check(walk[200:]).change is None
