"""`train`: a student learns from a series."""

from collections.abc import Callable, Sequence
from dataclasses import field
from typing import Any, NamedTuple, overload

import numpy as np

from lagloop.learning.batch import FAILED, learn_batch, sensitivity
from lagloop.learning.least_squares import Problem
from lagloop.learning.measures import cosine, length, one_step_error, overlap
from lagloop.learning.online import Lesson, Schedule, learn_online
from lagloop.network.derivatives import lagged
from lagloop.network.network import Network, as_networks
from lagloop.network.packing import bundles_of
from lagloop.network.parameters import parameter_gains, parameters_of, with_parameters, without_gains
from lagloop.support.checks import (
    Floats,
    Integers,
    Seed,
    affordable,
    choice,
    finite_series,
    generator,
    number,
    whole_number,
)
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.threads import map_threads, serial_blas

MOST_BATCH_PARAMETERS = 5_000
_MOST_BUNDLED = 2_000  # parameters; sixteen larger students would not stay in cache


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


class _Pair(NamedTuple):
    student: Network
    series: Floats
    teacher: Network | None


@overload
def train(student: Network, series: Any, **options: Any) -> Training: ...
@overload
def train(student: Sequence[Network], series: Any, **options: Any) -> list[Training]: ...
def train(  # type: ignore[misc]
    student: Network | Sequence[Network],
    series: Any,
    *,
    rule: str = "gradient",
    teacher: Network | Sequence[Network] | None = None,
    rate: float | None = None,
    target: float | None = None,
    window: int | None = None,
    passes: int | None = None,
    restarts: int = 10,
    rng: Seed = 0,
    threads: int | None = None,
) -> Training | list[Training]:
    """Train a student to predict the next value of a series (Freking, Kinzel and Kanter, 2002).

    Parameters
    ----------
    student
        The network to start from, or several of one shape, which gives a list of results. Online rules learn best
        from a small one, such as ``random_network(50, gains=0.1)``.
    series
        Oldest first. For several students, one series for all or one each.
    rule
        "gradient": online gradient descent (eq. 6). "perceptron": the perceptron rule for a sign perceptron (eq. 4),
        which also updates on ties. "batch": all windows at once, by inversion for a monotonic perceptron and
        otherwise by Levenberg-Marquardt with restarts; a sin perceptron first has its arcsine unwrapped.
    teacher
        The network behind the series, or one per student. It is used only for the curves of R and Q.
    rate
        The learning rate mu: a unit with n inputs x moves its gain times weights by ``mu / n * error * slope * x``.
        By default 2 for "gradient", and 1 for "perceptron".
    target, window
        Stop when the mean error of the last `window` examples is down to `target`. By default 0.008 over N examples
        for "gradient", and no mistake in a whole pass for "perceptron".
    passes
        The most passes over the series: by default 1 for "gradient", and 10,000 for "perceptron".
    restarts, rng
        For "batch": the most further starts to try, and their seed.
    threads
        How many cores several students may use; all by default. It does not affect the result.

    Examples
    --------
    >>> from lagloop import generate, random_network
    >>> teacher = random_network(50, gains=2.5, activation="sin", rng=0)
    >>> series = generate(teacher, 5_000, transient=10_000).series
    >>> student = random_network(50, gains=0.1, activation="sin", rng=1)
    >>> overlap(teacher, train(student, series).network) > 0.999
    True
    """
    pairs = _pairs(as_networks(student), series, teacher)
    rule = choice(rule, "rule", RULES)
    if rule != "perceptron" and any("sign" in pair.student.activation for pair in pairs):
        raise InputError('sign has no slope to follow; use rule="perceptron" for a sign perceptron.')
    options = {
        "rate": None if rate is None else number(rate, "rate", strict=True),
        "target": None if target is None else number(target, "target"),
        "window": None if window is None else whole_number(window, "window", 1, 10_000_000),
        "passes": None if passes is None else whole_number(passes, "passes", 1),
        "restarts": whole_number(restarts, "restarts"),
        "rng": rng,
    }
    results = RULES[rule](pairs, threads, **{name: value for name, value in options.items() if value is not None})
    return results[0] if isinstance(student, Network) else results


def _pairs(students: list[Network], series: Any, teacher: Any) -> list[_Pair]:
    several = np.iterable(series) and np.iterable(next(iter(series), 0.0))
    rows = [finite_series(row, students[0].lags + 1) for row in (series if several else [series])]
    teachers: list[Any] = [None] if teacher is None else as_networks(teacher)
    if not {len(rows), len(teachers)} <= {1, len(students)}:
        raise InputError(
            f"Give one series and teacher, or one per student ({len(students)}), not {max(len(rows), len(teachers))}."
        )
    if any(0.0 in student.gains for student in students):
        raise InputError("A student's gains must not be zero; to start from zero, give it zero weights.")
    return list(map(_Pair, students, rows * (len(students) // len(rows)), teachers * (len(students) // len(teachers))))


def _gradient(
    pairs: list[_Pair],
    threads: int | None,
    rate: float = 2.0,
    target: float = 0.008,
    window: int = 0,
    passes: int = 1,
    **_: Any,
) -> list[Training]:
    return _online(pairs, threads, lambda rows: Schedule(rate, target, window or pairs[0].student.lags, passes, False))


def _perceptron(
    pairs: list[_Pair],
    threads: int | None,
    rate: float = 1.0,
    target: float = 0.0,
    window: int = 0,
    passes: int = 10_000,
    **_: Any,
) -> list[Training]:
    for student, series, _teacher in pairs:
        if student.activation != ("sign",) or student.skip is not None or (np.abs(series[student.lags :]) != 1).any():
            raise InputError("The perceptron rule needs a sign perceptron, and a series of +1 and -1.")
    return _online(pairs, threads, lambda rows: Schedule(rate, target, window or rows, passes, True))


def _online(pairs: list[_Pair], threads: int | None, schedule: Callable[[int], Schedule]) -> list[Training]:
    students = [pair.student for pair in pairs]
    together = (
        len(pairs) > 3
        and len({len(pair.series) for pair in pairs}) == 1
        and len(parameters_of(students[0])) <= _MOST_BUNDLED
    )
    groups = bundles_of(students) if together else [[index] for index in range(len(pairs))]

    def run(group: list[int]) -> list[Training]:
        members = [pairs[index] for index in group]
        rows = len(members[0].series) - students[0].lags
        folded = [
            without_gains(pair.student) if "sign" in pair.student.activation else pair.student for pair in members
        ]
        lessons = learn_online(
            folded, [pair.series for pair in members], schedule(rows), members[0].teacher is not None
        )
        return list(map(_online_result, members, lessons))

    results = {
        index: result
        for group, done in zip(groups, map_threads(run, groups, threads))
        for index, result in zip(group, done)
    }
    return [results[index] for index in range(len(pairs))]


def _online_result(pair: _Pair, lesson: Lesson) -> Training:
    if not np.isfinite(lesson.parameters).all() or np.abs(lesson.parameters).max() > 1e100:
        raise InputError("Training diverged; lower the rate, or scale the series to about -1 to 1.")
    weights = lesson.parameters / parameter_gains(pair.student)
    overlaps = lengths = None
    if pair.teacher is not None:
        lengths = np.linalg.norm(lesson.parameters, axis=1)
        if lesson.parameters.shape[1] == pair.student.lags == pair.teacher.lags == len(parameters_of(pair.teacher)):
            overlaps = cosine(pair.teacher.gains[0] * pair.teacher.weights[0][0], lesson.parameters)
        else:
            overlaps = np.array([overlap(pair.teacher, with_parameters(pair.student, row)) for row in weights])
    status = "reached target" if lesson.stopped else "target not reached"
    trained = with_parameters(pair.student, weights[-1])
    return Training(trained, status, int(lesson.times[-1]), lesson.times, lesson.errors, overlaps, lengths)


def batch_problem(network: Network, series: Floats) -> Problem:
    if (count := len(parameters_of(network))) > MOST_BATCH_PARAMETERS:
        raise InputError(f"Batch methods handle up to {MOST_BATCH_PARAMETERS:,} parameters, not {count:,}.")
    affordable(4 * count * len(series), "The Jacobian")
    return Problem(np.ascontiguousarray(lagged(series, network.lags)), series[network.lags :])


def _batch(pairs: list[_Pair], threads: int | None, restarts: int, rng: Seed = None, **_: Any) -> list[Training]:
    def run(job: tuple[_Pair, np.random.Generator]) -> Training:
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

    with serial_blas:
        return map_threads(run, zip(pairs, generator(rng).spawn(len(pairs))), threads)


RULES: dict[str, Callable[..., list[Training]]] = {"gradient": _gradient, "perceptron": _perceptron, "batch": _batch}
