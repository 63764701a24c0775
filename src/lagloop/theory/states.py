"""The stationary states of a network."""

import itertools
from collections.abc import Iterator
from dataclasses import field, replace

import numpy as np
from numpy.typing import ArrayLike

from lagloop.network.activation import is_odd
from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network, as_network
from lagloop.support.checks import Floats, Integers, finite_array, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.threads import serial_blas
from lagloop.theory.balance import (
    Lines,
    first_layer,
    solve_periodic,
    solve_torus,
    torus_lines,
    waves_of,
    with_harmonics,
)
from lagloop.theory.linear import linear_loop
from lagloop.theory.response import Complexes, components, in_phase, is_real_mode, response
from lagloop.theory.stability import is_stable, other_modes

MOST_MODES = 8
_PHASE_STARTS = 4
_CLOSE_RIVAL = 0.8  # loop gain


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
        "exact" for the resting state and for periodic orbits solved at finite N; "approximate" for averages over a
        torus, whose amplitudes are good to about 2%; "rough" where the neglected lines or modes may matter more.
    """

    frequencies: Floats
    amplitudes: Floats
    phases: Floats = field(repr=False)
    stable: bool
    status: str
    _network: Network = field(repr=False)
    _lines: tuple[Floats, Complexes] = field(repr=False)

    def waveform(self, t: ArrayLike) -> Floats:
        """The output at times `t` (eqs. 12, 17, 20, 27, 37, with phases)."""
        times = finite_array(t, "t")
        frequencies, coefficients = self._lines
        fields = (np.exp(2j * np.pi * np.outer(times, frequencies)) @ coefficients.T).real
        return evaluate_fields(self._network, fields, deltas=False, values=False).outputs.reshape(times.shape)


def solve(network: Network, *, resonances: bool = True, modes: int = 3) -> list[State]:
    """All stationary states that can be found, stable ones first, for any depth and odd activations.

    Every combination of the modes in the weights is solved by harmonic balance, with the exact frequency response
    of the first layer. This covers eqs. 12-38 of Ein-Dor and Kanter with one method.

    Parameters
    ----------
    resonances
        Also account for combinations of the modes that feed back. For whole wavenumbers without phases this solves
        the finite-N equation with its phases, which is exact. False gives the paper's plain torus averages.
    modes
        For weights with a dense spectrum, such as random ones, how many of the leading modes to use.

    Raises
    ------
    InputError
        For biases, a skip path, activations that are not smooth and odd, or more than eight running modes.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> state = solve(Network([fourier_weights(100, [17]), [[1]]], gains=0.16))[0]
    >>> state.frequencies, state.amplitudes.round(4), state.stable
    (array([0.17]), array([[1.0946]]), True)
    """
    check_solvable(network)
    wavenumbers, _ = components(network.weights[0])
    dense = len(wavenumbers) > max(MOST_MODES, network.lags // 4)
    with serial_blas:
        starts = _mode_frequencies(network, None if dense else wavenumbers, whole_number(modes, "modes", 1, MOST_MODES))
        tori = _torus_solutions(network, starts[~is_real_mode(starts)])
        states = [_resting_state(network)]
        for frequency in starts[is_real_mode(starts)]:
            seed = _single_amplitudes(network, frequency)[-1:].astype(complex)
            states += _periodic_states(network, np.array([round(2 * frequency)]), 2, [seed, -seed][: len(seed) * 2])
        for lines in tori:
            states += _states_of(network, lines, resonances, None if dense else wavenumbers, len(tori) < 16)
    distinct: list[State] = []
    for state in sorted(states, key=lambda state: (not state.stable, -len(state.frequencies))):
        if not any(_same(state, other) for other in distinct):
            distinct.append(state)
    return distinct


def check_solvable(network: Network) -> None:
    if as_network(network).skip is not None:
        raise InputError("Stationary states are not solved for networks with a skip path.")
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


def _resting_state(network: Network) -> State:
    nothing = np.zeros((len(network.weights[0]), 0))
    stable = not (in_phase(linear_loop(network), 1)[1] > 1).any()
    return State(np.zeros(0), nothing, nothing, stable, "exact", network, (np.zeros(0), nothing.astype(complex)))


def _mode_frequencies(network: Network, wavenumbers: Integers | None, leading: int) -> Floats:
    loop = linear_loop(network)
    if wavenumbers is None:
        return in_phase(loop, leading)[0]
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
    grows = (outputs @ waves.conj()).real * (2 - real) / len(waves) > amplitudes
    return np.asarray(amplitudes[1:][grows[:-1] != grows[1:]][:3])


def _torus_solutions(network: Network, starts: Floats) -> list[Lines]:
    def solved(base: ArrayLike, amplitudes: ArrayLike) -> list[Lines]:
        lines = solve_torus(network, torus_lines(np.array(base), np.array(amplitudes, dtype=complex)))
        return [] if lines is None else [lines]

    alone = [
        [lines for size in _single_amplitudes(network, start) for lines in solved([start], [size])] for start in starts
    ]
    seeds = [found[0] for found in alone if found]
    if len(seeds) > MOST_MODES:
        raise InputError(f"{len(seeds)} modes can run at this gain, and the solver handles at most {MOST_MODES}.")
    solutions = [lines for found in alone for lines in found]
    for count in range(2, len(seeds) + 1):
        for group in itertools.combinations(seeds, count):
            base, sizes = np.array([(lines.base[0], lines.coefficients[0].real) for lines in group]).T
            for shares in [[0.7, 0.7], [0.95, 0.3], [0.3, 0.95]] if len(seeds) == 2 else [[count**-0.25] * count]:
                solutions += solved(base, sizes * shares)
    keys = [
        (*np.round(lines.base * network.lags, 2), *np.round(np.log(lines.coefficients.real), 3)) for lines in solutions
    ]
    apart = [np.diff(np.sort(lines.base), prepend=0.0).min() * network.lags > 0.05 for lines in solutions]
    return list({key: lines for key, lines, keep in zip(keys, solutions, apart) if keep}.values())


def _states_of(
    network: Network, lines: Lines, resonances: bool, wavenumbers: Integers | None, few: bool
) -> Iterator[State]:
    """The states that a coarse torus solution refines to. Among many solutions only the stable ones are refined."""
    if few:
        lines = _refined(network, lines)
    stable = is_stable(network, lines)
    bins = lines.base * network.lags
    whole = wavenumbers is not None and np.allclose(bins, np.round(bins), rtol=0, atol=1e-3)
    if resonances and whole and wavenumbers is not None and (stable or few):
        random, running = np.random.default_rng(0), np.searchsorted(wavenumbers, np.round(bins))
        sizes = np.full(len(wavenumbers), 1e-3 * lines.coefficients.real.max())
        sizes[running] = lines.coefficients.real
        phases = random.uniform(0, 2 * np.pi, (_PHASE_STARTS if stable else 1, len(sizes)))
        seeds = sizes * np.exp(1j * phases * ~is_real_mode(wavenumbers / network.lags))
        periodic = [
            state for state in _periodic_states(network, wavenumbers, network.lags, list(seeds)) if state.stable
        ]
        yield from periodic
        if stable and periodic:
            return
    neglected = 0.0
    if stable or few:
        lines = lines if few else _refined(network, lines)
        if resonances:
            extended, neglected = with_harmonics(network, lines)
            refined = solve_torus(network, extended)
            lines, neglected = (lines, 1.0) if refined is None else (refined, neglected)
    # With a dense spectrum, the sidebands that couple a mode to others, running or nearly so, are not small.
    coupled = wavenumbers is None and (len(lines.base) > 1 or (other_modes(network, lines)[1] > _CLOSE_RIVAL).any())
    rough = neglected > 0.02 or coupled
    yield _state(network, lines, np.arange(len(lines.base)), stable, "rough" if rough else "approximate")


def _refined(network: Network, lines: Lines) -> Lines:
    fine = torus_lines(lines.base, lines.coefficients, fine=True)
    return solve_torus(network, fine, 1e-12) or fine


def _periodic_states(network: Network, wavenumbers: Integers, period: int, seeds: list[Complexes]) -> Iterator[State]:
    waves = waves_of(wavenumbers, period)
    template = Lines(wavenumbers / period, np.eye(len(wavenumbers), dtype=np.int64), np.zeros(0, complex), waves, True)
    for seed in seeds:
        if (lines := solve_periodic(network, replace(template, coefficients=seed))) is not None:
            sizes = np.abs(lines.coefficients)
            yield _state(network, lines, np.flatnonzero(sizes > 1e-6 * sizes.max()), is_stable(network, lines), "exact")


def _state(network: Network, lines: Lines, running: Integers, stable: bool, status: str) -> State:
    fields = response(first_layer(network), lines.frequencies) * lines.coefficients
    running = running[np.argsort(lines.frequencies[running])]
    amplitudes, phases = np.abs(fields[:, running]), np.angle(fields[:, running])
    return State(lines.frequencies[running], amplitudes, phases, stable, status, network, (lines.frequencies, fields))
