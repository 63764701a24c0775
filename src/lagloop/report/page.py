"""Building the report."""

import base64
import io
import os
from collections.abc import Callable
from functools import partial
from importlib import metadata, resources
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from lagloop import plot
from lagloop.forecasting.backtesting import backtest
from lagloop.forecasting.diagnosis.result import Diagnosis
from lagloop.forecasting.diagnosis.wording import exponent_in_words, near_all, near_none, why_dropped
from lagloop.forecasting.model import Model
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.pilot import bridged
from lagloop.forecasting.preparation.timescales import detrended, timescales
from lagloop.forecasting.request import lacks_future
from lagloop.forecasting.results import Forecast, Validation
from lagloop.plot.forecasts import add_legend, cycles, distinct_errors, forecast_panels
from lagloop.plot.style import panels, render
from lagloop.series.calendars import Calendar
from lagloop.series.series import Series
from lagloop.support.errors import InputError
from lagloop.support.files import replacing
from lagloop.support.words import in_prose

_MOST_ROWS, _MOST_RESPONSES = 500, 6
_FEWEST_DRAWN = 16
_MOST_VALUES, _MOST_POINTS = 20_000, 3_000  # that the spectrum and the attractor are drawn from
_WIDE, _SMALL = (9.0, 3.6), (4.4, 3.3)  # inches


def write_report(
    model: Model,
    path: str | os.PathLike[str],
    *,
    forecast: Forecast | None = None,
    title: str | None = None,
    command: str | None = None,
) -> None:
    """Write a page with the verdict, the forecast, a backtest and the diagnosis. It needs no network to be read.

    The backtest fits the early part of the series afresh, so this takes about as long as the fit did.

    Parameters
    ----------
    forecast
        A forecast or a `Validation` by this model. By default it is its usual forecast, or its `validate()` if that
        would need future inputs.
    title
        By default the series' name.
    command
        A command line that repeats the forecast, to show beside the settings.
    """
    if forecast is None:
        forecast = model.validate() if lacks_future(model.series, model.causes) else model.forecast()
    found, names, is_simulation = model.diagnosis, forecast.history.names, isinstance(forecast, Validation)
    shown = forecast.series if isinstance(forecast, Validation) else forecast.history
    studied = _studied(model, shown, forecast.outliers)
    listed = range(min(len(forecast.values), _MOST_ROWS // len(names)))
    page = _template(shown.calendar).render(
        title=title or in_prose(names, 4) or "Series",
        model=model,
        forecast=forecast,
        series=shown,
        is_simulation=is_simulation,
        is_other_data=not np.array_equal(shown.values, model.series.values, equal_nan=True),
        forecast_pictures=[_embedded(forecast_panels(forecast, Figure(size)).figure) for size in (_WIDE, _SMALL)],
        rows={name: forecast.channel(at).rows(listed) for at, name in enumerate(names)},
        exponent=_exponent(found, shown.calendar),
        causes=_causes(model),
        tested=_tested(model, forecast, studied),
        motion=_motion(model, studied),
        command=command,
        version=metadata.version("lagloop"),
    )
    with replacing(path) as file:
        file.write(page.encode())


def _template(calendar: Calendar) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"in_units": calendar.describe}
    environment.filters |= {word.__name__: word for word in (near_all, near_none, why_dropped)}
    return environment.from_string(resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"))


def _studied(model: Model, shown: Series, outliers: tuple[int, ...]) -> Series:
    """The series for the backtest and the pictures of its motion, without the values that were set aside."""
    if model.causes.used.any() and len(shown.values) < len(model.series.values):  # a simulation starts from a few
        return model.series
    kept = shown.values.copy()
    kept[list(outliers)] = np.nan
    return shown._replace(values=kept)


def _exponent(found: Diagnosis, calendar: Calendar) -> tuple[str, str] | None:
    if found.lyapunov is None or found.lyapunov_interval is None:
        return None
    return exponent_in_words(found.lyapunov, found.lyapunov_interval, calendar)


def _causes(model: Model) -> dict[str, Any]:
    """What the inputs and the channels do."""
    inputs = sorted(model.diagnosis.inputs, key=lambda one: (not one.used, -one.share))
    stepped = [one.name for one in inputs if one.response is not None][:_MOST_RESPONSES]
    return {
        "inputs": inputs,
        "responses": {name: _picture(partial(plot.response, model, name)) for name in stepped},
        "influence": None if model.diagnosis.influence is None else _picture(partial(plot.influence, model)),
    }


def _tested(model: Model, made: Forecast, series: Series) -> dict[str, Any]:
    """The backtest, or why there is none."""
    steps = min(len(made.values), max(len(series.values) // 10, 1))
    if model.diagnosis.regime == "chaotic":  # once chaos has been lost, every method is as bad as any other
        steps = min(steps, max(made.horizon, model.diagnosis.skill_horizon // 2, 1))
    try:
        found = backtest(series, steps, level=made.level, **model.settings)
    except InputError as error:
        return {"backtest": None, "why_not": str(error)}
    scores = {name: float(np.sqrt(np.nanmean(errors**2))) for name, errors in distinct_errors(found).items()}
    return {"backtest": found, "scores": scores, "picture": _picture(partial(plot.backtest, found))}


def _motion(model: Model, series: Series) -> dict[str, Any]:
    """Pictures of the first channel. A driven one's attractor, and its spectrum beyond any cycles, show its inputs."""
    found, parts = model.diagnosis, dict[str, Any]()
    if found.exponents is not None:
        parts["exponents"] = _picture(partial(plot.lyapunov_spectrum, found.exponents))
    values = bridged(series.table[-_MOST_VALUES:, 0], Periods())
    if len(values) < _FEWEST_DRAWN or not np.ptp(values) > 0:
        return parts
    wanders = model.parts[0].calibration.bands.wanders
    swings = detrended(values) if wanders else values  # a trend would smear the picture
    if found.periods or not found.is_driven:
        parts["spectrum"] = _picture(partial(cycles, swings, series.calendar, found.periods))
    if not found.is_driven:
        delay = max(round(timescales(values).period / 5), 1)
        attractor = _picture(partial(plot.return_map, swings[-_MOST_POINTS:], lag=delay, joined=delay > 2))
        parts |= {"attractor": attractor, "delay": delay, "wanders": wanders}
    return parts


def _picture(draw: Callable[..., Any]) -> str:
    figure, (ax,) = panels(size=_SMALL)
    draw(ax=ax)
    if ax.get_legend():  # one that suits a wider picture would squeeze the axes
        add_legend(ax, [ax])
    return _embedded(figure)


def _embedded(figure: Any) -> str:
    render(figure, content := io.BytesIO(), "svg")
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
