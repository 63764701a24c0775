"""A fitted model."""

import os
from dataclasses import field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lagloop.forecasting import notices
from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.diagnosis.result import Diagnosis
from lagloop.forecasting.outlook import Outlook
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.screening import Events, Screen
from lagloop.forecasting.preparation.transforms import Transform
from lagloop.forecasting.results import Check, Forecast
from lagloop.forecasting.state import State, state_of
from lagloop.forecasting.storage.files import read_file, write_model
from lagloop.forecasting.uncertainty.calibration import Calibration
from lagloop.network.network import Network
from lagloop.series.series import Series, as_series, known_part
from lagloop.support.checks import Floats, Seed, affordable, generator, number, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record

MOST_STEPS = 10_000_000
_RECENT, _RECENT_WINDOWS = 600, 3  # known values, besides so many windows, that can bear on a forecast
_POORLY_KNOWN = 1.5  # times the usual variance: a value with so little before it is not counted as fitted
_RANKED_PATHS = 200  # at least, among which a sampled path is placed
_RANKED_VALUES = 2_000_000  # in those extra paths, at most


def check_request(steps: int | None, level: float, tolerance: float) -> tuple[int | None, float, float]:
    steps = None if steps is None else whole_number(steps, "steps", 1, MOST_STEPS)
    return steps, number(level, "level", 0, 1, strict=True), number(tolerance, "tolerance", strict=True)


class _Start(NamedTuple):
    """An outlook from the end of a series, with what `Forecast` says of that series."""

    series: Series
    outlook: Outlook
    is_doubtful: bool
    warnings: tuple[str, ...]
    outliers: tuple[int, ...]
    changes: tuple[int, ...]


class Model(Record):
    """A few sliding-window networks whose forecasts are combined. `fit` makes one.

    Attributes
    ----------
    diagnosis
        The kind of motion of the fitted series, and whether its rule was learned.
    usual_steps
        A forecast length that suits the series: two of its periods, or a few times its predictable range.
    training_rows, dropped_windows
        How many windows were whole, and how many had gaps or outliers and so were left out or bridged.
    spikes
        How many outliers were treated as gaps.
    settings
        The arguments that repeat the fit.
    """

    ensemble: Ensemble = field(repr=False)
    screen: Screen = field(repr=False)
    limits: Limits = field(repr=False)
    calibration: Calibration = field(repr=False)
    series: Series = field(repr=False)
    events: Events = field(repr=False)  # in its known part
    scale: float = field(repr=False)
    diagnosis: Diagnosis
    usual_steps: int
    training_rows: int
    dropped_windows: int
    spikes: int
    settings: dict[str, Any]

    @cached_property
    def networks(self) -> tuple[Network, ...]:
        """The very maps that forecasts run, best first. Each acts on the data as mapped by its entry in `transforms`."""
        return tuple(member.unscaled() for member in self.ensemble.members)

    @property
    def transforms(self) -> tuple[Transform, ...]:
        """For each network, `forward` maps the data's units to its own and `inverse` maps back.

        They change nothing unless the network was fitted to a logarithm or a square root.
        """
        return tuple(member.transform for member in self.ensemble.members)

    @property
    def weights(self) -> Floats:
        """The share of each of the `networks`."""
        return self.ensemble.weights

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """The lowest and highest value that a forecast, band or sample may take, with None for no limit."""
        low, high = (None if np.isinf(end) else end for end in self.limits[:2])
        return low, high

    @cached_property
    def fitted(self) -> Floats:
        """The forecast of one step for each value of the series (of the last recording).

        It is NaN at the start and just after a gap. Outliers and levels are as the whole series shows them.
        """
        known, needed = known_part(self.series.values), self.ensemble.shortest_history
        values = self.series.values[known]
        state = self._state(values, self.events)
        predictions = self.limits._replace(rising=False).clip(self.screen.moved(state.predictions, state.offsets))
        if self.limits.rising:
            predictions = np.maximum(predictions, np.roll(values, 1))
        fitted = np.full(len(self.series.values), np.nan)
        is_gap = np.append(np.ones(needed), np.isnan(values[:-1]))
        is_early = ~np.logical_or.accumulate(state.variances <= _POORLY_KNOWN * np.nanmedian(state.variances))
        is_incomplete = (np.convolve(is_gap, np.ones(needed), "valid") > 0) | is_early
        fitted[known] = np.where(is_incomplete, np.nan, predictions)
        return fitted

    @property
    def residuals(self) -> Floats:
        return self.series.values - self.fitted

    def forecast(
        self, steps: int | None = None, *, history: Any = None, level: float = 0.9, tolerance: float = 0.4
    ) -> Forecast:
        """Forecast the next `steps` values; by default `usual_steps`.

        Parameters
        ----------
        history
            Another stretch of the same system to continue, with no refit. It takes the same forms as `fit`'s series,
            and is screened alike. If its end does not follow the model, the forecast warns, the band widens to match,
            and the horizon is 0.
        level
            The probability for the band and the horizon.
        tolerance
            The error, in standard deviations of the series, that the horizon allows.
        """
        steps, level, tolerance = check_request(steps, level, tolerance)
        series, outlook, is_doubtful, *said = self._start(history)
        distribution, spread = outlook.distribution(steps or self.usual_steps)
        horizon = self.calibration.horizons.horizon(distribution, spread, level, tolerance, self.scale)
        horizon = 0 if is_doubtful else max(horizon - outlook.unseen, 0)
        lower, upper = distribution.band(level)[:, outlook.unseen :]
        return Forecast(distribution.values[outlook.unseen :], lower, upper, horizon, level, tolerance, series, *said)

    def sample(self, steps: int, count: int = 100, *, history: Any = None, rng: Seed = 0) -> Floats:
        """`count` possible futures, as rows.

        Each follows one of the networks, with noise the size of its errors. The values of each step are then spread
        out or drawn in to agree with the forecast's bands.
        """
        steps, count = whole_number(steps, "steps", 1, MOST_STEPS), whole_number(count, "count", 1)
        affordable(4 * steps * count, "The samples, with their ranks,")
        ranked = max(count, min(_RANKED_PATHS, _RANKED_VALUES // steps))
        return self._start(history).outlook.samples(steps, ranked, generator(rng))[:count]

    def check(self, y: Any) -> Check:
        """Whether new values still follow the model: which are lone surprises, and where any change begins.

        `y` takes the same forms as `fit`'s series. Dated values that go straight on from the fitted series are judged
        from the first; otherwise the first few only fill the windows.

        Examples
        --------
        >>> from lagloop import fit
        >>> wave = np.sin(0.5 * np.arange(700)) + 0.05 * np.random.default_rng(0).standard_normal(700)
        >>> model = fit(wave[:400])
        >>> model.check(wave[400:]).change, model.check(np.append(wave[400:550], 3 + wave[550:])).change
        (None, 150)
        """
        series = self._alike(y)
        before = (
            self.series.values[self._recent(self.series.values).start :] if series.follows(self.series) else np.zeros(0)
        )
        values = np.append(before, series.values)
        known = known_part(values)
        self._require(known.stop - known.start, self._shortest_history + 1, "The series to check")
        state = self._state(values[known])
        first = known.start - len(before)
        scores = np.full(len(values), np.nan)
        scores[known] = state.scores
        outliers = first + state.outliers[state.outliers >= -first]
        found = [
            (first + at, notices.new_level(series, first + at, jump)) for at, jump in self._jumps(state) if at >= -first
        ]
        if state.change and state.change.is_sure:
            position = max(first + state.change.position, 0)
            found.append((position, notices.change_from(series, position)))
        sentences = [sentence for _, sentence in sorted(found)] or ["The series follows the model."]
        sentences += [notices.outliers_set_aside(series, outliers.tolist())] if len(outliers) else []
        return Check(scores[len(before) :], outliers, min(found)[0] if found else None, " ".join(sentences), series)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with the series that it continues, to a file that `lagloop.load` reads."""
        write_model(path, self)

    @property
    def _shortest_history(self) -> int:
        return min(member.shortest_history for member in self.ensemble.members)

    def _alike(self, given: Any) -> Series:
        series, own = as_series(given), self.series.calendar
        other = series.calendar
        if "number" not in (own.unit, other.unit) and len(series.values) > 1 and own.describe(1) != other.describe(1):
            raise InputError(
                f"The model was fitted at a step of {own.describe(1)}, but this series has one of {other.describe(1)}."
            )
        is_unnamed = own.unit == other.unit == "number" and not other.detail
        return series.counted_in(own.detail or None) if is_unnamed else series

    @staticmethod
    def _require(length: int, least: int, name: str) -> None:
        if length < least:
            raise InputError(f"{name} must have at least {least} values, but has {length}.")

    def _recent(self, values: Floats) -> slice:
        count = _RECENT + _RECENT_WINDOWS * max(member.network.lags for member in self.ensemble.members)
        known = np.flatnonzero(np.isfinite(values))[-count:]
        return slice(int(known[0]), int(known[-1]) + 1)

    def _state(self, values: Floats, events: Events | None = None) -> State:
        return state_of(values, self.ensemble, self.screen, self.calibration.watch, events)

    def _jumps(self, state: State) -> list[tuple[int, float]]:
        """Each new level's position, and its size in the data's units."""
        shifts = state.events.shifts
        usual = np.array([np.nanmedian(state.values[at:]) for at in shifts])
        jumps = self.screen.moved(usual, state.offsets[shifts]) - self.screen.moved(usual, state.offsets[shifts - 1])
        return list(zip(shifts.tolist(), jumps.tolist()))

    def _start(self, history: Any) -> _Start:
        return self._own_start if history is None else self._start_from(self._alike(history), None)

    @cached_property
    def _own_start(self) -> _Start:
        return self._start_from(self.series, self.events)

    def _start_from(self, series: Series, events: Events | None) -> _Start:
        recent = self._recent(series.values)
        values, first = series.values[recent], recent.start
        self._require(len(values), self._shortest_history, "The history")
        state = self._state(values, events and events.since(first - known_part(series.values).start))
        last = int(np.flatnonzero(np.isfinite(state.values))[-1])
        self._require(last + 1, self._shortest_history, "The history, without the wild values at its end,")
        limits = self.limits.given(values[np.isfinite(state.values)])
        unseen = len(series.values) - first - last - 1
        outlook = Outlook(
            self.ensemble.usable_with(state.values[: last + 1]),
            self.screen,
            self.calibration.bands,
            limits,
            state,
            unseen,
        )

        earlier = [] if events is None else (events.outliers + known_part(series.values).start).tolist()
        outliers = sorted({*earlier, *(first + state.outliers).tolist()})
        doubtful = [at for at in outliers if at > first + last]
        warnings = (
            [notices.outliers_set_aside(series, settled)]
            if (settled := outliers[: len(outliers) - len(doubtful)])
            else []
        )
        changes = [first + at for at, _ in self._jumps(state)]
        warnings += [
            f"{notices.new_level(series, first + at, jump)} The forecast follows it." for at, jump in self._jumps(state)
        ]
        if doubtful:
            warnings.append(notices.doubtful_end(series, doubtful))
        if state.change and outlook.has_changed:
            changes.append(first + state.change.position)
            warnings.append((notices.changed_history if state.change.is_sure else notices.lapse)(series, changes[-1]))
        is_doubtful = bool(doubtful) or outlook.has_changed
        return _Start(series, outlook, is_doubtful, tuple(warnings), tuple(outliers), tuple(sorted(changes)))

    def __repr__(self) -> str:
        shapes = ", ".join(member.network.architecture for member in self.ensemble.members)
        return f"Model({self.diagnosis.regime}, networks: {shapes})"

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self.diagnosis.summary)}</p><p><code>{escape(repr(self))}</code></p>"


def load(path: str | os.PathLike[str]) -> Any:
    """The `Model` or `Network` that was saved to a file. No code in the file is ever run."""
    return read_file(path, Model)
