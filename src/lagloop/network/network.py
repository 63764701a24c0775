"""The Network value."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lagloop.network.activation import Activation, as_activation, is_pair, is_step
from lagloop.network.window import Window
from lagloop.support.archive import write_archive
from lagloop.support.checks import Floats, finite_array, real_array, whole_number
from lagloop.support.errors import InputError


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Network:
    """A sliding-window network: it reads the last `lags` values of a series and outputs the next.

    Layer l computes ``activation[l](gains[l] * weights[l] @ x + biases[l])``. Networks are immutable, and equal
    when their parameters are.

    Parameters
    ----------
    weights
        One matrix per layer, with a row per unit. Column 0 of the first is lag 1, and the last has a row per
        channel. With several channels, the first columns are every channel at lag 1, the next at lag 2, and so on.
        A perceptron is one matrix, or one vector.
    gains
        One number, or one per layer.
    activation
        One, or one per layer, of "tanh", "sin", "sign" (with sign(0) = +1), "arctan", "linear", "relu", "leaky_relu"
        (with slope 0.01 below zero), "sigmoid" or an `Activation`.
    biases
        One entry per layer: a value per unit, a single value, or None.
    skip
        Weights of a linear function of the window that is added to the output: one per column of the first layer,
        and a row of those per channel.
    bounds
        The lowest and highest value, to which each output is clipped; or such a pair per channel.
    inputs, input_lags
        How many known inputs drive it, and how many values of each it reads, the present one included. They take the
        first layer's last columns: every input at lag 0, then at lag 1, and so on.

    Examples
    --------
    >>> Network([np.ones((3, 100)), [[1, 0.95, 0.9]]], gains=0.16)
    Network(100:3:1, gains=(0.16, 0.16), activation=(tanh, tanh))
    >>> Network([0.5, 2.0, 1.0], activation="linear", inputs=1, input_lags=2)
    Network(1+2:1, gains=(1), activation=(linear))
    """

    weights: tuple[Floats, ...]
    gains: tuple[float, ...]
    activation: tuple[str | Activation, ...]
    biases: tuple[Floats, ...] | None
    skip: Floats | None
    bounds: Any
    window: Window

    def __init__(
        self,
        weights: ArrayLike | Sequence[ArrayLike],
        *,
        gains: ArrayLike = 1.0,
        activation: Any = "tanh",
        biases: Any = None,
        skip: ArrayLike | None = None,
        bounds: ArrayLike | None = None,
        inputs: int = 0,
        input_lags: int = 1,
    ) -> None:
        matrices = _matrices(weights)
        depth, window = len(matrices), _window(matrices, inputs, input_lags)
        each_gain = np.ravel(finite_array(gains, "gains")).tolist()
        several = isinstance(activation, tuple | list) and not is_pair(activation)
        each_activation = [as_activation(one) for one in (activation if several else [activation])]
        vars(self).update(
            weights=matrices,
            gains=_per_layer(each_gain, depth, "gains"),
            activation=_per_layer(each_activation, depth, "activation"),
            biases=None if biases is None else _biases(biases, matrices),
            skip=None if skip is None else _skip(skip, window),
            bounds=None if bounds is None else _bounds(bounds, window.channels),
            window=window,
            _derived={},
        )

    @property
    def lags(self) -> int:
        """The length of the window, N."""
        return self.window.lags

    @property
    def channels(self) -> int:
        """How many values it outputs at each step."""
        return self.window.channels

    @property
    def inputs(self) -> int:
        return self.window.inputs

    @property
    def input_lags(self) -> int:
        return self.window.input_lags

    @property
    def hidden(self) -> tuple[int, ...]:
        """The widths of the hidden layers; empty for a perceptron."""
        return tuple(len(matrix) for matrix in self.weights[:-1])

    @property
    def architecture(self) -> str:
        """The shape as the papers write it, such as "100:3:1". "4x3+20x2:8:3" also reads 20 values of 2 inputs."""
        read = [(self.lags, self.channels), (self.input_lags, self.inputs)]
        first = "+".join(f"{lags}x{count}" if count > 1 else str(lags) for lags, count in read if count)
        return ":".join(map(str, (first, *self.hidden, self.channels)))

    def replace(self, **changes: Any) -> Network:
        """A copy with some of the constructor's arguments changed."""
        return Network(**(self.arguments() | changes))

    def save(self, path: Any) -> None:
        """Write the network to a file that `lagloop.load` reads."""
        write_archive(path, "network", saved_form(self))

    def arguments(self) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in ("weights", "gains", "activation", "biases", "skip")}
        # Sweep stores fingerprint these, so a network does not list the bounds or inputs that it lacks.
        given |= {} if self.bounds is None else {"bounds": self.bounds}
        return given | ({"inputs": self.inputs, "input_lags": self.input_lags} if self.inputs else {})

    def _key(self) -> Hashable:
        arrays = (*self.weights, *(self.biases or ()), *(() if self.skip is None else (self.skip,)))
        contents = tuple((array + 0.0).tobytes() for array in arrays)  # adding zero makes -0.0 equal to 0.0
        return self.architecture, self.gains, self.activation, self.skip is None, self.bounds, contents

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __getstate__(self) -> dict[str, Any]:
        return self.arguments()

    def __setstate__(self, state: dict[str, Any]) -> None:
        Network.__init__(self, **state)

    def __repr__(self) -> str:
        gains = ", ".join(f"{gain:.6g}" for gain in self.gains)
        names = ", ".join(one if isinstance(one, str) else "custom" for one in self.activation)
        extras = "".join(f", with {name}" for name in ("biases", "skip", "bounds") if getattr(self, name) is not None)
        return f"Network({self.architecture}, gains=({gains}), activation=({names}){extras})"


def is_smooth(network: Network) -> bool:
    return not any(map(is_step, network.activation))


def saved_form(network: Network) -> dict[str, Any]:
    if not all(isinstance(activation, str) for activation in network.activation):
        raise InputError("A network with your own activation cannot be saved, since the file holds no code.")
    return network.arguments()


def derived[Derived](network: Network, key: Hashable, compute: Callable[[], Derived]) -> Derived:
    """Remember something computed from a network, such as its packed form."""
    known: dict[Hashable, Derived] = vars(network)["_derived"]
    if key not in known:
        known[key] = compute()
    return known[key]


def with_arrays(
    network: Network, weights: Sequence[Floats], biases: Sequence[Floats] | None, skip: Floats | None
) -> Network:
    """`replace` for frozen, finite arrays of the right shapes. Checking them would cost more than a small fit."""
    copy = object.__new__(Network)
    vars(copy).update(vars(network), weights=tuple(weights), biases=biases and tuple(biases), skip=skip, _derived={})
    return copy


def as_network(given: Any) -> Network:
    if not isinstance(given, Network):
        raise InputError(f"Expected a Network, not {type(given).__name__}.")
    return given


def as_plain_network(given: Any, job: str) -> Network:
    """For a `job` that is defined for the papers' networks alone."""
    if not as_network(given).window.is_plain:
        extra = f"{given.channels} channels" if given.channels > 1 else "inputs"
        raise InputError(f"{job} needs a network with one channel and no inputs, but this one has {extra}.")
    return as_network(given)


def bounds_table(network: Network) -> Floats:
    """A row per channel, infinite if there are none."""
    return np.full((network.channels, 2), network.bounds or (-np.inf, np.inf))


def as_networks(given: Any) -> list[Network]:
    """One network or several, as a list."""
    networks = [as_network(one) for one in (given if np.iterable(given) else [given])]
    if not networks:
        raise InputError("Expected at least one Network, but the list is empty.")
    for other in networks:
        if other is not networks[0] and other.architecture != networks[0].architecture:
            shapes = f"{networks[0].architecture} and {other.architecture}"
            raise InputError(f"Networks that run together must have the same shape, but these are {shapes}.")
    return networks


def frozen(array: Floats) -> Floats:
    # An array over bytes cannot be made writeable again.
    return np.frombuffer(array.tobytes()).reshape(array.shape)


def _matrices(weights: Any) -> tuple[Floats, ...]:
    layered = isinstance(weights, tuple | list) and len(weights) > 0 and not np.isscalar(weights[0])
    matrices: list[Floats] = []
    for layer, given in enumerate(weights if layered else [weights]):
        matrix = np.atleast_2d(finite_array(given, f"The weights of layer {layer}"))
        if matrix.ndim != 2 or matrix.size == 0:
            raise InputError(f"The weights of layer {layer} must be a non-empty matrix, not of shape {matrix.shape}.")
        if matrices and matrix.shape[1] != len(matrices[-1]):
            raise InputError(
                f"The weights of layer {layer} must have {len(matrices[-1])} columns, one per unit of the layer "
                f"before, but have {matrix.shape[1]}."
            )
        matrices.append(frozen(matrix))
    return tuple(matrices)


def _window(matrices: tuple[Floats, ...], inputs: Any, input_lags: Any) -> Window:
    inputs, columns, channels = whole_number(inputs, "inputs"), matrices[0].shape[1], len(matrices[-1])
    input_lags = whole_number(input_lags, "input_lags", 1) if inputs else 0
    lags, spare = divmod(columns - inputs * input_lags, channels)
    if lags < 1 or spare:
        driving = f", besides {inputs * input_lags} for the inputs" if inputs else ""
        raise InputError(
            f"The last layer has {channels} row{'s' * (channels > 1)}, one per channel, so the first must have as many "
            f"columns for each lag{driving}, but it has {columns}."
        )
    return Window(lags, channels, inputs, input_lags)


def _skip(given: Any, window: Window) -> Floats:
    if window.channels == 1:
        return _row(given, window.width, "skip", "column" if window.inputs else "lag")
    return _row(given, window.channels * window.width, "skip", "channel and column").reshape(window.channels, -1)


def _per_layer(values: list[Any], depth: int, name: str) -> tuple[Any, ...]:
    if len(values) not in (1, depth):
        raise InputError(f"{name} must be one value or one per layer ({depth}), but {len(values)} were given.")
    return tuple(values * (depth // len(values)))


def _row(given: Any, length: int, name: str, per: str) -> Floats:
    row = finite_array(given, name).ravel()
    if row.size != length:
        raise InputError(f"{name} must have {length} values, one per {per}, but has {row.size}.")
    return frozen(row)


def _bounds(given: Any, channels: int) -> Any:
    ends = real_array(given, "bounds")
    if ends.shape not in ((2,), (channels, 2)) or not np.isfinite(ends).all() or (ends[..., 0] > ends[..., 1]).any():
        raise InputError(f"bounds must be two finite numbers, the lowest output and the highest, not {given!r}.")
    pairs = tuple(map(tuple, np.broadcast_to(ends, (channels, 2)).tolist()))
    return pairs if channels > 1 else pairs[0]


def _biases(biases: Any, matrices: tuple[Floats, ...]) -> tuple[Floats, ...]:
    rows = []
    for layer, given in enumerate(
        _per_layer(list(biases) if np.iterable(biases) else [biases], len(matrices), "biases")
    ):
        units = len(matrices[layer])
        row = [0.0 if given is None else given] * units if given is None or np.isscalar(given) else given
        rows.append(_row(row, units, f"The bias of layer {layer}", "unit"))
    return tuple(rows)
