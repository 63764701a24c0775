"""The data as candidates see it: screened recordings, end to end."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.pilot import best_stretch, bridged
from lagloop.forecasting.preparation.timescales import LONGEST_STRETCH, Timescales, timescales
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.network.derivatives import lagged
from lagloop.support.checks import Floats, Integers

Derived = TypeVar("Derived")

_LEAST_GAPPY = 0.75  # the share of windows that is kept when most have gaps
_SAME_SEASON = 0.05  # relative distance within which a measured season is a known one


@dataclass(frozen=True, eq=False)
class Data:
    """`values` have NaN at gaps and outliers, and `ages` count from each recording's start.

    All else is derived from these values alone, so the data `until` a fold's cut know nothing of what follows it.
    `centre` and `scale` are only units.
    """

    values: Floats
    ages: Integers
    centre: float
    scale: float
    periods: Periods = Periods()
    transform: Transform = IDENTITY  # that these values have been through
    _known: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _locks: dict[Hashable, threading.Lock] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.values)

    def derived(self, key: Hashable, compute: Callable[[], Derived]) -> Derived:
        """Remember something that depends on these data and the `key` alone, for candidates to share."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = compute()
        found: Derived = self._known[key]
        return found

    def until(self, stop: int) -> "Data":
        return self.derived(("until", stop), lambda: replace(self, values=self.values[:stop], ages=self.ages[:stop]))

    def every(self, stride: int) -> "Data":
        """The values that lie a whole number of strides before the last."""
        kept = slice((len(self) - 1) % stride, None, stride)
        seasons, lines = (tuple(one / stride for one in lengths if one > 2 * stride) for lengths in self.periods[:2])
        periods = self.periods._replace(seasons=seasons, lines=lines)
        coarse = replace(self, values=self.values[kept], ages=self.ages[kept] // stride, periods=periods)
        return self if stride == 1 else self.derived(("every", stride), lambda: coarse)

    def through(self, transform: Transform) -> "Data":
        if transform == self.transform:
            return self
        return self.derived(
            transform, lambda: data_of(transform.forward(self.values), self.ages, self.periods, transform)
        )

    def in_units(self, centre: float, scale: float) -> "Data":
        other = replace(self, centre=centre, scale=scale)
        other.derived("bridged", lambda: self.bridged)
        return other

    @property
    def recordings(self) -> list[slice]:
        starts = self.derived("starts", lambda: np.flatnonzero(np.diff(self.ages, prepend=np.inf) < 0).tolist())
        return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(self)])]

    @property
    def bridged(self) -> Floats:
        """The values with estimates at the gaps."""
        return self.derived(
            "bridged", lambda: np.concatenate([bridged(self.values[one], self.periods) for one in self.recordings])
        )

    @property
    def main_recording(self) -> slice:
        """The last that is at least half as long as any."""
        lengths = np.array([one.stop - one.start for one in self.recordings])
        return self.recordings[int(np.flatnonzero(2 * lengths >= lengths.max())[-1])]

    def latest(self, most: int = LONGEST_STRETCH) -> Floats:
        """The standardised end of the main recording's best stretch, with its short gaps bridged."""
        main = self.main_recording
        stretch = self.derived("stretch", lambda: best_stretch(self.values[main]))
        return self.standard(self.bridged[main][stretch][-most:])

    @property
    def scales(self) -> Timescales:
        return self.derived("scales", lambda: timescales(self.latest()))

    @property
    def measured_seasons(self) -> tuple[float, ...]:
        """Those that the values suggest, and that are not a known season or a multiple of one."""
        ratios = np.divide.outer(self.scales.seasons, self.periods.seasons)
        is_known = (np.abs(ratios / np.maximum(np.rint(ratios), 1) - 1) < _SAME_SEASON).any(axis=1)
        return tuple(np.array(self.scales.seasons)[~is_known].tolist())

    def standard(self, values: Floats) -> Floats:
        return (values - self.centre) / self.scale

    def gaps_in_windows(self, lags: int) -> tuple[Integers, Integers]:
        """The positions of known values that follow a window in their own recording, and the gaps in each window."""
        missing = np.isnan(self.values)
        possible = np.flatnonzero((self.ages >= lags) & ~missing)
        counts = np.concatenate([[0], np.cumsum(missing)])
        return possible, counts[possible] - counts[possible - lags]

    def rows(self, lags: int) -> Integers:
        """The positions that can be trained on. Windows with gaps are used only if half would be lost otherwise."""
        possible, gaps = self.gaps_in_windows(lags)
        allowed = 0 if 2 * np.count_nonzero(gaps) <= len(possible) else np.quantile(gaps, _LEAST_GAPPY)
        return possible[gaps <= allowed]

    def windows(self, lags: int, most: int) -> tuple[Floats, Floats]:
        """Standardised inputs and targets: at most `most`, evenly spread."""
        rows = self.rows(lags)
        rows = rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
        return self.standard(lagged(self.bridged, lags)[rows - lags]), self.standard(self.values[rows])

    def stretches(self, lags: int, most: int) -> list[Floats]:
        """The latest `most` standardised values, cut between recordings and at long gaps, with whole first windows."""
        seen = np.flatnonzero(np.isfinite(self.values))[-most:]
        broken = (np.diff(seen) > max(lags // 2, 2)) | (np.diff(seen) != np.diff(self.ages[seen]))
        spans = [(part[0], part[-1] + 1) for part in np.split(seen, 1 + np.flatnonzero(broken))]
        joined = (
            np.concatenate([self.bridged[start : start + lags], self.values[start + lags : stop]])
            for start, stop in spans
            if stop - start > 2 * lags
        )
        return list(map(self.standard, joined))


def data_of(values: Floats, ages: Integers, periods: Periods, transform: Transform = IDENTITY) -> Data:
    constant = np.nanmax(values) == np.nanmin(values)
    centre, scale = (np.nanmax(values), 1.0) if constant else (np.nanmean(values), np.nanstd(values))
    return Data(values, ages, float(centre), float(scale) or 1.0, periods, transform)
