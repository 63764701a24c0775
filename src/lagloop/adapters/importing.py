"""Networks from models that were trained elsewhere."""

import math
from typing import Any

import numpy as np

from lagloop.adapters import pytorch, scikit_learn
from lagloop.adapters.stages import Affine, Foreign, network_of
from lagloop.network.derivatives import predict
from lagloop.network.network import Network
from lagloop.support.checks import choice
from lagloop.support.errors import InputError

_READERS = {"sklearn": scikit_learn.read, "torch": pytorch.read}  # by package; neither is imported unless it is met
_PROBES = 64  # windows on which the copy is compared with the model
_WEAKEST_DIRECTION = 0.01  # of the first map's strongest; centring a weaker one would magnify the model's rounding


def import_network(model: Any, *, newest: str = "last") -> Network:
    """The `Network` that computes what a scikit-learn or PyTorch model does, from a window to the next value.

    Scalers are folded into the weights, so the network works in the data's own units. It is compared with the model
    on random windows before it is returned, and can be saved.

    Parameters
    ----------
    model
        With one output. From scikit-learn, a fitted MLPRegressor. It may be in a Pipeline behind StandardScaler,
        MinMaxScaler, MaxAbsScaler or RobustScaler, and in a TransformedTargetRegressor with those. From PyTorch, a
        Sequential of Linear, Tanh, ReLU, LeakyReLU, Sigmoid, Identity and, in evaluation mode, Dropout. A LeakyReLU
        whose slope is not 0.01 becomes twice as many ReLU units.
    newest
        Which of the model's inputs is lag 1: the "last", as when windows are cut from a series, or the "first".

    Raises
    ------
    InputError
        For anything else, which it names.

    Examples
    --------
    >>> from sklearn.neural_network import MLPRegressor
    >>> windows = np.lib.stride_tricks.sliding_window_view(np.sin(0.3 * np.arange(200)), 5)
    >>> model = MLPRegressor(hidden_layer_sizes=[8], tol=0.1, random_state=0).fit(windows[:, :4], windows[:, 4])
    >>> import_network(model)
    Network(4:8:1, gains=(1, 1), activation=(relu, linear), with biases)
    """
    is_reversed = choice(newest, "end for the newest value", ("last", "first")) == "last"
    foreign = _read(model)
    maps = [stage for stage in foreign.stages if isinstance(stage, Affine)]
    if (outputs := len(maps[-1].matrix)) != 1:
        raise InputError(f"The {type(model).__name__} has {outputs} outputs, but must have one: the next value.")
    network = network_of(foreign.stages)
    if not _agrees(network, foreign, maps[0]):
        raise InputError(
            f"The {type(model).__name__} does not predict what its layers compute, perhaps because of a hook or an "
            "overridden method, so it cannot be imported."
        )
    first, *later = network.weights
    return network.replace(weights=[first[:, ::-1], *later]) if is_reversed else network


def _read(model: Any) -> Foreign:
    for kind in type(model).__mro__:
        if reader := _READERS.get(kind.__module__.partition(".")[0]):
            return reader(model)
    raise InputError(
        f"{type(model).__name__} cannot be imported; expected scikit-learn's MLPRegressor or PyTorch's Sequential."
    )


def _agrees(network: Network, foreign: Foreign, first: Affine) -> bool:
    """To half the model's digits, on windows that its first map takes to values near 1, as it does its data."""
    centre = np.linalg.lstsq(first.matrix, -first.offset, rcond=_WEAKEST_DIRECTION)[0]
    spread = 1 / (np.linalg.norm(first.matrix, 2) or 1.0)
    windows = np.random.default_rng(0).normal(centre, spread, (_PROBES, len(centre)))
    theirs, ours = foreign.predict(windows), predict(network, windows)
    tolerance = math.sqrt(foreign.epsilon) * np.abs(ours).max()
    return theirs.shape == ours.shape and bool(np.abs(theirs - ours).max() <= tolerance)
