"""Pictures of what inputs and channels do."""

import numpy as np
from matplotlib.axes import Axes

from lagloop.forecasting.model import Model
from lagloop.plot.style import FAINT, color, label_text, prepared
from lagloop.support.checks import choice
from lagloop.support.errors import InputError

_MOST_NUMBERED = 8  # channels; with more, the numbers would not fit their cells


def response(model: Model, name: str | None = None, *, ax: Axes | None = None) -> Axes:
    """How the series moves after a lasting rise of 1 in an input: by default, in the one that explains most.

    Several channels are drawn in their standard deviations.
    """
    ranked = sorted(model.diagnosis.inputs, key=lambda one: -one.share)
    responses = {one.name: one.response for one in ranked if one.response is not None}
    if not responses:
        raise InputError("The model uses no input that has a response to draw.")
    name = next(iter(responses)) if name is None else choice(name, "input with a response", responses)
    series, shown = model.series, responses[name]
    amount, unit = series.calendar.measure(len(shown))
    is_single = shown.ndim == 1
    ylabel = f"Change in {series.name or 'the series'}" if is_single else "Change (standard deviations)"
    ax = prepared(ax, f"Time after a rise of 1 in {name[:24]} ({unit}s)".replace("ss)", "s)"), ylabel)
    times = np.arange(-1, len(shown)) * amount / len(shown)
    columns = shown[:, None] if is_single else shown / [part.scale for part in model.parts]
    ax.axhline(0, color=FAINT, linewidth=0.6)
    for at, column in enumerate(columns.T):
        ax.plot(
            times, np.append(0.0, column), color=color(at), drawstyle="steps-post", label=label_text(series.names[at])
        )
    if not is_single:
        ax.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return ax


def influence(model: Model, *, ax: Axes | None = None) -> Axes:
    """The share of each channel's error that each other channel's past removes."""
    if (shares := model.diagnosis.influence) is None:
        raise InputError("Influence is between channels, and this model has only one.")
    ax = prepared(ax, "The past of", "helps to predict")
    others = np.where(np.eye(len(shares)), np.nan, shares)
    ax.figure.colorbar(ax.imshow(100 * others, cmap="Blues", vmin=0, vmax=100), ax=ax, label="Error removed (%)")
    names = [label_text(name, 16) for name in model.series.names]
    ax.set_xticks(range(len(names)), names, rotation=45, ha="right")
    ax.set_yticks(range(len(names)), names)
    for (target, source), share in np.ndenumerate(others if len(names) <= _MOST_NUMBERED else others[:0]):
        text = "\u2013" if np.isnan(share) else f"{100 * share:.0f}"
        ax.text(source, target, text, ha="center", va="center", color="white" if share > 0.55 else "black")
    return ax
