"""Whether a series repeats itself, and after how many steps."""

import numpy as np

from lagloop.support.checks import Floats

STILL = 1e-9  # motion smaller than this share of the orbit's size is none
REPEATS = 3  # a record must hold a period more than this many times

_LOOSE = 1e-5  # of the range; a torus all but never returns so closely by chance after a period that divides 2N
_FIRST_COMPARED = 8  # latest values; they rule out nearly every period unless the series is flat there
_MOST_TRIED = 50  # periods, each of which costs a pass over the record
_STEADY = 0.2  # the halves of a record of chaos or of slow beats can differ in spread by this share
_STEADY_CYCLE = 1e-4  # the halves of a cycle differ by more only if it is still growing or dying away


def defect(series: Floats, period: int) -> float:
    """How far the series is from repeating, as a share of its range."""
    return float(_changes(series, period).max() / np.ptp(series)) if period < len(series) else 1.0


def _changes(series: Floats, period: int) -> Floats:
    return np.abs(series[period:] - series[:-period])


def is_steady(series: Floats, tolerance: float = _STEADY, period: int = 1) -> bool:
    """Whether both halves have the same spread."""
    half = len(series) // (2 * period) * period
    return bool(abs(series[:half].std() - series[-half:].std()) <= tolerance * series.std())


def shortest_period(series: Floats, lags: int) -> int | None:
    """A period that divides twice the `lags` may be off by more, since such phases lock extremely slowly.

    The periods are sifted by comparing a few steps with their past. Where a survivor fails, the step at which it
    fails worst sifts the rest, so a flat stretch costs no more tries than a curved one.
    """
    longest, close = len(series) // REPEATS, _LOOSE * np.ptp(series)
    periods = np.arange(1, longest)
    compared = [*range(len(series) - _FIRST_COMPARED, len(series))]
    for _ in range(_MOST_TRIED):
        for step in compared:
            periods = periods[np.abs(series[step - periods] - series[step]) <= close]
        if not len(periods):
            break
        period = int(periods[0])
        tolerance = STILL if 2 * lags % period else _LOOSE
        if defect(series, period) <= tolerance and is_steady(series, _STEADY_CYCLE, period):
            return period
        worst = longest + int(_changes(series[longest:], period).argmax())
        compared = [worst, worst + period]
        periods = periods[1:]
    return None


def common_period(frequencies: Floats, longest: int) -> int | None:
    """The fewest steps, up to `longest`, after which every frequency has made a whole number of turns."""
    periods = np.arange(1, longest + 1)
    for frequency in frequencies:
        turns = periods * frequency
        periods = periods[np.abs(turns - np.round(turns)) <= STILL]
    return int(periods[0]) if len(periods) else None
