"""Pictures of sweeps."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from lagloop.plot.curves import quartiles
from lagloop.plot.style import COLORS, FAINT, color, prepared
from lagloop.support.errors import InputError

# A built-in measure's label has the same colour in every picture.
_KNOWN = {
    "constant": "#d9dde1",
    "periodic": color(5),
    "quasiperiodic": color(0),
    "chaotic": color(1),
    "unknown": color(6),
    "diverged": color(7),
    "rest": "#d9dde1",
    "coexisting": color(0),
    "locked": color(1),
    "two modes": color(2),
    "none": color(6),
    "reached target": color(0),
    "target not reached": color(1),
    "solved": color(2),
    "ill-conditioned": color(4),
    "failed": color(3),
    "": "white",
}
_REPEATS = ("seed", "start")


def phase_diagram(values: Any, *, ax: Axes | None = None) -> Axes:
    """One result of a sweep, an xarray.DataArray, over its first two axes: a map, or a curve if there is only one.

    Over seeds, starts and any further axes it shows the commonest label, or the median number.
    """
    if not isinstance(getattr(values, "dims", None), tuple) or not values.dims or not values.size:
        raise InputError('A phase diagram needs one result of a sweep, like found["regime"], with at least one axis.')
    axes = [name for name in values.dims if name in values.coords and values.sizes[name] > 1]
    shown = ([name for name in axes if name not in _REPEATS] or axes or list(values.dims))[:2]
    cells = values.transpose(*shown, ...).values.reshape(*(values.sizes[name] for name in shown), -1)
    ax = prepared(ax, str(shown[0]), str(shown[1] if len(shown) == 2 else values.name))
    positions = [_positions(values[name].values, axis) for name, axis in zip(shown, (ax.xaxis, ax.yaxis))]
    if cells.dtype.kind in "biuf":
        _draw_numbers(ax, positions, np.ma.masked_invalid(cells.astype(float)), str(values.name))
    else:
        _draw_labels(ax, positions, cells)
    return ax


def _draw_numbers(ax: Axes, positions: list[np.ndarray], cells: Any, name: str) -> None:
    if not cells.count():
        for axis, along in zip("xy", positions):
            ax.set(**{f"{axis}lim": _edges(along)[[0, -1]]})
        if len(positions) == 1:
            ax.set_yticks([])
        note = f"No cell has a finite {name}"
        ax.text(0.5, 0.5, note, ha="center", va="center", color=FAINT, transform=ax.transAxes, parse_math=False)
    elif len(positions) == 1:
        known = cells.count(axis=1) > 0
        quartiles(positions[0][known], cells[known].filled(np.nan), ax=ax)
    else:
        mesh = ax.pcolormesh(*map(_edges, positions), np.ma.median(cells, axis=2).T)
        ax.figure.colorbar(mesh, ax=ax).set_label(name, parse_math=False)


def _draw_labels(ax: Axes, positions: list[np.ndarray], cells: np.ndarray) -> None:
    labels, codes = np.unique(cells.astype(str), return_inverse=True)
    commonest = np.apply_along_axis(lambda row: np.bincount(row).argmax(), -1, codes.reshape(cells.shape))
    taken = {_KNOWN.get(label) for label in labels}
    spare = itertools.cycle([shade for shade in COLORS if shade not in taken] or COLORS)
    shades = [_KNOWN.get(label) or next(spare) for label in labels]
    if len(positions) == 1:
        positions, commonest = [*positions, np.zeros(1)], commonest[:, None]
        ax.set_yticks([])
    ax.pcolormesh(*map(_edges, positions), commonest.T, cmap=ListedColormap(shades), vmin=-0.5, vmax=len(labels) - 0.5)
    patches = [
        Patch(facecolor=shades[code], edgecolor="grey", linewidth=0.5, label=labels[code] or "failed")
        for code in np.unique(commonest)
    ]
    for text in ax.legend(handles=patches, frameon=False, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
        text.set_parse_math(False)


def _edges(positions: np.ndarray) -> np.ndarray:
    """The borders of cells at evenly spaced positions."""
    step = float(positions[1]) - float(positions[0]) if len(positions) > 1 else 1.0
    return np.linspace(positions[0] - step / 2, positions[-1] + step / 2, len(positions) + 1)


def _positions(coordinate: np.ndarray, axis: Any) -> np.ndarray:
    """Evenly spaced numbers stand at their values, and anything else in labelled slots."""
    steps = np.diff(coordinate) if coordinate.dtype.kind in "iuf" else np.zeros(0)
    if len(steps) > 5 and steps[0] and np.allclose(steps, steps[0], rtol=1e-3):
        return coordinate
    slots = np.arange(len(coordinate))
    ticks = slots[:: len(slots) // 9 + 1]
    axis.set_ticks(
        ticks,
        [f"{value:.3g}" if isinstance(value, float) else str(value) for value in coordinate[ticks].tolist()],
        parse_math=False,
    )
    return slots
