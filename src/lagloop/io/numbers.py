"""Reading a column of text as numbers, in the one way that fits all of it."""

import contextlib
import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from lagloop.io.flags import Marked, split_mark, without_rejected
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError

_MISSING_WORDS = "#div/0! #value! #num! #ref! #null! na n/a n.a. #n/a #na nan -nan null none nil missing \\n <na> nat"
_MISSING_SIGNS = "- -- --- ---- * ** *** **** ***** : \u2013 \u2014 . .. ... ?"
_MISSING = frozenset(["", *_MISSING_WORDS.split(), *_MISSING_SIGNS.split()])
_CURRENCY = "$\u20ac\u00a3\u00a5%"
_TIDY = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\u2019": "'", "\u00a0": " ", "\u202f": " ", "\u2009": " "}
    | dict.fromkeys(_CURRENCY)
)


def _pattern(decimal: str) -> re.Pattern[str]:
    group, mark = "[ '_" + {".": ",", ",": "."}[decimal] + "]", re.escape(decimal)
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+)"
    return re.compile(rf"[-+]?(?:(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE)


_PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}


def _tidy(cell: str) -> str:
    cell = unicodedata.normalize("NFKC", cell).translate(_TIDY).strip().lstrip("'")
    if cell.startswith("(") and cell.endswith(")"):  # accountants' negatives
        return "-" + cell[1:-1].strip()
    return "-" + cell[:-1] if cell.endswith("-") and cell[:-1].replace(",", "").replace(".", "").isdigit() else cell


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_tidy(cell)) for pattern in _PATTERNS.values())


def parse_numbers(
    cells: Any, lines: Any, name: str, decimal: str | None, usual: str | None, missing: str | None
) -> Floats:
    """`decimal` is the mark that the user chose, and `usual` the one that settles a column which reads both ways."""
    if (decimal or usual) == ".":
        with contextlib.suppress(ValueError):
            values = np.array([cell or "nan" for cell in cells], dtype=float)
            if not np.isinf(values).any():
                return values
    # Measured values repeat a great deal, so each distinct text is read once.
    codes, distinct = pd.factorize(np.array(cells, dtype=object))
    marked = [Marked(cell, "") if is_missing(cell) or is_number(cell) else split_mark(cell) for cell in distinct]
    texts = {code: _tidy(one.number) for code, one in enumerate(marked) if not is_missing(one.number)}
    misfits = {
        mark: [code for code, text in texts.items() if not _PATTERNS[mark].fullmatch(text)] for mark in decimal or ".,"
    }
    fitting = [mark for mark, wrong in misfits.items() if not wrong]
    if not fitting:
        at = min((np.flatnonzero(np.isin(codes, wrong)) for wrong in misfits.values()), key=len)[0]
        raise InputError(
            f"Line {lines[at]} has {cells[at].strip()!r} in the column {name!r}, where a number was expected; "
            "if it marks a gap, name it with missing (--missing)."
        )
    dotted = next((text for text in texts.values() if "." in text or "," in text), None)
    if len(fitting) == 2 and dotted and usual is None:
        raise InputError(
            f"In the column {name!r}, {dotted!r} could have a decimal mark or a thousands "
            "separator; name the decimal mark with decimal (--decimal)."
        )
    mark = usual if usual in fitting else fitting[0]
    plain = str.maketrans(dict.fromkeys(" '_.,") | {mark: "."})
    values = np.full(len(distinct), np.nan)
    values[list(texts)] = np.array([text.translate(plain) for text in texts.values()], dtype=float)
    marks = np.array([one.mark for one in marked])
    values = without_rejected(values[codes], marks[codes], name, missing) if any(marks) else values[codes]
    return _finite(values, lines, name)


def _finite(values: Floats, lines: Any, name: str) -> Floats:
    if np.isinf(values).any():
        raise InputError(f"Line {lines[int(np.isinf(values).argmax())]} has an infinite value in the column {name!r}.")
    return values
