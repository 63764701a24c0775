"""What a model does with a series: finding where its forecast starts, its fitted values, and checking it."""

from typing import NamedTuple

import numpy as np

from lagloop.forecasting import notices
from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.outlook import Outlook
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.screening import NEW_LEVEL, Events, Screen
from lagloop.forecasting.results import Check
from lagloop.forecasting.state import State, state_of
from lagloop.forecasting.uncertainty.calibration import Calibration
from lagloop.series.series import Series, known_part
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError

_RECENT, _RECENT_WINDOWS = 600, 3  # known values, besides so many windows, that can bear on a forecast
_NO_TRIFLE = 0.1  # standard deviations; on clean data even a huge score can be a smaller miss
_POORLY_KNOWN = 1.5  # times the usual variance: a value with so little before it is not counted as fitted


class Start(NamedTuple):
    """An outlook from the end of a series, with what `Forecast` says of that series."""

    series: Series
    outlook: Outlook
    is_doubtful: bool
    warnings: tuple[str, ...]
    outliers: tuple[int, ...]
    changes: tuple[int, ...]


class Forecaster(NamedTuple):
    """The parts of a model that act on values. `events` are the screen's, in a series' known part, where known."""

    ensemble: Ensemble
    screen: Screen
    limits: Limits
    calibration: Calibration

    def start(self, series: Series, events: Events | None = None) -> Start:
        recent, skipped = self._recent(series.values), known_part(series.values).start
        values, first = series.values[recent], recent.start
        self._require(len(values), "The history" if events is None else "The last recording")
        state = self._state(values, events and events.since(first - skipped))
        is_used = np.isfinite(state.values)
        used = int(np.flatnonzero(is_used).max(initial=-1)) + 1
        self._require(used, "The history, without the wild values at its end,")
        ensemble, limits = self.ensemble.usable_with(state.values[:used]), self.limits.given(values[is_used])
        unseen = len(series.values) - first - used
        outlook = Outlook(ensemble, self.screen, self.calibration.bands, limits, state, unseen)

        earlier = [] if events is None else (skipped + events.outliers).tolist()
        outliers = sorted({*earlier, *(first + state.outliers).tolist()})
        settled, doubtful = [at for at in outliers if at < first + used], [at for at in outliers if at >= first + used]
        jumps = {first + at: jump for at, jump in self._jumps(state).items()}
        warnings = [notices.outliers_set_aside(series, settled)] if settled else []
        warnings += [f"{notices.new_level(series, at, jump)} The forecast follows it." for at, jump in jumps.items()]
        warnings += [notices.doubtful_end(series, doubtful)] if doubtful else []
        # The screen keeps what is no wilder than the series' habits, though the networks may not have foreseen it.
        missed = abs(state.values[used - 1] - state.predictions[used - 1]) > _NO_TRIFLE * np.nanstd(state.values)
        is_unforeseen = missed and abs(state.scores[used - 1]) > self.calibration.watch.limit
        warnings += [notices.unforeseen_end(series, first + used - 1)] if is_unforeseen else []
        changes = list(jumps)
        if state.change and outlook.has_changed:
            changes.append(first + state.change.position)
            is_foreign = state.change.is_sure and events is None
            warnings.append((notices.changed_history if is_foreign else notices.lapse)(series, changes[-1]))
        is_doubtful = bool(doubtful or is_unforeseen or outlook.has_changed)
        return Start(series, outlook, is_doubtful, tuple(warnings), tuple(outliers), tuple(sorted(changes)))

    def fitted(self, series: Series, events: Events) -> Floats:
        known, needed = known_part(series.values), self.ensemble.shortest_history
        values = series.values[known]
        if len(values) <= needed:
            return np.full(len(series.values), np.nan)
        state = self._state(values, events)
        predictions = self.limits.clip_each(self.screen.moved(state.predictions, state.offsets))
        if self.limits.rising:
            predictions = np.maximum(predictions, np.roll(values, 1))
        is_gap = np.append(np.ones(needed), np.isnan(values[:-1]))
        follows_gap = np.convolve(is_gap, np.ones(needed), "valid") > 0
        is_settled = np.logical_or.accumulate(state.variances <= _POORLY_KNOWN * np.nanmedian(state.variances))
        fitted = np.full(len(series.values), np.nan)
        fitted[known] = np.where(is_settled & ~follows_gap, predictions, np.nan)
        return fitted

    def check(self, series: Series, earlier: Series) -> Check:
        """If the series follows straight on from the `earlier` one, that fills the first windows."""
        before = earlier.values[self._recent(earlier.values).start :] if series.follows(earlier) else np.zeros(0)
        values = np.append(before, series.values)
        known = known_part(values)
        self._require(known.stop - known.start, "The series to check", spare=1)
        state, first = self._state(values[known]), known.start - len(before)
        scores = np.full(len(values), np.nan)
        scores[known] = state.scores

        jumps = {first + at: jump for at, jump in self._jumps(state).items() if first + at >= 0}
        changes = {at: notices.new_level(series, at, jump) for at, jump in jumps.items()}
        if state.change and state.change.is_sure:
            position = max(first + state.change.position, 0)
            changes[position] = notices.change_from(series, position)
        aside = first + state.outliers[first + state.outliers >= 0]
        runs = np.split(aside, 1 + np.flatnonzero(np.diff(aside) > 1))
        # A forecast can bridge an outage, but it is no lone surprise.
        changes |= {int(run[0]): notices.outage(series, run[0], run[-1]) for run in runs if len(run) >= NEW_LEVEL}
        outliers = np.concatenate([aside[:0], *(run for run in runs if len(run) < NEW_LEVEL)])
        sentences = [changes[at] for at in sorted(changes)] or ["The series follows the model."]
        sentences += [notices.outliers_set_aside(series, outliers.tolist())] if len(outliers) else []
        return Check(scores[len(before) :], outliers, min(changes, default=None), " ".join(sentences), series)

    def _require(self, length: int, name: str, spare: int = 0) -> None:
        if length < (least := spare + min(member.shortest_history for member in self.ensemble.members)):
            raise InputError(f"{name} must have at least {least} values, but has {length}.")

    def _recent(self, values: Floats) -> slice:
        count = _RECENT + _RECENT_WINDOWS * max(member.network.lags for member in self.ensemble.members)
        known = np.flatnonzero(np.isfinite(values))[-count:]
        return slice(int(known[0]), int(known[-1]) + 1)

    def _state(self, values: Floats, events: Events | None = None) -> State:
        return state_of(values, self.ensemble, self.screen, self.calibration.watch, events)

    def _jumps(self, state: State) -> dict[int, float]:
        """Each new level's size in the data's units, by its position."""
        shifts = state.events.shifts
        usual = np.full(len(shifts), np.nanmedian(state.values))
        jumps = self.screen.moved(usual, state.offsets[shifts]) - self.screen.moved(usual, state.offsets[shifts - 1])
        return dict(zip(shifts.tolist(), jumps.tolist()))
