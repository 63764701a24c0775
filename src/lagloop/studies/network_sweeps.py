"""Sweeps over a network's parameters, in batches that keep the engine's speed."""

import functools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
lazy import xarray

from lagloop.dynamics.generation import run_orbits
from lagloop.network.network import Network
from lagloop.studies.descriptions import KEYS, build_network
from lagloop.studies.measures import DEFAULT_MEASURE, MEASURES, Orbits, measure_names
from lagloop.support.checks import choice, number, whole_number
from lagloop.support.errors import InputError
from lagloop.sweeps.grid import sweep

_PER_ORBIT = ("noise", "start")
_OPTIONS = tuple(dict.fromkeys(name for measure in MEASURES.values() for name in measure.accepted))


def sweep_networks(
    network: Mapping[str, Any],
    grid: Mapping[str, Any],
    *,
    measure: str | Sequence[str] = DEFAULT_MEASURE,
    executor: Any = None,
    store: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> xarray.Dataset:
    """Measure a family of networks over a grid of their parameters.

    Parameters
    ----------
    network
        A description, as for `build_network`. A grid name in it, in place of a number, stands for the cell's value,
        and then means nothing else.
    grid
        Values for such names, for any key of the description, or for any of the options. `start` seeds the first
        window.
    measure
        One or more of "amplitude", "regime", "dimension", "exponents", "learning" and "locking".
    options
        `noise`, `start`, `steps` and `transient` (by default 1,000 N); `count` as for `lyapunov`; `budget` as for
        `attractor`; and `rule`, `rate`, `target`, `passes` and `observation_noise` as for `teach`. One that no
        chosen measure uses is refused. Without `count`, `kaplan_yorke` draws on up to 48 exponents.
    executor, store, progress
        As for `sweep`.

    Examples
    --------
    >>> found = sweep_networks({"lags": 100, "wavenumbers": [17]}, {"gains": [0.1, 0.16]})
    >>> found["amplitude"].values.round(4)
    array([[0.    ],
           [1.0946]])
    """
    measures = measure_names(measure)
    if not isinstance(network, Mapping) or not isinstance(grid, Mapping):
        raise InputError("The network's description and the grid must each be a dict.")
    placeholders = _placeholders(network, grid)
    option_axes = [name for name in grid if name not in placeholders and name not in KEYS]
    for name in option_axes:
        if name not in _OPTIONS:
            raise InputError(f"The grid's {name!r} is neither a setting nor a name that the network uses.")
    _check_options([*options, *option_axes], measures)
    first = {name: next(iter(values), 0) for name, values in grid.items() if np.iterable(values)}
    build_network(_described(network, first, placeholders))  # a bad description should raise, not fail in every cell
    job = functools.partial(measure_networks, network=dict(network), measures=measures, options=options)
    batch = min(MEASURES[name].batch for name in measures)
    return sweep(job, grid, executor=executor, store=store, batch=batch, progress=progress)


def _check_options(options: list[str], measures: list[str]) -> None:
    for option in options:
        choice(option, "option", _OPTIONS)
        users = [name for name, measure in MEASURES.items() if option in measure.accepted]
        # The measures share their orbits, so noise must suit them all.
        suits = all if option == "noise" else any
        if not suits(name in users for name in measures):
            others = ", ".join(name for name in measures if name not in users)
            raise InputError(f"{option} does not apply to the measure {others}, only to {', '.join(users)}.")


def _placeholders(description: Mapping[str, Any], names: Collection[str]) -> set[str]:
    """Those of the names that stand in the description for values."""

    def words(value: Any) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | tuple):
            for part in value:
                yield from words(part)

    return set(words(list(description.values()))).intersection(names)


def _described(description: Mapping[str, Any], cell: Mapping[str, Any], placeholders: set[str]) -> dict[str, Any]:
    def filled(value: Any) -> Any:
        if isinstance(value, str):
            return cell.get(value, value)
        return [filled(part) for part in value] if isinstance(value, list | tuple) else value

    keys = {key: value for key, value in cell.items() if key in KEYS and key not in placeholders}
    return {key: filled(value) for key, value in description.items()} | keys


def measure_networks(
    cells: list[dict[str, Any]], *, network: dict[str, Any], measures: list[str], options: dict[str, Any]
) -> list[dict[str, Any]]:
    placeholders = _placeholders(network, cells[0])
    networks = [build_network(_described(network, cell, placeholders)) for cell in cells]
    option_axes = [name for name in cells[0] if name in _OPTIONS and name not in placeholders]
    settings = [options | {name: cell[name] for name in option_axes} for cell in cells]
    groups: dict[str, list[int]] = {}
    for index, (one, own) in enumerate(zip(networks, settings)):
        shared = {name: value for name, value in own.items() if name not in _PER_ORBIT}
        groups.setdefault(repr((one.architecture, one.activation, shared)), []).append(index)
    distinct = {MEASURES[name].apply: MEASURES[name] for name in measures}.values()
    results: list[dict[str, Any]] = [{} for _ in cells]
    for group in groups.values():
        orbits = _orbits(
            [networks[index] for index in group],
            [settings[index] for index in group],
            settled=any(measure.settled for measure in distinct),
        )
        for measure in distinct:
            own = {name: value for name, value in orbits.options.items() if name in measure.options}
            for index, found in zip(group, measure.apply(orbits._replace(options=own))):
                results[index] |= found
    return results


def _orbits(networks: list[Network], settings: list[dict[str, Any]], *, settled: bool) -> Orbits:
    lags, options = networks[0].lags, dict(settings[0])
    if "steps" in options:
        options["steps"] = whole_number(options["steps"], "steps", 10)
    starts = [whole_number(own.get("start", 0), "start") for own in settings]
    randoms = [np.random.default_rng([start, 1]) for start in starts]
    windows = np.array([random.uniform(-1, 1, lags) for random in randoms])
    noise = np.array([number(own.get("noise", 0.0), "noise") for own in settings])
    if settled:
        transient = whole_number(options.get("transient", 1_000 * lags), "transient")
        run = run_orbits(networks, windows, 0, transient=transient, noise=noise if noise.any() else 0.0, rng=randoms)
        windows = run.window
    return Orbits(networks, windows, noise, starts, randoms, options)
