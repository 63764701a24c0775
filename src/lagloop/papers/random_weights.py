"""Networks with random first layers: the end of section VI.B of Ein-Dor and Kanter (1998), and their bound (a)."""

import functools
from typing import Any

import numpy as np
import pandas as pd

import lagloop as ll
from lagloop.papers.figures import Claim, Drawn, bound, claim, figure, seeds, spread, table_of
from lagloop.plot.style import FAINT, color, panels, prepared

LAGS = 32
SATURATED = 0.9  # the mean size of an output that is "almost 1", as the paper defines saturation

_WIDTHS = [1, 2, 3]
_RATIOS = [1.05, 2, 4, 10]  # of the first gain to its critical value, with an output gain of 1 as in the paper
_EQUAL_RATIO = 4  # of both gains to their critical value, which saturates most outputs
_BUDGET = 400_000  # steps; the few networks that need more are counted as undecided
_OUTLAST = 5_000_000  # steps; chaos at these gains can fade after a million
_MOTIONS = {
    "locked": "One common wavenumber",
    "shared": "Several, shared by the units",
    "independent": "Independent oscillators",
    "chaotic": "Chaos",
    "unknown": "Undecided",
}


def random_first_layer(width: int, seed: int) -> Any:
    """Without a constant component, as in the paper."""
    return ll.random_network(LAGS, hidden=width, zero_sum=True, rng=seed).weights[0]


def mean_output(network: Any, window: Any) -> float:
    return float(np.abs(ll.generate(network, 100 * network.lags, start=window).series).mean())


def motion_of(network: Any, found: Any) -> str:
    """How the units of a network on this attractor share their wavenumbers: a key of `_MOTIONS`."""
    if found.regime in ("chaotic", "unknown"):
        return str(found.regime)
    if found.dimension > 1:
        return "independent" if all(unit.dimension <= 1 for unit in found.units) else "shared"
    fields = ll.generate(network, 100 * network.lags, start=found.window, fields=True).fields
    assert fields is not None
    strongest = ll.spectrum(fields).power.argmax(axis=0)
    return "locked" if np.ptp(strongest) <= 1 else "shared"  # a line between two bins may peak in either


def _measured(ratio: float, width: int, seed: int, **settings: str) -> dict[str, Any]:
    network = ll.build_network(
        {"weights": [random_first_layer(width, seed), np.ones(width)], "ratio": ratio} | settings
    )
    found = ll.attractor(network, budget=_BUDGET)
    if found.dimension is not None and found.dimension > width:  # a counterexample must not be a long transient
        later = ll.generate(network, 1, transient=_OUTLAST, start=found.window).window
        found = ll.attractor(network, start=later, budget=_BUDGET)
    return {
        "dimension": found.dimension,
        "motion": motion_of(network, found),
        "mean_output": mean_output(network, found.window),
    }


@functools.cache
def _ensemble(activation: str, vary: str, ratios: tuple[float, ...], count: int) -> Any:
    measure = functools.partial(_measured, activation=activation, vary=vary)
    found = ll.sweep(measure, {"ratio": ratios, "width": _WIDTHS, "seed": seeds(count)})
    return table_of(found).assign(activation=activation, vary=vary)


def _at_the_papers_gains() -> Any:
    return _ensemble("tanh", "first", tuple(_RATIOS), 24)


def _decided(table: Any) -> Any:
    return table[table["dimension"].notna()]


def _within_bound(text: str, table: Any) -> Claim:
    decided = _decided(table)
    exceptions = decided[decided["dimension"] > decided["width"]]
    measured = f"{len(table) - len(decided)} undecided, {len(exceptions)} above M"
    if len(exceptions):
        excess = (exceptions["dimension"] - exceptions["width"]).max()
        measured += f" by up to {excess:.1f}, none below {exceptions['ratio'].min():g} times the critical gain"
    return bound(text, measured, decided["dimension"] <= decided["width"])


def _draw_excess(table: Any, title: str, ax: Any) -> None:
    prepared(ax, "Mean size of the output", "Dimension \u2212 M").set(title=title, xlim=(0, 1.01))
    ax.axvspan(SATURATED, 1.01, color=FAINT, alpha=0.2, linewidth=0, label="Near saturation")
    ax.axhline(0, color=FAINT, linewidth=1, label="The paper's bound")
    for index, (width, own) in enumerate(table.groupby("width")):
        excess = own["dimension"] - width
        ax.plot(own["mean_output"], excess, "o", color=color(index), markersize=3.5, alpha=0.7, label=f"M = {width}")


@figure("generation-counterexamples")
def counterexamples() -> Drawn:
    """The bound on the dimension, within the paper's scope and beyond it: 32:M:1 networks with random weights."""
    tanh = pd.concat([_at_the_papers_gains(), _ensemble("tanh", "all", (_EQUAL_RATIO,), 24)])
    sin = _ensemble("sin", "all", (_EQUAL_RATIO,), 6)
    picture, (left, right) = panels(2, size=(5.0, 4.0))
    _draw_excess(tanh, "tanh: in scope, left of the band", left)
    _draw_excess(sin, "sin at high gain: left open by the paper", right)
    right.legend(frameon=False, loc="center left")
    saturated, chaos = tanh["mean_output"] >= SATURATED, _decided(sin)
    claims = [
        _within_bound("(a) The dimension is at most M: random tanh networks far from saturation", tanh[~saturated]),
        _within_bound("Beyond the paper: the same near saturation", tanh[saturated]),
        claim(
            "Beyond the paper: sin at high gain, which it leaves open, exceeds M",
            f"dimension {spread(chaos['dimension'])}",
            chaos["dimension"] > chaos["width"],
        ),
    ]
    return Drawn(picture, pd.concat([tanh, sin]), claims)


@figure("generation-random")
def common_wavenumber() -> Drawn:
    """What 32:2:1 and 32:3:1 tanh networks with random weights do as the first gain rises."""
    table = _at_the_papers_gains().query("width > 1")
    shares = pd.crosstab(table["ratio"], table["motion"], normalize="index").reindex(columns=_MOTIONS, fill_value=0)
    picture, (ax,) = panels(size=(7.2, 4.0))
    prepared(ax, "First gain over critical gain", "Share of the networks").set(ylim=(0, 1))
    bottoms = shares.cumsum(axis=1) - shares
    for shade, (motion, label) in zip([*map(color, (0, 2, 3, 1)), FAINT], _MOTIONS.items()):
        ax.bar(
            [f"{ratio:g}" for ratio in shares.index], shares[motion], bottom=bottoms[motion], color=shade, label=label
        )
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), reverse=True)
    decided = _decided(table)
    first = decided["ratio"] == _RATIOS[0]
    later = decided["motion"][~first]
    claims = [
        claim(
            "With random weights, the units first lock to a common wavenumber",
            f"at {_RATIOS[0]} times the critical gain, with {shares['unknown'].iloc[0]:.0%} undecided",
            decided["motion"][first] == "locked",
        ),
        claim(
            "They hardly ever run as independent oscillators",
            f"at higher gains {(later == 'independent').sum()} do, and {(later == 'shared').sum()} share wavenumbers",
            later != "independent",
        ),
    ]
    return Drawn(picture, table, claims)
