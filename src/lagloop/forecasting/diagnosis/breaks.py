"""Whether a record holds two kinds of motion, as when a circuit is switched off. No one verdict then fits it."""

import numpy as np

from lagloop.support.checks import Floats

_BLOCKS, _FEWEST_IN_BLOCK = 20, 10
_FEWEST_BLOCKS, _PASSING = 2, 2  # on each side of a break, and between them
_APART = 5.0  # the calmest block of one part over the roughest of the other; bursts of volatility come and go


def break_in_words(values: Floats) -> str | None:
    """If the steps of one part are all far smaller than those of the other. `values` are on their evenest scale."""
    if len(values) <= _BLOCKS * _FEWEST_IN_BLOCK:
        return None
    sizes = np.array([block.mean() for block in np.array_split(np.abs(np.diff(values)), _BLOCKS)])
    for kind, ordered in (("calmer", sizes), ("rougher", sizes[::-1])):
        stops = range(_FEWEST_BLOCKS, _BLOCKS - _PASSING - _FEWEST_BLOCKS + 1)
        found = [stop for stop in stops if ordered[:stop].min() > _APART * ordered[stop + _PASSING :].max()]
        if found:
            share = (np.mean(found) + _PASSING / 2) / _BLOCKS
            share = share if kind == "calmer" else 1 - share
            return (
                f"The series is of two kinds: after about {share:.0%} of its values, it is far {kind} than before. "
                "Fit each part by itself for a verdict."
            )
    return None
