"""Remembering what was derived from an immutable value."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Memo:
    """A base for dataclasses. A changed copy, or a pickled one, starts with nothing remembered."""

    _known: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _locks: dict[Hashable, threading.Lock] = field(default_factory=dict, init=False, repr=False)

    def derived[Derived](self, key: Hashable, compute: Callable[[], Derived]) -> Derived:
        """Something that depends on this value and the `key` alone. Only one thread computes it."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = compute()
        found: Derived = self._known[key]
        return found

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": {}, "_locks": {}}
