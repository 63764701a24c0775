"""What was set aside or has changed, in plain words."""

from collections.abc import Sequence

import numpy as np

from lagloop.forecasting.preparation.causes import Causes
from lagloop.series.series import Series
from lagloop.support.words import in_prose

_MOST_NAMED = 3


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


def outage(series: Series, first: int, last: int) -> str:
    return f"The series left the model from {series.label(first)} to {series.label(last)}."


def wild_end_kept(series: Series, position: int) -> str:
    return (
        f"The last value is far from what was expected: {_listed(series, [position])}. The forecast takes it as real, "
        "but it may be an accident, so the trust horizon is 0."
    )


def input_out_of_range(series: Series, position: int, causes: Causes, column: int, value: float) -> str:
    name, (lowest, highest) = causes.causes[causes.owners[column]].name, causes.figures[2:4, column]
    far_outside = f"is {value:.4g}, far outside its fitted range of {lowest:.4g} to {highest:.4g}"
    what = far_outside if np.isfinite(value) else "has a value never seen before"
    return (
        f"At {series.label(position)} the input {name!r} {what}. The band is widened and the trust horizon ends there."
    )


def by_channel(series: Series, sentences: Sequence[Sequence[str]]) -> list[str]:
    """Each channel's sentences, headed by its name if there are several."""
    headings = [f"{name}: " for name in series.names] if len(sentences) > 1 else [""]
    return [heading + sentence for heading, own in zip(headings, sentences) for sentence in own]
