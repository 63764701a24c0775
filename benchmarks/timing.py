"""Timing helpers shared by the benchmarks."""

import time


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
