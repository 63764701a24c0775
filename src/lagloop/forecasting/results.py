"""What forecasting returns."""

from dataclasses import field, replace
from typing import Any

import numpy as np

from lagloop.series.calendars import Calendar
from lagloop.series.frames import frame_like
from lagloop.series.series import Series, time_labels
from lagloop.support.checks import Floats, Integers
from lagloop.support.records import Record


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

    @property
    def times(self) -> Any:
        """The times of the values: numbers, or a pandas index of dates."""
        return self.calendar.times(len(self.history.values), len(self.history.values) + len(self.values))

    @property
    def calendar(self) -> Calendar:
        return self.history.calendar

    def channel(self, which: int | str) -> "Forecast":
        """The forecast of one channel, by name or position. Its horizon and warnings are still those of all."""
        at = self.history.place_of(which)
        values, lower, upper = (one.reshape(len(one), -1)[:, at] for one in (self.values, self.lower, self.upper))
        return replace(self, values=values, lower=lower, upper=upper, history=self.history.channel(at))

    @property
    def summary(self) -> str:
        """The trust horizon in plain words, in the data's own units."""
        promise = f"within {self.tolerance:g} standard deviations, with {100 * self.level:g}% probability"
        if not self.horizon and self.warnings:
            return f"Not even the first step can be promised to stay {promise}; see the warnings."
        if not self.horizon:
            return f"Not even the first step stays {promise}, so go by the band."
        reach = self.calendar.roughly(self.horizon)
        whole = self.horizon == len(self.values) > 1
        return f"The forecast stays {promise}, for {f'its whole length of {reach}' if whole else reach}."

    def rows(self) -> list[tuple[str, ...]]:
        """One channel's time, forecast, lower and upper as text, with as many decimals as the band makes meaningful."""
        largest = np.abs([self.lower, self.upper]).max()
        decimals = max(2 - int(np.floor(np.log10(max((self.upper - self.lower).min(), 1e-4 * largest) or 1.0))), 0)
        style = f"z.{decimals}f" if decimals < 10 and largest < 1e12 else ".5g"
        return list(
            zip(
                time_labels(self.times),
                *([format(value, style) for value in column] for column in (self.values, self.lower, self.upper)),
            )
        )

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
        from html import escape

        sentences = "".join(f"<p>{escape(sentence)}</p>" for sentence in (self.summary, *self.warnings))
        return f"{sentences}{self.to_frame()._repr_html_()}"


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
    """

    scores: Floats
    outliers: Integers
    change: int | None
    summary: str = field(repr=False)
    series: Series = field(repr=False)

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
