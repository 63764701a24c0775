"""The trust horizon: for how many steps a whole forecast stays close."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, owens_t

from lagloop.forecasting.selection.losses import tested_leads
from lagloop.forecasting.uncertainty.bands import Distribution
from lagloop.support.checks import Floats, Mask

_OWN_EVIDENCE = 0.35  # the weight of a series' own few failures against the usual spread
_MOST_BELOW_USUAL = 8.0
_MOST_BEYOND_HELD_OUT = 10  # times the held-out horizon, since members can agree and all be wrong


@dataclass(frozen=True)
class Crossings:
    """For errors that are a random process, with the correlation `persistence` from each lead to the next.

    The chance that a forecast has held is exp(-n), for the expected number n of times that its error has crossed the
    tolerance (Rice, 1945). For Gaussian pairs, the chance of one crossing is Owen's T function.
    """

    persistence: Floats

    def horizon(self, forecast: Distribution, spread: Floats, level: float, tolerance: float, scale: float) -> int:
        outside = forecast.chance_of_missing(tolerance * scale)
        persistence = self.persistence[np.minimum(np.arange(len(outside)), len(self.persistence) - 1)]
        before = np.append(0.0, outside[:-1])
        threshold = -ndtri(np.minimum(outside, before) / 2)
        by_chance = 4 * owens_t(threshold, np.sqrt((1 - persistence) / (1 + persistence)))
        holding = np.cumprod(1 - np.minimum(np.maximum(outside - before, 0.0) + by_chance, 1.0))
        return int(np.count_nonzero(holding >= level))


@dataclass(frozen=True)
class Survival:
    """From how long held-out forecasts lasted. `errors` and `spreads` are (origins, leads), in standard deviations.

    With the members' `spreads`, an easy start is told from a hard one. Nine in ten usually hold until that is
    `usual_spread` of the tolerance. `growth` is as for the bands.
    """

    errors: Floats
    spreads: Floats | None
    growth: float
    usual_spread: float

    def horizon(self, forecast: Distribution, spread: Floats, level: float, tolerance: float, scale: float) -> int:
        leads, failed = _failures(self.errors, tolerance)
        lead = _survival_limit(leads + 1.0 - failed, failed, level)
        if failed.mean() <= 1 - level:  # held-out data ran out first, so go by how the errors were growing
            worst = max(np.quantile(np.nanmax(np.abs(self.errors), axis=1), level), 1e-9 * tolerance)
            lead = max(lead, tested_leads(self.errors) * (tolerance / worst) ** (1 / max(self.growth, 1.0)))
        if self.spreads is None or not spread.any():
            return int(min(lead, len(spread)))
        usual = self.usual_spread * tolerance * np.sqrt((1 - level) / 0.1)
        measured = _survival_limit(self.spreads[np.arange(len(leads)), leads], failed, level)
        limit = usual * (np.clip(measured, usual / _MOST_BELOW_USUAL, tolerance) / usual) ** _OWN_EVIDENCE
        return int(min(float(np.searchsorted(spread, limit * scale)), _MOST_BEYOND_HELD_OUT * lead))


def _failures(errors: Floats, tolerance: float) -> tuple[np.ndarray, Mask]:
    """Per origin, the last lead seen within the tolerance or the first beyond it, and which of the two it is."""
    beyond = np.abs(errors) > tolerance
    last = errors.shape[1] - 1 - np.isfinite(errors)[:, ::-1].argmax(axis=1)
    return np.where(beyond.any(axis=1), beyond.argmax(axis=1), last), np.asarray(beyond.any(axis=1))


def _survival_limit(reached: Floats, failed: Mask, level: float) -> float:
    """The value that a share `level` of forecasts pass, counting those cut short as far as seen (Kaplan and Meier)."""
    order = np.lexsort((~failed, reached))
    surviving = np.cumprod(1 - failed[order] / np.arange(len(order) + 1, 1, -1)) * len(order) / (len(order) + 1)
    over = np.flatnonzero((surviving < level) & failed[order])
    return float(reached[order][over[0]] if len(over) else reached.max() + 1e-9)
