"""Whether each cycle follows from the one before, as in the return map of Lorenz (1963).

A noisy limit cycle forgets its kicks within a cycle or carries them on linearly, and so does a drifting or decaying
oscillation. Chaos sets each cycle's size and length by a curved rule, which near neighbours can find.
"""

import numpy as np
lazy from scipy.ndimage import gaussian_filter1d
lazy from scipy.signal import find_peaks, resample

from lagloop.forecasting.preparation.timescales import FLOW
from lagloop.support.checks import Floats

_SMOOTHING = 0.06  # of the period: it removes noise and leaves the peaks
_PROMINENCE = 0.25  # standard deviations
_FINE = 40  # values per cycle, to which a series is interpolated
_MOST_CYCLES = 1_500
_NEIGHBOURS = 2
_APART = 3  # cycles; nearer ones are alike under any slow drift


def cycles_of(values: Floats, period: float) -> Floats:
    """A row per cycle: the height of its peak, the depth of the trough before that, and its length."""
    if period <= FLOW:  # each value of a map is a cycle of its own
        return values[:, None]
    # Otherwise a peak's height would depend on where the samples fall, and that follows a rule of its own.
    finer = -(-_FINE // round(period))
    smooth = gaussian_filter1d(resample(values, finer * len(values)), _SMOOTHING * period * finer)
    peaks = find_peaks(smooth, prominence=_PROMINENCE * smooth.std())[0]
    if len(peaks) < 2:
        return np.zeros((0, 3))
    before, top, after = (smooth[peaks + step] for step in (-1, 0, 1))
    offsets = (before - after) / (2 * (before - 2 * top + after) - 1e-300)
    heights = top - (before - after) * offsets / 4
    return np.column_stack([heights[1:], np.minimum.reduceat(smooth, peaks)[:-1], np.diff(peaks + offsets) / finer])


def gain_over_linear(cycles: Floats) -> float:
    """The most, for any column, of a linear guess's square error that neighbours remove, leaving each cycle out."""
    cycles = cycles[-_MOST_CYCLES:]
    cycles = (cycles - cycles.mean(axis=0)) / (cycles.std(axis=0) + 1e-300)
    earlier, last, following = cycles[:-2], cycles[1:-1], cycles[2:]
    states = last if cycles.shape[1] > 1 else np.hstack([last, earlier])  # one value may not fix a map's state
    distances = ((states[:, None] - states) ** 2).sum(axis=2)
    order = np.arange(len(last))
    distances[np.abs(order[:, None] - order) < _APART] = np.inf
    nearest = np.argpartition(distances, _NEIGHBOURS)[:, :_NEIGHBOURS]
    by_neighbours = ((following[nearest].mean(axis=1) - following) ** 2).mean(axis=0)
    by_line = np.full(cycles.shape[1], np.inf)
    for inputs in ([], [last], [last, earlier]):
        basis = np.linalg.qr(np.column_stack([np.ones(len(last)), *inputs]))[0]
        misses = (following - basis @ (basis.T @ following)) / (1 - (basis**2).sum(axis=1, keepdims=True) + 1e-12)
        by_line = np.minimum(by_line, (misses**2).mean(axis=0))
    return float(np.max(1 - by_neighbours / (by_line + 1e-20)))
