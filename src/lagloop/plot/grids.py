"""Pictures of sweeps."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, TwoSlopeNorm
from matplotlib.patches import Patch

from lagloop.plot.curves import quartiles
from lagloop.plot.style import COLORS, FAINT, color, prepared
from lagloop.support.errors import InputError

# A built-in measure's label has the same colour in every picture, and legends follow this order.
_KNOWN = {
    "constant": "#d9dde1",
    "periodic": color(5),
    "quasiperiodic": color(0),
    "chaotic": color(1),
    "rest": "#d9dde1",
    "coexisting": color(0),
    "locked": color(1),
    "two modes": color(2),
    "none": color(6),
    "reached target": color(0),
    "target not reached": color(1),
    "solved": color(2),
    "ill-conditioned": color(4),
    "diverged": color(7),
    "unknown": "#F0E442",
    "failed": color(3),
    "": "white",
}
_REPEATS = ("seed", "start")
_LEAST_SCALE = 0.01  # far above the error in a torus's exponent, which must stay white


class _Place(NamedTuple):
    """Where the cells stand along one axis."""

    centres: np.ndarray
    edges: np.ndarray


def label_color(label: str) -> str:
    """The colour of a built-in measure's label."""
    return _KNOWN[label]


def phase_diagram(values: Any, *, ax: Axes | None = None) -> Axes:
    """One result of a sweep, an xarray.DataArray, over its first two axes: a map, or a curve if there is only one.

    Over seeds, starts and any further axes it shows the commonest label, or the median number. A map of
    `largest_exponent` is red above zero and blue below, each side on its own scale, and grey where it is missing.
    """
    if not isinstance(getattr(values, "dims", None), tuple) or not values.dims or not values.size:
        raise InputError('A phase diagram needs one result of a sweep, like found["regime"], with at least one axis.')
    axes = [name for name in values.dims if name in values.coords and values.sizes[name] > 1]
    shown = ([name for name in axes if name not in _REPEATS] or axes or list(values.dims))[:2]
    cells = values.transpose(*shown, ...).values.reshape(*(values.sizes[name] for name in shown), -1)
    ax = prepared(ax, str(shown[0]), str(shown[1] if len(shown) == 2 else values.name))
    places = [_place(values[name].values, ax, axis) for name, axis in zip(shown, "xy")]
    if cells.dtype.kind not in "biuf":
        _draw_labels(ax, places, cells)
    elif values.name == "largest_exponent" and len(places) == 2 and not np.isnan(cells).all():
        _draw_exponents(ax, places, cells.astype(float), str(values.name))
    else:
        _draw_numbers(ax, places, np.ma.masked_invalid(cells.astype(float)), str(values.name))
    return ax


def _draw_numbers(ax: Axes, places: list[_Place], cells: Any, name: str) -> None:
    if not cells.count():
        for axis, place in zip("xy", places):
            ax.set(**{f"{axis}lim": place.edges[[0, -1]]})
        if len(places) == 1:
            ax.set_yticks([])
        note = f"No cell has a finite {name}"
        ax.text(0.5, 0.5, note, ha="center", va="center", color=FAINT, transform=ax.transAxes, parse_math=False)
    elif len(places) == 1:
        known = cells.count(axis=1) > 0
        quartiles(places[0].centres[known], cells[known].filled(np.nan), ax=ax)
    else:
        mesh = ax.pcolormesh(places[0].edges, places[1].edges, np.ma.median(cells, axis=2).T)
        ax.figure.colorbar(mesh, ax=ax).set_label(name, parse_math=False)


def _draw_exponents(ax: Axes, places: list[_Place], cells: np.ndarray, name: str) -> None:
    """The most negative exponents, and -inf, lie beyond the scale, so that they cannot wash out the rest."""
    erased = -1e30  # stands for -inf, which would be masked like a missing value
    medians = np.ma.median(np.ma.masked_invalid(np.maximum(cells, erased)), axis=2)
    known = medians.compressed()
    negative = known[(known < -_LEAST_SCALE) & (known > erased / 2)]
    low = -_LEAST_SCALE
    if len(negative):
        tenth, middle = np.quantile(negative, [0.1, 0.5], method="higher")
        low = max(tenth, 10 * middle)
    high = float(known.max(initial=_LEAST_SCALE))
    # Colour deepens as the square root, so that weak chaos shows beside strong.
    levels = np.linspace(-1, 1, 4_001)
    palette = colormaps["RdBu_r"](0.5 + 0.5 * np.sign(levels) * np.sqrt(np.abs(levels)))
    shades = ListedColormap(palette).with_extremes(bad=color(6))
    mesh = ax.pcolormesh(places[0].edges, places[1].edges, medians.T, cmap=shades, norm=TwoSlopeNorm(0, low, high))
    locator = ticker.MaxNLocator(4, steps=[1, 2, 5, 10])
    ticks = np.union1d(locator.tick_values(low, 0), locator.tick_values(0, high))
    bar = ax.figure.colorbar(mesh, ax=ax, extend="min" if (known < low).any() else "neither", format="{x:g}")
    bar.set_ticks(ticks[(low <= ticks) & (ticks <= high)].tolist())
    bar.set_label(name)


def _draw_labels(ax: Axes, places: list[_Place], cells: np.ndarray) -> None:
    found, codes = np.unique(cells.astype(str), return_inverse=True)
    ranks = {label: rank for rank, label in enumerate(_KNOWN)}
    order = np.argsort([ranks.get(label, -1) for label in found], kind="stable")
    labels, codes = found[order], np.argsort(order)[codes]
    commonest = np.apply_along_axis(lambda row: np.bincount(row).argmax(), -1, codes.reshape(cells.shape))
    taken = {_KNOWN.get(label) for label in labels}
    spare = itertools.cycle([shade for shade in COLORS if shade not in taken] or COLORS)
    shades = [_KNOWN.get(label) or next(spare) for label in labels]
    edges = [place.edges for place in places]
    if len(places) == 1:
        edges, commonest = [*edges, _edges(np.zeros(1))], commonest[:, None]
        ax.set_yticks([])
    ax.pcolormesh(*edges, commonest.T, cmap=ListedColormap(shades), vmin=-0.5, vmax=len(labels) - 0.5)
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


def _is_even(positions: np.ndarray) -> bool:
    steps = np.diff(positions)
    return bool(steps[0] and np.allclose(steps, steps[0], rtol=1e-3, atol=0))


def _place(coordinate: np.ndarray, ax: Axes, which: str) -> _Place:
    """Numbers in equal steps or equal ratios stand at their values. A few round ones, or anything else, get slots."""
    axis = getattr(ax, f"{which}axis")
    if coordinate.dtype.kind in "iuf" and len(coordinate) > 2 and np.isfinite(coordinate).all():
        if len(coordinate) > 6 and _is_even(coordinate):
            return _Place(coordinate, _edges(coordinate))
        rounded = coordinate.dtype.kind != "f" or all(float(f"{value:.2g}") == value for value in coordinate)
        if not rounded and coordinate.min() > 0 and _is_even(np.log(coordinate)):
            ax.set(**{f"{which}scale": "log"})
            _round_log_ticks(axis, coordinate.max() / coordinate.min())
            return _Place(coordinate, np.exp(_edges(np.log(coordinate))))
    slots = np.arange(len(coordinate))
    ticks = slots[:: len(slots) // 9 + 1]
    axis.set_ticks(
        ticks,
        [f"{value:.3g}" if isinstance(value, float) else str(value) for value in coordinate[ticks].tolist()],
        parse_math=False,
    )
    return _Place(slots, _edges(slots))


def _round_log_ticks(axis: Any, ratio: float) -> None:
    if ratio < 4:
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    elif ratio < 500:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 3, 5) if ratio < 20 else (1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())
