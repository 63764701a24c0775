"""What a candidate is, and what a family is told when it proposes some."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.effects import Effect
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.support.checks import Integers

_MOST_TRAINED_CHANNELS = 8  # training every weight costs about the fourth power of their number


class Traits(NamedTuple):
    """All that the later stages know of a candidate."""

    linear: bool = True
    follows_level: bool = False  # so its errors have no ceiling
    baseline: bool = False  # it has nothing to learn, so it stands alone if it is about as good as any
    keeps_cycles: bool = False  # it carries known periods on without fading
    sturdy: bool = False  # more data cannot throw its fit off, so a refit needs no test
    lags: int = 0  # of its window, if that makes it slow to judge or tells it from its kin
    joint: bool = False  # it reads all channels and inputs itself, rather than one channel's own past


@dataclass(frozen=True)
class Candidate(ABC):
    """A way to fit a network. It is a value: the same data and `earlier` fit always give the same member.

    A `head_start`, in loss, says what is known of it beforehand. One that is not joint is fitted to one `channel`, less
    the `effect` of any inputs.
    """

    transform: Transform = field(default=IDENTITY, kw_only=True)
    head_start: float = field(default=0.0, kw_only=True)
    channel: int = field(default=0, kw_only=True)
    effect: Effect | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def traits(self) -> Traits: ...

    @abstractmethod
    def fit(self, data: Data, earlier: Member | None) -> Member:
        """`data` have been through the `transform`. `earlier` is this candidate's fit to their first part, if any."""

    def fitted(self, data: Data, earlier: Member | None) -> Member:
        """`fit`, given all channels as they are."""
        if self.traits.joint:
            return replace(self.fit(data.through(self.transform), earlier), channels=tuple(range(data.channels)))
        own = data.channel(self.channel).through(self.transform)
        own, effect, summaries = self.effect.taken_from(own) if self.effect else (own, None, None)
        return replace(self.fit(own, earlier), channels=(self.channel,), effect=effect, summaries=summaries)

    @property
    def kind(self) -> Hashable:
        """What it shares with candidates that differ only in size or in detail, and so would add little to a blend."""
        return type(self), self.traits.follows_level

    def neighbours(self) -> tuple[Candidate, ...]:
        """Variants that are cheap to fit once this one has been. The search moves on to one that does better."""
        return ()


class Request(NamedTuple):
    """What the caller asked for. `lags` and `hidden` are None where they are left to the search."""

    lags: tuple[int, ...] | None
    hidden: tuple[int, ...] | None
    effort: float
    seed: int

    def window(self, length: float) -> tuple[int, ...]:
        """The lags of a window of about this length, unless the caller fixed them."""
        return self.lags or tuple(range(1, max(round(length), 1) + 1))


class Plan(NamedTuple):
    """`data` are the first fold's. No window may be longer than `reach`, or `longest` if it has few free parameters.

    A finely sampled series needs longer windows, which are fitted to every `stride`-th value. `length` is that of
    the whole series. Later rounds are told the best `probe` of the first, and the last also the best `scout`.
    """

    data: Data
    request: Request
    reach: int
    length: int
    longest: int
    stride: int = 1
    probe: Member | None = None
    scout: tuple[Candidate, Member] | None = None

    @property
    def can_train(self) -> bool:
        """Whether hidden units may be trained, or must stay as they are drawn."""
        return self.data.channels <= _MOST_TRAINED_CHANNELS or bool(self.request.hidden)


def columns_of(lags: tuple[int, ...]) -> Integers:
    """Where these lags lie in a window that runs newest first."""
    return np.asarray(np.array(lags) - 1)
