"""`generate` against a plain Numba loop and JAX, in float64 on one core: python benchmarks/generation.py"""

import math
import os

import numba
import numpy as np
from timing import best_times, print_header, print_row

import lagloop as ll


def plain_loop(function):
    @numba.njit(fastmath=True)
    def run(first, second, series):
        """`first` runs oldest lag first; an empty `second` means a perceptron."""
        units, lags = first.shape
        for t in range(lags, len(series)):
            window = series[t - lags : t]
            total = 0.0
            for unit in range(units):
                field = 0.0
                for lag in range(lags):
                    field += first[unit, lag] * window[lag]
                total += second[unit] * function(field) if len(second) else field
            series[t] = function(total)

    return run


PLAIN = {"tanh": plain_loop(math.tanh), "sin": plain_loop(math.sin)}


def plain_orbit(network, series):
    """Fill `series` after its first window, with the plain Numba loop."""
    first, *second = (gain * matrix for gain, matrix in zip(network.gains, network.weights))
    PLAIN[network.activation[0]](first[:, ::-1].copy(), np.ravel(second), series)
    return series[network.lags :]


def jax_job(firsts, seconds, gains, starts, steps, activation):
    import jax

    jax.config.update("jax_enable_x64", True)
    function = getattr(jax.numpy, activation)

    def orbit(first, second, gain, start):
        def step(window, _):
            values = function(gain * (first @ window))
            output = function(gain * (second @ values)) if second.size else values[0]
            return jax.numpy.append(window[1:], output), output

        return jax.lax.scan(step, start, length=steps)[1]

    arguments = (firsts[0], seconds[0], gains[0], starts[0])
    if len(starts) > 1:
        shared = (firsts == firsts[0]).all()
        arguments = (*arguments[:2], gains, starts) if shared else (firsts, seconds, gains, starts)
        orbit = jax.vmap(orbit, in_axes=(None, None, 0, 0) if shared else 0)
    run, arguments = jax.jit(orbit), jax.device_put(arguments)
    return lambda: run(*arguments).block_until_ready()


def compare(work, networks):
    count, lags, activation = len(networks), networks[0].lags, networks[0].activation[0]
    starts = np.random.default_rng(0).uniform(-1, 1, (count, lags))
    firsts = np.array([network.weights[0][:, ::-1] for network in networks])
    seconds = np.array([network.weights[1][0] if network.hidden else [] for network in networks])
    gains = np.array([network.gains[0] for network in networks])
    steps = 1_000_003 // count
    peer_steps = min(steps // 4, 300_000_000 // firsts.size)  # the peers' cost per step does not depend on length

    def plain():
        series = np.empty((count, lags + peer_steps))
        series[:, :lags] = starts
        for first, second, gain, row in zip(firsts, seconds, gains, series):
            PLAIN[activation](gain * first, gain * second, row)
        return series[:, lags:]

    def ours():
        return ll.generate(networks, steps, start=starts, threads=1).series

    jax = jax_job(firsts, seconds, gains, starts, peer_steps, activation)
    for peer in (plain, jax):
        np.testing.assert_allclose(np.atleast_2d(peer())[:, :10], ours()[:, :10], atol=1e-8)
    times = np.array(best_times(ours, plain, jax, repeats=3)) * 1e9 / count / [steps, peer_steps, peer_steps]
    cells = (f"{time:,.1f}" for time in times)
    print_row(work, f"{networks[0].architecture} {activation}", *cells, f"{min(times[1:]) / times[0]:.1f}x")


def main():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print_header("Work", "Network", "lagloop, ns per step", "Plain Numba", "JAX", "Ratio")
    for hidden, activation in [((), "tanh"), ((), "sin"), (3, "tanh"), (3, "sin")]:

        def network(lags, seed=0, hidden=hidden, activation=activation):
            return ll.random_network(lags, hidden=hidden, gains=2.0, activation=activation, rng=seed)

        for lags in (53, 210, 970, 16_000, 130_000):
            compare("One orbit", [network(lags)])
        for lags in (47, 170, 490):
            compare("64 gains", [network(lags).replace(gains=gain) for gain in np.linspace(1, 3, 64)])
        for lags in (29, 97):
            compare("64 networks", [network(lags, seed) for seed in range(64)])


if __name__ == "__main__":
    main()
