"""Telling one law of growth or decay from another."""

import numpy as np

from lagloop.support.checks import Floats

_STRAIGHT = 0.9  # the share of a curve's variance that a law must explain
_FEWEST_POINTS = 5  # any law fits fewer
_CONVERGED = 1e-3  # of its first value; a gap that ends wider may only be drifting
_ROUNDING = 1e-14  # a difference between numbers near 1 stops falling below this


def _straightness(x: Floats, y: Floats) -> float:
    """The share of the variance of `y` that a straight line explains."""
    return float(np.corrcoef(x, y)[0, 1] ** 2) if np.ptp(y) else 0.0


def decay_rate(times: Floats, gaps: Floats) -> float:
    """The rate at which the gaps close, if they do so exponentially rather than as a power of time; otherwise NaN."""
    envelope = np.maximum.accumulate(np.abs(gaps)[::-1])[::-1]  # a gap that changes sign dips below its law
    resolved = envelope > _ROUNDING
    if np.count_nonzero(resolved) < _FEWEST_POINTS or envelope[-1] > _CONVERGED * envelope[0]:
        return np.nan
    times, logs = times[resolved], np.log(envelope[resolved])
    as_a_power = _straightness(np.log(times), logs)
    if _straightness(times, logs) <= max(_STRAIGHT, as_a_power):
        return np.nan
    return -float(np.polyfit(times, logs, 1)[0])


def growth_law(values: Floats, span: int, ceiling: float) -> str:
    """How positive values grow until they reach the `ceiling`: "linearly", "exponentially" or "otherwise".

    They are first averaged over `span` steps, which removes a ripple and leaves both laws as they are.
    """
    smooth = np.convolve(values, np.ones(span) / span, "valid")
    rising = smooth[np.maximum.accumulate(smooth) < ceiling]
    if len(rising) < _FEWEST_POINTS or rising[-1] <= rising[0]:
        return "otherwise"
    steps = np.arange(len(rising), dtype=float)
    fits = {"linearly": _straightness(steps, rising), "exponentially": _straightness(steps, np.log(rising))}
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] > _STRAIGHT else "otherwise"
