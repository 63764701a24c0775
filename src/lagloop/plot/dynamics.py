"""Pictures of networks and their orbits."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from lagloop.dynamics import spectra
from lagloop.dynamics.exponents import Lyapunov
from lagloop.dynamics.orbit_diagrams import OrbitDiagram
from lagloop.network.network import Network
from lagloop.plot.style import COLORS, FAINT, INK, color, label_text, prepared
from lagloop.support.checks import Floats, real_array, whole_number
from lagloop.support.errors import InputError
from lagloop.theory.branching import Branch

_MOST_DRAWN = 9  # units in a layer
_MOST_DOTS = 500  # at one value of a parameter
# The way down is drawn smaller and on top, so that both ways show where they agree.
_MARKS = {"up": (">", 7.0, "Going up"), "down": ("<", 4.0, "Going down"), "fresh": ("o", 4.0, "Simulation")}


def architecture(network: Network, *, ax: Axes | None = None) -> Axes:
    """The layers, with the output fed back into the window. Wide layers are drawn with a gap."""
    ax = prepared(ax)
    sizes = (network.lags, *network.hidden, network.channels)
    rows = []
    for height, size in enumerate(sizes):
        drawn = min(size, _MOST_DRAWN)
        places = (np.arange(drawn) - (drawn - 1) / 2) * (1.0 if height == 0 or drawn > 5 else 1.7)
        if size > drawn:
            ax.text(places[-3], height, "\u22ef", ha="center", va="center", fontsize=14, color=INK)
            places = np.delete(places, -3)
        rows.append(places)
        ax.scatter(
            places,
            np.full(len(places), height),
            s=230,
            c=color(height) if height else "white",
            edgecolors=INK,
            zorder=3,
        )
        name = network.activation[height - 1] if height else "window"
        ax.text(5.0, height, f"{name if isinstance(name, str) else 'custom'}, {size}", va="center", color=INK)
    for height, (below, above) in enumerate(itertools.pairwise(rows)):
        for start, end in itertools.product(below, above):
            ax.plot([start, end], [height, height + 1], color=FAINT, linewidth=0.6)
    top, left = len(sizes) - 1, rows[0][0]
    ax.plot([0, 0, left - 1.2, left - 1.2], [top, top + 0.35, top + 0.35, 0], color=INK, linewidth=1.2)
    ax.annotate("", (left - 0.35, 0), (left - 1.2, 0), arrowprops={"arrowstyle": "-|>", "color": INK, "shrinkA": 0})
    for place, label in {rows[0][-1]: f"t\u2212{network.lags}", left: "t\u22121"}.items():
        ax.text(place, -0.28, label, ha="center", va="top", color=INK)
    ax.set(xlim=(-5.6, 7.4), ylim=(-0.55, top + 0.5), title=network.architecture)
    ax.set_axis_off()
    return ax


def series(values: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """A series against the step."""
    ax = prepared(ax, "Step", "Value")
    ax.plot(real_array(values, "The series"), color=color(0), linewidth=0.9)
    return ax


def return_map(values: ArrayLike, *, lag: int = 1, joined: bool = False, ax: Axes | None = None) -> Axes:
    """Each value against the one `lag` steps before, for up to 20,000 values. `joined` draws a path instead of dots."""
    points, lag = real_array(values, "The series")[-20_000:], whole_number(lag, "lag", 1)
    ax = prepared(ax, "s(t)", f"s(t + {lag})")
    size = float(np.clip(90 / np.sqrt(len(points) + 1), 1.0, 4.0))
    ax.plot(
        points[:-lag],
        points[lag:],
        "-" if joined else ".",
        color=color(0),
        markersize=size,
        markeredgewidth=0,
        linewidth=0.4,
        rasterized=True,
    )
    return ax


def spectrum(values: ArrayLike, *, per: int = 1, labels: Sequence[str] = (), ax: Axes | None = None) -> Axes:
    """The power spectrum of a series, or of each column of `Run.fields`, in cycles `per` so many steps."""
    found = spectra.spectrum(values)
    ax = prepared(ax, "Cycles per step" if per == 1 else f"Cycles per {per} steps", "Power")
    peak = found.power.max() or 1.0
    for index, power in enumerate(found.power.reshape(len(found.power), -1).T):
        ax.semilogy(
            per * found.frequencies,
            np.maximum(power, 1e-13 * peak),
            color=color(index),
            linewidth=max(1.5 - 0.8 * index, 0.7) if found.power.ndim > 1 else 0.8,
        )
    ax.set(xlim=(0, per / 2), ylim=(max(1e-12 * peak, np.quantile(found.power, 0.01)), peak * (300 if labels else 5)))
    if labels:
        ax.legend(list(map(label_text, labels)), frameon=False, ncols=len(labels), loc="upper right")
    return ax


def bifurcation(
    branches: Sequence[Branch],
    *,
    simulated: OrbitDiagram | tuple[ArrayLike, ArrayLike] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each unit's amplitude against the gain: stable branches as lines, and what was `simulated` as dots.

    That is an `OrbitDiagram` along the gain, or else (gains, amplitudes).
    """
    ax = prepared(ax, "Gain", "Amplitude of the field")
    # Mirror images have the same amplitudes, and count as one state.
    stable = sorted(
        {
            (gain, tuple(row.round(9)))
            for branch in branches
            for gain, row in zip(branch.gains[branch.stable], branch.unit_amplitudes[branch.stable])
        }
    )
    gains = [gain for gain, _ in stable]
    # Where only one state is stable at each gain, the branches join into one curve.
    curves = (
        [(gains, np.array([row for _, row in stable]))]
        if len(set(gains)) == len(gains)
        else [
            (branch.gains.tolist(), np.where(branch.stable[:, None], branch.unit_amplitudes, np.nan))
            for branch in branches
        ]
    )
    for index, (along, amplitudes) in enumerate(curves):
        for unit, line in enumerate(amplitudes.T):
            ax.plot(along, line, color=color(unit), label=None if index else f"Unit {unit + 1}, theory")
    if isinstance(simulated, OrbitDiagram):
        _mark_amplitudes(ax, simulated.parameters, dict(zip(simulated.directions, simulated.amplitudes)))
    elif simulated is not None:
        _mark_amplitudes(ax, simulated[0], {"fresh": simulated[1]})
    ax.legend(frameon=False)
    return ax


def orbit_diagram(
    found: OrbitDiagram, *, amplitudes: bool = False, channel: int = 0, label: str = "Parameter", ax: Axes | None = None
) -> Axes:
    """The values that an orbit visits, or else each first-layer unit's amplitude, against the parameter `label`."""
    if not isinstance(found, OrbitDiagram):
        raise InputError(f"Expected the result of lagloop.orbit_diagram, not {type(found).__name__}.")
    series = found.series.reshape(*found.series.shape[:3], -1)
    channel = whole_number(channel, "channel", 0, series.shape[3] - 1)
    ax = prepared(ax, label, "Amplitude of the field" if amplitudes else "Value")
    if amplitudes:
        _mark_amplitudes(ax, found.parameters, dict(zip(found.directions, found.amplitudes)))
        units = found.amplitudes.shape[2]
        for unit in range(units if 1 < units <= len(COLORS) else 0):  # more would share colours
            ax.plot([], [], "s", color=color(unit), label=f"Unit {unit + 1}")
    else:
        _mark_values(ax, found.parameters, dict(zip(found.directions, series[:, :, -_MOST_DOTS:, channel])))
    if amplitudes or found.directions != ("fresh",):  # above the axes, since dots may fill them
        ax.legend(
            frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=4, handletextpad=0, columnspacing=1
        )
    return ax


def _mark_amplitudes(ax: Axes, parameters: ArrayLike, by_direction: dict[str, Any]) -> None:
    for direction, amplitudes in by_direction.items():
        marker, size, name = _MARKS[direction]
        style: dict[str, Any] = {"markersize": size, "fillstyle": "none" if direction == "up" else "full"}
        for unit, dots in enumerate(np.atleast_2d(np.transpose(amplitudes))):
            ax.plot(parameters, dots, marker, color=color(unit), **style)
        ax.plot([], [], marker, color=INK, label=name, **style)


def _mark_values(ax: Axes, parameters: Floats, by_direction: dict[str, Floats]) -> None:
    scale = float(np.clip(50 / len(parameters), 0.2, 0.8))  # so that neighbouring columns of dots do not merge
    for index, (direction, values) in enumerate(by_direction.items()):
        _, size, name = _MARKS[direction]
        style: dict[str, Any] = {"color": color(index), "markeredgewidth": 0}
        ax.plot(parameters.repeat(values.shape[1]), values.ravel(), "o", ms=scale * size, rasterized=True, **style)
        ax.plot([], [], "o", label=name, **style)


def lyapunov_spectrum(found: Lyapunov | ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Exponents in order, with their errors if they come from `lyapunov`."""
    exponents: Any = found.exponents if isinstance(found, Lyapunov) else real_array(found, "The exponents")
    ax = prepared(ax, "Rank", "Lyapunov exponent (per step)")
    ax.axhline(0, color=FAINT, linewidth=0.8)
    ax.errorbar(
        np.arange(1, len(exponents) + 1),
        np.where(np.isfinite(exponents), exponents, np.nan),
        getattr(found, "errors", None),
        fmt="o-",
        color=color(0),
        markersize=4,
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax
