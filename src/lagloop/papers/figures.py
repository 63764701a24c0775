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

FIRST_SEED = 0  # another value draws every ensemble afresh, to see whether the verdicts stand
STUDENT_SEEDS = 10**6  # added to a teacher's seed, which would otherwise give its student the same weights
_NEARLY_ALL, _HARDLY_ANY = 0.9, 0.05  # shares of an ensemble; the papers speak of the typical network


def figure(name: str) -> Callable[[Callable[[], Drawn]], Callable[[], Drawn]]:
    """Register a figure as "group-number" or "group-word". Its docstring is its caption."""

    def register(draw: Callable[[], Drawn]) -> Callable[[], Drawn]:
        if name in FIGURES:
            raise ValueError(f"There is already a figure called {name!r}.")
        FIGURES[name] = draw
        return draw

    return register


def seeds(count: int) -> range:
    """The seeds of an ensemble of random networks."""
    return range(FIRST_SEED, FIRST_SEED + count)


def claim(text: str, measured: str, holds: Any) -> Claim:
    """`holds` is one truth value, or one per network; then it must hold for nine in ten to count as "yes"."""
    share = float(np.mean(holds))
    measured += f"; true of {share:.0%} of {np.size(holds)}" if np.size(holds) > 1 else ""
    return Claim(text, measured, "yes" if share >= _NEARLY_ALL else "no" if share <= _HARDLY_ANY else "for some")


def bound(text: str, measured: str, holds: Any) -> Claim:
    """A `claim` that one exception keeps from being "yes"."""
    tested = claim(text, measured, holds)
    return tested._replace(holds="for some") if tested.holds == "yes" and not np.all(holds) else tested


def spread(values: Any) -> str:
    """The median, with the quartiles."""
    low, middle, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    return f"{middle:.3g} [{low:.3g}, {high:.3g}]"


def table_of(dataset: Any) -> Any:
    """A sweep's results, with a row per cell."""
    return cell_table(dataset).drop(columns=["status", "message"])


def listed(values: Any, form: str = ".3g") -> str:
    return ", ".join(format(value, form) for value in values)
