"""A fitted model."""

import os
from dataclasses import field
from functools import cached_property
from typing import Any
lazy from html import escape

import numpy as np

from lagloop.forecasting.candidates.ensemble import shares_by_member
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.candidates.units import in_own_units
from lagloop.forecasting.diagnosis.result import Diagnosis
from lagloop.forecasting.diagnosis.wording import of_model
from lagloop.forecasting.forecaster import Forecaster, Start
from lagloop.forecasting.outlook import samples, shared_horizon
from lagloop.forecasting.preparation.causes import Causes
from lagloop.forecasting.preparation.transforms import Transform
from lagloop.forecasting.request import first_simulated, series_like, with_inputs
from lagloop.forecasting.results import Check, Forecast, Validation
from lagloop.forecasting.state import Part
from lagloop.forecasting.storage.files import read_file, write_model
from lagloop.network.network import Network
from lagloop.series.series import Series, known_part
from lagloop.support.checks import Floats, Seed, affordable, generator, number, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.words import in_prose

MOST_STEPS = 10_000_000
_USUAL_TOLERANCE = 0.4
_LAST_SHARE, _MOST_LAST_STEPS = 0.2, 1_000  # of its own series, that a model simulates by default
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

    parts: tuple[Part, ...] = field(repr=False)
    causes: Causes = field(repr=False)
    series: Series = field(repr=False)
    diagnosis: Diagnosis
    usual_steps: int
    training_rows: int
    dropped_windows: int
    spikes: int
    settings: dict[str, Any]

    @property
    def summary(self) -> str:
        """The diagnosis in plain words, with what hidden units add and which channels were fitted apart."""
        return of_model(self.diagnosis, self.series.names, self.channels_of, self.tried_hidden_units)

    @property
    def tried_hidden_units(self) -> bool:
        return bool(self.settings.get("hidden", "auto"))

    @cached_property
    def members(self) -> dict[Member, float]:
        return shares_by_member([part.ensemble for part in self.parts])

    @cached_property
    def _in_own_units(self) -> list[tuple[Network, Network | None]]:
        return [in_own_units(member, self.causes) for member in self.members]

    @property
    def networks(self) -> tuple[Network, ...]:
        """The very maps that forecasts run, best first. Each acts on the data as mapped by its one of `transforms`.

        Each forecasts its one of `channels_of`, and a driven one reads the inputs that `input_names` lists.
        """
        return tuple(network for network, _ in self._in_own_units)

    @property
    def remainders(self) -> tuple[Network | None, ...]:
        """For each network that reads inputs alone, the linear one that forecasts what it leaves; else None."""
        return tuple(remainder for _, remainder in self._in_own_units)

    @property
    def channels_of(self) -> tuple[tuple[int, ...], ...]:
        """For each network, the positions of its channels. One that does as well alone has a network of its own."""
        return tuple(member.channels for member in self.members)

    @property
    def input_names(self) -> tuple[str, ...]:
        """What driven networks read: the inputs, with a column per level of a category, and any made from dates."""
        return tuple(column for cause in self.causes.causes for column in cause.columns)

    @property
    def transforms(self) -> tuple[Transform, ...]:
        """For each network, `forward` maps the data's units to its own and `inverse` maps back.

        They change nothing unless the network was fitted to a logarithm or a square root.
        """
        return tuple(member.transform for member in self.members)

    @property
    def weights(self) -> Floats:
        """The share of each of the `networks`, over all channels and leads."""
        return np.array(list(self.members.values()))

    @property
    def bounds(self) -> Any:
        """The lowest and highest value of a forecast, band or sample, with None for no limit; or a pair per channel."""
        pairs = tuple(tuple(None if np.isinf(end) else end for end in part.limits[:2]) for part in self.parts)
        return pairs if len(pairs) > 1 else pairs[0]

    @cached_property
    def fitted(self) -> Floats:
        """The forecast of one step for each value of the series (of the last recording).

        It is NaN at the start and just after a gap. Outliers and levels are as the whole series shows them.
        """
        return self._forecaster.fitted(self.series, self.causes.coded(self.series.inputs))

    @property
    def residuals(self) -> Floats:
        return self.series.values - self.fitted

    def forecast(
        self,
        steps: int | None = None,
        *,
        history: Any = None,
        inputs: Any = None,
        level: float = 0.9,
        tolerance: float = _USUAL_TOLERANCE,
    ) -> Forecast:
        """Forecast the next `steps` values; by default as many as the inputs reach, or else `usual_steps`.

        Parameters
        ----------
        history
            Another stretch of the same system to continue, with no refit. It takes the same forms as `fit`'s series,
            and is screened alike. If its end does not follow the model, the forecast warns, the band widens to match,
            and the horizon is 0. With inputs, a few values are enough: the forecast is then a simulation.
        inputs
            A row for each value of `history`, if that is given, and then one for each step ahead. Dated inputs are
            matched by time. A frame given as `history` may hold them, with its last rows as the future.
        level
            The probability for the band and the horizon.
        tolerance
            The error, in standard deviations of the series, that the horizon allows.
        """
        steps, level, tolerance = check_request(steps, level, tolerance)
        return self._forecast(*self._request(history, inputs, steps), level, tolerance)

    def sample(self, steps: int, count: int = 100, *, history: Any = None, inputs: Any = None, rng: Seed = 0) -> Floats:
        """`count` possible futures, as (count, steps), with a last axis for the channels if there are several.

        Each follows one of the networks, with noise the size of its errors. The values of each step are then spread
        out or drawn in to agree with the forecast's bands.
        """
        steps, count = whole_number(steps, "steps", 1, MOST_STEPS), whole_number(count, "count", 1)
        affordable(4 * steps * count * len(self.parts), "The samples, with their ranks,")
        ranked, random = max(count, min(_RANKED_PATHS, _RANKED_VALUES // (steps * len(self.parts)))), generator(rng)
        start = self._start(*self._request(history, inputs, steps))
        return start.series.shaped(samples(start.outlooks, steps, ranked, random)[:count])

    def check(self, y: Any, *, inputs: Any = None) -> Check:
        """Whether new values still follow the model: which are lone surprises, and where any change begins.

        `y` and `inputs` take the same forms as in `fit`. Dated values that go straight on from the fitted series are
        judged from the first; otherwise the first few only fill the windows.

        Examples
        --------
        >>> from lagloop import fit
        >>> wave = np.sin(0.5 * np.arange(700)) + 0.05 * np.random.default_rng(0).standard_normal(700)
        >>> model = fit(wave[:400])
        >>> model.check(wave[400:]).change, model.check(np.append(wave[400:550], 3 + wave[550:])).change
        (None, 150)
        """
        return self._forecaster.check(series_like(self.series, self.causes, y, inputs), self.series)

    def validate(
        self, y: Any = None, *, inputs: Any = None, steps: int | None = None, level: float = 0.9
    ) -> Validation:
        """Run freely on the inputs of measured values, and compare the run with them.

        `y` and `inputs` take the same forms as in `fit`. The last `steps` values are simulated: by default all but the
        first few, which give the start. Without `y`, it is the last fifth of the fitted series, up to 1,000 steps.
        """
        steps, level, tolerance = check_request(steps, level, _USUAL_TOLERANCE)
        if y is None and inputs is not None:
            raise InputError("To validate on other inputs, give the values that were measured with them too.")
        series = self.series if y is None else series_like(self.series, self.causes, y, inputs)
        known, coded = known_part(series.values), self.causes.coded(series.inputs)
        self.causes.require(series, coded, known.start, known.stop, known.stop)
        if y is None:
            steps = steps or min(int(_LAST_SHARE * (known.stop - known.start)) or 1, _MOST_LAST_STEPS)
        least = max(min(member.shortest_history for member in part.ensemble.members) for part in self.parts)
        reach = max(max(member.network.lags, member.input_lags) for member in self.members)
        first = first_simulated(series, steps, max(least, 1), reach)
        made = self._forecast(
            series._replace(values=series.values[:first]), coded, known.stop - first, level, tolerance
        )
        is_fitted = np.array_equal(series.values, self.series.values, equal_nan=True)
        return Validation(**vars(made), measured=series.values[first : known.stop], is_fitted=is_fitted)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, with the series that it continues, to a file that `lagloop.load` reads."""
        write_model(path, self)

    @property
    def _forecaster(self) -> Forecaster:
        return Forecaster(self.parts, self.causes)

    def _request(self, history: Any, inputs: Any, steps: int | None) -> tuple[Series, Floats, int]:
        """The series to continue, its coded inputs, and the steps."""
        if history is None:
            return self.series, *with_inputs(self.series, self.causes, inputs, steps, self.usual_steps)
        series = series_like(self.series, self.causes, history, inputs)
        return series, *with_inputs(series, self.causes, None, steps, self.usual_steps)

    def _start(self, series: Series, coded: Floats, steps: int) -> Start:
        is_fitted = series is self.series
        if is_fitted and not self.causes.causes:
            return self._own_start
        return self._forecaster.start(series, coded, steps, is_fitted=is_fitted)

    def _forecast(self, series: Series, coded: Floats, steps: int, level: float, tolerance: float) -> Forecast:
        start = self._start(series, coded, steps)
        unseen, remarks = start.outlooks[0].unseen, start.remarks
        found = [outlook.distribution(steps) for outlook in start.outlooks]
        horizon = shared_horizon(self.parts, found, level, tolerance) - unseen
        horizon = 0 if remarks.is_doubtful else int(np.clip(horizon, 0, start.in_range))
        columns = np.array([(one.values, *one.band(level)) for one, _, _ in found])[..., unseen:]
        values, lower, upper = series.shaped(columns.transpose(1, 2, 0))
        return Forecast(
            values,
            lower,
            upper,
            horizon,
            level,
            tolerance,
            series,
            *remarks[:3],
            marks=start.marks,
            scales=tuple(part.scale for part in self.parts),
            inputs=self._used_inputs(coded[: len(series.values) + steps]),
            is_chaotic=self.diagnosis.regime == "chaotic",
        )

    def _used_inputs(self, coded: Floats) -> dict[str, Floats]:
        shares = {effect.name: effect.share for effect in self.diagnosis.inputs}
        columns = dict(zip(self.input_names, coded.T))
        ranked = sorted(self.causes.given, key=lambda cause: -shares.get(cause.name, 0.0))
        return {name: columns[name] for cause in ranked if cause.used for name in cause.columns}

    @cached_property
    def _own_start(self) -> Start:
        return self._forecaster.start(self.series, np.zeros((0, 0)), 0, is_fitted=True)

    def __repr__(self) -> str:
        shapes = in_prose(list(dict.fromkeys(network.architecture for network in self.networks)))
        return f"Model({'driven' if self.diagnosis.is_driven else self.diagnosis.regime}, networks: {shapes})"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.summary)}</p><p><code>{escape(repr(self))}</code></p>"


def load(path: str | os.PathLike[str]) -> Any:
    """The `Model` or `Network` that was saved to a file. No code in the file is ever run."""
    return read_file(path, Model)
