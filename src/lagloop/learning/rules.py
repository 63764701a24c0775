"""The training rules. A rule is a function in `RULES`, whose keyword arguments are its options."""

from collections.abc import Callable
from dataclasses import field
from typing import NamedTuple

import numpy as np

from lagloop.learning.batch import FAILED, batch_problem, learn_batch, sensitivity
from lagloop.learning.measures import cosine, length, one_step_error, overlap
from lagloop.learning.online import Progress, Schedule, learn_online
from lagloop.network.activation import is_step
from lagloop.network.network import Network, is_smooth
from lagloop.network.packing import HAS_WIDE_REGISTERS, bundles_of
from lagloop.network.parameters import parameter_gains, parameters_of, with_parameters, without_gains
from lagloop.support.checks import Floats, Integers, Seed, generator
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.threads import map_threads, serial_blas

# Sixteen long windows fall out of the nearest cache, which only wide registers make up for.
_MOST_BUNDLED_LAGS = 4_000 if HAS_WIDE_REGISTERS else 330


class Training(Record):
    """The result of `train`.

    Attributes
    ----------
    network
        The trained student. It keeps its gains; the weights change.
    status
        Online: "reached target" or "target not reached". Batch: "solved"; "ill-conditioned", if the data leave some
        directions open, which are then kept near zero; or "failed", if over a tenth of the variance is unexplained.
    steps
        The number of examples presented.
    times, errors
        The training error after each of `times` examples: the mean absolute error over the latest `window` of
        them, or for the perceptron rule the share of mistakes.
    overlaps, lengths
        R and Q at the same times, if a teacher was given.
    condition, rank
        Batch only: the Jacobian's condition number, and the number of directions that stand above the noise.
    """

    network: Network
    status: str
    steps: int
    times: Integers = field(repr=False)
    errors: Floats = field(repr=False)
    overlaps: Floats | None = field(default=None, repr=False)
    lengths: Floats | None = field(default=None, repr=False)
    condition: float | None = None
    rank: int | None = None


class Pair(NamedTuple):
    student: Network
    series: Floats
    teacher: Network | None


def _require_slopes(pairs: list[Pair]) -> None:
    if not all(is_smooth(pair.student) for pair in pairs):
        raise InputError('sign has no slope to follow; use rule="perceptron" for a sign perceptron.')


def _gradient(
    pairs: list[Pair], rng: Seed, *, rate: float = 2.0, target: float = 0.008, window: int = 0, passes: int = 1
) -> list[Training]:
    _require_slopes(pairs)
    return _online(pairs, lambda rows: Schedule(rate, target, window or pairs[0].student.lags, passes, False))


def _perceptron(
    pairs: list[Pair], rng: Seed, *, rate: float = 1.0, target: float = 0.0, window: int = 0, passes: int = 10_000
) -> list[Training]:
    for student, series, _ in pairs:
        is_sign_perceptron = is_step(student.activation[0]) and not student.hidden and student.skip is None
        if not is_sign_perceptron or (np.abs(series[student.lags :]) != 1).any():
            raise InputError("The perceptron rule needs a sign perceptron, and a series of +1 and -1.")
    return _online(pairs, lambda rows: Schedule(rate, target, window or rows, passes, True))


def _online(pairs: list[Pair], schedule: Callable[[int], Schedule]) -> list[Training]:
    first, lengths = pairs[0].student, {len(pair.series) for pair in pairs}
    together = len(pairs) > 5 and len(lengths) == 1 and first.lags <= _MOST_BUNDLED_LAGS
    groups = bundles_of([pair.student for pair in pairs]) if together else [[index] for index in range(len(pairs))]
    results: dict[int, Training] = {}

    def run(group: list[int]) -> None:
        members = [pairs[index] for index in group]
        students = [one.student if is_smooth(one.student) else without_gains(one.student) for one in members]
        series, traced = [pair.series for pair in members], members[0].teacher is not None
        found = learn_online(students, series, schedule(len(series[0]) - first.lags), traced)
        results.update(zip(group, map(_online_result, members, found)))

    map_threads(run, groups)
    return [results[index] for index in range(len(pairs))]


def _online_result(pair: Pair, progress: Progress) -> Training:
    student, teacher, folded = pair.student, pair.teacher, progress.parameters
    if not np.abs(folded).max() < 1e100:
        raise InputError("Training diverged; lower the rate, or scale the series to about -1 to 1.")
    weights = folded / parameter_gains(student)
    overlaps = lengths = None
    if teacher is not None:
        lengths = np.linalg.norm(folded, axis=1)
        if folded.shape[1] == student.lags == teacher.lags == len(parameters_of(teacher)):
            overlaps = cosine(teacher.gains[0] * teacher.weights[0][0], folded)
        else:
            overlaps = np.array([overlap(teacher, with_parameters(student, row)) for row in weights])
    status, times = "reached target" if progress.stopped else "target not reached", progress.times
    return Training(
        with_parameters(student, weights[-1]), status, int(times[-1]), times, progress.errors, overlaps, lengths
    )


def _batch(pairs: list[Pair], rng: Seed, *, restarts: int = 10) -> list[Training]:
    def run(job: tuple[Pair, np.random.Generator]) -> Training:
        (student, series, teacher), random = job
        problem = batch_problem(student, series)
        fitted = learn_batch(without_gains(student), problem, restarts, random)
        strengths, _, noise = sensitivity(fitted, problem)
        rank = int(np.count_nonzero(strengths > noise))
        status = "solved" if rank == len(strengths) else "ill-conditioned"
        status = "failed" if noise**2 > FAILED * np.mean(problem.targets**2) else status
        ends = student, with_parameters(student, parameters_of(fitted) / parameter_gains(student))
        errors = np.array([one_step_error(end, series) for end in ends])
        overlaps = None if teacher is None else np.array([overlap(teacher, end) for end in ends])
        lengths = None if teacher is None else np.array(list(map(length, ends)))
        condition = float(strengths[0] / strengths[-1]) if strengths[-1] else np.inf
        rows = len(problem.targets)
        return Training(ends[1], status, rows, np.array([0, rows]), errors, overlaps, lengths, condition, rank)

    _require_slopes(pairs)
    with serial_blas:
        return map_threads(run, zip(pairs, generator(rng).spawn(len(pairs))))


RULES: dict[str, Callable[..., list[Training]]] = {"gradient": _gradient, "perceptron": _perceptron, "batch": _batch}
