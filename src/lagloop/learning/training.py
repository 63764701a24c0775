"""`train`: a student learns from a series."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from lagloop.learning.rules import RULES, Pair, Training
from lagloop.network.network import Network, as_networks, as_plain_network
from lagloop.support.checks import Seed, choice, finite_series, number, whole_number
from lagloop.support.errors import InputError
from lagloop.support.threads import using_threads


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
    restarts: int | None = None,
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
        For "batch": the most further starts to try (by default 10), and their seed.
    threads
        How many cores several students may use; all by default. It does not affect the result.

    Examples
    --------
    >>> from lagloop import generate, overlap, random_network
    >>> teacher = random_network(50, gains=2.5, activation="sin", rng=0)
    >>> series = generate(teacher, 5_000, transient=10_000).series
    >>> student = random_network(50, gains=0.1, activation="sin", rng=1)
    >>> overlap(teacher, train(student, series).network) > 0.999
    True
    """
    pairs = _pairs([as_plain_network(one, "train") for one in as_networks(student)], series, teacher)
    learn = RULES[choice(rule, "rule", RULES)]
    options = {
        "rate": None if rate is None else number(rate, "rate", strict=True),
        "target": None if target is None else number(target, "target"),
        "window": None if window is None else whole_number(window, "window", 1, 10_000_000),
        "passes": None if passes is None else whole_number(passes, "passes", 1),
        "restarts": None if restarts is None else whole_number(restarts, "restarts"),
    }
    given = {name: value for name, value in options.items() if value is not None}
    if unused := [name for name in given if name not in (learn.__kwdefaults__ or ())]:
        raise InputError(f"The {rule} rule has no use for {unused[0]}.")
    with using_threads(threads):
        results = learn(pairs, rng, **given)
    return results[0] if isinstance(student, Network) else results


def _pairs(students: list[Network], series: Any, teacher: Any) -> list[Pair]:
    several = np.iterable(series) and np.iterable(next(iter(series), 0.0))
    rows = [finite_series(row, students[0].lags + 1) for row in (series if several else [series])]
    teachers: list[Any] = [None] if teacher is None else as_networks(teacher)
    if not {len(rows), len(teachers)} <= {1, len(students)}:
        raise InputError(
            f"Give one series and teacher, or one per student ({len(students)}), not {max(len(rows), len(teachers))}."
        )
    if any(0.0 in student.gains for student in students):
        raise InputError("A student's gains must not be zero; to start from zero, give it zero weights.")
    return list(map(Pair, students, rows * (len(students) // len(rows)), teachers * (len(students) // len(teachers))))
