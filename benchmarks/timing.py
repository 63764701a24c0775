"""Timing helpers shared by the benchmarks."""

import time

from numba.core.event import install_timer

COMPILING_SHARE = 0.02  # of a run's time; with more, the run is repeated


def best_times(*jobs, repeats=5):
    """The best wall time of each job, in seconds. Jobs take turns, so that they meet the same machine."""
    times = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, seen in zip(jobs, times):
            seen.append(seconds(job))
    return [min(seen[1:]) for seen in times]  # the first round compiles


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def cpu_seconds(job):
    """Or the wall time if that is less, so that a peer does not pay for threads that spin."""
    start = time.process_time()
    wall = seconds(job)
    return min(wall, time.process_time() - start)


def once_compiled(clock, job):
    """The job's time by `seconds` or `cpu_seconds`, from a run in which Numba did not compile or load kernels."""
    compiling = []
    with install_timer("numba:compiler_lock", compiling.append):
        elapsed = clock(job)
    return clock(job) if sum(compiling) > COMPILING_SHARE * elapsed else elapsed


def best_seconds(job):
    """The best wall time of up to a second of runs: one run of a slow job, and at least four of a quick one."""
    times = [once_compiled(seconds, job)]
    while sum(times) < (1 if len(times) < 4 else 0.2):
        times.append(seconds(job))
    return min(times)


def duration(seconds):
    size, unit = (1e-6, "µs") if seconds < 1e-3 else (1e-3, "ms") if seconds < 1 else (1, "s")
    return f"{two_digits(seconds / size)} {unit}"


def two_digits(value):
    return f"{float(f'{value:.2g}'):,g}"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
