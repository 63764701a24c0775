"""Building the report."""

import base64
import io
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import metadata, resources
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from lagloop import plot
from lagloop.forecasting.backtesting import backtest
from lagloop.forecasting.diagnosis.wording import exponent_in_words, near_all
from lagloop.forecasting.model import Model
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.pilot import bridged
from lagloop.forecasting.preparation.timescales import detrended, timescales
from lagloop.forecasting.results import Backtest, Forecast
from lagloop.plot.forecasts import cycles, distinct_errors, stacked
from lagloop.plot.style import panels, render
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError
from lagloop.support.files import replacing
from lagloop.support.words import in_prose

_MOST_ROWS, _MOST_RESPONSES = 500, 6
_FEWEST_DRAWN = 16
_MOST_VALUES = 20_000  # that the spectrum and the attractor are drawn from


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
        One made by this model; by default its usual one.
    title
        By default the series' name.
    command
        A command line that repeats the forecast, to show beside the settings.
    """
    made = model.forecast() if forecast is None else forecast
    kept, names = made.history.values.copy(), made.history.names
    kept[list(made.outliers)] = np.nan
    values = bridged(kept.reshape(len(kept), -1)[-_MOST_VALUES:, 0], Periods())
    tested, why_untested = _backtest(model, made, kept)
    found = model.diagnosis
    wanders = model.parts[0].calibration.bands.wanders
    swings = detrended(values) if wanders else values  # a trend would smear the picture
    delay = max(round(timescales(values).period / 5), 1)
    pictures = {
        name: _embedded(stacked(lambda at, ax: plot.forecast(made, channel=at, ax=ax), len(names), Figure(size)).figure)
        for name, size in (("forecast", (9.0, 3.6)), ("forecast_narrow", (4.4, 3.3)))
    }
    inputs = sorted(found.inputs, key=lambda one: (not one.used, -one.share))
    stepped = [one.name for one in inputs if one.response is not None][:_MOST_RESPONSES]
    responses = {name: _picture(partial(_draw_response, model, name)) for name in stepped}
    if found.influence is not None:
        pictures["influence"] = _picture(lambda ax: plot.influence(model, ax=ax))
    scores = {}
    if tested is not None:
        pictures["backtest"] = _picture(lambda ax: plot.backtest(tested, ax=ax))
        scores = {name: float(np.sqrt(np.nanmean(errors**2))) for name, errors in distinct_errors(tested).items()}
    if len(values) >= _FEWEST_DRAWN and np.ptp(values) > 0:
        pictures["spectrum"] = _picture(lambda ax: cycles(swings, made.calendar, found.periods, ax))
        pictures["attractor"] = _picture(
            lambda ax: plot.return_map(swings[-3_000:], lag=delay, joined=delay > 2, ax=ax)
        )
    if (exponents := found.exponents) is not None:
        pictures["exponents"] = _picture(lambda ax: plot.lyapunov_spectrum(exponents, ax=ax))
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["in_units"] = made.calendar.describe
    environment.filters["share"] = near_all
    page = environment.from_string(
        resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    ).render(
        title=title or in_prose(names, 4) or "Series",
        model=model,
        forecast=made,
        span=made.history.span,
        rows={name: made.channel(at).rows()[: _MOST_ROWS // len(names)] for at, name in enumerate(names)},
        inputs=inputs,
        responses=responses,
        wanders=wanders,
        pictures=pictures,
        backtest=tested,
        why_untested=why_untested,
        scores=scores,
        delay=delay,
        exponent=found.lyapunov_interval and exponent_in_words(found.lyapunov_interval, made.calendar),
        command=command,
        version=metadata.version("lagloop"),
    )
    with replacing(path) as file:
        file.write(page.encode())


def _backtest(model: Model, made: Forecast, values: Floats) -> tuple[Backtest | None, str]:
    """The backtest, or why there is none. `values` are the history's, without those set aside."""
    if model.causes.used.any() and len(values) < len(model.series.values):  # a simulation starts from a few values
        made, values = replace(made, history=model.series), model.series.values
    steps = min(len(made.values), max(len(values) // 10, 1))
    if model.diagnosis.regime == "chaotic":  # once chaos has been lost, every method is as bad as any other
        steps = min(steps, max(made.horizon, model.diagnosis.skill_horizon // 2, 1))
    try:
        return backtest(made.history._replace(values=values), steps, level=made.level, **model.settings), ""
    except InputError as error:
        return None, str(error)


def _picture(draw: Callable[[Any], Any]) -> str:
    figure, (ax,) = panels(size=(4.4, 3.3))
    draw(ax)
    return _embedded(figure)


def _draw_response(model: Model, name: str, ax: Any) -> None:
    plot.response(model, name, ax=ax)


def _embedded(figure: Any) -> str:
    render(figure, content := io.BytesIO(), "svg")
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
