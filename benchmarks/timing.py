"""Timing helpers shared by the benchmarks."""

import time


def best_times(*jobs, repeats=5):
    """The best wall time of each job, in seconds. Jobs take turns, so that they meet the same machine."""
    times = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, seen in zip(jobs, times):
            start = time.perf_counter()
            job()
            seen.append(time.perf_counter() - start)
    return [min(seen[1:]) for seen in times]  # the first round compiles


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print("|" + "---|" * len(cells))
