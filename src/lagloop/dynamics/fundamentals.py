"""The independent frequencies of which a set of spectral lines are whole-number combinations, modulo 1."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from lagloop.support.checks import Floats, Integers

_HIGHEST_ORDER = (0, 151, 41, 25, 13, 9, 7, 5, 5)  # by the number of fundamentals
_CHANCE = 0.05  # that an unrelated line matches one of the combinations tried
_CHANCE_OF_RELATION = 1e-3  # that independent frequencies seem related; it would cost a torus a dimension
_MOST_RELATED = 4  # frequencies in one relation; larger groups are too many to try


class Torus(NamedTuple):
    """Every line is a combination of the `frequencies`, plus a multiple of ``1 / pieces``.

    `generators` is the number of fundamentals, which also counts those that are rational or related.
    """

    frequencies: Floats
    pieces: int
    generators: int


@functools.cache
def combinations(count: int, order: int) -> Integers:
    """All vectors of `count` whole numbers whose sizes sum to at most `order`, lowest order first."""
    vectors = np.zeros((1, 0), dtype=np.int64)
    for _ in range(count):
        room = order - np.abs(vectors).sum(axis=1)
        vectors = np.concatenate([np.insert(vectors[room >= abs(n)], 0, n, axis=1) for n in range(-order, order + 1)])
    return vectors[np.argsort(np.abs(vectors).sum(axis=1), kind="stable")]


def _lowest_match(line: Floats, base: Floats, chance: float, *, first: int = 0, sure_order: int = 3) -> Integers | None:
    """The combination of lowest order that gives `line`, from the `first` on. Rows are (frequency, error).

    The more precise the lines, the higher the orders that can be told from chance.
    """
    vectors = combinations(len(base), _HIGHEST_ORDER[len(base)])
    tolerances = 2 * (line[1] + np.abs(vectors) @ base[:, 1])
    tried = max(int(np.searchsorted(np.cumsum(2 * tolerances), chance)), len(combinations(len(base), sure_order)))
    misses = vectors[first:tried] @ base[:, 0] - line[0]
    matches = np.flatnonzero(np.abs(misses - np.round(misses)) <= tolerances[first:tried])
    return vectors[first + matches[0]] if len(matches) else None


def _is_combination(line: Floats, base: Floats, chance: float = _CHANCE) -> bool:
    return _lowest_match(line, base, chance) is not None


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
    return _base_of(frequencies, errors, highest)[:, 0].copy()


def _base_of(frequencies: Floats, errors: Floats, highest: int = 5) -> Floats:
    base = np.empty((0, 2))
    for line in np.column_stack([frequencies, errors]):
        if len(base) == len(_HIGHEST_ORDER) - 1:
            break
        if not (len(base) and _is_combination(line, base)):
            rebased = _rebased(base, line, highest)
            base = np.vstack([base, line]) if rebased is None else rebased
    return base


def torus_of(frequencies: Floats, errors: Floats) -> Torus:
    """The torus behind lines, given strongest first. A rational frequency adds pieces to it, but no dimension."""
    base, pieces = _base_of(frequencies, errors), 1
    generators = len(base)
    while (relation := _relation(base * pieces)) is not None:
        base, order = _without_relation(base, relation)
        pieces *= order
    return Torus(np.abs(base[:, 0] - np.round(base[:, 0])), pieces, generators)


def _relation(base: Floats) -> Integers | None:
    """A combination that is a whole number. Small groups come first, since they allow higher orders."""
    for count in range(1, min(len(base), _MOST_RELATED) + 1):
        for group in map(list, itertools.combinations(range(len(base)), count)):
            found = _lowest_match(np.zeros(2), base[group], _CHANCE_OF_RELATION, first=1, sure_order=0)
            if found is not None:
                relation = np.zeros(len(base), dtype=np.int64)
                relation[group] = found
                return relation
    return None


def _without_relation(base: Floats, relation: Integers) -> tuple[Floats, int]:
    """Euclid's algorithm gathers the relation on one frequency. Return the others, and that one's denominator."""
    base = base.copy()
    while True:
        # Among equals the weakest line gives way.
        smallest = min(np.flatnonzero(relation)[::-1], key=lambda index: abs(relation[index]))
        if np.count_nonzero(relation) == 1:
            return np.delete(base, smallest, axis=0), abs(int(relation[smallest]))
        quotients = np.round(relation / relation[smallest]).astype(np.int64)
        quotients[smallest] = 0
        relation = relation - quotients * relation[smallest]
        base[smallest] += quotients @ base[:, 0], np.abs(quotients) @ base[:, 1]
