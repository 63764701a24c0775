"""Conclusions (a), (b) and (d) of Ein-Dor and Kanter (1998), for units with separate spectra."""

from typing import Any

import numpy as np
import pandas as pd

import lagloop as ll
from lagloop.papers.figures import Drawn, claim, figure, table_of
from lagloop.papers.generation import THREE_OSCILLATORS, TWO_LAYERS
from lagloop.plot.style import color, panels, prepared


def separate_units(count: int) -> dict[str, Any]:
    """A first layer of up to four units, each with a wavenumber of its own."""
    return {
        "lags": 200,
        "wavenumbers": [17, 43, 74, 89][:count],
        "phases": [0.21, -0.13, 0.17, 0.09][:count],
        "amplitudes": [1, 0.85, 0.75, 0.68][:count],
    }


def _dimension(first: int, second: int, ratio: float) -> dict[str, Any]:
    layers = [np.outer(np.linspace(1, 0.6, second), np.ones(first)), np.ones(second)]
    network = ll.build_network(separate_units(first) | {"layers": layers, "ratio": ratio})
    return {"dimension": ll.attractor(network).dimension}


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
