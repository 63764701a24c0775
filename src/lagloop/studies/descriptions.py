"""A network from a short description, as written in a TOML file."""

from collections.abc import Mapping
from typing import Any

from lagloop.network.builders import fourier_weights, random_network
from lagloop.network.network import Network
from lagloop.support.checks import choice, number, whole_number
from lagloop.support.errors import InputError
from lagloop.theory.linear import varied_layers, with_ratio

_SOURCES = {
    "weights": ("weights",),
    "wavenumbers": ("lags", "wavenumbers", "amplitudes", "phases", "layers"),
    "lags": ("lags", "hidden", "zero_sum", "seed"),
}
_COMMON = ("activation", "gains", "ratio", "vary", "biases", "skip", "bounds")
KEYS = frozenset(_COMMON).union(*_SOURCES.values())


def build_network(description: Mapping[str, Any]) -> Network:
    """The network that a dict describes.

    It gives the weights in one of three ways:

    - `weights`, as for `Network`;
    - `lags` and `wavenumbers`, with optional `amplitudes` and `phases` as for `fourier_weights`, and `layers`, the
      later weight matrices (by default one output unit that adds up the first layer; ``[]`` for a perceptron);
    - `lags`, with optional `hidden`, `zero_sum` and `seed` (default 0), as for `random_network`.

    `activation`, `gains`, `biases`, `skip` and `bounds` are as for `Network`. `ratio` sets the gains to that multiple
    of the critical one: all of them, or with ``vary = "first"`` the first layer's, in which case `gains` gives the
    others.

    Examples
    --------
    >>> build_network({"lags": 200, "wavenumbers": [17], "ratio": 1.5})
    Network(200:1:1, gains=(0.15, 0.15), activation=(tanh, tanh))
    """
    source = next((key for key in _SOURCES if key in description), None)
    if source is None or (source != "weights" and "lags" not in description):
        raise InputError(
            "A network needs weights, or lags (with wavenumbers for Fourier weights, or alone for random ones)."
        )
    for key in description:
        choice(key, "setting for this kind of network,", _SOURCES[source] + _COMMON)
    given = description.get
    if source == "weights":
        weights = description["weights"]
    elif source == "wavenumbers":
        first = fourier_weights(
            description["lags"],
            description["wavenumbers"],
            amplitudes=given("amplitudes", 1.0),
            phases=given("phases", 0.0),
        )
        if not isinstance(layers := given("layers", [[1.0] * len(first)]), list | tuple):
            raise InputError("layers must be a list of weight matrices.")
        weights = [first, *layers]
    else:
        seed = whole_number(given("seed", 0), "seed")
        weights = random_network(
            description["lags"], hidden=given("hidden", ()), zero_sum=given("zero_sum", False), rng=seed
        ).weights
    network = Network(
        weights,
        gains=given("gains", 1.0),
        activation=given("activation", "tanh"),
        biases=given("biases"),
        skip=given("skip"),
        bounds=given("bounds"),
    )
    if "ratio" not in description:
        if "vary" in description:
            raise InputError("vary says which gains ratio sets, so it needs a ratio.")
        return network
    vary = given("vary", "all")
    ratio, layers_set = number(description["ratio"], "ratio"), varied_layers(network, vary)
    if "gains" in description and layers_set == len(network.weights):
        raise InputError(
            'ratio sets every gain, so gains would be lost; give one of them, or vary = "first" with later layers.'
        )
    try:
        return with_ratio(network, ratio, vary=vary)
    except InputError as error:
        raise InputError(
            f"ratio is relative to a critical gain, and this network has none; give gains instead. {error}"
        ) from error
