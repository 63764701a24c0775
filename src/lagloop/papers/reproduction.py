"""Drawing figures into a folder."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lagloop.io.writing import write_csv
from lagloop.papers import conclusions, experiments, generation, learning  # noqa: F401  They register their figures.
from lagloop.papers.figures import FIGURES as _REGISTERED
from lagloop.papers.figures import Claim
from lagloop.plot.style import save
from lagloop.support.checks import choice


def _order(name: str) -> tuple[str, int]:
    group, _, rest = name.partition("-")
    return group, int(rest) if rest.isdigit() else 99


FIGURES = tuple(sorted(_REGISTERED, key=_order))


def caption(name: str) -> str:
    """One line on what a figure shows."""
    return str(_REGISTERED[choice(name, "figure", FIGURES)].__doc__)


def reproduce(
    figures: Sequence[str] = (),
    folder: str | os.PathLike[str] = "figures",
    *,
    announce: Callable[[str], None] | None = None,
) -> Any:
    """Write each figure as PNG with its numbers as CSV, and return a pandas frame of claims, also in claims.csv.

    `figures` holds names from `FIGURES`, or the groups "generation" and "learning"; by default all. A bare number is a
    figure of the generation paper. `announce` is called with each name in turn.
    """
    asked = [
        f"generation-{name}" if str(name).isdigit() else name
        for name in ([figures] if isinstance(figures, str) else figures)
    ]
    wanted = {choice(name, "figure", ("generation", "learning", *FIGURES)) for name in asked}
    Path(folder).mkdir(parents=True, exist_ok=True)
    rows = []
    for name in FIGURES:
        if not wanted or wanted & {name, _order(name)[0]}:
            if announce:
                announce(name)
            picture, numbers, claims = _REGISTERED[name]()
            picture.suptitle(caption(name).rstrip("."), fontsize=11, wrap=True)
            save(picture, Path(folder, f"{name}.png"))
            write_csv(pd.DataFrame(numbers), Path(folder, f"{name}.csv"))
            rows += [(name, *claim) for claim in claims]
    table = pd.DataFrame(rows, columns=["figure", *Claim._fields])
    write_csv(table, Path(folder, "claims.csv"))
    return table
