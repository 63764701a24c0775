"""Each check behind a verdict is shown a case that it must pass, and one that it must fail."""

import numpy as np
import pytest

import lagloop as ll
from lagloop.papers.conclusions import separate_units
from lagloop.papers.figures import bound, claim
from lagloop.papers.laws import decay_rate, growth_law
from lagloop.papers.overlapping import boundaries
from lagloop.papers.random_weights import motion_of
from lagloop.papers.starting import starting_ratios

STEPS = np.arange(1_000.0)
RIPPLE = 1 + 0.3 * np.sin(2 * np.pi * STEPS / 10)
TIMES = np.geomspace(10, 100, 13)


@pytest.mark.parametrize(
    ("true", "as_claim", "as_bound"),
    [(100, "yes", "yes"), (99, "yes", "for some"), (50, *["for some"] * 2), (5, "no", "no")],
)
def test_one_exception_breaks_a_bound_but_not_a_claim(true, as_claim, as_bound):
    holds = np.arange(100) < true
    assert (claim("", "", holds).holds, bound("", "", holds).holds) == (as_claim, as_bound)


@pytest.mark.parametrize(
    ("values", "law"),
    [
        (0.008 + 1e-4 * STEPS, "linearly"),
        (np.minimum(0.008 + 1e-3 * STEPS, 0.8), "linearly"),
        (np.minimum(0.008 * np.exp(0.02 * STEPS), 0.8), "exponentially"),
        (0.1 - 0.09 * np.exp(-0.02 * STEPS), "otherwise"),
        (0.1 - 9e-5 * STEPS, "otherwise"),
        (np.full(1_000, 0.8), "otherwise"),
    ],
)
def test_laws_of_growth_are_told_apart(values, law):
    assert growth_law(values * RIPPLE, 50, 0.3) == law


@pytest.mark.parametrize("rate", [0.15, 0.6])
def test_an_exponential_decay_gives_its_rate_even_if_it_ends_in_rounding(rate):
    assert decay_rate(TIMES, (1 - np.exp(-rate * TIMES)) - 1) == pytest.approx(rate, rel=0.01)


@pytest.mark.parametrize("gaps", [TIMES**-5, np.exp(-0.001 * TIMES), np.exp(0.1 * TIMES), np.zeros(13)])
def test_other_curves_have_no_rate_of_decay(gaps):
    assert np.isnan(decay_rate(TIMES, gaps))


def test_crosstalk_is_not_a_start():
    amplitudes = np.array([[1e-5, 1e-5, 0], [0.5, 0.005, 0], [0.8, 0.3, 0]])
    np.testing.assert_array_equal(starting_ratios(np.array([0.9, 1.1, 1.3]), amplitudes), [1.1, 1.3, np.nan])


@pytest.mark.parametrize(
    ("changes", "motion"),
    [
        ({}, "independent"),
        ({"wavenumbers": [[17, 43]] * 2, "amplitudes": [[1, 0.2], [0.2, 1]], "phases": [[0.21, -0.13]] * 2}, "shared"),
        ({"wavenumbers": [[17, 43]] * 2, "amplitudes": [[1, 0.2], [1, 0.3]], "phases": [[0.21, -0.13]] * 2}, "locked"),
    ],
)
def test_how_units_share_wavenumbers(changes, motion):
    network = ll.build_network(separate_units(2) | {"ratio": 1.3} | changes)
    assert motion_of(network, ll.attractor(network)) == motion


def test_the_locking_map_has_the_measured_edges_on_its_diagonal():
    assert list(boundaries(1.0).values()) == pytest.approx([0.314, 0.545], abs=0.002)


def test_the_locking_map_may_be_mirrored():
    inner, outer = boundaries(0.4).values()
    along = (inner - 0.005, inner + 0.005, outer - 0.005, outer + 0.005)
    mirrored = [ll.theory.locking(ll.theory.overlapping_network(0.4 * d, d, ratio=2)) for d in along]
    assert mirrored == ["two modes", "coexisting", "coexisting", "locked"]
