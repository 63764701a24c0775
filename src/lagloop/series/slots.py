"""Series that leave out some times of every week, such as nights or Sundays. Times are wall-clock nanoseconds."""

import numpy as np

from lagloop.support.checks import Integers

_DAY = 86_400 * 10**9
WEEK = 7 * _DAY
_MONDAY = -3 * _DAY - 15_000 * WEEK  # one long before any series, so that counts are positive
_SHORTEST_STEP = 60 * 10**9
_FEWEST_DAYS, _FEWEST_WEEKS = 4, 4  # to show which hours, and which days or odd hours, never occur
_LEAST_FILLED = 0.7  # of the slots; with more gaps, one could stay empty by chance
_MOST_USED = 0.93  # of the week; an hour that is lacking each day may as well be a gap


def used(times: Integers) -> Integers | None:
    """The times of the week that these increasing ones use, if they keep to some that leave a real part out."""
    gaps = np.diff(times)
    step = int(np.sort(gaps[:1_000])[len(gaps[:1_000]) // 4]) if len(gaps) else 0
    span = int(times[-1]) - int(times[0])  # some centuries overflow 64 bits
    if step < _SHORTEST_STEP or _DAY % step or span < _FEWEST_DAYS * _DAY - _DAY:
        return None
    if len(times) > _MOST_USED * span / step or (gaps % step).any():
        return None
    in_week, weeks = np.unique((times + 3 * _DAY) % WEEK), (span + _DAY) / WEEK
    if weeks < _FEWEST_WEEKS - 0.5:
        seen = np.unique(in_week // _DAY)
        days = seen if weeks >= 2 or (weeks >= 1 and seen.tolist() == [0, 1, 2, 3, 4]) else np.arange(7)
        in_week = (days[:, None] * _DAY + np.unique(in_week % _DAY)).ravel()
    is_partial = len(in_week) <= _MOST_USED * WEEK / step
    is_filled = len(times) >= _LEAST_FILLED * (np.ptp(counts_of(in_week, times[[0, -1]])) + 1)
    return in_week if is_partial and is_filled else None


def counts_of(slots: Integers, times: Integers) -> Integers:
    weeks, in_week = np.divmod(times // 1_000 - _MONDAY // 1_000, WEEK // 1_000)
    places = np.minimum(np.searchsorted(slots // 1_000, in_week), len(slots) - 1)
    return np.where(slots[places] // 1_000 == in_week, weeks * len(slots) + places, -1)


def times_of(slots: Integers, counts: Integers) -> np.ndarray:
    weeks, places = np.divmod(counts, len(slots))
    return np.asarray(_MONDAY // 1_000 + weeks * (WEEK // 1_000) + slots[places] // 1_000).astype("datetime64[us]")


def per_day(slots: Integers) -> float | None:
    """If every day that has any has as many."""
    counts = set(np.unique(slots // _DAY, return_counts=True)[1].tolist())
    return float(counts.pop()) if len(counts) == 1 else None
