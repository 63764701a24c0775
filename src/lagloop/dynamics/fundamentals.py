"""The independent frequencies of which a set of spectral lines are whole-number combinations, modulo 1."""

import functools

import numpy as np

from lagloop.support.checks import Floats, Integers

_HIGHEST_ORDER = (0, 151, 41, 25, 13, 9, 7, 5, 5)  # by the number of fundamentals
_CHANCE = 0.05  # that an unrelated line matches one of the combinations tried


@functools.cache
def combinations(count: int, order: int) -> Integers:
    """All vectors of `count` whole numbers whose sizes sum to at most `order`, lowest order first."""
    vectors = np.zeros((1, 0), dtype=np.int64)
    for _ in range(count):
        room = order - np.abs(vectors).sum(axis=1)
        vectors = np.concatenate([np.insert(vectors[room >= abs(n)], 0, n, axis=1) for n in range(-order, order + 1)])
    return vectors[np.argsort(np.abs(vectors).sum(axis=1), kind="stable")]


def _is_combination(line: Floats, base: Floats, chance: float = _CHANCE) -> bool:
    """Rows are (frequency, error). The more precise the lines, the higher the orders that can be told from chance."""
    vectors = combinations(len(base), _HIGHEST_ORDER[len(base)])
    tolerances = 2 * (line[1] + np.abs(vectors) @ base[:, 1])
    tried = max(int(np.searchsorted(np.cumsum(2 * tolerances), chance)), len(combinations(len(base), 3)))
    misses = vectors[:tried] @ base[:, 0] - line[0]
    return bool((np.abs(misses - np.round(misses)) <= tolerances[:tried]).any())


def _rebased(base: Floats, line: Floats, highest: int) -> Floats | None:
    """A base of the same size that also gives `line`. The strongest line may be a harmonic, and its root missing."""
    for index, old in enumerate(base):
        for root in (line, *(old / harmonic for harmonic in range(2, highest + 1))):
            trial = base.copy()
            trial[index] = root
            if _is_combination(old, trial, _CHANCE / 10) and _is_combination(line, trial, _CHANCE / 10):
                return trial
    return None


def fundamentals_of(frequencies: Floats, errors: Floats, highest: int = 5) -> Floats:
    """The fundamentals behind lines, given strongest first. One may show only in a harmonic, up to the `highest`."""
    base = np.empty((0, 2))
    for line in np.column_stack([frequencies, errors]):
        if len(base) == len(_HIGHEST_ORDER) - 1:
            break
        if not (len(base) and _is_combination(line, base)):
            rebased = _rebased(base, line, highest)
            base = np.vstack([base, line]) if rebased is None else rebased
    return base[:, 0].copy()
