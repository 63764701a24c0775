"""The overhead of `sweep` per cell, and its gain from a second core: python benchmarks/sweeps.py"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import lagloop as ll


def cheap(a, b):
    return {"sum": a + b}


def busy(seed):
    network = ll.random_network(40, gains=2.5, activation="sin", rng=seed)
    return {"exponent": ll.lyapunov(network, count=3, steps=200_000).exponents[0]}


def seconds(measure, grid, **options):
    wall, cpu = time.perf_counter(), time.process_time()
    ll.sweep(measure, grid, **options)
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for store in (None, folder):
            wall, cpu = seconds(cheap, {"a": range(1_000), "b": range(1_000)}, store=store)
            print(
                f"A million cells, {'stored' if store else 'in memory'}: "
                f"{wall:.1f} µs each, {cpu:.1f} of them in the driver"
            )
    with ThreadPoolExecutor(1) as one:
        times = [seconds(busy, {"seed": range(1_000)}, executor=executor)[0] for executor in (one, None)]
    print(f"One core {times[0]:.1f} s, all cores {times[1]:.1f} s: {times[0] / times[1]:.2f}x")
