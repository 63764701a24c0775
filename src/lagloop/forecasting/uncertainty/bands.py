"""The distribution of each value of a forecast."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.uncertainty.scatter import Scatter
from lagloop.support.checks import Floats

KNOWING_NOTHING = 0.5  # the strain at which errors are as large as the series' own scatter


@dataclass(frozen=True)
class Bands:
    """A value lies its lead's size, times the `scatter`'s factors, times one of the sorted `scores` from its forecast.

    Beyond the leads that have `sizes`, they grow with the power `growth` of the lead. They end at about the series' own
    scatter, whose `centre` and `scale` are on the scale of the errors, unless it `wanders`.
    """

    scatter: Scatter
    sizes: Floats
    scores: Floats
    growth: float
    wanders: bool
    centre: float
    scale: float

    def sizes_for(self, forecast: Floats) -> Floats:
        levels, known = self.scatter.transform.forward(forecast), len(self.sizes)
        sizes = self.sizes[: len(levels)]
        if len(levels) > known:
            leads = np.arange(1, len(levels) + 1)
            # A forecast that has lost track misses by the series' own scatter plus its own.
            own = np.max((np.cumsum((levels - self.centre) ** 2) / leads)[known:])
            ceiling = np.inf if self.wanders else max(np.sqrt(self.scale**2 + own), sizes[-1])
            sizes = np.append(sizes, np.minimum(sizes[-1] * (leads[known:] / known) ** self.growth, ceiling))
        return sizes * self.scatter.by_level(levels)

    def strained(self, sizes: Floats, strain: Floats) -> Floats:
        """Beyond what was fitted, the networks may be wrong by as much as the inputs move the series."""
        return np.asarray(np.hypot(sizes, strain / KNOWING_NOTHING * self.scale))


class Distribution(NamedTuple):
    """Of each value of one forecast."""

    bands: Bands
    values: Floats
    sizes: Floats
    limits: Limits

    def quantiles(self, shares: Floats) -> Floats:
        """`shares` are probabilities, with a last axis of one entry or of one per step."""
        scores, transform = self.bands.scores, self.bands.scatter.transform
        from_middle = np.minimum((np.abs(2 * shares - 1) * (len(scores) // 2) + 1e-9).astype(int), len(scores) // 2 - 1)
        chosen = scores[len(scores) // 2 + np.where(shares >= 0.5, from_middle, -1 - from_middle)]
        departures = transform.inverse(transform.forward(self.values) + self.sizes * chosen)
        # A forecast on a floor may lie outside what the transform can reach.
        return self.limits.clip(
            np.where(chosen < 0, np.minimum(departures, self.values), np.maximum(departures, self.values))
        )

    def band(self, level: float) -> Floats:
        return self.quantiles(np.array([[1 - level], [1 + level]]) / 2)

    def chance_of_missing(self, distance: float) -> Floats:
        """The probability that each value lies farther than this from its forecast."""
        scores, forward = self.bands.scores, self.bands.scatter.transform.forward
        low, high = self.values - distance, self.values + distance
        below, above = ((forward(end) - forward(self.values)) / (self.sizes + 1e-300) for end in (low, high))
        under = np.searchsorted(scores, below) * (low > self.limits.low)
        over = (len(scores) - np.searchsorted(scores, above, "right")) * (high < self.limits.high)
        return np.asarray((under + over) / len(scores))

    def matched(self, paths: Floats, random: np.random.Generator) -> Floats:
        """Paths with these distributions, in the same order at each step as the given ones (Clark et al., 2004)."""
        ranks = paths.argsort(axis=0).argsort(axis=0)
        return self.quantiles((ranks + random.random((len(paths), 1))) / len(paths))
