"""The paper's explicit series for the amplitudes, corrected. They share no numerics with `solve`, so they check it.

Both take a network whose first-layer units each have their own wavenumber and no phase, and field amplitudes A.
They return the right-hand side of the amplitude equations, which equals A at a stationary state.
"""

import functools
import itertools

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import jv, zeta

from lagloop.network.network import Network
from lagloop.support.checks import Floats, finite_array
from lagloop.support.errors import InputError
from lagloop.theory.response import components, is_real_mode
from lagloop.theory.states import check_solvable

_MOST_TERMS = 5_000


def _prepare(network: Network, amplitudes: ArrayLike, activation: str) -> tuple[Floats, Floats]:
    """The amplitudes, and each unit's prefactor ``gain N R``."""
    check_solvable(network)
    if set(network.activation) != {activation} or len(network.hidden) not in (1, 2):
        raise InputError(f"This series is for {activation} networks with one or two hidden layers.")
    wavenumbers, coefficients = components(network.weights[0])
    present = np.abs(coefficients) > 1e-9 * np.abs(coefficients).max(initial=0.0)
    one_each = (present.sum(axis=0) == 1).all() and (present.sum(axis=1) == 1).all()
    if not one_each or not np.allclose(coefficients.imag, 0) or is_real_mode(wavenumbers / network.lags).any():
        raise InputError("This series needs each first-layer unit to have its own wavenumber, below N/2, and no phase.")
    sizes = finite_array(amplitudes, "amplitudes").ravel()
    if sizes.size != len(present):
        raise InputError(f"Expected {len(present)} amplitudes, one per first-layer unit, but got {sizes.size}.")
    return sizes, network.gains[0] * network.lags * coefficients.real[present]


def _tanh_series(x: Floats) -> Floats:
    """``sum C_n x^(2n-1)``, with the Bernoulli numbers in C_n written through zeta so that none overflows."""
    scaled = x / (np.pi / 2)
    reach = np.abs(scaled).max()
    if reach >= 1e-16 ** (0.5 / _MOST_TERMS):
        raise InputError(
            f"A unit's argument reaches {reach * np.pi / 2:.4f}, at or beyond the Bernoulli series' radius of "
            "convergence, pi/2; use solve."
        )
    n = np.arange(1, 2 + int(np.log(1e-16) / (2 * np.log(max(reach, 0.1)))))
    coefficients = (-1.0) ** (n + 1) * 4 / np.pi * (1 - 0.25**n) * zeta(2 * n)
    return np.asarray(scaled * np.polynomial.polynomial.polyval(scaled**2, coefficients))


def bernoulli_series(network: Network, amplitudes: ArrayLike) -> Floats:
    """Eqs. 13-15 and 21-24, for tanh networks of up to four first-layer units.

    Every tanh is replaced by its Bernoulli series. The paper's sums over harmonics, with their Kronecker deltas, pick
    out one Fourier coefficient, and are done here as the equivalent sum over a grid of angles.

    Raises
    ------
    InputError
        Outside the radius of convergence: every unit's argument must stay below pi/2.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> bernoulli_series(Network([fourier_weights(100, [17]), [[1]]], gains=0.16), [1.0946]).round(4)
    array([1.0946])
    """
    sizes, prefactors = _prepare(network, amplitudes, "tanh")
    if len(sizes) > 4:
        raise InputError(f"The Bernoulli series is limited to four first-layer units, not {len(sizes)}; use solve.")
    _tanh_series(sizes)  # the grid below misses the very peak of each cosine
    cosines = np.cos(np.pi * (np.arange(28) + 0.5) / 28)
    picks = np.indices((len(cosines),) * len(sizes)).reshape(len(sizes), -1)
    values = np.take_along_axis(_tanh_series(np.outer(sizes, cosines)), picks, axis=1)
    for weights, gain in zip(network.weights[1:], network.gains[1:]):
        values = _tanh_series(gain * weights @ values)
    return np.asarray(prefactors * (cosines[picks] * values).mean(axis=1))


def _orders(size: float) -> int:
    """The order beyond which Bessel functions of arguments up to `size` are negligible."""
    return int(size + 10 * size ** (1 / 3) + 8)


def bessel_series(network: Network, amplitudes: ArrayLike) -> Floats:
    """Eqs. 18 and 28-32, corrected, for sin networks of up to three second-layer units. It converges everywhere.

    With ``P(x, A) = <sin(x sin(A cos t)) cos t>`` and ``Q(x, A) = <cos(x sin(A cos t))>``, both sums of Bessel
    functions, one hidden layer gives ``A_i = gain N R_i P(x_i, A_i) prod_{k != i} Q(x_k, A_k)``, where x holds the
    output weights times their gain. A second hidden layer adds a sum over the harmonics of its units.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> network = Network([fourier_weights(100, [17, 19, 29]), [[1, 1, 1]]], gains=0.15, activation="sin")
    >>> bessel_series(network, [0.921963] * 3).round(5)
    array([0.92196, 0.92196, 0.92196])
    """
    sizes, prefactors = _prepare(network, amplitudes, "sin")
    couplings, shares = network.gains[1] * network.weights[1], np.ones(1)
    if len(network.hidden) == 2:
        outer = network.gains[2] * network.weights[2][0]
        ranges = [np.arange(-_orders(abs(weight)), _orders(abs(weight)) + 1) for weight in outer]
        if np.prod([float(len(orders)) for orders in ranges]) > 200_000:
            raise InputError("The Bessel series has too many terms for this second layer; use solve.")
        shares = functools.reduce(np.multiply.outer, map(jv, ranges, outer)).ravel()
        matter = np.abs(shares) > 1e-18
        couplings, shares = np.array(list(itertools.product(*ranges)))[matter] @ couplings, shares[matter]
    orders = np.arange(_orders(np.abs(couplings).max()))
    terms = jv(orders, couplings[:, :, None]) * np.where(orders, 2, 1)
    odd = (terms * jv(1, np.outer(sizes, orders)))[:, :, 1::2].sum(axis=2)
    even = (terms * jv(0, np.outer(sizes, orders)))[:, :, ::2].sum(axis=2)
    own = np.eye(len(sizes), dtype=bool)
    return np.asarray(prefactors * (shares @ np.where(own, odd[:, None, :], even[:, None, :]).prod(axis=2)))
