"""Numbers that stand for a missing value, such as -999."""

import re

import numpy as np

from lagloop.support.checks import Floats

_SURE = re.compile(r"(-9{2,}|9{4,})(\.9+)?|-9{2,}[08]|-8{3,}|-3276[78]|-?(2147483648|9\.9\d*e\+[23]\d|1e\+[23]\d)")
_DOUBTFUL = re.compile(r"9{2,3}(\.9+)?|32767|65535")  # also percentages, prices and the ends of scales
_LEAP = 2.5  # times the mean step
_FEWEST_LEVELS = 10  # among fewer, only a very distant code can be told from one more level


def without_codes(values: Floats) -> Floats:
    """NaN in place of a customary code that lies far outside all other values."""
    for extreme in (np.fmin, np.fmax):
        while len(values) and _stands_apart(code := float(extreme.reduce(values)), values, _SURE):
            values = np.where(values == code, np.nan, values)
    return values


def doubtful_code(values: Floats) -> float | None:
    """A value that may as well be a code as a measurement."""
    largest = float(np.fmax.reduce(values, initial=-np.inf))
    if _stands_apart(largest, values, _DOUBTFUL):
        return largest
    return -1.0 if _is_lone_negative(values[np.isfinite(values)]) else None


def _is_lone_negative(values: Floats) -> bool:
    """Whether -1 is the only negative value, and is reached by leaps rather than by the series' own steps."""
    is_code = values == -1
    if (
        not is_code.any()
        or values[values < 0].max() > -1
        or values.min() < -1
        or len(np.unique(values)) < _FEWEST_LEVELS
    ):
        return False
    steps, crosses = np.abs(np.diff(values)), is_code[1:] != is_code[:-1]
    usual = steps[~is_code[1:] & ~is_code[:-1]]
    return bool(len(usual) and np.median(steps[crosses]) > _LEAP * usual.mean())


def _is_spelled(value: float, *patterns: re.Pattern[str]) -> bool:
    """Seven digits recognise a code that has been through float32."""
    return any(pattern.fullmatch(f"{value:.{digits}g}") for pattern in patterns for digits in (7, 10))


def _stands_apart(code: float, values: Floats, pattern: re.Pattern[str]) -> bool:
    if not _is_spelled(code, pattern):
        return False
    others = np.unique(values[np.isfinite(values) & (values != code)])
    # A file may use a second code, which must not hide this one.
    if len(others) > 1 and _is_spelled(others[0], _SURE):
        others = others[1:]
    if len(others) > 1 and _is_spelled(others[-1], _SURE, _DOUBTFUL):
        others = others[:-1]
    if len(others) < 2:
        return False
    distance, spread = np.abs(others - code).min(), others[-1] - others[0]
    if code < 0 <= others[0]:  # the only negative value
        return bool(code < -500 or distance > 0.2 * spread)
    return bool(distance > spread * (1 if len(others) >= _FEWEST_LEVELS else 100))
