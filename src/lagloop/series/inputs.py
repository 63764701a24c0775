"""Known causes as the user has them, put on a series' calendar."""

from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from lagloop.series.calendars import Calendar, positions_on
from lagloop.series.codes import without_codes
from lagloop.series.frames import as_pandas, names_among, with_dates_as_index
from lagloop.support.checks import Floats, Integers
from lagloop.support.errors import InputError

MOST_INPUTS = 64
MOST_LEVELS = 50  # of a category; more are ids or notes


class Inputs(NamedTuple):
    """`values` have a row per position, with NaN where none is known.

    A column with `levels` is a category, and holds the index of its level. Inputs that are not `named` go by order.
    """

    names: tuple[str, ...] = ()
    values: Floats = np.zeros((0, 0))
    levels: tuple[tuple[str, ...], ...] = ()
    named: bool = False

    def standing_for(self, known: Inputs) -> Inputs:
        """With the `known` names, in any letter case. Others take those that are left, in order, if as many are."""
        renamed = {name: same[0] for name in self.names if (same := names_among(known.names, [name]))}
        renamed |= {name: name for name in self.names if name in known.names}
        others = [name for name in self.names if name not in renamed]
        left = [name for name in known.names if name not in renamed.values()]
        if len(others) == len(left):
            renamed |= dict(zip(others, left))
        return self._replace(names=tuple(renamed.get(name, name) for name in self.names))


def are_names(given: Any) -> bool:
    """Whether these are the names of a frame's columns, rather than values."""
    return isinstance(given, str) or (
        isinstance(given, list | tuple) and all(isinstance(one, str) for one in given) and len(set(given)) == len(given)
    )


def inputs_on(calendar: Calendar, given: Any, rows: Integers, following: int) -> Inputs:
    """Dated inputs go by their times. Others take the positions `rows`, and then those from `following` on."""
    table = _as_table(given)
    if not 0 < len(table.columns) <= MOST_INPUTS:
        raise InputError(
            f"There must be from 1 to {MOST_INPUTS} inputs, each a column, but the inputs have shape {table.shape}."
        )
    if _is_timed(table.index, calendar):
        positions = positions_on(calendar, table.index)
        if (repeated := table.index.duplicated() & ~table.reset_index().duplicated().to_numpy()).any():
            raise InputError(f"The inputs have the time {table.index[repeated][0]} twice, with different values.")
    else:
        positions = np.append(rows, following + np.arange(max(len(table) - len(rows), 0)))[: len(table)]
    named = not all(isinstance(name, int | np.integer) for name in table.columns)
    names = tuple(str(name) if named else f"input {at + 1}" for at, name in enumerate(table.columns))
    if len(set(names)) < len(names):
        raise InputError(f"The inputs must have different names, but they are {', '.join(names)}.")
    columns, levels = zip(*(_coded(table.iloc[:, at], name) for at, name in enumerate(names)))
    values = np.full((positions.max(initial=-1) + 1, len(names)), np.nan)
    values[positions[positions >= 0]] = np.column_stack(columns)[positions >= 0]
    return Inputs(names, values, levels, named)


def _as_table(given: Any) -> Any:
    if isinstance(given, np.ndarray | list | tuple | range | dict | pd.Series):
        try:
            return with_dates_as_index(pd.DataFrame(given))
        except ValueError:
            raise InputError("The inputs must be a table, with a row for each time and a column for each.") from None
    return with_dates_as_index(as_pandas(given))


def _is_timed(index: Any, calendar: Calendar) -> bool:
    """Plain row numbers say nothing of time, and dates say nothing to a series without them."""
    if isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        return calendar.unit != "number"
    if isinstance(index, pd.TimedeltaIndex):
        return calendar.detail == "second"
    has_own_times = calendar.unit == "number" and (calendar.origin, calendar.step) != (0, 1)
    return has_own_times and index.dtype.kind in "iuf" and not isinstance(index, pd.RangeIndex)


def _coded(column: Any, name: str) -> tuple[Floats, tuple[str, ...]]:
    column = column.infer_objects()
    if column.dtype.kind in "cMm":
        raise InputError(f"The input {name!r} must hold real numbers or categories, not {column.dtype}.")
    kind = pd.api.types.infer_dtype(column)
    if kind in ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"):
        values = column.astype("Float64").to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            raise InputError(f"The input {name!r} is infinite in row {np.isinf(values).argmax()}; use NaN for a gap.")
        return without_codes(values), ()
    codes, levels = pd.factorize(column.astype(object).map(str, na_action="ignore"), sort=True)
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"The input {name!r} holds text, with {len(levels):,} different values such as {levels[-1]!r}; a category "
            f"may have at most {MOST_LEVELS}."
        )
    return np.where(codes < 0, np.nan, codes), tuple(levels)
