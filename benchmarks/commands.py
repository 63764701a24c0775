"""Each command at three sizes, as a whole process. `everything.py` runs this in an empty folder."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import samples
import short
import systems
from fits import rms_error
from timing import duration, print_header, print_row, two_digits

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
PEER_COMMANDS = str(Path(__file__).resolve().with_name("peer_commands.py"))
# A small launcher keeps this process's own memory out of the count.
LAUNCHER = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)"
)
LONG_RUN = 30  # seconds
PLANT_STEPS = 500
CHANNEL_STEPS = 12
MONTHS = 18  # that M3 holds out
FIGURES = {"one figure": "generation-1", "one paper": "learning", "both": ""}


def run_python(*arguments, **environment):
    """Wall time, and peak memory in MB."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *arguments]
    finished = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{finished.stderr}")
    return tuple(map(float, finished.stdout.split()))


def run(line, **environment):
    words = [str(EXAMPLES / word) if (EXAMPLES / word).exists() else word for word in line.split()]
    return run_python("-m", "lagloop", *words, **environment)


def start_up():
    print_header("Start-up", "Time", "Peak MB")
    jobs = {
        "`import lagloop`": partial(run_python, "-c", "import lagloop"),
        "`lagloop --help`": partial(run, "--help"),
        "`lagloop forecast sunspots.csv`": partial(run, "forecast sunspots.csv"),
    }
    for name, job in jobs.items():
        seconds, memory = min(job() for _ in range(3))
        print_row(name, duration(seconds), f"{memory:.0f}")
    seconds, memory = run("forecast sunspots.csv", NUMBA_CACHE_DIR=os.path.abspath("cold"))
    print_row("The same, on the first ever run", duration(seconds), f"{memory:.0f}")


# Commands alone. Each of these functions writes what its command reads, and returns the command's arguments.


def series_file(size):
    samples.seasonal(size).to_csv("series.csv")
    return "series.csv"


def with_report(size):
    return f"{series_file(size)} --report page.html"


def series_and_model(size):
    samples.model(3_000).save("saved.lagloop")
    return f"{series_file(size)} --model saved.lagloop"


def teacher_steps(size):
    return f"chaotic_teacher.toml --steps {size}"


def toml_file(template, size):
    shutil.rmtree("settings.zarr", ignore_errors=True)  # a sweep would continue its store
    Path("settings.toml").write_text(template.format(size))
    return "settings.toml"


def waveform_file(size):
    np.savetxt("waveform.csv", samples.pulse(size))
    return "--waveform waveform.csv --output designed.lagloop"


def figures(which):
    shutil.rmtree("figures", ignore_errors=True)
    return FIGURES[which]


class Command(NamedTuple):
    name: str
    unit: str
    sizes: tuple
    prepare: Callable

    def line(self, size):
        return f"{self.name.split()[0]} {self.prepare(size)}"


NETWORK = "lags = {}\nwavenumbers = [2, 5]\nphases = 0.13\nratio = 1.2\n"
TEACHER = 'lags = {}\nactivation = "sin"\ngains = 2.5\n'
SWEEP = "[network]\nlags = 37\nhidden = 3\n[grid]\ngains = {{ from = 1, to = 3, count = {} }}\n"
COMMANDS = [
    Command("forecast", "rows", (10_000, 100_000, 1_000_000), series_file),
    Command("forecast --report", "rows", (1_000, 10_000, 100_000), with_report),
    Command("check", "rows", (1_000, 10_000, 100_000), series_and_model),
    Command("generate", "steps", (10_000, 100_000, 1_000_000), teacher_steps),
    Command("analyze", "lags", (13, 130, 1_300), partial(toml_file, NETWORK)),
    Command("design", "steps of a waveform", (13, 130, 1_300), waveform_file),
    Command("learn", "lags", (13, 130, 1_300), partial(toml_file, TEACHER)),
    Command("sweep", "cells", (13, 130, 1_300), partial(toml_file, SWEEP)),
    Command("reproduce", "drawn", tuple(FIGURES), figures),
]


def once_warm(command, size):
    """A size may need kernels that the others do not, so a run is repeated unless compiling could hardly matter."""
    first = run(command.line(size))
    return first if first[0] > LONG_RUN else min(first, run(command.line(size)))


def time_commands(commands, size_count):
    print_header("Command", "Input", *["Small", "Usual", "Large"][:size_count], "Peak MB")
    for command in commands:
        sizes = command.sizes[:size_count]
        times, memories = zip(*(once_warm(command, size) for size in sizes))
        listed = "; ".join(size if isinstance(size, str) else f"{size:,}" for size in sizes)
        print_row(f"`{command.name}`", f"{listed} {command.unit}", *map(duration, times), f"{memories[-1]:.0f}")


# Commands beside a peer's script. Each of these functions writes table.csv, and returns the judge of its forecasts.


def plant_table(size):
    values, inputs = samples.measured_plant(systems.stiff_spring, size + PLANT_STEPS)
    table = pd.DataFrame({"force": inputs[:, 0], "position": values[:, 0]})
    table.loc[size:, "position"] = np.nan
    table.to_csv("table.csv", index=False)
    return partial(rms_error, values[size:], values.std())


def channel_table(size):
    values = samples.coupled_noise(size + CHANNEL_STEPS)
    pd.DataFrame(values[:size], columns=list("abcd")).to_csv("table.csv", index=False)
    return partial(rms_error, values[size:], values.std(axis=0))


def long_table(count):
    monthly = [task for task in short.all_tasks() if task.group == "M3 monthly"]
    tasks = sorted(short.sample(monthly, count, seed=0), key=attrgetter("name"))  # as StatsForecast returns them
    short.long_frame(tasks).to_csv("table.csv", index=False)
    return lambda forecasts: np.mean(list(map(short.mase, tasks, forecasts.reshape(count, MONTHS))))


class Match(NamedTuple):
    options: str
    unit: str
    sizes: tuple[int, ...]
    steps: int
    prepare: Callable
    peer: str
    peer_job: str


MATCHES = [
    Match("--inputs force", "rows", (300, 1_500, 15_000), PLANT_STEPS, plant_table, "SysIdentPy", "with_inputs"),
    Match("--column a,b,c,d", "rows", (300, 3_000, 30_000), CHANNEL_STEPS, channel_table, "VAR", "channels"),
    Match("--id unique_id", "monthly series", (3, 30, 300), MONTHS, long_table, "StatsForecast", "many"),
]


def time_matches(size_count):
    """The error is the MASE for many series, and otherwise the RMS error in standard deviations."""
    print_header("Command", "Input", "Time", "Peak MB", "Peer's script", "Its time", "Ratio", "Error", "Peer's")
    for match in MATCHES:
        ours = partial(run, f"forecast table.csv {match.options} --steps {match.steps} --output ours.csv")
        theirs = partial(run_python, PEER_COMMANDS, match.peer_job, "table.csv", str(match.steps), "theirs.csv")
        for size in match.sizes[:size_count]:
            judge = match.prepare(size)
            if size == match.sizes[0]:  # to compile outside the timing
                ours()
                theirs()
            seconds, memory = ours()
            peer_seconds, _ = theirs()
            errors = [f"{judge(pd.read_csv(file)['forecast'].to_numpy()):.3g}" for file in ("ours.csv", "theirs.csv")]
            beside = match.peer, duration(peer_seconds), two_digits(peer_seconds / seconds)
            name = f"`forecast {match.options}`"
            print_row(name, f"{size:,} {match.unit}", duration(seconds), f"{memory:.0f}", *beside, *errors)
