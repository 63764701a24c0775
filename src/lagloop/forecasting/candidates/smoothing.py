"""Exponential smoothing, damped trends and Theta, each with the seasons that the calendar or the values suggest."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lagloop.dynamics.autoregression import differenced
from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits
from lagloop.forecasting.candidates.member import Member, linear_member
from lagloop.forecasting.preparation.components import Parts, component_window
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.pilot import innovations
from lagloop.support.checks import Floats

_MOST_LAGS = 1_500  # the likelihood costs the square of this; longer seasons are left to steady cycles
_SEASONS_SPANNED = 30  # older ones add little
_HEAD_START = 20.0  # over the length: on short series, held-out data choose worse than these do unchosen
_LEAST_SPAN = 300  # values, for a series with no season


@dataclass(frozen=True)
class Smoothing(Candidate):
    """y = level + trend + seasons + noise, with each part's share found by maximum likelihood (see `components`).

    The trend may have a damped `slope` (Gardner and McKenzie, 1985), a `drift` that the window estimates, or a fixed
    `trend` as a share of the straight line's. Half gives the Theta method (Hyndman and Billah, 2003).
    """

    name: str
    most_lags: int
    slope: bool = False
    drift: bool = False
    weather: bool = False
    trend: float = 0.0
    measured: bool = False  # whether a season that the values suggest joins the known ones

    @property
    def traits(self) -> Traits:
        return Traits(follows_level=True, keeps_cycles=True, sturdy=True)

    @property
    def kind(self) -> Hashable:
        return self.slope, self.drift, self.weather, self.trend

    def fit(self, data: Data, earlier: Member | None) -> Member:
        main = data.main_recording
        length = main.stop - main.start
        seasons = data.periods.seasons + (data.measured_seasons[-1:] if self.measured else ())
        seasons = tuple(season for season in seasons if season < min(length, _MOST_LAGS / 2))
        span = min(max(round(_SEASONS_SPANNED * max(seasons, default=0)), _LEAST_SPAN), _MOST_LAGS)
        values = data.latest(span)
        if len(values) < 3 or not np.ptp(values):
            return linear_member(self.name, data, np.ones(1), 0.0, 0.0)
        changes = np.diff(values)
        trend = self.trend and self.trend * _slope(values)
        weights = component_window(
            changes - trend, Parts(seasons, self.slope, self.drift, self.weather), min(length, span, self.most_lags)
        )
        bias = trend * (1 - differenced(weights).sum())
        member = linear_member(self.name, data, weights, bias, 0.0)
        errors = innovations(member.network, values)[0]
        return replace(member, error=float(np.sqrt(errors @ errors / len(errors))))


def _slope(values: Floats) -> float:
    times = np.arange(len(values)) - (len(values) - 1) / 2
    return float(times @ values / (times @ times))


def propose(plan: Plan) -> Iterator[Candidate]:
    if plan.request.lags:
        return
    measured = not plan.data.periods.seasons_within(plan.length)
    smoothing = partial(Smoothing, most_lags=plan.longest, measured=measured, head_start=_HEAD_START / plan.length)
    yield smoothing("theta", trend=0.5)
    yield smoothing("damped trend", slope=True)
    yield smoothing("trend", slope=True, drift=True)
    yield smoothing("components", slope=True, drift=True, weather=True, measured=True)
