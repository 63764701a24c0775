"""What networks run on: one recording's values, and the inputs that go with them."""

from dataclasses import dataclass, field, replace

import numpy as np

from lagloop.dynamics.generation import run_orbits
from lagloop.forecasting.preparation.summaries import Summaries
from lagloop.network.network import Network
from lagloop.network.window import Window
from lagloop.support.checks import Floats, Integers
from lagloop.support.memo import Memo

_LEAD_IN = 64  # rows before the first, for a history that is shorter than a window


@dataclass(frozen=True, eq=False)
class Drive:
    """Standardised inputs, whose row `first` belongs to position 0.

    Before its first row, an input is expected to fade to its mean, by its `persistence` at each step back. `shared`
    holds what was derived from the table.
    """

    table: Floats = field(default_factory=lambda: np.zeros((1, 0)))
    persistence: Floats = field(default_factory=lambda: np.zeros(0))
    first: int = 0
    shared: Memo = field(default_factory=Memo)

    def since(self, start: int) -> Drive:
        return replace(self, first=self.first + start)

    def with_table(self, table: Floats) -> Drive:
        return Drive(table, self.persistence, self.first)

    def summarised(self, summaries: Summaries | None) -> Drive:
        if summaries is None:
            return self

        def summarise() -> Drive:
            lags = len(summaries.weights)
            rows = self.at(np.arange(-lags - _LEAD_IN, len(self.table)) - self.first)
            return Drive(summaries.of(rows)[lags:], np.ones(len(summaries.sources)), _LEAD_IN)

        return self.shared.derived(summaries.key, summarise).since(self.first)

    def at(self, positions: Integers) -> Floats:
        """Rows past the last are asked for only where nothing is known of the outcome, so it stands for them."""
        rows = positions + self.first
        found = self.table[np.clip(rows, 0, len(self.table) - 1)]
        found[rows < 0] *= self.persistence ** -rows[rows < 0, None]
        return np.asarray(found)

    def for_runs(self, window: Window, origins: Integers, steps: int) -> Floats | None:
        """As `run_orbits` takes them."""
        return self.at(origins[:, None] + np.arange(1 - window.input_lags, steps)) if window.inputs else None

    def for_filter(self, window: Window, start: int, stop: int) -> Floats | None:
        return self.at(np.arange(start + 1 - window.input_lags, stop)) if window.inputs else None

    def read(self, window: Window, positions: Integers) -> Floats:
        """The inputs' columns of a window, for each position."""
        return self.at(positions[:, None] - np.arange(window.input_lags)).reshape(len(positions), -1)

    def effect(self, network: Network, positions: Integers) -> Floats:
        """The outputs of a network that reads nothing but the present inputs."""

        def outputs() -> Floats:
            start = np.zeros((1, network.lags))
            return np.asarray(run_orbits([network], start, len(self.table), inputs=self.table[None]).series[0])

        found = self.shared.derived(id(network), lambda: (outputs(), network))[0]  # keeping it keeps its id in use
        return found[np.clip(positions + self.first, 0, len(found) - 1)]


NO_DRIVE = Drive()


@dataclass(frozen=True, eq=False)
class Past(Memo):
    """Values as (time, channels), with NaN at gaps. The `drive` goes on as far as any forecast from them."""

    table: Floats
    drive: Drive = NO_DRIVE

    def __len__(self) -> int:
        return len(self.table)

    def between(self, start: int, stop: int) -> Past:
        if start == 0 and stop >= len(self):
            return self
        return self.derived((start, stop), lambda: Past(self.table[start:stop], self.drive.since(start)))

    def with_channel(self, channel: int, values: Floats) -> Past:
        table = self.table.copy()
        table[:, channel] = values
        return Past(table, self.drive)
