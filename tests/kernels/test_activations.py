import mpmath
import naive
import numpy as np
import pytest

import lagloop as ll
from lagloop.kernels.activations import BUILTINS
from lagloop.network.derivatives import evaluate_fields

EXACT = {"tanh": mpmath.tanh, "sin": mpmath.sin, "arctan": mpmath.atan}


def apply(name, values):
    found = evaluate_fields(ll.Network([1.0], activation=name), np.asarray(values, float)[:, None])
    return found.outputs, found.deltas[0][:, 0]


def hard_points():
    random = np.random.default_rng(0)
    turns = np.pi / 2 * np.round(10 ** random.uniform(0, 10, 1500))
    joins = np.log(2) / 4 * np.arange(1, 9).repeat(300) + random.normal(0, 0.01, 2400)
    sizes = [
        10 ** random.uniform(-323, 308, 1500),
        random.uniform(0, 25, 3000),
        turns,
        joins,
        [5e-324, 1.79e308, 20, 1e9],
    ]
    return np.concatenate(sizes) * random.choice([-1, 1], 8404)


def ulps(found, function, points):
    with mpmath.workprec(120):
        exact = [function(mpmath.mpf(point)) for point in points]
        return max(abs(value - true) / np.spacing(abs(float(true))) for value, true in zip(found.tolist(), exact))


@pytest.mark.parametrize("name", EXACT)
def test_within_four_ulp_over_the_whole_range(name):
    assert ulps(apply(name, hard_points())[0], EXACT[name], hard_points()) <= 4


def test_the_slope_of_sin_is_within_four_ulp():
    assert ulps(apply("sin", hard_points())[1], mpmath.cos, hard_points()) <= 4


def test_sigmoid_keeps_its_lower_tail():
    def exact(x):
        return 1 / (1 + mpmath.exp(-x))

    near, far = np.linspace(-10, 50, 3001), np.linspace(-700, -10, 300)
    assert ulps(apply("sigmoid", near)[0], exact, near) <= 8
    np.testing.assert_allclose(apply("sigmoid", far)[0], 1 / (1 + np.exp(-far)), rtol=1e-13)


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "sigmoid"])
def test_networks_run_as_the_oracle_does_and_are_saved(name, tmp_path):
    network = ll.random_network(7, hidden=[9, 5], gains=1.3, activation=name, rng=0).replace(biases=[0.2, -0.1, 0.3])
    start = np.linspace(-1, 1, 7)
    expected = naive.generate(network, 30, start)
    np.testing.assert_allclose(ll.generate(network, 30, start=start).series, expected, rtol=1e-11)
    np.testing.assert_allclose(ll.generate([network] * 16, 30, start=start).series[-1], expected, rtol=1e-11)
    network.save(tmp_path / "network.lagloop")
    assert ll.load(tmp_path / "network.lagloop") == network


@pytest.mark.parametrize("name", BUILTINS)
def test_slopes_and_traits_agree_with_the_values(name):
    points = np.array([-1.3, -0.4, 0.2, 0.9])
    values, slopes = apply(name, points)
    np.testing.assert_allclose(slopes, (apply(name, points + 1e-6)[0] - apply(name, points - 1e-6)[0]) / 2e-6)
    assert BUILTINS[name].odd == np.allclose(apply(name, -points)[0], -values)
    if inverse := BUILTINS[name].inverse:
        np.testing.assert_allclose(inverse(values), points)


@pytest.mark.parametrize("name", BUILTINS)
def test_nan_passes_on(name):
    assert np.isnan(apply(name, [np.nan, -np.nan])[0]).all()


def test_special_values():
    assert apply("tanh", [np.inf, -np.inf, 0])[0].tolist() == [1, -1, 0]
    assert apply("sign", [0.0, -0.0, -5e-324, 3, -np.inf])[0].tolist() == [1, 1, -1, 1, -1]
    assert np.isnan(apply("sin", [np.inf])[0]).all()
    assert apply("relu", [np.inf, -np.inf, 0])[0].tolist() == [np.inf, 0, 0]
    np.testing.assert_allclose(apply("sigmoid", [np.inf, -np.inf, 0])[0], [1, 0, 0.5], rtol=0, atol=1e-300)
