"""What was set aside or has changed, in plain words."""

from collections.abc import Sequence

from lagloop.series.series import Series

_MOST_NAMED = 3


def _listed(series: Series, positions: Sequence[int]) -> str:
    named = [f"{series.values[at]:.6g} at {series.label(at)}" for at in positions[-_MOST_NAMED:]]
    if len(positions) > _MOST_NAMED:
        named.append(f"{len(positions) - _MOST_NAMED:,} earlier")
    return " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))


def outliers_set_aside(series: Series, positions: Sequence[int]) -> str:
    count = "one wild value" if len(positions) == 1 else f"{len(positions):,} wild values"
    return f"Set aside {count}: {_listed(series, positions)}."


def doubtful_end(series: Series, positions: Sequence[int]) -> str:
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


def unforeseen_end(series: Series, position: int) -> str:
    return (
        f"The last value is far from what was expected: {_listed(series, [position])}. The forecast takes it as real, "
        "but it may be an accident, so the trust horizon is 0."
    )
