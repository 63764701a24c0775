"""Figs. 1-12 of Ein-Dor and Kanter (1998)."""

from typing import Any

import numpy as np

import lagloop as ll
from lagloop.papers.figures import Claim, Drawn, claim, figure, listed
from lagloop.plot.style import INK, color, panels
from lagloop.theory.response import components

# The paper gives no wavenumbers for Figs. 3-6. These have no resonance below orders 8 and 16.
ONE_LAYER: dict[str, Any] = {"lags": 100, "wavenumbers": [17, 19, 29], "layers": [[[1, 0.95, 0.9]]]}
TWO_LAYERS: dict[str, Any] = {
    "lags": 1_000,
    "wavenumbers": [37, 113, 449],
    "layers": [[[1, 1, 1], [1, 0.9, 0.8]], [[1, 1]]],
}
THREE_OSCILLATORS: dict[str, Any] = {
    "lags": 500,
    "wavenumbers": [31, 117, 231],
    "amplitudes": [1, 0.9, 0.8],
    "phases": [0.1 / 2**0.5, 0.05 / 2**0.5, 0.01 / 2**0.5],
}
# The amplitudes R of Figs. 11 and 12, by unit and wavenumber.
TWO_TORUS, LOCKED = [[1, 0.2], [0.1, 1]], [[0.8, 0.2], [0.3, 1]]

_RIM = 2.5  # points by which a covered curve is widened
_STRONG_LINE = 0.01  # of the strongest line's amplitude; sidebands and harmonics that leak into a field are weaker


def shared_modes(amplitudes: list[list[float]]) -> dict[str, Any]:
    phases = [[0.1 / 2**0.5, 0.9 / 2**0.5], [0.2 / 2**0.5, 0.4 / 2**0.5]]
    return {"lags": 500, "wavenumbers": [[131, 177]] * 2, "amplitudes": amplitudes, "phases": phases}


def _architecture(description: dict[str, Any]) -> Drawn:
    network = ll.build_network(description)
    picture, (ax,) = panels(size=(6.0, 3.8))
    ll.plot.architecture(network, ax=ax)
    return Drawn(picture, {"layer": range(len(network.weights) + 1), "units": [network.lags, *network.hidden, 1]}, [])


@figure("generation-1")
def one_hidden_layer() -> Drawn:
    """The architecture N:M:1."""
    return _architecture(ONE_LAYER)


@figure("generation-2")
def two_hidden_layers() -> Drawn:
    """The architecture N:M:P:1."""
    return _architecture(TWO_LAYERS)


def _near_onsets(onsets: Any, highest: float) -> Any:
    """Gains that crowd after each onset. An amplitude rises there as a square root, and so in equal steps over them."""
    offsets = 0.2 * (highest - onsets[0]) * np.linspace(0, 1, 7)[1:] ** 2
    distinct = onsets[np.diff(onsets, prepend=0) > offsets[0]]
    gains = [0.9999 * distinct]  # at an onset itself, stability is undecided
    for onset, following in zip(distinct, [*distinct[1:], highest]):
        gains.append(onset + offsets[onset + offsets < following])
    return np.concatenate(gains)


def _amplitudes(description: dict[str, Any], highest: float) -> Drawn:
    network = ll.build_network(description)
    onsets = np.array([found.gain for found in ll.theory.onsets(network)])
    gains = np.linspace(0.93 * onsets[0], highest, 16)
    simulated = ll.sweep_networks(description, {"gains": gains}, transient=1_500 * network.lags)["amplitude"].values
    along = np.concatenate([gains, _near_onsets(onsets, highest)])
    branches = ll.theory.branches(network, along, resonances=False)
    stable = {
        gain: row
        for branch in branches
        for gain, row in zip(branch.gains[branch.stable], branch.unit_amplitudes[branch.stable])
    }
    solved = np.array([stable[gain] for gain in gains])
    picture, (ax,) = panels(size=(6.0, 4.2))
    ll.plot.bifurcation(branches, simulated=(gains, simulated), ax=ax)
    miss = np.abs(simulated - solved).max() / solved.max()
    claims = [
        claim("Simulated amplitudes follow the theory", f"worst difference {miss:.2%} of the largest", miss < 0.02)
    ]
    if np.ptp(onsets) > 1e-3 * onsets[0]:
        printed = np.array([found.gain for found in ll.theory.closed_form_onsets(network)])
        delays = listed(np.abs(onsets / printed - 1), ".2%")
        claims.append(
            claim(
                "Each unit starts at its own gain (eqs. 16, 25)",
                f"later by {delays}",
                np.abs(onsets / printed - 1).max() < 0.01,
            )
        )
    columns = {
        f"{name} {unit + 1}": column
        for name, table in (("simulated", simulated), ("theory", solved))
        for unit, column in enumerate(table.T)
    }
    return Drawn(picture, {"gain": gains} | columns, claims)


@figure("generation-3")
def tanh_amplitudes() -> Drawn:
    """Amplitudes of a 100:3:1 tanh network."""
    return _amplitudes(ONE_LAYER, 0.18)


@figure("generation-4")
def sin_amplitudes() -> Drawn:
    """Amplitudes of a 100:3:1 sin network, whose three units are alike."""
    drawn = _amplitudes(ONE_LAYER | {"layers": [[[1, 1, 1]]], "activation": "sin"}, 0.3)
    (ax,) = drawn.picture.axes
    for line in ax.lines:  # the curves coincide, so each is drawn wider than those that cover it
        widening = {color(0): 2, color(1): 1}.get(str(line.get_color()), 0) * _RIM
        line.set(linewidth=line.get_linewidth() + widening, markersize=line.get_markersize() + widening)
    ax.legend(frameon=False)
    return drawn


@figure("generation-5")
def deep_tanh_amplitudes() -> Drawn:
    """Amplitudes of a 1000:3:2:1 tanh network."""
    return _amplitudes(TWO_LAYERS, 0.118)


@figure("generation-6")
def deep_sin_amplitudes() -> Drawn:
    """Amplitudes of a 1000:3:2:1 sin network."""
    return _amplitudes(TWO_LAYERS | {"activation": "sin"}, 0.118)


def _settled(network: Any, steps: int) -> Any:
    return ll.generate(network, steps, transient=1_000 * network.lags, fields=True)


@figure("generation-7")
def three_oscillators() -> Drawn:
    """Return maps of the hidden units of a 500:3:1 network at 1.65 times the critical gain."""
    network = ll.build_network(THREE_OSCILLATORS | {"ratio": 1.65})
    units, found = np.tanh(_settled(network, 20_000).fields), ll.attractor(network)
    picture, axes = panels(3, size=(3.5, 3.6))
    for unit, ax in enumerate(axes):
        ll.plot.return_map(units[:, unit], ax=ax).set(
            title=f"Unit {unit + 1}", xlabel="\u03c3(t)", ylabel="\u03c3(t + 1)"
        )
    dimensions = [unit.dimension for unit in found.units]
    claims = [
        claim("The output has dimension 3", f"dimension {found.dimension}", found.dimension == 3),
        claim(
            "Each hidden unit has dimension 1",
            f"dimensions {dimensions}",
            [one == 1 for one in dimensions],
        ),
    ]
    return Drawn(picture, {f"unit {unit + 1}": column[:2_000] for unit, column in enumerate(units.T)}, claims)


def _label_main_lines(ax: Any, signal: Any, network: Any) -> None:
    """Name the line at each wavenumber of the weights, if it runs. The others are their harmonics and mixtures."""
    lines, drawn, lags = ll.frequencies(signal), ll.spectrum(signal), network.lags
    strong = lines.frequencies[lines.amplitudes > _STRONG_LINE * lines.amplitudes[0]]
    wavenumbers, _ = components(network.weights[0])
    nearby = [strong[np.abs(strong * lags - wavenumber) < 1] for wavenumber in wavenumbers]
    for frequency in [found[0] for found in nearby if len(found)]:  # lines come strongest first
        peak = drawn.power[np.abs(drawn.frequencies - frequency).argmin()]
        place = {"xytext": (0, 3), "textcoords": "offset points", "ha": "center"}
        ax.annotate(f"{frequency * lags:.2f}", (frequency * lags, peak), color=INK, fontsize="small", **place)


def _spectra(network: Any, signals: dict[str, Any], claims: list[Claim]) -> Drawn:
    """A panel for each signal, since the units' lines coincide and would hide each other."""
    picture, axes = panels(rows=len(signals), size=(6.8, 4.4 / len(signals)))
    spectra = {name: ll.spectrum(signal) for name, signal in signals.items()}
    peak = max(found.power.max() for found in spectra.values())
    for index, (name, ax) in enumerate(zip(signals, axes)):
        ll.plot.spectrum(signals[name], per=network.lags, ax=ax)
        ax.lines[0].set_color(color(index))
        ax.set(ylabel=f"Power of {name.lower()}", ylim=(1e-10 * peak, 50 * peak))
        ax.label_outer()
        _label_main_lines(ax, signals[name], network)
    wavenumbers = next(iter(spectra.values())).frequencies * network.lags
    return Drawn(picture, {"wavenumber": wavenumbers} | {name: found.power for name, found in spectra.items()}, claims)


def _by_unit(fields: Any) -> dict[str, Any]:
    return {f"Unit {unit + 1}": column for unit, column in enumerate(fields.T)}


@figure("generation-8")
def three_lines() -> Drawn:
    """Power spectrum of the output of the network of Fig. 7, with its three main lines."""
    network = ll.build_network(THREE_OSCILLATORS | {"ratio": 1.65})
    series = _settled(network, 2**17).series
    lines = np.sort(ll.frequencies(series).frequencies[:3]) * network.lags
    miss = np.abs(lines - np.subtract(THREE_OSCILLATORS["wavenumbers"], THREE_OSCILLATORS["phases"])).max()
    return _spectra(
        network,
        {"output": series[:16_000]},
        [claim("The main lines lie at K - phi (eq. 35)", listed(lines, ".3f"), miss < 0.01)],
    )


def _overlapping(overlap: float, expected: int, text: str) -> Drawn:
    network = ll.theory.overlapping_network(overlap, overlap)
    fields = _settled(network, 16 * network.lags).fields
    lines = [ll.frequencies(field).amplitudes for field in fields.T]
    counts = [int(np.count_nonzero(own > _STRONG_LINE * own[0])) for own in lines]
    measured = f"lines by unit {counts}; theory: {ll.theory.locking(network)}"
    return _spectra(network, _by_unit(fields), [claim(text, measured, counts == [expected] * 2)])


@figure("generation-9")
def locked() -> Drawn:
    """Spectra of the fields of a 512:2:1 network with D1 = D2 = 0.6."""
    return _overlapping(0.6, 1, "At D = 0.6 both units lock onto one wavenumber")


@figure("generation-10")
def unlocked() -> Drawn:
    """Spectra of the fields of a 512:2:1 network with D1 = D2 = 0.3."""
    drawn = _overlapping(0.3, 2, "At D = 0.3 both wavenumbers run, with equal gains")
    other = ll.theory.locking(ll.theory.overlapping_network(0.3, 0.3, vary="first"))
    drawn.claims.append(
        claim("The same with an output gain of 1, as the text has it", f"theory: {other}", other == "two modes")
    )
    return drawn


def _with_phases(amplitudes: list[list[float]], vary: str, expected: int) -> Drawn:
    network = ll.build_network(shared_modes(amplitudes) | {"ratio": 5, "vary": vary})
    found = ll.attractor(network)
    dimensions = [unit.dimension for unit in found.units]
    gains = "equal gains" if vary == "all" else "an output gain of 1"
    fields = ll.generate(network, 16_000, start=found.window, fields=True).fields
    return _spectra(
        network,
        _by_unit(fields),
        [
            claim(
                f"Both units have dimension {expected}, with {gains}",
                f"dimensions {dimensions}",
                dimensions == [expected] * 2,
            )
        ],
    )


@figure("generation-11")
def two_torus() -> Drawn:
    """Spectra of the fields of a 500:2:1 network with phases, on a 2-torus."""
    return _with_phases(TWO_TORUS, "all", 2)


@figure("generation-12")
def one_torus() -> Drawn:
    """Spectra of the fields of a 500:2:1 network with phases, locked."""
    drawn = _with_phases(LOCKED, "first", 1)
    states = ll.theory.solve(ll.build_network(shared_modes(LOCKED) | {"ratio": 5}))
    counts = sorted(len(state.frequencies) for state in states if state.stable)
    drawn.claims.append(claim("The same with equal gains", f"stable states have {counts} modes", np.equal(counts, 1)))
    return drawn
