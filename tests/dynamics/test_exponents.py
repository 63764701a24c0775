import naive
import numpy as np
import pytest
import scipy.optimize
from reference import assert_matches, cases_with, network_of, settled

import lagloop as ll
from lagloop.dynamics import tangents


def test_a_linear_map_gives_the_logs_of_its_roots():
    network = ll.Network([0.9, -0.2], activation="linear")
    np.testing.assert_allclose(ll.lyapunov(network, count=None).exponents, np.log([0.5, 0.4]), atol=1e-9)
    np.testing.assert_allclose(ll.lyapunov(network, count=1).exponents, np.log([0.5]), atol=1e-9)


@pytest.mark.parametrize("count", [3, 5, 6])
def test_strongly_negative_exponents(count):
    roots = np.array([0.99, -0.7, 0.1, 1e-2, -1e-3, 1e-5])
    found = ll.lyapunov(ll.Network(-np.poly(roots)[1:], activation="linear"), count=count, steps=2_000)
    np.testing.assert_allclose(found.exponents, np.log(np.abs(roots[:count])), atol=1e-6)


@pytest.mark.parametrize(("lags", "hidden"), [(6, (3,)), (37, ())])
def test_the_whole_spectrum_matches_a_dense_qr(lags, hidden):
    network = ll.random_network(lags, hidden=hidden, gains=1.6, rng=3)
    start = ll.generate(network, 0, transient=50_000).window
    found = ll.lyapunov(network, count=None, start=start, steps=4_000, transient=0)
    expected = naive.lyapunov(network, start, 4_000)
    np.testing.assert_allclose(found.exponents, expected, atol=10 / 4_000)  # the first bases differ
    assert found.exponents.sum() == pytest.approx(expected.sum(), abs=1e-7)


def test_erased_directions_have_minus_infinity():
    found = ll.lyapunov(ll.Network([0.5, 0, 0], activation="linear"), count=3)
    np.testing.assert_allclose(found.exponents, [np.log(0.5), -np.inf, -np.inf])
    assert found.kaplan_yorke == 0
    assert (ll.lyapunov(ll.Network([1, -2], activation="sign")).exponents == -np.inf).all()


def test_divergence_stops_the_computation():
    with pytest.raises(ll.DivergenceError, match="1024"):
        ll.lyapunov(ll.Network([2.0], activation="linear"), start=[1.0])


@cases_with("lyapunov_times_N")
def test_reference_exponents(case):
    network, expected = network_of(case), case["expected"]["lyapunov_times_N"]
    found = ll.lyapunov(
        network,
        count=len(expected["value"]),
        steps=expected["steps"],
        transient=expected["align_steps"],
        start=settled(case),
    )
    assert_matches(found.exponents * network.lags, expected)
    if "kaplan_yorke" in case["expected"]:
        assert_matches(found.kaplan_yorke, case["expected"]["kaplan_yorke"])
    else:
        assert (np.abs(found.exponents) * network.lags < 0.01).sum() == case["expected"][
            "exponents_within_0.01_over_N_of_zero"
        ]


@pytest.mark.parametrize("seed", range(4))
def test_a_vector_lost_to_rounding_does_not_erase_its_exponent(seed):
    # The slope of this bump underflows on parts of the orbit. The reference is a QR run with 400 digits.
    bump = ll.Activation(lambda x: x * np.exp(-x * x / 2), lambda x: (1 - x * x) * np.exp(-x * x / 2))
    network = ll.random_network(6, hidden=[4, 3], gains=[12, 1.5, 1], activation=[bump, "tanh", "linear"], rng=2)
    found = ll.lyapunov(network.replace(biases=[0.2, 0, 0], skip=[-0.825, 0, 0, 0, 0, 0]), count=3, rng=seed)
    np.testing.assert_allclose(found.exponents, [0.307, -0.595, -0.98], rtol=0.1)


@pytest.mark.parametrize(
    ("network", "slope"),
    [
        (ll.Network([0.4] * 50), 0.4 / np.cosh(20) ** 2),
        (ll.Network([0.8] * 50, activation="sigmoid"), 0.8 * np.exp(-40)),
        (ll.Network([[0.02] * 50, [20]], activation=["linear", "tanh"]), 0.4 / np.cosh(20) ** 2),
    ],
)
def test_a_saturated_unit_keeps_its_slope(network, slope):
    # The leading root solves slope * sum(z^-j) = 1, which for the first gives -0.778.
    expected = scipy.optimize.brentq(lambda rate: slope * np.exp(-rate * np.arange(1, 51)).sum() - 1, -2, 0)
    found = ll.lyapunov(network, count=1, start=np.ones(50))
    assert found.exponents[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("count", [1, 6, None])
def test_a_long_window_gives_the_logs_of_its_roots(count):
    weights, skip = np.random.default_rng(0).normal(0, 0.02, (2, 250))
    expected = np.sort(np.log(np.abs(np.roots([1, *-(weights + skip)]))))[::-1][:count]
    found = ll.lyapunov(ll.Network(weights, skip=skip), count=count, steps=40_000, start=np.zeros(250))
    np.testing.assert_allclose(found.exponents, expected, atol=10 / 40_000)


def test_a_long_chaotic_window_matches_direct_sums(monkeypatch):
    network = ll.random_network(300, hidden=[2], gains=2.5, activation="sin", rng=0)
    by_blocks = ll.lyapunov(network, steps=5_000, transient=1_000)
    monkeypatch.setattr(tangents, "_LAGS_PER_UNIT_FOR_FFT", np.inf)
    np.testing.assert_allclose(by_blocks.exponents, ll.lyapunov(network, steps=5_000, transient=1_000).exponents)


def test_weights_that_die_away_are_not_outlasted_by_rounding():
    found = ll.lyapunov(ll.Network(0.1 * 0.7 ** np.arange(200)), count=1, steps=5_000, start=np.zeros(200))
    assert found.exponents[0] == pytest.approx(np.log(0.8), abs=1e-6)


def test_with_noise_the_exponent_is_that_of_the_noisy_orbit():
    network = ll.Network([1.5])
    series = ll.generate(network, 20_000, start=[0.1], transient=999, noise=0.3, rng=5).series
    found = ll.lyapunov(network, start=[0.1], steps=20_000, transient=1_000, noise=0.3, rng=5)
    assert found.exponents[0] == pytest.approx(np.log(1.5 / np.cosh(1.5 * series) ** 2).mean(), rel=1e-9)
    assert found.conditional
    with pytest.raises(ll.InputError, match="noise"):
        ll.lyapunov(network, noise=-1)
