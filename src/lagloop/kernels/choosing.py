"""The loops by which a fit chooses: the loss of held-out errors, and the likeliest mix of autocovariances."""

import math

from lagloop.kernels.compiler import inline, kernel
from lagloop.kernels.lattice import gaussian_cost
from lagloop.support.checks import Floats, Integers


@kernel
def sum_by_lead(errors: Floats, lost: float, least: float, recency: float, sums: Floats) -> None:
    """Add to the three rows of `sums`: the count of known errors, their weights, and their weighted RMS so far.

    That RMS is at most `lost`, with `least` added in square. The last origin weighs exp(`recency`) times the first.
    """
    for origin in range(len(errors)):
        weight = math.exp(recency * origin / max(len(errors) - 1, 1))
        squares, count = 0.0, 0
        for lead in range(errors.shape[1]):
            if math.isfinite(errors[origin, lead]):
                squares += errors[origin, lead] ** 2
                count += 1
                sums[0, lead] += 1
                sums[1, lead] += weight
                sums[2, lead] += weight * math.sqrt(min(squares / count, lost * lost) + least * least)


@kernel
def pool_violators(values: Floats, starts: Integers) -> None:
    """Replace each stretch that falls by its mean, until none does. Importing SciPy's would slow every command."""
    pools = 0
    for stop in range(1, len(values) + 1):
        start, mean = stop - 1, values[stop - 1]
        while pools and values[starts[pools - 1]] > mean:
            pools -= 1
            earlier = starts[pools]
            mean += (values[earlier] - mean) * (start - earlier) / (stop - earlier)
            start = earlier
        values[start], starts[pools] = mean, start
        pools += 1
    for pool in range(pools):
        for at in range(starts[pool] + 1, starts[pool + 1] if pool + 1 < pools else len(values)):
            values[at] = values[starts[pool]]


@inline
def _cost_of_mix(parts: Floats, series: Floats, shifts: Floats, width: float, mixed: Floats, rows: Floats) -> float:
    centre, prior = 0.0, 0.0
    for shift in shifts:
        centre += shift / len(shifts)  # only the ratios of the shares count
    for lag in range(len(mixed)):
        mixed[lag] = 0.0
    for part in range(len(parts)):
        share = math.exp(shifts[part])
        prior += ((shifts[part] - centre) / width) ** 2
        for lag in range(len(mixed)):
            mixed[lag] += share * parts[part, lag]
    return gaussian_cost(mixed, series, rows) + prior


@kernel
def likeliest_mix(
    parts: Floats,
    series: Floats,
    steps: Floats,
    width: float,
    farthest: float,
    shifts: Floats,
    mixed: Floats,
    rows: Floats,
) -> None:
    """Move the logarithms of the shares of these autocovariances, the `shifts`, one at a time by each of the `steps`.

    Their prior has this `width` about zero. `mixed` and `rows` are scratch space.
    """
    cost = _cost_of_mix(parts, series, shifts, width, mixed, rows)
    for step in steps:
        for part in range(len(parts)):
            before = cost
            for move in (step, -step):
                while abs(shifts[part] + move) < farthest:
                    shifts[part] += move
                    trial = _cost_of_mix(parts, series, shifts, width, mixed, rows)
                    if not trial < cost:
                        shifts[part] -= move
                        break
                    cost = trial
                if cost < before:
                    break
