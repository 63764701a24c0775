"""The teacher and student experiment of Freking, Kinzel and Kanter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lagloop.dynamics.cycles import Cycle, cycle, generates_bits
from lagloop.dynamics.generation import generate, run_orbits, start_windows
from lagloop.learning.measures import prediction_error
from lagloop.learning.rules import Training
from lagloop.learning.training import train
from lagloop.network.network import Network, as_networks, as_plain_network
from lagloop.studies.students import Start, student_starts
from lagloop.support.checks import Floats, Seed, generator, number, whole_number
from lagloop.support.errors import DivergenceError, InputError
from lagloop.support.records import Record
from lagloop.support.threads import map_threads


class Lesson(Record):
    """What `teach` found: the student's `training`, and its `prediction_errors` from 1 to 25 N steps ahead."""

    training: Training
    prediction_errors: Floats


def teach(
    teachers: Sequence[Network],
    *,
    student: Network | Sequence[Network] | None = None,
    start_length: float | None = None,
    start_overlap: float | None = None,
    rule: str | None = None,
    steps: int | None = None,
    transient: int | None = None,
    noise: float = 0.0,
    observation_noise: float = 0.0,
    rng: Seed | Sequence[np.random.Generator] = 0,
    **options: Any,
) -> list[Lesson]:
    """Let each teacher generate a series, train a student on it, and test its predictions.

    Parameters
    ----------
    teachers
        Networks of one shape.
    student
        The network to start from, or one per teacher, with as many layers as the teacher. By default each teacher
        gets a small random student of its own shape, or for bit generators one with zero weights.
    start_length, start_overlap
        Instead of `student`: draw it at random with this length Q, or this overlap R with its teacher, or both. The
        overlap can be set for perceptrons without a bias or skip path. Freking et al. start at R = -0.16.
    rule
        As for `train`; by default "gradient", or for bit generators "perceptron", on one period of the cycle. Bit
        generators must be perceptrons, and take none of the next four arguments.
    steps, transient
        The most examples, by default 1,000 N (40 N for "batch"), and the steps discarded first, by default 200 N.
    noise, observation_noise
        Standard deviations of noise that is fed back, and of noise that only the student sees.
    rng
        A seed or Generator; or a Generator per teacher, so that no teacher's draws depend on the others.
    options
        Passed on to `train`.

    Raises
    ------
    DivergenceError
        If a teacher's orbit diverges.

    Examples
    --------
    >>> from lagloop import random_network
    >>> (lesson,) = teach([random_network(50, gains=2.5, activation="sin", rng=0)])
    >>> round(float(lesson.training.overlaps[-1]), 3)
    1.0
    >>> (lesson,) = teach([random_network(50, gains=2.5, rng=0)], start_length=1, start_overlap=-0.16)
    >>> round(float(lesson.training.overlaps[0]), 3), round(float(lesson.training.lengths[0]), 3)
    (-0.16, 1.0)
    """
    teachers = [as_plain_network(one, "teach") for one in as_networks(teachers)]
    randoms = _generators(rng, len(teachers))
    starts = student_starts(teachers, student, start_length, start_overlap)
    noise, observation_noise = number(noise, "noise"), number(observation_noise, "observation_noise")
    if any(map(generates_bits, teachers)):
        if not all(generates_bits(teacher) and not teacher.hidden for teacher in teachers):
            raise InputError("Bits can be taught only if every teacher is a sign perceptron, with no hidden layer.")
        if steps is not None or transient is not None or noise or observation_noise:
            raise InputError(
                "A bit generator teaches its exact cycle, so it takes no steps, transient, noise or observation_noise."
            )
        return [
            _bit_lesson(teacher, start, random, rule or "perceptron", options)
            for teacher, start, random in zip(teachers, starts, randoms)
        ]
    lags, ahead = teachers[0].lags, 25 * teachers[0].lags
    steps = (40 if rule == "batch" else 1_000) * lags if steps is None else whole_number(steps, "steps", 1)
    transient = 200 * lags if transient is None else whole_number(transient, "transient")
    student_lags = (starts[0].student or teachers[0]).lags
    series = _series(teachers, steps + 2 * student_lags + ahead, transient, noise, randoms)
    seen = list(series[:, : student_lags + steps])
    if observation_noise:
        seen = [random.normal(row, observation_noise) for row, random in zip(seen, randoms)]
    students = list(map(Start.student_of, starts, teachers, randoms))
    if rule == "batch":  # the one rule that draws random numbers
        trainings = map_threads(
            lambda job: train(job[0], job[1], rule=rule, teacher=job[2], rng=job[3], **options),
            zip(students, seen, teachers, _streams(randoms)),
            options.get("threads"),
        )
    else:
        trainings = train(students, seen, rule=rule or "gradient", teacher=teachers, **options)
    return [
        Lesson(done, prediction_error(done.network, row[min(done.steps, steps) :], ahead))
        for done, row in zip(trainings, series)
    ]


def _generators(rng: Any, count: int) -> list[np.random.Generator]:
    if not isinstance(rng, Sequence) or not any(isinstance(one, np.random.Generator) for one in rng):
        return [generator(rng)] * count
    if len(rng) != count:
        raise InputError(f"rng must be one seed or a Generator per teacher ({count}), but {len(rng)} were given.")
    return list(map(generator, rng))


def _streams(randoms: list[np.random.Generator]) -> list[np.random.Generator]:
    """A new Generator from each, for work on threads, which cannot share one."""
    return [random.spawn(1)[0] for random in randoms]


def _series(
    teachers: list[Network], steps: int, transient: int, noise: float, randoms: list[np.random.Generator]
) -> Floats:
    starts = np.vstack([start_windows(None, teachers[0].window, 1, random) for random in randoms])
    run = run_orbits(teachers, starts, steps, transient=transient, noise=noise, rng=_streams(randoms))
    if run.diverged_at.any():
        raise DivergenceError(int(run.diverged_at[run.diverged_at > 0].min()))
    return run.series


def learn_cycle(
    teacher: Network, student: Network, found: Cycle, *, rule: str = "perceptron", **options: Any
) -> Training:
    """Train a sign perceptron on one period of the cycle that was found for the teacher."""
    assert found.period is not None
    bits = generate(teacher, student.lags + found.period, start=found.window).series
    return train(student, bits, rule=rule, teacher=teacher, **options)


def _bit_lesson(
    teacher: Network, start: Start, random: np.random.Generator, rule: str, options: dict[str, Any]
) -> Lesson:
    budget, ahead = 20_000 * teacher.lags, 25 * teacher.lags
    found = cycle(teacher, budget=budget, rng=random)
    if found.period is None:
        raise InputError(f"The teacher's bits did not repeat within {budget:,} steps.")
    student = start.student_of(teacher, random)
    done = learn_cycle(teacher, student, found, rule=rule, **options)
    bits = generate(teacher, 2 * student.lags + ahead, start=found.window).series
    return Lesson(done, prediction_error(done.network, bits, ahead))
