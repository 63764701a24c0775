"""A fitted model."""

import os
from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np

from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.diagnosis.result import Diagnosis
from lagloop.forecasting.forecaster import Forecaster, Start
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.screening import Events, Screen
from lagloop.forecasting.preparation.transforms import Transform
from lagloop.forecasting.results import Check, Forecast
from lagloop.forecasting.storage.files import read_file, write_model
from lagloop.forecasting.uncertainty.calibration import Calibration
from lagloop.network.network import Network
from lagloop.series.series import Series, as_series
from lagloop.support.checks import Floats, Seed, affordable, generator, number, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record

MOST_STEPS = 10_000_000
_RANKED_PATHS = 200  # at least, among which a sampled path is placed
_RANKED_VALUES = 2_000_000  # in those extra paths, at most


def check_request(steps: int | None, level: float, tolerance: float) -> tuple[int | None, float, float]:
    steps = None if steps is None else whole_number(steps, "steps", 1, MOST_STEPS)
    return steps, number(level, "level", 0, 1, strict=True), number(tolerance, "tolerance", strict=True)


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
        """The very maps that forecasts run, best first. Each acts on the data as mapped by its one of `transforms`."""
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
        return self._forecaster.fitted(self.series, self.events)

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
        start = self._start(history)
        unseen = start.outlook.unseen
        distribution, spread, overruled = start.outlook.distribution(steps or self.usual_steps)
        horizon = self.calibration.horizons.horizon(distribution, spread, level, tolerance, self.scale)
        # Where the networks and an inferred limit disagree by much, either may be wrong.
        horizon = min(horizon, int(np.argmax(np.append(overruled, np.inf) > tolerance * self.scale)))
        horizon = 0 if start.is_doubtful else max(horizon - unseen, 0)
        values, (lower, upper) = distribution.values[unseen:], distribution.band(level)[:, unseen:]
        said = (start.warnings, start.outliers, start.changes)
        return Forecast(values, lower, upper, horizon, level, tolerance, start.series, *said)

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
        return self._forecaster.check(self._alike(y), self.series)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with the series that it continues, to a file that `lagloop.load` reads."""
        write_model(path, self)

    @property
    def _forecaster(self) -> Forecaster:
        return Forecaster(self.ensemble, self.screen, self.limits, self.calibration)

    def _alike(self, given: Any) -> Series:
        series, own = as_series(given), self.series.calendar
        other = series.calendar
        if "number" not in (own.unit, other.unit) and len(series.values) > 1 and own.describe(1) != other.describe(1):
            raise InputError(
                f"The model was fitted at a step of {own.describe(1)}, but this series has one of {other.describe(1)}."
            )
        is_unnamed = own.unit == other.unit == "number" and not other.detail
        return series.counted_in(own.detail or None) if is_unnamed else series

    def _start(self, history: Any) -> Start:
        return self._own_start if history is None else self._forecaster.start(self._alike(history))

    @cached_property
    def _own_start(self) -> Start:
        return self._forecaster.start(self.series, self.events)

    def __repr__(self) -> str:
        shapes = ", ".join(member.network.architecture for member in self.ensemble.members)
        return f"Model({self.diagnosis.regime}, networks: {shapes})"

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self.diagnosis.summary)}</p><p><code>{escape(repr(self))}</code></p>"


def load(path: str | os.PathLike[str]) -> Any:
    """The `Model` or `Network` that was saved to a file. No code in the file is ever run."""
    return read_file(path, Model)
