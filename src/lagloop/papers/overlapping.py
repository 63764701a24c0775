"""Two units that share two wavenumbers: section VI.B of Ein-Dor and Kanter (1998), and their conclusion (e)."""

import functools
from typing import Any

import numpy as np
import pandas as pd
import scipy  # its slow modules load on first use
from matplotlib.patches import Patch

import lagloop as ll
from lagloop.papers.figures import Drawn, bound, claim, figure, seeds, table_of
from lagloop.papers.generation import LOCKED, TWO_TORUS, shared_modes
from lagloop.plot.grids import label_color
from lagloop.plot.style import FAINT, color, panels, prepared

_MOST_OVERLAP = 0.7  # beyond both boundaries, at twice the critical gain
_PRECISION = 1e-3  # in D; about a pixel
# D2 / D1 along the rays on which the boundaries are found. They bend most near the diagonal.
_SLOPES = (0.0, 0.25, 0.5, 0.68, 0.8, 0.89, 0.95, 1.0)


def boundaries(slope: float) -> dict[str, float]:
    """On the ray D2 = slope * D1: the D1 above which locking is stable, and the D1 below which two modes are."""

    @functools.cache  # the two searches begin with the same points
    def states(d1: float) -> str:
        return ll.theory.locking(ll.theory.overlapping_network(d1, slope * d1, ratio=2))

    def border_of(region: str) -> float:
        def side(d1: float) -> float:
            return 1.0 if states(d1) == region else -1.0

        return float(scipy.optimize.bisect(side, 0.0, _MOST_OVERLAP, xtol=_PRECISION))

    return {"locked_above": border_of("two modes"), "two_modes_below": border_of("locked")}


def _fill_inside(border: Any, shade: str, ax: Any) -> None:
    """Fill from the origin to a border, given as D1 on each ray. Swapping the units mirrors it in the diagonal."""
    slopes = np.linspace(0, 1, 100)
    d1 = scipy.interpolate.pchip_interpolate(_SLOPES, border, slopes)
    d2 = slopes * d1
    ax.fill([0, *d1, *d2[::-1]], [0, *d2, *d1[::-1]], color=shade, linewidth=0)


@figure("generation-locking")
def locking() -> Drawn:
    """Stable states of the 512:2:1 network with shared wavenumbers, at twice the critical gain."""
    found = ll.sweep(boundaries, {"slope": _SLOPES})
    inner, outer = found["locked_above"].values, found["two_modes_below"].values
    picture, (ax,) = panels(size=(6.2, 4.6))
    limits = (0, _MOST_OVERLAP)
    prepared(ax, "D1", "D2").set(xlim=limits, ylim=limits, aspect="equal", facecolor=label_color("locked"))
    _fill_inside(outer, label_color("coexisting"), ax)
    _fill_inside(inner, label_color("two modes"), ax)
    patches = [Patch(color=label_color(label), label=label) for label in ("locked", "coexisting", "two modes")]
    ax.legend(handles=patches, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    measured = f"on the diagonal, locked above D = {inner[-1]:.2f} and two modes below {outer[-1]:.2f}"
    holds = (outer - inner > 2 * _PRECISION).all()
    text = "(e) Overlapping spectra lock, keep both modes, or can do either"
    return Drawn(picture, table_of(found), [claim(text, measured, holds)])


@figure("generation-high-gain")
def high_gain() -> Drawn:
    """The Kaplan-Yorke dimension of the networks of Figs. 11 and 12, with an output gain of 1."""
    grid = {"ratio": [2, 5, 10, 20, 50, 100, 200, 500], "start": seeds(1)}
    picture, (ax,) = panels(size=(6.0, 4.2))
    prepared(ax, "First gain over critical gain", "Dimension").set(xscale="log", ylim=(-0.1, 3))
    ax.axhline(2, color=FAINT, linewidth=1, label="The paper's bound")
    tables = []
    for index, (name, amplitudes) in enumerate((("Fig. 11", TWO_TORUS), ("Fig. 12", LOCKED))):
        description = shared_modes(amplitudes) | {"vary": "first"}
        found = ll.sweep_networks(description, grid, measure="exponents", count=4, steps=200_000)
        tables.append(table_of(found.drop_vars("exponents")).assign(network=name))
        style = {"color": color(index), "markersize": 8 - 4 * index, "linewidth": 1}  # so that neither hides the other
        ax.plot(grid["ratio"], tables[-1]["kaplan_yorke"], "o-", label=name, **style)
    ax.legend(frameon=False, loc="upper right")
    table = pd.concat(tables)
    dimensions = table["kaplan_yorke"].to_numpy()
    measured = f"largest {np.max(dimensions):.2f}, up to {table['ratio'].max():g} times the critical gain"
    return Drawn(picture, table, [bound("The dimension stays at most 2 at high gain", measured, dimensions <= 2)])
