"""The distinct attractors that many starts reach."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.attractors import STILL, Attractor, attractor, settled_mean, signal_of, undriven
from lagloop.dynamics.generation import generate, start_windows
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Seed, whole_number
from lagloop.support.threads import map_threads


class _Orbit(NamedTuple):
    found: Attractor
    signature: Floats


def attractors(
    network: Network, *, starts: int | ArrayLike = 32, budget: int | None = None, rng: Seed = 0
) -> list[Attractor]:
    """The distinct attractors that many starts reach, most often reached first, each with its `share`.

    Two orbits count as one attractor if they have the same regime and period, and their moments and
    autocorrelations agree: to 0.2% if regular, to 10% if chaotic.

    Parameters
    ----------
    starts
        How many random windows to start from, or the windows themselves, as rows.
    budget
        As for `attractor`, per start.

    Examples
    --------
    >>> [found.share for found in attractors(Network([1.5]), starts=[[0.5], [0.1], [0.9], [-0.5]])]
    [0.75, 0.25]
    """
    shape = undriven(network).window
    if np.isscalar(starts):
        windows = start_windows(None, shape, whole_number(starts, "starts", 1, 1_000_000), rng)
    else:
        windows = start_windows(starts, shape, 1, rng)

    def reach(window: Floats) -> _Orbit:
        found = attractor(network, start=window, budget=budget)
        return _Orbit(found, _signature(network, found))

    groups: list[list[_Orbit]] = []
    for orbit in map_threads(reach, windows):
        if (group := next((group for group in groups if _same(orbit, group[0])), None)) is None:
            groups.append(group := [])
        group.append(orbit)
    return [replace(group[0].found, share=len(group) / len(windows)) for group in sorted(groups, key=len, reverse=True)]


def _signature(network: Network, found: Attractor) -> Floats:
    """Averages that do not depend on the phase along the attractor, in the units of the series. Size is first."""
    if found.window is None or found.regime == "unknown":
        return np.zeros(1)
    series = signal_of(generate(network, 8 + (found.period or min(found.steps, 2**19)), start=found.window).series)
    now = series[8:]
    products = np.column_stack([now * series[8 - lag : len(series) - lag] for lag in range(9)] + [now**3, now])
    *correlations, skew, mean = settled_mean(products, found.period)
    size = np.sqrt(correlations[0]) + STILL
    return np.array([size, mean, skew / size**2, *(np.array(correlations[1:]) / size)])


def _same(one: _Orbit, other: _Orbit) -> bool:
    if (one.found.regime, one.found.period) != (other.found.regime, other.found.period):
        return False
    tolerance = 0.1 if one.found.regime == "chaotic" else 0.002
    return bool(np.abs(one.signature - other.signature).max() <= tolerance * one.signature[0] + STILL)
