"""Conclusions (a)-(e) of Ein-Dor and Kanter (1998), and where (a) fails."""

from typing import Any

import numpy as np
import pandas as pd

import lagloop as ll
from lagloop.papers.figures import Drawn, claim, figure, table_of
from lagloop.papers.generation import THREE_OSCILLATORS, TWO_LAYERS
from lagloop.plot.style import color, panels, prepared


def _dimension(first: int, second: int, ratio: float) -> dict[str, Any]:
    description = {
        "lags": 200,
        "wavenumbers": [17, 43, 74, 89][:first],
        "phases": [0.21, -0.13, 0.17, 0.09][:first],
        "amplitudes": [1, 0.85, 0.75, 0.68][:first],
        "layers": [np.outer(np.linspace(1, 0.6, second), np.ones(first)), np.ones(second)],
        "ratio": ratio,
    }
    return {"dimension": ll.attractor(ll.build_network(description)).dimension}


@figure("generation-dimension")
def dimension() -> Drawn:
    """Attractor dimension of 200:M:P:1 networks with one wavenumber per first-layer unit."""
    usual = {"first": [3], "second": [2], "ratio": [1.3]}
    varied = {"first": [1, 2, 3, 4], "second": [1, 2, 3, 4], "ratio": [0.95, 1.02, 1.04, 1.07, 1.09, 1.15, 1.3, 1.5]}
    labels = {"first": "First-layer width M", "second": "Second-layer width P", "ratio": "Gain over critical gain"}
    picture, axes = panels(3, size=(3.6, 3.4))
    tables = {name: table_of(ll.sweep(_dimension, usual | {name: values})) for name, values in varied.items()}
    for (name, table), ax in zip(tables.items(), axes):
        prepared(ax, labels[name], "Dimension").plot(table[name], table["dimension"], "o-", color=color(0))
        ax.set(ylim=(-0.2, 4.3), yticks=range(5), **({} if name == "ratio" else {"xticks": varied[name]}))
    by_first, by_second, by_gain = (table["dimension"].tolist() for table in tables.values())
    holds = by_first == varied["first"] and set(by_second) == {3} and by_gain == sorted(by_gain)
    text = "(a) The dimension is set by the first layer's width and grows with the gain: sparse spectra"
    return Drawn(
        picture,
        pd.concat(tables.values()),
        [claim(text, f"by M {by_first}, by P {by_second}, by gain {by_gain}", holds)],
    )


@figure("generation-counterexamples")
def counterexamples() -> Drawn:
    """With random weights, the dimension can exceed the width M: 32:M:1 networks at 4 times the critical gain."""
    grid = {"activation": ["tanh", "sin"], "hidden": [1, 2, 3], "seed": range(32)}
    found = ll.sweep_networks({"lags": 32, "zero_sum": True, "ratio": 4}, grid, measure="dimension", budget=400_000)
    picture, axes = panels(2, size=(4.4, 3.8))
    claims = []
    for activation, ax in zip(("tanh", "sin"), axes):
        dimensions, widths = found["dimension"].sel(activation=activation).values, found["hidden"].values[:, None]
        prepared(ax, "First-layer width M", "Dimension").plot(
            widths + np.linspace(-0.25, 0.25, 32), dimensions, "o", color=color(0), markersize=3.5
        )
        ax.hlines(widths, widths - 0.35, widths + 0.35, color=color(1), label="The paper's bound")
        ax.set(title=activation, xticks=widths.ravel())
        within = (dimensions <= widths)[np.isfinite(dimensions)]
        tested = claim(
            f"(a) The dimension is at most M: random {activation} networks",
            f"largest {np.nanmax(dimensions):.1f}",
            within,
        )
        # One counterexample is enough to break a bound.
        claims.append(tested._replace(holds="for some") if tested.holds == "yes" and not within.all() else tested)
    axes[0].legend(frameon=False, loc="upper left")
    axes[0].margins(y=0.15)
    return Drawn(picture, table_of(found), claims)


@figure("generation-waveform")
def waveform() -> Drawn:
    """The solution mirrors the architecture (eq. 20): a 1000:3:2:1 network run from its solved state."""
    network = ll.build_network(TWO_LAYERS | {"gains": 0.13})
    state, shown = ll.theory.solve(network)[0], np.arange(100_000, 100_080)
    simulated = ll.generate(
        network, len(shown), start=state.waveform(np.arange(-network.lags, 0)), transient=shown[0]
    ).series
    picture, (ax,) = panels(size=(7.5, 3.6))
    prepared(ax, "Step", "Output").plot(shown, state.waveform(shown), color=color(0), label="Theory")
    ax.plot(shown, simulated, "o", color=color(1), markersize=3.5, label="Simulation")
    ax.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    miss = np.abs(simulated - state.waveform(shown)).max()
    numbers = {"step": shown, "theory": state.waveform(shown), "simulated": simulated}
    return Drawn(
        picture,
        numbers,
        [
            claim(
                "(b) The solution mirrors the architecture, given phases",
                f"off by {miss:.0e} after 100 windows",
                miss < 1e-4,
            )
        ],
    )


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
    measured = "slopes " + ", ".join(f"{slope:.4f}" for slope in slopes)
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


@figure("generation-independence")
def independence() -> Drawn:
    """The network of Fig. 7 at the same loop gain, shared differently between its layers."""
    description = THREE_OSCILLATORS | {"gains": [1, "output_gain"], "ratio": 1.65, "vary": "first"}
    found = ll.sweep_networks(description, {"output_gain": np.linspace(0.05, 1.2, 24).round(2)})
    amplitudes = found["amplitude"].values
    picture, (ax,) = panels(size=(6.0, 4.2))
    for unit, column in enumerate(amplitudes.T):
        prepared(ax, "Output gain", "Amplitude of the field").plot(
            found["output_gain"], column, "o-", markersize=4, color=color(unit), label=f"Unit {unit + 1}"
        )
    ax.legend(frameon=False)
    running = amplitudes.min(axis=1) > 0.05
    measured = f"all three run up to an output gain of {float(found['output_gain'][running].max()):.2f}"
    return Drawn(
        picture,
        table_of(found),
        [claim("(d) Units with separate spectra are independent oscillators", measured, running)],
    )


@figure("generation-locking")
def locking() -> Drawn:
    """Stable states of the 512:2:1 network with shared wavenumbers, at twice the critical gain."""
    overlaps = np.linspace(0.025, 0.875, 18).round(3)
    found = ll.theory.locking_map(overlaps, overlaps, ratio=2)
    picture, (ax,) = panels(size=(6.2, 4.6))
    ll.plot.phase_diagram(found, ax=ax).set(xlabel="D1", ylabel="D2")
    locked_above, two_below = ll.theory.locking_edges(ratio=2)
    measured = f"on the diagonal, locked above D = {locked_above:.3f} and two modes below {two_below:.3f}"
    holds = {"locked", "two modes", "coexisting"} == set(found.values.ravel())
    return Drawn(
        picture,
        found.to_dataframe().reset_index(),
        [claim("(e) Overlapping spectra lock, keep both modes, or can do either", measured, holds)],
    )
