"""Evenly spaced values with gaps, and what is known of them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lagloop.series.calendars import Calendar
from lagloop.series.inputs import Inputs
from lagloop.support.checks import Floats, choice, whole_number
from lagloop.support.errors import InputError
from lagloop.support.words import counted, in_prose


class Series(NamedTuple):
    """Values at the positions of a calendar, with NaN for gaps: (time, channels) if there are several.

    `channels` are their names, if they have any. `inputs` may go on beyond the values. `library` is the kind of frame
    to give back, and `time_type` that of its dates.
    """

    values: Floats
    calendar: Calendar = Calendar()
    name: str = ""
    library: str = "pandas"
    channels: tuple[str, ...] = ()
    inputs: Inputs = Inputs()
    time_type: str = ""

    @property
    def table(self) -> Floats:
        """The values as (time, channels), even if there is one."""
        return self.values if self.values.ndim > 1 else self.values[:, None]

    @property
    def names(self) -> tuple[str, ...]:
        """Of each channel."""
        if self.values.ndim == 1:
            return (self.name,)
        return self.channels or tuple(f"channel {at + 1}" for at in range(self.values.shape[1]))

    def place_of(self, channel: int | str) -> int:
        if isinstance(channel, str):
            return self.names.index(choice(channel, "channel", self.names))
        return whole_number(channel, "channel", 0, len(self.names) - 1)

    def channel(self, index: int) -> Series:
        return self._replace(values=self.table[:, index], name=self.names[index], channels=())

    def shaped(self, table: Floats) -> Floats:
        """Results with a last axis of channels, without it if the values have none."""
        return table if self.values.ndim > 1 else table[..., 0]

    def label(self, position: int) -> str:
        """The time of a value, as text."""
        return time_labels(self.calendar.times(position, position + 2))[0]

    def counted_in(self, unit: str | None) -> Series:
        """With the unit of its times named."""
        if unit is None:
            return self
        if not isinstance(unit, str) or not unit.strip():
            raise InputError(f"unit must be the name of a unit of time, not {unit!r}.")
        if self.calendar.unit != "number":
            raise InputError("unit is for times that are plain numbers, but this series has dates.")
        return self._replace(calendar=replace(self.calendar, detail=unit.strip()))

    def follows(self, earlier: Series) -> bool:
        """Whether the times, if there are any, go straight on from those of an `earlier` series."""
        return (self.calendar.unit, self.calendar.origin) != ("number", 0) and self.label(0) == earlier.label(
            len(earlier.values)
        )

    @property
    def future_rows(self) -> int:
        """How many steps beyond the values its inputs reach."""
        later = self.inputs.values[len(self.values) :]
        return int(np.flatnonzero(np.isfinite(later).any(axis=1)).max(initial=-1)) + 1

    @property
    def span(self) -> str:
        """What the series covers, and any inputs, in plain words."""
        gaps = int(np.isnan(self.values).sum())
        size = f"{len(self.values):,} rows" if self.values.ndim > 1 else counted(len(self.values) - gaps, "value")
        name = f" of {_quoted(self.names)}" if self.name or self.channels else ""
        times = f"from {self.label(0)} to {self.label(len(self.values) - 1)}, {self.calendar.describe(1)} apart"
        missing = f"{counted(gaps, 'value') if self.values.ndim > 1 else f'{gaps:,}'} missing" if gaps else "no gaps"
        sentence = f"{size}{name} {times}, with {missing}."
        if not self.inputs.names:
            return sentence
        subject = "The inputs are" if len(self.inputs.names) > 1 else "The input is"
        future = counted(self.future_rows, "future row") if self.future_rows else "no future rows"
        return f"{sentence} {subject} {_quoted(self.inputs.names)}, with {future}."


def _quoted(names: tuple[str, ...]) -> str:
    return in_prose(list(map(repr, names)))


def known_part(values: Floats) -> slice:
    """From the first value that is no gap to the last."""
    seen = np.asarray(np.isfinite(values).reshape(len(values), -1).any(axis=1))
    return slice(int(seen.argmax()), len(seen) - int(seen[::-1].argmax()))


def time_labels(times: Any) -> list[str]:
    return [
        f"{time:.12g}" if isinstance(time, float) else str(time)
        for time in (times.tolist() if isinstance(times, np.ndarray) else times.astype(str))
    ]
