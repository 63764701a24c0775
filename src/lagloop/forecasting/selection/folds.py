"""Where the data are cut, and from where the held-out part is forecast."""

from collections.abc import Sequence

import numpy as np

from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.support.checks import Floats, Integers

_MOST_HELD_OUT = 20_000
_GOLDEN = 0.618  # staggers the origins, since an even stride could fall in step with a cycle
_SETTLED = 12  # values before an origin, of which most must be known: just after a long gap, any forecast is poor


class Folds:
    """Forecast origins in the later part of the data. Fold k is fitted to what precedes `cuts[k]`.

    The cuts lie at these `shares` of the known values, and every origin has `reach` values of its recording before it.
    """

    def __init__(self, data: Data, shares: Sequence[float], origins: int, reach: int) -> None:
        self.data = data
        is_known = np.isfinite(data.table).any(axis=1)
        known = np.flatnonzero(is_known)
        usable = np.flatnonzero((data.ages >= reach) & is_known)
        earliest = max(int(known[-_MOST_HELD_OUT:][0]), int(usable[0]) + 2)
        if reach > len(data) // 4:  # half of the rows that so long a window leaves are kept for fitting
            earliest = max(earliest, int(usable[len(usable) // 2]))
        cuts = (int(known[int(share * len(known))]) for share in shares)
        self.cuts = sorted({min(max(cut, earliest), int(usable[-1])) for cut in cuts})
        usable = usable[usable >= self.cuts[0]]
        self.held_out = len(usable)
        counts = np.cumsum(is_known)
        is_settled = 2 * (counts[usable] - counts[np.maximum(usable - _SETTLED, 0)]) > np.minimum(usable, _SETTLED)
        usable = usable[is_settled] if is_settled.any() else usable
        if len(usable) > origins:
            places = np.arange(origins) + np.arange(origins) * _GOLDEN % 1
            usable = usable[np.unique((places * len(usable) / origins).astype(int))]
        self.origins: Integers = usable
        self.by_fold: list[Integers] = np.split(usable, np.searchsorted(usable, self.cuts[1:]))
        self.reach = int(data.ages[usable].min())  # the longest window that every origin can fill

    def truth(self, steps: int) -> Floats:
        """What followed each origin, as (origins, steps, channels), with NaN past the end of its recording."""
        ages = self.data.ages
        inside = np.minimum(self.origins[:, None] + np.arange(steps), len(ages) - 1)
        is_within = ages[inside] - ages[self.origins, None] == np.arange(steps)
        return np.where(is_within[..., None], self.data.table[inside], np.nan)

    def paths_from(self, fit: Member, origins: Integers, steps: int) -> Floats:
        """Each forecast sees only what precedes it in its own recording."""
        paths = [np.empty((0, steps, len(fit.channels)))]
        for recording, past in zip(self.data.recordings, self.data.pasts):
            own = origins[(origins >= recording.start) & (origins < recording.stop)]
            if len(own):
                paths.append(fit.paths(past, own - recording.start, steps))
        return np.vstack(paths)

    def paths(self, fits: Sequence[Member], steps: int) -> Floats:
        """Forecasts from all origins, each by its own fold's fit."""
        return np.vstack([self.paths_from(fit, origins, steps) for fit, origins in zip(fits, self.by_fold)])
