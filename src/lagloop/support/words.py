"""Putting things into sentences."""

from collections.abc import Sequence


def in_prose(words: Sequence[str], most: int = 8) -> str:
    """As in "a, b and c". Beyond `most`, the rest are counted."""
    named = [*words[: most - 1], f"{len(words) - most + 1} more"] if len(words) > most else words
    return " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
