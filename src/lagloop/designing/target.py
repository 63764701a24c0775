"""What `design` needs to know about a kind of wanted series."""

from typing import Protocol

from lagloop.network.network import Network
from lagloop.support.checks import Floats, number

_WIDEST_SCALE = 1e100  # weights go with its inverse, and misfits with its square; both must stay finite


class Judge(Protocol):
    """Compares a stretch of so many `steps` with what was wanted."""

    @property
    def steps(self) -> int: ...

    def misfit(self, series: Floats) -> float: ...


class Target(Protocol):
    @property
    def size(self) -> float:
        """Of the wanted motion, in the series' units."""

    def shortest_window(self) -> float:
        """The lags that the theory asks for."""

    def longest_window(self) -> int:
        """The most lags with which the network can be tried within a few seconds."""

    def obstacle(self) -> str:
        """The clause that says why the window must be so long."""

    def network(self, window: float) -> Network:
        """The network with at least so many lags whose stationary state is the target."""

    def judge(self, lags: int) -> Judge: ...


def check_scale(values: Floats, name: str) -> None:
    number(float(abs(values).max()), name, 1 / _WIDEST_SCALE, _WIDEST_SCALE)
