"""Driving the online-learning kernel for one group of students."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lagloop.kernels import online
from lagloop.kernels.online import BLOCK
from lagloop.network.network import Network
from lagloop.network.packing import aligned_zeros, packed_together, whole_vectors
from lagloop.support.checks import Floats, Integers
from lagloop.support.threads import checkpoint

_MARKS_PER_DECADE = 12


class Schedule(NamedTuple):
    rate: float
    target: float
    window: int
    passes: int
    by_mistakes: bool


class Progress(NamedTuple):
    """`parameters` has a row, with gains folded in, for each of the `times`, or only for the last."""

    stopped: bool
    times: Integers
    errors: Floats
    parameters: Floats


def _marks(earliest: int, rows: int, passes: int) -> Integers:
    """The times of the curves. They fall between the kernel's blocks, so stopping at them changes no result."""
    total = rows * passes
    earliest = min(earliest, total)
    count = 2 + int(_MARKS_PER_DECADE * np.log10(total / earliest))
    marks = np.round(earliest * (total / earliest) ** (np.arange(count) / (count - 1))).astype(np.int64)
    return np.unique(marks + np.minimum(-(marks % rows) % BLOCK, -marks % rows))


def learn_online(
    students: Sequence[Network], series: Sequence[Floats], schedule: Schedule, traced: bool
) -> list[Progress]:
    """Train students of one kind, each on its own of the equally long `series`."""
    group = _Group(students, series, schedule)
    lags, count = students[0].lags, len(students)
    marks = _marks(max(lags // 10, 1) if traced else schedule.window, group.rows, schedule.passes)
    states, snapshots = [np.full(group.state.shape, np.nan)], [group.parameters()] if traced else []
    for mark in marks.tolist():
        going = group.learn_until(mark)
        states.append(group.state.copy())
        if traced:
            snapshots.append(group.parameters())
        if not going:
            break
    sums, seen = np.array(states)[:, [online.ERROR_SUM, online.STEPS], :count].transpose(1, 2, 0)
    errors, parameters = np.maximum(sums, 0.0) / np.minimum(seen, schedule.window), snapshots or [group.parameters()]
    times = np.nan_to_num(seen).astype(np.int64)
    ends = 2 + np.searchsorted(marks, times[:, -1])
    return [
        Progress(not group.state[online.RATE, index], times[index, :end], errors[index, :end], curve[:end])
        for index, (end, curve) in enumerate(zip(ends.tolist(), np.stack(parameters, axis=1)))
    ]


class _Group:
    """Students in the kernel's layout."""

    def __init__(self, students: Sequence[Network], series: Sequence[Floats], schedule: Schedule) -> None:
        self.model, self.count, self.series, self.schedule = students[0], len(students), series, schedule
        self.packed = packed_together(students)
        orbits, lags = self.packed.orbits, self.model.lags
        self.rows, self.done = len(series[0]) - lags, 0
        self.padding = whole_vectors(lags) - lags if orbits == 1 else 0
        units = len(self.model.weights[0]) + (self.model.skip is not None)
        first = aligned_zeros(units, (self.padding + lags) * orbits)
        self.by_lag = first.reshape(units, -1, orbits)[:, self.padding :][:, ::-1]
        self.by_lag[:] = self.packed.weights_by_unit(0)[:units]
        self.longest = BLOCK * min(max(5_000_000 // self.packed.arrays[1].size, 1), 8_192 // orbits, self.rows)
        self.history = aligned_zeros(3 * BLOCK + self.padding + lags + self.longest, orbits)
        self.loaded = range(0)
        self.state, self.errors = np.zeros((3, orbits)), aligned_zeros(schedule.window, orbits)
        self.state[online.RATE, : self.count] = schedule.rate
        self.products = np.zeros((BLOCK, orbits))
        mask, block = (np.arange(4) >= self.padding).astype(float), aligned_zeros(2 * BLOCK, units * orbits)
        self.arrays = (self.packed.lanes, self.packed.arrays, self.packed.new_nodes(), first, mask, block)

    def _history_from(self, row: int) -> Floats:
        """The series in the kernel's layout, with the values that precede it as the spare rows."""
        if row not in self.loaded:
            self.loaded, lead = range(row, min(row + self.longest, self.rows)), BLOCK + self.padding
            values = np.array([own[max(row - lead, 0) : self.loaded.stop + self.model.lags] for own in self.series]).T
            self.history[:lead] = 0.0
            self.history[max(lead - row, 0) :][: len(values), : self.count] = values
        return self.history[row - self.loaded.start :]

    def learn_until(self, mark: int) -> bool:
        """Return whether any student is still learning."""
        options = (self.schedule.target, self.model.biases is not None, self.schedule.by_mistakes)
        while (going := any(self.state[online.RATE].tolist())) and self.done < mark:
            checkpoint()
            history = self._history_from(row := self.done % self.rows)
            count = min(mark - self.done, self.loaded.stop - row)
            if row == 0:
                self.products[:] = 0.0
            progress = (row == 0, self.state, self.errors, self.done)
            online.learn(*self.arrays, self.products, history, count, *progress, *options)
            self.done += count
        return going

    def parameters(self) -> Floats:
        """A row per student, in the order of `parameters_of`."""
        biases = self.packed.arrays[2]
        orbits, parts = self.packed.orbits, []
        for layer, matrix in enumerate(self.model.weights):
            parts.append(
                (self.packed.weights_by_unit(layer) if layer else self.by_lag)[: len(matrix)].reshape(-1, orbits)
            )
            if self.model.biases is not None:
                parts.append(biases[self.packed.nodes_of(layer, len(matrix))].reshape(-1, orbits))
        if self.model.skip is not None:
            parts.append(self.by_lag[-1])
        return np.concatenate(parts).T[: self.count]
