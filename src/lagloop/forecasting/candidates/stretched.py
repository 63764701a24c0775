"""Windows that span many cycles of a finely sampled series."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from lagloop.dynamics.autoregression import ExactFilter, best_autoregression, bias_of
from lagloop.dynamics.spectra import autocorrelation
from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits
from lagloop.forecasting.candidates.member import Member, linear_member
from lagloop.forecasting.preparation.data import Data

_SPARE_STRIDES = 2  # that the short window spans


@dataclass(frozen=True)
class Stretched(Candidate):
    """A linear candidate fitted to every `stride`-th value, times a short window for what that leaves unexplained.

    In the lag operator B, a(B^stride) b(B) y = noise, like a multiplicative seasonal model (Box and Jenkins, 1970).
    Neither factor has a growing root, so their product has none.
    """

    coarse: Candidate
    stride: int

    @property
    def traits(self) -> Traits:
        return self.coarse.traits._replace(lags=self.coarse.traits.lags * self.stride)

    @property
    def kind(self) -> Hashable:
        return self.coarse.kind

    def fit(self, data: Data, earlier: Member | None) -> Member:
        coarse = self.coarse.fit(data.every(self.stride), None)
        bias = bias_of(coarse.network)
        long = np.zeros(self.stride * coarse.network.lags + 1)
        long[:: self.stride] = np.append(1.0, -coarse.network.weights[0][0])
        values = data.latest()
        phases = values[len(values) % self.stride :].reshape(-1, self.stride).T
        # The window may be as long as the data, so its errors come from the filter, which starts with shorter ones.
        runs = [ExactFilter(coarse.network, phase).advance(len(phase)) for phase in phases]
        errors = np.column_stack([(run.estimates - run.predictions) / np.sqrt(run.variances) for run in runs]).ravel()
        lags = _SPARE_STRIDES * self.stride
        short, share = best_autoregression(autocorrelation(errors, about=0.0), range(1, lags + 1))
        weights = -np.convolve(long, np.append(1.0, -short))[1:]
        return linear_member(coarse.name, data, weights, bias * (1 - short.sum()), np.sqrt(share * np.mean(errors**2)))


def stretched(candidate: Candidate, stride: int) -> Candidate:
    return candidate if stride == 1 else Stretched(candidate, stride)


def coarse_plan(plan: Plan) -> Plan:
    """The plan in strides."""
    if plan.stride == 1:
        return plan
    reach = plan.reach // plan.stride - _SPARE_STRIDES
    return Plan(
        plan.data.every(plan.stride),
        plan.request,
        reach,
        plan.length // plan.stride,
        plan.longest // plan.stride - _SPARE_STRIDES,
    )
