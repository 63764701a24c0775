"""Pictures of sweeps."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from lagloop.plot.curves import quartiles
from lagloop.plot.style import color, prepared

# The same regime has the same colour in every picture.
_KNOWN = {
    "constant": "#d9dde1",
    "periodic": color(5),
    "quasiperiodic": color(0),
    "chaotic": color(1),
    "unknown": color(6),
    "diverged": color(7),
}
_REPEATS = ("seed", "start")


def phase_diagram(values: Any, *, ax: Axes | None = None) -> Axes:
    """One result of a sweep, an xarray.DataArray, over its first two axes: a map, or a curve if there is only one.

    Over seeds, starts and any further axes it shows the commonest label, or the median number.
    """
    axes = [name for name in values.dims if name in values.coords and values.sizes[name] > 1]
    shown = ([name for name in axes if name not in _REPEATS] or axes or list(values.dims))[:2]
    cells = values.transpose(*shown, ...).values.reshape(*(values.sizes[name] for name in shown), -1)
    ax = prepared(ax, str(shown[0]), str(shown[1] if len(shown) == 2 else values.name))
    x, *y = (_positions(values[name].values, axis) for name, axis in zip(shown, (ax.xaxis, ax.yaxis)))
    if cells.dtype.kind in "biuf":
        if not y:
            return quartiles(x[np.isfinite(cells).any(axis=1)], cells[np.isfinite(cells).any(axis=1)], ax=ax)
        mesh = ax.pcolormesh(
            x, y[0], np.ma.median(np.ma.masked_invalid(cells.astype(float)), axis=2).T, shading="nearest"
        )
        ax.figure.colorbar(mesh, ax=ax).set_label(str(values.name), parse_math=False)
        return ax
    labels, codes = np.unique(cells.astype(str), return_inverse=True)
    commonest = np.apply_along_axis(lambda row: np.bincount(row).argmax(), -1, codes.reshape(cells.shape))
    shades = [_KNOWN.get(label, color(index)) if label else "white" for index, label in enumerate(labels)]
    if not y:
        ax.set_yticks([])
    ax.pcolormesh(
        x,
        y[0] if y else [0, 1],
        commonest.T if y else [commonest] * 2,
        cmap=ListedColormap(shades),
        vmin=-0.5,
        vmax=len(labels) - 0.5,
        shading="nearest",
    )
    patches = [
        Patch(facecolor=shades[code], edgecolor="grey", linewidth=0.5, label=labels[code] or "failed")
        for code in np.unique(commonest)
    ]
    for text in ax.legend(handles=patches, frameon=False, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
        text.set_parse_math(False)
    return ax


def _positions(coordinate: np.ndarray, axis: Any) -> np.ndarray:
    """Evenly spaced numbers stand at their values, and anything else in labelled slots."""
    steps = np.diff(coordinate) if coordinate.dtype.kind in "iuf" else np.zeros(0)
    if len(steps) > 5 and np.allclose(steps, steps[0], rtol=1e-3):
        return coordinate
    slots = np.arange(len(coordinate))
    ticks = slots[:: len(slots) // 9 + 1]
    axis.set_ticks(
        ticks,
        [f"{value:.3g}" if isinstance(value, float) else str(value) for value in coordinate[ticks].tolist()],
        parse_math=False,
    )
    return slots
