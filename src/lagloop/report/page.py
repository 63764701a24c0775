"""Building the report."""

import base64
import io
import os
from collections.abc import Callable
from importlib import metadata, resources
from typing import Any

import jinja2
import numpy as np

from lagloop import plot
from lagloop.forecasting.backtesting import backtest
from lagloop.forecasting.diagnosis.wording import exponent_in_words
from lagloop.forecasting.model import Model
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.pilot import bridged
from lagloop.forecasting.preparation.timescales import detrended, timescales
from lagloop.forecasting.results import Backtest, Forecast
from lagloop.plot.forecasts import cycles, distinct_errors
from lagloop.plot.style import panels, render
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError
from lagloop.support.files import replacing

_MOST_ROWS = 500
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
    kept = made.history.values.copy()
    kept[list(made.outliers)] = np.nan
    values = bridged(kept[-_MOST_VALUES:], Periods())
    tested, why_untested = _backtest(model, made, kept)
    found = model.diagnosis
    swings = detrended(values) if model.calibration.bands.wanders else values  # a trend would smear the picture
    delay = max(round(timescales(values).period / 5), 1)
    pictures = {
        "forecast": _picture(lambda ax: plot.forecast(made, ax=ax), (9.0, 3.6)),
        "forecast_narrow": _picture(lambda ax: plot.forecast(made, ax=ax)),
    }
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
    page = environment.from_string(
        resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    ).render(
        title=title or made.history.name or "Series",
        model=model,
        forecast=made,
        span=made.history.span,
        rows=made.rows()[:_MOST_ROWS],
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
    steps = min(len(made.values), max(len(values) // 10, 1))
    if model.diagnosis.regime == "chaotic":  # once chaos has been lost, every method is as bad as any other
        steps = min(steps, max(made.horizon, model.diagnosis.skill_horizon // 2, 1))
    try:
        return backtest(made.history._replace(values=values), steps, level=made.level, **model.settings), ""
    except InputError as error:
        return None, str(error)


def _picture(draw: Callable[[Any], Any], size: tuple[float, float] = (4.4, 3.3)) -> str:
    figure, (ax,) = panels(size=size)
    draw(ax)
    render(figure, content := io.BytesIO(), "svg")
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
