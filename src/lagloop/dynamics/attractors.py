"""Naming the motion that a network settles into."""

from dataclasses import field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.cycles import cycle, generates_bits
from lagloop.dynamics.exponents import Lyapunov, lyapunov
from lagloop.dynamics.fundamentals import fundamentals_of
from lagloop.dynamics.generation import Run, generate, one_window
from lagloop.dynamics.lines import Lines, find_lines, taper
from lagloop.network.network import Network, as_network
from lagloop.support.checks import Floats, Seed, whole_number
from lagloop.support.errors import DivergenceError, InputError
from lagloop.support.records import Record

_MOST_FIELDS = 20_000_000  # values recorded at once
STILL = 1e-9  # motion smaller than this share of the orbit's size is none
_UNIT_LINES = 0.05  # lines below this share of a unit's strongest are crosstalk from other units


class Motion(Record):
    """The kind of motion of one signal.

    Attributes
    ----------
    regime
        "constant", "periodic", "quasiperiodic", "chaotic", "diverged" or "unknown".
    dimension
        0 if constant or periodic, k on a k-torus, the Kaplan-Yorke dimension if chaotic, and otherwise None.
    period
        In steps, if constant (1) or periodic.
    frequencies
        In cycles per step, strongest first: the fundamentals of a torus, or the main lines of a cycle.
    """

    regime: str
    dimension: float | None
    period: int | None
    frequencies: Floats


class Attractor(Motion):
    """The `Motion` of a network's output, and more.

    Attributes
    ----------
    units
        The `Motion` of each first-layer unit's field. Lines under 5% of a unit's strongest are ignored.
    amplitudes
        Each field's amplitude, ``sqrt(2 mean(h^2))``.
    lyapunov
        The exponents, if the verdict needed them.
    steps, window
        How many steps were run, and a window on the attractor.
    share
        The share of starts that reached it, from `attractors`.
    """

    units: tuple[Motion, ...] = field(default=(), repr=False)
    amplitudes: Floats | None = None
    lyapunov: Lyapunov | None = field(default=None, repr=False)
    steps: int = 0
    window: Floats | None = field(default=None, repr=False)
    share: float = 1.0


class _Signs(NamedTuple):
    """What one stage's exponents say. A verdict needs two stages that say the same."""

    chaotic: bool
    neutral: int = 0  # how many are zero
    growing: bool = False  # the largest is above zero, though not clearly


def attractor(
    network: Network, *, start: ArrayLike | None = None, budget: int | None = None, rng: Seed = 0
) -> Attractor:
    """Run a network until its kind of motion is sure.

    The run doubles in length until it repeats itself; or its largest exponent is clearly positive twice running;
    or its number of zero exponents agrees with its number of independent frequencies.

    Parameters
    ----------
    start, rng
        As for `generate`.
    budget
        The most steps to run before answering "unknown"; by default 30,000 windows, and at least 4,000,000.

    Examples
    --------
    >>> found = attractor(Network([1.5, -1.2]))
    >>> found.regime, found.dimension
    ('quasiperiodic', 1)
    """
    lags = undriven(network).lags
    budget = max(30_000 * lags, 4_000_000) if budget is None else whole_number(budget, "budget", 200)
    window = one_window(start, network.window, rng)
    try:
        return (_bit_attractor if generates_bits(network) else _settle)(network, window, budget)
    except DivergenceError:
        return Attractor("diverged", None, None, np.empty(0))


def undriven(network: Network) -> Network:
    if as_network(network).inputs:
        raise InputError("A driven network's motion depends on its inputs; give those to generate or lyapunov instead.")
    return network


def signal_of(series: Floats) -> Floats:
    """One signal for all channels. Their weights have no simple ratio, so no symmetry makes them cancel."""
    if series.ndim == 1:
        return series
    weights = np.log(np.arange(series.shape[1]) + np.pi)
    return np.asarray(series @ (weights / weights.sum()))


def _bit_attractor(network: Network, window: Floats, budget: int) -> Attractor:
    found = cycle(network, start=window, budget=budget)
    if found.period is None:
        return Attractor("unknown", None, None, np.empty(0), steps=budget)
    run = generate(network, 2 * found.period, start=found.window, fields=True)
    return _described(run, _cycle_motion(run.series, found.period), None, (found.transient or 0) + found.period)


def _settle(network: Network, window: Floats, budget: int) -> Attractor:
    lags, done, stage = network.lags, 0, min(max(400 * network.lags, 20_000), budget // 2)
    size = np.abs(window).max()
    earlier: _Signs | None = None
    while True:
        record = min(stage // 2, max(min(2**19, _MOST_FIELDS // len(network.weights[0])), 64 * lags))
        run = generate(network, record, start=window, transient=stage - record, fields=True)
        run = replace(run, series=signal_of(run.series))
        window, done = run.window, done + stage
        last = done + 2 * stage > budget
        if np.ptp(run.series) <= STILL * max(np.abs(run.series).max(), min(size, 1.0) * STILL):
            return _described(run, _cycle_motion(run.series, 1), None, done)
        if period := _period(run.series, lags):
            return _described(run, _cycle_motion(run.series, period), None, done)
        # Phases that lock to the window's period can take millions of steps to do so.
        if _is_steady(run.series) and (last or _defect(run.series, 2 * lags) > 0.02):
            steps = min(stage, max(2_000 * lags, 200_000))
            exponents = _enough_exponents(network, window, steps)
            signs = _signs(exponents, steps)
            if earlier is not None and (motion := _irregular_motion(run.series, exponents, signs, earlier)):
                return _described(run, motion, exponents, done)
            earlier = signs
        if last:
            return _described(run, Motion("unknown", None, None, np.empty(0)), None, done)
        stage *= 2


def _defect(series: Floats, period: int) -> float:
    """How far the series is from repeating, as a share of its range."""
    return float(np.abs(series[period:] - series[:-period]).max() / np.ptp(series)) if period < len(series) else 1.0


def _period(series: Floats, lags: int) -> int | None:
    """The shortest period. One that divides 2N may be off by 1e-5, which a torus all but never is by chance."""
    periods = np.arange(1, len(series) // 3)
    for back in range(1, 9):
        periods = periods[np.abs(series[-back - periods] - series[-back]) <= 1e-5 * np.ptp(series)]
    for period in periods[:50].tolist():
        if _defect(series, period) <= (STILL if 2 * lags % period else 1e-5) and _is_steady(series, 1e-4, period):
            return int(period)
    return None


def _is_steady(series: Floats, tolerance: float = 0.2, period: int = 1) -> bool:
    half = len(series) // (2 * period) * period
    return bool(abs(series[:half].std() - series[-half:].std()) <= tolerance * series.std())


def _enough_exponents(network: Network, window: Floats, steps: int) -> Lyapunov:
    count = 4
    while True:
        found = lyapunov(network, count=count, steps=steps, transient=steps // 5, start=window)
        if count >= network.window.state or (found.kaplan_yorke is not None and found.exponents[-1] < -10 / steps):
            return found
        count *= 3


def _signs(found: Lyapunov, steps: int) -> _Signs:
    if found.exponents[0] > max(20 / steps, 4 * found.errors[0]):
        return _Signs(chaotic=True)
    margins = np.maximum(4 / steps, np.minimum(3 * found.errors, 20 / steps))
    neutral = int(np.count_nonzero(np.abs(found.exponents) <= margins))
    return _Signs(chaotic=False, neutral=neutral, growing=bool(found.exponents[0] > margins[0]))


def _irregular_motion(series: Floats, found: Lyapunov, signs: _Signs, earlier: _Signs) -> Motion | None:
    """Chaos or a torus, if either is sure."""
    if signs.chaotic and earlier.chaotic:
        return Motion("chaotic", found.kaplan_yorke, None, np.empty(0))
    if signs.neutral == 0 or signs.neutral != earlier.neutral or signs.growing:
        return None
    lines = find_lines(series, 15)
    fundamentals = fundamentals_of(lines.frequencies, lines.errors)
    if not all(_is_sharp(lines, frequency, len(series)) for frequency in fundamentals):
        return None
    # A linear oscillation has a neutral amplitude as well as a neutral phase.
    linear = len(fundamentals) < signs.neutral and lines.explained > 1 - 1e-12
    if len(fundamentals) == signs.neutral or linear:
        return Motion("quasiperiodic", len(fundamentals), None, fundamentals)
    return None


def _is_sharp(lines: Lines, frequency: float, size: int) -> bool:
    """A mode that is still dying out or growing, too slowly for its exponents to tell, is a smeared or split line."""
    near = np.abs(lines.frequencies - frequency) * size < 3
    return bool(np.count_nonzero(near) <= 1 and (lines.errors[near] * size < 0.05).all())


def _cycle_motion(series: Floats, period: int) -> Motion:
    if period == 1:
        return Motion("constant", 0, 1, np.empty(0))
    heights = np.abs(np.fft.rfft(series[-period:]))[1:]
    strongest = np.argsort(-heights, kind="stable")[: min(8, np.count_nonzero(heights > 0.1 * heights.max()))]
    return Motion("periodic", 0, period, (strongest + 1) / period)


def _unit_motion(signal: Floats, largest: float, whole: Motion) -> Motion:
    if np.ptp(signal) <= 1e-6 * largest or whole.regime == "constant":
        return _cycle_motion(signal, 1)
    if whole.period:
        divisors = 1 + np.flatnonzero(whole.period % np.arange(1, whole.period + 1) == 0)
        return _cycle_motion(
            signal, next((int(d) for d in divisors.tolist() if _defect(signal, d) < 1e-4), whole.period)
        )
    if whole.regime != "quasiperiodic":
        return whole
    lines = find_lines(signal, 6)
    strong = np.abs(lines.coefficients) >= _UNIT_LINES * np.abs(lines.coefficients).max(initial=0.0)
    own = fundamentals_of(lines.frequencies[strong], lines.errors[strong])[: len(whole.frequencies)]
    return Motion(whole.regime, len(own), None, own)


def _described(run: Run, motion: Motion, exponents: Lyapunov | None, steps: int) -> Attractor:
    assert run.fields is not None
    largest = float(np.ptp(run.fields, axis=0).max())
    units = tuple(_unit_motion(signal, largest, motion) for signal in run.fields.T)
    amplitudes = field_amplitudes(run.fields, motion.period)
    return Attractor(
        **vars(motion), units=units, amplitudes=amplitudes, lyapunov=exponents, steps=steps, window=run.window
    )


def field_amplitudes(fields: Floats, period: int | None = None) -> Floats:
    """``sqrt(2 mean(h^2))`` of each column."""
    return np.sqrt(2 * settled_mean(fields**2, period))


def settled_mean(values: Floats, period: int | None = None) -> Floats:
    """The time average over one period, or else under a taper, which converges fast on a torus."""
    if period:
        return np.asarray(values[-period:].mean(axis=0))
    weights = taper((np.arange(len(values)) + 0.5) / len(values) - 0.5)
    return np.asarray(np.einsum("t,t...->...", weights / weights.sum(), values))
