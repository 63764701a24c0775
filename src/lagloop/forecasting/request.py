"""What the caller asked of a fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from lagloop.support.checks import Integers
from lagloop.support.threads import map_threads

Done = TypeVar("Done")


class Request(NamedTuple):
    """`lags` and `hidden` are None where they are left to the search. `advance` moves the progress bar."""

    lags: Integers | None
    hidden: tuple[int, ...] | None
    effort: float
    random: np.random.Generator
    advance: Callable[[float], None]

    def window(self, length: float) -> Integers:
        """The lags of a window of about this length, unless the caller fixed them."""
        return np.arange(1, max(round(length), 1) + 1) if self.lags is None else self.lags

    def run(self, jobs: Sequence[Callable[[], Done]], share: float) -> list[Done]:
        """Do jobs on all cores, as `share` of the progress."""

        def run(job: Callable[[], Done]) -> Done:
            done = job()
            self.advance(share / len(jobs))
            return done

        if not jobs:
            self.advance(share)
        return map_threads(run, jobs)
