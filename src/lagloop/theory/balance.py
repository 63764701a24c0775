"""Harmonic balance: the self-consistent equations for a stationary state, and Newton's method for them.

A state is a set of spectral lines of the output. Filtered by the first layer they give the fields; from those the
network computes an output; and that output must contain the same lines. The average that extracts a line runs
either over independent angles (a torus) or over the N steps of a period.
"""

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lagloop.dynamics.fundamentals import combinations
from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers
from lagloop.support.threads import checkpoint
from lagloop.theory.linear import first_layer
from lagloop.theory.response import Complexes, is_real_mode, response, response_slope

_MOST_HARMONICS = 20
_FAINTEST_FEEDBACK = 3e-4  # of the fields; a weaker line moves no amplitude by a share that matters


@dataclass(frozen=True)
class Ansatz:
    """The output holds ``Re(coefficients * exp(2 pi i frequencies t))``, with ``frequencies = orders @ base``.

    On a torus the first lines are the base frequencies themselves, which may include the constant and the
    alternating mode. `waves` holds each line's phase factor at the points of the average.
    """

    base: Floats
    orders: Integers
    coefficients: Complexes
    waves: Complexes
    periodic: bool = False

    @property
    def frequencies(self) -> Floats:
        return self.orders @ self.base

    @property
    def projection(self) -> Floats:
        """The factor that turns a sum over the points into a line's coefficient."""
        return np.where(is_real_mode(self.frequencies), 1.0, 2.0) / len(self.waves)


class Pass(NamedTuple):
    """One pass of the lines through the network."""

    outputs: Floats
    deltas: Floats
    coefficients: Complexes


@functools.cache
def _lattice(dimension: int, points: int) -> Integers:
    """Wavenumbers with no low resonance modulo `points`, whose orbit stands in for the torus (a lattice rule)."""
    if dimension == 1:
        return np.ones(1, dtype=np.int64)
    # Odd wavenumbers have no resonances of odd order. The score sums all others, weighted as a sharp tanh would.
    candidates = 2 * np.random.default_rng(0).integers(points // 2, size=(24, dimension)) + 1
    kernel = 0.51 / (1.49 - 1.4 * np.cos(2 * np.pi * np.arange(points) / points))
    steps = np.arange(points // 2)
    scores = [kernel[np.outer(candidate, steps) % points].prod(axis=0).sum() for candidate in candidates]
    return np.asarray(candidates[np.argmin(scores)])


@functools.lru_cache(maxsize=16)
def _turn(points: int) -> Complexes:
    return np.exp(2j * np.pi * np.arange(points) / points)


def waves_of(wavenumbers: Integers, points: int, steps: int) -> Complexes:
    return _turn(points)[np.outer(np.arange(steps), wavenumbers) % points]


def _torus_rule(base: Floats, *, fine: bool) -> tuple[Integers, int]:
    """The wavenumbers that stand in for the base frequencies, and the number of points in a turn."""
    real = is_real_mode(base)
    dimension = int(np.count_nonzero(~real))
    points = min(128 * 4**dimension, 4096) * (16 if fine else 1)
    wavenumbers = np.zeros(len(base), dtype=np.int64)
    wavenumbers[~real] = _lattice(dimension, points)
    # A real mode has a sign in place of an angle. The network is odd, so the first can keep its sign throughout.
    wavenumbers[np.flatnonzero(real)[1:]] = points // 2
    return wavenumbers, points


def torus_lines(base: Floats, coefficients: Complexes, *, fine: bool = False, orders: Integers | None = None) -> Ansatz:
    wavenumbers, points = _torus_rule(base, fine=fine)
    orders = np.eye(len(base), dtype=np.int64) if orders is None else orders
    # Without a real mode, every line and the output have changed sign half a turn on, so half the points suffice.
    steps = points if is_real_mode(base).any() else points // 2
    return Ansatz(base, orders, coefficients, waves_of(orders @ wavenumbers, points, steps))


def run_pass(network: Network, lines: Ansatz, responses: Complexes) -> Pass:
    fields = lines.waves.view(float) @ np.ascontiguousarray((responses * lines.coefficients).conj()).view(float).T
    outputs, _, deltas = evaluate_fields(network, fields, values=False)
    return Pass(outputs, deltas[0], (outputs @ lines.waves.view(float)).view(complex).conj() * lines.projection)


def _derivatives(lines: Ansatz, deltas: Floats, responses: Complexes) -> tuple[Complexes, Complexes]:
    """How the lines that come out change with the real and the imaginary part of each that goes in."""
    moved = (deltas @ np.ascontiguousarray(responses).view(float)).view(complex) * lines.waves
    sums = np.ascontiguousarray(moved.view(float).T @ lines.waves.view(float)).view(complex).conj().T
    sums = sums * lines.projection[:, None]
    return sums[:, ::2], -sums[:, 1::2]


def _stacked(values: Complexes) -> Floats:
    return np.concatenate([values.real, values.imag])


def solve_torus(network: Network, lines: Ansatz, tolerance: float = 1e-7) -> Ansatz | None:
    """Solve for the base lines' amplitudes and frequencies, and any other lines' coefficients. None if a mode dies."""
    weights, count, lags = first_layer(network), len(lines.base), network.lags
    smallest = 2e-3 * np.abs(lines.coefficients[:count])
    # A real mode's frequency is fixed, and its imaginary part vanishes by itself.
    real = np.flatnonzero(is_real_mode(lines.base))
    unknowns = np.delete(np.arange(2 * len(lines.orders)), count + real)
    equations = np.delete(np.arange(2 * len(lines.orders)), len(lines.orders) + real)
    for _ in range(30):
        checkpoint()
        responses, given = response(weights, lines.frequencies), lines.coefficients
        found = run_pass(network, lines, responses)
        errors = found.coefficients - given
        amplitudes = given[:count].real
        if (
            np.abs(errors[:count] / amplitudes).max() < tolerance
            and np.abs(errors).max() < tolerance * amplitudes.max()
        ):
            return lines
        by_real, by_imaginary = _derivatives(lines, found.deltas, responses)
        by_real, by_imaginary = by_real - np.eye(len(given)), by_imaginary - 1j * np.eye(len(given))
        # Dividing a base line's equation by its amplitude removes the solution in which it is zero.
        by_real[range(count), range(count)] -= errors[:count] / amplitudes
        by_frequency = _derivatives(lines, found.deltas, response_slope(weights, lines.frequencies) * given)[0]
        jacobian = np.hstack(
            [
                by_real[:, :count] * amplitudes,
                by_frequency @ lines.orders / lags,
                by_real[:, count:],
                by_imaginary[:, count:],
            ]
        )
        step = np.zeros(2 * len(given))
        try:
            step[unknowns] = np.linalg.solve(_stacked(jacobian)[equations][:, unknowns], -_stacked(errors)[equations])
        except np.linalg.LinAlgError:
            return None
        growth, shift, others = step[:count], step[count : 2 * count], step[2 * count :].reshape(2, -1)
        # Near an onset the equations are linear in the squared amplitude.
        amplitudes = amplitudes * np.sqrt(np.clip(1 + 2 * growth, 0.05, 2.5))
        if not (amplitudes > smallest).all():
            return None
        coefficients = np.concatenate([amplitudes, given[count:] + others[0] + 1j * others[1]], dtype=complex)
        lines = replace(lines, base=lines.base + np.clip(shift, -0.2, 0.2) / lags, coefficients=coefficients)
    return None


def _harmonic_orders(base: Floats) -> Integers:
    """The combinations of the base frequencies that an odd network puts out, each line once."""
    count, real = len(base), is_real_mode(base)
    orders = combinations(count, {1: 41, 2: 7}.get(count, 5 if count <= 4 else 3))
    turning = orders[:, ~real]
    leading = turning[np.arange(len(orders)), (turning != 0).argmax(axis=1)]
    once = (leading > 0) & np.isin(orders[:, real], (0, 1)).all(axis=1)
    return np.asarray(orders[once & (orders.sum(axis=1) % 2 == 1) & (np.abs(orders).sum(axis=1) > 1)])


def with_harmonics(network: Network, lines: Ansatz) -> tuple[Ansatz, float]:
    """Add to a fine torus the lines that feed back most, and return the share of the fields that the rest would add."""
    weights, orders = first_layer(network), _harmonic_orders(lines.base)
    orders = orders[~(orders[:, None] == lines.orders).all(axis=2).any(axis=1)]
    responses = response(weights, lines.frequencies)
    outputs = run_pass(network, lines, responses).outputs
    wavenumbers, points = _torus_rule(lines.base, fine=True)
    turn = outputs if len(outputs) == points else np.concatenate([outputs, -outputs])
    coefficients = np.fft.fft(turn)[orders @ wavenumbers % points] * 2 / points
    feedback = np.linalg.norm(response(weights, orders @ lines.base), axis=0) * np.abs(coefficients)
    feedback /= np.linalg.norm(responses * lines.coefficients)
    ranked = np.argsort(-feedback)
    room = _MOST_HARMONICS + len(lines.base) - len(lines.orders)
    kept, left = np.split(ranked, [min(room, int(np.count_nonzero(feedback > _FAINTEST_FEEDBACK)))])
    if len(kept):
        both = np.append(lines.coefficients, coefficients[kept])
        lines = torus_lines(lines.base, both, fine=True, orders=np.vstack([lines.orders, orders[kept]]))
    return lines, float(np.linalg.norm(feedback[left]))


def solve_periodic(network: Network, lines: Ansatz) -> Ansatz | None:
    """Solve for the coefficients of a periodic orbit, phases included.

    Resonances hold the phases with very unequal and often tiny forces. Each eigendirection therefore takes its
    Newton step, but always the way that the network itself would drift, which leads to the stable phases.
    """
    responses, count = response(first_layer(network), lines.frequencies), len(lines.orders)
    has_phase = ~is_real_mode(lines.frequencies)
    for iteration in range(60):
        checkpoint()
        given = lines.coefficients
        found = run_pass(network, lines, responses)
        size, directions = np.abs(given), np.exp(1j * np.angle(given))
        errors = (found.coefficients - given) / directions
        if np.abs(errors).max() < (1e-10 if iteration < 25 else 1e-8 if iteration < 59 else 1e-5) * size.max():
            return lines
        by_real, by_imaginary = _derivatives(lines, found.deltas, responses)
        outwards = by_real * directions.real + by_imaginary * directions.imag
        sideways = (by_imaginary * directions.real - by_real * directions.imag) * has_phase
        jacobian = _stacked(np.hstack([outwards, sideways]) / directions[:, None]) - np.eye(2 * count)
        running = size > 0.02 * size.max()
        turning = count + np.flatnonzero(running)
        jacobian[turning, turning] -= errors.real[running] / size[running]  # the frame turns with the phase
        rates, modes = np.linalg.eig(jacobian)
        damping = np.abs(errors).max() / (0.1 * size.max())  # keeps any turn below about 0.1 radian
        step = (
            modes @ (np.linalg.lstsq(modes, _stacked(errors))[0] / (np.abs(rates.real) + damping - 1j * rates.imag))
        ).real
        step = step[:count] + 1j * step[count:]
        polar = (size + step.real) * np.exp(1j * step.imag / np.where(running, size, 1.0))
        lines = replace(lines, coefficients=np.where(running, polar, size + step) * directions)
    return None
