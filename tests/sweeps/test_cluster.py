"""Sweeps in a driver process of their own, with real workers that get killed."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import lagloop as ll

DRIVER = """
import os, pathlib, sys, time
import lagloop as ll

def measure(x):
    with open("calls", "a") as calls:
        calls.write(f"{x} {os.getpid()}\\n")
    while x >= 30 and pathlib.Path("hold").exists():
        time.sleep(0.01)
    return {"square": x * x}

executor = None
if sys.argv[1:]:
    from distributed import Client
    executor = Client(sys.argv[1])
ll.sweep(measure, {"x": range(200)}, executor=executor, store="store")
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def calls(folder):
    text = (folder / "calls").read_text() if (folder / "calls").exists() else ""
    return [tuple(map(int, line.split())) for line in text.splitlines()]


def stored(folder):
    with contextlib.suppress(ll.InputError):
        return set(np.flatnonzero(ll.load_sweep(folder / "store")["status"] == "ok"))
    return set()


def held_worker(folder, other_than=None):
    return wait_for(lambda: next((pid for x, pid in calls(folder) if x >= 30 and pid != other_than), None))


def assert_resumes(folder, command):
    (folder / "hold").unlink()
    done, before = stored(folder), len(calls(folder))
    subprocess.run(command, cwd=folder, check=True, timeout=120)
    assert ll.load_sweep(folder / "store")["square"].values.tolist() == [x * x for x in range(200)]
    assert done
    assert not done & {x for x, _ in calls(folder)[before:]}


@pytest.mark.filterwarnings("ignore")  # Dask warns of the workers that die
def test_a_dask_worker_and_then_the_driver_are_killed(tmp_path):
    from distributed import LocalCluster

    (tmp_path / "hold").touch()
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": 50,
    }
    with contextlib.chdir(tmp_path), LocalCluster(**local) as cluster:
        command = [sys.executable, "-c", DRIVER, cluster.scheduler_address]
        with subprocess.Popen(command, cwd=tmp_path) as driver:
            try:
                os.kill(victim := held_worker(tmp_path), signal.SIGKILL)
                held_worker(tmp_path, other_than=victim)
                wait_for(lambda: stored(tmp_path))
                assert driver.poll() is None
            finally:
                driver.kill()
        assert_resumes(tmp_path, command)


@pytest.mark.parametrize("blow", ["worker", "interrupt", "kill"])
def test_local_sweeps_survive_too(tmp_path, blow):
    (tmp_path / "hold").touch()
    command = [
        sys.executable,
        "-c",
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + DRIVER,
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as driver:
        try:
            worker = held_worker(tmp_path)
            wait_for(lambda: stored(tmp_path))
            os.kill(
                worker if blow == "worker" else driver.pid, signal.SIGINT if blow == "interrupt" else signal.SIGKILL
            )
            assert driver.wait(60) != 0
        finally:
            driver.kill()
    assert_resumes(tmp_path, command)
