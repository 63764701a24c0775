"""Time every public function and command at three sizes: python benchmarks/everything.py [NAME ... | commands]"""

import contextlib
import inspect
import sys
import tempfile
import time
import tracemalloc

import commands
from cases import CASES
from timing import duration, print_header, print_row, seconds, two_digits

import lagloop as ll


def public_functions():
    for prefix, module in {"": ll, "theory.": ll.theory, "plot.": ll.plot, "papers.": ll.papers}.items():
        yield from (prefix + name for name in module.__all__ if inspect.isfunction(getattr(module, name)))


def best_seconds(job):
    """The best of several runs. The first few compile, load and start workers, so quick jobs get at least four."""
    times = [seconds(job), seconds(job)]
    if min(times) < 2:
        end = time.perf_counter() + 0.4
        while len(times) < 4 or time.perf_counter() < end:
            times.append(seconds(job))
    return min(times)


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def time_cases(cases, *extra_columns):
    print_header("Function", "Input", "k = 1", "10", "100", "Peak MB", *extra_columns)
    for case in cases:
        times, ratios = [], []
        for scale in (1, 10, 100):
            ours, other = case.build(scale) if case.other else (case.build(scale), None)
            times.append(best_seconds(ours))
            if other:
                ratios.append(two_digits(best_seconds(other) / times[-1]))
        beside = (case.other, ", ".join(ratios)) if extra_columns else ()
        print_row(f"`{case.name}`", case.sizes, *map(duration, times), f"{peak_megabytes(ours):,.0f}", *beside)


def main(wanted):
    if untimed := set(public_functions()) - {case.name for case in CASES}:
        sys.exit(f"These have no case: {', '.join(sorted(untimed))}")
    chosen = [case for case in CASES if not wanted or case.name in wanted]
    for kind, columns in {"peer": ("Peer", "Ratio"), "baseline": ("Baseline", "Ratio"), None: ()}.items():
        if group := [case for case in chosen if case.kind == kind]:
            time_cases(group, *columns)
    if not wanted or "commands" in wanted:
        commands.main()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(sys.argv[1:])
