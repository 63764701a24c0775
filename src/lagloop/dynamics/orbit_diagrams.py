"""What a network settles into, along a parameter."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lagloop.dynamics.attractors import field_amplitudes, undriven
from lagloop.dynamics.generation import Run, one_window, run_orbits
from lagloop.network.network import Network, as_networks
from lagloop.support.checks import Floats, Seed, affordable, choice, finite_array, generator, number, whole_number
from lagloop.support.errors import InputError
from lagloop.support.records import Record

_DIRECTIONS = {"both": ("up", "down"), "up": ("up",), "down": ("down",)}


class OrbitDiagram(Record):
    """The result of `orbit_diagram`. Where an orbit diverged, its values and amplitudes are NaN.

    Attributes
    ----------
    parameters
        In rising order, which all arrays follow, whatever the direction.
    directions
        What each entry along the arrays' first axis is: "up" or "down", or "fresh" if the state was not carried.
    series
        The outputs after the transient: (directions, parameters, steps), and then channels if there are several.
    amplitudes
        Of the first layer's fields, ``sqrt(2 mean(h^2))``: (directions, parameters, units).
    """

    parameters: Floats
    directions: tuple[str, ...]
    series: Floats
    amplitudes: Floats


def orbit_diagram(
    network_at: Callable[[float], Network],
    parameters: ArrayLike,
    *,
    carry: str | None = "both",
    steps: int | None = None,
    transient: int | None = None,
    start: ArrayLike | None = None,
    nudge: float = 1e-3,
    rng: Seed = 0,
) -> OrbitDiagram:
    """Run a network at each value of a parameter, and record where it settles.

    With the state carried from one value to the next, an orbit stays on its attractor for as long as that exists. So
    the ways up and down differ where attractors coexist, which is hysteresis. They also differ beside a bifurcation,
    where settling is slow, but that gap closes with a longer `transient`.

    Parameters
    ----------
    network_at
        A function from a number to a network, which must have the same shape for all.
    parameters
        The numbers, in any order.
    carry
        "up", "down", or "both" for up and then back down. None runs every network from `start`.
    steps, transient
        To record and to discard at each value; by default 20 and 500 windows, and at least 500 and 10,000.
    start, rng
        As for `generate`. An orbit that diverges begins again from `start` at the next value.
    nudge
        Noise that is added to a carried window, as a share of its size or the start's, whichever is larger. Without
        it an orbit could stay on a state that has become unstable, and feign hysteresis.

    Examples
    --------
    >>> found = orbit_diagram(lambda bias: Network([2.0], biases=bias), [-1, 0, 1])
    >>> found.directions, found.series[:, 1, -1].round(3)
    (('up', 'down'), array([-0.958,  0.958]))
    """
    values = _rising(parameters)
    directions = None if carry is None else _DIRECTIONS[choice(carry, "way to carry the state", _DIRECTIONS)]
    if not callable(network_at):
        raise InputError(f"Expected a function from a number to a Network, not {type(network_at).__name__}.")
    networks = as_networks([network_at(value) for value in values.tolist()])
    window = undriven(networks[0]).window
    steps = whole_number(max(20 * window.lags, 500) if steps is None else steps, "steps", 1)
    transient = whole_number(max(500 * window.lags, 10_000) if transient is None else transient, "transient")
    affordable(2 * len(values) * steps * window.channels, "The diagram")
    nudge, random = number(nudge, "nudge"), generator(rng)
    first = one_window(start, window, random)

    def run(members: Sequence[Network], begin: Floats) -> Run:
        starts = np.broadcast_to(begin, (len(members), *begin.shape))
        return run_orbits(members, starts, steps, transient=transient, fields=True)

    if directions is None:
        series, amplitudes = _measured(run(networks, first))
        return OrbitDiagram(values, ("fresh",), series[None], amplitudes[None])

    series = np.empty((len(directions), len(values), steps, *first.shape[1:]))
    amplitudes = np.empty((len(directions), len(values), len(networks[0].weights[0])))
    state = first
    for way, direction in enumerate(directions):
        for at in range(len(values))[:: 1 if direction == "up" else -1]:
            found = run([networks[at]], state)
            (series[way, at],), (amplitudes[way, at],) = _measured(found)
            state = first if found.diverged_at[0] else found.window[0]
            size = max(np.abs(state).max(), np.abs(first).max()) or 1.0
            state = random.normal(state, nudge * size)
    return OrbitDiagram(values, directions, series, amplitudes)


def _rising(parameters: Any) -> Floats:
    values = finite_array(parameters, "parameters")
    if values.ndim != 1 or not values.size:
        raise InputError(f"parameters must be a list of at least one number, but has shape {values.shape}.")
    return np.sort(values)


def _measured(run: Run) -> tuple[Floats, Floats]:
    """Each orbit's series and amplitudes."""
    assert run.fields is not None
    run.series[run.diverged_at > 0] = np.nan
    return run.series, np.array([field_amplitudes(fields) for fields in run.fields])
