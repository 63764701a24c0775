import numpy as np
import pytest

import lagloop as ll

BITS = ll.random_network(12, activation="sign", zero_sum=True, rng=0)


@pytest.mark.parametrize("rule", ["gradient", "batch"])
def test_with_a_generator_each_teachers_do_not_affect_each_other(rule):
    teachers = [ll.random_network(10, gains=2, rng=seed) for seed in range(2)]
    options = {"rule": rule, "steps": 300, "noise": 0.05, "observation_noise": 0.01}
    together = ll.teach(teachers, rng=[np.random.default_rng(seed) for seed in (5, 6)], **options)
    (alone,) = ll.teach(teachers[1:], rng=6, **options)
    assert together[1].training.network == alone.training.network


def test_a_student_of_bits_predicts_the_cycle():
    (lesson,) = ll.teach([BITS])
    assert lesson.training.status == "reached target"
    assert lesson.prediction_errors.tolist() == [0] * 300


@pytest.mark.parametrize("count", [1, 2])
def test_a_diverging_teacher(count):
    with pytest.raises(ll.DivergenceError):
        ll.teach([ll.Network([0.5], activation="linear"), ll.Network([3], activation="linear")][-count:])


@pytest.mark.parametrize(
    ("teachers", "options", "message"),
    [
        *[([BITS], {name: 1}, "exact cycle") for name in ("steps", "transient", "noise", "observation_noise")],
        ([ll.random_network(12, hidden=3, activation="sign", rng=0)], {}, "no hidden layer"),
        ([BITS.replace(activation="tanh"), BITS], {}, "every teacher"),
        ([BITS] * 2, {"rng": [np.random.default_rng(0)]}, "Generator per teacher"),
    ],
)
def test_refusals(teachers, options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.teach(teachers, **options)
