"""The built-in measures of network sweeps. Each takes networks of one shape, and gives a dict of results for each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lagloop.dynamics.attractors import attractor
from lagloop.dynamics.exponents import lyapunov
from lagloop.dynamics.generation import run_orbits
from lagloop.learning.measures import length
from lagloop.network.network import Network
from lagloop.studies.lessons import teach
from lagloop.support.checks import Floats
from lagloop.theory.overlapping import locking

Results = list[dict[str, Any]]


class Orbits(NamedTuple):
    """Networks with their windows after the transient. `steps` is None for each measure's default."""

    networks: list[Network]
    windows: Floats
    noise: Floats
    randoms: list[np.random.Generator]
    steps: int | None
    options: dict[str, Any]


def _amplitude(orbits: Orbits) -> Results:
    steps = orbits.steps or 50 * orbits.networks[0].lags
    noise = orbits.noise if orbits.noise.any() else 0.0
    run = run_orbits(orbits.networks, orbits.windows, steps, noise=noise, rng=orbits.randoms, fields=True)
    assert run.fields is not None
    amplitudes = np.sqrt(2 * np.einsum("otu,otu->ou", run.fields, run.fields) / steps)
    return [
        {"amplitude": units, "rms": float(np.sqrt(np.mean(series**2)))} for units, series in zip(amplitudes, run.series)
    ]


def _regime(orbits: Orbits) -> Results:
    results = []
    for network, window in zip(orbits.networks, orbits.windows):
        found = (
            attractor(network, start=window, budget=orbits.options.get("budget")) if np.isfinite(window).all() else None
        )
        results.append(
            {name: getattr(found, name) for name in ("regime", "dimension", "period")}
            if found
            else {"regime": "diverged"}
        )
    return results


def _exponents(orbits: Orbits) -> Results:
    count = orbits.options.get("count", 5)
    spectra = [
        lyapunov(network, count=count, steps=orbits.steps, transient=100 * network.lags, start=window)
        for network, window in zip(orbits.networks, orbits.windows)
    ]
    return [
        {"largest_exponent": float(one.exponents[0]), "exponents": one.exponents, "kaplan_yorke": one.kaplan_yorke}
        for one in spectra
    ]


def _learning(orbits: Orbits) -> Results:
    options = {name: value for name, value in orbits.options.items() if name in LEARNING_OPTIONS}
    results = {}
    for noise in np.unique(orbits.noise):
        same = np.flatnonzero(orbits.noise == noise)
        lessons = teach(
            [orbits.networks[index] for index in same],
            steps=orbits.steps,
            noise=noise,
            rng=orbits.randoms[same[0]],
            **options,
        )
        for index, lesson in zip(same.tolist(), lessons):
            done = lesson.training
            assert done.overlaps is not None
            results[index] = {
                "overlap": float(done.overlaps[-1]),
                "length_ratio": length(done.network) / length(orbits.networks[index]),
                "examples": done.steps,
                "outcome": done.status,
                "prediction_error": float(lesson.prediction_errors[-1]),
            }
    return [results[index] for index in range(len(orbits.networks))]


def _locking(orbits: Orbits) -> Results:
    return [{"locking": locking(network)} for network in orbits.networks]


class Measure(NamedTuple):
    """`shown` is the result to draw, and `settled` says whether the orbits must first pass their transient."""

    apply: Callable[[Orbits], Results]
    shown: str
    settled: bool = True


LEARNING_OPTIONS = ("rule", "rate", "target", "passes", "observation_noise", "transient")
MEASURES = {
    "amplitude": Measure(_amplitude, "rms"),
    "regime": Measure(_regime, "regime"),
    "dimension": Measure(_regime, "dimension"),
    "exponents": Measure(_exponents, "largest_exponent"),
    "learning": Measure(_learning, "overlap", settled=False),
    "locking": Measure(_locking, "locking", settled=False),
}
