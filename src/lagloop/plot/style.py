"""What all pictures share."""

import os
import warnings
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
lazy from matplotlib import pyplot

from lagloop.support.checks import choice
from lagloop.support.files import replacing

# Okabe and Ito's palette, which readers with any colour vision can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999", "#000000")
INK, FAINT = "#30363d", "#8b949e"
FORMATS = ("png", "svg", "pdf", "jpg")


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def label_text(text: str, most: int = 60) -> str:
    """Users' text for a picture: never read as mathematics, and with nothing that a picture file cannot hold."""
    return "".join(one if one.isprintable() else " " for one in str(text)[:most]).replace("$", r"\$")


def prepared(ax: Axes | None, xlabel: str | None = None, ylabel: str | None = None) -> Axes:
    """The given axes or new ones, labelled."""
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    if xlabel is not None:
        ax.set_xlabel(label_text(xlabel))
    if ylabel is not None:
        ax.set_ylabel(label_text(ylabel))
    return ax


def panels(columns: int = 1, rows: int = 1, size: tuple[float, float] = (4.8, 3.6)) -> tuple[Figure, Any]:
    """A figure that needs no display, and a flat array of its axes. `size` is that of one, in inches."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def picture_format(path: str | os.PathLike[str]) -> str:
    return choice(Path(path).suffix[1:].lower().replace("jpeg", "jpg"), "picture format", FORMATS)


def render(figure: Figure, file: Any, kind: str) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a label in another script is no fault of the data
        figure.savefig(file, format=kind, dpi=150)


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    kind = picture_format(path)
    with replacing(path) as file:
        render(figure, file, kind)
