"""Numbers that stand for a missing value, such as -999."""

import re

import numpy as np

from lagloop.support.checks import Floats

_CODE = re.compile(r"-?(9{2,}(\.9+)?|3276[78]|2147483648|9\.9\d*e\+[23]\d|1e\+[23]\d)|-9{2,}[08]|-8{3,}|65535")
_FEWEST_LEVELS = 10  # among fewer, a code cannot be told from one more level


def without_codes(values: Floats) -> Floats:
    """NaN in place of a customary code that lies far outside all other values."""
    for extreme in (np.fmin, np.fmax):
        while len(values) and _is_code(code := float(extreme.reduce(values)), values):
            values = np.where(values == code, np.nan, values)
    return values


def _looks_like_a_code(value: float) -> bool:
    return _CODE.fullmatch(f"{value:.10g}") is not None


def _is_code(code: float, values: Floats) -> bool:
    if not _looks_like_a_code(code):
        return False
    others = np.unique(values[np.isfinite(values) & (values != code)])
    if len(others) < _FEWEST_LEVELS:
        return False
    # A file may use a second code, which must not hide this one.
    others = others[int(_looks_like_a_code(others[0])) : len(others) - _looks_like_a_code(others[-1])]
    distance, spread = np.abs(others - code).min(), others[-1] - others[0]
    return bool(distance > spread * (0.2 if code < 0 <= others[0] else 1.0))
