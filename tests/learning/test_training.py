import json

import naive
import numpy as np
import pytest
from reference import DATA

import lagloop as ll

ACCEPTED = json.loads((DATA / "learning.json").read_text())  # ranges for the median over 100 teachers


def teachers(count, activation, lags=50, gain=2.5, **options):
    return [ll.random_network(lags, gains=gain, activation=activation, rng=seed, **options) for seed in range(count)]


def students(count, activation, lags=50, **options):
    return [
        ll.random_network(lags, gains=0.1, activation=activation, rng=1_000 + seed, **options) for seed in range(count)
    ]


@pytest.mark.parametrize("count", [1, 7])
@pytest.mark.parametrize(("lags", "hidden"), [(1, ()), (19, ()), (16, (2,)), (5, (5, 3))])
def test_gradient_descent_matches_a_naive_loop(lags, hidden, count):
    random = np.random.default_rng(0)
    group = [
        ll.random_network(lags, hidden=hidden, rng=random).replace(biases=0.1, skip=np.full(lags, 0.01))
        for _ in range(count)
    ]
    series = random.uniform(-1, 1, (count, lags + 23))
    found = ll.train(group, series, rate=0.7, target=0)[-1].network
    for array, expected in zip(
        [*found.weights, *found.biases, found.skip], naive.gradient_descent(group[-1], series[-1], 0.7)
    ):
        np.testing.assert_allclose(array, expected, atol=1e-13)


def test_training_stops_at_the_target_and_the_curves_end_there():
    (teacher,), (student,) = teachers(1, "sin"), students(1, "sin")
    series = ll.generate(teacher, 5_000, transient=10_000).series
    found = ll.train(student, series, teacher=teacher)
    assert found.status == "reached target"
    assert found.errors[-1] <= 0.008 < found.errors[-2]
    assert (found.overlaps[0], found.overlaps[-1]) == pytest.approx(
        [ll.overlap(teacher, one) for one in (student, found.network)]
    )
    assert (found.lengths[0], found.lengths[-1]) == pytest.approx((0.1, ll.length(found.network)))
    assert ll.train(student, series[: 50 + found.steps], target=0).network == found.network
    assert ll.train(student, series[: 49 + found.steps]).status == "target not reached"


@pytest.mark.parametrize("activation", ["sin", "tanh"])
def test_the_papers_contrast(activation):
    rules, pupils = teachers(100, activation), students(100, activation)
    series = ll.generate(rules, 1_030 * 50, transient=200 * 50).series
    trained = ll.train(pupils, series[:, : 1_001 * 50])
    errors = np.array(
        [ll.prediction_error(one.network, row[one.steps :], 25 * 50) for one, row in zip(trained, series)]
    )
    figures = {
        "alpha_stop": [one.steps / 50 for one in trained],
        "R": [ll.overlap(rule, one.network) for rule, one in zip(rules, trained)],
        "norm_ratio": [ll.length(one.network) / 2.5 for one in trained],
        "forecast_error_2N": errors[:, 2 * 50 - 1],
        "forecast_error_25N": errors[:, -1],
        "return_map_cells": [
            (np.histogram2d(row[:20_000], row[1:20_001], 40, [[-1, 1]] * 2)[0] > 0).mean() for row in series
        ],
    }
    for window in (1, 500):
        figures[f"alpha_stop_window_{window}"] = [
            one.steps / 50 for one in ll.train(pupils, series[:, : 1_001 * 50], window=window)
        ]
    if activation == "sin":
        figures["N_lambda1"] = [
            50 * ll.lyapunov(rule, count=1, steps=500 * 50, transient=200 * 50).exponents[0] for rule in rules
        ]
    for name, values in figures.items():
        low, high = ACCEPTED[f"{activation}.{name}"]
        assert low <= np.median(values) <= high, name


@pytest.mark.parametrize("lags", [32, 128])
def test_a_bit_cycle_is_predicted_perfectly_but_not_learned(lags):
    overlaps = []
    for seed, teacher in enumerate(teachers(100, "sign", lags, zero_sum=True)):
        found = ll.cycle(teacher, rng=seed)
        bits = ll.generate(teacher, lags + found.period, start=found.window).series
        trained = ll.train(ll.Network(np.zeros(lags), activation="sign"), bits, rule="perceptron", passes=10**6)
        assert (trained.status, ll.one_step_error(trained.network, bits)) == ("reached target", 0)
        overlaps.append(ll.overlap(teacher, trained.network))
    low, high = ACCEPTED[f"sign_N{lags}.R"]
    assert low <= np.median(overlaps) <= high


@pytest.mark.parametrize("activation", ["tanh", "arctan"])
def test_inversion_is_exact_on_the_transient(activation):
    (teacher,) = teachers(1, activation)
    found = ll.train(students(1, activation)[0], ll.generate(teacher, 200).series, rule="batch")
    assert (found.status, found.rank) == ("solved", 50)
    np.testing.assert_allclose(0.1 * found.network.weights[0], 2.5 * teacher.weights[0], atol=1e-9)


def test_an_ill_conditioned_problem_is_named_and_gives_no_noise():
    for teacher in teachers(5, "tanh", 100, zero_sum=True):
        teacher = ll.theory.with_gain(teacher, 1.1 * ll.theory.onset(teacher).gain)
        series = ll.generate(teacher, 500, transient=400_000).series
        found = ll.train(students(1, "tanh", 100)[0], series, rule="batch")
        assert (found.status, found.rank < 80, found.condition > 1e12) == ("ill-conditioned", True, True)
        assert ll.length(found.network) < ll.length(teacher)
        assert ll.one_step_error(found.network, series) < 1e-10


def test_batch_learning_recovers_sin_teachers():
    rules = teachers(40, "sin")
    trained = ll.train(students(40, "sin"), ll.generate(rules, 2_000, transient=10_000).series, rule="batch")
    assert np.mean([ll.overlap(rule, one.network) > 0.999 for rule, one in zip(rules, trained)]) >= 0.95


def test_batch_learning_with_a_hidden_layer_and_on_noise():
    (teacher,), (student,) = teachers(1, "tanh", 8, 1.5, hidden=2), students(1, "tanh", 8, hidden=2)
    found = ll.train(student, ll.generate(teacher, 3_000, noise=0.1).series, rule="batch", teacher=teacher)
    assert found.overlaps[-1] > 0.98
    assert ll.train(student, np.random.default_rng(0).uniform(-1, 1, 300), rule="batch", restarts=1).status == "failed"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "adam"}, "expected one of gradient"),
        ({"rule": "perceptron"}, "sign perceptron"),
        ({"series": [1, 2]}, "at least 3"),
        ({"series": np.ones((2, 9))}, "one per student"),
        ({"series": 100 * np.sin(np.arange(900))}, "diverged"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.train(ll.Network([0.1, 0.2], activation="linear"), **({"series": np.ones(9)} | options))


@pytest.mark.parametrize("count", [1, 17])
def test_later_passes_go_on_where_the_last_one_ended(count):
    series = np.random.default_rng(0).uniform(-1, 1, 7 + 9_001)
    once = [done.network for done in ll.train(students(count, "tanh", 7), series, rate=0.1, target=0)]
    twice = ll.train(students(count, "tanh", 7), series, rate=0.1, target=0, passes=2)[-1]
    again = ll.train(once, series, rate=0.1, target=0)[-1]
    assert twice.steps == 18_002
    np.testing.assert_allclose(twice.network.weights[0], again.network.weights[0], atol=1e-12)


@pytest.mark.parametrize("options", [{"rule": "batch", "rate": 1}, {"restarts": 3}])
def test_an_option_that_the_rule_would_ignore_is_refused(options):
    with pytest.raises(ll.InputError, match="has no use for"):
        ll.train(students(1, "tanh", 3), np.sin(np.arange(30)), **options)
