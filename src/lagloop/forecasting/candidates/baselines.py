"""Forecasts with next to nothing to learn, which any other must beat."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits
from lagloop.forecasting.candidates.member import Member, linear_member
from lagloop.forecasting.preparation.data import Data


@dataclass(frozen=True)
class Mean(Candidate):
    """y(t) = m. Its window has `lags` weights of zero."""

    lags: int = 1

    @property
    def traits(self) -> Traits:
        return Traits(baseline=True, sturdy=True)

    def fit(self, data: Data, earlier: Member | None) -> Member:
        values = data.standard(data.values)
        return linear_member("mean", data, np.zeros(self.lags), float(np.nanmean(values)), float(np.nanstd(values)))


@dataclass(frozen=True)
class Repeat(Candidate):
    """y(t) = y(t - lag), plus the mean of such changes if it `drifts`. Its window has at least `lags` weights."""

    lag: int = 1
    drifts: bool = False
    lags: int = 1

    @property
    def traits(self) -> Traits:
        return Traits(follows_level=True, baseline=self.lag == 1, keeps_cycles=self.lag > 1, sturdy=True, lags=self.lag)

    def fit(self, data: Data, earlier: Member | None) -> Member:
        values = data.standard(data.values)
        changes = (values[self.lag :] - values[: -self.lag])[data.ages[self.lag :] >= self.lag]
        changes = changes[np.isfinite(changes)] if np.isfinite(changes).any() else np.zeros(1)
        drift = changes.mean() if self.drifts else 0.0
        weights = np.eye(1, max(self.lag, self.lags), self.lag - 1)[0]
        name = ("last value" if self.lag == 1 else "last season") + " with drift" * self.drifts
        return linear_member(name, data, weights, drift, np.sqrt(np.mean((changes - drift) ** 2)))


def propose(plan: Plan) -> Iterator[Candidate]:
    fixed = plan.request.lags
    lags = fixed[-1] if fixed else 1
    yield Mean(lags)
    seasons = () if fixed else (*plan.data.periods.seasons_within(plan.length), *plan.data.measured_seasons)
    repeated = {round(season) for season in seasons if season <= min(len(plan.data), 2 * plan.reach)}
    for lag in sorted(repeated | ({1} if not fixed or fixed[0] == 1 else set())):
        yield from (Repeat(lag, drifts, lags) for drifts in (False, True))
