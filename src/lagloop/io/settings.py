"""Reading networks and sweeps from TOML files."""

import os
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lagloop.io.sources import read_text
from lagloop.network.network import Network
from lagloop.studies.descriptions import build_network
from lagloop.support.checks import choice, finite_array, whole_number
from lagloop.support.errors import InputError
lazy from lagloop.forecasting.model import load


class SweepFile(NamedTuple):
    network: dict[str, Any]
    grid: dict[str, Any]
    options: dict[str, Any]


def _read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def read_network(path: str | os.PathLike[str]) -> Network:
    """The network that a .toml file describes (see `build_network`), or a saved one."""
    if Path(path).suffix.lower() == ".toml" or str(path) == "-":
        description = _read_toml(path)
        return build_network(description.get("network", description))
    if not isinstance(saved := load(path), Network):
        raise InputError(f"{path} holds a fitted model, not a network; run it with lagloop forecast --model.")
    return saved


def read_sweep(path: str | os.PathLike[str]) -> SweepFile:
    options = _read_toml(path)
    network, grid = options.pop("network", None), options.pop("grid", None)
    if not isinstance(network, dict) or not isinstance(grid, dict):
        raise InputError(f"{path} must have a [network] table and a [grid] table.")
    for reserved in {"executor", "store", "progress"} & options.keys():
        raise InputError(f"{reserved} is not a setting of a sweep file; see lagloop sweep --help.")
    return SweepFile(network, {name: _axis(name, values) for name, values in grid.items()}, options)


def _axis(name: str, values: Any) -> Any:
    """A list; ``{count = n}`` for 0 to n - 1; or ``{from = a, to = b, count = n}``, with ``log = true`` for equal
    ratios.
    """
    if not isinstance(values, dict):
        return values
    for key in values:
        choice(key, f"key in the grid's {name},", ("from", "to", "count", "log"))
    count = whole_number(values.get("count"), f"The count of the grid's {name}", 1, 10_000_000)
    if not {"from", "to"} & values.keys():
        return range(count)
    ends = finite_array([values.get("from"), values.get("to")], f"The grid's {name} needs from and to, which")
    if values.get("log") and ends.min() <= 0:
        raise InputError(f"With log = true, the grid's {name} must run between positive numbers.")
    return [
        float(f"{value:.12g}")
        for value in (np.geomspace if values.get("log") else np.linspace)(ends[0], ends[1], count)
    ]
