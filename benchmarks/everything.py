"""Time every public function and command at three sizes: python benchmarks/everything.py [NAME ...] [--small]"""

import argparse
import contextlib
import inspect
import subprocess
import sys
import tempfile
import tracemalloc

import commands
import fits
import short
from cases import CASES
from timing import best_seconds, duration, print_header, print_row, two_digits

import lagloop as ll

SCALES = (1, 10, 100)
TIMED_APART = {"fit", "forecast_many"}  # in fits.py and short.py
TRIVIAL = {
    "build_network",
    "fourier_weights",
    "length",
    "overlap",
    "papers.caption",
    "random_network",
    "theory.closed_form_onsets",
    "theory.overlapping_network",
    "theory.with_gain",
}


def public_functions():
    for prefix, module in {"": ll, "theory.": ll.theory, "plot.": ll.plot, "papers.": ll.papers}.items():
        yield from (prefix + name for name in module.__all__ if inspect.isfunction(getattr(module, name)))


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def time_case(case, scales):
    times, ratios = [], []
    for scale in scales:
        jobs = case.build(scale) if case.other else [case.build(scale)]
        if scale == scales[0]:
            for job in jobs:
                job()  # to import and start workers outside the timing
        ours, *others = map(best_seconds, jobs)
        times.append(ours)
        ratios += [two_digits(other / ours) for other in others]
    beside = (case.other, ", ".join(ratios)) if case.other else ()
    print_row(f"`{case.name}`", case.sizes, *map(duration, times), f"{peak_megabytes(jobs[0]):,.0f}", *beside)


def time_cases(cases, scales):
    for kind, beside in {"peer": ("Peer", "Ratio"), "baseline": ("Baseline", "Ratio"), None: ()}.items():
        if group := [case for case in cases if case.kind == kind]:
            print_header("Function", "Input", *(f"k = {scale}" for scale in scales), "Peak MB", *beside)
            for case in group:
                time_case(case, scales)


def time_short_series(is_small):
    """In a process of its own, since StatsForecast forks, which is not safe once JAX has started its threads."""
    subprocess.run([sys.executable, short.__file__, *(["--count", "10"] if is_small else [])], check=True)


def names_by_part():
    return {
        "functions": [*dict.fromkeys(case.part for case in CASES), *dict.fromkeys(case.name for case in CASES)],
        "fits": [job.name for job in fits.JOBS],
        "short": [],
        "commands": ["start-up", "peer-commands", *dict.fromkeys(map(name_of_command, commands.COMMANDS))],
    }


def name_of_command(command):
    return f"lagloop-{command.name.split()[0]}"


def main(wanted, is_small):
    def is_wanted(*names):
        return not wanted or not wanted.isdisjoint(names)

    if untimed := set(public_functions()) - {case.name for case in CASES} - TIMED_APART - TRIVIAL:
        sys.exit(f"These have no case: {', '.join(sorted(untimed))}")
    size_count = 1 if is_small else len(SCALES)
    time_cases([case for case in CASES if is_wanted("functions", case.part, case.name)], SCALES[:size_count])
    fits.main([job for job in fits.JOBS if is_wanted("fits", job.name)], size_count)
    if is_wanted("short"):
        time_short_series(is_small)
    if is_wanted("commands", "start-up"):
        commands.start_up()
    if chosen := [command for command in commands.COMMANDS if is_wanted("commands", name_of_command(command))]:
        commands.time_commands(chosen, size_count)
    if is_wanted("commands", "peer-commands"):
        commands.time_matches(size_count)


def parse_arguments():
    parts = names_by_part()
    listing = " ".join(
        f"{part}, or of it: {', '.join(names)}." if names else f"{part}." for part, names in parts.items()
    )
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The names: {listing}")
    parser.add_argument("names", nargs="*", metavar="NAME", help="what to time; by default everything")
    parser.add_argument("--small", action="store_true", help="only the smallest size")
    given = parser.parse_args()
    if unknown := set(given.names).difference(parts, *parts.values()):
        parser.error(f"nothing is named {', '.join(sorted(unknown))}; --help lists the names")
    return set(given.names), given.small


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(*arguments)
