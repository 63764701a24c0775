"""Steady cycles in measured data."""

import numpy as np

from lagloop.dynamics.lines import Lines, find_lines
from lagloop.forecasting.timescales import detrended
from lagloop.support.checks import Floats


def _has_trend(values: Floats) -> bool:
    """Removing a trend that is not there would disturb clean lines, so slow changes must outweigh the leakage."""
    return bool(detrended(values).var() < 0.97 * values.var())


def steady_lines(values: Floats) -> Lines | None:
    """The spectral lines, if they carry much of the variance and keep their phases into unseen data."""
    values = detrended(values) if _has_trend(values) else values
    lines, cut = find_lines(values, 15), 2 * len(values) // 3
    early = find_lines(values[:cut], 15)
    fast, early_fast = lines.frequencies > 3 / len(values), early.frequencies > 3 / len(values)
    later = values[cut:] - values[cut:].mean()
    waves = (
        np.exp(2j * np.pi * np.outer(np.arange(cut, len(values)), early.frequencies[early_fast]))
        * early.coefficients[early_fast]
    ).real
    left = later - waves.sum(axis=1)
    foreseen, share = (
        1 - left.var() / (later.var() + 1e-300),
        np.sum(np.abs(lines.coefficients[fast]) ** 2) / 2 / (values.var() + 1e-300),
    )
    # A few slow swings line up by chance all too often, so they must be foreseen almost exactly.
    if not fast.any() or foreseen < max(
        0.15, 0.6 * min(share, 1.0), 0.85 * (lines.frequencies[fast][0] * len(values) < 8)
    ):
        return None
    # A line of the noise would count as a frequency of its own, so each must also have kept its own phase.
    kept_phase = (left @ waves) > -0.3 * (waves**2).sum(axis=0)
    distances = np.abs(lines.frequencies[:, None] - early.frequencies[early_fast][kept_phase]).min(axis=1, initial=1.0)
    kept = (
        fast & (distances * len(values) < 0.5) & (np.abs(lines.coefficients) ** 2 > 0.1 * (1 - foreseen) * values.var())
    )
    kept[fast.argmax()] = True
    return Lines(lines.frequencies[kept], lines.coefficients[kept], lines.errors[kept], lines.explained)


def repeats(lines: Lines, base: Floats, length: int) -> bool:
    """One frequency is a cycle if the samples resolve its waveform or repeat exactly; otherwise they never close."""
    if len(base) > 1:
        return False
    tolerance = 3 * lines.errors + 0.01 / length
    multiples = lines.frequencies / base[0]
    resolved = (np.abs(multiples - np.round(multiples)) * base[0] <= tolerance + multiples * tolerance.min()).all()
    periods = np.arange(1, min(length // 3, 400) + 1)
    return bool(
        resolved
        or (
            np.abs(periods * base[0] - np.round(periods * base[0])) / periods
            <= min(3 * lines.errors.min(), 0.05 / length) + 1e-12
        ).any()
    )
