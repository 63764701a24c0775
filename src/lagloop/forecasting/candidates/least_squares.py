"""Linear windows fitted by least squares."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagloop.dynamics.autoregression import differenced, stabilised, summed
from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits, columns_of
from lagloop.forecasting.candidates.member import Member, linear_member, shown_drift
from lagloop.forecasting.candidates.stretched import coarse_plan, stretched
from lagloop.forecasting.preparation.data import Data
from lagloop.learning.least_squares import solve_normal
from lagloop.support.checks import Floats, Integers

LONGEST_WINDOW = 640  # solving costs its cube
_LADDER = 1.7  # the ratio of one window tried to the next
_RUNGS = 13
_SEASONS_SPANNED = (1.05, 2.05)  # with a little to spare for a season that drifts
_ROWS_PER_WEIGHT = 1.5  # at least
_MOST_ROWS = 50_000
_FEW_LAGS = 6  # up to which shrinkage changes nothing
_SHRINKAGE = 6.0  # the prior then expects a weight of about 0.4 at lag 1
_NEARLY_SAME = 1.15  # the ratio within which a rung would only repeat a seasonal length


@dataclass(frozen=True)
class LeastSquares(Candidate):
    """y(t) = c + sum of w[k] y(t - k) over the `lags`, with the weights adding up to 1 if it acts `on_changes`.

    The prior gives w[k] a variance of 1 / (`shrinkage` k), as in the Minnesota prior (Litterman, 1986).
    """

    lags: tuple[int, ...]
    on_changes: bool = False
    shrinkage: float = 0.0

    @property
    def traits(self) -> Traits:
        return Traits(follows_level=self.on_changes, lags=self.lags[-1])

    def fit(self, data: Data, earlier: Member | None) -> Member:
        means, sums, noise = data.derived(("sums", self.lags, self.on_changes), lambda: self._sums(data))
        solved = solve_normal(sums[:-1, :-1], sums[-1, :-1], self.shrinkage * noise * np.arange(1.0, len(sums)))
        weights = np.zeros(self.lags[-1])
        weights[columns_of(self.lags)] = np.append(1 - solved.sum(), solved) if self.on_changes else solved
        weights = summed(stabilised(differenced(weights))) if self.on_changes else stabilised(weights)
        name = "linear on changes" if self.on_changes else "linear"
        bias = means[0] - weights @ means[1:]
        bias = shown_drift(bias, np.sqrt(noise), len(data) - len(weights)) if self.on_changes else bias
        return linear_member(name, data, weights, bias, np.sqrt(noise))

    def _sums(self, data: Data) -> tuple[Floats, Floats, float]:
        """The means by lag, the normal equations with the target last, and the variance that a plain fit leaves."""
        rows = data.rows(self.lags[-1])[-_MOST_ROWS:]
        means, products = lagged_products(data.standard(data.bridged), rows, self.lags[-1])
        sums = products[np.ix_([*self.lags, 0], [*self.lags, 0])]
        if self.on_changes:
            sums = sums[1:, 1:] - sums[:1, 1:] - sums[1:, :1] + sums[0, 0]
        plain = solve_normal(sums[:-1, :-1], sums[-1, :-1], np.zeros(len(sums) - 1))
        return means, sums, max(sums[-1, -1] - plain @ sums[-1, :-1], 0.0) / max(len(rows) - len(sums), 1)


def lagged_products(values: Floats, rows: Integers, lags: int) -> tuple[Floats, Floats]:
    """The means of the values 0 to `lags` steps before `rows`, and the sums of their products about those means.

    Each sum differs from the one a lag nearer only at the ends of runs of rows, so the cost is not rows times lags
    squared.
    """
    values, rows = values[rows[0] - lags : rows[-1] + 1], rows - rows[0]
    is_row = np.zeros(rows[-1] + 3)
    is_row[rows + 1] = 1.0
    ends = np.flatnonzero(np.diff(is_row))
    windows = sliding_window_view(values, lags)[ends, ::-1]
    steps = windows.T @ (windows * np.diff(is_row)[ends, None])
    sums = np.empty((lags + 1, lags + 1))
    sums[0] = sums[:, 0] = np.correlate(values, is_row[1:-1] * values[lags:])[::-1]
    for lag in range(lags):
        sums[lag + 1, 1:] = sums[lag, :-1] + steps[lag]
    means = np.correlate(values, is_row[1:-1])[::-1] / len(rows)
    return means, sums - len(rows) * np.outer(means, means)


def propose(plan: Plan) -> Iterator[Candidate]:
    if plan.request.lags:
        yield from _variants(plan.request.lags)
        return
    for length in _ladder(plan):
        yield from _variants(plan.request.window(length))
    for length in _ladder(coarse_plan(plan)):
        if length * plan.stride > LONGEST_WINDOW:
            yield from (stretched(one, plan.stride) for one in _variants(plan.request.window(length)))


def propose_shortest(plan: Plan) -> Iterator[Candidate]:
    """It shows whether the series returns to a mean."""
    yield LeastSquares((1,))


def _variants(lags: tuple[int, ...]) -> Iterator[Candidate]:
    shrinkages = (0.0, _SHRINKAGE) if len(lags) > _FEW_LAGS else (0.0,)
    for on_changes in (False, True) if len(lags) == lags[-1] > 1 else (False,):
        yield from (LeastSquares(lags, on_changes, shrinkage) for shrinkage in shrinkages)


def _ladder(plan: Plan) -> list[int]:
    """The lengths to try, longest first."""
    data = plan.data
    seasons = (*data.periods.seasons, data.scales.season)
    seasonal = {round(cycles * season) + 2 for cycles in _SEASONS_SPANNED for season in seasons if season}
    rungs = (round(_LADDER**rung) for rung in range(_RUNGS))
    lengths = seasonal | {
        rung for rung in rungs if not any(1 / _NEARLY_SAME < rung / one < _NEARLY_SAME for one in seasonal)
    }
    fitting = (length for length in sorted(lengths, reverse=True) if length <= min(plan.reach, LONGEST_WINDOW))
    return [length for length in fitting if len(data.rows(length)) >= _ROWS_PER_WEIGHT * length + 3]
