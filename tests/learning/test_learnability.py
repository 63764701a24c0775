import numpy as np
import pytest

import lagloop as ll


def learned(seed, activation="tanh", dynamical=0.0, observed=0.0, **shape):
    shape = {"lags": 40, "activation": activation} | shape
    teacher = ll.random_network(**shape, gains=2.5, zero_sum=True, rng=seed)
    series = ll.generate(teacher, 1_000, transient=20_000, noise=dynamical).series
    series += observed * np.random.default_rng(seed).normal(size=1_000)
    student = ll.train(ll.random_network(**shape, gains=0.1, rng=99), series, rule="batch", restarts=2).network
    return ll.overlap(teacher, student), ll.learnability(student, series), series


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({}, 0.1),
        ({"activation": "sin"}, 0.1),
        ({"dynamical": 0.01}, 0.1),
        ({"observed": 0.01}, 0.15),
        ({"lags": 10, "hidden": 2, "dynamical": 0.03}, 0.15),
    ],
)
def test_the_estimate_follows_the_true_overlap(settings, limit):
    errors = [found.overlap - truth for truth, found, _ in (learned(seed, **settings) for seed in range(12))]
    assert np.sqrt(np.mean(np.square(errors))) <= limit


def test_moving_along_open_directions_leaves_the_predictions():
    series = np.tanh(0.2 * np.sin(0.7 * np.arange(500)))
    student = ll.train(ll.Network(np.zeros(30)), series, rule="batch").network
    found = ll.learnability(student, series)
    assert len(found.open_directions) >= 14
    assert (
        ll.one_step_error(student.replace(weights=student.weights[0] + found.open_directions.sum(axis=0)), series)
        < 1e-10
    )


def test_it_says_when_it_cannot_tell():
    found = ll.learnability(
        ll.random_network(10, activation="sin", rng=0), np.random.default_rng(0).uniform(-1, 1, 500)
    )
    assert (found.overlap, found.status) == (None, "no fit")
