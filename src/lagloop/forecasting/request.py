"""Matching a history and its inputs to those that a model was fitted to."""

from typing import Any

import numpy as np

from lagloop.forecasting.preparation.causes import Causes
from lagloop.series.frames import is_called
from lagloop.series.inputs import are_names, inputs_on
from lagloop.series.intake import as_series, is_frame, on_slots_of
from lagloop.series.series import Series, known_part
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError
from lagloop.support.words import in_prose


def series_like(own: Series, causes: Causes, given: Any, inputs: Any) -> Series:
    """A frame's columns are found by the names that the model knows, if it has them."""
    _refuse_needless(causes, inputs)
    column = None
    if is_frame(given):
        given = given.collect() if hasattr(given, "collect") and hasattr(given, "collect_schema") else given
        found = [name for name in (*own.names, *own.inputs.names) if any(is_called(one, name) for one in given.columns)]
        column = list(own.names) if set(own.names) <= set(found) else None
        if column is None and own.values.ndim > 1 and not own.channels:
            column = [name for name in given.columns if name not in found][-len(own.names) :]
        if inputs is None and own.inputs.named:
            inputs = [name for name in own.inputs.names if name in found]
        if column is None and own.channels:
            raise InputError(f"The model needs the columns {in_prose(list(map(repr, own.channels)))}.")
    series = as_series(given, column, None, inputs if is_frame(given) or not are_names(inputs) else inputs or None)
    if (count := len(series.names)) != len(own.names):
        fitted = f"{len(own.names)} channel{'s' * (own.values.ndim > 1)}"
        raise InputError(f"The model was fitted to {fitted}, but this series has {count}.")
    if causes.used[causes.owners >= len(causes.given)].any() and series.calendar.unit == "number":
        raise InputError("The model reads the calendar, so this series needs dates too.")
    return _in_step(series._replace(channels=series.channels or own.channels), own)


def _in_step(series: Series, own: Series) -> Series:
    ours, other = own.calendar, series.calendar
    if (
        ours.unit == "slot"
        and other.unit not in ("number", "period")
        and (ours.detail, ours.clock) != (other.detail, other.clock)
    ):
        return on_slots_of(series, ours)  # a short history cannot show which times never occur
    if "number" not in (ours.unit, other.unit) and len(series.values) > 1 and ours.describe(1) != other.describe(1):
        raise InputError(
            f"The model was fitted at a step of {ours.describe(1)}, but this series has one of {other.describe(1)}."
        )
    is_unnamed = ours.unit == other.unit == "number" and not other.detail
    return series.counted_in(ours.detail or None) if is_unnamed else series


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
