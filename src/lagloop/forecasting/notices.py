"""What was set aside or has changed, in plain words."""

from collections.abc import Sequence

import numpy as np

from lagloop.forecasting.preparation.causes import Causes
from lagloop.series.series import Series
from lagloop.support.checks import Floats
from lagloop.support.words import in_prose

_MOST_NAMED = 3
ENDS_THE_HORIZON = "The band is widened and the trust horizon ends there."
SPOILS_A_CHECK = "Misses from there on may be the model's own."


def _listed(series: Series, positions: Sequence[int]) -> str:
    named = [f"{series.values[at]:.6g} at {series.label(at)}" for at in positions[-_MOST_NAMED:]]
    if len(positions) > _MOST_NAMED:
        named.append(f"{len(positions) - _MOST_NAMED:,} earlier")
    return in_prose(named)


def outliers_set_aside(series: Series, positions: Sequence[int]) -> str:
    count = "one wild value" if len(positions) == 1 else f"{len(positions):,} wild values"
    return f"Set aside {count}: {_listed(series, positions)}."


def wild_end_set_aside(series: Series, positions: Sequence[int]) -> str:
    subject = "value is" if len(positions) == 1 else "values are"
    return (
        f"The last {subject} far from what was expected: {_listed(series, positions)}. The forecast takes that for an "
        "accident, but it may be a real change, so the trust horizon is 0."
    )


def new_level(series: Series, position: int, jump: float) -> str:
    return f"The level {'rose' if jump > 0 else 'fell'} by about {abs(jump):.3g} at {series.label(position)}."


def change_from(series: Series, position: int) -> str:
    return f"The series has changed: it does not follow the model from {series.label(position)} on."


def changed_history(series: Series, position: int) -> str:
    return (
        f"{change_from(series, position)} The band is widened to match and the trust horizon is 0. The diagnosis is of "
        "the data that were fitted, not of these; fit again."
    )


def lapse(series: Series, position: int) -> str:
    return (
        f"The model has missed by more than usual since {series.label(position)}, so the series may have changed. The "
        "band is widened to match and the trust horizon is 0."
    )


def outages(series: Series, spans: Sequence[tuple[int, int]]) -> str:
    """Each has its first and last position."""
    if len(spans) > _MOST_NAMED:
        first, last = series.label(spans[0][0]), series.label(spans[-1][1])
        return f"The series left the model {len(spans):,} times from {first} to {last}."
    named = [f"from {series.label(first)} to {series.label(last)}" for first, last in spans]
    return f"The series left the model {in_prose(named)}."


def wild_end_kept(series: Series, position: int) -> str:
    return (
        f"The last value is far from what was expected: {_listed(series, [position])}. The forecast takes it as real, "
        "but it may be an accident, so the trust horizon is 0."
    )


def input_out_of_range(series: Series, position: int, causes: Causes, column: int, values: Floats) -> str:
    """The `values` are the column's, up to the `position`."""
    name, (lowest, highest) = causes.causes[causes.owners[column]].name, causes.figures[2:4, column]
    if not np.isfinite(values[-1]):
        what = "has a value never seen before"
    elif lowest == highest:
        what = f"is {values[-1]:.4g}, but it never changed when fitted, so its effect is unknown"
    else:
        what = f"is {values[-1]:.4g}, far outside its fitted range of {lowest:.4g} to {highest:.4g}"
    return f"At {series.label(position)} the input {name!r} {what}."


def input_too_abrupt(series: Series, position: int, causes: Causes, column: int, values: Floats) -> str:
    """The `values` are the column's, up to the `position`."""
    cause, (before, change) = causes.causes[causes.owners[column]], np.diff(values[-3:])
    assert cause.pace is not None
    if abs(change) > cause.pace.change:
        how = f"it moves by {abs(change):.3g} in one step, where the most was {cause.pace.change:.3g}"
    else:
        how = f"its slope changes by {abs(change - before):.3g} in one step, where the most was {cause.pace.bend:.3g}"
    return f"At {series.label(position)} the input {cause.name!r} changes far more abruptly than when fitted: {how}."


def unseen_holiday(series: Series, position: int, name: str, others: int) -> str:
    what = f"{name}, a holiday that was not fitted" if others else f"{name or 'a holiday'}, and no holiday was fitted"
    guess = "its own effect is unknown" if others else "it is forecast as an ordinary day"
    return f"{series.label(position)} falls on {what}, so {guess}."


def beyond_fitted_levels(series: Series, position: int, lowest: float, highest: float) -> str:
    return (
        f"From {series.label(position)} the inputs take the series far outside its fitted range of {lowest:.4g} to "
        f"{highest:.4g}, where the networks have learned nothing."
    )


def inputs_bridged(series: Series, positions: Sequence[int], names: Sequence[str]) -> str:
    where = f"{len(positions):,} steps ahead, from" if len(positions) > 1 else "the step at"
    listed = in_prose(list(map(repr, names)))
    return f"Gaps in {listed} are filled by straight lines for {where} {series.label(positions[0])}."


def short_history(series: Series, length: int, enough: int, factor: float) -> str:
    amount = f"{enough:,} values" + f" ({series.calendar.roughly(enough)})" * (series.calendar.unit != "number")
    return (
        f"The history has only {length:,} value{'s' * (length > 1)}, which makes the band about {factor:.1f} times as "
        f"wide as it would be after {amount}."
    )


def heading(series: Series, channel: int) -> str:
    return f"{series.names[channel]}: " if len(series.names) > 1 else ""


def by_channel(series: Series, sentences: Sequence[Sequence[str]]) -> list[str]:
    """Each channel's sentences, headed by its name if there are several."""
    return [heading(series, channel) + sentence for channel, own in enumerate(sentences) for sentence in own]
