import pickle

import naive
import numpy as np
import pytest

import lagloop as ll
from lagloop.network.derivatives import first_fields, input_gradients, predict
from lagloop.network.parameters import parameter_jacobian, parameters_of, with_parameters


@pytest.mark.parametrize("weights", [[0.9, -0.2], [[0.9, -0.2]], [[[0.9, -0.2]]], np.array([[0.9, -0.2]])])
def test_a_perceptron_is_one_matrix_or_vector(weights):
    assert ll.Network(weights) == ll.Network(np.array([0.9, -0.2])) != ll.Network([0.9, 0.2])


def test_networks_are_immutable_values():
    weights = np.ones(3)
    network = ll.Network(weights, biases=0.5, skip=weights)
    weights[0] = 7
    assert network.weights[0].tolist() == [[1, 1, 1]]
    with pytest.raises(ValueError, match="read-only"):
        network.skip[0] = 2
    with pytest.raises(AttributeError):
        network.gains = (2.0,)
    assert len({network, pickle.loads(pickle.dumps(network)), network.replace(gains=2)}) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": [np.ones((3, 5)), np.ones((1, 2))]}, "must have 3 columns"),
        ({"weights": np.ones((3, 5))}, "3 rows, one per channel"),
        ({"weights": []}, "non-empty"),
        ({"weights": [1, np.nan]}, "NaN"),
        ({"weights": [1j]}, "real numbers"),
        ({"weights": [[[1, 2], [3]], [1, 1]]}, "rectangular"),
        ({"activation": "gelu"}, "expected one of tanh, sin"),
        ({"activation": np.tanh}, "needs its derivative"),
        ({"activation": (np.sin, np.sin)}, "where the slope is"),
        ({"gains": [1, 2]}, "one per layer"),
        ({"biases": [[1, 2]]}, "1 values, one per unit"),
        ({"skip": [1]}, "2 values, one per lag"),
    ],
)
def test_bad_arguments_say_what_was_expected(arguments, message):
    with pytest.raises(ll.InputError, match=message):
        ll.Network(**({"weights": [1, 2]} | arguments))


def test_fourier_weights_follow_the_formula():
    angle = 2 * np.pi * np.arange(1, 13) / 12
    found = ll.fourier_weights(12, [[2, 5], 3], amplitudes=[[1, 0.5], 0.8], phases=[[0.25, 0], -0.1])
    expected = [np.cos(2 * angle - np.pi / 4) + 0.5 * np.cos(5 * angle), 0.8 * np.cos(3 * angle + 0.1 * np.pi)]
    np.testing.assert_allclose(found, expected, atol=1e-14)


def test_random_rows_have_unit_length_and_can_sum_to_zero():
    network = ll.random_network(20, hidden=(4, 3), zero_sum=True, rng=0)
    assert network.architecture == "20:4:3:1"
    np.testing.assert_allclose(np.concatenate([np.linalg.norm(w, axis=1) for w in network.weights]), 1)
    np.testing.assert_allclose(network.weights[0].sum(axis=1), 0, atol=1e-14)


@pytest.mark.parametrize("hidden", [(), (1,), (4,), (5, 3)])
@pytest.mark.parametrize("activation", ["tanh", "sin", "arctan"])
def test_derivatives_match_numerical_ones(hidden, activation):
    random = np.random.default_rng(1)
    network = ll.random_network(7, hidden=hidden, gains=1.3, activation=activation, rng=random)
    network = network.replace(biases=0.2, skip=random.normal(size=7))
    inputs = random.normal(size=(3, 7))
    expected = [naive.gradient(network, row[::-1])[::-1] for row in inputs]
    np.testing.assert_allclose(input_gradients(network, first_fields(network, inputs)), expected, atol=1e-13)

    at = parameters_of(network)
    ahead, behind = (
        [predict(with_parameters(network, at + nudge), inputs) for nudge in step * np.eye(len(at))]
        for step in (1e-6, -1e-6)
    )
    np.testing.assert_allclose(
        parameter_jacobian(network, inputs)[1][:, : len(at)].T, np.subtract(ahead, behind) / 2e-6, atol=1e-8
    )
