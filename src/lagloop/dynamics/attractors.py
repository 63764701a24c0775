"""Naming the motion that a network settles into."""

from dataclasses import field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.cycles import cycle, generates_bits
from lagloop.dynamics.exponents import Lyapunov, lyapunov, with_dimension
from lagloop.dynamics.fundamentals import torus_of
from lagloop.dynamics.generation import Run, generate, one_window
from lagloop.dynamics.lines import Lines, find_lines, taper
from lagloop.dynamics.periods import REPEATS, STILL, common_period, defect, is_steady, shortest_period
from lagloop.network.network import Network, as_network
from lagloop.support.checks import Floats, Seed, whole_number
from lagloop.support.errors import DivergenceError, InputError
from lagloop.support.records import Record

_MOST_FIELDS = 20_000_000  # values recorded at once
_MOST_RECORDED = 2**19  # steps, unless the window is so long that these hold too few of them
_FEWEST_WINDOWS = 64  # in a record, so that neighbouring modes lie many bins apart
_LOCKING = 0.02  # an orbit this near to repeating after two windows may take millions of steps to lock to them
_FEWEST_EXPONENTS = 4  # they cost the same as one
# An exponent times the steps that it was measured over: the log of how far a disturbance grew.
_SURELY_NEUTRAL = 4  # a torus stretches and squeezes its neutral directions by this much
_SURELY_DECAYING = -10
_SURELY_GROWING = 20
_NEUTRAL_ERRORS, _CHAOTIC_ERRORS = 3, 4  # standard errors from zero; chaos is the bolder claim
_LINES = 15  # enough to show the eight fundamentals that can be counted, among their combinations
_ONLY_LINES = 1 - 1e-12  # of the variance; lines that explain this much have no harmonics, as in a linear network
_SPLIT_BINS, _SMEARED_BINS = 3, 0.05  # a steady line has no neighbour so near, and is placed better than this
_MAIN_LINES, _MAIN_SHARE = 8, 0.1  # a cycle's main lines: how many at most, and the least share of the strongest
_SILENT_UNIT = 1e-6  # of the widest unit's range
_UNIT_DEFECT = 1e-4  # a unit may repeat less closely than the output, since its own range may be far smaller
_LINES_PER_UNIT = 6
_UNIT_LINES = 0.05  # lines below this share of a unit's strongest are crosstalk from other units
_UNIT_BINS = 64  # a unit's record is long enough to put this many bins between the output's closest lines
_FEWEST_UNIT_STEPS = 2**14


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
    lags, done = network.lags, 0
    stage = min(max(400 * lags, 20_000), budget // 2)
    faded = min(np.abs(window).max(), 1.0) * STILL  # an orbit that dies away is judged against its start
    earlier: _Signs | None = None
    while True:
        record = min(stage // 2, _longest_record(network))
        run = _recorded(network, window, record, stage - record)
        window = run.window
        done += stage
        last = done + 2 * stage > budget
        size = max(np.abs(run.series).max(), faded) or 1.0
        run = replace(run, series=run.series / size)  # an orbit on its way to infinity would overflow its squares
        if np.ptp(run.series) <= STILL:
            return _described(run, _cycle_motion(run.series, 1), done)
        if period := shortest_period(run.series, lags):
            return _described(run, _cycle_motion(run.series, period), done)
        steady = is_steady(run.series)
        if last or (steady and defect(run.series, 2 * lags) > _LOCKING):
            steps = min(stage, max(2_000 * lags, 200_000))
            # A first look is never the verdict, so its exponents are not kept.
            wanted = _FEWEST_EXPONENTS if earlier is None and not last else count
            exponents = _enough_exponents(network, window, steps, wanted)
            signs = _signs(exponents, steps)
            if steady and earlier is not None:
                if signs.chaotic and earlier.chaotic and done >= watch:
                    return _chaos(run, with_dimension(network, exponents, window, steps), done)
                if torus := _torus(run, exponents, signs, earlier, done):
                    return _long_cycle(network, torus, budget) or torus
            earlier = signs
        if last:
            unknown = _described(run, Motion("unknown", None, None, np.empty(0)), done)
            exponents = with_dimension(network, exponents, window, steps)
            return replace(unknown, lyapunov=exponents, note=f"After {done:,} steps {_doubt(signs, steady=steady)}.")
        stage *= 2


def _longest_record(network: Network) -> int:
    return max(min(_MOST_RECORDED, _MOST_FIELDS // len(network.weights[0])), _FEWEST_WINDOWS * network.lags)


def _recorded(network: Network, window: Floats, steps: int, transient: int = 0) -> Run:
    run = generate(network, steps, start=window, transient=transient, fields=True)
    return replace(run, series=signal_of(run.series))


def _doubt(signs: _Signs, *, steady: bool) -> str:
    if not steady:
        return "the motion was still growing or dying away"
    if signs.chaotic or signs.growing:
        return "the largest exponent was positive, but not clearly so twice running"
    if signs.neutral == 0:
        return "all exponents were negative, but the orbit had not yet repeated"
    return f"the spectral lines did not show a steady torus of dimension {signs.neutral}, as the exponents suggest"


def _enough_exponents(network: Network, window: Floats, steps: int, count: int) -> Lyapunov:
    """Until they show chaos, or else take in every neutral one."""
    while True:
        found = lyapunov(network, count=count, steps=steps, transient=steps // 5, start=window)
        past_neutral = found.kaplan_yorke is not None and found.exponents[-1] < _SURELY_DECAYING / steps
        if past_neutral or _signs(found, steps).chaotic or count >= network.window.state:
            return found
        count *= 3


def _signs(found: Lyapunov, steps: int) -> _Signs:
    if found.exponents[0] > max(_SURELY_GROWING / steps, _CHAOTIC_ERRORS * found.errors[0]):
        return _Signs(chaotic=True)
    margins = np.clip(_NEUTRAL_ERRORS * found.errors, _SURELY_NEUTRAL / steps, _SURELY_GROWING / steps)
    neutral = int(np.count_nonzero(np.abs(found.exponents) <= margins))
    return _Signs(chaotic=False, neutral=neutral, growing=bool(found.exponents[0] > margins[0]))


def _chaos(run: Run, found: Lyapunov, done: int) -> Attractor:
    chaos = _described(run, Motion("chaotic", found.kaplan_yorke, None, np.empty(0)), done)
    note = f"Chaos was seen up to step {done:,}, and may yet end; a larger `watch` follows it for longer."
    return replace(chaos, lyapunov=found, note=note)


def _torus(run: Run, found: Lyapunov, signs: _Signs, earlier: _Signs, done: int) -> Attractor | None:
    """A torus, if the exponents of two stages and the spectral lines agree on one."""
    if signs.neutral == 0 or signs.neutral != earlier.neutral or signs.growing:
        return None
    lines = find_lines(run.series, _LINES)
    torus = torus_of(lines.frequencies, lines.errors)
    dimension = len(torus.frequencies)
    if not dimension or not all(_is_sharp(lines, frequency, len(run.series)) for frequency in torus.frequencies):
        return None
    # A locked phase may be held too weakly to tell from neutral, and a linear oscillation has a neutral amplitude too.
    most_neutral = np.inf if lines.explained > _ONLY_LINES else torus.generators
    if not dimension <= signs.neutral <= most_neutral:
        return None
    gap = np.diff(np.sort(lines.frequencies), prepend=0.0).min()
    enough = int(_UNIT_BINS / max(gap, 1 / len(run.series))) + _FEWEST_UNIT_STEPS
    motion = Motion("quasiperiodic", dimension, None, torus.frequencies)
    return replace(_described(run, motion, done, enough), lyapunov=found, pieces=torus.pieces)


def _is_sharp(lines: Lines, frequency: float, size: int) -> bool:
    """A mode that is still dying out or growing, too slowly for its exponents to tell, is a smeared or split line."""
    near = np.abs(lines.frequencies - frequency) * size < _SPLIT_BINS
    return bool(np.count_nonzero(near) <= 1 and (lines.errors[near] * size < _SMEARED_BINS).all())


def _long_cycle(network: Network, torus: Attractor, budget: int) -> Attractor | None:
    """The cycle that a seeming torus is, if its frequencies are fractions whose period the record was too short for."""
    assert torus.window is not None
    longest = min(_longest_record(network), budget - torus.steps) // (REPEATS + 1)
    expected = common_period(np.append(torus.frequencies, 1 / torus.pieces), longest)
    if expected is None:
        return None
    run = _recorded(network, torus.window, (REPEATS + 1) * expected)
    period = shortest_period(run.series / np.abs(run.series).max(), network.lags)
    if period is None:
        return None
    return _described(run, _cycle_motion(run.series, period), torus.steps + len(run.series))


def _cycle_motion(series: Floats, period: int) -> Motion:
    if period == 1:
        return Motion("constant", 0, 1, np.empty(0))
    heights = np.abs(np.fft.rfft(series[-period:]))[1:]
    main = min(_MAIN_LINES, np.count_nonzero(heights > _MAIN_SHARE * heights.max()))
    strongest = np.argsort(-heights, kind="stable")[:main]
    return Motion("periodic", 0, period, (strongest + 1) / period)


def _unit_motion(signal: Floats, largest: float, whole: Motion) -> Motion:
    if np.ptp(signal) <= _SILENT_UNIT * largest or whole.regime == "constant":
        return _cycle_motion(signal, 1)
    if whole.period:
        divisors = 1 + np.flatnonzero(whole.period % np.arange(1, whole.period + 1) == 0)
        periods = (period for period in divisors.tolist() if defect(signal, period) < _UNIT_DEFECT)
        return _cycle_motion(signal, next(periods, whole.period))
    if whole.regime != "quasiperiodic":
        return whole
    lines = find_lines(signal, _LINES_PER_UNIT)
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
    size = np.abs(fields).max() or 1.0  # the squares of an orbit on its way to infinity would overflow
    return np.asarray(size * np.sqrt(2 * settled_mean((fields / size) ** 2, period)))


def settled_mean(values: Floats, period: int | None = None) -> Floats:
    """The time average over one period, or else under a taper, which converges fast on a torus."""
    if period:
        return np.asarray(values[-period:].mean(axis=0))
    weights = taper((np.arange(len(values)) + 0.5) / len(values) - 0.5)
    return np.asarray(np.einsum("t,t...->...", weights / weights.sum(), values))
