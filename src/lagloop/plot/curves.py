"""Learning curves, and curves over many networks."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from lagloop.learning.rules import Training
from lagloop.plot.style import color, label_text, prepared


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
    ax.fill_between(x, low, high, color=shade, alpha=0.2, linewidth=0)
    ax.plot(x, middle, "o-" if len(middle) < 15 else "-", color=shade, markersize=4, label=label and label_text(label))
    if label:
        ax.legend(frameon=False)
    return ax
