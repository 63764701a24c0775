"""The correlation dimension of a series (Grassberger and Procaccia)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lagloop.dynamics.spectra import autocorrelation
from lagloop.kernels.pairs import count_pairs
from lagloop.support.checks import Floats, finite_array, finite_series, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.threads import map_threads

_PAIR_BUDGET = 60_000_000
_FEWEST_PAIRS = 500
_PER_OCTAVE = 2
_PLATEAU = 2 * _PER_OCTAVE  # a plateau spans a factor of four in radius, and three embeddings
_FLATNESS = 0.1


class CorrelationDimension(Record):
    """An estimate of the correlation dimension.

    Attributes
    ----------
    value, error
        The slope on the plateau and its spread there, or None if there is no plateau.
    status
        "ok", or "no plateau": the slope does not settle over radii and embeddings, as with noise or too few points.
    by_embedding
        The slope at the smallest usable radii in 1, 2, ... dimensions. For noise it keeps rising.
    radii, sums
        The correlation sums behind the estimate, a row per embedding.
    """

    value: float | None
    error: float | None
    status: str
    by_embedding: Floats
    radii: Floats
    sums: Floats


def _pair_counts(points: Floats, radii: Floats, theiler: int, budget: float) -> tuple[Floats, float]:
    """Cumulative counts per embedding and radius, and the number of pairs that they are out of."""
    times = np.argsort(points[:, 0], kind="stable")
    points = np.ascontiguousarray(points[times])
    work = float((np.searchsorted(points[:, 0], points[:, 0] + radii[-1]) - np.arange(len(points))).sum())
    centres = np.arange(0, len(points), int(work // budget) + 1)

    def count(share: np.ndarray) -> np.ndarray:
        counts = np.zeros((points.shape[1], len(radii)), dtype=np.int64)
        count_pairs(points, times, share, theiler, radii, counts)
        return counts

    counts = np.sum(map_threads(count, np.array_split(centres, int(min(work, budget) // 5_000_000) + 1)), axis=0)
    apart = len(points) - theiler
    return counts.cumsum(axis=1), apart * (apart - 1) / 2 * len(centres) / len(points)


def correlation_sum(points: ArrayLike, radii: ArrayLike, *, theiler: int = 0) -> Floats:
    """The share of pairs of distinct points that are closer than each radius, in the maximum norm.

    `points` has a row per point, or is one value per point. Pairs at most `theiler` rows apart are left out.

    Examples
    --------
    >>> correlation_sum([0, 1, 3], [1.5, 2.5]).round(4)
    array([0.3333, 0.6667])
    """
    rows, wanted = np.atleast_1d(finite_array(points, "points")), finite_array(radii, "radii")
    if rows.ndim > 2 or len(rows) < whole_number(theiler, "theiler") + 2 or not rows.size or not wanted.size:
        raise InputError(f"Expected some radii and at least {theiler + 2} points, as rows.")
    distinct, positions = np.unique(wanted, return_inverse=True)
    counts, pairs = _pair_counts(rows.reshape(len(rows), -1), distinct, int(theiler), 1e18)
    return np.asarray(counts[-1][positions] / pairs)


def correlation_dimension(
    series: ArrayLike, *, embedding: int = 8, delay: int | None = None, theiler: int | None = None
) -> CorrelationDimension:
    """The correlation dimension of the attractor behind a series.

    The slope of the log correlation sum against the log radius must be level, to 10%, over a factor of four in radius
    and over three embeddings. Long series are counted from an even sample of centres, against all points.

    Parameters
    ----------
    embedding
        The highest embedding dimension to estimate in. Two more are counted, to see that the slope stops rising.
    delay
        Steps between coordinates; by default where the autocorrelation first falls to 1/2.
    theiler
        Pairs at most this many steps apart are left out; by default ten delays.

    Examples
    --------
    >>> round(correlation_dimension(np.sin(0.7 * np.arange(5000))).value, 1)
    1.0
    """
    values = finite_series(series, 200)
    depth = whole_number(embedding, "embedding", 1, 30) + 2
    if delay is None:
        delay = int(np.clip(np.argmax(autocorrelation(values) <= 0.5), 1, max(len(values) // (4 * depth + 40), 1)))
    delay = whole_number(delay, "delay", 1)
    span = (depth - 1) * delay + 1
    theiler = 10 * delay if theiler is None else whole_number(theiler, "theiler")
    points = sliding_window_view(finite_series(values, span + theiler + 100), span)[:, ::delay]
    radii = (values.std() or 1.0) * 2.0 ** (np.arange(-16 * _PER_OCTAVE, 0) / _PER_OCTAVE)
    counts, pairs = _pair_counts(points, radii, theiler, _PAIR_BUDGET)
    coinciding = counts[-1, 0]
    if coinciding >= 0.9 * counts[-1, -4 * _PER_OCTAVE] and coinciding > 5 * len(points):  # a finite set of points
        return CorrelationDimension(0.0, 0.0, "ok", np.zeros(depth - 2), radii, counts / pairs)

    # Below the step of rounded data, pairs coincide and the slope means nothing.
    usable = (counts >= _FEWEST_PAIRS) & (radii > 3 * np.diff(np.unique(values)).min(initial=np.inf))
    logs = np.log2(np.where(usable, counts, np.nan))
    slopes = logs[:, _PER_OCTAVE:] - logs[:, :-_PER_OCTAVE]
    finest = slopes[np.arange(depth), np.isfinite(slopes).argmax(axis=1)][:-2]
    patches = sliding_window_view(slopes, (3, _PLATEAU - _PER_OCTAVE + 1))
    level = patches.mean(axis=(2, 3))
    flat = (np.ptp(patches, axis=(2, 3)) <= _FLATNESS * level) & (level < np.arange(1, depth - 1)[:, None] + 0.1)
    if not flat.any():
        return CorrelationDimension(None, None, "no plateau", finest, radii, counts / pairs)
    on_plateau = patches[flat]
    return CorrelationDimension(
        float(np.median(level[flat])), float(on_plateau.std()), "ok", finest, radii, counts / pairs
    )
