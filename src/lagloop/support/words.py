"""Putting things into sentences."""

from collections.abc import Sequence


def in_prose(words: Sequence[str], most: int = 8) -> str:
    """As in "a, b and c". Beyond `most`, the rest are counted."""
    named = [*words[: most - 1], f"{len(words) - most + 1} more"] if len(words) > most else words
    return " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))


def counted(count: int, noun: str) -> str:
    """As in "1 value" and "1,200 values"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
