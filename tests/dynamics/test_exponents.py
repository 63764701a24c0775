import naive
import numpy as np
import pytest
from reference import assert_matches, cases_with, network_of, settled

import lagloop as ll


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
