"""The distinct attractors that many starts reach."""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from lagloop.dynamics.attractors import Attractor, attractor, settled_mean, signal_of, undriven
from lagloop.dynamics.exponents import lyapunov
from lagloop.dynamics.generation import generate, start_windows
from lagloop.dynamics.periods import STILL
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Seed, whole_number
from lagloop.support.threads import map_threads

_REGULAR, _CHAOTIC = 0.002, 0.1  # of an orbit's size: how well its averages are known
_MOST_AVERAGED = 2**19  # steps
_SHORT_LAGS = 8
# A cycle that repeats to 1e-5 and attracts at this rate per period is within `_REGULAR` of its limit.
_ISOLATING_RATE = 0.005
_RATE_PERIODS = 2_000  # these measure the rate to about 0.001


class _Orbit(NamedTuple):
    """`averages` do not depend on the phase along the attractor, and start with its size. `cycle` is one period."""

    found: Attractor
    averages: Floats
    cycle: Floats | None


def attractors(
    network: Network, *, starts: int | ArrayLike = 32, budget: int | None = None, rng: Seed = 0
) -> list[Attractor]:
    """The distinct attractors that many starts reach, most often reached first, each with its `share`.

    Two cycles count as one attractor if one is the other shifted in time. Other orbits do if their moments and
    autocorrelations agree: to 0.2% if regular, to 10% if chaotic. So do cycles whose phases are free to drift.

    Parameters
    ----------
    starts
        How many random windows to start from, or the windows themselves, as rows.
    budget
        As for `attractor`, per start.

    Examples
    --------
    >>> [found.share for found in attractors(Network([1.5]), starts=[[0.5], [0.1], [0.9], [-0.5]])]
    [0.75, 0.25]
    """
    shape = undriven(network).window
    if np.isscalar(starts):
        windows = start_windows(None, shape, whole_number(starts, "starts", 1, 1_000_000), rng)
    else:
        windows = start_windows(starts, shape, 1, rng)

    def reach(window: Floats) -> _Orbit:
        return _orbit(network, attractor(network, start=window, budget=budget))

    @functools.cache
    def is_isolated(found: Attractor) -> bool:
        """Whether a cycle draws in all its neighbours, so that another waveform is another attractor."""
        period = min(found.period or 1, 2 * network.lags)
        steps = _RATE_PERIODS * period
        rate = lyapunov(network, count=1, steps=steps, transient=steps // 5, start=found.window).exponents[0]
        return bool(rate * period < -_ISOLATING_RATE)

    def same(one: _Orbit, other: _Orbit) -> bool:
        return _same_averages(one, other) and (_same_cycle(one, other) or not is_isolated(other.found))

    groups: list[list[_Orbit]] = []
    for orbit in map_threads(reach, windows):
        if (group := next((group for group in groups if same(orbit, group[0])), None)) is None:
            groups.append(group := [])
        group.append(orbit)
    return [replace(group[0].found, share=len(group) / len(windows)) for group in sorted(groups, key=len, reverse=True)]


def _orbit(network: Network, found: Attractor) -> _Orbit:
    if found.window is None or found.regime == "unknown":
        return _Orbit(found, np.zeros(1), None)
    # The slow waves of a long window differ only at long lags.
    lags = [*range(_SHORT_LAGS + 1), network.lags // 7, network.lags // 3]
    longest, steps = max(lags), found.period or min(found.steps, _MOST_AVERAGED)
    series = signal_of(generate(network, longest + steps, start=found.window).series)
    now = series[longest:]
    products = np.column_stack([now * series[longest - lag :][:steps] for lag in lags] + [now**3, now])
    *correlations, skew, mean = settled_mean(products, found.period)
    size = np.sqrt(correlations[0]) + STILL
    averages = np.array([size, mean, skew / size**2, *(np.array(correlations[1:]) / size)])
    return _Orbit(found, averages, now if found.period else None)


def _same_averages(one: _Orbit, other: _Orbit) -> bool:
    if (one.found.regime, one.found.period) != (other.found.regime, other.found.period):
        return False
    tolerance = _CHAOTIC if one.found.regime == "chaotic" else _REGULAR
    return bool(np.abs(one.averages - other.averages).max() <= tolerance * one.averages[0] + STILL)


def _same_cycle(one: _Orbit, other: _Orbit) -> bool:
    """Whether they agree at the best shift in time, as far as they are cycles at all."""
    if one.cycle is None or other.cycle is None:
        return True
    products = scipy.fft.irfft(scipy.fft.rfft(one.cycle) * scipy.fft.rfft(other.cycle).conj(), len(one.cycle))
    shifted = np.roll(other.cycle, products.argmax())
    return bool(np.abs(one.cycle - shifted).max() <= _REGULAR * one.averages[0] + STILL)
