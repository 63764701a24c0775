"""A fitted model."""

import os
from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np

from lagloop.dynamics.generation import run_orbits
from lagloop.forecasting.diagnosis import Diagnosis
from lagloop.forecasting.members import Member, combined
from lagloop.forecasting.preparation import without_spikes
from lagloop.forecasting.results import Forecast
from lagloop.forecasting.series import Series, as_series
from lagloop.forecasting.uncertainty import Calibration, spread_of
from lagloop.network.derivatives import lagged, predict
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Seed, affordable, generator, number, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record

MOST_STEPS = 10_000_000
_RECENT = 20_000  # values of a history that can bear on a forecast


def check_request(steps: int | None, level: float, tolerance: float) -> tuple[int | None, float, float]:
    steps = None if steps is None else whole_number(steps, "steps", 1, MOST_STEPS)
    return steps, number(level, "level", 0, 1, strict=True), number(tolerance, "tolerance", strict=True)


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
        values = self.series.values
        predictions = np.full((len(self.members), len(values)), np.nan)
        for row, member in zip(predictions, self.members):
            if len(values) > (lags := member.network.lags):
                inputs = lagged((values - member.centre) / member.scale, lags)
                outputs = [
                    predict(member.network, np.ascontiguousarray(inputs[at : at + 2_000]))
                    for at in range(0, len(inputs), 2_000)
                ]
                row[lags:] = member.centre + member.scale * np.concatenate(outputs)
        return np.asarray(self.weights @ predictions)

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
        level
            The probability for the band and the horizon.
        tolerance
            The error, in standard deviations of the series, that the horizon allows.
        """
        steps, level, tolerance = check_request(steps, level, tolerance)
        steps = steps or self.usual_steps
        series, recent, members, weights = self._situation(history)
        # The steps of a gap at the very end have to be forecast too, and the errors build up over them.
        unseen = int(np.isfinite(recent)[::-1].argmax())
        origin = np.array([len(recent) - unseen])
        paths = np.concatenate([member.paths(recent, origin, unseen + steps) for member in members])
        deterministic = self.calibration.spreads is not None
        values = combined(paths, weights, deterministic)
        widths = self.scale * self.calibration.half_widths((values - self.centre) / self.scale, level)[unseen:]
        spread = spread_of(paths, values, weights) / self.scale if deterministic and len(members) > 1 else None
        horizon = max(self.calibration.horizon(unseen + steps, spread, level, tolerance) - unseen, 0)
        values = values[unseen:]
        return Forecast(values, values - widths, values + widths, horizon, level, tolerance, series)

    def sample(self, steps: int, count: int = 100, *, history: Any = None, rng: Seed = 0) -> Floats:
        """`count` possible futures, as rows.

        Each follows one of the networks from a window drawn from its filter, with noise the size of its errors.
        """
        steps, count = whole_number(steps, "steps", 1, MOST_STEPS), whole_number(count, "count", 1)
        affordable(steps * count, "The samples")
        _, recent, members, weights = self._situation(history)
        unseen, random = int(np.isfinite(recent)[::-1].argmax()), generator(rng)
        followed, paths = random.choice(len(members), count, p=weights), np.empty((count, steps))
        for index in np.unique(followed):
            member, rows = members[index], np.flatnonzero(followed == index)
            run = member.filter(recent[member.lead_in(recent, len(recent) - unseen) : len(recent) - unseen])
            starts = np.tile(run.window_before(len(run.observed)), (len(rows), 1))
            kicks, blur = member.error, 0.0
            if member.noise.observation:
                size = member.error / np.sqrt(member.noise.observation)  # the filter knows its noise only up to scale
                starts += (
                    size
                    * random.multivariate_normal(np.zeros(run.lags), run.covariance, len(rows), check_valid="ignore")[
                        :, ::-1
                    ]
                )
                kicks, blur = size * np.sqrt(member.noise.process), member.error
            orbits = run_orbits(
                [member.network] * len(rows),
                starts,
                steps,
                transient=unseen,
                noise=kicks,
                rng=random,
                bounds=member.limits,
            )
            paths[rows] = member.centre + member.scale * random.normal(orbits.series, blur)
        return paths

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with the series that it continues, to a file that `lagloop.load` reads."""
        from lagloop.forecasting.storage import save_model

        save_model(self, path)

    def _situation(self, history: Any) -> tuple[Series, Floats, list[Member], Floats]:
        """The series to continue, its recent values, and the members whose windows it can fill."""
        series = self.series if history is None else as_series(history)
        own, given = self.series.calendar, series.calendar
        if "number" not in (own.unit, given.unit) and len(series.values) > 1 and own.describe(1) != given.describe(1):
            raise InputError(
                f"The model was fitted at a step of {own.describe(1)}, but this series has one of {given.describe(1)}."
            )
        seen = np.isfinite(series.values)
        first, stop = int(seen.argmax()), len(seen) - int(seen[::-1].argmax())
        recent = series.values[max(first, stop - _RECENT - 2 * max(member.network.lags for member in self.members)) :]
        recent = without_spikes(recent) if self.spikes else recent
        usable = [index for index, member in enumerate(self.members) if member.network.lags <= stop - first]
        if not usable:
            needed = min(member.network.lags for member in self.members)
            raise InputError(f"The history must have at least {needed} values, but has {stop - first}.")
        return (
            series,
            recent,
            [self.members[index] for index in usable],
            self.weights[usable] / self.weights[usable].sum(),
        )

    def __repr__(self) -> str:
        return (
            f"Model({self.diagnosis.regime}, networks: "
            f"{', '.join(member.network.architecture for member in self.members)})"
        )

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self.diagnosis.summary)}</p><p><code>{escape(repr(self))}</code></p>"
