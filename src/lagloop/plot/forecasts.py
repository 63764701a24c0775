"""Pictures of forecasts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from lagloop.forecasting.results import Backtest, Forecast
from lagloop.plot.style import FAINT, INK, color, prepared


def _drawable(times: Any) -> Any:
    times = times.to_timestamp() if hasattr(times, "to_timestamp") else times
    return times.tz_localize(None).to_numpy() if hasattr(times, "tz_localize") else times


def forecast(made: Forecast, *, history: int | None = None, ax: Axes | None = None) -> Axes:
    """A forecast with its band and trust horizon, after `history` known values: by default three times its length."""
    known, steps = made.history.values, len(made.values)
    shown = min(len(known), max(3 * steps, 40) if history is None else history)
    times = _drawable(made.calendar.times(len(known) - shown, len(known) + steps))
    ax = prepared(ax, "", made.history.name)
    ax.plot(times[:shown], known[len(known) - shown :], color=INK, linewidth=1, label="Observed")
    # Starting from the last known value joins the two lines, and gives a one-step forecast something to draw.
    lead = [known[-1]] if shown and np.isfinite(known[-1]) else []
    future = times[shown - len(lead) :]
    ax.plot(future, np.append(lead, made.values), color=color(0), linewidth=1.6, label="Forecast")
    ax.fill_between(
        future,
        np.append(lead, made.lower),
        np.append(lead, made.upper),
        color=color(0),
        alpha=0.18,
        linewidth=0,
        label=f"{100 * made.level:g}% band",
    )
    if made.horizon:
        ax.axvline(
            times[shown + made.horizon - 1], color=color(1), linestyle="--", linewidth=1.2, label="Trust horizon"
        )
    if times.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    ax.legend(
        frameon=False,
        ncols=4 if ax.figure.bbox.width > 6 * ax.figure.dpi else 2,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        borderaxespad=0,
    )
    return ax


def distinct_errors(found: Backtest) -> dict[str, Any]:
    """Each method's errors, without "linear" if that is the model itself."""
    same = np.array_equal(found.errors["lagloop"], found.errors["linear"], equal_nan=True)
    return {name: errors for name, errors in found.errors.items() if not (same and name == "linear")}


def backtest(found: Backtest, *, ax: Axes | None = None) -> Axes:
    """Each method's RMS error against the steps ahead."""
    ax = prepared(ax, "Steps ahead", "RMS error")
    styles = {"lagloop": (color(0), "-"), "linear": (color(1), "--"), "naive": (FAINT, "-")}
    for name, errors in distinct_errors(found).items():
        ax.plot(
            np.arange(1, len(errors) + 1),
            errors,
            styles[name][1],
            marker="o" * (len(errors) < 4),
            color=styles[name][0],
            label=name,
        )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=6))
    ax.set_ylim(bottom=0)
    ax.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return ax
