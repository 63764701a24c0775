"""The teacher and student experiment of Freking, Kinzel and Kanter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lagloop.dynamics.cycles import cycle, generates_bits
from lagloop.dynamics.generation import generate
from lagloop.learning.measures import prediction_error
from lagloop.learning.rules import Training
from lagloop.learning.training import train
from lagloop.network.builders import random_network
from lagloop.network.network import Network, as_networks
from lagloop.support.checks import Floats, Seed, generator, number, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record


class Lesson(Record):
    """What `teach` found: the student's `training`, and its `prediction_errors` from 1 to 25 N steps ahead."""

    training: Training
    prediction_errors: Floats


def teach(
    teachers: Sequence[Network],
    *,
    rule: str | None = None,
    steps: int | None = None,
    transient: int | None = None,
    noise: float = 0.0,
    observation_noise: float = 0.0,
    rng: Seed = 0,
    **options: Any,
) -> list[Lesson]:
    """Let each teacher generate a series, train a small random student of its shape on it, and test its predictions.

    Parameters
    ----------
    teachers
        Networks of one shape.
    rule
        As for `train`; by default "gradient", or for bit generators "perceptron", on one period of the cycle.
    steps, transient
        The most examples, by default 1,000 N (40 N for "batch"), and the steps discarded first, by default 200 N.
    noise, observation_noise
        Standard deviations of noise that is fed back, and of noise that only the student sees.
    options
        Passed on to `train`.

    Examples
    --------
    >>> (lesson,) = teach([random_network(50, gains=2.5, activation="sin", rng=0)])
    >>> round(float(lesson.training.overlaps[-1]), 3)
    1.0
    """
    teachers, random = as_networks(teachers), generator(rng)
    lags, ahead = teachers[0].lags, 25 * teachers[0].lags
    if generates_bits(teachers[0]):
        return [_bit_lesson(teacher, rule or "perceptron", random, options) for teacher in teachers]
    steps = (40 if rule == "batch" else 1_000) * lags if steps is None else whole_number(steps, "steps", 1)
    run = generate(
        teachers,
        steps + 2 * lags + ahead,
        transient=200 * lags if transient is None else transient,
        noise=noise,
        rng=random,
    )
    seen = run.series[:, : lags + steps]
    if number(observation_noise, "observation_noise"):
        seen = random.normal(seen, observation_noise)
    students = [_student(teacher, random) for teacher in teachers]
    trainings = train(students, seen, rule=rule or "gradient", teacher=teachers, rng=random, **options)
    return [
        Lesson(done, prediction_error(done.network, row[min(done.steps, steps) :], ahead))
        for done, row in zip(trainings, run.series)
    ]


def _student(teacher: Network, random: np.random.Generator) -> Network:
    student = random_network(
        teacher.lags,
        hidden=teacher.hidden,
        gains=[0.1] + [1.0] * len(teacher.hidden),
        activation=teacher.activation,
        rng=random,
    )
    return student.replace(biases=teacher.biases and 0.0, skip=None if teacher.skip is None else 0 * teacher.skip)


def _bit_lesson(teacher: Network, rule: str, random: np.random.Generator, options: dict[str, Any]) -> Lesson:
    found = cycle(teacher, budget=20_000 * teacher.lags, rng=random)
    if found.period is None:
        raise InputError(f"The teacher's bits did not repeat within {20_000 * teacher.lags:,} steps.")
    bits = generate(teacher, found.period + 27 * teacher.lags, start=found.window).series
    student = Network(np.zeros(teacher.lags), activation="sign", biases=teacher.biases and 0.0)
    done = train(student, bits[: teacher.lags + found.period], rule=rule, teacher=teacher, **options)
    return Lesson(done, prediction_error(done.network, bits, 25 * teacher.lags))
