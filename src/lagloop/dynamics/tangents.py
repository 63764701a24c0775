"""Tangent vectors along an orbit: choosing the method from the network's shape, and keeping account of their growth."""

import math

import numpy as np

from lagloop.dynamics.slopes import field_slopes
from lagloop.kernels.convolution import twiddle_factors
from lagloop.kernels.tangents import Blocks, grow_tangents
from lagloop.network.derivatives import by_output
from lagloop.network.network import Network, is_smooth
from lagloop.network.packing import aligned_zeros, packed_copies, whole_vectors
from lagloop.support.checks import Floats, Mask, affordable
from lagloop.support.threads import checkpoint

_CACHED_VALUES = 60_000  # slopes or gradients that stay in cache
_CHUNK_WORK = 100_000_000  # multiply-adds between checks for Ctrl-C
_FEWEST_STEPS = 16  # in one call, to repay its overhead
_LAGS_PER_UNIT_FOR_FFT = 60  # the measured break-even point, if the transform of the vectors counts as a unit
# The FFT's rounding acts as weights of 1e-16 at every lag, which would outlast true ones that die away.
_FAINTEST_TAIL = 1e-6


class Tangents:
    """Tangent vectors, and their growth since it was last collected."""

    def __init__(self, network: Network, count: int) -> None:
        self.network, self.count = network, count
        # The skip path counts as one more unit per channel, with a slope of 1.
        skip = np.zeros((0, network.window.width)) if network.skip is None else np.atleast_2d(network.skip)
        self.weights = np.vstack([network.gains[0] * network.weights[0] * is_smooth(network), skip])
        # Lags beyond the last one that is read are erased. Of the rest, the most strongly contracted direction
        # follows exactly from the determinant, which spares the vectors the widest spread of rates.
        read = network.window.split(self.weights.any(axis=0))[0].any(axis=1)
        lags = int(np.flatnonzero(read).max(initial=-1)) + 1
        kept = network.window._replace(lags=lags)
        self.lags = kept.span
        self.by_determinant = count >= lags > 0 and network.channels == 1
        self.carried = min(count, kept.state) - self.by_determinant
        affordable(6 * self.lags * self.carried, "The tangent vectors")
        self.basis = aligned_zeros(self.lags + max(4 * self.lags, 256), whole_vectors(self.carried))
        self.window = self.basis[: self.lags, : self.carried]
        self.window[:] = np.random.default_rng(0).standard_normal(self.window.shape)
        self.scratch = (aligned_zeros(self.carried, whole_vectors(self.lags)), np.zeros((self.carried, 2)))
        self.sizes = np.zeros(self.carried)
        self.growth, self.volume, self.interval = np.zeros(self.carried), 0.0, 8
        self.blocks = self._blocks()
        size = network.window.width * network.channels
        cached = math.inf if self.blocks else _CACHED_VALUES // size * (1 + count // 16)
        self.rows_at_once = network.channels * int(max(_FEWEST_STEPS, min(cached, _CHUNK_WORK // (size * count))))

    def _blocks(self) -> Blocks | None:
        """What the FFT needs, or None where direct sums are faster or safer."""
        units, width = len(self.weights), self.basis.shape[1]
        if self.network.channels > 1 or not is_smooth(self.network):
            return None
        if self.lags < _LAGS_PER_UNIT_FOR_FFT * (1 + units):
            return None
        block = 2 ** round(math.log2(2 * math.sqrt(self.lags)))
        sizes = np.abs(self.weights[:, : self.network.lags])
        if (sizes[:, -block:].max(axis=1) < _FAINTEST_TAIL * sizes.max(axis=1)).any():
            return None
        filters = np.ascontiguousarray(packed_copies(self.network).filters(block)[..., 0])
        ring, known = aligned_zeros(filters.shape[2], block, 2, width), aligned_zeros(units, block, 2, width)
        return Blocks(
            self.weights[:, :block].copy(), filters, twiddle_factors(block), ring, known, aligned_zeros(block)
        )

    def advance(self, fields: Floats, clipped: Mask) -> None:
        """Follow some steps, given the first layer's fields and which outputs were held at a bound."""
        steps = max(_CACHED_VALUES // (len(self.weights) * self.network.channels), _FEWEST_STEPS)
        for first in range(0, len(fields), steps):
            self._follow(self._slopes(fields[first : first + steps], clipped[first : first + steps]))

    def _slopes(self, fields: Floats, clipped: Mask) -> Floats:
        """The derivatives of each output by the fields of `weights`."""
        network = self.network
        slopes = field_slopes(network, by_output(network, fields))
        if network.skip is not None:
            slopes = np.hstack([slopes, np.tile(np.eye(network.channels), (len(fields), 1))])
        slopes[clipped.ravel()] = 0.0
        return slopes

    def _follow(self, slopes: Floats) -> None:
        if self.by_determinant:
            with np.errstate(divide="ignore"):
                self.volume += np.log(np.abs(slopes @ self.weights[:, self.lags - 1])).sum()
        for first in range(0, len(slopes) if self.carried else 0, self.rows_at_once):
            checkpoint()
            gradients = slopes[first : first + self.rows_at_once]
            if self.blocks is None:
                by_lag = self.network.window.stepped_by_channel(np.dot(gradients, self.weights))
                gradients = by_lag[:, : self.lags]
            gradients = np.ascontiguousarray(gradients)
            self.interval = grow_tangents(
                gradients, self.blocks, self.basis, self.lags, *self.scratch, self.growth, self.interval
            )

    def collect(self) -> Floats:
        growth, before = np.full(self.count, -np.inf), self.sizes
        with np.errstate(divide="ignore", invalid="ignore"):
            # Elimination leaves the vectors skewed, and their orthogonal parts settle the account.
            self.sizes = np.log(np.abs(np.diagonal(np.linalg.qr(self.window, mode="r"))))
            growth[: self.carried] = self.growth + self.sizes - before
            if self.by_determinant:
                growth[self.carried] = self.volume - growth[: self.carried].sum()
        self.growth[:], self.volume = 0.0, 0.0
        return growth
