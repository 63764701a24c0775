"""The data as candidates see it: recordings end to end, with spikes set aside and gaps bridged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solve_toeplitz

from lagloop.dynamics.kalman import UNBOUNDED, Filter, Noise
from lagloop.dynamics.spectra import autocorrelation
from lagloop.network.derivatives import lagged
from lagloop.network.network import Network
from lagloop.series.series import known_part
from lagloop.support.checks import Floats, Integers


@dataclass(frozen=True)
class Data:
    """`values` has NaN at gaps and spikes, `bridged` has estimates there, and `ages` counts from each recording's
    start.
    """

    values: Floats
    bridged: Floats
    ages: Integers
    centre: float
    scale: float

    def __len__(self) -> int:
        return len(self.values)

    def until(self, stop: int) -> "Data":
        return replace(self, values=self.values[:stop], bridged=self.bridged[:stop], ages=self.ages[:stop])

    def every(self, stride: int) -> "Data":
        """The values that lie a whole number of strides before the last."""
        kept = slice((len(self) - 1) % stride, None, stride)
        return replace(self, values=self.values[kept], bridged=self.bridged[kept], ages=self.ages[kept] // stride)

    def latest(self, most: int) -> Floats:
        """The end of the last recording that is at least half as long as the longest, with its gaps bridged."""
        starts, lengths = self.recordings()
        last = np.flatnonzero(2 * lengths >= lengths.max())[-1]
        return self.bridged[starts[last] :][: lengths[last]][-most:]

    def recordings(self) -> tuple[Integers, Integers]:
        """Where each starts, and its length."""
        starts = np.flatnonzero(self.ages == 0)
        return starts, np.diff(starts, append=len(self))

    def standard(self, values: Floats) -> Floats:
        return (values - self.centre) / self.scale

    def rows(self, lags: int) -> Integers:
        """The positions that can be trained on. Windows with gaps are used only if half would be lost otherwise."""
        missing = np.isnan(self.values)
        possible = np.flatnonzero((self.ages >= lags) & ~missing)
        counts = np.concatenate([[0], np.cumsum(missing)])
        gaps: Integers = counts[possible] - counts[possible - lags]
        return (
            possible[gaps == 0]
            if 2 * np.count_nonzero(gaps) <= len(possible)
            else possible[gaps <= np.quantile(gaps, 0.75)]
        )

    def windows(self, lags: int, most: int) -> tuple[Floats, Floats]:
        """Standardised inputs and targets: at most `most`, evenly spread."""
        rows = self.rows(lags)
        rows = rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
        return self.standard(lagged(self.bridged, lags)[rows - lags]), self.standard(self.values[rows])

    def stretches(self, lags: int, most: int) -> list[Floats]:
        """The latest `most` standardised values, cut between recordings and at long gaps, each with a whole first
        window.
        """
        seen = np.flatnonzero(np.isfinite(self.values))[-most:]
        broken = (np.diff(seen) > max(lags // 2, 2)) | (np.diff(seen) != np.diff(self.ages[seen]))
        spans = [(part[0], part[-1] + 1) for part in np.split(seen, 1 + np.flatnonzero(broken))]
        joined = (
            np.concatenate([self.bridged[start : start + lags], self.values[start + lags : stop]])
            for start, stop in spans
            if stop - start > 2 * lags
        )
        return list(map(self.standard, joined))


def prepare(recordings: Sequence[Floats]) -> Data:
    trimmed = [values[known_part(values)] for values in recordings]
    parts = list(map(without_spikes, trimmed))
    values, ages = np.concatenate(parts), np.concatenate([np.arange(len(part)) for part in parts])
    constant = np.nanmax(values) == np.nanmin(values)
    centre, scale = (values[0], 1.0) if constant else (np.nanmean(values), np.nanstd(values))
    return Data(values, np.concatenate([bridged(part) for part in parts]), ages, float(centre), float(scale) or 1.0)


def interpolated(values: Floats) -> Floats:
    seen = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(len(values)), seen, values[seen])


def yule_walker(covariances: Floats) -> tuple[Floats, float]:
    """The best linear window for these autocovariances, which is stable, and the share of variance that it leaves."""
    variance = covariances[0] * (1 + 1e-10) + 1e-300
    weights = solve_toeplitz(np.append(variance, covariances[1:-1]), covariances[1:])
    return weights, max(1 - float(weights @ covariances[1:] / variance), 0.0)


def best_autoregression(correlations: Floats, orders: Sequence[int]) -> tuple[Floats, float]:
    """`yule_walker` of the order that Akaike's criterion picks, from a whole series' `autocorrelation`."""
    padded = np.pad(correlations, (0, max(orders)))
    fits = [yule_walker(padded[: order + 1]) for order in orders]
    return min(fits, key=lambda fit: len(correlations) * np.log(fit[1] + 1e-300) + 2 * len(fit[0]))


def bridged(values: Floats) -> Floats:
    """Gaps filled from both sides by a linear model. Straight lines would cut through the oscillations."""
    missing, filled = np.isnan(values), interpolated(values)
    lags = min(len(values) // 5, 48)
    if not missing.any() or lags < 2 or not np.ptp(filled):
        return filled
    centre, scale = filled.mean(), filled.std()
    for _ in range(3):
        weights, _ = yule_walker(autocorrelation(filled)[: lags + 1])
        observed = (np.concatenate([filled[:lags], values[lags:]]) - centre) / scale
        run = Filter(Network(weights, activation="linear"), observed, Noise(1.0, 1e-9), UNBOUNDED)
        run.window_before(len(values))
        filled = np.where(missing, centre + scale * run.estimates, values)
    return filled


def without_spikes(values: Floats) -> Floats:
    """NaN in place of rare, lone values far from what their neighbours imply, unless they recur in step."""
    if len(values) < 30:
        return values
    padded = np.pad(interpolated(values), 2, mode="reflect", reflect_type="odd")
    kernel = np.array([1, -4, 6, -4, 1]) / 6
    misses = np.convolve(padded, kernel, "valid")
    around = sliding_window_view(np.pad(misses, 4), 9)
    spread = np.subtract(*np.quantile(padded, [0.9, 0.1]))
    spikes = np.flatnonzero(np.abs(misses) > max(12 * np.median(np.abs(misses)), 0.5 * spread))
    left = around[spikes] - np.outer(misses[spikes], np.pad(kernel, 2))
    spikes = spikes[np.abs(left).max(axis=1, initial=0.0) < 0.25 * np.abs(misses[spikes])]
    intervals = np.diff(spikes)
    in_step = (
        len(intervals) >= 2
        and np.mean(np.abs(intervals - np.median(intervals)) <= 1 + 0.1 * np.median(intervals)) > 0.7
    )
    if in_step or not spread or len(spikes) > 0.03 * len(values) + 1:
        return values
    cleaned = values.copy()
    cleaned[spikes] = np.nan
    return cleaned
