"""Intervals and the trust horizon, both from held-out closed-loop errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lagloop.forecasting.validation import mean_squares
from lagloop.support.checks import Floats

_USUAL_SPREAD = 0.2  # of the tolerance: nine in ten forecasts of chaos hold until the members have parted this far


def spread_of(paths: Floats, centre: Floats, weights: Floats) -> Floats:
    """The members' disagreement so far, lead by lead."""
    even = np.sqrt(weights) / np.sqrt(weights).sum()  # a dominant member would agree only with itself
    return np.maximum.accumulate(np.sqrt(np.tensordot(even, (paths - centre) ** 2, 1)), axis=-1)


def rising(values: Floats) -> Floats:
    """The closest non-decreasing sequence, by pooling adjacent violators.

    SciPy has this in `optimize`, whose import takes longer than a small fit.
    """
    sums, counts = [], []
    for value in values.tolist():
        sums.append(value)
        counts.append(1)
        while len(sums) > 1 and sums[-2] * counts[-1] > sums[-1] * counts[-2]:
            sums[-2:], counts[-2:] = [sums[-2] + sums[-1]], [counts[-2] + counts[-1]]
    return np.repeat(np.divide(sums, counts), counts)


def _failures(errors: Floats, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Per origin, the last lead seen within the tolerance or the first beyond it, and which of the two it is."""
    beyond = np.abs(errors) > tolerance
    last = errors.shape[1] - 1 - np.isfinite(errors)[:, ::-1].argmax(axis=1)
    return np.where(beyond.any(axis=1), beyond.argmax(axis=1), last), np.asarray(beyond.any(axis=1))


def _survival_limit(reached: Floats, failed: np.ndarray, level: float) -> float:
    """The value below which a share `level` of forecasts survive, by Kaplan and Meier; those cut short count as far
    as seen.
    """
    order = np.lexsort((~failed, reached))
    surviving = np.cumprod(1 - failed[order] / np.arange(len(order) + 1, 1, -1)) * len(order) / (len(order) + 1)
    over = np.flatnonzero((surviving < level) & failed[order])
    return float(reached[order][over[0]] if len(over) else reached.max() + 1e-9)


@dataclass(frozen=True)
class Calibration:
    """Held-out errors and spreads, (origins, leads), in standard deviations of the series.

    `held_out` counts the values that they cover. `wanders` says that errors have no ceiling, as with a trend. Spreads
    are kept only for deterministic series, where they tell an easy start from a hard one.
    """

    errors: Floats
    spreads: Floats | None
    held_out: int
    wanders: bool

    @cached_property
    def typical(self) -> Floats:
        return np.sqrt(rising(mean_squares(self.errors)))

    @cached_property
    def _scores(self) -> Floats:
        scores = np.abs(self.errors[:, : len(self.typical)]) / (self.typical + 1e-300)
        return np.sort(scores[np.isfinite(scores)])

    @cached_property
    def _growth(self) -> tuple[float, Floats]:
        """The power of the lead with which errors go on growing, and the allowance for having measured few of them."""
        leads = len(self.typical)
        power = np.log2((self.typical[-1] + 1e-300) / (self.typical[(leads - 1) // 2] + 1e-300))
        # Errors that build up over h steps overlap, so the held-out stretch holds few independent ones.
        memory = np.minimum(np.arange(1, leads + 1), (self.typical / (self.typical[0] + 1e-100)) ** 2)
        return float(np.clip(power, 0.5, 1.5)), np.maximum.accumulate(1 + 2 * (memory + 1) / self.held_out)

    def half_widths(self, departures: Floats, level: float) -> Floats:
        """For a forecast that lies `departures` standard deviations from the series' mean."""
        steps, (power, allowance) = len(departures), self._growth
        sizes = (self.typical * np.minimum(allowance, 1.6))[:steps]
        if steps > len(sizes):
            leads = np.arange(1, steps + 1)
            # A forecast that has lost track misses by the series' own scatter plus its own.
            ceiling = (
                np.inf
                if self.wanders
                else np.sqrt(1 + np.max(np.cumsum(departures**2)[len(sizes) :] / leads[len(sizes) :]))
            )
            sizes = np.append(
                sizes, np.minimum(sizes[-1] * (leads[len(sizes) :] / len(sizes)) ** power, max(ceiling, sizes[-1]))
            )
        return np.asarray(sizes * self._scores[min(int(level * len(self._scores)), len(self._scores) - 1)])

    @cached_property
    def _known_limits(self) -> dict[tuple[float, float], tuple[float, float]]:
        return {}

    def _limits(self, level: float, tolerance: float) -> tuple[float, float]:
        """The lead, and the members' spread, up to which a share `level` of held-out forecasts held."""
        leads, failed = _failures(self.errors, tolerance)
        lead = _survival_limit(leads + 1.0 - failed, failed, level)
        if failed.mean() <= 1 - level:  # held-out data ran out first, so go by how the errors were growing
            worst = np.quantile(np.nanmax(np.abs(self.errors), axis=1), level)
            lead = max(
                lead, len(self.typical) * (tolerance / max(worst, 1e-9 * tolerance)) ** (1 / max(self._growth[0], 1.0))
            )
        if self.spreads is None:
            return lead, np.inf
        measured = _survival_limit(self.spreads[np.arange(len(leads)), leads], failed, level)
        # The held-out stretch holds few independent failures, so their evidence is pooled with the usual value.
        usual = _USUAL_SPREAD * tolerance * np.sqrt((1 - level) / 0.1)
        return lead, np.clip(measured, usual / 8, tolerance) ** 0.35 * usual**0.65

    def horizon(self, steps: int, spread: Floats | None, level: float, tolerance: float) -> int:
        if (level, tolerance) not in self._known_limits:
            self._known_limits[level, tolerance] = self._limits(level, tolerance)
        lead, limit = self._known_limits[level, tolerance]
        if spread is None:
            return int(min(lead, steps))
        return int(min(float(np.searchsorted(spread, limit)), 10 * lead))  # members can agree and all be wrong
