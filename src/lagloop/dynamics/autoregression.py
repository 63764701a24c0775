"""Linear windows: making them from autocovariances, keeping them stable, and filtering values with them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from lagloop.dynamics.generation import run_orbits
from lagloop.kernels.choosing import likeliest_mix
from lagloop.kernels.lattice import continue_linearly, filter_exactly, solve_yule_walker, step_down
from lagloop.network.network import Network, derived, frozen, with_arrays
from lagloop.network.packing import whole_vectors
from lagloop.support.checks import Floats
from lagloop.support.threads import checkpoint

_MOST_GAPS = 400  # revised at once. A step costs their number squared, and older ones have settled.
_UNIT_ROOT = 1e-9  # weights that sum to 1 within rounding act on changes
_SHRINKAGES = np.geomspace(1e-10, 1.0, 21).tolist()
_NUGGET = 1e-10  # of the variance: keeps the equations of exact cycles solvable
_STEPS_PER_CHECK = 2_000
_FEW_STEPS = 500  # beyond which the engine's FFT pays
_SEARCH_STEPS = np.array([2.4, 1.2, 0.6])  # in the logarithm of a share
_FARTHEST = 24.0  # from the prior, where a share is lost in rounding


def linear_network(weights: Floats, bias: float = 0.0) -> Network:
    return with_arrays(_blank(len(weights)), [frozen(weights[None])], [frozen(np.array([float(bias)]))], None)


@lru_cache(maxsize=256)
def _blank(lags: int) -> Network:
    return Network(np.zeros(lags), activation="linear")


def bias_of(network: Network) -> float:
    return 0.0 if network.biases is None else float(network.biases[-1][0])


def stabilised(weights: Floats) -> Floats:
    """The weights with their roots drawn towards zero, if need be, until none grows."""
    shrunk = weights
    for shrinkage in _SHRINKAGES:
        if step_down(shrunk.copy()):
            break
        shrunk = weights * (1 - shrinkage) ** np.arange(1, len(weights) + 1)
    return np.asarray(shrunk)


def acts_on_changes(weights: Floats) -> bool:
    return bool(abs(weights.sum() - 1) < _UNIT_ROOT)


def summed(weights: Floats) -> Floats:
    """Weights on the values that do what `weights` do on their changes."""
    return np.asarray(np.concatenate([weights, [0.0]]) - np.concatenate([[-1.0], weights]))


def differenced(weights: Floats) -> Floats:
    """The inverse of `summed`, for weights that add up to 1."""
    return np.asarray(weights.cumsum()[:-1] - 1)


def yule_walker(covariances: Floats) -> tuple[Floats, float]:
    """The best linear window for these autocovariances, which is stable, and the share of variance that it leaves."""
    variance = covariances[0] * (1 + _NUGGET) + 1e-300
    weights = np.zeros(len(covariances) - 1)
    solve_yule_walker(np.ascontiguousarray(covariances), variance, weights)
    return weights, max(1 - float(weights @ covariances[1:] / variance), 0.0)


def best_autoregression(correlations: Floats, orders: Sequence[int]) -> tuple[Floats, float]:
    """`yule_walker` of the order that Akaike's criterion picks, from a whole series' `autocorrelation`."""
    padded = np.pad(correlations, (0, max(orders)))
    fits = [yule_walker(padded[: order + 1]) for order in orders]
    return min(fits, key=lambda fit: len(correlations) * np.log(fit[1] + 1e-300) + 2 * len(fit[0]))


def likeliest_shares(parts: Floats, series: Floats, width: float) -> Floats:
    """Factors for rows of autocovariances, whose sum then suits a Gaussian series best, up to scale.

    Their logarithms have a prior of this `width` about zero.
    """
    shifts, count = np.zeros(len(parts)), len(series)
    scratch = np.zeros(count), np.zeros((4, whole_vectors(count + 4)))
    likeliest_mix(np.ascontiguousarray(parts[:, :count]), series, _SEARCH_STEPS, width, _FARTHEST, shifts, *scratch)
    return np.exp(shifts)


def continued(network: Network, starts: Floats, steps: int) -> Floats:
    """The next values after each row of `starts`. For a few, packing the network would take longer than running it."""
    if steps > _FEW_STEPS:
        return run_orbits([network] * len(starts), starts, steps).series
    series = np.empty((len(starts), network.lags + steps))
    series[:, : network.lags] = starts
    continue_linearly(network.weights[0][0, ::-1].copy(), bias_of(network), series)
    return series[:, network.lags :]


class _Lattice(NamedTuple):
    """`orders` has the bias and the relative error variance of the best window of each length, from 0."""

    whole: Floats
    orders: Floats
    reflections: Floats


def _lattice(network: Network) -> _Lattice:
    weights = network.weights[0][0]
    on_changes = acts_on_changes(weights)
    reflections = stabilised(differenced(weights) if on_changes else weights).copy()
    step_down(reflections)
    orders = np.ones((len(weights) + 1, 2))
    shorter = orders[int(on_changes) : -1][::-1]
    shorter[:, 0], shorter[:, 1] = 1 - reflections[::-1], 1 - reflections[::-1] ** 2
    shorter[:] = 1 / shorter.cumprod(axis=0)
    orders[:, 0] *= bias_of(network)
    if on_changes:  # nothing is known of the level before its first value
        orders[0] = 0.0, np.inf
    return _Lattice(weights[::-1].copy(), orders, reflections)


class ExactFilter:
    """The Kalman filter of a linear network along exact measurements with gaps, of which the first is none.

    Each gap is estimated from the values before and after it. `variances` are those of the `predictions`' errors, over
    that of a full window with no gaps. Fewer values than a window are predicted by the best shorter one.
    """

    def __init__(self, network: Network, observed: Floats, *, revise: bool = True) -> None:
        self.network, self.lags, self.now = network, network.lags, 0
        self.estimates = np.array(observed)
        self.predictions, self.variances = np.full((2, len(observed)), np.nan)
        self._lattice = derived(network, "lattice", lambda: _lattice(network))
        self._windows = (np.zeros(self.lags), np.zeros(self.lags))
        gaps = min(int(np.isnan(observed).sum()), self.lags + 1, _MOST_GAPS) * revise
        width = whole_vectors(gaps + 1)
        self._gaps = (np.zeros(gaps, dtype=np.int64), np.zeros((gaps, width)), np.zeros(width))
        self._count = 0

    def advance(self, stop: int) -> ExactFilter:
        while self.now < stop:
            checkpoint()
            end = min(stop, self.now + _STEPS_PER_CHECK)
            state = (self.estimates, self.now, end, *self._gaps, self._count)
            arguments: tuple[Any, ...] = (*self._lattice, *self._windows, *state, self.predictions, self.variances)
            self._count = filter_exactly(*arguments)
            self.now = end
        return self

    def window_before(self, stop: int) -> Floats:
        """Move on to `stop`, and return the best window from the values before it."""
        known = self.advance(stop).estimates[max(stop - self.lags, 0) : stop]
        return known.copy() if len(known) == self.lags else self._extended_back(known)

    def _extended_back(self, known: Floats) -> Floats:
        """A Gaussian series obeys the same window backwards in time, with its drift reversed."""
        backwards = ExactFilter(
            self.network, np.append(known[::-1], np.full(self.lags - len(known), np.nan)), revise=False
        )
        if len(self._lattice.reflections) < self.lags:
            backwards._lattice = self._lattice._replace(orders=self._lattice.orders * [-1.0, 1.0])
        return backwards.advance(self.lags).estimates[::-1]


def variances_ahead(network: Network, observed: Floats, steps: int) -> Floats:
    """Of the errors of a forecast from the end of `observed`, over that of one step from a full window."""
    run = ExactFilter(network, np.append(observed, np.full(steps, np.nan)))
    return np.asarray(run.advance(len(observed) + steps).variances[-steps:])
