"""The Lyapunov exponents of fitted networks."""

import numpy as np

from lagloop.dynamics.exponents import Lyapunov, Piece, exponents_along, kaplan_yorke
from lagloop.dynamics.generation import run_orbits
from lagloop.dynamics.kalman import Linearised
from lagloop.dynamics.lines import find_lines
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.network.derivatives import first_fields, lagged
from lagloop.network.network import Network
from lagloop.support.checks import Floats
from lagloop.support.threads import map_threads

_ORBITS = 8


def _own_windows(member: Member, data: Data) -> list[Floats]:
    """Windows along those of the network's own orbits that neither leave the attractor nor fall into a cycle."""
    network = member.network
    steps = int(min(max(4_000 * data.scales.period, 40_000), 2e7 / max(network.hidden, default=1) + 16_000) // _ORBITS)
    rows = data.rows(network.lags)[-2_000:]
    starts = member.starts(data.values, rows[np.linspace(len(rows) // 2, len(rows) - 1, _ORBITS).astype(int)])
    orbits = run_orbits([network] * _ORBITS, starts, steps + network.lags).series
    return [
        lagged(orbit, network.lags)
        for orbit in orbits
        if not np.isin(orbit, network.bounds or ()).any()
        and 0.6 < orbit[steps // 2 :].std() * member.scale / data.scale < 1.5
        and find_lines(orbit[-steps // 2 :], 8).explained < 0.9999
    ]


def _data_windows(member: Member, data: Data) -> list[Floats]:
    values = (data.bridged[-20_000:] - member.centre) / member.scale
    if member.noise.observation:
        return [Linearised(member.network, values, member.noise).windows]
    return [lagged(values, member.network.lags)]


def member_exponents(members: list[Member], data: Data) -> list[Lyapunov]:
    """Along the networks' own orbits, where enough are sound. Along the data they tend to read too high."""

    def along(network: Network, inputs: Floats) -> Lyapunov:
        pieces = (
            first_fields(network, np.ascontiguousarray(inputs[at : at + 500])) for at in range(0, len(inputs), 500)
        )
        pieces = (Piece(fields, np.zeros(len(fields), dtype=bool)) for fields in pieces)
        count, aligning = min(network.lags, 8 if network.hidden else network.lags), min(len(inputs) // 10, 300)
        return exponents_along(network, pieces, count, aligning, len(inputs) - aligning)

    def pooled(job: tuple[Member, list[Floats]]) -> Lyapunov:
        found = [along(job[0].network, inputs) for inputs in job[1]]
        exponents, errors = np.mean([(one.exponents, one.errors) for one in found], axis=0)
        return Lyapunov(
            exponents, errors / np.sqrt(len(found)), kaplan_yorke(exponents, len(exponents) == job[0].network.lags)
        )

    # Wide networks are slow to run, and one of them is enough.
    members = [member for member in members if sum(member.network.hidden) <= 300][:4] + [
        member for member in members if sum(member.network.hidden) > 300
    ][:1]
    own = map_threads(lambda member: (member, _own_windows(member, data)), members)
    sound = [job for job in own if len(job[1]) >= _ORBITS / 4]
    return map_threads(pooled, sound or [(member, _data_windows(member, data)) for member in members])
