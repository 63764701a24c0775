"""A network whose attractor is a given periodic waveform.

One harmonic of the waveform is its clock. The first layer reads the clock's complex amplitude z = x + iy, and is deaf
to the other harmonics. The circle of z is cut into a sector for each step of the period, and the second layer outputs
that step's value. The output contains the clock with the right phase, which is all that harmonic balance asks.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from lagloop.designing.target import check_scale
from lagloop.network.network import Network
from lagloop.support.checks import Floats, finite_array
from lagloop.support.errors import InputError
from lagloop.theory.response import Complexes

_LONGEST_PERIOD = 1_500  # each step of it takes a unit
_MOST_WORK = 40_000_000  # lags times units; a trial of more would take over a few seconds
_FIRST_LAYER_WORK = 250  # it costs as much as this many units
_FLAT = 1e-9  # a range below this share of the values is close to their rounding
# A clock's least RMS, as a share of the waveform's standard deviation. A weaker one is raised, which is an error.
_FAINTEST_CLOCK = 0.01
_REPEATS_WITHIN = 1e-4  # of the standard deviation; closer repeats count as the same
_FEWEST_PERIODS = 2  # in the window; with fewer, its taper would let the next harmonic through
_FEWEST_LAGS = 32
_SATURATION = 8.0  # a field in the middle of a sector; tanh is then within 3e-7 of a step
_GATE = 20.0  # a gate shuts within a small part of a sector: about 1 in this many


class Waveform(NamedTuple):
    """One period of `values`, in which harmonic number `clock` is strong enough to keep the time."""

    values: Floats
    clock: int

    @property
    def size(self) -> float:
        return float(self.values.std())

    def shortest_window(self) -> float:
        periods = max(_periods_needed(self.values, self.clock), _FEWEST_PERIODS)
        return max(periods * len(self.values), _FEWEST_LAGS)

    def longest_window(self) -> int:
        return _MOST_WORK // (_FIRST_LAYER_WORK + int(np.count_nonzero(np.diff(self._by_sector()))))

    def obstacle(self) -> str:
        return f"no harmonic of the waveform is strong enough to count its {len(self.values)} steps"

    def network(self, window: float) -> Network:
        period = len(self.values)
        lags = math.ceil(window / period) * period
        sector = 2 * np.pi / period
        by_sector = self._by_sector()
        jumps = by_sector[:-1] - by_sector[1:]
        borders = sector * (1 + np.flatnonzero(jumps))
        jumps = jumps[jumps != 0]

        back = np.arange(1, lags + 1)
        reading = np.sin(np.pi * (back - 0.5) / lags) ** 2 * np.exp(1j * sector * (self.clock * back % period))
        reading *= np.exp(0.5j * sector) / (reading @ self.values[-back % period])  # step 0 is amid the first sector
        first = np.array([reading.real, -reading.real, reading.imag, -reading.imag])

        # A unit is on from angle 0 to its border. That is a half-plane, which a gate on y narrows or widens.
        sines, cosines, gate = np.sin(borders), np.cos(borders), _GATE * period
        second = np.column_stack([sines, -sines, gate * (sines < 0) - cosines, cosines - gate * (sines > 0)])
        return Network(
            [first, second, jumps / 2],
            gains=[1.0, _SATURATION / math.sin(sector / 2), 1.0],
            biases=[None, None, by_sector[-1] + jumps.sum() / 2],
            activation=["relu", "tanh", "linear"],
        )

    def judge(self, lags: int) -> WaveformJudge:
        return WaveformJudge(self.values, 2 * lags)

    def _by_sector(self) -> Floats:
        """The values in the order of the clock's phase."""
        period = len(self.values)
        return self.values[np.argsort(np.arange(period) * self.clock % period)]


class WaveformJudge(NamedTuple):
    values: Floats
    steps: int

    def misfit(self, series: Floats) -> float:
        """The largest error at the best shift by whole steps, over the waveform's standard deviation."""
        periods = series.reshape(-1, len(self.values))
        products = scipy.fft.fft(periods[-1] - self.values.mean()) * scipy.fft.fft(self.values).conj()
        shift = int(scipy.fft.ifft(products).real.argmax())
        return float(np.abs(periods - np.roll(self.values, shift)).max() / self.values.std())


def as_waveform(given: ArrayLike) -> Waveform:
    """The shortest period of the values, with the clock that needs the shortest window."""
    values = finite_array(given, "waveform")
    if values.ndim != 1 or len(values) < 2:
        raise InputError(f"waveform must be one row of at least 2 values, but has shape {values.shape}.")
    if np.ptp(values) <= _FLAT * np.abs(values).max():
        raise InputError("The waveform is constant, or so nearly that its shape is lost in rounding.")
    check_scale(values, "The waveform's largest size")
    values = _shortest_period(values)
    period = len(values)
    if period > _LONGEST_PERIOD:
        raise InputError(f"The waveform's period is {period:,} steps, and the limit is {_LONGEST_PERIOD:,}.")
    # Only a harmonic that shares no factor with the period has a different phase at each step.
    clocks = [clock for clock in range(1, period // 2 + 1) if math.gcd(clock, period) == 1]
    choices = [Waveform(_with_clock(values, clock), clock) for clock in clocks]
    return min(choices, key=Waveform.shortest_window)


def _shortest_period(values: Floats) -> Floats:
    folds = (values.reshape(-1, period) for period in range(2, len(values) + 1) if len(values) % period == 0)
    return np.array(next(fold[0] for fold in folds if np.abs(fold - fold[0]).max() <= _REPEATS_WITHIN * values.std()))


def _turning(period: int, clock: int) -> Complexes:
    return np.exp(2j * np.pi * (clock * np.arange(period) % period) / period)


def _with_clock(values: Floats, clock: int) -> Floats:
    turning = _turning(len(values), clock)
    found = np.mean((values - values.mean()) * turning.conj())
    lacking = _FAINTEST_CLOCK * values.std() / math.sqrt(2) - abs(found)
    return values if lacking <= 0 else values + 2 * lacking * (np.exp(1j * np.angle(found)) * turning).real


def _periods_needed(values: Floats, clock: int) -> float:
    """When z slips by a sector, the other harmonics jump and leak into it. The window must dilute that to a sector."""
    period = len(values)
    slipped = np.roll(values, -pow(clock, -1, period))
    change = (slipped - values) * _turning(period, clock).conj()
    leak = np.cumsum(change - change.mean())
    return float(np.abs(leak - leak.mean()).max() / abs(change.sum()))
