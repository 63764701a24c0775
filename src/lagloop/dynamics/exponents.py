"""Lyapunov exponents."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.engine import run_chunks
from lagloop.dynamics.generation import driving_rows, input_table, one_window, run_orbits
from lagloop.dynamics.tangents import Tangents
from lagloop.network.network import Network, as_network, bounds_table
from lagloop.support.checks import Floats, Mask, Seed, generator, number, whole_number
from lagloop.support.errors import DivergenceError, InputError
from lagloop.support.records import Record
from lagloop.support.threads import serial_blas

_BLOCKS = 10
_MOST_WORK = 5e11  # steps times lags times exponents squared: about a second
_FEWEST_WINDOWS = 10  # they give a dimension of several hundred to about 2%
_FASTEST_WIDENING = 3  # of the count of exponents; a few of them say little about how the rest fall
_SPARE = 1.1  # times the count that seems needed, since falling short costs a whole run


class Lyapunov(Record):
    """Lyapunov exponents, in nats per step.

    Attributes
    ----------
    exponents
        Largest first. A direction that the map erases outright has -inf.
    errors
        Their standard errors, from the scatter between ten stretches of the run.
    kaplan_yorke
        The Kaplan-Yorke dimension, or None if more exponents are needed for their sum to turn negative.
    conditional
        Whether they are of an orbit driven by inputs or noise. They then say how fast two copies under the same
        drive meet or part.
    """

    exponents: Floats
    errors: Floats
    kaplan_yorke: float | None
    conditional: bool = False


class Piece(NamedTuple):
    """Consecutive steps of an orbit: the first layer's fields, and which outputs were held at a bound."""

    fields: Floats
    clipped: Mask  # (steps, channels)


def lyapunov(
    network: Network,
    *,
    count: int | None = 5,
    steps: int | None = None,
    transient: int | None = None,
    start: ArrayLike | None = None,
    inputs: ArrayLike | None = None,
    noise: float = 0.0,
    rng: Seed = 0,
) -> Lyapunov:
    """The leading Lyapunov exponents of a network's orbit, by Benettin's method.

    Parameters
    ----------
    count
        How many exponents. None, or more than the window holds, gives them all.
    steps
        Steps to average over; by default 1,000 windows, and at least 100,000.
    transient
        Steps to discard first; by default 1,000 windows. The tangent vectors align during the last of them.
    start, inputs, noise, rng
        As for `generate`. With inputs, the transient is by default their first tenth, and the steps are the rest.

    Raises
    ------
    DivergenceError
        If the orbit diverges.

    Examples
    --------
    >>> lyapunov(Network([0.9, -0.2], activation="linear")).exponents.round(4)
    array([-0.6931, -0.9163])
    """
    window = as_network(network).window
    count = window.state if count is None else min(whole_number(count, "count", 1), window.state)
    rows = input_table(inputs, window).shape[1] if window.inputs else None
    usual_transient = 1_000 * window.lags if rows is None else rows // 10
    transient = whole_number(usual_transient if transient is None else transient, "transient")
    usual_steps = max(1_000 * window.lags, 100_000) if rows is None else max(rows - transient, _BLOCKS)
    steps = whole_number(usual_steps if steps is None else steps, "steps", _BLOCKS)
    driving = driving_rows(inputs, None, window, transient + steps)
    if driving is not None and len(driving) > 1:
        raise InputError("Exponents belong to one orbit, so inputs must be one table.")
    aligning = min(transient, steps // 5)
    skipped = transient - aligning
    noise, random = number(noise, "noise"), generator(rng)
    first = one_window(start, window, random)[None]
    stream = random.spawn(1)[0] if noise else random  # the one that `generate` would draw from
    lead_in = run_orbits([network], first, 0, inputs=driving, transient=skipped, noise=noise, rng=[stream])
    if lead_in.diverged_at[0]:
        raise DivergenceError(int(lead_in.diverged_at[0]))
    later, bounds = None if driving is None else driving[:, skipped:], bounds_table(network)

    def draw_noise(target: Floats) -> None:
        target[:] = stream.normal(0.0, noise, target.shape)

    def pieces() -> Iterator[Piece]:
        draw = draw_noise if noise else None
        chunks = run_chunks(
            [network], lead_in.window, aligning + steps, inputs=later, draw_noise=draw, record_fields=True
        )
        for chunk in chunks:
            if not (finite := np.isfinite(chunk.values)).all():
                raise DivergenceError(skipped + chunk.first + int(finite.all(axis=1).argmin()) + 1)
            yield Piece(chunk.fields[:, :, 0], (chunk.values == bounds).any(axis=2))

    found = exponents_along(network, pieces(), count, aligning, steps)
    return replace(found, conditional=True) if noise else found


def with_dimension(network: Network, leading: Lyapunov, window: Floats, steps: int) -> Lyapunov:
    """The `leading` exponents, which were measured over so many `steps`, and as many more as the dimension needs.

    Hundreds of exponents are costly, but their sum settles far sooner than any one of them. So they get fewer steps.
    """
    found = leading
    while found.kaplan_yorke is None:
        count = _count_for_dimension(found.exponents)
        affordable = max(int(_MOST_WORK / (network.window.state * count**2)), _FEWEST_WINDOWS * network.lags)
        shorter = min(steps, affordable)
        found = lyapunov(network, count=count, steps=shorter, transient=shorter // 5, start=window)
    known = len(leading.exponents)
    exponents = np.append(leading.exponents, found.exponents[known:])
    errors = np.append(leading.errors, found.errors[known:])
    order = np.argsort(-exponents, kind="stable")
    return replace(found, exponents=exponents[order], errors=errors[order])


def _count_for_dimension(exponents: Floats) -> int:
    """How many exponents would sum to less than zero, if they went on falling as their second half does."""
    known, middle = len(exponents), (len(exponents) - 1) // 2
    fall = (exponents[middle] - exponents[-1]) / max(known - 1 - middle, 1)
    further = exponents[-1] - fall * np.arange(1, (_FASTEST_WIDENING - 1) * known + 1)
    needed = known + 1 + np.count_nonzero(exponents.sum() + further.cumsum() >= 0)
    return math.ceil(_SPARE * needed)


def exponents_along(network: Network, pieces: Iterable[Piece], count: int, aligning: int, steps: int) -> Lyapunov:
    """The exponents along any orbit, given in pieces of ``aligning + steps`` rows in all."""
    tangents, window = Tangents(network, count), network.window
    ends = aligning + np.arange(_BLOCKS + 1) * steps // _BLOCKS
    growth: list[Floats] = []
    done = 0
    with serial_blas:
        for fields, clipped in pieces:
            while len(fields):
                rows = min(ends[len(growth)] - done, len(fields))
                tangents.advance(fields[:rows], clipped[:rows])
                fields, clipped = fields[rows:], clipped[rows:]
                done += rows
                if done == ends[len(growth)]:
                    growth.append(tangents.collect())
    blocks = np.array(growth[1:])
    erased = ~np.isfinite(blocks).all(axis=0)
    blocks[:, erased] = 0.0
    exponents = np.where(erased, -np.inf, blocks.sum(axis=0) / steps)
    errors = (blocks / np.diff(ends)[:, None]).std(axis=0, ddof=1) / np.sqrt(_BLOCKS)
    order = np.argsort(-exponents, kind="stable")
    exponents, errors = exponents[order], errors[order]
    # A torus's neutral directions count whole, on whichever side of zero they happen to fall.
    neutral = np.abs(exponents) < np.minimum(2 * errors + 1 / steps, 10 / steps)
    dimension = kaplan_yorke(np.where(neutral, 0.0, exponents), count == window.state)
    return Lyapunov(exponents, errors, dimension, conditional=bool(window.inputs))


def kaplan_yorke(exponents: Floats, complete: bool) -> float | None:
    sums = np.concatenate([[0.0], np.cumsum(exponents)])
    whole = int(np.count_nonzero(sums >= 0)) - 1
    if whole == len(exponents):
        return float(whole) if complete else None
    return float(whole - sums[whole] / exponents[whole])
