"""The data as candidates see it: screened recordings, end to end."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lagloop.forecasting.preparation.past import NO_DRIVE, Drive, Past
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.pilot import best_stretch, bridged
from lagloop.forecasting.preparation.summaries import Summaries
from lagloop.forecasting.preparation.timescales import LONGEST_STRETCH, Timescales, timescales
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.network.network import Network
from lagloop.network.window import Window
from lagloop.support.checks import Floats, Integers
from lagloop.support.memo import Memo

_LEAST_GAPPY = 0.75  # the share of windows that is kept when most have gaps
_BRIDGED_BY_INPUTS = 200  # steps of a gap that a driven network can run through
_SAME_SEASON = 0.05  # relative distance within which a measured season is a known one


@dataclass(frozen=True, eq=False)
class Data(Memo):
    """`values` have NaN at gaps and outliers, and `ages` count from each recording's start.

    With several channels, `values` are (time, channels), and `centre` and `scale`, which are only units, have an entry
    for each. With inputs, each recording has one of the `drives`, and each input one of the `delays`: the steps before
    it acts, or None if only its present value counts.

    All else is derived from these alone, so the data `until` a fold's cut know no value that follows it.
    """

    values: Floats
    ages: Integers
    centre: Any
    scale: Any
    periods: Periods = Periods()
    transform: Transform = IDENTITY  # that these values have been through
    drives: tuple[Drive, ...] = ()
    delays: tuple[int | None, ...] = ()
    repeat: int = 0  # the steps after which both inputs and values repeat, if they do

    def __len__(self) -> int:
        return len(self.values)

    @property
    def table(self) -> Floats:
        return self.values.reshape(len(self), -1)

    @property
    def channels(self) -> int:
        return int(self.table.shape[1])

    @property
    def is_plain(self) -> bool:
        return self.channels == 1 and not self.drives

    def window(self, lags: int, input_lags: int = 1) -> Window:
        return Window(lags, self.channels, len(self.delays), input_lags if self.delays else 0)

    def channel(self, index: int) -> Data:
        if self.channels == 1:
            return self
        own: dict[str, Any] = {"centre": float(self.centre[index]), "scale": float(self.scale[index])}
        return self.derived(("channel", index), lambda: replace(self, values=self.values[:, index].copy(), **own))

    def until(self, stop: int) -> Data:
        return self.derived(("until", stop), lambda: replace(self, values=self.values[:stop], ages=self.ages[:stop]))

    def summarised(self, summaries: Summaries) -> Data:
        """With these as the inputs."""

        def summarise() -> Data:
            drives = tuple(drive.summarised(summaries) for drive in self.drives)
            other = replace(self, drives=drives, delays=(None,) * len(summaries.sources))
            other.derived("bridged", lambda: self.bridged)
            return other

        return self.derived(summaries.key, summarise)

    def every(self, stride: int) -> Data:
        """The values that lie a whole number of strides before the last, without any inputs."""
        kept = slice((len(self) - 1) % stride, None, stride)
        seasons, lines = (tuple(one / stride for one in lengths if one > 2 * stride) for lengths in self.periods[:2])
        periods = self.periods._replace(seasons=seasons, lines=lines)
        coarse = Data(self.values[kept], self.ages[kept] // stride, self.centre, self.scale, periods, self.transform)
        return self if stride == 1 else self.derived(("every", stride), lambda: coarse)

    def through(self, transform: Transform) -> Data:
        if transform == self.transform:
            return self
        return self.derived(transform, lambda: self._with(transform.forward(self.values), transform=transform))

    def less(self, effect: Network) -> Data:
        """What is left of one channel once the effect of its inputs is taken away."""
        effects = [past.drive.effect(effect, np.arange(len(past))) for past in self.pasts]
        return self._with(self.values - np.concatenate(effects), drives=(), delays=())

    def _with(self, values: Floats, **changes: Any) -> Data:
        centre, scale = _units(values)
        return replace(self, values=values, centre=centre, scale=scale, **changes)

    def in_units(self, centre: Any, scale: Any) -> Data:
        other = replace(self, centre=centre, scale=scale)
        other.derived("bridged", lambda: self.bridged)
        return other

    @property
    def recordings(self) -> list[slice]:
        starts = self.derived("starts", lambda: np.flatnonzero(np.diff(self.ages, prepend=np.inf) < 0).tolist())
        return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(self)])]

    @property
    def pasts(self) -> list[Past]:
        """One for each of the `recordings`."""
        drives = self.drives or (NO_DRIVE,) * len(self.recordings)
        return self.derived(
            "pasts", lambda: [Past(self.table[one], drive) for one, drive in zip(self.recordings, drives)]
        )

    @property
    def bridged(self) -> Floats:
        """The values with estimates at the gaps."""

        def bridge() -> Floats:
            if self.channels > 1:
                return np.column_stack([self.channel(index).bridged for index in range(self.channels)])
            parts = (self.values[one] for one in self.recordings)
            empty = (np.full(one.stop - one.start, self.centre) for one in self.recordings)
            return np.concatenate(
                [mean if np.isnan(part).all() else bridged(part, self.periods) for part, mean in zip(parts, empty)]
            )

        return self.derived("bridged", bridge)

    @property
    def main_recording(self) -> slice:
        """The last that has at least half as many values as any."""
        counts = self.derived("counts", lambda: [int(np.isfinite(self.values[one]).sum()) for one in self.recordings])
        most = max(counts)
        return [one for one, count in zip(self.recordings, counts) if 2 * count >= most][-1]

    def latest(self, most: int = LONGEST_STRETCH) -> Floats:
        """The standardised end of one channel's best stretch in the main recording, with its short gaps bridged."""
        main = self.main_recording
        stretch = self.derived("stretch", lambda: best_stretch(self.values[main]))
        return self.standard(self.bridged[main][stretch][-most:])

    @property
    def scales(self) -> Timescales:
        """With several channels, those of the one whose period is the median."""
        if self.channels > 1:
            return sorted(self.channel(index).scales for index in range(self.channels))[self.channels // 2]
        return self.derived("scales", lambda: timescales(self.latest()))

    @property
    def measured_seasons(self) -> tuple[float, ...]:
        """Those that the values suggest, and that are not a known season or a multiple of one."""

        def is_known(season: float) -> bool:
            ratios = (season / known for known in self.periods.seasons)
            return any(abs(ratio / max(round(ratio), 1) - 1) < _SAME_SEASON for ratio in ratios)

        return tuple(season for season in self.scales.seasons if not is_known(season))

    def standard(self, values: Floats) -> Floats:
        return np.asarray((values - self.centre) / self.scale)

    def gaps_in_windows(self, lags: int) -> tuple[Integers, Integers]:
        """The times with a known value that follow a window in their own recording, and the gaps in each such row."""
        missing = np.isnan(self.table).sum(axis=1)
        possible = np.flatnonzero((self.ages >= lags) & (missing < self.channels))
        counts = np.concatenate([[0], np.cumsum(missing)])
        return possible, counts[possible + 1] - counts[possible - lags]

    def rows(self, lags: int) -> Integers:
        """The positions that can be trained on. Windows with gaps are used only if half would be lost otherwise."""
        possible, gaps = self.gaps_in_windows(lags)
        allowed = 0 if 2 * np.count_nonzero(gaps) <= len(possible) else np.quantile(gaps, _LEAST_GAPPY)
        return possible[gaps <= allowed]

    def windows(self, lags: int, most: int) -> tuple[Floats, Floats]:
        """Standardised windows and what follows them: at most `most`, evenly spread."""
        rows = self.rows(lags)
        rows = rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]
        return self.windows_at(rows, self.window(lags))

    def windows_at(self, rows: Integers, window: Window) -> tuple[Floats, Floats]:
        """For increasing positions."""
        fed_back = self.standard(self.bridged[rows[:, None] - np.arange(1, window.lags + 1)]).reshape(-1, window.state)
        windows = np.hstack([fed_back, self.inputs_at(rows, window)]) if window.inputs else fed_back
        return windows, self.standard(self.bridged[rows])

    def inputs_at(self, rows: Integers, window: Window) -> Floats:
        """The inputs' columns of the windows at increasing positions."""
        parts = np.split(self.ages[rows], np.searchsorted(rows, [one.stop for one in self.recordings[:-1]]))
        return np.vstack([past.drive.read(window, part) for past, part in zip(self.pasts, parts) if len(part)])

    def spans(self, lags: int, most: int) -> list[slice]:
        """Of the latest `most` times, cut between recordings and at long gaps."""
        most = min(most, len(self))
        most -= most % self.repeat if 0 < self.repeat < most else 0  # so that each part of it counts alike
        seen = np.flatnonzero(np.isfinite(self.table).any(axis=1))[-most:]
        broken = (np.diff(seen) > max(lags // 2, 2) + _BRIDGED_BY_INPUTS * bool(self.drives)) | (
            np.diff(seen) != np.diff(self.ages[seen])
        )
        spans = (slice(part[0], part[-1] + 1) for part in np.split(seen, 1 + np.flatnonzero(broken)))
        return [span for span in spans if span.stop - span.start > 2 * lags]

    def stretch(self, span: slice, lags: int) -> Floats:
        """Standardised, with a whole first window."""
        return self.standard(np.concatenate([self.bridged[span][:lags], self.values[span][lags:]]))


def _units(values: Floats) -> tuple[float, float]:
    if np.nanmax(values) == np.nanmin(values):
        return float(np.nanmax(values)), 1.0
    return float(np.nanmean(values)), float(np.nanstd(values)) or 1.0


def data_of(values: Floats, ages: Integers, periods: Periods) -> Data:
    return Data(values, ages, *_units(values), periods)


def joined(channels: list[Data]) -> Data:
    """Channels of the same recordings, side by side."""
    if len(channels) == 1:
        return channels[0]
    centres, scales = np.array([(one.centre, one.scale) for one in channels]).T
    return replace(channels[0], values=np.column_stack([one.values for one in channels]), centre=centres, scale=scales)
