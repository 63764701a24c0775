"""What more hidden layers add: question C of Ein-Dor and Kanter (1998), and their conclusion (c)."""

import functools
import itertools
from typing import Any

import numpy as np
import pandas as pd

import lagloop as ll
from lagloop.network.derivatives import evaluate_fields
from lagloop.papers.conclusions import separate_units
from lagloop.papers.figures import Drawn, claim, figure, listed, seeds, spread, table_of
from lagloop.papers.random_weights import LAGS, SATURATED, mean_output, random_first_layer
from lagloop.plot.curves import band_legend
from lagloop.plot.style import color, panels, prepared

# What follows a first layer of one unit. The second layer has a steep unit and a gentle one, added or subtracted.
_LATER_LAYERS = {
    "N:1:1": [[[1.0]]],
    "N:1:2:1, units agree": [[[4.0], [1.0]], [[0.5, 0.5]]],
    "N:1:2:1, units oppose": [[[4.0], [1.0]], [[1.0, -1.3]]],
}
_LOOP_GAIN = 2.0  # times critical; enough for all three separate units to run


def _critical_gain(lags: int, depth: int) -> dict[str, float]:
    return {
        "gain": ll.theory.onset(ll.build_network({"lags": lags, "wavenumbers": [7], "layers": [[[1.0]]] * depth})).gain
    }


@figure("generation-depth")
def depth_law() -> Drawn:
    """The critical gain against N, by the number of hidden layers."""
    found = ll.sweep(_critical_gain, {"depth": [0, 1, 2, 3], "lags": [30, 100, 300, 1_000, 3_000, 10_000]})
    picture, (ax,) = panels(size=(6.0, 4.2))
    slopes = np.polyfit(np.log(found["lags"]), np.log(found["gain"].values.T), 1)[0]
    for depth, gains in enumerate(found["gain"].values):
        prepared(ax, "N", "Critical gain").loglog(
            found["lags"], gains, "o-", color=color(depth), label=f"{depth} hidden: slope {slopes[depth]:.3f}"
        )
    ax.legend(frameon=False)
    measured = f"slopes {listed(slopes, '.4f')}"
    return Drawn(
        picture,
        table_of(found),
        [
            claim(
                "(c) The critical gain falls as N^(-1/(hidden layers + 1))",
                measured,
                np.allclose(slopes, -1 / np.arange(1, 5)),
            )
        ],
    )


def _stacked(depth: int) -> dict[str, Any]:
    """Three oscillators under layers that only add them up, at the same gain round the loop."""
    widths = [3, *[2] * (depth - 1), 1]
    layers = [np.ones((units, inputs)) for inputs, units in itertools.pairwise(widths)]
    ratio = _LOOP_GAIN ** (1 / (depth + 1))
    network = ll.build_network(separate_units(3) | {"layers": layers, "ratio": ratio})
    return {"dimension": ll.attractor(network).dimension}


def _one_unit(later: str, ratio: float, seed: int) -> dict[str, Any]:
    weights = [random_first_layer(1, seed), *_LATER_LAYERS[later]]
    network = ll.build_network({"weights": weights, "ratio": ratio, "vary": "first"})
    window = ll.generate(network, 1, transient=10_000 * LAGS, rng=seed).window
    spectrum = functools.partial(ll.lyapunov, network, steps=1_000 * LAGS, transient=100 * LAGS, start=window)
    dimension = spectrum(count=4).kaplan_yorke
    if dimension is None:
        dimension = spectrum(count=None).kaplan_yorke
    return {"dimension": dimension, "mean_output": mean_output(network, window)}


def _draw_transfer(ax: Any) -> None:
    fields = np.linspace(-3, 3, 301)
    for index, layers in enumerate(_LATER_LAYERS.values()):
        outputs = evaluate_fields(ll.Network([[[1.0]], *layers]), fields[:, None]).outputs
        ax.plot(fields, outputs, color=color(index))
    prepared(ax, "Field of the one first-layer unit", "Output").set(title="Opposing units fold the response")


@figure("generation-folding")
def folding() -> Drawn:
    """What depth adds. Layers that add up their units keep the dimension; a layer that subtracts them can raise it."""
    picture, (left, middle, right) = panels(3, size=(3.9, 3.8))
    stacked = ll.sweep(_stacked, {"depth": [1, 2, 3, 4]})
    prepared(left, "Hidden layers", "Dimension").plot(stacked["depth"], stacked["dimension"], "o-", color=color(0))
    left.set(title="M = 3, positive later weights", xticks=stacked["depth"].values, ylim=(0, 4), yticks=range(5))
    _draw_transfer(middle)
    found = ll.sweep(_one_unit, {"later": list(_LATER_LAYERS), "ratio": [1.5, 3, 6, 12, 24], "seed": seeds(12)})
    prepared(right, "First gain over critical gain", "Dimension")
    for later, rows in zip(_LATER_LAYERS, found["dimension"].values):
        ll.plot.quartiles(found["ratio"], rows, label=later, ax=right)
    right.set(title=f"M = 1, random weights, N = {LAGS}", ylim=(-0.5, LAGS))
    band_legend(right, loc="upper left", fontsize="small")
    shallow, _, folded = found["dimension"].isel(ratio=-1).values
    outputs = found["mean_output"].isel(ratio=-1, later=-1).values
    by_depth = stacked["dimension"].values.tolist()
    claims = [
        claim(
            "(a) Layers that add up their units leave the dimension at M = 3",
            f"{by_depth} with 1 to 4 hidden layers",
            set(by_depth) == {3},
        ),
        claim(
            "Beyond the paper: a second layer that subtracts lifts the dimension above M + 1, far from saturation",
            f"{spread(folded)} with M = 1 and a mean output of {spread(outputs)}; {spread(shallow)} without it",
            (folded > 2) & (outputs < SATURATED),
        ),
    ]
    return Drawn(picture, pd.concat([table_of(stacked), table_of(found)]), claims)
