"""The Lyapunov exponents of fitted networks, and how well the largest is known."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lagloop.dynamics.exponents import Lyapunov, Piece, exponents_along, kaplan_yorke
from lagloop.dynamics.generation import run_orbits
from lagloop.dynamics.kalman import Linearised
from lagloop.dynamics.lines import find_lines
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.past import Past
from lagloop.forecasting.preparation.timescales import FLOW
from lagloop.network.derivatives import first_fields
from lagloop.network.network import Network, bounds_table
from lagloop.support.checks import Floats
from lagloop.support.threads import map_threads

_MOST_MEMBERS, _MOST_UNITS = 6, 5_000  # in all, beyond the first two members: wide ones are slow to run
_ORBITS, _FEWEST_SOUND = 8, 2  # per member
_CYCLES, _FEWEST_STEPS = 4_000, 40_000  # of all its orbits together
_WORK, _SPARE_STEPS = 1e7, 10_000  # units times steps, and the steps that even the widest gets
_RECENT = 2_000  # rows, from which the orbits start
_SIZE = (0.6, 1.5)  # of a sound orbit, over that of the data
_REGULAR = 0.9999  # of an orbit's variance in eight lines: it has fallen into a cycle
_WORTH = 3  # a rule that was learned from a stretch knows its exponent about as well as an orbit so many times as long
_OVERSTATED = 6.0  # times the truth, is what an exponent along the data can be where the motion has sharp turns
_WIDEST = 3.0  # the logarithm of the interval's factor; a wider one says no more
_MOST_VALUES = 20_000
_EXPONENTS = 8  # for a network with hidden units; a longer window adds only its own
_ALIGNING, _PIECE = 300, 500  # steps


class Exponents(NamedTuple):
    """`interval` holds the largest with 90% probability. `doubt` is how far from zero their mean could lie by chance.

    `sound` is the share of the networks' own orbits that resemble the data.
    """

    exponents: Floats
    dimension: float | None
    interval: tuple[float, float]
    doubt: float
    sound: float


def exponents_of(members: list[Member], data: Data) -> Exponents:
    """Along the networks' own orbits, where enough are sound. Along the data they tend to read too high.

    The interval joins the scatter between members, which differ in seed and shape, to the error of sampling the
    attractor with so few data. Networks with no sound orbits give no dimension.
    """
    units = np.cumsum([sum(member.network.hidden) for member in members])
    members = members[: min(max(int(np.searchsorted(units, _MOST_UNITS)), 2), _MOST_MEMBERS)]
    own = map_threads(lambda member: (member, _own_windows(member, data)), members)
    jobs = [job for job in own if len(job[1]) >= _FEWEST_SOUND]
    overstated = 1.0 if jobs else _OVERSTATED
    jobs = jobs or [(member, _data_windows(member, data)) for member in members]
    found = map_threads(lambda job: _pooled(job[0].network, job[1], _WORTH * len(data)), jobs)

    largest = np.array([one.exponents[0] for one in found])
    middle, sampling = float(np.median(largest)), float(np.median([one.errors[0] for one in found]))
    between = np.sqrt(np.sum((largest - middle) ** 2) / max(len(found) - 1, 1))
    half = float(stdtrit(len(found) + _FEWEST_SOUND, 0.95) * np.hypot(between, sampling))
    bias = float(np.median([_bias(one.exponents) for one in found])) * (data.scales.period > FLOW)
    factor = float(np.exp(min(np.hypot(half, bias) / (abs(middle) + 1e-300), _WIDEST)))  # a rate stays positive
    # A window longer than the system's state adds exponents of its own, which can only raise the dimension.
    leanest = min(found, key=lambda one: one.kaplan_yorke or np.inf)
    exponents = np.append(middle, np.minimum(leanest.exponents[1:], middle))
    sound = sum(len(orbits) for _, orbits in own) / (_ORBITS * len(members))
    return Exponents(
        exponents,
        leanest.kaplan_yorke if overstated == 1 else None,
        (middle / max(factor, overstated), middle * factor),
        half / np.sqrt(len(found)),
        sound,
    )


def _bias(exponents: Floats) -> float:
    """A flow has an exponent of zero, so the one nearest to zero shows an error that all the networks may share."""
    nearest = float(np.abs(exponents[1:]).min(initial=np.inf))
    return nearest if nearest < exponents[0] else 0.0


def _own_windows(member: Member, data: Data) -> list[Floats]:
    """Windows along those of the network's own orbits that neither leave the attractor nor fall into a cycle."""
    network = member.network
    affordable = _WORK / max(network.hidden, default=1) + _SPARE_STEPS
    steps = int(min(max(_CYCLES * data.scales.period, _FEWEST_STEPS), affordable) // _ORBITS)
    rows = data.rows(network.lags)[-_RECENT:]
    starts = member.starts(Past(data.table), rows[np.linspace(len(rows) // 2, len(rows) - 1, _ORBITS).astype(int)])
    orbits = run_orbits([network] * _ORBITS, starts, steps + network.lags).series
    return [
        network.window.along(orbit)
        for orbit in orbits
        if not (orbit[..., None] == bounds_table(network)).any()
        and _SIZE[0] < np.mean(orbit[steps // 2 :].std(axis=0) * member.scale / data.scale) < _SIZE[1]
        and any(find_lines(column, 8).explained < _REGULAR for column in orbit[-steps // 2 :].T)
    ]


def _data_windows(member: Member, data: Data) -> list[Floats]:
    values = member.standard(Past(data.bridged.reshape(len(data), -1)), np.arange(len(data))[-_MOST_VALUES:])
    if member.noise.observation:
        return [Linearised(member.network, values, member.noise).windows[:: data.channels]]
    return [member.network.window.along(values)]


def _pooled(network: Network, orbits: list[Floats], length: int) -> Lyapunov:
    """The mean over the orbits, with the errors that one of this `length` would have, unless these are larger."""
    found = [_along(network, windows) for windows in orbits]
    exponents, errors = np.mean([(one.exponents, one.errors) for one in found], axis=0)
    errors *= np.sqrt(max(len(orbits[0]) / length, 1 / len(orbits)))
    return Lyapunov(exponents, errors, kaplan_yorke(exponents, len(exponents) == network.window.state))


def _along(network: Network, windows: Floats) -> Lyapunov:
    parts = (np.ascontiguousarray(windows[at : at + _PIECE]) for at in range(0, len(windows), _PIECE))
    pieces = (Piece(first_fields(network, part), np.zeros((len(part), network.channels), dtype=bool)) for part in parts)
    count = min(network.window.state, max(_EXPONENTS, network.channels)) if network.hidden else network.lags
    aligning = min(len(windows) // 10, _ALIGNING)
    return exponents_along(network, pieces, count, aligning, len(windows) - aligning)
