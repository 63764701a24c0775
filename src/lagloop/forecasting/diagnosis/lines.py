"""Spectral lines in measured data, and whether they are steady."""

import numpy as np

from lagloop.dynamics.lines import Lines, find_lines
from lagloop.forecasting.diagnosis.result import Evidence, tested
from lagloop.forecasting.preparation.timescales import detrended
from lagloop.support.checks import Floats, Mask

_MOST_LINES = 15
_TREND_LEAVES = 0.97  # of the variance, at most; removing a trend that is not there would disturb clean lines
_FEWEST_CYCLES = 3  # a slower line is a drift
_LEAST_FORESEEN, _OF_CLAIMED = 0.15, 0.6  # of the later variance, and of the share that the lines claim
_FEW_CYCLES, _FORESEEN_IF_FEW = 8, 0.85  # a few slow swings line up by chance all too often
_MANY_CYCLES, _FORESEEN_IF_LATE = (
    36,
    0.8,
)  # close lines, as in a month of tides, need more of the record to be told apart
_PHASE_SLIP = 0.3  # of a line's own power, that the later values may take back
_LEAST_POWER = 0.1  # of the unforeseen variance, for a line to count as a frequency of its own
_LONGEST_REPEAT = 400  # steps; over more, any frequency nearly closes


def without_trend(values: Floats) -> Floats:
    swings = detrended(values)
    return swings if swings.var() < _TREND_LEAVES * values.var() else values


def steady_lines(values: Floats) -> tuple[Lines | None, float, list[Evidence]]:
    """The lines, if they keep their phases into unseen data; their share of the variance; and the test."""
    lines = _above_drift(find_lines(values, _MOST_LINES), len(values))
    if not len(lines.frequencies):
        return None, 0.0, [_test(0.0, _LEAST_FORESEEN)]
    share = min(float(np.sum(np.abs(lines.coefficients) ** 2) / 2 / (values.var() + 1e-300)), 1.0)
    cycles = lines.frequencies[0] * len(values)
    needed = max(_LEAST_FORESEEN, _OF_CLAIMED * share, _FORESEEN_IF_FEW * (cycles < _FEW_CYCLES))
    found, foreseen = _foreseen_lines(lines, values, 2 * len(values) // 3)
    if foreseen <= needed and cycles > _MANY_CYCLES:
        late, foreseen_late = _foreseen_lines(lines, values, 5 * len(values) // 6)
        if foreseen_late > _FORESEEN_IF_LATE:
            found, foreseen, needed = late, foreseen_late, _FORESEEN_IF_LATE
    return found if foreseen > needed else None, share, [_test(foreseen, needed)]


def _test(foreseen: float, needed: float) -> Evidence:
    return tested(
        "Spectral lines keep their phase", foreseen, needed, "share of later variance that earlier lines foresee"
    )


def _above_drift(lines: Lines, length: int) -> Lines:
    return _only(lines, lines.frequencies > _FEWEST_CYCLES / length)


def _only(lines: Lines, kept: Mask) -> Lines:
    return Lines(lines.frequencies[kept], lines.coefficients[kept], lines.errors[kept], lines.explained)


def _foreseen_lines(lines: Lines, values: Floats, cut: int) -> tuple[Lines, float]:
    """Those that the values before `cut` foresee, and the share of what follows that they foresee together."""
    early = _above_drift(find_lines(values[:cut], _MOST_LINES), len(values))
    waves = (np.exp(2j * np.pi * np.outer(np.arange(cut, len(values)), early.frequencies)) * early.coefficients).real
    later = values[cut:] - values[cut:].mean()
    left = later - waves.sum(axis=1)
    foreseen = float(1 - left.var() / (later.var() + 1e-300))
    # A line of the noise would count as a frequency of its own, so each must also have kept its own phase.
    kept_phase = (left @ waves) > -_PHASE_SLIP * (waves**2).sum(axis=0)
    distances = np.abs(lines.frequencies[:, None] - early.frequencies[kept_phase]).min(axis=1, initial=1.0)
    is_strong = np.abs(lines.coefficients) ** 2 > _LEAST_POWER * (1 - foreseen) * values.var()
    kept = (distances * len(values) < 0.5) & is_strong
    kept[0] = True
    return _only(lines, kept), foreseen


def repeats(lines: Lines, base: Floats, length: int) -> bool:
    """One frequency is a cycle if the samples resolve its waveform or repeat exactly; otherwise they never close."""
    if len(base) > 1:
        return False
    tolerance = 3 * lines.errors + 0.01 / length
    multiples = lines.frequencies / base[0]
    resolved = (np.abs(multiples - np.round(multiples)) * base[0] <= tolerance + multiples * tolerance.min()).all()
    periods = np.arange(1, min(length // 3, _LONGEST_REPEAT) + 1)
    slips = np.abs(periods * base[0] - np.round(periods * base[0])) / periods
    return bool(resolved or (slips <= min(3 * lines.errors.min(), 0.05 / length) + 1e-12).any())
