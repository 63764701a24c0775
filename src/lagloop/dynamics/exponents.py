"""Lyapunov exponents."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.engine import run_chunks
from lagloop.dynamics.generation import generate, one_window
from lagloop.kernels.tangents import grow_tangents
from lagloop.network.derivatives import input_gradients
from lagloop.network.network import Network, as_network, is_smooth
from lagloop.network.packing import aligned_zeros, whole_vectors
from lagloop.support.checks import Floats, Mask, Seed, affordable, whole_number
from lagloop.support.errors import DivergenceError
from lagloop.support.records import Record
from lagloop.support.threads import checkpoint, serial_blas

_BLOCKS = 10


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
    """

    exponents: Floats
    errors: Floats
    kaplan_yorke: float | None


class Piece(NamedTuple):
    """Consecutive steps of an orbit: the first layer's fields, and where the output was held at a bound."""

    fields: Floats
    clipped: Mask


def lyapunov(
    network: Network,
    *,
    count: int | None = 5,
    steps: int | None = None,
    transient: int | None = None,
    start: ArrayLike | None = None,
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
    start, rng
        As for `generate`.

    Raises
    ------
    DivergenceError
        If the orbit diverges.

    Examples
    --------
    >>> lyapunov(Network([0.9, -0.2], activation="linear")).exponents.round(4)
    array([-0.6931, -0.9163])
    """
    lags = as_network(network).lags
    count = lags if count is None else min(whole_number(count, "count", 1), lags)
    steps = max(1_000 * lags, 100_000) if steps is None else whole_number(steps, "steps", _BLOCKS)
    transient = 1_000 * lags if transient is None else whole_number(transient, "transient")
    aligning = min(transient, steps // 5)
    window = generate(network, 0, start=one_window(start, lags, rng), transient=transient - aligning).window

    def pieces() -> Iterator[Piece]:
        for chunk in run_chunks([network], window[None], aligning + steps, record_fields=True):
            if not (finite := np.isfinite(chunk.values)).all():
                raise DivergenceError(transient - aligning + chunk.first + int(finite.argmin()) + 1)
            yield Piece(chunk.fields[:, :, 0], np.isin(chunk.values[:, 0], network.bounds or ()))

    return exponents_along(network, pieces(), count, aligning, steps)


def exponents_along(network: Network, pieces: Iterable[Piece], count: int, aligning: int, steps: int) -> Lyapunov:
    """The exponents along any orbit, given in pieces of ``aligning + steps`` rows in all."""
    tangents = _Tangents(network, count)
    ends = aligning + np.arange(_BLOCKS + 1) * steps // _BLOCKS
    piece_rows = max(16, min(60_000 // network.lags * (1 + count // 16), 100_000_000 // (network.lags * count)))
    growth: list[Floats] = []
    done = 0
    with serial_blas:
        for fields, clipped in pieces:
            while len(fields):
                rows = min(piece_rows, ends[len(growth)] - done, len(fields))
                gradients = input_gradients(network, fields[:rows])
                gradients[clipped[:rows]] = 0.0
                tangents.advance(gradients)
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
    return Lyapunov(exponents, errors, kaplan_yorke(np.where(neutral, 0.0, exponents), count == network.lags))


def kaplan_yorke(exponents: Floats, complete: bool) -> float | None:
    sums = np.concatenate([[0.0], np.cumsum(exponents)])
    whole = int(np.count_nonzero(sums >= 0)) - 1
    if whole == len(exponents):
        return float(whole) if complete else None
    return float(whole - sums[whole] / exponents[whole])


class _Tangents:
    """Tangent vectors, and their growth since it was last collected."""

    def __init__(self, network: Network, count: int) -> None:
        read = network.weights[0].any(axis=0) & is_smooth(network)
        read |= network.skip is not None and network.skip != 0
        # Lags beyond the last one that is read are erased. Of the rest, the most strongly contracted direction
        # follows exactly from the determinant, which spares the vectors the widest spread of rates.
        self.lags = int(np.flatnonzero(read).max(initial=-1)) + 1
        self.count, self.carried = count, max(min(count, self.lags - 1), 0)
        affordable(6 * self.lags * self.carried, "The tangent vectors")
        self.basis = aligned_zeros(self.lags + max(4 * self.lags, 256), whole_vectors(self.carried))
        self.window = self.basis[: self.lags, : self.carried]
        self.window[:] = np.random.default_rng(0).standard_normal(self.window.shape)
        self.scratch = (aligned_zeros(self.carried, whole_vectors(self.lags)), np.zeros((self.carried, 2)))
        self.sizes = np.zeros(self.carried)
        self.growth, self.volume, self.interval = np.zeros(self.carried), 0.0, 8

    def advance(self, gradients: Floats) -> None:
        checkpoint()
        gradients = np.ascontiguousarray(gradients[:, : self.lags])
        if self.carried:
            self.interval = grow_tangents(gradients, self.basis, *self.scratch, self.growth, self.interval)
        if self.count >= self.lags > 0:
            with np.errstate(divide="ignore"):
                self.volume += np.log(np.abs(gradients[:, -1])).sum()

    def collect(self) -> Floats:
        growth, before = np.full(self.count, -np.inf), self.sizes
        with np.errstate(divide="ignore", invalid="ignore"):
            # Elimination leaves the vectors skewed, and their orthogonal parts settle the account.
            self.sizes = np.log(np.abs(np.diagonal(np.linalg.qr(self.window, mode="r"))))
            growth[: self.carried] = self.growth + self.sizes - before
            if self.count >= self.lags > 0:
                growth[self.carried] = self.volume - growth[: self.carried].sum()
        self.growth[:], self.volume = 0.0, 0.0
        return growth
