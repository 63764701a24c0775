"""What a network reads at each step: the one place that knows the order of its columns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagloop.support.checks import Floats, Integers


class Window(NamedTuple):
    """The last `lags` values of each channel, and the present and earlier values of each input: `input_lags` in all.

    Columns run newest first: every channel at lag 1, then at lag 2 and so on; then every input at lag 0, at lag 1 and
    so on. Series run oldest first, as (time, channels) and (time, inputs).
    """

    lags: int
    channels: int = 1
    inputs: int = 0
    input_lags: int = 0

    @property
    def state(self) -> int:
        """The columns that are fed back."""
        return self.lags * self.channels

    @property
    def width(self) -> int:
        return self.state + self.inputs * self.input_lags

    @property
    def span(self) -> int:
        """The state of a filter or a tangent that takes one channel at a time, and so is partway through a step."""
        return self.state + self.channels - 1

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the values that start an orbit."""
        return (self.lags, self.channels) if self.channels > 1 else (self.lags,)

    @property
    def is_plain(self) -> bool:
        return self.channels == 1 and not self.inputs

    @property
    def last_first(self) -> Integers:
        """The state's columns in the reverse of the order in which a flattened series holds them, and back again."""
        return np.arange(self.state).reshape(self.lags, self.channels)[:, ::-1].ravel()

    def split(self, matrix: Any) -> tuple[Any, Any]:
        """Views of the last axis as (lags, channels) and as (input lags, inputs)."""
        fed_back, driving = matrix[..., : self.state], matrix[..., self.state :]
        rest = matrix.shape[:-1]
        return fed_back.reshape(*rest, self.lags, self.channels), driving.reshape(*rest, self.input_lags, self.inputs)

    def by_column(self, of_channels: Any, of_inputs: Any) -> Floats:
        """A value for each column, from one for each channel and input."""
        return np.append(np.tile(of_channels, self.lags), np.tile(of_inputs, self.input_lags))

    def along(self, values: Floats) -> Floats:
        """What is fed back to predict each of the values (time, channels) after the first window."""
        return sliding_window_view(values[:-1], self.lags, axis=0)[..., ::-1].swapaxes(1, 2).reshape(-1, self.state)

    def inputs_for(self, inputs: Floats, start: int, stop: int) -> Floats:
        """The rows that steps `start` to `stop` read. Before the first row, the inputs are as they are there."""
        return inputs[np.maximum(np.arange(start - self.input_lags + 1, stop), 0)]

    def stepped_by_channel(self, gradients: Floats) -> Floats:
        """Gradients, whose rows take the channels in turn, by the `span` values before each in a flattened series."""
        if self.channels == 1:
            return gradients[:, : self.state]
        stepped = np.zeros((len(gradients), self.span))
        for channel in range(self.channels):
            rows = slice(channel, None, self.channels)
            stepped[rows, channel : channel + self.state] = gradients[rows, self.last_first]
        return stepped
