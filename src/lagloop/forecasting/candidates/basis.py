"""How a network's hidden units see its window: through a few smooth combinations of the columns."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from lagloop.forecasting.candidates.candidate import columns_of
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.summaries import Summaries, summaries_of
from lagloop.network.network import Network
from lagloop.network.window import Window
from lagloop.support.checks import Floats

WHITENING = 0.2  # the power of its variance by which a component is divided; 0.5 would blow up the noise
_SHORTEST_FADE = 3.0


class Reading(NamedTuple):
    """Of each input, `recent` values, and fading means of those up to `slow` steps back."""

    recent: int
    slow: int = 0


class Shape(NamedTuple):
    """The hidden units see `components` of the `lags`, whose shares fade over `memory` steps, and of any inputs.

    If there is a `mirror`, the rule is odd about that value: f(-x) = -f(x). A network that acts `on_changes` sees only
    differences between values, and outputs the next difference. If its inputs are `straight`, only the skip path sees
    them, as when a force acts on a mass with friction or on a stiff spring.
    """

    lags: tuple[int, ...]
    components: int
    memory: float
    hidden: tuple[int, ...]
    mirror: float | None = None
    reading: Reading = Reading(1)
    on_changes: bool = False
    straight: bool = False
    whitening: float = WHITENING

    @property
    def odd(self) -> bool:
        return self.mirror is not None


class Basis(NamedTuple):
    """`matrix` takes the `window`'s columns to components. Outputs come in `units`, and add to `carried` columns."""

    window: Window
    matrix: Floats
    units: Floats
    carried: Floats  # (channels, columns)
    summaries: Summaries | None  # which are the window's inputs

    @property
    def of_inputs_alone(self) -> np.ndarray:
        """Which components read nothing that is fed back."""
        return np.asarray(~self.matrix[: self.window.state].any(axis=0))

    def expanded(self, reduced: Network, bounds: Floats | None) -> Network:
        """The network on the window that does what `reduced` does on the components."""
        weights = [reduced.weights[0] @ self.matrix.T, *reduced.weights[1:]]
        weights[-1] = weights[-1] * self.units[:, None]
        biases = reduced.biases and [*reduced.biases[:-1], reduced.biases[-1] * self.units]
        skip = None
        if reduced.skip is None:
            weights[0] = weights[0] + self.carried
        else:
            skip = np.atleast_2d(reduced.skip) @ self.matrix.T * self.units[:, None] + self.carried
        return reduced.replace(weights=weights, biases=biases, skip=skip, bounds=bounds, inputs=self.window.inputs)


def basis_of(data: Data, shape: Shape, rows: int) -> Basis:
    """The leading principal components of the faded window, mildly whitened."""
    summaries = summaries_for(data, shape.reading) if data.drives else None
    data = data.summarised(summaries) if summaries else data
    window = data.window(shape.lags[-1])
    windows, targets = data.windows(window.lags, rows)
    carried = np.eye(window.channels, window.width) * shape.on_changes
    changes = targets.reshape(len(windows), -1) - windows[:, : window.channels]
    units = changes.std(axis=0) + 1e-12 if shape.on_changes else np.ones(window.channels)

    columns = columns_of(shape.lags)
    by_lag = np.eye(window.lags)[:, columns] * np.exp(-columns / shape.memory)
    by_lag = np.eye(window.lags)[:, :-1] - np.eye(window.lags)[:, 1:] if shape.on_changes else by_lag
    faded = block_diag(np.kron(by_lag, np.diag(1 / units)), np.eye(window.inputs))
    seen = windows @ faded
    if summaries:  # a long mean of a quick input is small, but counts as much as any
        is_mean = np.append(np.zeros(faded.shape[1] - window.inputs, dtype=bool), summaries.are_means)
        sizes = np.where(is_mean, seen.std(axis=0) + 1e-12, 1.0)
        faded, seen = faded / sizes, seen / sizes
    count, fed_back = max(shape.components, window.channels), faded.shape[1] - window.inputs
    parts = np.split(seen, [fed_back], axis=1) if shape.straight else [seen]
    components = block_diag(*(_components(part, count, shape.whitening) for part in parts))
    return Basis(window, faded @ components, units, carried, summaries)


def _components(seen: Floats, count: int, whitening: float) -> Floats:
    variances, directions = np.linalg.eigh(seen.T @ seen / len(seen))
    variances, directions = variances[::-1][:count], directions[:, ::-1][:, :count]
    variances = np.maximum(variances, 1e-14 * variances[0] + 1e-300)
    return np.asarray(directions / variances**whitening / np.sqrt(np.sum(variances ** (1 - 2 * whitening))))


def summaries_for(data: Data, reading: Reading) -> Summaries:
    shortest, longest = max(reading.recent / 2, 2), reading.slow / 3
    memories = np.geomspace(shortest, longest, max(int(np.log2(longest / shortest)) + 1, 2)) if longest else np.zeros(0)
    fading = np.exp(-np.arange(reading.recent) / max(reading.recent, _SHORTEST_FADE))
    return summaries_of(data.delays, fading, memories, reading.slow)
