"""Naming the motion that a network settles into."""

from dataclasses import field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.cycles import cycle, generates_bits
from lagloop.dynamics.exponents import Lyapunov, lyapunov
from lagloop.dynamics.fundamentals import torus_of
from lagloop.dynamics.generation import Run, generate, one_window
from lagloop.dynamics.lines import Lines, find_lines, taper
from lagloop.network.network import Network, as_network
from lagloop.support.checks import Floats, Seed, whole_number
from lagloop.support.errors import DivergenceError, InputError
from lagloop.support.records import Record

_MOST_FIELDS = 20_000_000  # values recorded at once
STILL = 1e-9  # motion smaller than this share of the orbit's size is none
_UNIT_LINES = 0.05  # lines below this share of a unit's strongest are crosstalk from other units
_UNIT_BINS = 64  # a unit's record is long enough to put this many bins between the output's closest lines
_FEWEST_EXPONENTS = 4  # they cost the same as one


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
    pieces
        How many separate tori a quasiperiodic orbit visits in turn. Its lines are combinations of the `frequencies`,
        plus multiples of ``1 / pieces``.
    lyapunov
        The exponents that were measured last. None if the orbit repeats, diverges or is made of bits.
    note
        For chaos, how long it was seen; it may yet end. For "unknown", what stood in the way of a verdict.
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
    pieces: int = 1
    note: str | None = None


class _Signs(NamedTuple):
    """What one stage's exponents say. A verdict needs two stages that say the same."""

    chaotic: bool
    neutral: int = 0  # how many are zero
    growing: bool = False  # the largest is above zero, though not clearly


def attractor(
    network: Network,
    *,
    start: ArrayLike | None = None,
    budget: int | None = None,
    watch: int = 0,
    count: int = _FEWEST_EXPONENTS,
    rng: Seed = 0,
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
    watch
        The fewest steps to run before answering "chaotic", since chaos can be a long transient.
    count
        The fewest exponents to measure, where the verdict needs any.

    Examples
    --------
    >>> found = attractor(Network([1.5, -1.2]))
    >>> found.regime, found.dimension
    ('quasiperiodic', 1)
    """
    lags = undriven(network).lags
    watch, count = whole_number(watch, "watch"), max(whole_number(count, "count", 1), _FEWEST_EXPONENTS)
    budget = max(30_000 * lags, 4_000_000, 4 * watch) if budget is None else whole_number(budget, "budget", 200)
    if watch > budget // 2:
        raise InputError(f"watch must be at most half the budget of {budget:,} steps, as the run doubles in length.")
    window = one_window(start, network.window, rng)
    try:
        if generates_bits(network):
            return _bit_attractor(network, window, budget)
        return _settle(network, window, budget, watch, count)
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
        note = f"The bits did not repeat within {budget:,} steps."
        return Attractor("unknown", None, None, np.empty(0), steps=budget, note=note)
    run = generate(network, 2 * found.period, start=found.window, fields=True)
    return _described(run, _cycle_motion(run.series, found.period), (found.transient or 0) + found.period)


def _settle(network: Network, window: Floats, budget: int, watch: int, count: int) -> Attractor:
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
            return _described(run, _cycle_motion(run.series, 1), done)
        if period := _period(run.series, lags):
            return _described(run, _cycle_motion(run.series, period), done)
        steady = _is_steady(run.series)
        # Phases that lock to the window's period can take millions of steps to do so.
        if last or (steady and _defect(run.series, 2 * lags) > 0.02):
            steps = min(stage, max(2_000 * lags, 200_000))
            # A first look is never the verdict, so its exponents are not kept.
            wanted = _FEWEST_EXPONENTS if earlier is None and not last else count
            exponents = _enough_exponents(network, window, steps, wanted)
            signs = _signs(exponents, steps)
            if steady and earlier is not None and (found := _irregular(run, exponents, signs, earlier, done, watch)):
                return found
            earlier = signs
        if last:
            unknown = _described(run, Motion("unknown", None, None, np.empty(0)), done)
            return replace(unknown, lyapunov=exponents, note=f"After {done:,} steps {_doubt(signs, steady=steady)}.")
        stage *= 2


def _doubt(signs: _Signs, *, steady: bool) -> str:
    if not steady:
        return "the motion was still growing or dying away"
    if signs.chaotic or signs.growing:
        return "the largest exponent was positive, but not clearly so twice running"
    if signs.neutral == 0:
        return "all exponents were negative, but the orbit had not yet repeated"
    return f"the spectral lines did not show a steady torus of dimension {signs.neutral}, as the exponents suggest"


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


def _enough_exponents(network: Network, window: Floats, steps: int, count: int) -> Lyapunov:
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


def _irregular(run: Run, found: Lyapunov, signs: _Signs, earlier: _Signs, done: int, watch: int) -> Attractor | None:
    """Chaos or a torus, if either is sure after `done` steps."""
    if signs.chaotic and earlier.chaotic and done >= watch:
        chaos = _described(run, Motion("chaotic", found.kaplan_yorke, None, np.empty(0)), done)
        note = f"Chaos was seen up to step {done:,}, and may yet end; a larger `watch` follows it for longer."
        return replace(chaos, lyapunov=found, note=note)
    if signs.neutral == 0 or signs.neutral != earlier.neutral or signs.growing:
        return None
    lines = find_lines(run.series, 15)
    torus = torus_of(lines.frequencies, lines.errors)
    dimension = len(torus.frequencies)
    if not dimension or not all(_is_sharp(lines, frequency, len(run.series)) for frequency in torus.frequencies):
        return None
    # A locked phase may be held too weakly to tell from neutral, and a linear oscillation has a neutral amplitude too.
    most_neutral = np.inf if lines.explained > 1 - 1e-12 else torus.generators
    if not dimension <= signs.neutral <= most_neutral:
        return None
    gap = np.diff(np.sort(lines.frequencies), prepend=0.0).min()
    enough = int(_UNIT_BINS / max(gap, 1 / len(run.series))) + 2**14
    motion = Motion("quasiperiodic", dimension, None, torus.frequencies)
    return replace(_described(run, motion, done, enough), lyapunov=found, pieces=torus.pieces)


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
    torus = torus_of(lines.frequencies[strong], lines.errors[strong])
    if not len(torus.frequencies):
        return _cycle_motion(signal, torus.pieces)
    own = torus.frequencies[: len(whole.frequencies)]
    return Motion(whole.regime, len(own), None, own)


def _described(run: Run, motion: Motion, steps: int, unit_steps: int | None = None) -> Attractor:
    """The units' motions are taken from the first `unit_steps` of the run."""
    assert run.fields is not None
    signals = np.ascontiguousarray(run.fields[:unit_steps].T)
    largest = float(np.ptp(signals, axis=1).max())
    units = tuple(_unit_motion(signal, largest, motion) for signal in signals)
    amplitudes = field_amplitudes(run.fields, motion.period)
    return Attractor(**vars(motion), units=units, amplitudes=amplitudes, steps=steps, window=run.window)


def field_amplitudes(fields: Floats, period: int | None = None) -> Floats:
    """``sqrt(2 mean(h^2))`` of each column."""
    return np.sqrt(2 * settled_mean(fields**2, period))


def settled_mean(values: Floats, period: int | None = None) -> Floats:
    """The time average over one period, or else under a taper, which converges fast on a torus."""
    if period:
        return np.asarray(values[-period:].mean(axis=0))
    weights = taper((np.arange(len(values)) + 0.5) / len(values) - 0.5)
    return np.asarray(np.einsum("t,t...->...", weights / weights.sum(), values))
