"""A network with one self-sustained oscillator for each spectral line.

Two first-layer units read the complex amplitude z of one line, and are deaf to the others. A ring of sin units, whose
fields are z seen from evenly spaced angles, returns the line with the amplitude 2 J1(|z|) (Ein-Dor and Kanter's Bessel
series), while their harmonics cancel. So nothing couples the lines, and harmonic balance has a closed-form solution.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.special
from numpy.typing import ArrayLike

from lagloop.designing.target import check_scale
from lagloop.network.network import Network
from lagloop.support.checks import Floats, Integers, finite_array
from lagloop.support.errors import InputError

_MOST_LINES = 8  # as many as `attractor` can count
_WEAKEST = 1e-6  # of the strongest line, whose rounding errors would blur a weaker one
_MOST_LAGS = 100_000  # shared between the lines; a trial of more would take over a few seconds
_RING = 8  # units per line. The lowest harmonic left is the 15th, at 4e-13 of the line: too weak to lock anything.
# The field's amplitude at the peak of J1, where the output does not pass on an error in amplitude.
_FIELD = float(scipy.special.jnp_zeros(1, 1)[0])
_FEWEST_LAGS_PER_LINE = 16  # so that the window averages away what saturated units put out after a kick
_SHORTEST_STRETCH = 2_000  # steps over which a small misfit means a far smaller error in frequency


class Lines(NamedTuple):
    """Wanted `frequencies`, distinct and in (0, 1/2], with their positive `amplitudes`."""

    frequencies: Floats
    amplitudes: Floats

    @property
    def size(self) -> float:
        return float(self.amplitudes.max())

    def closest_pair(self) -> tuple[float, float]:
        """Of the lines and their mirror images about 0 and 1/2, which a window must tell apart too."""
        # An alternation is its own mirror image, and counts once.
        ordered = np.unique([-self.frequencies.min(), *self.frequencies, 1 - self.frequencies.max()])
        closest = int(np.diff(ordered).argmin())
        return float(ordered[closest]), float(ordered[closest + 1])

    def shortest_window(self) -> float:
        """One beat of the closest pair."""
        low, high = self.closest_pair()
        return max(1 / (high - low), _FEWEST_LAGS_PER_LINE * len(self.frequencies))

    def longest_window(self) -> int:
        return _MOST_LAGS // len(self.frequencies)

    def obstacle(self) -> str:
        low, high = self.closest_pair()
        if low < 0:
            return f"the frequency {high:.10g} is too close to 0"
        if high > 0.5:
            return f"the frequency {low:.10g} is too close to 1/2"
        return f"the frequencies {low:.10g} and {high:.10g} are too close together"

    def network(self, window: float) -> Network:
        count = len(self.frequencies)
        # A least-squares fit of all lines to the window passes each line and none of the others.
        reading = np.linalg.pinv(self._waves(np.arange(1, math.ceil(window) + 1)))
        reading *= _FIELD / self.amplitudes.repeat(2)[:, None]
        angles = np.pi * np.arange(_RING) / _RING
        rings = np.kron(np.eye(count), np.column_stack([np.cos(angles), np.sin(angles)]))
        output = np.kron(self.amplitudes, np.cos(angles)) / (_RING * scipy.special.j1(_FIELD))
        return Network([reading, rings, output], activation=["linear", "sin", "linear"])

    def judge(self, lags: int) -> LineJudge:
        waves = self._waves(np.arange(max(2 * lags, _SHORTEST_STRETCH)))
        return LineJudge(self.amplitudes, waves, np.asarray(np.linalg.pinv(waves), float))

    def _waves(self, steps: Integers) -> Floats:
        """A column for each line's cosine, and one for its sine."""
        angles = 2 * np.pi * (np.outer(steps, self.frequencies) % 1)
        sines = np.sin(angles) * (self.frequencies < 0.5)  # an alternation has none, except by rounding
        return np.stack([np.cos(angles), sines], axis=2).reshape(len(steps), -1)


class LineJudge(NamedTuple):
    amplitudes: Floats
    waves: Floats
    fitting: Floats

    @property
    def steps(self) -> int:
        return len(self.waves)

    def misfit(self, series: Floats) -> float:
        """The largest relative error of an amplitude, or all that is not in the lines over the weakest of them."""
        coefficients = self.fitting @ series
        amplitudes = np.hypot(coefficients[::2], coefficients[1::2])
        rest = (series - self.waves @ coefficients) / self.amplitudes.min()
        return float(max(np.abs(amplitudes / self.amplitudes - 1).max(), np.abs(rest).max()))


def as_lines(frequencies: ArrayLike, amplitudes: ArrayLike) -> Lines:
    wanted = np.atleast_1d(finite_array(frequencies, "frequencies"))
    sizes = np.atleast_1d(finite_array(amplitudes, "amplitudes"))
    if wanted.ndim != 1 or not 1 <= len(wanted) <= _MOST_LINES:
        raise InputError(f"frequencies must be a list of 1 to {_MOST_LINES} numbers, but has shape {wanted.shape}.")
    if sizes.shape not in ((1,), wanted.shape):
        raise InputError(f"amplitudes must be one number or one per frequency ({len(wanted)}), not {sizes.size}.")
    if len(outside := wanted[(wanted <= 0) | (wanted > 0.5)]):
        raise InputError(f"Frequencies are in cycles per step, above 0 and at most 0.5, but one is {outside[0]:g}.")
    distinct, counts = np.unique(wanted, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"The frequency {distinct[counts.argmax()]:g} is given more than once.")
    if sizes.min() <= 0:
        raise InputError(f"Amplitudes must be above 0, but one is {sizes.min():g}.")
    if sizes.min() < _WEAKEST * sizes.max():
        raise InputError(f"An amplitude under {_WEAKEST:g} of the largest would be lost in that one's rounding.")
    check_scale(sizes, "The largest amplitude")
    return Lines(wanted, np.broadcast_to(sizes, wanted.shape))
