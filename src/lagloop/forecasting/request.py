"""Matching a history and its inputs to those that a model was fitted to."""

from typing import Any

import numpy as np

from lagloop.forecasting.preparation.causes import Causes
from lagloop.series.calendars import Calendar
from lagloop.series.frames import names_among
from lagloop.series.inputs import are_names, inputs_on
from lagloop.series.intake import as_series, is_frame, on_slots_of
from lagloop.series.series import Series, known_part
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError
from lagloop.support.words import counted, in_prose

_MOST_LEAD = 0.1  # of a series, that a free run may take as its start


def series_like(own: Series, causes: Causes, given: Any, inputs: Any) -> Series:
    """The `given` series with the channels, inputs, step and time zone of the model's `own`, or an error."""
    _refuse_needless(causes, inputs)
    column = None
    if is_frame(given):
        given = given.collect() if hasattr(given, "collect") and hasattr(given, "collect_schema") else given
        column, inputs = _columns_like(own, list(given.columns), inputs)
    elif are_names(inputs):
        inputs = inputs or None
    series = as_series(given, column, None, inputs, own.calendar.zone)
    if are_names(inputs):
        series = series._replace(inputs=series.inputs.standing_for(own.inputs))
    if causes.used[causes.owners >= len(causes.given)].any() and series.calendar.unit == "number":
        raise InputError("The model reads the calendar, so this series needs dates too.")
    return _in_step(_with_channels_of(series, own), own.calendar)


def _columns_like(own: Series, columns: list[Any], inputs: Any) -> tuple[list[Any] | None, Any]:
    """A frame's columns of values and of inputs are found by the names that the model knows, if it has them."""
    found = names_among((*own.names, *own.inputs.names), columns)
    if inputs is None and own.inputs.named:
        inputs = [name for name in own.inputs.names if name in found]
    if set(own.names) <= set(found):
        return list(own.names), inputs
    if own.channels:
        raise InputError(f"The model needs the columns {in_prose(list(map(repr, own.channels)))}.")
    if own.values.ndim > 1:
        return [name for name in columns if name not in found][-len(own.names) :], inputs
    return None, inputs


def _with_channels_of(series: Series, own: Series) -> Series:
    """Channels go by their names if those are the model's, and otherwise by their order."""
    if (count := len(series.names)) != len(own.names):
        raise InputError(f"The model was fitted to {counted(len(own.names), 'channel')}, but this series has {count}.")
    if series.channels and set(series.channels) == set(own.channels):
        places = [series.place_of(name) for name in own.channels]
        return series._replace(values=series.values[:, places], channels=own.channels)
    return series._replace(channels=series.channels or own.channels)


def _in_step(series: Series, ours: Calendar) -> Series:
    other = series.calendar
    is_dated = other.unit not in ("number", "period")
    if ours.unit == "slot" and is_dated and (ours.detail, ours.clock) != (other.detail, other.clock):
        return on_slots_of(series, ours)  # a short history cannot show which times never occur
    # Numbers near 2000 are only guessed to be years. Row numbers take a unit only if the model's rows are its times.
    is_unnamed = ours.unit == other.unit == "number" and other.detail in ("", "year")
    if is_unnamed and ours.detail and (ours.step == 1 or not other.counts_rows):
        series = series.counted_in(ours.detail)
    if ours.step_differs(series.calendar, max(len(series.values), len(series.inputs.values))):
        raise InputError(
            f"The model was fitted at a step of {ours.describe(1)}, but this series has one of "
            f"{series.calendar.describe(1)}."
        )
    return series


def _refuse_needless(causes: Causes, inputs: Any) -> None:
    if inputs is not None and not causes.given:
        raise InputError("The model was fitted without inputs, so it cannot use any; give them to fit as well.")


def with_inputs(series: Series, causes: Causes, future: Any, steps: int | None, usual: int) -> tuple[Floats, int]:
    """The coded inputs of the series and of any `future` rows, once it is sure that they suffice; and the steps."""
    _refuse_needless(causes, future)
    if not causes.given:
        return np.zeros((0, 0)), steps or usual
    length, start = len(series.values), known_part(series.values).start
    if future is None:
        coded = causes.coded(series.inputs)
    else:
        later = inputs_on(series.calendar, future, np.zeros(0, dtype=np.int64), length)
        coded, start = causes.continued(series, causes.coded(later)), length
    steps = steps or causes.reach(series, coded) or (1 if causes.needs_inputs else usual)
    causes.require(series, coded, start, length, length + steps)
    return coded, steps


def lacks_future(series: Series, causes: Causes) -> bool:
    """Whether it cannot be forecast until inputs for later times are given."""
    return causes.needs_inputs and not series.future_rows


def first_simulated(series: Series, steps: int | None, least: int, reach: int) -> int:
    """Where a free run to the last value begins: `steps` before it, or else as early as is fair.

    It needs the `least` values of each channel before it, and can use as many as its windows `reach`.
    """
    known = known_part(series.values)
    lead = least if steps else max(min(reach, int(_MOST_LEAD * (known.stop - known.start))), least)
    by_channel = [np.flatnonzero(np.isfinite(column)) for column in series.table.T]
    first = known.stop - steps if steps else max(int(one[:lead][-1]) + 1 for one in by_channel)
    if any(len(one) <= lead or not one[lead - 1] < first <= one[-1] for one in by_channel):
        later = f"{steps:,} steps" if steps else "some more"
        raise InputError(f"A simulation needs {counted(lead, 'value')} to start from, and then {later} to compare.")
    return first
