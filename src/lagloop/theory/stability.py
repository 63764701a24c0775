"""Whether a stationary state is stable: by Nyquist's criterion, and by the growth of disturbances along it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.fft

from lagloop.dynamics.exponents import Piece, exponents_along
from lagloop.network.network import Network
from lagloop.support.checks import Floats
from lagloop.theory.balance import Ansatz, run_pass
from lagloop.theory.linear import first_layer
from lagloop.theory.linearisation import alternating_loop, decays
from lagloop.theory.response import Complexes, in_phase, is_real_mode, response

_BAND = 0.95  # bins around one of several lines within which a disturbance counts as its sideband
_PER_BIN = 16
_ALIGNING, _FOLLOWED = 100, 300  # windows for which disturbances are followed; rates are then good to about 0.003
_PIECE = 4_096  # steps
# Rates are per window. A state that is right has a zero for each phase, and negative ones besides.
_ZERO_RATE = 0.015
_DECAYING_RATE = -0.003


class Disturbances(NamedTuple):
    """Whether some disturbance clearly `grows`, and whether their rates `confirm` a stable torus."""

    grows: bool
    confirm: bool


def _slopes(network: Network, lines: Ansatz) -> Floats:
    """The derivative of the output by each unit's field, at each point of the average."""
    return run_pass(network, lines, response(first_layer(network), lines.frequencies)).deltas


def other_modes(network: Network, lines: Ansatz) -> tuple[Floats, Floats]:
    """The frequencies of the modes that are not running, and their loop gains, largest first."""
    return _modes_beyond(_slopes(network, lines).mean(axis=0) @ first_layer(network), lines.base, 0.5)


def _modes_beyond(loop: Floats, running: Floats, bins: float) -> tuple[Floats, Floats]:
    frequencies, gains = in_phase(loop, len(running) + 2)
    apart = np.abs(frequencies[:, None] - running).min(axis=1) * len(loop) > bins
    return frequencies[apart], gains[apart]


def disturbances(network: Network, lines: Ansatz) -> Disturbances:
    """The Lyapunov exponents along a torus as solved, which see what the loop gains of its main lines cannot.

    Harmonics may carry a growing disturbance, or lock the frequency to a fraction, which leaves no zero exponent.
    """
    fields = response(first_layer(network), lines.frequencies) * lines.coefficients
    aligning, steps = _ALIGNING * network.lags, _FOLLOWED * network.lags
    waves = np.exp(2j * np.pi * np.outer(np.arange(min(_PIECE, aligning + steps)), lines.frequencies))

    def pieces() -> Iterator[Piece]:
        for first in range(0, aligning + steps, _PIECE):
            turned = fields * np.exp(2j * np.pi * first * lines.frequencies)
            rows = (waves[: aligning + steps - first] @ turned.T).real
            yield Piece(rows, np.zeros((len(rows), 1), dtype=bool))

    phases = int(np.count_nonzero(~is_real_mode(lines.base)))
    count = min(phases + 3, network.lags)  # a growing pair, and one to spare
    rates = exponents_along(network, pieces(), count, aligning, steps).exponents * network.lags
    neutral, others = np.split(rates[np.argsort(np.abs(rates))], [phases])
    error, fastest = np.abs(neutral).max(), others.max(initial=-np.inf)
    return Disturbances(bool(fastest > _ZERO_RATE + 3 * error), bool(error < _ZERO_RATE and fastest < _DECAYING_RATE))


def is_stable(network: Network, lines: Ansatz) -> bool:
    if lines.periodic and len(lines.waves) == 2:
        return decays(alternating_loop(*(_slopes(network, lines) @ first_layer(network))))
    both_signs = np.unique(np.round(np.concatenate([lines.base, -lines.base]) % 1, 12))
    band = np.diff(both_signs, append=both_signs[0] + 1).min() * network.lags / 2
    # A lone line's sidebands pair up at any offset, so for it the determinant holds over the whole gap.
    band = band if len(lines.base) == 1 else min(band, _BAND)
    deltas = _slopes(network, lines)
    loop = deltas.mean(axis=0) @ first_layer(network)
    # The real modes can lie on the very edge of the band, where the determinant's winding misses them.
    real_gains = response(loop, np.setdiff1d([0.0, 0.5], lines.base)).real
    if (real_gains > 1).any() or (_modes_beyond(loop, lines.base, band)[1] > 1).any():
        return False
    return not _sidebands_grow(network, lines, deltas, band)


def _sidebands_grow(network: Network, lines: Ansatz, deltas: Floats, band: float) -> bool:
    """Whether a disturbance of the running lines' amplitudes and phases grows.

    It puts sidebands on every line, which the network mixes through the varying slopes of its units. The loop is
    unstable if its characteristic determinant winds round zero as the sidebands' offset sweeps the band.
    """
    count = len(lines.base)
    frequencies, coefficients = lines.frequencies[:count], lines.coefficients[:count]
    mirrored = ~is_real_mode(frequencies)
    waves = np.hstack([lines.waves[:, :count], lines.waves[:, :count][:, mirrored].conj()])
    signed = np.concatenate([frequencies, -frequencies[mirrored]])
    mixing = np.array([(waves.conj().T * delta) @ waves for delta in deltas.T]) / len(waves)
    lag = np.arange(1, network.lags + 1)
    delays: Complexes = np.exp(-2j * np.pi * np.outer(signed, lag))
    carried = (first_layer(network)[:, None, :] * delays).reshape(-1, network.lags)

    def loop(responses: Complexes) -> Complexes:
        return np.asarray(np.einsum("upq,uqo->opq", mixing, responses.reshape(len(mixing), len(signed), -1)))

    # On a torus a shift of phase is neutral. The contour passes just beside that root, by more than its error.
    margin = 1e-6
    if not lines.periodic:
        turns = np.diag(coefficients / np.abs(coefficients))[:, mirrored]
        shifts = np.vstack([turns, -turns[mirrored].conj()])
        margin = float(np.clip(2 * np.abs(loop(carried.sum(axis=1))[0] @ shifts - shifts).max(), 1e-6, 0.01))
    # The determinant at opposite offsets is conjugate, so half the band suffices.
    close = np.append(0.0, np.geomspace(margin / 8, 0.8 / _PER_BIN, 30)) - 1j * margin
    damped = np.pad(carried * np.exp(-2 * np.pi * margin * lag / network.lags), ((0, 0), (1, 0)))
    further = scipy.fft.fft(damped, _PER_BIN * network.lags)[:, 1 : 1 + int(band * _PER_BIN)]
    matrices = np.eye(len(signed)) - loop(np.hstack([response(carried, close / network.lags), further]))
    phases = np.unwrap(np.angle(np.linalg.det(matrices)))
    closing = np.angle(np.linalg.eigvals(matrices[-1])).sum()
    return bool(abs(phases[-1] - phases[0] - closing) > np.pi / 2)
