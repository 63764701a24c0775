"""What a series is made of: a trend, steady cycles, and the rest."""

from typing import NamedTuple

import numpy as np

from lagloop.dynamics.fundamentals import fundamentals_of
from lagloop.dynamics.lines import Lines
from lagloop.forecasting.diagnosis.lines import repeats, steady_lines, without_trend
from lagloop.forecasting.diagnosis.result import Evidence, tested
from lagloop.forecasting.diagnosis.seasons import measured_seasons
from lagloop.forecasting.preparation.waves import fit_waves
from lagloop.support.checks import Floats

_SURE = 3.5  # a season that noise would show once in 3,000 series
_NOTICEABLE = 0.002  # of the variance; in a long series even a trace is sure
_BESIDES_CALENDAR = 0.3  # times the seasons' power, for other lines to be more than their slow changes
_LATEST = 20_000  # values, or three of the longest season
_NEARLY_EXACT = 0.99  # of the variance in lines; with less, their frequencies are known no better than...
_BIN_SHARE = 0.01  # ...this share of a spectral bin


class Composition(NamedTuple):
    """`trend` and `cycles` are shares of the variance, and `rest` is what they leave.

    `base` has the independent frequencies of the cycles, which may make the series repeat. `in_lines` is the share of
    the variance in spectral lines, steady or not.
    """

    trend: float
    cycles: float
    rest: Floats
    periods: tuple[float, ...]
    base: Floats
    repeats: bool
    in_lines: float
    evidence: list[Evidence]


def composition_of(values: Floats, seasons: tuple[float, ...], names: list[str]) -> Composition:
    """`seasons` are those that the calendar or the caller suggests, with their `names`."""
    swings = without_trend(values)
    trend, whole = max(1 - swings.var() / values.var(), 0.0), values.var()
    measured, rest = measured_seasons(swings[-max(_LATEST, round(3 * max(seasons, default=0))) :], seasons)
    name_of, measure = dict(zip(seasons, names)), "minus log10 of the chance that noise would show it"
    evidence = [
        tested(f"There is a steady cycle of {name_of[one.length]}", one.sureness, _SURE, measure) for one in measured
    ]
    found = [one for one in measured if one.sureness > _SURE and one.power > _NOTICEABLE * swings.var()]
    found.sort(key=lambda one: -one.power)
    in_seasons = sum(one.power for one in found)

    lines, in_lines, foreseen = steady_lines(rest if found else swings)
    if found and (lines is None or in_lines * rest.var() < _BESIDES_CALENDAR * in_seasons):
        periods = tuple(one.length for one in found)
        base = 1 / np.array([one for one in periods if not any(other > one and other % one == 0 for other in periods)])
        return Composition(trend, min(in_seasons / whole, 1 - trend), rest, periods, base, True, in_lines, evidence)
    if found:
        lines, in_lines, foreseen = steady_lines(swings)
    evidence += foreseen
    if lines is None:
        return Composition(trend, 0.0, swings, (), np.zeros(0), False, in_lines, evidence)

    errors = lines.errors + _BIN_SHARE / len(values) * (lines.explained < _NEARLY_EXACT)
    if len(base := fundamentals_of(lines.frequencies, errors)) > 1:
        # Among several measured frequencies, a root that is not itself a line can be made to fit almost anything.
        base = fundamentals_of(lines.frequencies, errors, highest=1)
    is_periodic = repeats(lines, base, len(values))
    rest = fit_waves(swings, lines.frequencies).rest
    periods = _periods(lines._replace(errors=errors), base, is_periodic, [one.length for one in found])
    return Composition(
        trend, max(1 - trend - rest.var() / whole, 0.0), rest, periods, base, is_periodic, in_lines, evidence
    )


def _periods(lines: Lines, base: Floats, is_periodic: bool, seasons: list[float]) -> tuple[float, ...]:
    """A line that is a harmonic of a stronger one is only part of that one's shape."""
    kept: list[float] = []
    pairs = list(zip(lines.frequencies, lines.errors))
    for frequency, error in [pairs[0], (base[0], pairs[0][1])] if is_periodic else pairs:
        multiples = np.rint(frequency / np.array(kept))
        if not (np.abs(frequency - multiples * kept) <= 3 * error * (1 + multiples)).any():
            exact = (1 / season for season in seasons if abs(1 / season - frequency) <= 3 * error)
            kept.append(next(exact, frequency))
    return tuple(float(f"{1 / frequency:.12g}") for frequency in kept)
