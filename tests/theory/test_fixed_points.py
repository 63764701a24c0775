import naive
import numpy as np
import pytest

import lagloop as ll
from lagloop import theory


def listed(network):
    points = theory.fixed_points(network)
    return [point.value for point in points], [point.stable for point in points]


@pytest.mark.parametrize(
    ("network", "values", "stable"),
    [
        (ll.Network([1.5]), [-0.8585596366, 0, 0.8585596366], [True, False, True]),
        (ll.Network([1.0]), [0], [None]),
        (ll.Network([0.5], activation="linear", biases=1e12, skip=[0.25]), [4e12], [True]),
        (ll.Network([0.5], activation="linear", biases=1e-12), [2e-12], [True]),
        (ll.Network([1.0], activation="linear", biases=0.1), [], []),
        (ll.Network([0.3, 0.7], activation="linear", biases=1e-7), [], []),
        (ll.Network([2.0], activation="linear", biases=-1, bounds=(0, 3)), [0, 1, 3], [True, False, True]),
        (ll.Network([1, 2], activation="sign"), [-1, 1], [True, True]),
        (ll.Network([-1], activation="sign"), [], []),
        (ll.Network([0.9, -0.5], activation="relu"), [0], [None]),
        (ll.Network([2], activation="relu", biases=-1), [0, 1], [True, False]),
        (ll.Network([2], activation="sigmoid", biases=-1), [0.5], [True]),
        # Its response passes 1 twice, in opposite directions, and its roots are all 0.9.
        (ll.Network([2.7, -2.43, 0.729], activation="linear"), [0], [True]),
    ],
)
def test_closed_forms(network, values, stable):
    found = listed(network)
    np.testing.assert_allclose(found[0], values, rtol=1e-9)
    assert found[1] == stable


def test_the_henon_map():
    square = ll.Activation(lambda x: x * x, lambda x: 2 * x)
    henon = ll.Network([[1, 0], [-1.4]], activation=[square, "linear"], biases=[0, 1], skip=[0, 0.3])
    values, stable = listed(henon)
    np.testing.assert_allclose(values, np.sort(np.roots([1.4, 0.7, -1])))
    assert stable == [False, False]


def test_two_points_about_to_merge_are_both_found():
    square = ll.Activation(lambda x: x * x, lambda x: 2 * x)
    values, stable = listed(ll.Network([[1], [1]], activation=[square, "linear"], biases=[0, 0.25 - 1e-10]))
    np.testing.assert_allclose(values, [0.5 - 1e-5, 0.5 + 1e-5], atol=1e-9)
    assert stable == [True, False]


def test_every_crossing_of_a_fast_sine():
    # sin(201 v) meets v twice on each of 32 humps to either side, and those next to zero share it.
    assert len(theory.fixed_points(ll.Network([201], activation="sin"))) == 127


@pytest.mark.parametrize("seed", range(10))
def test_random_networks_match_a_fine_scan_and_the_roots(seed):
    random = np.random.default_rng(seed)
    network = ll.random_network(4, hidden=[5], gains=3, activation=["tanh", "sin"][seed % 2], rng=seed)
    network = network.replace(biases=[random.normal(size=5), 0.2], skip=random.uniform(-0.1, 0.1, 4))

    def output(window):
        return naive.generate(network, 1, window)[0]

    grid = np.linspace(-2, 2, 2_001)
    misses = np.array([output(np.full(4, value)) - value for value in grid])
    values, stable = listed(network)
    np.testing.assert_allclose(values, grid[:-1][misses[:-1] * misses[1:] < 0], atol=0.002)
    for value, found in zip(values, stable):
        slopes = [(output(value + nudge) - output(value - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(4)[::-1]]
        assert found == (np.abs(np.roots([1, *np.negative(slopes)])).max() < 1)


def test_a_fitted_network_has_the_fixed_point_and_flip_of_its_map():
    series = [0.3]
    for _ in range(600):
        series.append(3.8 * series[-1] * (1 - series[-1]))
    model = ll.fit(np.array(series) + 100, lags=1, hidden=5)
    network, transform = model.networks[0], model.transforms[0]
    point = min(theory.fixed_points(network), key=lambda point: abs(transform.inverse(point.value) - 100.7))
    assert transform.inverse(point.value) == pytest.approx(101 - 1 / 3.8, abs=1e-3)
    assert point.stable is False
    assert theory.onset(network, about=point).frequency == 0.5


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (ll.Network([0.3, 0.7], activation="linear"), "from -inf to inf"),
        (ll.Network([1], activation="relu"), "from 0 to inf"),
        (ll.Network([0.5, 1], inputs=1), "inputs"),
        (ll.Network([np.eye(2)]), "2 channels"),
    ],
)
def test_refusals(network, message):
    with pytest.raises(ll.InputError, match=message):
        theory.fixed_points(network)
