"""The constant series that a network reproduces."""

import numpy as np
import scipy  # its slow modules load on first use

from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network, as_plain_network
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.threads import checkpoint
from lagloop.theory.linearisation import constant_fields, field_rates, linearised, skip_sum, stability

_ROUNDING = 16 * np.finfo(float).eps
_REACH = 1e9  # times the network's own scale; further out, rounding hides the biases
_SIZES = np.geomspace(1e-12, _REACH, 211)  # ten to a decade
_TURNING = np.sinh(np.linspace(-4, 4, 33))  # fields over which activations bend
_STRAIGHT = 0.3  # slopes within this share of a cell's chord leave room for one root at most
_MOST_SAMPLES = 1_000_000
_ONE_ROOT = 1e-3  # of the scale: how far rounding can smear a multiple root
_LEVEL = 1e-9  # a drift with less slope than this fades into rounding, rather than reaching zero


class FixedPoint(Record):
    """A constant series that the network continues unchanged.

    Attributes
    ----------
    value
        The constant.
    stable
        Whether small disturbances die out. None where linearising cannot tell: on a kink or a step of an activation,
        or exactly at an onset.
    """

    value: float
    stable: bool | None


def fixed_points(network: Network) -> list[FixedPoint]:
    """The fixed points of a network, lowest first, with any activations, biases, skip path and bounds.

    A constant window makes the network a function of one number, whose crossings of the diagonal are bracketed on a
    grid that is refined wherever it bends near one. Stability is exact, from the roots of the linearised network.
    An output that is held at a bound counts as stable.

    Raises
    ------
    InputError
        For channels or inputs, or if a whole range of values is fixed, as in a linear network that keeps its level.

    Examples
    --------
    >>> fixed_points(Network([0.5, 0.25], activation="linear", biases=1))
    [FixedPoint(value=4, stable=True)]
    >>> [point.stable for point in fixed_points(Network([1.5]))]
    [True, False, True]
    """
    found = []
    for value in fixed_values(as_plain_network(network, "The theory")):
        local = linearised(network, value)
        found.append(FixedPoint(value, None if local.kinked else stability(local.loop(network))))
    return found


def drift(network: Network, values: Floats) -> Floats:
    """Rows: the output less the constant that fills the window, the slope of that, and its rounding error."""
    checkpoint()
    found = evaluate_fields(network, constant_fields(network, values), values=False)
    with np.errstate(over="ignore", invalid="ignore"):
        through = found.deltas[0] @ field_rates(network)
        outputs, slopes = found.outputs + skip_sum(network) * values, through + skip_sum(network)
        terms = np.abs(found.deltas[0]) @ np.abs(field_rates(network)) + abs(skip_sum(network)) + 1
        offsets = sum(np.abs(deltas) @ np.abs(bias) for deltas, bias in zip(found.deltas, network.biases or ()))
        rounding = _ROUNDING * (terms * np.abs(values) + offsets + np.abs(found.outputs))
    if network.bounds is not None:
        held = (outputs < network.bounds[0]) | (outputs > network.bounds[1])
        outputs, slopes = np.clip(outputs, *network.bounds), np.where(held, 0.0, slopes)
    return np.array([outputs - values, slopes - 1, rounding])


def fixed_values(network: Network) -> list[float]:
    grid, scale = _first_grid(network)
    values, (misses, slopes, rounding) = _refined(network, grid, scale)
    signs = np.where(np.abs(misses) <= rounding, 0.0, np.sign(misses))
    roots, ranges = [], []
    edges = np.flatnonzero(np.diff(signs == 0, prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2):
        low, high = values[first], values[stop - 1]
        if high - low <= _ONE_ROOT * max(scale, abs(low)):
            roots.append(0.0 if low <= 0 <= high else float(values[first + np.abs(misses[first:stop]).argmin()]))
        elif (low <= scale and high >= -scale) or np.abs(slopes[max(first - 1, 0) : stop + 1]).max() > _LEVEL:
            ranges += [end if abs(end) < _REACH * scale else np.copysign(np.inf, end) for end in (low, high)]
    if ranges:
        raise InputError(
            f"This network keeps its level: its fixed points fill ranges from {ranges[0]:.6g} to {ranges[-1]:.6g}."
        )
    for cell in np.flatnonzero(signs[:-1] * signs[1:] < 0):
        root = scipy.optimize.brentq(
            lambda value: drift(network, np.array([value]))[0, 0], *values[cell : cell + 2], xtol=1e-300, disp=False
        )
        miss, slope, _ = drift(network, np.array([root]))[:, 0]
        # A step in an activation changes the sign without passing through zero.
        if abs(miss) <= 1e-9 * (1 + abs(slope)) * max(abs(root), _SIZES[0] * scale):
            roots.append(float(root))
    return sorted(roots)


def _first_grid(network: Network) -> tuple[Floats, float]:
    """Values of every size, and those at which each first-layer unit bends. Also the size that is typical."""
    rates, offsets = field_rates(network), constant_fields(network, np.zeros(1))[0]
    bends = (_TURNING[:, None] - offsets[rates != 0]) / rates[rates != 0]
    typical = [abs(drift(network, np.zeros(1))[0, 0]), np.abs(bends).max(axis=0).min() if bends.size else 0.0]
    scale = float(np.nanmax(typical)) or 1.0
    grid = np.concatenate([-scale * _SIZES, [0.0], scale * _SIZES, bends[np.abs(bends) < _REACH * scale]])
    if network.bounds is not None:
        low, high = network.bounds
        grid = np.append(grid[(low < grid) & (grid < high)], np.linspace(low, high, len(_TURNING)))
        scale = min(scale, high - low) or scale
    return np.unique(grid), scale


def _refined(network: Network, values: Floats, scale: float) -> tuple[Floats, Floats]:
    """Halve each cell that bends within reach of a root. Give the values and their `drift`."""
    table = drift(network, values)
    while True:
        (misses, slopes, rounding), widths = table, np.diff(values)
        with np.errstate(over="ignore", invalid="ignore"):
            rises, ends = np.diff(misses), np.array([slopes[:-1], slopes[1:]]) * widths
            bend = np.abs(ends - rises).max(axis=0)
            bent = bend > _STRAIGHT * np.abs(rises) + rounding[:-1] + rounding[1:]
            near = np.minimum(np.abs(misses[:-1]), np.abs(misses[1:])) <= 2 * (bend + np.abs(rises))
        wide = widths > _ROUNDING * np.maximum(np.abs(values[1:]), _SIZES[0] * scale)
        cells = np.flatnonzero(bent & near & wide)
        if not len(cells):
            return values, table
        if len(values) + len(cells) > _MOST_SAMPLES:
            raise InputError("This network's output varies too fast with its input for its fixed points to be listed.")
        middles = values[cells] + widths[cells] / 2
        values = np.insert(values, cells + 1, middles)
        table = np.insert(table, cells + 1, drift(network, middles), axis=1)
