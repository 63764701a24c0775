"""Each command at three sizes, as a whole process. `everything.py` runs this in an empty folder."""

import os
import subprocess
import sys
from pathlib import Path

from cases import EXAMPLES, seasonal
from timing import duration, print_header, print_row

# A small launcher keeps this process's own memory out of the count.
LAUNCHER = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)"
)
SWEEP = "[network]\nlags = 37\nhidden = 3\n[grid]\ngains = {{ from = 1, to = 3, count = {} }}\n"


def run_python(*arguments, **environment):
    """Wall time, and peak memory in MB."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *arguments]
    printed = subprocess.run(command, env=os.environ | environment, capture_output=True, check=True).stdout
    return tuple(map(float, printed.split()))


def run(line, **environment):
    words = [str(EXAMPLES / word) if (EXAMPLES / word).exists() else word for word in line.split()]
    return run_python("-m", "lagloop", *words, **environment)


def main():
    for size in (1_000, 10_000, 100_000, 1_000_000):
        seasonal(size).to_csv(f"{size}.csv")
    for size in (13, 130, 1_300):
        Path(f"network{size}.toml").write_text(f"lags = {size}\nwavenumbers = [2, 5]\nphases = 0.13\nratio = 1.2\n")
        Path(f"teacher{size}.toml").write_text(f'lags = {size}\nactivation = "sin"\ngains = 2.5\n')
        Path(f"sweep{size}.toml").write_text(SWEEP.format(size))

    print_header("Start-up", "Time", "Peak MB")
    rows = {
        "`import lagloop`": min(run_python("-c", "import lagloop") for _ in range(3)),
        "`lagloop --help`": min(run("--help") for _ in range(3)),
        "`lagloop forecast sunspots.csv`": min(run("forecast sunspots.csv") for _ in range(3)),
        "The same, on the first ever run": run("forecast sunspots.csv", NUMBA_CACHE_DIR=os.path.abspath("cold")),
    }
    for name, (seconds, memory) in rows.items():
        print_row(name, duration(seconds), f"{memory:.0f}")

    print_header("Command", "Input", "Small", "Usual", "Large", "Peak MB")
    for line, what, sizes in [
        ("forecast {}.csv", "rows", (10_000, 100_000, 1_000_000)),
        ("forecast {}.csv --report page.html", "rows", (1_000, 10_000, 100_000)),
        ("generate chaotic_teacher.toml --steps {}", "steps", (10_000, 100_000, 1_000_000)),
        ("analyze network{}.toml", "lags", (13, 130, 1_300)),
        ("learn teacher{}.toml", "lags", (13, 130, 1_300)),
        ("sweep sweep{}.toml", "cells", (13, 130, 1_300)),
        ("reproduce {}", "", ("generation-1", "generation", "")),
    ]:
        times, memories = zip(*(run(line.format(size)) for size in sizes))
        name = " ".join(word for word in line.split() if word == line.split()[0] or word == "--report")
        inputs = f"{'; '.join(f'{size:,}' for size in sizes)} {what}" if what else "one figure; one paper; both"
        print_row(f"`{name}`", inputs, *map(duration, times), f"{memories[-1]:.0f}")
