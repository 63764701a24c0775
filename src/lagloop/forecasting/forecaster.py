"""What a model does with a series: finding where its forecast starts, its fitted values, and checking it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lagloop.forecasting import notices
from lagloop.forecasting.driver import Driver, Novelty
from lagloop.forecasting.outlook import Outlook
from lagloop.forecasting.preparation.causes import Causes
from lagloop.forecasting.preparation.paces import FAR_FASTER
from lagloop.forecasting.preparation.past import Past
from lagloop.forecasting.preparation.screening import NEW_LEVEL
from lagloop.forecasting.results import Check, Marks
from lagloop.forecasting.state import Part, State, states_of, with_drift
from lagloop.series.series import Series, known_part
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError

_RECENT, _RECENT_WINDOWS = 600, 3  # known values, besides so many windows, that can bear on a forecast
_NO_TRIFLE = 0.1  # standard deviations; on clean data even a huge score can be a smaller miss
_POORLY_KNOWN = 1.5  # times the usual variance: a value with so little before it is not counted as fitted
_THROWN = 2.0  # times their disagreement when the same jumps are eased
_MUCH_WIDER = 1.5  # times the band after a full history, for a short one to be named as the reason


class Remarks(NamedTuple):
    """What `Forecast` says of its history. It `is_doubtful` if not even a first step can be promised."""

    warnings: tuple[str, ...] = ()
    outliers: tuple[int, ...] = ()
    changes: tuple[int, ...] = ()
    is_doubtful: bool = False


class Start(NamedTuple):
    """Each channel's outlook from the end of a series. All is like what was fitted for `in_range` steps."""

    series: Series
    outlooks: list[Outlook]
    remarks: Remarks
    in_range: float
    marks: tuple[Marks, ...]


class Forecaster(NamedTuple):
    """The parts of a model that act on values. `coded` are always the caller's inputs, as `Causes.coded` gives them."""

    parts: tuple[Part, ...]
    causes: Causes
    eases_jumps: bool = True

    def start(self, series: Series, coded: Floats, steps: int, *, is_fitted: bool) -> Start:
        """`steps` count only if there are inputs or holidays.

        Jumps that are far too abrupt are taken as they are, unless that throws the networks.
        """
        eased = self._start(series, coded, steps, is_fitted)
        if not coded.size or self.causes.abruptness(coded).max() <= FAR_FASTER:
            return eased
        plain = self._replace(eases_jumps=False)._start(series, coded, steps, is_fitted)
        ratios = (
            one.disagreement(steps) / other.disagreement(steps) for one, other in zip(plain.outlooks, eased.outlooks)
        )
        return eased if max(map(np.max, ratios)) > _THROWN else plain

    def _start(self, series: Series, coded: Floats, steps: int, is_fitted: bool) -> Start:
        recent, skipped, length = self._recent(series.table), known_part(series.values).start, len(series.values)
        first = recent.start
        self._require(recent.stop - first, "The last recording" if is_fitted else "The history")
        drive = self._driver.drive(series, coded, first, length + steps)
        events = [part.events.since(first - skipped) for part in self.parts] if is_fitted else None
        states, past = states_of(Past(series.table[recent], drive), self.parts, events)
        used = int(np.flatnonzero(np.isfinite(past.table).any(axis=1)).max(initial=-1)) + 1
        self._require(used, "The history, without the wild values at its end,")
        past, unseen = past.between(0, used), length - first - used

        strain, novelties = self._driver.strain(series, coded, first, length, length + steps)
        states = self._with_drifts(states, past, strain, series, first)
        ahead = strain[used:] if strain.any() else None
        rarity, holidays = self._driver.rarity(series, coded, first, first + used, length + steps)
        outlooks = [Outlook(part, state, past, unseen, ahead, rarity) for part, state in zip(self.parts, states)]
        novelties = sorted([*novelties, *holidays, *_beyond_fitted_levels(series, outlooks, steps)])
        in_range = max(novelties[0].first - length, 0) if novelties else np.inf

        each = [self._remarks(series, outlook, first, skipped if is_fitted else None) for outlook in outlooks]
        outliers = sorted({at for one in each for at in one.outliers})
        changes = sorted({at for one in each for at in one.changes})
        warnings = notices.by_channel(series, [one.warnings for one in each])
        warnings += _short_history(series, outlooks, steps) + self._driver.bridged(series, coded, steps)
        warnings += [f"{one.sentence} {notices.ENDS_THE_HORIZON}" for one in novelties[:1]]
        warnings += [one.sentence for one in novelties[1:]]
        remarks = Remarks(tuple(warnings), tuple(outliers), tuple(changes), any(one.is_doubtful for one in each))
        return Start(series, outlooks, remarks, in_range, tuple(Marks(one.outliers, one.changes) for one in each))

    def _remarks(self, whole: Series, outlook: Outlook, first: int, fitted_from: int | None) -> Remarks:
        """Of one channel, whose state begins at position `first`."""
        state, part, used = outlook.state, outlook.part, len(outlook.known)
        series = whole.channel(part.ensemble.channel)
        earlier = [] if fitted_from is None else (fitted_from + part.events.outliers).tolist()
        outliers = sorted({*earlier, *(first + state.outliers).tolist()})
        settled, doubtful = [at for at in outliers if at < first + used], [at for at in outliers if at >= first + used]
        jumps = {first + at: jump for at, jump in _jumps(part, state).items()}
        warnings = [notices.outliers_set_aside(series, settled)] if settled else []
        warnings += [f"{notices.new_level(series, at, jump)} The forecast follows it." for at, jump in jumps.items()]
        warnings += [notices.wild_end_set_aside(series, doubtful)] if doubtful else []
        # The screen keeps what is no wilder than the series' habits, though the networks may not have foreseen it.
        is_unforeseen = abs(state.scores[used - 1]) > part.calibration.watch.limit and (
            abs(state.values[used - 1] - state.predictions[used - 1]) > _NO_TRIFLE * np.nanstd(state.values)
        )
        warnings += [notices.wild_end_kept(series, first + used - 1)] if is_unforeseen else []
        changes = list(jumps)
        if state.change and outlook.has_changed:
            changes.append(first + state.change.position)
            is_foreign = state.change.is_sure and fitted_from is None
            warnings.append((notices.changed_history if is_foreign else notices.lapse)(series, changes[-1]))
        return Remarks(
            tuple(warnings), tuple(outliers), tuple(changes), bool(doubtful or is_unforeseen or outlook.has_changed)
        )

    def _with_drifts(self, states: list[State], past: Past, strain: Floats, series: Series, first: int) -> list[State]:
        """For a past that begins at position `first`."""
        # Single steps date a change better, and one in a channel spoils the longer forecasts of the others.
        if any(state.change and state.change.is_sure for state in states):
            return states
        excuses = self._driver.excuses(series, strain, first, first + len(past))
        return [with_drift(state, past, part, excuses) for state, part in zip(states, self.parts)]

    def fitted(self, series: Series, coded: Floats) -> Floats:
        known, fitted = known_part(series.values), np.full(series.table.shape, np.nan)
        if known.stop - known.start <= max(part.ensemble.shortest_history for part in self.parts):
            return series.shaped(fitted)
        past = Past(series.table[known], self._driver.drive(series, coded, known.start, known.stop))
        states = states_of(past, self.parts, [part.events for part in self.parts])[0]
        for at, (part, state, values) in enumerate(zip(self.parts, states, past.table.T)):
            needed = part.ensemble.shortest_history
            predictions = part.limits.clip_each(part.screen.moved(state.predictions, state.offsets))
            if part.limits.rising:
                predictions = np.maximum(predictions, np.roll(values, 1))
            is_gap = np.append(np.ones(needed), np.isnan(values[:-1]))
            follows_gap = np.convolve(is_gap, np.ones(needed), "valid") > 0
            is_settled = np.logical_or.accumulate(state.variances <= _POORLY_KNOWN * np.nanmedian(state.variances))
            fitted[known, at] = np.where(is_settled & ~follows_gap, predictions, np.nan)
        return series.shaped(fitted)

    def check(self, series: Series, earlier: Series) -> Check:
        """If the series follows straight on from the `earlier` one, that fills the first windows."""
        whole, coded, before = series, self.causes.coded(series.inputs), 0
        if series.follows(earlier):
            before = len(earlier.values)
            whole = earlier._replace(values=np.concatenate([earlier.values, series.values]))
            coded = self.causes.continued(earlier, np.vstack([np.full((before, coded.shape[1]), np.nan), coded]))
        known = known_part(whole.values)
        start = self._recent(earlier.table).start if before else known.start
        self._require(known.stop - start, "The series to check", spare=1)
        self.causes.require(whole, coded, max(before, start), known.stop, known.stop)
        past = Past(whole.table[start : known.stop], self._driver.drive(whole, coded, start, known.stop))
        strain, novelties = self._driver.strain(whole, coded, start, max(before, start), known.stop)
        states, past = states_of(past, self.parts)
        states = self._with_drifts(states, past, strain, whole, start)
        if all(np.isnan(state.scores).all() and not state.change for state in states):
            raise InputError(
                f"The series to check is too short to fill the model's windows: it has {len(past)} values."
            )
        scores = np.full(whole.table.shape, np.nan)
        scores[start : known.stop] = np.column_stack([state.scores for state in states])

        found = [
            _departures(series.channel(at), *pair, start - before) for at, pair in enumerate(zip(self.parts, states))
        ]
        changes = [at for _, some in found for at in some]
        sentences = notices.by_channel(series, [[some[at] for at in sorted(some)] for _, some in found])
        if sentences:
            sentences += [f"{one.sentence} {notices.SPOILS_A_CHECK}" for one in sorted(novelties)[:1]]
        sentences = sentences or ["The series follows the model."]
        aside = [
            [notices.outliers_set_aside(series.channel(at), wild)] if wild else [] for at, (wild, _) in enumerate(found)
        ]
        sentences += notices.by_channel(series, aside)
        outliers = np.array(sorted({at for wild, _ in found for at in wild}), dtype=np.int64)
        marks = tuple(Marks(tuple(wild), tuple(sorted(some))) for wild, some in found)
        change = min(changes, default=None)
        return Check(series.shaped(scores[before:]), outliers, change, " ".join(sentences), series, marks)

    @property
    def _driver(self) -> Driver:
        members = (member for part in self.parts for member in part.ensemble.members)
        return Driver(self.causes, max(member.input_lags for member in members), self.eases_jumps)

    def _require(self, length: int, name: str, spare: int = 0) -> None:
        least = spare + max(min(member.shortest_history for member in part.ensemble.members) for part in self.parts)
        if length < least:
            raise InputError(f"{name} must have at least {least} values, but has {length}.")

    def _recent(self, table: Floats) -> slice:
        lags = max(member.network.lags for part in self.parts for member in part.ensemble.members)
        known = [np.flatnonzero(np.isfinite(column))[-(_RECENT + _RECENT_WINDOWS * lags) :] for column in table.T]
        ends = [one[[0, -1]] for one in known if len(one)]
        return slice(int(np.min(ends)), int(np.max(ends)) + 1)


def _beyond_fitted_levels(series: Series, outlooks: list[Outlook], steps: int) -> Iterator[Novelty]:
    for at, outlook in enumerate(outlooks):
        if len(beyond := np.flatnonzero(outlook.excess(steps)[outlook.unseen :])):
            position, ensemble = len(series.values) + int(beyond[0]), outlook.ensemble
            sentence = notices.beyond_fitted_levels(series, position, ensemble.lowest, ensemble.highest)
            yield Novelty(position, notices.heading(series, at) + sentence)


def _short_history(series: Series, outlooks: list[Outlook], steps: int) -> list[str]:
    factor, enough = max((outlook.cost_of_short_history(steps), outlook.enough_history) for outlook in outlooks)
    return [notices.short_history(series, len(outlooks[0].past), enough, factor)] if factor > _MUCH_WIDER else []


def _departures(series: Series, part: Part, state: State, first: int) -> tuple[list[int], dict[int, str]]:
    """One channel's lone surprises, and its changes in words by position. The state begins at position `first`."""
    jumps = {first + at: jump for at, jump in _jumps(part, state).items() if first + at >= 0}
    changes = {at: notices.new_level(series, at, jump) for at, jump in jumps.items()}
    lost_from = np.inf  # what follows a change that lasts is part of it
    if state.change and state.change.is_sure:
        position = max(first + state.change.position, 0)
        changes[position] = notices.change_from(series, position)
        lost_from = position if state.change.ongoing else np.inf
    aside = first + state.outliers[first + state.outliers >= 0]
    runs = np.split(aside, 1 + np.flatnonzero(np.diff(aside) > 1))
    # A forecast can bridge an outage, but it is no lone surprise.
    spans = [(int(run[0]), int(run[-1])) for run in runs if len(run) >= NEW_LEVEL and run[0] < lost_from]
    if spans:
        changes[spans[0][0]] = notices.outages(series, spans)
    return [at for run in runs if len(run) < NEW_LEVEL for at in run.tolist()], changes


def _jumps(part: Part, state: State) -> dict[int, float]:
    """Each new level's size in the data's units, by its position."""
    if not len(at := state.events.shifts):
        return {}
    usual = np.full(len(at), np.nanmedian(state.values))
    jumps = part.screen.moved(usual, state.offsets[at]) - part.screen.moved(usual, state.offsets[at - 1])
    return dict(zip(at.tolist(), jumps.tolist()))
