"""Two units that share two wavenumbers: do they lock onto one, or keep both? (Section VI.B of the paper.)"""

import functools
from typing import Any

import numpy as np
import scipy  # its slow modules load on first use
from numpy.typing import ArrayLike
lazy import xarray

from lagloop.network.builders import fourier_weights
from lagloop.network.network import Network
from lagloop.support.errors import InputError
from lagloop.sweeps.grid import sweep
from lagloop.theory.linear import with_ratio
from lagloop.theory.states import solve


def overlapping_network(
    d1: float,
    d2: float,
    *,
    ratio: float = 1.1,
    vary: str = "all",
    lags: int = 512,
    wavenumbers: tuple[int, int] = (177, 131),
    activation: Any = "tanh",
) -> Network:
    """The paper's N:2:1 network with R11 = R22 = 1, R21 = `d1` and R12 = `d2`, at `ratio` times its critical gain.

    With ``vary="first"`` the output gain is 1, and only the first layer's is set.
    """
    weights = fourier_weights(lags, [wavenumbers, wavenumbers], amplitudes=[[1, d2], [d1, 1]])
    network = Network([weights, np.ones(2)], activation=activation)
    return with_ratio(network, ratio, vary=vary)


def locking(network: Network) -> str:
    """Which stable states a network has: "rest", "locked" (one mode), "two modes" (or more), "coexisting" or "none".

    Examples
    --------
    >>> locking(overlapping_network(0.6, 0.6)), locking(overlapping_network(0.3, 0.3))
    ('locked', 'two modes')
    """
    kinds = {min(len(state.frequencies), 2) for state in solve(network, resonances=False) if state.stable}
    if kinds >= {1, 2}:
        return "coexisting"
    return ("rest", "locked", "two modes")[max(kinds)] if kinds else "none"


def _locking_cell(d1: float, d2: float, **settings: Any) -> dict[str, str]:
    return {"locking": locking(overlapping_network(d1, d2, **settings))}


def locking_map(d1: ArrayLike, d2: ArrayLike, *, executor: Any = None, **settings: Any) -> xarray.DataArray:
    """`locking` over the (D1, D2) plane. The `settings` are those of `overlapping_network`."""
    overlapping_network(0.0, 0.0, **settings)  # bad settings should raise here, not fail in every cell
    grid = {"d1": np.ravel(d1), "d2": np.ravel(d2)}
    return sweep(functools.partial(_locking_cell, **settings), grid, executor=executor)["locking"]


def locking_edges(**settings: Any) -> tuple[float, float]:
    """On the diagonal D1 = D2: the D above which locking is stable, and the D below which two modes are.

    The `settings` are those of `overlapping_network`.
    """

    def edge(absent: str) -> float:
        def side(d: float) -> float:
            return 1.0 if locking(overlapping_network(d, d, **settings)) == absent else -1.0

        if side(0.0) == side(0.95):
            raise InputError("With these settings the regime does not change between D = 0 and 0.95.")
        return float(scipy.optimize.bisect(side, 0.0, 0.95, xtol=1e-4))

    return edge("two modes"), edge("locked")
