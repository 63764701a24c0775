"""Another library's model as a chain of affine maps and activations, and the `Network` that computes the same."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lagloop.kernels.activations import LEAK
from lagloop.network.network import Network
from lagloop.support.checks import Floats


class Affine(NamedTuple):
    """``matrix @ x + offset``."""

    matrix: Floats
    offset: Floats

    def after(self, earlier: Affine | None) -> Affine:
        if earlier is None:
            return self
        return Affine(self.matrix @ earlier.matrix, self.matrix @ earlier.offset + self.offset)

    def inverse(self) -> Affine:
        matrix = np.asarray(np.linalg.inv(self.matrix), float)
        return Affine(matrix, -matrix @ self.offset)


type Stage = Affine | str  # a string names a built-in activation


class Foreign(NamedTuple):
    """What was read from a model. `predict` is the model's own, on rows of inputs, and rounds to `epsilon`."""

    stages: Sequence[Stage]
    predict: Callable[[Floats], Floats]
    epsilon: float


def leaky_stages(slope: float, units: int) -> list[Stage]:
    """Leaky ReLU. For a slope that is not built in, it is ``relu(x) - slope * relu(-x)``, on twice the units."""
    if built_in := {0.0: "relu", LEAK: "leaky_relu"}.get(slope):
        return [built_in]
    same = np.eye(units)
    split = Affine(np.vstack([same, -same]), np.zeros(2 * units))
    join = Affine(np.hstack([same, -slope * same]), np.zeros(units))
    return [split, "relu", join]


def network_of(stages: Sequence[Stage]) -> Network:
    """Each activation ends a layer, which takes all affine maps since the last one. Columns keep the model's order."""
    width = next(stage.matrix.shape[1] for stage in stages if isinstance(stage, Affine))
    layers: list[Affine] = []
    activations: list[str] = []
    pending: Affine | None = None
    for stage in [*stages, "linear"] if isinstance(stages[-1], Affine) else stages:
        if isinstance(stage, Affine):
            pending, width = stage.after(pending), len(stage.matrix)
        else:
            layers.append(pending or Affine(np.eye(width), np.zeros(width)))
            activations.append(stage)
            pending = None
    return Network(
        [layer.matrix for layer in layers], biases=[layer.offset for layer in layers], activation=activations
    )
