"""Weights with a chosen spectrum, and random networks."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lagloop.network.network import Network
from lagloop.support.checks import Floats, Seed, affordable, finite_array, generator, whole_number
from lagloop.support.errors import InputError

MOST_LAGS = 10_000_000


def fourier_weights(lags: int, wavenumbers: Any, *, amplitudes: Any = 1.0, phases: Any = 0.0) -> Floats:
    """First-layer weights ``sum R cos(2 pi K j / N - pi phi)`` at lags j = 1..N, with a row per unit.

    Parameters
    ----------
    lags
        The length of the window, N.
    wavenumbers
        One entry per unit: a wavenumber K, or a list of them for a unit with several components.
    amplitudes, phases
        R, and phi in units of pi: one number for all, or one entry per unit, shaped like that unit's wavenumbers.

    Examples
    --------
    >>> fourier_weights(4, [1, [1, 2]]).round(12) + 0.0
    array([[ 0., -1.,  0.,  1.],
           [-1.,  0., -1.,  2.]])
    """
    lags = whole_number(lags, "lags", 1, MOST_LAGS)
    units = list(wavenumbers) if np.iterable(wavenumbers) else [wavenumbers]
    affordable(lags * len(units), "The weights")
    weights = np.zeros((len(units), lags))
    for row, unit, amplitude, phase in zip(
        weights, units, _per_unit(amplitudes, len(units), "amplitudes"), _per_unit(phases, len(units), "phases")
    ):
        components = finite_array(unit, "wavenumbers").ravel()
        if not {amplitude.size, phase.size} <= {1, components.size}:
            raise InputError(f"A unit with {components.size} wavenumbers needs as many amplitudes and phases, or one.")
        turns = np.outer(np.arange(1, lags + 1), components) % lags / lags
        row[:] = (amplitude * np.cos(2 * np.pi * turns - np.pi * phase)).sum(axis=1)
    return weights


def _per_unit(given: Any, units: int, name: str) -> list[Floats]:
    entries = list(given) if np.iterable(given) else [given] * units
    if len(entries) != units:
        raise InputError(f"{name} must be one number or one entry per unit ({units}), but {len(entries)} were given.")
    return [finite_array(entry, name).ravel() for entry in entries]


def hidden_widths(hidden: Any, most: int = 100_000) -> tuple[int, ...]:
    """The widths of the hidden layers, from one number (0 for none) or a list."""
    if isinstance(hidden, str) or not np.iterable(hidden):
        return (width,) if (width := whole_number(hidden, "hidden", 0, most)) else ()
    return tuple(whole_number(width, "The width of a hidden layer", 1, most) for width in hidden)


def random_network(
    lags: int,
    *,
    hidden: int | Sequence[int] = (),
    gains: ArrayLike = 1.0,
    activation: Any = "tanh",
    zero_sum: bool = False,
    rng: Seed = None,
) -> Network:
    """A network whose every unit has a Gaussian weight vector of length 1.

    Parameters
    ----------
    lags, hidden
        The length of the window, and the widths of the hidden layers (none for a perceptron).
    gains, activation
        As for `Network`.
    zero_sum
        Make each first-layer unit's weights sum to zero, which removes their constant component.
    rng
        A seed or Generator. By default each call gives a new network.

    Examples
    --------
    >>> random_network(50, gains=2.5, activation="sin", rng=0)
    Network(50:1, gains=(2.5), activation=(sin))
    """
    sizes = (whole_number(lags, "lags", 2 if zero_sum else 1, MOST_LAGS), *hidden_widths(hidden), 1)
    affordable(sum(inputs * units for inputs, units in itertools.pairwise(sizes)), "The weights")
    random = generator(rng)
    weights = [random.standard_normal((units, inputs)) for inputs, units in itertools.pairwise(sizes)]
    if zero_sum:
        weights[0] -= weights[0].mean(axis=1, keepdims=True)
    unit_rows = [matrix / np.linalg.norm(matrix, axis=1, keepdims=True) for matrix in weights]
    return Network(unit_rows, gains=gains, activation=activation)
