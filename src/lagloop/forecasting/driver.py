"""The inputs that a forecast runs on, and what in them is unlike anything that was fitted."""

from typing import NamedTuple

import numpy as np

from lagloop.forecasting import notices
from lagloop.forecasting.outlook import FAR_OUTSIDE, Rarity
from lagloop.forecasting.preparation import dates
from lagloop.forecasting.preparation.causes import LONGEST_BRIDGE, Causes
from lagloop.forecasting.preparation.paces import FAR_FASTER
from lagloop.forecasting.preparation.past import NO_DRIVE, Drive
from lagloop.forecasting.uncertainty.bands import KNOWING_NOTHING
from lagloop.series.calendars import DAY
from lagloop.series.series import Series
from lagloop.support.checks import Floats, Mask

_SHORTEST_STRAIN = 20  # steps over which an input that was unlike those fitted is forgotten
_HOLIDAY_STEP = 7 * DAY  # in a longer step, one holiday counts for little


class Novelty(NamedTuple):
    """Something unlike what was fitted, which acts from the position `first`."""

    first: int
    sentence: str


class Driver(NamedTuple):
    """Networks read inputs up to `longest_reading` steps back. `coded` are as `Causes.coded` gives them."""

    causes: Causes
    longest_reading: int
    eases_jumps: bool

    def drive(self, series: Series, coded: Floats, start: int, stop: int, ordinary_from: int | None = None) -> Drive:
        """For the steps from `start` to `stop`, with no holidays from the position `ordinary_from`."""
        if not self.causes.used.any():
            return NO_DRIVE
        first = max(start - self.longest_reading, 0)
        table = self.causes.table(series, coded, first, stop)
        if ordinary_from is not None:
            table[ordinary_from - first :, self.causes.owners == self.causes.causes.index(self.causes.days_off)] = 0.0
        return self.causes.drive(self.causes.eased(table) if self.eases_jumps else table).since(start - first)

    def strain(self, series: Series, coded: Floats, start: int, end: int, stop: int) -> tuple[Floats, list[Novelty]]:
        """As an `Outlook` takes it from `start` to `stop`, and of each kind the first novelty from `end` on."""
        if not coded.size:
            return np.zeros(stop - start), []
        memory = max(self.longest_reading, _SHORTEST_STRAIN)
        first = max(start - memory, 0)
        given = self.causes.given_table(coded, first, stop)
        jolts = np.minimum(FAR_OUTSIDE * self.causes.abruptness(given) / FAR_FASTER, KNOWING_NOTHING)
        strains, novelties = [np.zeros(stop - first)], []
        for excess, notice in (
            (self.causes.excess(given), notices.input_out_of_range),
            (jolts, notices.input_too_abrupt),
        ):
            worst = np.where(excess > FAR_OUTSIDE, excess, 0.0).max(axis=1)
            if not worst.any():
                continue
            strains.append(_fading(worst, memory))
            if len(strained := end + np.flatnonzero(strains[-1][end - first :] > FAR_OUTSIDE)):
                row = _start_of_last_run(worst[: strained[0] - first + 1] > 0)
                column = int(excess[row].argmax())
                sentence = notice(series, first + row, self.causes, column, given[: row + 1, column])
                novelties.append(Novelty(int(strained[0]), sentence))
        return np.max(strains, axis=0)[start - first :], novelties

    def excuses(self, series: Series, strain: Floats, start: int, stop: int) -> Floats:
        """For large errors: the `strain`, and any holiday that was not fitted."""
        excuses, cause = strain.copy(), self.causes.days_off
        for steps, name in self._holidays(series, start, stop):
            if cause and name not in cause.seen:
                excuses[steps] = KNOWING_NOTHING
        return excuses

    def _holidays(self, series: Series, start: int, stop: int) -> list[tuple[slice, str]]:
        calendar = series.calendar
        if self.causes.days_off is None or start == stop or not dates.is_dated(calendar):
            return []
        is_fine = (calendar.seconds or 0.0) <= _HOLIDAY_STEP
        return dates.holidays_within(self.causes.holidays, calendar, start, stop) if is_fine else []

    def rarity(
        self, series: Series, coded: Floats, first: int, start: int, stop: int
    ) -> tuple[Rarity | None, list[Novelty]]:
        """Of any holidays from `start` to `stop`, for a past that begins at `first`; and the first that is new."""
        if not (coming := self._holidays(series, start, stop)):
            return None, []
        cause, length = self.causes.days_off, len(series.values)
        assert cause is not None
        counts, novelties = np.full(stop - start, np.inf), []
        for steps, name in coming:
            counts[steps] = np.minimum(counts[steps], cause.seen.count(name))
            if name not in cause.seen and start + steps.stop > length:
                position = max(start + steps.start, length)
                novelties.append(Novelty(position, notices.unseen_holiday(series, position, name, len(cause.seen))))
        ordinary = self.drive(series, coded, first, stop, ordinary_from=start) if cause.used else None
        return Rarity(counts, len(cause.seen), ordinary), novelties[:1]

    def bridged(self, series: Series, coded: Floats, steps: int) -> list[str]:
        if not coded.size:
            return []
        length = len(series.values)
        first = max(length - LONGEST_BRIDGE, 0)
        given = self.causes.given_table(coded, first, length + steps + LONGEST_BRIDGE)
        rows, columns = np.nonzero(self.causes.bridges(given)[length - first :][:steps])
        names = [self.causes.causes[at].name for at in np.unique(self.causes.owners[columns])]
        return [notices.inputs_bridged(series, (length + np.unique(rows)).tolist(), names)] if names else []


def _fading(excess: Floats, memory: int) -> Floats:
    """The greatest so far, where each falls by a factor of e in `memory` steps."""
    ages = np.arange(len(excess)) / memory
    with np.errstate(divide="ignore"):
        return np.asarray(np.exp(np.maximum.accumulate(np.log(excess) + ages) - ages))


def _start_of_last_run(flags: Mask) -> int:
    return int(np.flatnonzero(np.diff(flags.astype(int), prepend=0) > 0)[-1])
