"""Learning curves, and curves over many networks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from lagloop.learning.rules import Training
from lagloop.plot.style import FAINT, color, label_text, prepared

_BAND_OPACITY = 0.2  # light enough for the curves of overlapping bands to show through


def learning(training: Training, *, ax: Axes | None = None) -> Axes:
    """The training error and, if a teacher was given, R and Q, against the examples seen per lag."""
    ax = prepared(ax, "Examples per lag", "")
    curves = {"Training error": training.errors, "Overlap R": training.overlaps, "Length Q": training.lengths}
    for index, (label, curve) in enumerate(curves.items()):
        if curve is not None:
            ax.plot(training.times / training.network.lags, curve, color=color(index), label=label)
    ax.set_xscale("symlog", linthresh=1)
    ax.set_xlim(left=0)
    ax.legend(frameon=False)
    return ax


def quartiles(x: ArrayLike, samples: ArrayLike, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """The median of `samples`, which has a row per value of `x`, in the band between its quartiles. NaN is left out."""
    ax = prepared(ax)
    low, middle, high = np.nanquantile(np.asarray(samples, dtype=float), [0.25, 0.5, 0.75], axis=1)
    shade = color(len(ax.collections))
    ax.fill_between(x, low, high, color=shade, alpha=_BAND_OPACITY, linewidth=0)
    ax.plot(x, middle, "o-" if len(middle) < 15 else "-", color=shade, markersize=4, label=label and label_text(label))
    if label or (high > low).any():
        band_legend(ax)
    return ax


def band_legend(ax: Axes, **options: Any) -> None:
    """The legend of the labelled curves, and of the bands that `quartiles` draws around them."""
    band = Patch(color=FAINT, alpha=2 * _BAND_OPACITY, linewidth=0, label="Quartiles, about the median")
    ax.legend(handles=[*ax.get_legend_handles_labels()[0], band], frameon=False, **options)
