"""Following stationary states along a gain."""

from dataclasses import field

import numpy as np
import scipy  # its slow modules load on first use
from numpy.typing import ArrayLike

from lagloop.network.network import Network
from lagloop.support.checks import Floats, Mask, finite_array, number
from lagloop.support.records import Record
from lagloop.support.threads import serial_blas
from lagloop.theory.balance import Ansatz, solve_torus, torus_lines
from lagloop.theory.linear import Onset, first_layer, onset, varied_layers, with_gain
from lagloop.theory.response import MOST_MODES, is_real_mode, response
from lagloop.theory.stability import other_modes
from lagloop.theory.states import State, check_solvable, solve


class Branch(Record):
    """States with the same running modes at successive gains.

    Attributes
    ----------
    gains, stable
        One entry per state.
    frequencies, amplitudes
        (states, modes) and (states, first-layer units, modes).
    unit_amplitudes
        `State.unit_amplitudes` of each state, as (states, first-layer units).
    """

    gains: Floats
    frequencies: Floats
    amplitudes: Floats
    stable: Mask
    unit_amplitudes: Floats = field(repr=False)


def branches(network: Network, gains: ArrayLike, *, vary: str = "all", resonances: bool = True) -> list[Branch]:
    """The stationary states at each gain, joined into branches. `vary` is as for `onset`, `resonances` as for `solve`.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> rest, running = branches(Network(fourier_weights(100, [17])), [0.01, 0.03, 0.05])
    >>> rest.stable, running.gains
    (array([ True, False, False]), array([0.03, 0.05]))
    """
    tracks: list[list[tuple[float, State]]] = []
    previous = None
    for gain in np.unique(finite_array(gains, "gains")).tolist():
        for state in solve(with_gain(network, gain, vary=vary), resonances=resonances):
            continuing = [
                track for track in tracks if track[-1][0] == previous and _same_modes(track[-1][1], state, network.lags)
            ]
            if not continuing:
                tracks.append([])
            nearest = min(
                continuing,
                key=lambda track: np.abs(track[-1][1].amplitudes - state.amplitudes).sum(),
                default=tracks[-1],
            )
            nearest.append((gain, state))
        previous = gain
    columns = ("frequencies", "amplitudes", "stable", "unit_amplitudes")
    return [
        Branch(
            np.array([gain for gain, _ in track]),
            *(np.array([getattr(state, name) for _, state in track]) for name in columns),
        )
        for track in tracks
    ]


def _same_modes(one: State, other: State, lags: int) -> bool:
    return len(one.frequencies) == len(other.frequencies) and np.allclose(
        one.frequencies, other.frequencies, rtol=0, atol=0.4 / lags
    )


def onsets(network: Network, *, vary: str = "all", until: float | None = None) -> list[Onset]:
    """The gains at which one mode after another starts, as the gain is raised slowly from zero.

    The first is `onset`. Each later one is delayed, or prevented, because the running modes saturate the units that
    it must pass through. The list ends at the gain `until`, by default where the loop gain is 25 times critical, or
    where a new mode displaces the others instead of joining them.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> network = Network([fourier_weights(100, [17, 19, 29]), [[1, 0.95, 0.9]]])
    >>> [round(found.gain, 6) for found in onsets(network)]
    [0.141421, 0.145246, 0.149542]
    """
    check_solvable(network)
    found = [onset(network, vary=vary)]
    exponent = 1 / varied_layers(network, vary)
    until = found[0].gain * 25**exponent if until is None else number(until, "until")
    lines = None
    with serial_blas:
        while len(found) < MOST_MODES and not is_real_mode(np.array(found[-1].frequency)):
            following = _next_onset(network, vary, lines, found[-1], until, exponent)
            if following is None:
                break
            lines = following[0]
            found.append(following[1])
    return found


def _next_onset(
    network: Network, vary: str, lines: Ansatz | None, last: Onset, until: float, exponent: float
) -> tuple[Ansatz, Onset] | None:
    at_onset = with_gain(network, last.gain, vary=vary)
    seed = 0.03 / np.abs(response(first_layer(at_onset), np.array([last.frequency]))).max()
    base, sizes = (np.zeros(0), np.zeros(0, complex)) if lines is None else (lines.base, lines.coefficients)
    current = torus_lines(np.append(base, last.frequency), np.append(sizes, seed), fine=True)
    frequency = 0.0

    def excess(gain: float) -> float:
        """The largest loop gain of a silent mode, less 1."""
        nonlocal current, frequency
        varied = with_gain(network, gain, vary=vary)
        if (solved := solve_torus(varied, current, 1e-11)) is None:
            return np.nan
        current = solved
        frequencies, gains = other_modes(varied, current)
        frequency = float(frequencies[0]) if len(gains) else 0.0
        return float(gains.max(initial=0.0) - 1)

    low, step = None, 1e-4
    gain = last.gain
    while (gain := gain * (1 + step) ** exponent) <= until and not np.isnan(value := excess(gain)):
        if value > 0:
            root = last.gain if low is None else float(scipy.optimize.brentq(excess, low, gain, xtol=1e-11 * gain))
            return current, Onset(root, frequency)
        low, step = gain, min(4 * step, 0.1)
    return None
