"""Turning inputs, categories, dates and holidays into the columns that networks read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.preparation import dates
from lagloop.forecasting.preparation.paces import Pace, pace_of
from lagloop.forecasting.preparation.past import NO_DRIVE, Drive
from lagloop.forecasting.preparation.pilot import interpolated
from lagloop.series.holidays import Holidays
from lagloop.series.inputs import Inputs
from lagloop.series.series import Series
from lagloop.support.checks import Floats, Mask
from lagloop.support.errors import InputError
from lagloop.support.words import in_prose

NUMBER, CATEGORY, CLOCK, HOLIDAY = "number", "category", "clock", "holiday"
LONGEST_BRIDGE = 2  # steps of an input's gap; what follows from a longer one is neither learned from nor forecast
_UNKNOWN = 0.5  # the excess of a change in an input that never changed: it may move the series as much as anything does
_ROUNDING = 1e-6  # relative, as between single and double precision
_FLAG_UNIT = 0.6  # of its range, for a column of two values: a rare one's standard deviation would make it huge


class Cause(NamedTuple):
    """One thing that may act on a series. `levels` are a category's, or the holidays' names.

    One that is not `used` is read by no network. A number has the `pace` at which it was fitted, and holidays have the
    name of each day of them that was `seen` with a value.
    """

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    used: bool = True
    pace: Pace | None = None
    seen: tuple[str, ...] = ()

    @property
    def is_given(self) -> bool:
        return self.kind in (NUMBER, CATEGORY)

    @property
    def columns(self) -> list[str]:
        if self.kind == CATEGORY:  # one column tells two levels apart
            return [f"{self.name}: {level}" for level in self.levels[len(self.levels) == 2 :]]
        if self.kind == HOLIDAY:
            return [self.name, "day before a holiday", "day after a holiday", *self.levels]
        if self.kind == CLOCK:
            return [f"{self.name} {at + 1}" for at in range(dates.CLOCKS[self.name].width)]
        return [self.name]


class Causes(NamedTuple):
    """The caller's come first. `figures` has a row each for the columns' centres, scales, lowest and highest values,
    and correlations from one step to the next. Inputs are matched by name if they were `named`.
    """

    causes: tuple[Cause, ...] = ()
    named: bool = False
    holidays: Holidays = Holidays()
    figures: Floats = np.zeros((5, 0))

    @property
    def given(self) -> list[Cause]:
        return [cause for cause in self.causes if cause.is_given]

    @property
    def days_off(self) -> Cause | None:
        return next((cause for cause in self.causes if cause.kind == HOLIDAY), None)

    def is_constant(self, at: int) -> bool:
        """Whether a cause never changed when fitted. The eve of a holiday does not show the holiday."""
        lowest, highest = self.figures[2:4, self.owners == at]
        cause = self.causes[at]
        return bool((lowest == highest).all()) or (cause.kind == HOLIDAY and not cause.seen)

    @property
    def needs_inputs(self) -> bool:
        return any(cause.used for cause in self.given)

    @property
    def owners(self) -> np.ndarray:
        """The index of each column's cause."""
        return np.repeat(np.arange(len(self.causes)), [len(cause.columns) for cause in self.causes])

    @property
    def used(self) -> Mask:
        """By column."""
        return np.take(np.array([cause.used for cause in self.causes], dtype=bool), self.owners)

    def keeping(self, used: Sequence[bool]) -> Causes:
        """Clocks that are not used are forgotten, since nobody asked for them."""
        marked = self._replace(causes=tuple(cause._replace(used=use) for cause, use in zip(self.causes, used)))
        kept = np.array([cause.used or cause.kind != CLOCK for cause in marked.causes], dtype=bool)
        causes = tuple(cause for cause, is_kept in zip(marked.causes, kept) if is_kept)
        return marked._replace(causes=causes, figures=self.figures[:, kept[self.owners]])

    def coded(self, inputs: Inputs) -> Floats:
        """The columns of the caller's inputs, with NaN at gaps. A level that was never seen is infinite."""
        columns = [np.zeros((len(inputs.values), 0))]
        for cause, at in zip(self.given, self._places(inputs)):
            if at is None:
                columns.append(np.full((len(inputs.values), len(cause.columns)), np.nan))
            else:
                columns.append(_coded(cause, inputs.values[:, at], inputs.levels[at]))
        return np.hstack(columns)

    def _places(self, inputs: Inputs) -> list[int | None]:
        names = [cause.name for cause in self.given]
        if not inputs.names:
            return [None] * len(names)
        if self.named and inputs.named:
            if missing := [cause.name for cause in self.given if cause.used and cause.name not in inputs.names]:
                raise InputError(
                    f"The model needs the input{'s' * (len(missing) > 1)} {in_prose(list(map(repr, missing)))}."
                )
            return [inputs.names.index(name) if name in inputs.names else None for name in names]
        if len(inputs.names) != len(names):
            raise InputError(
                f"The model was fitted with {len(names)} input{'s' * (len(names) > 1)}, but {len(inputs.names)} were "
                "given; each is a column, with a row for each time."
            )
        return list(range(len(names)))

    def continued(self, series: Series, coded: Floats) -> Floats:
        """`coded`, with the series' own inputs for the times of its values."""
        own = self.coded(series.inputs)[: len(series.values)]
        return np.vstack([own, coded[len(own) :]])

    def reach(self, series: Series, coded: Floats) -> int:
        """How many steps beyond its values the series has inputs for."""
        needed = coded[len(series.values) :, self.used[: coded.shape[1]] | (not self.needs_inputs)]
        return int(np.flatnonzero(~np.isnan(needed).all(axis=1)).max(initial=-1)) + 1

    def require(self, series: Series, coded: Floats, start: int, end: int, stop: int) -> None:
        """Inputs must be there for most values from `start` to `end`, and for every step from there to `stop`."""
        if not self.needs_inputs:
            return
        given = self.given_table(coded, 0, stop + LONGEST_BRIDGE)
        is_missing = np.isnan(given) & self.used[: coded.shape[1]]
        is_there = np.asarray(~is_missing[:stop].any(axis=1))
        has_value = np.isfinite(series.table[start:end]).any(axis=1)
        if len(coded) < end or 2 * np.count_nonzero(is_there[start:end] & has_value) < has_value.sum():
            ahead = f"each of the {stop - end:,} steps ahead" if stop - end > 1 else "each step ahead"
            raise InputError(
                f"Inputs are needed from {series.label(start)} to {series.label(stop - 1)}, "
                f"a row for each of the {end - start:,} values{f' and {ahead}' * (stop > end)}, "
                f"but there are {np.count_nonzero(is_there[start:]):,}, "
                f"and none for {series.label(start + int(is_there[start:].argmin()))}."
            )
        is_lacking = (is_missing & ~self.bridges(given))[end:stop]
        if is_lacking.any():
            names = [
                repr(self.causes[at].name) for at in np.unique(self.owners[np.flatnonzero(is_lacking.any(axis=0))])
            ]
            raise InputError(
                f"The forecast needs the future of {in_prose(names)}, and has none for "
                f"{series.label(end + int(is_lacking.any(axis=1).argmax()))}. Add a row with the inputs and no value "
                f"for each step ahead, from {series.label(end)} on."
            )

    def bridges(self, given: Floats) -> Mask:
        """Where the numbers that are used have a gap that a straight line can stand for."""
        found = np.zeros(given.shape, dtype=bool)
        for column, values in enumerate(given.T):
            cause, is_missing = self.causes[self.owners[column]], np.isnan(values)
            if cause.used and cause.kind == NUMBER:
                found[:, column] = is_missing & ~in_long_gap(is_missing)
        return found

    def given_table(self, coded: Floats, start: int, stop: int) -> Floats:
        """The caller's columns from `start` to `stop`. `coded` are those from position 0."""
        given = np.full((stop - start, coded.shape[1]), np.nan)
        given[: max(len(coded) - start, 0)] = coded[start:stop]
        return given

    def table(self, series: Series, coded: Floats, start: int, stop: int) -> Floats:
        """Every column, in its own units, from `start` to `stop`."""
        made = [
            dates.holiday_columns(self.holidays, cause.levels, series.calendar, start, stop)
            if cause.kind == HOLIDAY
            else dates.CLOCKS[cause.name].columns(dates.wall_times(series.calendar, start, stop))
            for cause in self.causes
            if not cause.is_given
        ]
        return np.hstack([self.given_table(coded, start, stop), *made])

    def eased(self, table: Floats) -> Floats:
        """As for a `Pace`."""
        table = table.copy()
        for column, pace in self._paces.items():
            table[:, column] = pace.eased(table[:, column])
        return table

    def drive(self, table: Floats) -> Drive:
        """Gaps are bridged by straight lines, and a level that was never seen counts as the average one."""
        if not self.used.any():
            return NO_DRIVE
        centres, scales, _, _, persistence = self.figures[:, self.used]
        standard = np.nan_to_num((table[:, self.used] - centres) / scales, nan=np.nan, posinf=0.0)
        for column in np.flatnonzero(np.isnan(standard).any(axis=0)).tolist():
            standard[:, column] = interpolated(standard[:, column]) if np.isfinite(standard[:, column]).any() else 0.0
        return Drive(standard, persistence)

    def excess(self, given: Floats) -> Floats:
        """How far each of the caller's columns lies outside its fitted range, as a share of that range.

        One that was dropped counts only if it never changed, since then nothing showed it to be useless.
        """
        lowest, highest = self.figures[2:4, : given.shape[1]]
        beyond = np.fmax(np.fmax(lowest - given, given - highest), 0.0)
        is_constant = np.array([self.is_constant(at) for at in self.owners[: given.shape[1]]], dtype=bool)
        counts = self.used[: given.shape[1]] & (highest > lowest)
        shares = np.nan_to_num(beyond / np.where(counts, highest - lowest, 1.0), posinf=1.0)
        has_moved = is_constant & (beyond > _ROUNDING * np.abs(lowest))
        return np.asarray(np.where(counts, shares, _UNKNOWN * has_moved))

    def abruptness(self, given: Floats) -> Floats:
        """As for a `Pace`, of each of the caller's columns."""
        found = np.zeros(given.shape)
        for column, pace in self._paces.items():
            found[:, column] = pace.abruptness(given[:, column])
        return found

    @property
    def _paces(self) -> dict[int, Pace]:
        """By column, of those that are used."""
        owners = (self.causes[at] for at in self.owners)
        return {column: cause.pace for column, cause in enumerate(owners) if cause.pace and cause.used}


def in_long_gap(is_missing: Mask) -> Mask:
    runs = np.cumsum(~is_missing)
    return np.asarray(is_missing & (np.bincount(runs, is_missing)[runs] > LONGEST_BRIDGE))


def _coded(cause: Cause, values: Floats, levels: tuple[str, ...]) -> Floats:
    if cause.kind == NUMBER:
        if levels:
            raise InputError(f"The input {cause.name!r} was fitted as a number, but now holds text: {levels[-1]!r}.")
        return values[:, None]
    known = np.isfinite(values)
    numbers, codes = np.unique(values[known], return_inverse=True)
    called = [levels[int(number)] if levels else f"{number:.15g}" for number in numbers]
    rows = [np.equal(cause.levels, name) if name in cause.levels else [np.inf] * len(cause.levels) for name in called]
    columns = np.full((len(values), len(cause.levels)), np.nan)
    columns[known] = np.array(rows, dtype=float).reshape((-1, len(cause.levels)))[codes]
    return columns[:, len(cause.levels) == 2 :]


def possible_causes(recordings: Sequence[Series], holidays: Holidays | None) -> Causes:
    """The caller's inputs and holidays, and each clock that the recordings are long and fine enough to show."""
    last = recordings[-1]
    causes = []
    for at, name in enumerate(last.inputs.names):
        own = (one.inputs.levels[one.inputs.names.index(name)] for one in recordings if name in one.inputs.names)
        levels = tuple(sorted({level for some in own for level in some}))
        causes.append(Cause(name, CATEGORY if last.inputs.levels[at] else NUMBER, levels))
    is_dated = all(dates.is_dated(one.calendar) for one in recordings)
    if holidays is not None:
        if not is_dated:
            raise InputError("holidays need a series with dates.")
        seen = tuple(
            name
            for one in recordings
            for steps, name in dates.holidays_within(holidays, one.calendar, 0, len(one.values))
            if np.isfinite(one.table[steps]).any()
        )
        causes.append(Cause("holidays", HOLIDAY, tuple(sorted(set(seen) - {""})), seen=seen))
    if is_dated and (step := last.calendar.seconds):
        covered = step * sum(len(one.values) for one in recordings)
        fitting = (name for name, clock in dates.CLOCKS.items() if step <= clock.longest_step)
        causes += [Cause(name, CLOCK) for name in fitting if covered >= dates.CLOCKS[name].length]
    return Causes(tuple(causes), last.inputs.named, holidays or Holidays())


def measured(causes: Causes, tables: Sequence[Floats]) -> Causes:
    """With the figures and paces of the fitted rows, which have a table for each recording."""
    figures, paced = [], list(causes.causes)
    for at, (column, owner) in enumerate(zip(np.vstack(tables).T, causes.owners)):
        known = column[np.isfinite(column)] if np.isfinite(column).any() else np.zeros(1)
        swings, spread = known - known.mean(), np.ptp(known)
        is_flag = np.isin(known, [known.min(), known.max()]).all()
        # The columns of one clock share a unit, which keeps their relative sizes.
        scale = _FLAG_UNIT if causes.causes[owner].kind == CLOCK else _FLAG_UNIT * spread if is_flag else known.std()
        persistence = max(swings[1:] @ swings[:-1], 0.0) / (swings @ swings) if spread else 0.0
        figures.append((known.mean(), scale or 1.0, known.min(), known.max(), persistence))
        if paced[owner].kind == NUMBER:
            paced[owner] = paced[owner]._replace(pace=pace_of([table[:, at] for table in tables]))
    return causes._replace(causes=tuple(paced), figures=np.reshape(figures, (-1, 5)).T)
