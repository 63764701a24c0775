"""Pictures of forecasts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lagloop.dynamics.spectra import spectrum
from lagloop.forecasting.results import Backtest, Check, Forecast
from lagloop.plot.style import FAINT, INK, color, prepared
from lagloop.series.calendars import Calendar
from lagloop.support.checks import Floats

MOST_PANELS = 8


def _drawable(times: Any) -> Any:
    times = times.to_timestamp() if hasattr(times, "to_timestamp") else times
    return times.tz_localize(None).to_numpy() if hasattr(times, "tz_localize") else times


def stacked(draw: Callable[[int, Axes], Axes], channels: int, figure: Figure | None = None) -> Axes:
    """A panel for each of the first channels, under one legend. Return the top one."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    rows = min(channels, MOST_PANELS)
    figure.set(
        layout_engine="constrained", size_inches=(figure.get_figwidth(), max(figure.get_figheight(), 1.5 * rows))
    )
    axes = [draw(at, ax) for at, ax in enumerate(figure.subplots(rows, sharex=True, squeeze=False).ravel())]
    for ax in axes[1:]:
        ax.legend([], []).remove()
    return axes[0]


def forecast(
    made: Forecast, *, history: int | None = None, channel: int | str | None = None, ax: Axes | None = None
) -> Axes:
    """A forecast with its band and trust horizon, after `history` known values: by default three times its length.

    Several channels get a panel each, up to eight, unless a `channel` or an `ax` is given.
    """
    if made.values.ndim > 1 and channel is None and ax is None:
        return stacked(lambda at, ax: forecast(made, history=history, channel=at, ax=ax), made.values.shape[1])
    made = made.channel(channel or 0)
    known, steps = made.history.values, len(made.values)
    shown = min(len(known), max(3 * steps, 40) if history is None else history)
    first = len(known) - shown
    times = _drawable(made.calendar.times(first, len(known) + steps))
    ax = prepared(ax, "", made.history.name)
    outliers, changes = ([at - first for at in positions if at >= first] for positions in (made.outliers, made.changes))
    kept = np.where(np.isin(np.arange(shown), outliers), np.nan, known[first:])
    ax.plot(times[:shown], kept, color=INK, linewidth=1, label="Observed")
    # Starting from the last known value joins the two lines, and gives a one-step forecast something to draw.
    lead = [kept[-1]] if shown and np.isfinite(kept[-1]) else []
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
    _mark_events(ax, times, known[first:], outliers, changes)
    return ax


def check(seen: Check, *, channel: int | str | None = None, ax: Axes | None = None) -> Axes:
    """The values that `Model.check` saw, with its lone surprises and any change. Channels are as in `forecast`."""
    if seen.scores.ndim > 1 and channel is None and ax is None:
        return stacked(lambda at, ax: check(seen, channel=at, ax=ax), seen.scores.shape[1])
    shown = seen.series.channel(seen.series.place_of(channel or 0))
    values = shown.values
    times = _drawable(seen.series.calendar.times(0, len(values)))
    ax = prepared(ax, "", shown.name)
    ax.plot(
        times,
        np.where(np.isin(np.arange(len(values)), seen.outliers), np.nan, values),
        color=INK,
        linewidth=1,
        label="Observed",
    )
    _mark_events(ax, times, values, seen.outliers.tolist(), [] if seen.change is None else [seen.change])
    return ax


def _mark_events(ax: Axes, times: Any, values: Any, outliers: list[int], changes: list[int]) -> None:
    """Also finish the axes. A wild value is drawn at their edge, so that it does not flatten the rest."""
    if outliers:
        low, high = ax.get_ylim()
        ax.plot(times[outliers], np.clip(values[outliers], low, high), "x", color=color(1), label="Set aside")
    for index, position in enumerate(changes):
        ax.axvline(times[position], color=color(3), linestyle=":", linewidth=1.6, label=None if index else "Change")
    if times.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    columns = 6 if ax.figure.bbox.width > 6 * ax.figure.dpi else 2
    ax.legend(frameon=False, ncols=columns, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)


def cycles(values: Floats, calendar: Calendar, periods: Sequence[float], ax: Axes) -> Axes:
    """The power spectrum by period, in the data's own units, with the steady cycles marked."""
    found = spectrum(values)
    amount, unit = calendar.measure(typical := periods[0] if periods else np.sqrt(len(values)))
    ax = prepared(ax, f"Period ({unit})", "Power")
    power = np.maximum(found.power[1:], 1e-13 * found.power.max())
    ax.loglog(amount / typical / found.frequencies[1:], power, color=color(0), linewidth=0.9)
    for period in periods:
        ax.axvline(amount / typical * period, color=color(1), linestyle=":", linewidth=1, zorder=0)
    ax.xaxis.set_major_formatter("{x:g}")
    return ax


def distinct_errors(found: Backtest) -> dict[str, Any]:
    """Each method's errors, without "linear" if that is the model itself."""
    same = np.array_equal(found.errors["lagloop"], found.errors["linear"], equal_nan=True)
    return {name: errors for name, errors in found.errors.items() if not (same and name == "linear")}


def backtest(found: Backtest, *, ax: Axes | None = None) -> Axes:
    """Each method's RMS error against the steps ahead."""
    ax = prepared(ax, "Steps ahead", "RMS error" + " (standard deviations)" * (found.actual.ndim > 2))
    styles = {
        "lagloop": (color(0), "-"),
        "linear": (color(1), "--"),
        "naive": (FAINT, "-"),
        "last season": (color(2), ":"),
    }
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
    ax.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return ax
