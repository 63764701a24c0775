"""What forecasting returns."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any, ClassVar, NamedTuple, Self
lazy from html import escape

import numpy as np

from lagloop.series.calendars import Calendar
from lagloop.series.frames import frame_like
from lagloop.series.series import Series, time_labels
from lagloop.support.checks import Floats, Integers
from lagloop.support.records import Record
from lagloop.support.words import in_prose

_MOST_NAMED = 4  # channels in a sentence


class Marks(NamedTuple):
    """The positions of one channel's values that were set aside, and of its changes."""

    outliers: tuple[int, ...]
    changes: tuple[int, ...]


class Forecast(Record):
    """A forecast with its band.

    Attributes
    ----------
    values, lower, upper
        The forecast, and the band that holds each value with probability `level`: (steps, channels), if there are
        several.
    horizon
        The leading steps that all stay within `tolerance` standard deviations of the series, with probability
        `level`. It is at most the length of the forecast. With several channels, it is on their RMS error.
    history
        The series that it continues.
    warnings
        Sentences that say what was set aside or has changed, and where.
    outliers, changes
        The same as positions in the history: of the values that were set aside, and of the first of each new level or
        of a stretch that the model does not follow.
    marks
        Each channel's own `outliers` and `changes`.
    scales
        The standard deviation of each fitted channel.
    inputs
        The columns of the given inputs that it used, by name, over the history and the forecast; the strongest first.
    is_chaotic
        Whether the series is, so that the horizon depends on the start.
    """

    values: Floats
    lower: Floats
    upper: Floats
    horizon: int
    level: float
    tolerance: float
    history: Series = field(repr=False)
    warnings: tuple[str, ...] = ()
    outliers: tuple[int, ...] = field(default=(), repr=False)
    changes: tuple[int, ...] = field(default=(), repr=False)
    marks: tuple[Marks, ...] = field(default=(), repr=False)
    scales: tuple[float, ...] = field(default=(), repr=False)
    inputs: dict[str, Floats] = field(default_factory=dict, repr=False)
    is_chaotic: bool = field(default=False, repr=False)

    _BY_CHANNEL: ClassVar[tuple[str, ...]] = ("values", "lower", "upper")

    @property
    def times(self) -> Any:
        """The times of the values: numbers, or a pandas index of dates."""
        return self.calendar.times(len(self.history.values), len(self.history.values) + len(self.values))

    @property
    def calendar(self) -> Calendar:
        return self.history.calendar

    def channel(self, which: int | str) -> Self:
        """The forecast of one channel, by name or position. Its horizon and warnings are still those of all."""
        at = self.history.place_of(which)
        columns = {name: getattr(self, name).reshape(len(self.values), -1)[:, at] for name in self._BY_CHANNEL}
        own: dict[str, Any] = {"marks": self.marks[at : at + 1], "scales": self.scales[at : at + 1]}
        own |= self.marks[at]._asdict() if self.marks else {}
        return replace(self, history=self.history.channel(at), **columns, **own)

    @property
    def summary(self) -> str:
        """The trust horizon in plain words, in the data's own units, and what it takes for granted."""
        start = " That is for this start; another may give more or less." * bool(self.is_chaotic and self.horizon)
        given = " The inputs are taken as exact, so the band leaves out their uncertainty." * bool(self.inputs)
        return self._promise + start + given

    @property
    def _promise(self) -> str:
        sizes = f" ({self._by_name([self.tolerance * scale for scale in self.scales])})" if any(self.scales) else ""
        promise = f"within {self.tolerance:g} standard deviations{sizes}, with {100 * self.level:g}% probability"
        if not self.horizon and self.warnings:
            return f"Not even the first step can be promised to stay {promise}; see the warnings."
        if not self.horizon:
            return f"Not even the first step stays {promise}, so go by the band."
        reach = self.calendar.roughly(self.horizon)
        whole = self.horizon == len(self.values) > 1
        return f"The forecast stays {promise}, for {f'its whole length of {reach}' if whole else reach}."

    def _by_name(self, sizes: Any) -> str:
        """A size for each channel, in its own units."""
        texts = [f"{size:,.0f}" if 100 <= size < 1e9 else f"{size:.3g}" for size in np.ravel(sizes)]
        named = [f"{text} in {name or 'the series'}" for text, name in zip(texts, self.history.names)]
        return in_prose(named, _MOST_NAMED)

    def rows(self, places: Sequence[int] | None = None) -> list[tuple[str, ...]]:
        """One channel's time, forecast, lower and upper as text, with as many decimals as the band makes meaningful.

        `places` picks some of the steps, counted from 0.
        """
        largest = np.abs([self.lower, self.upper]).max()
        finest = max((self.upper - self.lower).min(), 1e-4 * largest) or 1.0
        decimals = max(2 - int(np.floor(np.log10(finest))), 0)
        style = f"z.{decimals}f" if decimals < 10 and largest < 1e12 else ".5g"
        picked = slice(None) if places is None else list(places)
        numbers = np.column_stack([self.values, self.lower, self.upper])[picked]
        return [
            (time, *(f"{one:{style}}" for one in row)) for time, row in zip(time_labels(self.times[picked]), numbers)
        ]

    def to_frame(self) -> Any:
        """The columns time, forecast, lower and upper: in polars if the input was, otherwise in pandas.

        With several channels, each has a row for each time, and a column `channel` names it.
        """
        names = self.history.names
        columns = {"time": self.times.repeat(len(names))}
        columns |= {"channel": np.tile(np.array(names, dtype=object), len(self.values))} if len(names) > 1 else {}
        columns |= {"forecast": self.values.ravel(), "lower": self.lower.ravel(), "upper": self.upper.ravel()}
        return frame_like(self.history.library, columns, self.history.time_type)

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{escape(sentence)}</p>" for sentence in (self.summary, *self.warnings))
        return f"{sentences}{self.to_frame()._repr_html_()}"


class Validation(Forecast):
    """A free run over values that were measured, but that it did not see. It is a `Forecast` in all else.

    Attributes
    ----------
    measured
        The real values, in the shape of `values`.
    is_fitted
        Whether the model was fitted to them, which flatters it.
    """

    measured: Floats = field(kw_only=True, repr=False)
    is_fitted: bool = field(kw_only=True, repr=False)

    _BY_CHANNEL = (*Forecast._BY_CHANNEL, "measured")

    @property
    def error(self) -> Any:
        """The RMS error, in the data's units; one for each channel if there are several."""
        return np.sqrt(np.nanmean((self.values - self.measured) ** 2, axis=0))

    @property
    def coverage(self) -> float:
        """The share of the measured values that lay inside the band."""
        return share_inside(self.measured, self.lower, self.upper)

    @property
    def series(self) -> Series:
        """The history and the measured values together."""
        return self.history._replace(values=np.concatenate([self.history.values, self.measured]))

    @property
    def summary(self) -> str:
        """The error and the coverage in plain words."""
        return (
            f"A free simulation of the last {self.calendar.describe(len(self.values))} has an RMS error of "
            f"{self._by_name(self.error)}, and its {100 * self.level:g}% band held {self.coverage:.0%} of the values."
        ) + " The model was fitted to them, so expect larger errors on new data." * self.is_fitted


def share_inside(actual: Floats, lower: Floats, upper: Floats) -> float:
    """Of the values that are no gaps."""
    return float(((lower <= actual) & (actual <= upper))[np.isfinite(actual)].mean())


class Check(Record):
    """Whether values follow a model. `str` gives it in plain words.

    Attributes
    ----------
    scores
        Each value's distance from its one-step forecast, in usual errors. NaN at gaps, and for the first few values.
        With several channels, (time, channels).
    outliers
        The positions of lone surprises.
    change
        The first position from which the series no longer follows the model, or None.
    summary
        The same in a few sentences, with the series' own times.
    marks
        Each channel's own `outliers` and `changes`.
    """

    scores: Floats
    outliers: Integers
    change: int | None
    summary: str = field(repr=False)
    series: Series = field(repr=False)
    marks: tuple[Marks, ...] = field(repr=False)

    def __str__(self) -> str:
        return self.summary


class Backtest(Record):
    """Forecasts from many origins, beside those of simpler methods.

    Attributes
    ----------
    origins
        The position of each forecast's first value.
    actual
        What happened: (origins, steps), and a last axis for the channels if there are several.
    forecasts
        By method, the same shape: "lagloop", "linear" (the best linear windows) and "naive" (the last value); and
        "last season", if the series has a steady cycle of a whole number of steps.
    errors
        By method, the RMS error at each step ahead. With channels, it is over all, in their standard deviations.
    coverage
        The share of the actual values that lay inside lagloop's band.
    """

    origins: np.ndarray
    actual: Floats
    forecasts: dict[str, Floats] = field(repr=False)
    errors: dict[str, Floats] = field(repr=False)
    coverage: float
    library: str = field(default="pandas", repr=False)

    def to_frame(self) -> Any:
        """The RMS error of each method at each step ahead."""
        return frame_like(self.library, {"step": np.arange(1, self.actual.shape[1] + 1), **self.errors})

    def _repr_html_(self) -> str:
        return (
            f"<p>RMS error over {len(self.origins)} forecasts; {self.coverage:.0%} of "
            f"values lay in the band.</p>{self.to_frame()._repr_html_()}"
        )
