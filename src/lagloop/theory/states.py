"""The stationary states of a network."""

import itertools
from collections.abc import Iterator
from dataclasses import field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lagloop.network.activation import is_odd
from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network, as_plain_network
from lagloop.support.checks import Floats, Integers, finite_array, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.threads import serial_blas
from lagloop.theory.balance import (
    Ansatz,
    solve_periodic,
    solve_torus,
    torus_lines,
    waves_of,
    with_harmonics,
)
from lagloop.theory.equilibria import FixedPoint, fixed_points
from lagloop.theory.linear import first_layer, linear_loop
from lagloop.theory.linearisation import field_rates
from lagloop.theory.response import (
    MOST_MODES,
    Complexes,
    components,
    in_phase,
    is_dense,
    is_real_mode,
    most_wavenumbers,
    response,
)
from lagloop.theory.stability import disturbances, is_stable, other_modes

_PHASE_STARTS = 4
_MOST_REFINED = 15  # among more torus solutions than this, only the stable ones are refined
_CLOSE_RIVAL = 0.8  # loop gain
_ACCURACY = 0.02  # of an approximate state's amplitudes
_STRONG_HARMONICS = 0.1  # of the fields; weaker ones leave a few wavenumbers' stability to their main lines
_SAME_MODE = 0.5  # bins


class State(Record):
    """A self-consistent stationary state: unit i's field is ``sum_k amplitudes[i, k] cos(2 pi f_k t + phases[i, k])``.

    Attributes
    ----------
    frequencies
        The running modes f_k, in cycles per step, lowest first. The resting state has none.
    amplitudes, phases
        First-layer units by frequencies.
    stable
        Whether small disturbances die out.
    status
        "exact" for fixed points and for periodic orbits solved at finite N; "approximate" for averages over a
        torus, whose amplitudes are good to about 2%; "rough" where neglected lines or modes, or a locking
        frequency, may matter more. A rough state may not exist, or not be as stable as it says.
    """

    frequencies: Floats
    amplitudes: Floats
    phases: Floats = field(repr=False)
    stable: bool
    status: str
    _network: Network = field(repr=False)
    _lines: tuple[Floats, Complexes] = field(repr=False)

    @property
    def unit_amplitudes(self) -> Floats:
        """Each field's ``sqrt(2 mean(h^2))`` over all its lines, harmonics included, as in `Attractor.amplitudes`."""
        frequencies, coefficients = self._lines
        # A constant or alternating mode has twice the mean square of a cosine as high.
        return np.asarray(np.sqrt(np.abs(coefficients) ** 2 @ np.where(is_real_mode(frequencies), 2.0, 1.0)))

    def waveform(self, t: ArrayLike) -> Floats:
        """The output at times `t` (eqs. 12, 17, 20, 27, 37, with phases)."""
        times = finite_array(t, "t")
        frequencies, coefficients = self._lines
        fields = (np.exp(2j * np.pi * np.outer(times, frequencies)) @ coefficients.T).real
        return evaluate_fields(self._network, fields, deltas=False, values=False).outputs.reshape(times.shape)


class States(list[State]):
    """A list of states. Its `note` says why stable ones may be missing, or is None if there is no sign of that."""

    note: str | None = None

    def __repr__(self) -> str:
        return super().__repr__() + (f"  # {self.note}" if self.note else "")


class _Spectrum(NamedTuple):
    """The wavenumbers in the first layer. If they are `dense`, the modes lie between them rather than at them."""

    wavenumbers: Integers
    dense: bool


class _Mode(NamedTuple):
    """A mode that can run alone, with its amplitude in the output."""

    frequency: float
    size: float


def solve(network: Network, *, resonances: bool = True, modes: int = 3) -> States:
    """All stationary states that can be found, stable ones first, for any depth and odd activations.

    Every combination of the modes in the weights is solved by harmonic balance, with the exact frequency response
    of the first layer. This covers eqs. 12-38 of Ein-Dor and Kanter with one method. All fixed points are listed.
    The list's `note` says when others may be missing.

    Parameters
    ----------
    resonances
        Also account for combinations of the modes that feed back. For whole wavenumbers without phases this solves
        the finite-N equation with its phases, which is exact. False gives the paper's plain torus averages.
    modes
        For weights with a dense spectrum, such as random ones, how many of the leading modes to use. A window of
        up to 15 lags has so few that all are used.

    Raises
    ------
    InputError
        For biases, a skip path, bounds, activations that are not smooth and odd, or more than eight running modes.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> state = solve(Network([fourier_weights(100, [17]), [[1]]], gains=0.16))[0]
    >>> state.frequencies, state.amplitudes.round(4), state.stable
    (array([0.17]), array([[1.0946]]), True)
    """
    check_solvable(network)
    spectrum = _spectrum(network)
    with serial_blas:
        starts = _mode_frequencies(network, spectrum, whole_number(modes, "modes", 1, MOST_MODES))
        points = fixed_points(network)
        offsets = [_Mode(0.0, point.value) for point in points if point.value > 0]
        alternations = [_Mode(0.5, size) for size in _single_amplitudes(network, 0.5)]
        states = [*_real_states(network, offsets, alternations)]
        real = [mode for mode in offsets[:1] + alternations[:1] if mode.frequency in starts]
        tori = _torus_solutions(network, starts[~is_real_mode(starts)], real)
        for lines in tori:
            states += _states_of(network, lines, spectrum, resonances=resonances, thorough=len(tori) <= _MOST_REFINED)
    states += [_mirrored(state) for state in states if 0.0 in state.frequencies]
    states = [_constant_state(network, point) for point in points[::-1]] + states
    distinct = States()
    for state in sorted(states, key=lambda state: (not state.stable, -len(state.frequencies))):
        if not any(_same(state, other) for other in distinct):
            distinct.append(state)
    distinct.note = _omissions(network, starts, distinct)
    return distinct


def _omissions(network: Network, starts: Floats, states: list[State]) -> str | None:
    frequencies, gains = in_phase(linear_loop(network), len(starts) + MOST_MODES)
    distances = np.abs(frequencies[:, None] - np.append(starts, [0.0, 0.5])).min(axis=1) * network.lags
    if ((gains > 1) & (distances > _SAME_MODE)).any():
        reason = "more modes are above their onset than were tried"
    elif not any(state.stable and state.status != "rough" for state in states):
        reason = "no state is surely stable"
    else:
        return None
    return f"The list may be incomplete, since {reason}; `attractors` finds what the network reaches."


def check_solvable(network: Network) -> None:
    if as_plain_network(network, "The theory").skip is not None or network.bounds is not None:
        raise InputError("Stationary states are not solved for networks with a skip path or bounds.")
    linear_loop(network)
    if not all(map(is_odd, network.activation)):
        raise InputError("Stationary states are solved only for odd activations, with f(-x) = -f(x).")


def _same(one: State, other: State) -> bool:
    if one.amplitudes.shape != other.amplitudes.shape:
        return False
    offsets = [state.amplitudes * np.cos(state.phases) * (state.frequencies == 0) for state in (one, other)]
    alike = np.allclose(one.amplitudes, other.amplitudes, rtol=0, atol=3e-4 * one.amplitudes.max(initial=0.0))
    return (
        alike
        and np.allclose(one.frequencies, other.frequencies, rtol=0, atol=1e-6)
        and np.allclose(offsets[0], offsets[1], rtol=0.1)
    )


def _constant_state(network: Network, point: FixedPoint) -> State:
    frequencies = np.zeros(int(point.value != 0))
    fields = np.outer(field_rates(network), np.full(len(frequencies), point.value)).astype(complex)
    # Exactly at its onset, rest is still held by the units' saturation.
    stable = point.stable is not False
    return State(frequencies, np.abs(fields), np.angle(fields), stable, "exact", network, (frequencies, fields))


def _mirrored(state: State) -> State:
    """An odd network also runs any state upside down. Only with an offset is that more than a shift in time."""
    frequencies, fields = state._lines
    return replace(state, phases=np.angle(-np.exp(1j * state.phases)), _lines=(frequencies, -fields))


def _spectrum(network: Network) -> _Spectrum:
    wavenumbers, _ = components(network.weights[0])
    return _Spectrum(wavenumbers, is_dense(len(wavenumbers), network.lags))


def _mode_frequencies(network: Network, spectrum: _Spectrum, leading: int) -> Floats:
    loop, wavenumbers = linear_loop(network), spectrum.wavenumbers
    if spectrum.dense:
        return in_phase(loop, MOST_MODES if network.lags < 2 * MOST_MODES else leading)[0]
    phases = np.angle(response(loop, wavenumbers / network.lags)) / np.pi
    phases[np.abs(phases) < 1e-9] = 0.0
    return np.asarray((wavenumbers + phases)[np.abs(phases) < 0.99] / network.lags)


def _single_amplitudes(network: Network, frequency: float) -> Floats:
    """Output amplitudes near which one mode alone reproduces itself."""
    responses = response(first_layer(network), np.array([frequency]))[:, 0]
    real = is_real_mode(np.array(frequency))
    waves = np.ones(1) if real else np.exp(1j * np.pi * np.arange(64) / 64)
    amplitudes = np.geomspace(1e-4, 1e3, 120) / (np.abs(responses).max() or 1.0)
    fields = np.multiply.outer(np.outer(amplitudes, waves).ravel(), responses).real
    outputs = evaluate_fields(network, fields, deltas=False, values=False).outputs.reshape(len(amplitudes), -1)
    projection = 1.0 if real else 2 / len(waves)
    grows = (outputs @ waves.conj()).real * projection > amplitudes
    return np.asarray(amplitudes[1:][grows[:-1] != grows[1:]][:3])


def _groups(modes: list[_Mode]) -> Iterator[tuple[Floats, Floats]]:
    """The frequencies of two or more modes at a time, with guesses at their amplitudes when they run together."""
    for count in range(2, len(modes) + 1):
        for group in itertools.combinations(modes, count):
            base, sizes = np.array(group).T
            for shares in [[0.7, 0.7], [0.95, 0.3], [0.3, 0.95]] if len(modes) == 2 else [[count**-0.25] * count]:
                yield base, sizes * shares


def _real_states(network: Network, offsets: list[_Mode], alternations: list[_Mode]) -> Iterator[State]:
    """Orbits of period 2, about zero or an offset."""
    alone = [(np.array([mode.frequency]), np.array([mode.size])) for mode in alternations]
    for base, sizes in [*alone, *_groups(offsets[:1] + alternations[:1])]:
        found = _periodic_states(network, np.round(2 * base).astype(np.int64), 2, [sizes.astype(complex)])
        yield from (state for state in found if 0.5 in state.frequencies)


def _torus_solutions(network: Network, starts: Floats, real: list[_Mode]) -> list[Ansatz]:
    """Coarse solutions in which at least one mode oscillates, with or without the `real` modes."""

    def solved(base: ArrayLike, amplitudes: ArrayLike) -> list[Ansatz]:
        lines = solve_torus(network, torus_lines(np.array(base), np.array(amplitudes, dtype=complex)))
        oscillating = ~is_real_mode(np.array(base))
        return [lines] if lines is not None and _are_apart(lines.base[oscillating], network.lags) else []

    alone = [
        [lines for size in _single_amplitudes(network, start) for lines in solved([start], [size])] for start in starts
    ]
    modes = [_Mode(found[0].base[0], found[0].coefficients[0].real) for found in alone if found]
    if len(modes) > MOST_MODES:
        raise InputError(f"{len(modes)} modes can run at this gain, and the solver handles at most {MOST_MODES}.")
    solutions = [lines for found in alone for lines in found]
    for base, sizes in _groups(modes + real):
        if not is_real_mode(base).all():
            solutions += solved(base, sizes)
    keys = [
        (*np.round(lines.base * network.lags, 2), *np.round(np.log(lines.coefficients.real), 3)) for lines in solutions
    ]
    return list(dict(zip(keys, solutions)).values())


def _are_apart(frequencies: Floats, lags: int) -> bool:
    """Whether Newton's method has kept the oscillating modes clear of each other, and of the real ones."""
    return bool(np.diff(np.sort(frequencies), prepend=0.0, append=0.5).min() * lags > 0.05)


def _states_of(
    network: Network, lines: Ansatz, spectrum: _Spectrum, *, resonances: bool, thorough: bool
) -> list[State]:
    """The states that a coarse torus solution refines to. An unstable one is refined only if `thorough`."""
    if thorough:
        lines = _refined(network, lines)
    stable = is_stable(network, lines)
    if not thorough:
        if not stable:
            return [_torus_state(network, lines, spectrum, stable=False, harmonics=False)]
        lines = _refined(network, lines)
    locked = []
    if resonances and len(spectrum.wavenumbers) <= most_wavenumbers(network.lags):
        locked = _locked_states(network, lines, spectrum.wavenumbers, _PHASE_STARTS if stable else 1)
    if stable and locked:
        return locked
    return [*locked, _torus_state(network, lines, spectrum, stable=stable, harmonics=resonances)]


def _locked_states(network: Network, lines: Ansatz, wavenumbers: Integers, starts: int) -> list[State]:
    """The stable orbits of period N near a torus whose modes all lie on the weights' wavenumbers."""
    bins = lines.base * network.lags
    if not np.allclose(bins, np.round(bins), rtol=0, atol=1e-3) or not np.isin(np.round(bins), wavenumbers).all():
        return []
    sizes = np.full(len(wavenumbers), 1e-3 * lines.coefficients.real.max())
    sizes[np.searchsorted(wavenumbers, np.round(bins))] = lines.coefficients.real
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (starts, len(sizes)))
    phases[:, is_real_mode(wavenumbers / network.lags)] = 0.0
    found = _periodic_states(network, wavenumbers, network.lags, list(sizes * np.exp(1j * phases)))
    return [state for state in found if state.stable]


def _torus_state(network: Network, lines: Ansatz, spectrum: _Spectrum, *, stable: bool, harmonics: bool) -> State:
    rough = False
    if harmonics:
        lines, neglected = _solved_with_harmonics(network, lines)
        rough = neglected > _ACCURACY
    # With a dense spectrum, the sidebands that couple a mode to others, running or nearly so, are not small.
    if spectrum.dense and (len(lines.base) > 1 or (other_modes(network, lines)[1] > _CLOSE_RIVAL).any()):
        rough = True
    if harmonics and stable and not rough and (spectrum.dense or _harmonic_share(network, lines) > _STRONG_HARMONICS):
        found = disturbances(network, lines)
        stable, rough = not found.grows, not (found.grows or found.confirm)
    return _state(network, lines, np.arange(len(lines.base)), stable, "rough" if rough else "approximate")


def _solved_with_harmonics(network: Network, lines: Ansatz) -> tuple[Ansatz, float]:
    """Also the share of the fields that is still neglected. Strong harmonics raise others, which are added in turn."""
    while True:
        extended, neglected = with_harmonics(network, lines)
        if len(extended.orders) == len(lines.orders):
            return lines, neglected
        if (refined := solve_torus(network, extended)) is None:
            return lines, np.inf
        lines = refined


def _harmonic_share(network: Network, lines: Ansatz) -> float:
    fields = response(first_layer(network), lines.frequencies) * lines.coefficients
    return float(np.linalg.norm(fields[:, len(lines.base) :]) / np.linalg.norm(fields))


def _refined(network: Network, lines: Ansatz) -> Ansatz:
    fine = torus_lines(lines.base, lines.coefficients, fine=True)
    return solve_torus(network, fine, 1e-12) or fine


def _periodic_states(network: Network, wavenumbers: Integers, period: int, seeds: list[Complexes]) -> Iterator[State]:
    waves, orders = waves_of(wavenumbers, period, period), np.eye(len(wavenumbers), dtype=np.int64)
    for seed in seeds:
        lines = solve_periodic(network, Ansatz(wavenumbers / period, orders, seed, waves, periodic=True))
        if lines is not None:
            sizes = np.abs(lines.coefficients)
            yield _state(network, lines, np.flatnonzero(sizes > 1e-6 * sizes.max()), is_stable(network, lines), "exact")


def _state(network: Network, lines: Ansatz, running: Integers, stable: bool, status: str) -> State:
    fields = response(first_layer(network), lines.frequencies) * lines.coefficients
    running = running[np.argsort(lines.frequencies[running])]
    amplitudes, phases = np.abs(fields[:, running]), np.angle(fields[:, running])
    return State(lines.frequencies[running], amplitudes, phases, stable, status, network, (lines.frequencies, fields))
