"""Sweeps over a network's parameters, in batches that keep the engine's speed."""

import functools
import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lagloop.dynamics.generation import run_orbits
from lagloop.network.network import Network
from lagloop.studies.descriptions import KEYS, build_network
from lagloop.studies.measures import LEARNING_OPTIONS, MEASURES, Orbits
from lagloop.support.checks import choice, number, whole_number
from lagloop.support.errors import InputError
from lagloop.sweeps.grid import sweep

if TYPE_CHECKING:
    import xarray

_PER_ORBIT = ("noise", "start")
_OPTIONS = tuple(dict.fromkeys(("steps", "transient", "count", "budget", *LEARNING_OPTIONS, *_PER_ORBIT)))


def sweep_networks(
    network: Mapping[str, Any],
    grid: Mapping[str, Any],
    *,
    measure: str | Sequence[str] = "amplitude",
    executor: Any = None,
    store: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> "xarray.Dataset":
    """Measure a family of networks over a grid of their parameters.

    Parameters
    ----------
    network
        A description, as for `build_network`. A grid name in it, in place of a number, stands for the cell's value.
    grid
        Values for such names, for any key of the description, or for any of the options. `start` seeds the first
        window.
    measure
        One or more of "amplitude", "regime", "dimension", "exponents", "learning" and "locking".
    options
        `noise`, `start`, `steps` and `transient` (by default 1,000 N); `count` as for `lyapunov`; `budget` as for
        `attractor`; and `rule`, `rate`, `target`, `passes` and `observation_noise` as for `teach`.
    executor, store, progress
        As for `sweep`.

    Examples
    --------
    >>> found = sweep_networks({"lags": 100, "wavenumbers": [17]}, {"gains": [0.1, 0.16]})
    >>> found["amplitude"].values.round(4)
    array([[0.    ],
           [1.0946]])
    """
    measures = [choice(name, "measure", MEASURES) for name in ([measure] if isinstance(measure, str) else measure)]
    for name in options:
        choice(name, "option", _OPTIONS)
    for name in grid:
        if (
            name not in KEYS
            and name not in _OPTIONS
            and json.dumps(name) not in json.dumps(list(network.values()), default=repr)
        ):
            raise InputError(f"The grid's {name!r} is neither a setting nor a name that the network uses.")
    if "noise" in {**grid, **options} and not set(measures) <= {"amplitude", "learning"}:
        raise InputError(
            "Noise applies only to the measures amplitude and learning; the others describe the noiseless map."
        )
    build_network(
        _described(network, {name: next(iter(values), 0) for name, values in grid.items() if np.iterable(values)})
    )
    job = functools.partial(measure_networks, network=dict(network), measures=measures, options=options)
    return sweep(
        job, grid, executor=executor, store=store, batch=32 if measures == ["amplitude"] else 16, progress=progress
    )


def _described(description: Mapping[str, Any], cell: Mapping[str, Any]) -> dict[str, Any]:
    def filled(value: Any) -> Any:
        if isinstance(value, str):
            return cell.get(value, value)
        return [filled(part) for part in value] if isinstance(value, list | tuple) else value

    return {key: filled(value) for key, value in description.items()} | {
        key: value for key, value in cell.items() if key in KEYS
    }


def measure_networks(
    cells: list[dict[str, Any]], *, network: dict[str, Any], measures: list[str], options: dict[str, Any]
) -> list[dict[str, Any]]:
    networks = [build_network(_described(network, cell)) for cell in cells]
    settings = [options | {name: value for name, value in cell.items() if name in _OPTIONS} for cell in cells]
    groups: dict[str, list[int]] = {}
    for index, (one, own) in enumerate(zip(networks, settings)):
        shared = {name: value for name, value in own.items() if name not in _PER_ORBIT}
        groups.setdefault(repr((one.architecture, one.activation, shared)), []).append(index)
    results: list[dict[str, Any]] = [{} for _ in cells]
    for group in groups.values():
        orbits = _orbits(
            [networks[index] for index in group],
            [settings[index] for index in group],
            any(MEASURES[name].settled for name in measures),
        )
        for apply in dict.fromkeys(MEASURES[name].apply for name in measures):
            for index, found in zip(group, apply(orbits)):
                results[index] |= found
    return results


def _orbits(networks: list[Network], settings: list[dict[str, Any]], settled: bool) -> Orbits:
    lags, options = networks[0].lags, settings[0]
    randoms = [np.random.default_rng([whole_number(own.get("start", 0), "start"), 1]) for own in settings]
    windows = np.array([random.uniform(-1, 1, lags) for random in randoms])
    noise = np.array([number(own.get("noise", 0.0), "noise") for own in settings])
    transient = whole_number(options.get("transient", 1_000 * lags), "transient") * settled
    run = run_orbits(networks, windows, 0, transient=transient, noise=noise if noise.any() else 0.0, rng=randoms)
    steps = whole_number(options["steps"], "steps", 10) if "steps" in options else None
    return Orbits(networks, run.window, noise, randoms, steps, options)
