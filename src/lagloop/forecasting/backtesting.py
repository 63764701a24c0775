"""Rolling-origin backtests."""

from typing import Any

import numpy as np

from lagloop.forecasting.fitting import fit
from lagloop.forecasting.results import Backtest
from lagloop.series.intake import as_series
from lagloop.series.series import known_part
from lagloop.support.checks import affordable, number, whole_number
from lagloop.support.errors import InputError


def backtest(
    y: Any, steps: int, *, origins: int = 20, held_out: float = 0.2, level: float = 0.9, **options: Any
) -> Backtest:
    """Fit the early part of a series, and forecast the rest from many origins, beside naive and linear forecasts.

    Nothing from the held-out part is used to choose or fit the models; each forecast sees only what precedes it.

    Parameters
    ----------
    steps
        The length of each forecast.
    origins
        How many forecasts, evenly spread over the held-out part.
    held_out
        The share of the series to hold out.
    options
        Passed on to `fit`. With `inputs`, each forecast is given the real inputs of its steps.

    Examples
    --------
    >>> found = backtest(np.sin(0.7 * np.arange(300)), 10)
    >>> bool(found.errors["lagloop"].max() < 1e-6 < found.errors["naive"].min())
    True
    """
    series = as_series(y, options.pop("column", None), options.pop("time", None), options.pop("inputs", None))
    values = series.values[: known_part(series.values).stop]
    split = int(len(values) * (1 - number(held_out, "held_out", 0, 1, strict=True)))
    if whole_number(steps, "steps", 1) > len(values) - split:
        raise InputError(f"Only {len(values) - split} values are held out, which is too few to test {steps} steps.")
    affordable(whole_number(origins, "origins", 1) * steps, "The backtest")
    starts = np.unique(np.linspace(split, len(values) - steps, origins).astype(np.int64))
    actual = values[starts[:, None] + np.arange(steps)]
    early = series._replace(values=values[:split])
    ours = fit(early, **options)
    options["hidden"] = 0
    linear = fit(early, **options) if any(network.hidden for network in ours.networks) else ours
    bands = [ours.forecast(steps, history=series._replace(values=values[:start]), level=level) for start in starts]
    table = series.table[: len(values)]
    latest = np.maximum.accumulate(np.where(np.isfinite(table), np.arange(len(values))[:, None], 0))
    last_values = series.shaped(np.take_along_axis(table, latest[starts - 1], axis=0))
    forecasts = {
        "lagloop": np.array([band.values for band in bands]),
        "linear": np.array(
            [linear.forecast(steps, history=series._replace(values=values[:start])).values for start in starts]
        ),
        "naive": np.repeat(last_values[:, None], steps, axis=1),
    }
    if seasons := [round(period) for period in ours.diagnosis.periods if period % 1 == 0 and period <= split]:
        season = max(seasons)
        forecasts["last season"] = values[starts[:, None] - season + np.arange(steps) % season]
    units = np.array([part.scale for part in ours.parts]) if values.ndim > 1 else 1.0
    squares = {name: np.ma.masked_invalid(((made - actual) / units) ** 2) for name, made in forecasts.items()}
    errors = {
        name: np.sqrt(np.ma.swapaxes(own, 0, 1).reshape(steps, -1).mean(axis=1).filled(np.nan))
        for name, own in squares.items()
    }
    inside = np.array([(band.lower <= row) & (row <= band.upper) for band, row in zip(bands, actual)])
    return Backtest(starts, actual, forecasts, errors, float(inside[np.isfinite(actual)].mean()), series.library)
