"""The public `design`."""

from numpy.typing import ArrayLike

from lagloop.designing.lines import as_lines
from lagloop.designing.target import Target
from lagloop.designing.trial import failure
from lagloop.designing.waveforms import as_waveform
from lagloop.network.network import Network
from lagloop.support.errors import InputError

_WIDENINGS = (1, 2, 4)  # of the shortest window, in turn; a longer one couples the lines less, but settles later


def design(
    frequencies: ArrayLike | None = None, amplitudes: ArrayLike | None = None, *, waveform: ArrayLike | None = None
) -> Network:
    """A network whose attractor has the given spectral lines, or else is the given periodic waveform.

    The weights come in closed form from harmonic balance. The network is then run from 22 random starts and kicked
    three times (fewer, if its window is very long), and is returned only if every orbit settles on the target. An
    orbit takes about 20 windows to settle on lines, and 4 on a waveform.

    Parameters
    ----------
    frequencies
        Up to eight, in cycles per step, above 0 and at most 1/2. They are met to 1e-5, and never lock, even if they
        are rational or harmonics of each other. Their phases depend on the start.
    amplitudes
        One for all, or one for each frequency; 1 by default. They are met to 1%.
    waveform
        The values of one period, one for each step, with any offset. They are met to 2% of their standard deviation
        (RMS), shifted by a whole number of steps that depends on the start.

    Raises
    ------
    InputError
        With the reason, if the lines are too close or too unequal, the period too long, or the network misses.

    Examples
    --------
    >>> import lagloop as ll
    >>> network = design([0.05, 0.15], [2.0, 0.5])
    >>> found = ll.frequencies(ll.generate(network, 2_000, transient=2_000).series, count=2)
    >>> found.frequencies.round(6), found.amplitudes.round(6)
    (array([0.05, 0.15]), array([2. , 0.5]))
    >>> sorted(ll.generate(design(waveform=[0, 1, 5]), 3, transient=500).series.round(3).tolist())[1:]
    [1.0, 5.0]
    """
    target = _target(frequencies, amplitudes, waveform)
    shortest, longest = target.shortest_window(), target.longest_window()
    if shortest > longest:
        raise InputError(
            f"No network is designed, since {target.obstacle()}: "
            f"that needs a window of {shortest:,.0f} lags, and the limit here is {longest:,}."
        )
    for window in (shortest * widening for widening in _WIDENINGS if shortest * widening <= longest):
        network = target.network(window)
        if (failed := failure(network, target)) is None:
            return network
    raise InputError(f"The series is a stationary state of a network with {network.lags:,} lags, but that {failed}.")


def _target(frequencies: ArrayLike | None, amplitudes: ArrayLike | None, waveform: ArrayLike | None) -> Target:
    if waveform is None and frequencies is not None:
        return as_lines(frequencies, 1.0 if amplitudes is None else amplitudes)
    if waveform is not None and frequencies is None and amplitudes is None:
        return as_waveform(waveform)
    raise InputError("Give either frequencies with their amplitudes, or a waveform.")
