"""What a figure is. A function with the `figure` decorator is all that a new one needs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from lagloop.sweeps.tables import cell_table


class Claim(NamedTuple):
    """`holds` is "yes", "no" or "for some"."""

    claim: str
    measured: str
    holds: str


class Drawn(NamedTuple):
    """A picture, its numbers as a pandas frame or a dict of columns, and the claims that they test."""

    picture: Figure
    numbers: Any
    claims: list[Claim]


FIGURES: dict[str, Callable[[], Drawn]] = {}


def figure(name: str) -> Callable[[Callable[[], Drawn]], Callable[[], Drawn]]:
    """Register a figure as "group-number" or "group-word". Its docstring is its caption."""

    def register(draw: Callable[[], Drawn]) -> Callable[[], Drawn]:
        if name in FIGURES:
            raise ValueError(f"There is already a figure called {name!r}.")
        FIGURES[name] = draw
        return draw

    return register


def claim(text: str, measured: str, holds: Any) -> Claim:
    """`holds` is one truth value, or one per network; then it must hold for nine in ten to count as "yes"."""
    share = float(np.mean(holds))
    measured += f"; true of {share:.0%} of {np.size(holds)}" if np.size(holds) > 1 else ""
    return Claim(text, measured, "yes" if share >= 0.9 else "no" if share <= 0.05 else "for some")


def spread(values: Any) -> str:
    """The median, with the quartiles."""
    low, middle, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    return f"{middle:.3g} [{low:.3g}, {high:.3g}]"


def table_of(dataset: Any) -> Any:
    """A sweep's results, with a row per cell."""
    return cell_table(dataset).drop(columns=["status", "message"])
