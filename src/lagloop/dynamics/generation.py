"""Generating series with networks."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.engine import plan_groups, run_chunks, step_work
from lagloop.network.network import Network, as_networks
from lagloop.network.window import Window
from lagloop.support.checks import Floats, Integers, Seed, affordable, finite_array, generator, number, whole_number
from lagloop.support.errors import DivergenceError, InputError
from lagloop.support.progress import progress_bar
from lagloop.support.records import Record
from lagloop.support.threads import map_threads

_WORK_FOR_THREADS = 30_000_000  # multiply-adds; less is done before threads would have started


class Run(Record):
    """The result of `generate`. For several orbits, every array has one more axis in front.

    Attributes
    ----------
    series
        The outputs after the transient, oldest first: (steps, channels), if there are several.
    window
        The last N values, oldest first. Pass it as `start` to continue.
    fields
        The first layer's arguments, (steps, units), if asked for.
    diverged_at
        For several orbits, the step at which each left the floating-point range, or 0 if it did not. Steps count
        from 1 and include the transient. The series is NaN from there on.
    """

    series: Floats
    window: Floats
    fields: Floats | None
    diverged_at: Integers


def start_windows(start: ArrayLike | None, window: Window, count: int, rng: Seed) -> Floats:
    """The given windows along a first axis, or `count` random ones."""
    shape = window.shape
    if start is None:
        return generator(rng).uniform(-1.0, 1.0, (count, *shape))
    windows = np.atleast_1d(finite_array(start, "start"))
    windows = windows[None] if windows.ndim == len(shape) else windows
    if windows.shape[1:] != shape or (count > 1 and len(windows) not in (1, count)) or not windows.size:
        raise InputError(
            f"start must be a window of {_size(window)}, or one per orbit, but has shape {np.shape(start)}."
        )
    return windows if len(windows) >= count else np.broadcast_to(windows, (count, *shape))


def one_window(start: ArrayLike | None, window: Window, rng: Seed) -> Floats:
    windows = start_windows(start, window, 1, rng)
    if len(windows) != 1:
        raise InputError(f"start must be one window of {_size(window)}, but has shape {windows.shape}.")
    first: Floats = windows[0]
    return first


def _size(window: Window) -> str:
    return f"{window.lags} values" if window.channels == 1 else f"{window.lags} rows of {window.channels} channels"


def input_table(inputs: ArrayLike | None, window: Window, name: str = "inputs") -> Floats:
    """As (orbits or 1, rows, inputs)."""
    if inputs is None:
        raise InputError(f"This network is driven, so it needs {name}: a row of {window.inputs} for each step.")
    if not window.inputs:
        raise InputError(f"This network reads no inputs, so {name} must be None.")
    table = finite_array(inputs, name)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim not in (2, 3) or table.shape[-1] != window.inputs:
        raise InputError(f"{name} must have a row of {window.inputs} for each step, but has shape {np.shape(inputs)}.")
    return table if table.ndim == 3 else table[None]


def driving_rows(inputs: ArrayLike | None, earlier: ArrayLike | None, window: Window, steps: int) -> Floats | None:
    """What `run_orbits` takes, or None for a network without inputs."""
    if inputs is None and earlier is None and not window.inputs:
        return None
    table = input_table(inputs, window)
    if table.shape[1] < max(steps, 1):
        raise InputError(f"inputs must have a row for each of the {steps:,} steps, but has {table.shape[1]:,}.")
    before = table[:, :0] if earlier is None else input_table(earlier, window, "earlier_inputs")
    if len(before) not in (1, len(table)):
        raise InputError(f"earlier_inputs is for {len(before)} orbits, but inputs is for {len(table)}.")
    joined = np.concatenate([np.broadcast_to(before, (len(table), *before.shape[1:])), table[:, : steps + 1]], axis=1)
    return window.inputs_for(joined.swapaxes(0, 1), before.shape[1], before.shape[1] + steps).swapaxes(0, 1)


def generate(
    network: Network | Sequence[Network],
    steps: int,
    *,
    start: ArrayLike | None = None,
    inputs: ArrayLike | None = None,
    earlier_inputs: ArrayLike | None = None,
    transient: int = 0,
    noise: float = 0.0,
    fields: bool = False,
    rng: Seed = 0,
    threads: int | None = None,
    progress: bool = False,
) -> Run:
    """Run networks on their own output.

    Parameters
    ----------
    network
        One network, or several of the same shape.
    steps
        How many values to return.
    start
        The first window, oldest value first, and (lags, channels) if there are several; or one such per orbit, which
        also runs one network from many starts. By default, values are drawn uniformly from [-1, 1].
    inputs
        For a driven network, a row for each step, from the first of the transient; or such a table per orbit.
    earlier_inputs
        The rows that precede those, as far as they are known. Before the first known row, inputs are taken as steady.
    transient
        Steps to run and discard first. They need no memory.
    noise
        The standard deviation of Gaussian noise that is added to each output and fed back.
    fields
        Also record the first layer's arguments.
    rng
        A seed or Generator, for the default start and the noise.
    threads
        How many cores several orbits may use; all by default. It does not affect the result.
    progress
        Show a progress bar.

    Raises
    ------
    DivergenceError
        If a single orbit diverges. Among several orbits the others go on, with a warning; see `Run.diverged_at`.

    Examples
    --------
    >>> fibonacci = Network([1, 1], activation="linear")
    >>> generate(fibonacci, 6, start=[0, 1]).series
    array([ 1.,  2.,  3.,  5.,  8., 13.])
    >>> leaky = Network([0.5, 1.0], activation="linear", inputs=1)
    >>> generate(leaky, 3, start=[0], inputs=[4, 0, 0]).series
    array([4., 2., 1.])
    """
    networks = as_networks(network)
    steps, transient = whole_number(steps, "steps"), whole_number(transient, "transient")
    noise = number(noise, "noise")
    random = generator(rng) if start is None or noise else None
    window = networks[0].window
    driving = driving_rows(inputs, earlier_inputs, window, transient + steps)
    tables = 1 if driving is None else len(driving)
    starts = start_windows(start, window, len(networks) if len(networks) > 1 else tables, random)
    if tables not in (1, len(starts)):
        raise InputError(f"inputs must be one table or one per orbit ({len(starts)}), but has {tables}.")
    networks *= len(starts) // len(networks)
    run = run_orbits(
        networks,
        starts,
        steps,
        inputs=driving,
        transient=transient,
        noise=noise,
        rng=random,
        fields=bool(fields),
        threads=threads,
        progress=progress,
    )
    if isinstance(network, Network) and np.ndim(start) <= len(window.shape) and np.ndim(inputs) < 3:  # type: ignore[arg-type]
        if run.diverged_at[0]:
            raise DivergenceError(int(run.diverged_at[0]))
        return Run(run.series[0], run.window[0], None if run.fields is None else run.fields[0], run.diverged_at[0])
    if lost := np.count_nonzero(run.diverged_at):
        warnings.warn(f"{lost} of {len(networks)} orbits diverged; see run.diverged_at.", RuntimeWarning, stacklevel=2)
    return run


def run_orbits(
    networks: Sequence[Network],
    starts: Floats,
    steps: int,
    *,
    inputs: Floats | None = None,
    transient: int = 0,
    noise: Any = 0.0,
    rng: Seed | list[np.random.Generator] = None,
    fields: bool = False,
    threads: int | None = None,
    progress: bool = False,
) -> Run:
    """`generate` for arguments that are already checked. Divergence is only recorded.

    The series have an axis of channels if the `starts` have. `inputs` are as for `run_chunks`, or one table for all.
    `noise` is a standard deviation, one per orbit, or (orbits, channels); `rng` is a seed, or a Generator per orbit.
    """
    count, units = len(networks), len(networks[0].weights[0])
    channels = networks[0].channels
    affordable(count * steps * (channels + fields * units), "The run")
    recorded = np.empty((count, steps, units)) if fields else None
    run = Run(
        np.empty((count, steps, *starts.shape[2:])),
        np.array(starts, order="C"),
        recorded,
        np.zeros(count, dtype=np.int64),
    )
    series, windows = run.series.reshape(count, steps, channels), run.window.reshape(count, -1, channels)
    noisy = isinstance(noise, np.ndarray) or noise > 0
    # A stream per orbit keeps its noise independent of how orbits are grouped and chunked.
    streams = (rng if isinstance(rng, list) else generator(rng).spawn(count)) if noisy else []

    def run_group(group: list[int]) -> None:
        def draw_noise(target: Floats) -> None:
            for column, orbit in enumerate(group):
                size = noise[orbit] if isinstance(noise, np.ndarray) else noise
                target[..., column] = streams[orbit].normal(0.0, size, target.shape[:2])

        rows = slice(group[0], group[-1] + 1) if group[-1] - group[0] < len(group) else group
        members = [networks[orbit] for orbit in group]
        for chunk in run_chunks(
            members,
            starts[rows],
            transient + steps,
            inputs=None if inputs is None else np.broadcast_to(inputs, (count, *inputs.shape[1:]))[rows],
            draw_noise=draw_noise if noisy else None,
            record_fields=fields,
        ):
            end = chunk.first + len(chunk.values) - transient
            if end > 0:
                kept = min(end, len(chunk.values))
                series[rows, end - kept : end] = chunk.values[-kept:].transpose(2, 0, 1)
                if recorded is not None:
                    recorded[rows, end - kept : end] = chunk.fields[-kept:].transpose(2, 0, 1)
            if end == steps:
                windows[rows] = chunk.window.transpose(2, 0, 1)
            advance_bar(len(chunk.values) * len(group))
            if not np.isfinite(chunk.values).all() and _mark_divergence(run, group, chunk.first, chunk.values):
                break

    if threads is None and count > 1 and count * (transient + steps) * step_work(networks[0]) < _WORK_FOR_THREADS:
        threads = 1
    with progress_bar("Generating", count * (transient + steps), progress) as advance_bar:
        map_threads(run_group, plan_groups(networks), threads)
    for orbit in run.diverged_at.nonzero()[0]:
        lost = slice(max(run.diverged_at[orbit] - 1 - transient, 0), None)
        run.series[orbit, lost] = run.window[orbit] = np.nan
        if recorded is not None:
            recorded[orbit, lost] = np.nan
    return run


def _mark_divergence(run: Run, group: list[int], first: int, values: Floats) -> bool:
    """Record where orbits first left the range, and say whether the whole group has."""
    for orbit, finite in zip(group, np.transpose(np.isfinite(values).all(axis=1))):
        if not run.diverged_at[orbit] and not finite.all():
            run.diverged_at[orbit] = first + finite.argmin() + 1
    return bool(run.diverged_at[group].all())
