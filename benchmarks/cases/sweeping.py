"""Sweeps over parameters."""

import numpy as np
from generation import plain_orbit

import lagloop as ll
from cases.registry import case


def square(a):
    return {"square": a * a}


@case("sweep", "1,300k cheap cells", peer="joblib")
def _(k):
    from joblib import Parallel, delayed

    cells = range(1_300 * k)
    return lambda: ll.sweep(square, {"a": cells}), lambda: Parallel(-1)(map(delayed(square), cells))


@case("load_sweep", "1,300k cells")
def _(k):
    ll.sweep(square, {"a": range(1_300 * k)}, store=f"{k}.zarr")
    return lambda: ll.load_sweep(f"{k}.zarr").load()


@case("sweep_networks", "13k gains, 130:3:1, 39,000 steps", baseline="plain Numba on one core")
def _(k):
    gains, series = np.linspace(1, 3, 13 * k), np.ones(130 + 39_000)
    return (
        lambda: ll.sweep_networks({"lags": 130, "hidden": 3}, {"gains": gains}, transient=26_000, steps=13_000),
        lambda: [plain_orbit(ll.random_network(130, hidden=3, gains=gain, rng=0), series).std() for gain in gains],
    )
