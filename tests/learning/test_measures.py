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
