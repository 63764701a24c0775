import naive
import numpy as np
import pytest

import lagloop as ll


def test_self_pairs_are_not_counted():
    assert ll.correlation_sum([0, 1, 3], 1.5) == pytest.approx(1 / 3)


@pytest.mark.parametrize(("columns", "theiler"), [(1, 0), (3, 0), (4, 7)])
def test_sums_match_a_naive_count(columns, theiler):
    points, radii = np.random.default_rng(0).normal(size=(300, columns)).round(1), [2.0, 0.1, 0.55, 1.0]
    expected = [naive.correlation_sum(points, radius, theiler) for radius in radii]
    np.testing.assert_allclose(ll.correlation_sum(points, radii, theiler=theiler), expected)


@pytest.mark.parametrize("count", [5_000, 200_000])
def test_henon(henon, count):
    assert ll.correlation_dimension(henon[:count]).value == pytest.approx(1.21, abs=0.05)


def test_cycles_and_tori():
    t = np.arange(50_000)
    assert ll.correlation_dimension([0, 1, 0, -1] * 500).value == 0
    assert ll.correlation_dimension(np.sin(0.7 * t) + np.sin(np.sqrt(2) * t)).value == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize("count", [2_000, 50_000])
def test_noise_has_no_plateau(count):
    noise = np.random.default_rng(0).normal(size=count)
    found = ll.correlation_dimension(noise, embedding=5)
    assert (found.status, found.value) == ("no plateau", None)
    assert (np.diff(found.by_embedding[:3]) > 0.5).all()
    for other in (np.round(5 * noise), np.cumsum(noise)):
        assert ll.correlation_dimension(other).status == "no plateau"
