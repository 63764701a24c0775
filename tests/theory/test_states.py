import numpy as np
import pytest
from reference import CASES, assert_matches, cases_with, network_of

import lagloop as ll
from lagloop import theory
from lagloop.theory.linearisation import alternating_loop


def stable_amplitudes(network, **options):
    return [np.linalg.norm(state.amplitudes, axis=1) for state in theory.solve(network, **options) if state.stable]


def nearest(candidates, target):
    return min(candidates, key=lambda found: np.abs(found - target).max())


def simulated_from(network, state):
    start = state.waveform(np.arange(network.lags)) + 1e-3 * np.random.default_rng(0).normal(
        size=network.lags
    ) * state.waveform(0)
    fields = ll.generate(network, 200 * network.lags, start=start, transient=3_000 * network.lags, fields=True).fields
    return np.sqrt(2 * (fields**2).mean(axis=0))


@cases_with("torus_amplitude")
def test_reference_torus_averages(case):
    expected = case["expected"]["torus_amplitude"]
    assert_matches(nearest(stable_amplitudes(network_of(case), resonances=False), expected["value"]), expected)


@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if "output_rms" in case["expected"] and "units" in case["network"]]
)
def test_reference_simulations(name):
    case, network = CASES[name], network_of(CASES[name])
    simulated = case["expected"]["field_amplitude"]["value"]
    found = nearest(stable_amplitudes(network), simulated)
    np.testing.assert_allclose(found, simulated, rtol=0.02 if "frequencies" in case["expected"] else 1e-3, atol=1e-6)


def test_a_periodic_state_is_an_orbit_of_the_network():
    network = network_of(CASES["fig3_resonant_wavenumbers"])
    state = theory.solve(network)[0]
    assert state.status == "exact"
    run = ll.generate(network, 300, start=state.waveform(np.arange(-100, 0)))
    np.testing.assert_allclose(run.series, state.waveform(np.arange(300)), atol=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_architectures_that_the_paper_never_tried(seed):
    random = np.random.default_rng(seed)
    units, lags, phased = 1 + seed % 4, int(random.integers(150, 400)), seed % 2
    wavenumbers = random.choice(np.arange(9, lags // 2 - 5, 7), units, replace=False)
    first = ll.fourier_weights(
        lags, wavenumbers, amplitudes=random.uniform(0.9, 1.1, units), phases=phased * random.uniform(-0.3, 0.3, units)
    )
    widths = [units, *(3, 2, 4)[: seed % 3 + 1], 1]
    later = [random.uniform(0.6, 1, shape) for shape in zip(widths[1:], widths)]
    network = ll.Network([first, *later], activation=list(random.choice(["tanh", "sin", "arctan"], len(widths))))
    network = theory.with_gain(network, 1.2 * theory.onset(network).gain)
    stable = [state for state in theory.solve(network) if state.stable]
    assert stable
    for state in stable:
        expected = simulated_from(network, state)
        np.testing.assert_allclose(
            np.linalg.norm(state.amplitudes, axis=1), expected, atol=(0.02 if phased else 1e-3) * expected.max()
        )


@pytest.mark.parametrize("seed", range(6))
def test_random_weights_near_their_onset(seed):
    network = ll.random_network(50, hidden=(2,) * (seed % 2), zero_sum=True, rng=seed)
    network = theory.with_gain(network, 1.1 * theory.onset(network).gain)
    state = theory.solve(network)[0]
    assert state.stable
    np.testing.assert_allclose(np.linalg.norm(state.amplitudes, axis=1), simulated_from(network, state), rtol=0.02)


def test_rest_is_the_only_state_below_the_onset():
    (state,) = theory.solve(ll.Network(ll.fourier_weights(100, [17]), gains=0.019))
    assert state.stable
    assert not state.waveform([0, 1]).any()


def test_fixed_points_come_in_pairs():
    values = sorted(float(state.waveform(0)) for state in theory.solve(ll.Network([1.5])) if state.stable)
    np.testing.assert_allclose(values, [-0.8585596366, 0.8585596366])


@pytest.mark.parametrize(
    ("row", "settings"),
    list(enumerate([{"ratio": 1.1}, {"ratio": 2}, {"ratio": 2, "vary": "first"}, {"ratio": 5, "vary": "first"}])),
)
def test_reference_locking_edges(row, settings):
    expected = CASES["locking_boundary_diagonal"]["expected"]["boundary"][row]
    locked_above, two_below = theory.locking_edges(**settings)
    assert_matches(locked_above, expected["locked_stable_above_D"])
    assert_matches(two_below, expected["two_modes_stable_below_D"])


def test_locking_map():
    found = theory.locking_map([0.2, 0.45, 0.7], [0.2, 0.45, 0.7], ratio=2)
    assert np.diagonal(found.values).tolist() == ["two modes", "coexisting", "locked"]


def test_the_stable_branch_gains_a_mode_at_each_onset():
    found = theory.branches(network_of(CASES["critical_fig3"]), [0.14, 0.143, 0.147, 0.16], resonances=False)
    assert sorted((gain, branch.frequencies.shape[1]) for branch in found for gain in branch.gains[branch.stable]) == [
        (0.14, 0), (0.143, 1), (0.147, 2), (0.16, 3),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "gain", "series"),
    [
        ("fig3_three_units_on", 0.16, theory.bernoulli_series),
        ("fig5_three_units_on", 0.105, theory.bernoulli_series),
        ("fig4_high_gain", 0.3, theory.bessel_series),
        ("fig6_three_units_on", 0.13, theory.bessel_series),
    ],
)
def test_the_papers_series_check_the_solver(name, gain, series):
    network = theory.with_gain(network_of(CASES[name]), gain)
    amplitudes = stable_amplitudes(network, resonances=False)[0]
    assert amplitudes.min() > 0.1
    np.testing.assert_allclose(series(network, amplitudes), amplitudes, rtol=0, atol=1e-10)


def test_reference_bessel_sum():
    case = CASES["bessel_two_layers_off_fixed_point"]
    assert_matches(theory.bessel_series(network_of(case), case["amplitudes"])[0], case["expected"]["rhs_unit_1"])


def test_refusals():
    with pytest.raises(ll.InputError, match="radius of convergence"):
        theory.bernoulli_series(network_of(CASES["fig3_three_units_on"]), [1.6, 1, 1])
    with pytest.raises(ll.InputError, match="at most 8"):
        theory.solve(ll.Network([ll.fourier_weights(500, range(11, 200, 17)), np.ones(12)], gains=0.1))
    with pytest.raises(ll.InputError, match="odd"):
        theory.solve(ll.Network([2.0], activation=(np.expm1, np.exp)))


def test_a_short_window_has_its_mode_between_the_wavenumbers():
    network = ll.Network([1.5, -1.2])
    (state,) = [state for state in theory.solve(network) if state.stable]
    np.testing.assert_allclose(state.frequencies, [0.142324], atol=1e-6)
    np.testing.assert_allclose(state.unit_amplitudes, simulated_from(network, state), rtol=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_short_random_windows_near_their_onset(seed):
    network = ll.build_network({"lags": 6, "seed": seed, "ratio": 1.05})
    state = theory.solve(network)[0]
    assert state.stable
    np.testing.assert_allclose(state.frequencies, [theory.onset(network).frequency], atol=0.002)


@pytest.mark.parametrize(("lags", "wavenumbers"), [(3, [1]), (4, [1]), (5, [1, 2]), (7, [1, 2, 3]), (12, [5])])
def test_whole_wavenumbers_in_a_short_window_are_exact(lags, wavenumbers):
    network = ll.build_network({"lags": lags, "wavenumbers": wavenumbers, "ratio": 1.2})
    state = theory.solve(network)[0]
    assert (state.stable, state.status) == (True, "exact")
    run = ll.generate(network, 50, start=state.waveform(np.arange(-lags, 0)))
    np.testing.assert_allclose(run.series, state.waveform(np.arange(50)), atol=1e-8)


@pytest.mark.parametrize(
    ("phases", "count"),
    [
        ({0: 0, 17: 0.2}, 2),
        ({0: 0, 17: 0}, 2),
        ({50: 0, 17: 0.2}, 1),
        ({0: 0, 50: 0}, 2),
        ({0: 0, 50: 0, 17: 0.2}, 2),
        ({0: 0, 17: 0.2, 29: 0.1}, 2),
    ],
)
def test_an_offset_or_alternation_runs_beside_other_modes(phases, count):
    amplitudes = [1 if wavenumber % 50 else 0.4 for wavenumber in phases]
    first = ll.fourier_weights(100, list(phases), amplitudes=amplitudes, phases=list(phases.values()))
    network = ll.Network([first, np.ones(len(phases))], gains=0.2)
    stable = [state for state in theory.solve(network) if state.stable]
    assert [len(state.frequencies) for state in stable] == [len(phases)] * count
    for state in stable:
        np.testing.assert_allclose(state.unit_amplitudes, simulated_from(network, state), rtol=0.02)
        run = ll.generate(network, 10, start=state.waveform(np.arange(-100, 0)))
        np.testing.assert_allclose(run.series, state.waveform(np.arange(10)), atol=0.02)


def test_the_gains_that_are_varied_may_start_at_zero():
    network = network_of(CASES["critical_fig3"])
    found = [onset.gain for onset in theory.onsets(theory.with_gain(network, 0))]
    assert found == [onset.gain for onset in theory.onsets(network)]
    (rest,) = theory.branches(network, [0.0])
    assert (rest.stable.tolist(), rest.unit_amplitudes.tolist()) == ([True], [[0, 0, 0]])


@pytest.mark.parametrize("seed", range(3))
def test_far_above_the_onset_no_mode_collapses_onto_another(seed):
    for state in theory.solve(ll.build_network({"lags": 15, "seed": seed, "ratio": 5}), resonances=False):
        assert (np.diff(state.frequencies) > 1e-3).all()
        assert ((state.frequencies >= 0) & (state.frequencies <= 0.5)).all()


def test_fixed_points_are_listed_even_if_they_are_not_among_the_leading_modes():
    network = ll.build_network({"lags": 64, "seed": 2000, "ratio": 2.2})
    states = theory.solve(network)
    offsets = [float(state.waveform(0)) for state in states if state.stable and state.frequencies.tolist() == [0]]
    reached = [one.window[-1] for one in ll.attractors(network, starts=16) if one.regime == "constant"]
    assert len(offsets) == 2
    np.testing.assert_allclose(sorted(offsets), sorted(reached))
    assert "may be incomplete" in states.note
    assert states.note in repr(states)
    assert theory.solve(network_of(CASES["fig3_three_units_on"])).note is None


def test_a_state_that_its_harmonics_bring_down_is_not_stable():
    network = ll.build_network({"lags": 20, "hidden": [5], "seed": 1154, "ratio": 1.6, "activation": "sin"})
    (state,) = [state for state in theory.solve(network) if state.frequencies.round(3).tolist() == [0.1]]
    assert not state.stable


def test_harmonics_that_only_other_harmonics_raise_are_counted():
    network = ll.build_network({"lags": 20, "hidden": [5], "seed": 819481, "ratio": 2.13, "activation": "sin"})
    (state,) = [state for state in theory.solve(network) if state.frequencies.round(2).tolist() == [0.27]]
    assert ll.attractor(network, start=state.waveform(np.arange(20))).regime == "chaotic"
    assert not state.stable or state.status == "rough"


def test_a_frequency_that_locks_to_a_fraction_is_rough():
    network = ll.build_network({"lags": 8, "seed": 165063, "ratio": 1.95})
    (state,) = [state for state in theory.solve(network) if state.frequencies.round(2).tolist() == [0.25]]
    assert ll.attractor(network, start=state.waveform(np.arange(8))).period == 4
    assert state.status == "rough"


@pytest.mark.parametrize("seed", range(4))
def test_sure_states_of_random_networks_are_reached_with_their_harmonics(seed):
    checked = 0
    for ratio in (1.1, 1.5, 1.9):
        network = ll.build_network({"lags": 12, "hidden": [3], "seed": seed, "ratio": ratio})
        for state in theory.solve(network):
            if state.stable and state.status != "rough":
                expected = simulated_from(network, state)
                np.testing.assert_allclose(state.unit_amplitudes, expected, atol=0.02 * expected.max())
                checked += 1
    assert checked


@pytest.mark.parametrize("seed", range(6))
def test_the_loop_over_two_steps_has_the_roots_of_the_two_jacobians(seed):
    loops = np.random.default_rng(seed).normal(size=(2, 3 + seed))
    even, odd = (np.vstack([loop, np.eye(len(loop))[:-1]]) for loop in loops)
    np.testing.assert_allclose(alternating_loop(*loops), -np.poly(even @ odd)[1:], atol=1e-10)
