"""A fitted model."""

import os
from dataclasses import field
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from lagloop.forecasting.diagnosis import Diagnosis
from lagloop.forecasting.members import Member, combined
from lagloop.forecasting.preparation import without_spikes
from lagloop.forecasting.results import Forecast
from lagloop.forecasting.uncertainty import Calibration, spread_of
from lagloop.network.network import Network
from lagloop.series.series import Series, as_series, known_part
from lagloop.support.checks import Floats, Seed, affordable, generator, number, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record

MOST_STEPS = 10_000_000
_RECENT = 20_000  # values of a history that can bear on a forecast
_FEWEST_TESTED = 3  # values at the end of a history
_TESTED_LEVEL = 0.9  # of the band that they are held against
_STRANGE = 2.0  # half widths of the band by which most of a forecast must miss to show that a history is different


def check_request(steps: int | None, level: float, tolerance: float) -> tuple[int | None, float, float]:
    steps = None if steps is None else whole_number(steps, "steps", 1, MOST_STEPS)
    return steps, number(level, "level", 0, 1, strict=True), number(tolerance, "tolerance", strict=True)


class _Start(NamedTuple):
    """A history's recent values, the steps of any gap at its very end, and the members whose windows it can fill."""

    values: Floats
    unseen: int
    members: list[Member]
    weights: Floats


class _Widening(NamedTuple):
    factor: float
    largest: float

    def of(self, widths: Floats) -> Floats:
        return np.maximum(widths, np.minimum(self.factor * widths, self.largest))


class Model(Record):
    """A few sliding-window networks whose forecasts are combined. `fit` makes one.

    Attributes
    ----------
    diagnosis
        The kind of motion, and whether the rule was learned.
    weights
        The share of each of the `networks`, best first.
    usual_steps
        A forecast length that suits the series: two of its periods, or a few times its predictable range.
    training_rows, dropped_windows
        How many windows the best network was fitted to, and how many were left out for gaps or spikes.
    spikes
        How many lone outliers were treated as gaps.
    settings
        The arguments that repeat the fit.
    """

    members: tuple[Member, ...] = field(repr=False)
    weights: Floats = field(repr=False)
    calibration: Calibration = field(repr=False)
    series: Series = field(repr=False)
    centre: float = field(repr=False)
    scale: float = field(repr=False)
    diagnosis: Diagnosis
    usual_steps: int
    training_rows: int
    dropped_windows: int
    spikes: int
    settings: dict[str, Any]

    @cached_property
    def networks(self) -> tuple[Network, ...]:
        """The fitted networks, in the data's own units."""
        return tuple(member.in_data_units() for member in self.members)

    @cached_property
    def fitted(self) -> Floats:
        """One-step predictions of the series (of the last recording), with NaN wherever a window is incomplete."""
        return np.asarray(self.weights @ np.array([member.one_step(self.series.values) for member in self.members]))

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
            Another stretch of the same system to continue, with no refit. It takes the same forms as `fit`'s series.
            If the model misses the end of that stretch by far, the band widens and the horizon shrinks to match.
        level
            The probability for the band and the horizon.
        tolerance
            The error, in standard deviations of the series, that the horizon allows.
        """
        steps, level, tolerance = check_request(steps, level, tolerance)
        steps = steps or self.usual_steps
        series = self._history(history)
        start = self._start(series.values)
        values, widths, spread = self._run(start, start.unseen + steps, level)
        horizon = self.calibration.horizon(len(values), spread, level, tolerance)
        if history is not None and (widening := self._widening(start)):
            widths = widening.of(widths)
            horizon = min(horizon, int(np.argmax(np.append(widths, np.inf) > tolerance * self.scale)))
        values, widths = values[start.unseen :], widths[start.unseen :]
        return Forecast(
            values, values - widths, values + widths, max(horizon - start.unseen, 0), level, tolerance, series
        )

    def sample(self, steps: int, count: int = 100, *, history: Any = None, rng: Seed = 0) -> Floats:
        """`count` possible futures, as rows.

        Each follows one of the networks from a window drawn from its filter, with noise the size of its errors.
        Where the band would widen for the `history`, each also gets an offset to match.
        """
        steps, count = whole_number(steps, "steps", 1, MOST_STEPS), whole_number(count, "count", 1)
        affordable(steps * count, "The samples")
        start, random = self._start(self._history(history).values), generator(rng)
        followed, paths = random.choice(len(start.members), count, p=start.weights), np.empty((count, steps))
        for index in np.unique(followed):
            rows = np.flatnonzero(followed == index)
            paths[rows] = start.members[index].samples(start.values, len(rows), start.unseen, steps, random)
        if history is not None and (widening := self._widening(start)):
            widths = self._run(start, start.unseen + steps, _TESTED_LEVEL)[1][start.unseen :]
            unexplained = np.sqrt(widening.of(widths) ** 2 - widths**2) / NormalDist().inv_cdf((1 + _TESTED_LEVEL) / 2)
            paths += random.standard_normal((count, 1)) * unexplained
        return paths

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with the series that it continues, to a file that `lagloop.load` reads."""
        from lagloop.forecasting.storage import save_model

        save_model(self, path)

    def _history(self, history: Any) -> Series:
        if history is None:
            return self.series
        series, own = as_series(history), self.series.calendar
        given = series.calendar
        if "number" not in (own.unit, given.unit) and len(series.values) > 1 and own.describe(1) != given.describe(1):
            raise InputError(
                f"The model was fitted at a step of {own.describe(1)}, but this series has one of {given.describe(1)}."
            )
        return series

    def _start(self, values: Floats) -> _Start:
        known, lags = known_part(values), [member.network.lags for member in self.members]
        recent = values[known][-_RECENT - 2 * max(lags) :]
        if len(recent) < min(lags):
            raise InputError(f"The history must have at least {min(lags)} values, but has {len(recent)}.")
        return self._usable(without_spikes(recent) if self.spikes else recent, len(values) - known.stop, len(recent))

    def _usable(self, values: Floats, unseen: int, most_lags: int) -> _Start:
        usable = [index for index, member in enumerate(self.members) if member.network.lags <= most_lags]
        weights = self.weights[usable]
        return _Start(values, unseen, [self.members[index] for index in usable], weights / weights.sum())

    def _run(self, start: _Start, steps: int, level: float) -> tuple[Floats, Floats, Floats | None]:
        """The forecast, the half widths of its band, and the members' spread if that bears on the horizon."""
        origin, deterministic = np.array([len(start.values)]), self.calibration.spreads is not None
        paths = np.concatenate([member.paths(start.values, origin, steps) for member in start.members])
        values = combined(paths, start.weights, deterministic)
        widths = self.scale * self.calibration.half_widths((values - self.centre) / self.scale, level)
        if not deterministic or len(paths) == 1:
            return values, widths, None
        return values, widths, spread_of(paths, values, start.weights) / self.scale

    def _widening(self, start: _Start) -> _Widening | None:
        """How far a history's own end lies outside the bands, if it is unlike the fitted series, as in other units."""
        # The shortest history is stretched a little, to leave something to test.
        shortest = min(member.network.lags for member in start.members)
        history = np.pad(start.values, (max(shortest + _FEWEST_TESTED - len(start.values), 0), 0), "edge")
        start = self._usable(history, 0, len(history) - _FEWEST_TESTED)
        steps = min(max(self.usual_steps, 20), len(history) - max(member.network.lags for member in start.members))
        values, widths, _ = self._run(start._replace(values=history[:-steps]), steps, _TESTED_LEVEL)
        misses = np.abs(values - history[-steps:])
        ratios = (misses / (widths + 1e-12 * self.scale))[np.isfinite(misses)]
        for tested in (ratios, ratios[-10:]):  # the whole stretch is different, or has just become so
            if 2 * np.count_nonzero(tested > _STRANGE) > len(tested):
                return _Widening(float(np.quantile(tested, 0.9)), 2 * float(np.nanmax(misses)))
        return None

    def __repr__(self) -> str:
        return (
            f"Model({self.diagnosis.regime}, networks: "
            f"{', '.join(member.network.architecture for member in self.members)})"
        )

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self.diagnosis.summary)}</p><p><code>{escape(repr(self))}</code></p>"
