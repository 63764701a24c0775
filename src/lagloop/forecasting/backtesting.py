"""Rolling-origin backtests."""

from typing import Any

import numpy as np

from lagloop.forecasting.fitting import fit
from lagloop.forecasting.results import Backtest, share_inside
from lagloop.series.intake import as_series
from lagloop.series.series import Series, known_part
from lagloop.support.checks import Floats, Integers, affordable, number, whole_number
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
    histories = [series._replace(values=values[:start]) for start in starts]

    ours = fit(early, **options)
    made = [ours.forecast(steps, history=history, level=level) for history in histories]
    forecasts = dict.fromkeys(("lagloop", "linear"), np.array([one.values for one in made]))
    if any(network.hidden for network in ours.networks):
        options["hidden"] = 0
        linear = fit(early, **options)
        forecasts["linear"] = np.array([linear.forecast(steps, history=history).values for history in histories])
    forecasts["naive"] = np.repeat(_last_values(series, starts)[:, None], steps, axis=1)
    if seasons := [round(period) for period in ours.diagnosis.periods if period % 1 == 0 and period <= split]:
        season = max(seasons)
        forecasts["last season"] = values[starts[:, None] - season + np.arange(steps) % season]

    units = np.array(made[0].scales) if values.ndim > 1 else 1.0
    errors = {name: _rms_by_step((own - actual) / units) for name, own in forecasts.items()}
    coverage = share_inside(actual, np.array([one.lower for one in made]), np.array([one.upper for one in made]))
    return Backtest(starts, actual, forecasts, errors, coverage, series.library)


def _last_values(series: Series, starts: Integers) -> Floats:
    """Each channel's latest known value before each start."""
    table = series.table
    latest = np.maximum.accumulate(np.where(np.isfinite(table), np.arange(len(table))[:, None], 0))
    return series.shaped(np.take_along_axis(table, latest[starts - 1], axis=0))


def _rms_by_step(misses: Floats) -> Floats:
    """Over the origins and any channels. NaN for a step at which nothing was measured."""
    squares = np.ma.masked_invalid(np.swapaxes(misses, 0, 1).reshape(misses.shape[1], -1) ** 2)
    return np.asarray(np.sqrt(squares.mean(axis=1).filled(np.nan)))
