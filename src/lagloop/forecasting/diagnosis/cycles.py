"""Steady cycles in measured data."""

import numpy as np

from lagloop.dynamics.lines import Lines, find_lines
from lagloop.forecasting.preparation.timescales import detrended
from lagloop.support.checks import Floats, Mask


def _has_trend(values: Floats) -> bool:
    """Removing a trend that is not there would disturb clean lines, so slow changes must outweigh the leakage."""
    return bool(detrended(values).var() < 0.97 * values.var())


def steady_lines(values: Floats) -> tuple[Lines | None, float]:
    """The spectral lines, if they keep their phases into unseen data, and the share of the variance that they carry."""
    values = detrended(values) if _has_trend(values) else values
    lines = _above_drift(find_lines(values, 15), len(values))
    if not len(lines.frequencies):
        return None, 0.0
    share = min(float(np.sum(np.abs(lines.coefficients) ** 2) / 2 / (values.var() + 1e-300)), 1.0)
    cycles = lines.frequencies[0] * len(values)
    # A few slow swings line up by chance all too often, so they must be foreseen almost exactly.
    found = _foreseen_lines(lines, values, 2 * len(values) // 3, max(0.15, 0.6 * share, 0.85 if cycles < 8 else 0.0))
    if found is None and cycles > 36:  # close lines, as in a month of tides, need more of the record to be told apart
        found = _foreseen_lines(lines, values, 5 * len(values) // 6, 0.8)
    return found, share


def _above_drift(lines: Lines, length: int) -> Lines:
    return _only(lines, lines.frequencies > 3 / length)


def _only(lines: Lines, kept: Mask) -> Lines:
    return Lines(lines.frequencies[kept], lines.coefficients[kept], lines.errors[kept], lines.explained)


def _foreseen_lines(lines: Lines, values: Floats, cut: int, needed: float) -> Lines | None:
    """Those that the values before `cut` foresee, if together they foresee the `needed` share of what follows."""
    early = _above_drift(find_lines(values[:cut], 15), len(values))
    waves = (np.exp(2j * np.pi * np.outer(np.arange(cut, len(values)), early.frequencies)) * early.coefficients).real
    later = values[cut:] - values[cut:].mean()
    left = later - waves.sum(axis=1)
    if (foreseen := 1 - left.var() / (later.var() + 1e-300)) < needed:
        return None
    # A line of the noise would count as a frequency of its own, so each must also have kept its own phase.
    kept_phase = (left @ waves) > -0.3 * (waves**2).sum(axis=0)
    distances = np.abs(lines.frequencies[:, None] - early.frequencies[kept_phase]).min(axis=1, initial=1.0)
    kept = (distances * len(values) < 0.5) & (np.abs(lines.coefficients) ** 2 > 0.1 * (1 - foreseen) * values.var())
    kept[0] = True
    return _only(lines, kept)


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
