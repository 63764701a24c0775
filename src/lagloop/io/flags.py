"""Flags, notes and units that follow a number in its cell."""

import re
from typing import NamedTuple

import numpy as np

from lagloop.support.checks import Floats
from lagloop.support.errors import InputError

# Straight after a digit, O, I and small letters are more likely slips of the hand than flags.
_MARKED = re.compile(r"(.*?[\d.])(\s*[*\u2020\u2021]+|[A-HJ-NP-Z]{1,2}|[km]|\s*[(\[#\u00b0].*|\s+[^\W\d].*)")
_REJECTING = re.compile(r"[NX]|.*\b(bad|invalid|missing|null|error|fault|faulty|rejected)\b.*", re.IGNORECASE)
_MULTIPLES = {"k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "B": 1e9, "bn": 1e9, "million": 1e6, "billion": 1e9}


class Marked(NamedTuple):
    number: str
    mark: str


def split_mark(cell: str) -> Marked:
    found = _MARKED.fullmatch(cell.strip())
    return Marked(found[1], found[2].strip(" ()[]#")) if found else Marked(cell, "")


def without_rejected(values: Floats, marks: np.ndarray, name: str, missing: str | None) -> Floats:
    """NaN where a flag rejects the value, or is the `missing` one. Other flags, such as "provisional", keep it."""
    kinds = [mark for mark in np.unique(marks[np.isfinite(values)]).tolist() if mark]
    is_plain = np.isfinite(values) & (marks == "")
    if len(kinds) == 1 and not is_plain.any():  # a unit
        return values
    units = [mark for mark in kinds if len(mark) > 1 or not mark.isupper()]
    if (not is_plain.any() and units) or any(_is_multiple(values, marks, mark) for mark in kinds):
        shown = " and ".join(map(repr, kinds[:2]))
        raise InputError(
            f"Some values of {name!r} end in {shown}, which may change their unit; write them in one unit."
        )
    rejecting = [mark for mark in kinds if mark == missing or _REJECTING.fullmatch(mark)]
    return np.where(np.isin(marks, rejecting), np.nan, values)


def _is_multiple(values: Floats, marks: np.ndarray, mark: str) -> bool:
    """Whether values with this mark would be more like the others if it meant thousands or the like."""
    own, others = (np.abs(values[np.isfinite(values) & (is_own == (marks == mark))]) for is_own in (True, False))
    return mark in _MULTIPLES and bool(np.median(others) > 30 * np.median(own))
