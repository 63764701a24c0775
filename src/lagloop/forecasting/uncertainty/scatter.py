"""How the size of errors depends on the level of the series and on how rough it has lately been."""

from typing import NamedTuple

import numpy as np

from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.support.checks import Floats

_LEVEL_SHARES = (0.0, 0.3, 0.6, 0.85, 0.97)
_CLEAR_GAIN = 4.0  # in log-likelihood, for errors to be taken to grow with the level
_MEMORY = 25.0  # steps: enough errors for a steady estimate, and few enough to follow a change
_RECENT_SHARE = 0.9  # of the variance that follows the recent errors
_FEWEST_ERRORS = 30  # fewer can all be small by chance
_MOST_SQUARE = 25.0  # times the usual one, so that a single error cannot set the band


class Scatter(NamedTuple):
    """Errors are measured after the `transform`. A `share` of their size is in proportion to the height above `floor`.

    That factor is 1 at the `usual` level. `roughness` is the usual mean square of one-step errors over the factor, or
    0 if recent errors do not count.
    """

    transform: Transform = IDENTITY
    floor: float = 0.0
    usual: float = 1.0
    share: float = 0.0
    roughness: float = 0.0

    def by_level(self, levels: Floats) -> Floats:
        """For transformed values."""
        return 1 - self.share + self.share * np.maximum(levels - self.floor, 0.0) / (self.usual - self.floor)

    def misses(self, values: Floats, forecasts: Floats) -> Floats:
        """How far values lie above their forecasts, on the scale where that is the same at any level."""
        levels = self.transform.forward(forecasts)
        return (self.transform.forward(values) - levels) / self.by_level(levels)

    def by_recent(self, misses: Floats) -> Floats:
        """The factor for a forecast from each position, and from the end, given the one-step `misses` before it.

        It is an exponentially weighted mean square, drawn towards the usual one, as in GARCH (Bollerslev, 1986).
        """
        if not self.roughness:
            return np.ones(len(misses) + 1)
        excess = np.nan_to_num(np.minimum(misses**2, _MOST_SQUARE * self.roughness) / self.roughness - 1)
        fading = np.exp(-np.arange(int(8 * _MEMORY)) / _MEMORY)
        recent = np.convolve(excess, fading / fading.sum())[: len(misses)]
        return np.asarray(np.sqrt(1 + _RECENT_SHARE * np.append(0.0, recent)))


def fit_scatter(transform: Transform, low: float, fitted: tuple[Floats, Floats, Floats], settled: int) -> Scatter:
    """From values with their one-step predictions and variances, since those errors are many and nearly independent.

    Errors can shrink only towards a real floor: the series' `low` limit, or else zero. The roughness is that from
    position `settled` on, since early errors come from windows that were not yet full.
    """
    values, predictions, variances = fitted
    usable = np.isfinite(values + predictions + variances)
    levels = transform.forward(values[usable])
    if not usable.any() or levels.mean() <= levels.min():
        return Scatter(transform)
    floor = float(transform.forward(low if np.isfinite(low) else 0.0))
    has_floor = transform.power > 0 and floor <= levels.min()

    def sizes(scatter: Scatter) -> Floats:
        return np.abs(scatter.misses(values[usable], predictions[usable])) / np.sqrt(variances[usable])

    def log_likelihood(scatter: Scatter) -> float:
        """Of Laplace errors, which a few large ones do not sway."""
        factors = scatter.by_level(transform.forward(predictions[usable]))
        penalty = _CLEAR_GAIN * bool(scatter.share)
        return float(-len(levels) * np.log(sizes(scatter).mean() + 1e-300) - np.log(factors).sum() - penalty)

    shares = _LEVEL_SHARES if has_floor else (0.0,)
    options = (Scatter(transform, min(floor, levels.min()), float(levels.mean()), share) for share in shares)
    best = max(options, key=log_likelihood)
    later = sizes(best)[-max(int(usable[max(settled, 0) :].sum()), _FEWEST_ERRORS) :]
    # Later values may all be foreseen, as when nothing was sold, without the series being exact.
    return best._replace(roughness=float(np.mean((later if later.any() else sizes(best)) ** 2)))
