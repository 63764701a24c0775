"""Pictures of forecasts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
lazy from matplotlib import pyplot

from lagloop.dynamics.spectra import spectrum
from lagloop.forecasting.results import Backtest, Check, Forecast, Validation
from lagloop.plot.style import FAINT, INK, color, label_text, prepared
from lagloop.series.calendars import Calendar, as_instants, plural
from lagloop.series.series import Series
from lagloop.support.checks import Floats

_MOST_CHANNELS, _MOST_INPUTS = 8, 3  # that get a panel
_CHANNEL_HEIGHT, _INPUT_HEIGHT = 1.5, 0.9  # inches; a channel's at least
_FEWEST_KNOWN = 40  # values drawn before a forecast
_METHODS = {
    "lagloop": (color(0), "-"),
    "linear": (color(1), "--"),
    "naive": (FAINT, "-"),
    "last season": (color(2), ":"),
}


def forecast(
    made: Forecast, *, history: int | None = None, channel: int | str | None = None, ax: Axes | None = None
) -> Axes:
    """A forecast with its band and trust horizon, after `history` known values: by default three times its length.

    Unless a `channel` or an `ax` is given, up to eight channels get a panel each, above the three strongest inputs.
    A `Validation` is drawn with what was measured.
    """
    if channel is None and ax is None:
        return forecast_panels(made, _new_figure(), history)
    made = made.channel(channel or 0)
    series = made.series if isinstance(made, Validation) else made.history
    first = _first_shown(made, history)
    ax = _draw_observed(ax, series, first, made.outliers)
    _draw_forecast(ax, made)
    _mark_events(ax, series, first, made.outliers, made.changes)
    return ax


def check(
    seen: Check, *, simulated: Validation | None = None, channel: int | str | None = None, ax: Axes | None = None
) -> Axes:
    """The values that `Model.check` saw, with its lone surprises and any change. Channels are as in `forecast`.

    `simulated` adds what `Model.validate` made of the same values.
    """
    if channel is None and ax is None:
        return check_panels(seen, _new_figure(), simulated)
    at = seen.series.place_of(channel or 0)
    series, (outliers, changes) = seen.series.channel(at), seen.marks[at]
    ax = _draw_observed(ax, series, 0, outliers)
    if simulated is not None:
        _draw_forecast(ax, simulated.channel(at))
    _mark_events(ax, series, 0, outliers, changes)
    return ax


def forecast_panels(made: Forecast, figure: Figure, history: int | None = None) -> Axes:
    """`forecast` on a whole figure."""
    inputs = _input_panels(made, _first_shown(made, history))
    return _stacked(figure, partial(forecast, made, history=history), made.history, inputs)


def check_panels(seen: Check, figure: Figure, simulated: Validation | None = None) -> Axes:
    """`check` on a whole figure."""
    inputs = [] if simulated is None else _input_panels(simulated, 0)
    return _stacked(figure, partial(check, seen, simulated=simulated), seen.series, inputs)


def _new_figure() -> Figure:
    return pyplot.figure()


def _stacked(figure: Figure, draw: Callable[..., Axes], series: Series, below: list[Callable[[Axes], None]]) -> Axes:
    """A panel for each of the first channels and then those `below`, under one legend. Return the top one."""
    count = min(len(series.names), _MOST_CHANNELS)
    heights = [max(figure.get_figheight() / count, _CHANNEL_HEIGHT)] * count + [_INPUT_HEIGHT] * len(below)
    figure.set(layout_engine="constrained", size_inches=(figure.get_figwidth(), sum(heights)))
    axes: list[Axes] = list(figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights).ravel())
    for at, ax in enumerate(axes[:count]):
        draw(channel=at, ax=ax)
    for draw_input, ax in zip(below, axes[count:]):
        draw_input(ax)
    for ax in axes:
        ax.legend([], []).remove()
        ax.label_outer()
    add_legend(axes[0], axes)
    figure.align_ylabels()
    return axes[0]


def _first_shown(made: Forecast, history: int | None) -> int:
    usual = max(len(made.values) * (1 if isinstance(made, Validation) else 3), _FEWEST_KNOWN)
    return max(len(made.history.values) - (usual if history is None else history), 0)


def _times(calendar: Calendar, start: int, stop: int) -> Any:
    """As matplotlib takes them: dates are on the wall clock."""
    times = as_instants(calendar.times(start, stop))
    return times.tz_localize(None).to_numpy() if hasattr(times, "tz_localize") else times


def _on_time_axis(ax: Axes | None, calendar: Calendar, name: str) -> Axes:
    if calendar.unit == "number":
        unnamed = "Step" if calendar.counts_rows else "Time"
        return prepared(ax, f"Time ({plural(calendar.detail)})" if calendar.detail else unnamed, name)
    ax = prepared(ax, "", name)
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return ax


def _draw_observed(ax: Axes | None, series: Series, first: int, outliers: Sequence[int]) -> Axes:
    ax, count = _on_time_axis(ax, series.calendar, series.name), len(series.values)
    kept = np.where(np.isin(np.arange(first, count), outliers), np.nan, series.values[first:])
    ax.plot(_times(series.calendar, first, count), kept, color=INK, linewidth=1, label="Observed")
    return ax


def _draw_forecast(ax: Axes, made: Forecast) -> None:
    known, is_simulation = made.history.values, isinstance(made, Validation)
    # Starting from the last known value joins the two lines, and gives a one-step forecast something to draw.
    lead = known[-1:] if np.isfinite(known[-1]) and len(known) - 1 not in made.outliers else known[:0]
    times = _times(made.calendar, len(known) - len(lead), len(known) + len(made.values))
    values, lower, upper = (np.append(lead, one) for one in (made.values, made.lower, made.upper))
    label, width = ("Simulated", 1.1) if is_simulation else ("Forecast", 1.6)
    ax.plot(times, values, color=color(0), linewidth=width, label=label)
    ax.fill_between(times, lower, upper, color=color(0), alpha=0.18, linewidth=0, label=f"{100 * made.level:g}% band")
    if made.horizon and not is_simulation:
        last = times[len(lead) + made.horizon - 1]
        ax.axvline(last, color=color(1), linestyle="--", linewidth=1.2, label="Trust horizon")


def _input_panels(made: Forecast, first: int) -> list[Callable[[Axes], None]]:
    def draw(name: str, ax: Axes) -> None:
        values = made.inputs[name][first:]
        times = _times(made.calendar, first, first + len(values))
        _on_time_axis(ax, made.calendar, "").plot(times, values, color=color(2), linewidth=1, drawstyle="steps-post")
        ax.set_ylabel(label_text(name, 14), fontsize="small")

    return [partial(draw, name) for name in list(made.inputs)[:_MOST_INPUTS]]


def _mark_events(ax: Axes, series: Series, first: int, outliers: Sequence[int], changes: Sequence[int]) -> None:
    """Also add the legend. A wild value is drawn at the edge of the axes, so that it does not flatten the rest."""
    times, values = _times(series.calendar, first, len(series.values)), series.values[first:]
    wild, changed = ([at - first for at in positions if at >= first] for positions in (outliers, changes))
    if wild:
        ax.plot(times[wild], np.clip(values[wild], *ax.get_ylim()), "x", color=color(1), label="Set aside")
    for position in changed:
        ax.axvline(times[position], color=color(3), linestyle=":", linewidth=1.6, label="Change")
    add_legend(ax, [ax])


def add_legend(ax: Axes, panels: Sequence[Axes]) -> None:
    """Above the axes and as wide as the figure allows, with one entry for each label in these panels."""
    entries = {label: handle for panel in panels for handle, label in zip(*panel.get_legend_handles_labels())}
    columns = 6 if ax.figure.bbox.width > 6 * ax.figure.dpi else 2
    handles, labels = list(entries.values()), list(entries)
    ax.legend(handles, labels, frameon=False, ncols=columns, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)


def cycles(values: Floats, calendar: Calendar, periods: Sequence[float], ax: Axes) -> Axes:
    """The power spectrum by period, in the data's own units, with the steady cycles marked."""
    found = spectrum(values)
    amount, unit = calendar.measure(typical := periods[0] if periods else np.sqrt(len(values)))
    ax = prepared(ax, f"Period ({plural(unit)})", "Power")
    power = np.maximum(found.power[1:], 1e-13 * found.power.max())
    ax.loglog(amount / typical / found.frequencies[1:], power, color=color(0), linewidth=0.9)
    for period in periods:
        ax.axvline(amount / typical * period, color=color(1), linestyle=":", linewidth=1, zorder=0)
    shortest, longest = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if longest < 100 * shortest else (1,), numticks=7))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    return ax


def distinct_errors(found: Backtest) -> dict[str, Any]:
    """Each method's errors, without "linear" if that is the model itself."""
    same = np.array_equal(found.errors["lagloop"], found.errors["linear"], equal_nan=True)
    return {name: errors for name, errors in found.errors.items() if not (same and name == "linear")}


def backtest(found: Backtest, *, ax: Axes | None = None) -> Axes:
    """Each method's RMS error against the steps ahead; as bars, if there is only one step."""
    ax = prepared(ax, "Steps ahead", "RMS error" + " (standard deviations)" * (found.actual.ndim > 2))
    steps, errors = found.actual.shape[1], distinct_errors(found)
    if steps == 1:
        ax.bar(list(errors), np.ravel(list(errors.values())), 0.6, color=[_METHODS[name][0] for name in errors])
        ax.set_xlabel("One step ahead")
        return ax
    for name, own in errors.items():
        shade, line = _METHODS[name]
        ax.plot(np.arange(1, steps + 1), own, line, marker="o" * (steps < 4), color=shade, label=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, nbins=6))
    ax.set_ylim(bottom=0)
    add_legend(ax, [ax])
    return ax
