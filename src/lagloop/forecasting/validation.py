"""Judging candidates by their closed-loop forecasts of data that they were not fitted to."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.members import Member, combined
from lagloop.forecasting.preparation import Data
from lagloop.support.checks import Floats, Integers
from lagloop.support.threads import map_threads

_LOST = 0.4  # standard deviations of error at which a forecast has lost track
_MOST_HELD_OUT = 20_000


class Folds:
    """Forecast origins in the later part of the data. Fold k is fitted to what precedes `cuts[k]`."""

    def __init__(self, data: Data, shares: Sequence[float], origins: int, reach: int) -> None:
        self.data, size = data, len(data)
        usable = np.flatnonzero((data.ages >= reach) & np.isfinite(data.values))
        # Whatever the window, half of the rows that it leaves are kept for fitting.
        earliest = max(int(usable[len(usable) // 2]) * (reach > size // 4), size - _MOST_HELD_OUT, int(usable[0]) + 2)
        self.cuts = sorted({min(max(int(share * size), earliest), int(usable[-1])) for share in shares})
        usable = usable[usable >= self.cuts[0]]
        if len(usable) > origins:  # an even stride could fall in step with a cycle
            usable = usable[
                np.unique(((np.arange(origins) + np.arange(origins) * 0.618 % 1) * len(usable) / origins).astype(int))
            ]
        self.origins: list[Integers] = np.split(usable, np.searchsorted(usable, self.cuts[1:]))
        self.all_origins = usable
        self.reach = int(data.ages[usable].min())  # the longest window that every origin can fill

    def truth(self, steps: int) -> Floats:
        """What followed each origin, with NaN past the end of its recording."""
        ahead = self.all_origins[:, None] + np.arange(steps)
        inside = np.minimum(ahead, len(self.data) - 1)
        known = self.data.ages[inside] - self.data.ages[self.all_origins, None] == np.arange(steps)
        return np.where(known, self.data.values[inside], np.nan)

    def paths(self, fits: Sequence[Member], steps: int) -> Floats:
        """Forecasts from all origins, each by its own fold's fit."""
        return np.vstack(
            [fit.paths(self.data.values, origins, steps) for fit, origins in zip(fits, self.origins) if len(origins)]
        )


class Entry(NamedTuple):
    """A candidate: its fit for each fold, their standardised errors, and how to fit it to all the data."""

    fits: list[Member]
    errors: Floats
    refit: Callable[[], Member]

    @property
    def kind(self) -> str:
        return self.fits[0].kind

    @property
    def lags(self) -> int:
        return self.fits[0].network.lags


class Choice(NamedTuple):
    """The chosen entries with their weights. A `deterministic` choice is combined by a median, not a mean."""

    folds: Folds
    entries: list[Entry]
    weights: Floats
    deterministic: bool

    def paths(self, steps: int) -> Floats:
        """Held-out forecasts, (entries, origins, steps)."""
        return np.array(map_threads(lambda entry: self.folds.paths(entry.fits, steps), self.entries))

    def errors(self, paths: Floats) -> Floats:
        return (
            combined(paths, self.weights, self.deterministic) - self.folds.truth(paths.shape[2])
        ) / self.folds.data.scale


def entry_of(folds: Folds, fits: list[Member], steps: int, refit: Callable[[], Member]) -> Entry:
    misses = np.nan_to_num(folds.paths(fits, steps), nan=np.inf) - folds.truth(steps)
    return Entry(fits, np.clip(misses / folds.data.scale, -1e6, 1e6), refit)


def mean_squares(errors: Floats) -> Floats:
    """Per lead, over the leads that at least a third as many origins reach as reach the first."""
    counts = np.isfinite(errors).sum(axis=0)
    leads = 1 + int(np.flatnonzero(counts >= counts[0] / 3)[-1])
    return np.asarray(np.nansum(errors[:, :leads] ** 2, axis=0) / np.maximum(counts[:leads], 1))


def noisy_loss(errors: Floats) -> float:
    """The log of the mean square error, half over all leads together and half lead by lead.

    Later origins count more.
    """
    squares = mean_squares(errors * np.exp(np.linspace(-0.5, 0.5, len(errors)))[:, None]) + 1e-20
    return float(np.log(squares.mean()) + np.log(squares).mean()) / 2


def tracking(errors: Floats) -> float:
    """The mean log of how far the worst error so far is from losing track. It rewards following chaos for long."""
    worst = np.minimum(np.fmax.accumulate(np.abs(errors), axis=1), _LOST)
    return float(np.log(_LOST / (worst[np.isfinite(errors)] + 1e-12)).mean()) + 1e-9
