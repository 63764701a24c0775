"""Running a designed network, since harmonic balance says that a state exists but not which starts lead to it."""

import numpy as np

from lagloop.designing.target import Judge, Target
from lagloop.dynamics.generation import generate
from lagloop.network.network import Network
from lagloop.support.checks import Floats

_MOST_STARTS = 21  # a network that only nine starts in ten lead to passes so many once in nine times
# At the longest window, for the sake of time. The longer the window, the less the way in depends on the start.
_FEWEST_STARTS = 4
_SMALLEST_START = 1e-3  # of the target's size
_KICKS = (1.0, 10.0, 0.1)  # standard deviations, in the target's size
_STARTS_PER_KICK = 7
_MISFIT = 1e-4  # far inside what `design` promises, so that an orbit which only passes by does not count
_MOST_STRETCHES = 40  # of at least two windows each; a sound design needs about ten


def failure(network: Network, target: Target) -> str | None:
    """What the network fails to do, if anything."""
    judge, random = target.judge(network.lags), np.random.default_rng(0)
    starts = min(_FEWEST_STARTS * target.longest_window() // network.lags, _MOST_STARTS)
    sizes = target.size * np.geomspace(_SMALLEST_START, 1.0, starts)
    reached = []
    for size in (*sizes, 1.0):  # the last is `generate`'s default
        window = _settled(network, judge, random.uniform(-size, size, network.lags))
        if window is None:
            return "did not reach it from every random start"
        reached.append(window)
    for kick, settled in zip(_KICKS, reached[:starts:_STARTS_PER_KICK]):
        if _settled(network, judge, random.normal(settled, kick * target.size)) is None:
            return "did not regain it after a kick"
    return None


def _settled(network: Network, judge: Judge, window: Floats) -> Floats | None:
    """A window on the target, if the orbit gets there."""
    for _ in range(_MOST_STRETCHES):
        run = generate(network, judge.steps, start=window)
        if judge.misfit(run.series) <= _MISFIT:
            return run.window
        window = run.window
    return None
