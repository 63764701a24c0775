"""The exact transient and cycle of a bit generator."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.engine import run_chunks
from lagloop.dynamics.generation import generate, one_window
from lagloop.network.activation import is_step
from lagloop.network.network import Network, as_plain_network
from lagloop.support.checks import Floats, Seed, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record


class Cycle(Record):
    """Where a bit sequence starts to repeat.

    Attributes
    ----------
    status
        "found", or "budget exhausted", in which case the other fields are None.
    transient
        The number of steps until the window first lies on the cycle.
    period
        The length of the cycle.
    window
        That first window on the cycle; generate from it to get the cycle's bits.
    """

    status: str
    transient: int | None
    period: int | None
    window: Floats | None


def generates_bits(network: Network) -> bool:
    return (
        is_step(network.activation[-1]) and network.skip is None and network.bounds is None and network.window.is_plain
    )


def cycle(network: Network, *, start: ArrayLike | None = None, budget: int = 100_000_000, rng: Seed = 0) -> Cycle:
    """Find the transient and cycle of a network whose output is a sign, exactly and in bounded memory.

    This is Brent's method: one window is kept and looked for in what follows, over stretches that double.

    Parameters
    ----------
    start, rng
        The first window; by default random signs.
    budget
        The most steps to search.

    Examples
    --------
    >>> found = cycle(Network([0, 0, -1], activation="sign"), start=[1, 1, 1])
    >>> found.transient, found.period
    (0, 6)
    """
    if not generates_bits(as_plain_network(network, "The search for an exact cycle")):
        raise InputError("Exact cycles need a network whose output activation is sign, with no skip path or bounds.")
    left = whole_number(budget, "budget", 1)
    first = one_window(start, network.window, rng)
    first = np.where(first < 0, -1.0, 1.0) if start is None else first
    stretch = 4 * network.lags + 1_000
    opening = np.append(first, generate(network, min(stretch, left), start=first).series)
    if short := _cycle_within(opening, network.lags):
        return short
    window = generate(network, 0, start=first, transient=network.lags).window
    while left > 0:
        sought = recent = (window > 0).tobytes()
        for chunk in run_chunks([network], window[None], min(stretch, left)):
            recent = recent[-network.lags :] + (chunk.values > 0).tobytes()
            if (found := recent.find(sought, 1)) > 0:
                period = chunk.first + found
                transient = _transient(network, first, period)
                return Cycle("found", transient, period, generate(network, 0, start=first, transient=transient).window)
        window, left, stretch = chunk.window[:, 0].copy(), left - stretch, 2 * stretch
    return Cycle("budget exhausted", None, None, None)


def _cycle_within(values: Floats, lags: int) -> Cycle | None:
    """The cycle, if the last window has been seen before. Most small networks need no more than this."""
    # A start may hold other values than signs; 2 keeps those apart.
    text = np.where(np.abs(values) == 1, values, 2).astype(np.int8).tobytes()
    if 2 in text[-lags:] or (earlier := text.rfind(text[-lags:], 0, -1)) < 0:
        return None
    period = len(values) - lags - earlier
    transient = int(np.flatnonzero(values[:-period] != values[period:]).max(initial=-1)) + 1
    return Cycle("found", transient, period, values[transient : transient + lags].copy())


def _values(network: Network, window: Floats) -> Iterator[Floats]:
    yield window
    while True:
        run = generate(network, 16 * network.lags + 1_000, start=window)
        window = run.window
        yield run.series


def _transient(network: Network, first: Floats, period: int) -> int:
    """Run beside a copy that is one period ahead, until a whole window agrees."""
    ahead = generate(network, 0, start=first, transient=period).window
    done = transient = 0
    for early, late in zip(_values(network, first), _values(network, ahead)):
        if len(differences := np.flatnonzero(early != late)):
            transient = done + int(differences[-1]) + 1
        done += len(early)
        if done - transient >= network.lags:
            break
    return transient
