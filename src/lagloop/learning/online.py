"""Driving the online-learning kernel for one group of students."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lagloop.kernels import layers, online
from lagloop.kernels.simd import BUNDLE, SINGLE
from lagloop.network.network import Network
from lagloop.network.packing import aligned_zeros, pack
from lagloop.support.checks import Floats, Integers
from lagloop.support.threads import checkpoint

_MARKS_PER_DECADE = 12


class Schedule(NamedTuple):
    rate: float
    target: float
    window: int
    passes: int
    by_mistakes: bool


class Lesson(NamedTuple):
    """How one student fared.

    `parameters` has a row, with gains folded in, for each of the `times`, or only the last.
    """

    stopped: bool
    times: Integers
    errors: Floats
    parameters: Floats


def learn_online(
    students: Sequence[Network], series: Sequence[Floats], schedule: Schedule, traced: bool
) -> list[Lesson]:
    """Train students of one kind, each on its own of the equally long `series`."""
    group = _Group(students, schedule)
    lags, count = students[0].lags, len(students)
    rows = len(series[0]) - lags
    total = rows * schedule.passes
    earliest = min(max(lags // 10, 1) if traced else schedule.window, total)
    marks = np.geomspace(earliest, total, 2 + int(_MARKS_PER_DECADE * np.log10(total / earliest)))
    marks = np.unique(np.round(marks).astype(np.int64))
    errors, snapshots = [np.full(count, np.nan)], [group.parameters()] if traced else []
    done = 0
    for mark in marks.tolist():
        while done < mark and group.state[online.RATE].any():
            row = done % rows
            length = min(mark - done, rows - row, group.longest)
            group.learn([values[row : row + lags + length] for values in series], done)
            done += length
        seen = np.minimum(group.state[online.STEPS, :count], schedule.window)
        errors.append(np.maximum(group.state[online.ERROR_SUM, :count], 0.0) / seen)
        if traced:
            snapshots.append(group.parameters())
        if not group.state[online.RATE].any():
            break
    curves, parameters = np.array(errors), np.array(snapshots or [group.parameters()])
    lessons = []
    for index, steps in enumerate(group.state[online.STEPS, :count].astype(np.int64)):
        times = np.concatenate([[0], marks[marks < steps], [steps]])
        stopped = not group.state[online.RATE, index]
        lessons.append(Lesson(stopped, times, curves[: len(times), index], parameters[: len(times), index]))
    return lessons


class _Group:
    """Students in the kernel's layout."""

    def __init__(self, students: Sequence[Network], schedule: Schedule) -> None:
        self.model, self.count, self.schedule = students[0], len(students), schedule
        self.packed = pack(students, SINGLE if self.count == 1 else BUNDLE)
        orbits, lags = len(self.packed.lanes), self.model.lags
        self.padding = -lags % (16 // orbits)
        units = len(self.model.weights[0]) + (self.model.skip is not None)
        self.first = aligned_zeros(units, (self.padding + lags) * orbits)
        self.by_lag = self.first.reshape(units, -1, orbits)[:, self.padding :][:, ::-1]
        self.by_lag[:] = self._by_unit(0)[:units]
        self.mask = (np.arange(16) >= self.padding).astype(float)
        self.longest = int(np.clip(20_000_000 // self.packed.arrays[1].size, 1, 2048))
        self.history = aligned_zeros(1 + self.padding + lags + self.longest, orbits)
        self.state, self.errors = np.zeros((3, orbits)), aligned_zeros(schedule.window, orbits)
        self.state[online.RATE, : self.count] = schedule.rate
        self.nodes = self.packed.new_nodes()

    def _by_unit(self, layer: int) -> Floats:
        weights = self.packed.layer_weights(layer)
        return weights.transpose(0, 2, 1, 3).reshape(-1, weights.shape[1], weights.shape[3])

    def learn(self, stretches: list[Floats], done: int) -> None:
        checkpoint()
        values = np.array(stretches)
        self.history[1 + self.padding :][: values.shape[1], : self.count] = values.T
        network = (self.packed.lanes, self.packed.arrays, self.nodes, self.first, self.mask)
        options = (self.schedule.target, self.model.biases is not None, self.schedule.by_mistakes)
        online.learn(*network, self.history, values.shape[1] - self.model.lags, self.state, self.errors, done, *options)

    def parameters(self) -> Floats:
        """A row per student, in the order of `parameters_of`."""
        layout, _, biases = self.packed.arrays
        orbits, parts = len(self.packed.lanes), []
        for layer, matrix in enumerate(self.model.weights):
            parts.append((self._by_unit(layer) if layer else self.by_lag)[: len(matrix)].reshape(-1, orbits))
            if self.model.biases is not None:
                parts.append(biases[layout[layer, layers.NODES_AT] :][: len(matrix) * orbits].reshape(-1, orbits))
        if self.model.skip is not None:
            parts.append(self.by_lag[-1])
        return np.concatenate(parts).T[: self.count]
