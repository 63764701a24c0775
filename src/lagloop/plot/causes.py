"""Pictures of what inputs and channels do."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from lagloop.forecasting.diagnosis.result import InputEffect
from lagloop.forecasting.model import Model
from lagloop.plot.style import FAINT, color, label_text, prepared
from lagloop.support.checks import Floats, choice
from lagloop.support.errors import InputError

_CLEARLY_OTHER = 0.2  # of a response's largest size, for one at another level of the input to be drawn
_MOST_NUMBERED = 8  # channels; with more, the numbers would not fit their cells


def response(model: Model, name: str | None = None, *, ax: Axes | None = None) -> Axes:
    """How the series moves after a lasting rise of 1 in an input: by default, in the one that explains most.

    The band is the range of the networks. If the response depends on where the input stands, it is also drawn for its
    low and for its high values. The rise is no quicker than the input ever moved, and its time is shaded. Several
    channels are drawn in their standard deviations.
    """
    ranked = sorted(model.diagnosis.inputs, key=lambda one: -one.share)
    effects = {one.name: one for one in ranked if one.response is not None}
    if not effects:
        raise InputError("The model uses no input that has a response to draw.")
    name = next(iter(effects)) if name is None else choice(name, "input with a response", effects)
    series, effect = model.series, effects[name]
    assert effect.response is not None
    amount, unit = series.calendar.measure(len(effect.response))
    step, is_single = amount / len(effect.response), effect.response.ndim == 1
    ylabel = f"Change in {series.name or 'the series'}" if is_single else "Change (standard deviations)"
    ax = prepared(ax, f"Time after a rise of 1 in {name[:24]} ({unit}s)".replace("ss)", "s)"), ylabel)
    units = np.array([1.0] if is_single else [part.scale for part in model.parts])

    def draw(response: Floats, labels: Sequence[str], first_color: int, linestyle: str) -> None:
        times = step * np.arange(-1, len(response))
        for at, column in enumerate((response.reshape(len(response), -1) / units).T):
            drawn = np.append(0.0, column)
            ax.step(times, drawn, where="post", color=color(first_color + at), linestyle=linestyle, label=labels[at])

    ax.axhline(0, color=FAINT, linewidth=0.6)
    names = ["Typical"] if is_single else [label_text(one) for one in series.names]
    draw(effect.response, names, 0, "-")
    if is_single and effect.response_range is not None:
        times = step * np.arange(len(effect.response))
        lower, upper = effect.response_range
        ax.fill_between(
            times, lower, upper, step="post", color=color(0), alpha=0.15, linewidth=0, label="Networks' range"
        )
    local = effect.local_responses if _depends_on_level(effect, units) else ()
    for at, (one, linestyle) in enumerate(zip(local, (":", "--"))):
        labels = [f"From {one.low:.3g} to {one.high:.3g}", *["_"] * len(units)]
        draw(one.response, labels, (1 + at) * is_single, linestyle)
    if effect.rise_steps > 1:
        ax.axvspan(-step, step * (effect.rise_steps - 1), color=FAINT, alpha=0.25, linewidth=0, label="Gradual rise")
    ax.legend(frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    return ax


def _depends_on_level(effect: InputEffect, units: Floats) -> bool:
    assert effect.response is not None
    usual = effect.response / units
    gaps = [np.abs(one.response / units - usual[: len(one.response)]).max() for one in effect.local_responses]
    return bool(max(gaps, default=0.0) > _CLEARLY_OTHER * np.abs(usual).max())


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
