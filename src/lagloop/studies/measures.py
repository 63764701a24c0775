"""The built-in measures of network sweeps. Each takes networks of one shape, and gives a dict of results for each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lagloop.dynamics.attractors import attractor, field_amplitudes, settled_mean
from lagloop.dynamics.exponents import Lyapunov, lyapunov
from lagloop.dynamics.generation import run_orbits
from lagloop.learning.measures import length
from lagloop.network.network import Network
from lagloop.studies.lessons import Lesson, teach
from lagloop.support.checks import Floats, choice
from lagloop.support.errors import DivergenceError, InputError
from lagloop.theory.overlapping import locking

Results = list[dict[str, Any]]

_MORE_EXPONENTS = (16, 48)  # tried in turn for a Kaplan-Yorke dimension; more would dominate a sweep's cost


class Orbits(NamedTuple):
    """Networks with their windows after the transient, which are NaN where it diverged.

    `starts` holds each one's seed, and `randoms` the streams that its noise has come from. They share the `options`.
    """

    networks: list[Network]
    windows: Floats
    noise: Floats
    starts: list[int]
    randoms: list[np.random.Generator]
    options: dict[str, Any]


def _amplitude(orbits: Orbits) -> Results:
    steps = orbits.options.get("steps", 50 * orbits.networks[0].lags)
    noise = orbits.noise if orbits.noise.any() else 0.0
    run = run_orbits(orbits.networks, orbits.windows, steps, noise=noise, rng=orbits.randoms, fields=True)
    assert run.fields is not None
    with np.errstate(over="ignore"):  # an orbit on its way to diverging
        return [
            {"amplitude": field_amplitudes(fields), "rms": float(np.sqrt(settled_mean(series**2)))}
            for fields, series in zip(run.fields, run.series)
        ]


def _regime(orbits: Orbits) -> Results:
    def measured(network: Network, window: Floats) -> dict[str, Any]:
        if not np.isfinite(window).all():
            return {"regime": "diverged", "dimension": None, "period": None}
        found = attractor(network, start=window, **orbits.options)
        return {"regime": found.regime, "dimension": found.dimension, "period": found.period}

    return list(map(measured, orbits.networks, orbits.windows))


def _exponents(orbits: Orbits) -> Results:
    missing = dict.fromkeys(("largest_exponent", "exponents", "kaplan_yorke"))

    def measured(network: Network, window: Floats, noise: float, start: int) -> dict[str, Any]:
        if not np.isfinite(window).all():
            return missing

        def spectrum(**options: Any) -> Lyapunov:
            # A stream of its own keeps the noise the same whatever else is measured.
            random, transient = np.random.default_rng([start, 3]), 100 * network.lags
            return lyapunov(
                network, transient=transient, start=window, noise=noise, rng=random, **orbits.options | options
            )

        try:
            found = spectrum()
        except DivergenceError:
            return missing
        dimension = found.kaplan_yorke
        for count in () if "count" in orbits.options else _MORE_EXPONENTS:
            if dimension is None:
                dimension = spectrum(count=count).kaplan_yorke
        return dict(zip(missing, (float(found.exponents[0]), found.exponents, dimension)))

    return list(map(measured, orbits.networks, orbits.windows, orbits.noise, orbits.starts))


def _learning(orbits: Orbits) -> Results:
    def taught(group: list[int]) -> Results:
        teachers = [orbits.networks[index] for index in group]
        # Streams of its own keep a lesson the same whatever else is measured.
        randoms = [np.random.default_rng([orbits.starts[index], 2]) for index in group]
        try:
            lessons = teach(teachers, noise=orbits.noise[group[0]], rng=randoms, **orbits.options)
        except DivergenceError:
            if len(group) == 1:
                return [_lesson_results(teachers[0], None)]
            return [taught([index])[0] for index in group]
        return list(map(_lesson_results, teachers, lessons))

    results: dict[int, dict[str, Any]] = {}
    for noise in np.unique(orbits.noise):
        group = np.flatnonzero(orbits.noise == noise).tolist()
        results.update(zip(group, taught(group)))
    return [results[index] for index in range(len(orbits.networks))]


def _lesson_results(teacher: Network, lesson: Lesson | None) -> dict[str, Any]:
    if lesson is None:
        return dict.fromkeys(("overlap", "length_ratio", "examples", "prediction_error")) | {"outcome": "diverged"}
    done = lesson.training
    assert done.overlaps is not None
    return {
        "overlap": float(done.overlaps[-1]),
        "length_ratio": length(done.network) / length(teacher),
        "examples": done.steps,
        "outcome": done.status,
        "prediction_error": float(lesson.prediction_errors[-1]),
    }


def _locking(orbits: Orbits) -> Results:
    return [{"locking": locking(network)} for network in orbits.networks]


class Measure(NamedTuple):
    """A built-in measure.

    Attributes
    ----------
    shown
        The result to draw.
    options
        Those that `apply` finds in `Orbits.options`, if they were given.
    settled
        Whether the orbits must first pass their transient.
    noisy
        Whether it can be measured on orbits with noise.
    seeded
        Whether it depends on `start`.
    batch
        How many cells to run together. Stores depend on it.
    """

    apply: Callable[[Orbits], Results]
    shown: str
    options: tuple[str, ...] = ()
    settled: bool = True
    noisy: bool = False
    seeded: bool = True
    batch: int = 16

    @property
    def accepted(self) -> tuple[str, ...]:
        """Every option that changes its results."""
        general = {"transient": self.settled, "noise": self.noisy, "start": self.seeded}
        return (*self.options, *(name for name, used in general.items() if used))


MEASURES = {
    "amplitude": Measure(_amplitude, "rms", ("steps",), noisy=True, batch=32),
    "regime": Measure(_regime, "regime", ("budget",)),
    "dimension": Measure(_regime, "dimension", ("budget",)),
    "exponents": Measure(_exponents, "largest_exponent", ("steps", "count"), noisy=True),
    "learning": Measure(
        _learning,
        "overlap",
        ("steps", "transient", "rule", "rate", "target", "passes", "observation_noise"),
        settled=False,
        noisy=True,
    ),
    "locking": Measure(_locking, "locking", settled=False, seeded=False),
}
DEFAULT_MEASURE = "amplitude"


def measure_names(measure: Any) -> list[str]:
    """One name or several, as a list."""
    names = list(measure) if np.iterable(measure) and not isinstance(measure, str) else [measure]
    if not names:
        raise InputError(f"Name at least one measure of {', '.join(MEASURES)}.")
    return [choice(name, "measure", MEASURES) for name in names]
