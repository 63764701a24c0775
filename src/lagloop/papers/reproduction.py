"""Drawing figures into a folder."""

import importlib
import math
import os
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lagloop.io.writing import write_csv
from lagloop.papers.figures import FIGURES as _REGISTERED
from lagloop.papers.figures import Claim
from lagloop.plot.style import save
from lagloop.support.checks import choice
from lagloop.support.errors import InputError

_COLUMNS = ["figure", *Claim._fields]


def _group(name: str) -> str:
    return name.partition("-")[0]


def _order(name: str) -> tuple[str, float]:
    """Within a group, the paper's numbered figures come first."""
    rest = name.partition("-")[2]
    return _group(name), int(rest) if rest.isdigit() else math.inf


def _find_figures() -> tuple[str, ...]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
    return tuple(sorted(_REGISTERED, key=_order))


FIGURES = _find_figures()


def caption(name: str) -> str:
    """One line on what a figure shows."""
    return str(_REGISTERED[choice(name, "figure", FIGURES)].__doc__)


def reproduce(
    figures: str | int | Sequence[str | int] = (),
    folder: str | os.PathLike[str] = "figures",
    *,
    announce: Callable[[str], None] | None = None,
) -> Any:
    """Write each figure as PNG with its numbers as CSV, and return a pandas frame of claims, also in claims.csv.

    `figures` holds names from `FIGURES`, or the groups "generation" and "learning"; by default all. A bare number is a
    figure of the generation paper. `announce` is called with each name in turn. Rows of claims.csv for figures that are
    not redrawn are kept.
    """
    names = _chosen(figures)
    Path(folder).mkdir(parents=True, exist_ok=True)
    claims_file = Path(folder, "claims.csv")
    rows = _earlier_claims(claims_file)
    for name in names:
        if announce:
            announce(name)
        picture, numbers, claims = _REGISTERED[name]()
        picture.suptitle(caption(name).rstrip("."), fontsize=11, wrap=True)
        save(picture, Path(folder, f"{name}.png"))
        write_csv(pd.DataFrame(numbers), Path(folder, f"{name}.csv"))
        rows[name] = [(name, *claim) for claim in claims]
        write_csv(_table(rows, FIGURES), claims_file)
    return _table(rows, names)


def _chosen(figures: Any) -> list[str]:
    asked = figures if isinstance(figures, Iterable) and not isinstance(figures, str) else [figures]
    known = (*dict.fromkeys(map(_group, FIGURES)), *FIGURES)
    wanted = {choice(f"generation-{name}" if str(name).isdigit() else name, "figure", known) for name in asked}
    return [name for name in FIGURES if not wanted or wanted & {name, _group(name)}]


def _earlier_claims(path: Path) -> dict[str, list[tuple[str, ...]]]:
    if not path.exists():
        return {}
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)[_COLUMNS]
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} is not a table of claims; delete it, or choose another folder.") from error
    return {name: list(own.itertuples(index=False, name=None)) for name, own in table.groupby("figure")}


def _table(rows: dict[str, list[tuple[str, ...]]], names: Sequence[str]) -> Any:
    return pd.DataFrame([row for name in names for row in rows.get(name, ())], columns=_COLUMNS)
