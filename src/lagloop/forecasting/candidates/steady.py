"""Long linear windows for steady cycles: a series' own spectral lines, or those that are known."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from lagloop.dynamics.autoregression import best_autoregression, stabilised, summed, yule_walker
from lagloop.dynamics.lines import find_lines
from lagloop.dynamics.spectra import autocorrelation
from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits
from lagloop.forecasting.candidates.member import Member, linear_member, shown_drift
from lagloop.forecasting.candidates.stretched import coarse_plan, stretched
from lagloop.forecasting.preparation.components import harmonics_of
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.timescales import detrended
from lagloop.forecasting.preparation.waves import fit_waves
from lagloop.support.checks import Floats

_FEWEST_VALUES = 24
_MOST_LINES = 24
_FEWEST_CYCLES = 2.5  # a slower line is a trend
_HARMONICS = np.arange(2, 9)
_APART = 1.5  # spectral bins between two lines that can both be fitted
_VALUES_PER_LINE = 8
_USUAL_LAGS = 1_500  # known periods get a longer window if they need it
_MOST_LAGS = 12_000  # a year of hours, with room to spare; solving costs its square
_OWN_SHARE = 0.5  # of the data, for lines that were measured: their frequencies are not exact enough for more
_KNOWN_SPAN = 1.3  # of the longest known period
_ORDERS = (1, 2, 3, 5, 8, 13, 21, 34, 55)  # of the autoregression for what the lines leave
_FADING_WINDOWS = 3.0  # over which a fading line loses its phase
_NEARLY_EXACT = 1e-4  # an error below which rounding can make the window unstable


@dataclass(frozen=True)
class SteadyCycles(Candidate):
    """y = sum of sinusoids + a short autoregression, for the values or their changes.

    A line of power p at frequency f adds p cos(2 pi f k) to the autocovariance at lag k, and the window solves the
    Yule-Walker equations of the sum (Wiener, 1949). So it is stable, and averages each cycle over its whole length
    with few free parameters. The lines are `known` ones, or else the data's own; the window spans a `share` of them.
    """

    known: bool
    on_changes: bool
    fades: bool
    share: float
    most_lags: int

    @property
    def traits(self) -> Traits:
        return Traits(follows_level=self.on_changes, keeps_cycles=self.known and not self.fades, lags=self.most_lags)

    def fit(self, data: Data, earlier: Member | None) -> Member:
        main = data.main_recording
        lags = max(min(int(self.share * (main.stop - main.start)) - 1, self.most_lags), 1)
        frequencies, powers, mean, rest = data.derived(
            ("lines", self.known, self.on_changes), lambda: self._lines(data)
        )
        span = np.arange(lags + 1)
        steady = np.cos(2 * np.pi * np.outer(span, frequencies)) @ powers
        if self.fades:
            steady *= np.exp(-span / (_FADING_WINDOWS * lags))
        covariances = steady + _short_memory(rest, lags + 1)
        weights, left = yule_walker(covariances)
        error = np.sqrt(left * covariances[0])
        weights = stabilised(np.nan_to_num(weights)) if error < _NEARLY_EXACT else weights
        bias = mean * (1 - weights.sum())
        if self.on_changes:
            return linear_member(
                "steady cycles on changes", data, summed(weights), shown_drift(bias, error, len(rest)), error
            )
        return linear_member("steady cycles", data, weights, bias, error)

    def _lines(self, data: Data) -> tuple[Floats, Floats, float, Floats]:
        """Their frequencies and powers, the mean, and what is left."""
        values = data.latest()
        frequencies = _known_lines(data) if self.known else data.derived("own lines", lambda: _own_lines(values))
        series = np.diff(values) if self.on_changes and len(values) > 1 else values
        return frequencies, *fit_waves(series, frequencies)


def _with_lines(found: Floats, others: Floats, length: int, apart: float, most: int) -> Floats:
    for frequency in others:
        if np.abs(found - frequency).min(initial=1.0) * length > apart and len(found) < most:
            found = np.append(found, min(frequency, 0.5))
    return found


def _known_lines(data: Data) -> Floats:
    length = len(data.latest())
    seasons = tuple(season for season in data.periods.seasons if season <= length)
    harmonics = np.concatenate([np.zeros(0), *harmonics_of(seasons)])
    return _with_lines(data.periods.resolved_lines(length), harmonics, length, 0.5, length // 3)


def _own_lines(values: Floats) -> Floats:
    if len(values) < _FEWEST_VALUES:
        return np.zeros(0)
    found = find_lines(detrended(values), _MOST_LINES).frequencies
    found = found[found > _FEWEST_CYCLES / len(values)]
    # A season's weak harmonics do not stand out alone, but they are worth trying.
    harmonics = np.outer(found[:2], _HARMONICS).ravel()
    harmonics = harmonics[harmonics < 0.5 + 0.5 / len(values)]
    return _with_lines(found, harmonics, len(values), _APART, len(values) // _VALUES_PER_LINE)


def _short_memory(values: Floats, count: int) -> Floats:
    """The first `count` autocovariances of the autoregression that Akaike's criterion picks for the values."""
    orders = [order for order in _ORDERS if order == 1 or order < len(values) // _VALUES_PER_LINE]
    weights, _ = best_autoregression(autocorrelation(values), orders)
    power = 1 / np.abs(np.fft.rfft(np.append(1.0, -weights), 2 ** int(np.log2(16 * count + 4_000)))) ** 2
    covariances = np.fft.irfft(power)[:count]
    return np.asarray(covariances / covariances[0] * (values.var() + 1e-20))


def propose(plan: Plan) -> Iterator[Candidate]:
    if plan.request.lags or len(plan.data.latest()) < _FEWEST_VALUES:
        return
    coarse = coarse_plan(plan)
    most = min(_USUAL_LAGS, int(_OWN_SHARE * coarse.length), coarse.longest)
    for on_changes, fades in product((False, True), repeat=2):
        yield stretched(SteadyCycles(False, on_changes, fades, _OWN_SHARE, most), plan.stride)
    yield from propose_known(plan, on_changes=(False, True))


def propose_known(plan: Plan, on_changes: tuple[bool, ...] = (False,)) -> Iterator[Candidate]:
    """The calendar's seasons or the caller's periods; by default about a level that stays."""
    periods = plan.data.periods
    seasons = [season for season in periods.seasons_within(plan.length) if _KNOWN_SPAN * season <= _MOST_LAGS]
    if (seasons or periods.lines) and len(plan.data.latest()) >= _FEWEST_VALUES:
        stride = plan.stride if periods.lines else 1
        most = int(min(max(_KNOWN_SPAN * max(seasons, default=0), _USUAL_LAGS), plan.longest // stride))
        yield from (stretched(SteadyCycles(True, one, False, 1.0, most), stride) for one in on_changes)
