import math
from fractions import Fraction

import naive
import numpy as np
import pytest
from reference import CASES, cases_with, network_of, start_of

import lagloop as ll
from lagloop.dynamics.fundamentals import torus_of


@cases_with("attractor_dimension")
def test_reference_dimensions(case):
    found, dimension = ll.attractor(network_of(case), start=start_of(case)), case["expected"]["attractor_dimension"]
    assert (found.regime, found.dimension) == ("quasiperiodic" if dimension else "periodic", dimension)
    assert found.period == (None if dimension else case["network"]["N"])


@cases_with("chaotic")
def test_reference_chaos(case):
    found = ll.attractor(network_of(case), start=start_of(case))
    assert found.regime == "chaotic"
    assert found.dimension == pytest.approx(case["expected"]["kaplan_yorke"]["value"], rel=0.1)


def test_a_high_dimension_from_a_shorter_run_agrees_with_a_long_one():
    network = ll.random_network(400, gains=2.0, activation="sin", rng=0)
    found = ll.attractor(network)
    long = ll.lyapunov(
        network, count=len(found.lyapunov.exponents), steps=100_000, transient=20_000, start=found.window
    )
    assert found.dimension > 100
    assert found.dimension == pytest.approx(long.kaplan_yorke, rel=0.02)
    assert found.lyapunov.errors[0] < long.errors[0]  # the leading ones keep their full run


@pytest.mark.parametrize(("name", "dimensions"), [("fig7_first_gain_only", [1, 1, 1]), ("fig11_equal_gains", [2, 2])])
def test_each_unit_has_its_own_dimension(name, dimensions):
    assert [
        unit.dimension for unit in ll.attractor(network_of(CASES[name]), start=start_of(CASES[name])).units
    ] == dimensions


@pytest.mark.parametrize(
    ("weights", "activation", "regime", "period"),
    [
        ([0.5], "tanh", "constant", 1),
        ([1.5], "tanh", "constant", 1),
        ([-1.5], "tanh", "periodic", 2),
        ([0, -1], "linear", "periodic", 4),
        ([2 * np.cos(0.7), -1], "linear", "quasiperiodic", None),
        ([0, 0, -1], "sign", "periodic", 6),
        ([2.0], "linear", "diverged", None),
    ],
)
def test_simple_maps(weights, activation, regime, period):
    found = ll.attractor(ll.Network(weights, activation=activation), start=np.ones(len(weights)))
    assert (found.regime, found.period) == (regime, period)


@pytest.mark.parametrize(("budget", "regime"), [(None, "diverged"), (20_000, "unknown")])
def test_an_orbit_on_its_way_to_infinity_does_not_overflow(budget, regime):
    found = ll.attractor(ll.Network([1.001], activation="linear"), start=[1e160], budget=budget)
    assert found.regime == regime
    assert found.amplitudes is None or np.isfinite(found.amplitudes).all()


@pytest.mark.parametrize(("period", "high"), [(120, 60), (300, 150), (200, 10)])
def test_a_cycle_with_long_flat_stretches_is_found(period, high):
    found = ll.attractor(ll.design(waveform=np.arange(period) < high))
    assert (found.regime, found.period) == ("periodic", period)


@pytest.mark.parametrize("frequencies", [[0.0713, 0.1931, 0.3117], [0.05, 0.2137], [1_234 / 50_021]])
def test_fractions_make_a_cycle_even_if_it_outlasts_the_first_records(frequencies):
    period = math.lcm(*(Fraction(one).limit_denominator(100_000).denominator for one in frequencies))
    found = ll.attractor(ll.design(frequencies))
    assert (found.regime, found.dimension, found.period) == ("periodic", 0, period)


def test_a_mode_that_is_slowly_dying_out_adds_no_dimension():
    modes = {"wavenumbers": [17, 43, 74], "phases": [0.21, -0.13, 0.17], "amplitudes": [1, 0.85, 0.75]}
    network = ll.build_network({"lags": 200, "layers": [[[1] * 3, [0.6] * 3], [1, 1]], "ratio": 1.04, **modes})
    assert [len(state.frequencies) for state in ll.theory.solve(network) if state.stable] == [1]
    assert ll.attractor(network).dimension == 1


def test_a_slow_decay_is_unknown_within_a_small_budget():
    assert ll.attractor(ll.Network([1.0]), start=[0.5], budget=10_000).regime == "unknown"


def test_phases_of_one_cycle_are_one_attractor_but_mirror_images_are_two():
    starts = [np.sin(0.7 * np.arange(2) + phase) for phase in (0, 1, 2.5)]
    assert len(ll.attractors(ll.Network([2 * np.cos(0.7), -1], activation="linear"), starts=starts)) == 1
    assert [found.share for found in ll.attractors(ll.Network([1.5]), starts=[[0.5], [-0.5]])] == [0.5, 0.5]


def test_coexisting_tori_are_told_apart():
    cases = CASES["fig12_equal_gains"], CASES["fig12_coexisting_two_torus"]
    found = ll.attractors(network_of(cases[0]), starts=[start_of(cases[0]), -start_of(cases[0]), start_of(cases[1])])
    assert [(one.dimension, one.share) for one in found] == [(1, 2 / 3), (2, 1 / 3)]


@pytest.mark.parametrize("seed", range(12))
def test_cycles_match_a_naive_search(seed):
    network = ll.random_network(5 + 5 * seed, activation="sign", rng=seed)
    start = np.random.default_rng(seed).uniform(-1, 1, network.lags)
    found = ll.cycle(network, start=start)
    assert (found.transient, found.period) == naive.cycle(network, start)


@pytest.mark.parametrize("seed", range(3))
def test_long_cycles_match_a_naive_search(seed):
    network = ll.random_network(1_000, activation="sign", rng=seed)
    start = np.random.default_rng(seed).uniform(-1, 1, network.lags)
    found = ll.cycle(network, start=start)
    assert (found.transient, found.period) == naive.cycle(network, start)
    assert found.transient + found.period > 4 * network.lags + 1_000  # beyond the opening run


def test_the_cycle_search_says_when_its_budget_ends():
    assert ll.cycle(ll.Network([0, 0, -1], activation="sign"), start=[1, 1, 1], budget=5).status == "budget exhausted"


@pytest.mark.parametrize(
    ("description", "pieces"),
    [
        ({"lags": 16, "hidden": [8], "seed": 3, "gains": 3}, 2),
        ({"lags": 8, "seed": 10, "gains": 2.2, "activation": "sin"}, 2),
        ({"lags": 12, "seed": 542067, "gains": 2.46, "activation": "sin"}, 3),
    ],
)
def test_a_circle_in_pieces_has_one_dimension(description, pieces):
    found = ll.attractor(ll.build_network(description))
    assert (found.regime, found.dimension, found.pieces) == ("quasiperiodic", 1, pieces)
    assert np.count_nonzero(np.abs(found.lyapunov.exponents) < 1e-3) == 1
    assert max(unit.dimension for unit in found.units) == 1


@pytest.mark.parametrize(
    ("lines", "dimension", "pieces"),
    [
        ([(1, 0, 0), (0, 1, 0), (1, 1, 0)], 2, 1),
        ([(1, 0, 0), (-1, 0, 1 / 2)], 1, 2),
        ([(0, 0, 7 / 48), (1, 0, 0)], 1, 48),
        ([(1, 0, 0), (0, 1, 0), (1, 1, 1 / 3)], 2, 3),
        ([(7, 0, 0), (11, 0, 0)], 1, 1),
        ([(0, 0, 1 / 2), (0, 0, 1 / 3)], 0, 6),
    ],
)
def test_related_and_rational_lines_add_no_dimension(lines, dimension, pieces):
    frequencies = np.array(lines) @ [np.sqrt(2) / 40, np.e / 30, 1]
    torus = torus_of(frequencies, np.full(len(lines), 1e-12))
    assert (len(torus.frequencies), torus.pieces) == (dimension, pieces)


def test_chaos_says_how_long_it_was_seen_and_can_be_watched_until_it_ends():
    network = ll.build_network({"lags": 8, "seed": 290, "gains": 2.2, "activation": "sin"})
    # When the transient ends depends on rounding, but few starts end it early and few keep it for long.
    brief = next(found for rng in range(20) if (found := ll.attractor(network, rng=rng)).regime == "chaotic")
    assert f"seen up to step {brief.steps:,}" in repr(brief)
    assert ll.attractor(network, start=brief.window, watch=100_000_000).regime in (
        "constant",
        "periodic",
        "quasiperiodic",
    )
    with pytest.raises(ll.InputError, match="watch"):
        ll.attractor(network, watch=1_000, budget=1_000)


def test_unknown_comes_with_its_exponents_and_a_reason():
    found = ll.attractor(ll.Network([1.0]), start=[0.5], budget=10_000)
    assert -1e-3 < found.lyapunov.exponents[0] < 0
    assert found.note.startswith("After")


def test_cycles_with_the_same_averages_are_told_apart():
    network = ll.random_network(20, activation="sign", zero_sum=True, rng=3)
    starts = np.random.default_rng(0).uniform(-1, 1, (200, 20))
    cycles = set()
    for start in starts:
        transient, period = naive.cycle(network, start)
        bits = tuple(naive.generate(network, transient + period, start)[transient:])
        cycles.add(min(bits[shift:] + bits[:shift] for shift in range(period)))
    assert len(ll.attractors(network, starts=starts)) == len(cycles) == 13


def test_cycles_whose_phases_drift_freely_are_one_attractor():
    network = ll.build_network({"lags": 101, "wavenumbers": [17], "ratio": 1.1})
    assert [(found.period, found.share) for found in ll.attractors(network, starts=4)] == [(101, 1)]
