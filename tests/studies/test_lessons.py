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
        ([BITS], {"student": BITS, "start_length": 1}, "not both"),
        ([BITS] * 3, {"student": [BITS] * 2}, "one per teacher"),
        ([BITS], {"student": "small"}, "Expected a Network"),
        ([BITS], {"student": ll.random_network(12, hidden=3, rng=0)}, "as many layers"),
        ([BITS], {"start_length": 0}, "start_length must be"),
        ([BITS], {"start_overlap": -1.1}, "start_overlap must be"),
        *[
            ([teacher], {"start_overlap": 0}, "give a student")
            for teacher in (
                ll.random_network(4, hidden=2, rng=0),
                ll.Network([1, 2], biases=0.1),
                ll.Network([0, 0]),
                ll.Network([2]),
            )
        ],
    ],
)
def test_refusals(teachers, options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.teach(teachers, **options)


@pytest.mark.parametrize("teacher", [ll.random_network(10, gains=-2, rng=0), BITS])
@pytest.mark.parametrize(("length", "overlap"), [(1, -0.16), (2.5, 1), (None, 0)])
def test_a_student_starts_where_it_is_asked_to(teacher, length, overlap):
    (lesson,) = ll.teach([teacher], start_length=length, start_overlap=overlap)
    assert lesson.training.overlaps[0] == pytest.approx(overlap, abs=1e-12)
    assert lesson.training.lengths[0] == pytest.approx(length or 0.1)


def test_the_length_can_be_set_at_any_depth():
    teacher = ll.random_network(6, hidden=2, gains=2, rng=0).replace(biases=0.1)
    (lesson,) = ll.teach([teacher], start_length=3, steps=20)
    assert lesson.training.lengths[0] == pytest.approx(3)


def test_each_teacher_gets_its_own_student_or_the_one_for_all():
    teachers = [ll.random_network(10, gains=2, rng=seed) for seed in range(2)]
    for students, expected in ((teachers, [1, 1]), (teachers[0], [1, ll.overlap(*teachers)])):
        lessons = ll.teach(teachers, student=students, steps=20)
        assert [lesson.training.overlaps[0] for lesson in lessons] == pytest.approx(expected)


@pytest.mark.parametrize("teacher", [ll.Network([1.5, -1.2]), BITS])
def test_a_student_may_have_a_longer_window(teacher):
    padded = teacher.replace(weights=np.append(teacher.weights[0], np.zeros(400)))
    (lesson,) = ll.teach([teacher], student=padded)
    assert lesson.prediction_errors == pytest.approx(np.zeros(25 * teacher.lags), abs=1e-9)
