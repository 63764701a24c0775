import naive
import numpy as np
import pytest

import lagloop as ll


def test_overlap_of_perceptrons_is_the_cosine():
    assert ll.overlap(ll.Network([3, 4], gains=2), ll.Network([4, 3])) == pytest.approx(24 / 25)
    assert ll.overlap(ll.Network([3, 4]), ll.Network([-3, -4, 0])) == pytest.approx(-1)
    assert ll.overlap(ll.Network([3, 4]), ll.Network([0, 0])) == 0


def test_hidden_units_match_up_to_order_and_sign():
    teacher = ll.random_network(30, hidden=(4, 3), rng=0).replace(biases=[[0.1, 0.2, 0.3, 0.4], 0.5, 0.6])
    first, second = np.eye(4)[[2, 0, 3, 1]] * [1, -1, -1, 1], np.eye(3)[[1, 2, 0]] * [-1, 1, 1]
    weights = [first @ teacher.weights[0], second @ teacher.weights[1] @ first.T, teacher.weights[2] @ second.T]
    twin = teacher.replace(weights=weights, biases=[first @ teacher.biases[0], second @ teacher.biases[1], 0.6])
    assert ll.overlap(teacher, twin) == pytest.approx(1)
    assert ll.overlap(teacher, ll.random_network(30, hidden=(4, 3), rng=1)) < 0.5


def test_errors_match_naive_predictions():
    student, series = ll.random_network(6, hidden=2, gains=1.5, rng=0), np.random.default_rng(0).uniform(-1, 1, 40)
    misses = [naive.generate(student, 9, series[t : t + 6]) - series[t + 6 : t + 15] for t in range(6)]
    np.testing.assert_allclose(ll.prediction_error(student, series, 9), np.abs(misses).mean(axis=0))
    assert ll.one_step_error(student, series[:12]) == pytest.approx(np.abs(misses)[:, 0].mean())


def test_prediction_error_averages_over_many_starts():
    series = np.random.default_rng(0).uniform(-1, 1, 302)
    expected = [np.abs(0.5**lead * series[:300] - series[lead:][:300]).mean() for lead in (1, 2)]
    np.testing.assert_allclose(
        ll.prediction_error(ll.Network([0.5], activation="linear"), series, 2, starts=300), expected
    )


def test_one_step_error_of_a_long_series_matches_naive_predictions():
    random = np.random.default_rng(1)
    student = ll.random_network(37, hidden=20, rng=0).replace(biases=0.2, skip=random.normal(0, 0.1, 37))
    series = random.uniform(-1, 1, 5_001)
    misses = naive.one_step(student, series[:37], series[37:])[0] - series[37:]
    assert ll.one_step_error(student, series) == pytest.approx(np.abs(misses).mean(), rel=1e-12)


def test_a_sign_network_predicts_its_own_ties():
    network = ll.Network([3, -1, -2, 1, -1], gains=0.1, activation="sign")
    assert ll.one_step_error(network, np.append(np.ones(5), ll.generate(network, 50, start=np.ones(5)).series)) == 0


OWN_LEAKY = ll.Activation(lambda x: max(x, 0.2 * x), lambda x: 1.0 if x > 0 else 0.2)
OWN_SIGMOID = ll.Activation(lambda x: 1 / (1 + np.exp(-x)), lambda x: 0.25 / np.cosh(x / 2) ** 2)
BUMP = ll.Activation(lambda x: np.exp(-x * x), lambda x: -2 * x * np.exp(-x * x))


@pytest.mark.parametrize(
    ("activation", "factors", "undoing", "offset"),
    [
        *((one, [0.1, 5, 1], [10, 0.2, 1], 0) for one in ("relu", "leaky_relu", OWN_LEAKY)),
        *((one, [-1, 1, -1], [-1, 1, -1], [1, 0, 1]) for one in ("sigmoid", OWN_SIGMOID)),
        ("sign", [0.1, -5, 1], [1, -1, 1], 0),
        ("linear", [0.1, -5, 1], [10, -0.2, 1], 0),
        (BUMP, [-1, 1, -1], [1, 1, 1], 0),
    ],
)
def test_one_function_written_two_ways_has_overlap_one(activation, factors, undoing, offset):
    random = np.random.default_rng(0)
    teacher = ll.random_network(30, hidden=(3, 3), activation=[activation, activation, "linear"], rng=0)
    teacher = teacher.replace(biases=[*random.normal(0, 0.3, (2, 3)), 0.2])
    weights, biases = list(teacher.weights), list(teacher.biases)
    for layer, order in enumerate([[2, 0, 1], [1, 0, 2]]):
        weights[layer] = (np.array(factors)[:, None] * weights[layer])[order]
        biases[layer] = (factors * biases[layer])[order]
        biases[layer + 1] = biases[layer + 1] + (weights[layer + 1] * offset).sum(axis=1)
        weights[layer + 1] = (weights[layer + 1] * undoing)[:, order]
    twin, series = teacher.replace(weights=weights, biases=biases), random.normal(size=200)
    assert ll.one_step_error(twin, series) == pytest.approx(ll.one_step_error(teacher, series), rel=1e-12)
    assert ll.overlap(teacher, twin) == pytest.approx(1)
    assert ll.overlap(teacher, ll.random_network(30, hidden=(3, 3), activation=teacher.activation, rng=1)) < 0.6


def test_a_flipped_relu_unit_is_another_function():
    teacher = ll.Network([[1, 2], [1]], activation="relu")
    assert ll.overlap(teacher, teacher.replace(weights=[[-1, -2], [-1]])) == pytest.approx(-1)
