"""Short summaries of each input's past, which networks read in place of a long window of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagloop.support.checks import Floats, Integers

_EARLY_STEPS = 1  # before a measured delay, which is only the first clear sign of an input


@dataclass(frozen=True, eq=False)
class Summaries:
    """Each is a column of `weights` by lag, from 0, on the input that is its one of `sources`."""

    sources: Integers
    weights: Floats

    @cached_property
    def key(self) -> tuple[bytes, bytes]:
        return self.sources.tobytes(), self.weights.tobytes()

    @property
    def are_means(self) -> np.ndarray:
        return np.asarray(np.count_nonzero(self.weights, axis=0) > 1)

    def of(self, table: Floats) -> Floats:
        """At each row. Inputs before the first are taken to be zero."""
        found = np.empty((len(table), len(self.sources)))
        for at, (source, weights) in enumerate(zip(self.sources, self.weights.T)):
            found[:, at] = np.convolve(table[:, source], np.trim_zeros(weights, "b"))[: len(table)]
        return found

    def matrix(self, inputs: int) -> Floats:
        """From the inputs' columns of a window to the summaries."""
        is_source = np.arange(inputs)[:, None] == self.sources
        return np.asarray(self.weights[:, None, :] * is_source).reshape(-1, len(self.sources))


def summaries_of(delays: Sequence[int | None], recent: Floats, memories: Floats, reach: int) -> Summaries:
    """Each input's `recent` values with these weights, and its fading means up to `reach` steps back.

    A measured delay may be wrong, so the recent values are read both from the present and from just before it. An input
    whose delay is None gives only its present value.
    """
    firsts = [None if delay is None else max(delay - _EARLY_STEPS, 0) for delay in delays]
    lags = max(1 if first is None else max(first + len(recent) + _EARLY_STEPS * (first > 0), reach) for first in firsts)
    means = np.exp(-np.arange(lags)[:, None] / memories)
    columns = []
    for first in firsts:
        if first is None:
            columns.append(np.eye(lags, 1))
            continue
        sizes = np.pad(recent, (0, lags - len(recent)))
        if first:
            sizes[first : first + len(recent) + _EARLY_STEPS] = np.append(np.ones(_EARLY_STEPS), recent)
        columns.append(np.hstack([np.diag(sizes)[:, sizes > 0], means / means.sum(axis=0)]))
    return Summaries(np.repeat(np.arange(len(firsts)), [own.shape[1] for own in columns]), np.hstack(columns))
