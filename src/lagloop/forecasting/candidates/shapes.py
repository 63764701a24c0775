"""What nonlinear networks share: how their hidden units see the window, and what a first probe says of the data."""

from typing import NamedTuple

import numpy as np

from lagloop.forecasting.candidates.candidate import Plan, columns_of
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.network.derivatives import predict
from lagloop.support.checks import Floats

FEW_ROWS = 1_500  # with fewer, which network does best is mostly luck
_CLEAN = 2e-3  # noise, in standard deviations, below which it is not what limits a forecast
_WHITENING = 0.2  # the power of its variance by which a component is divided; 0.5 would blow up the noise
_FLOW = 5.0  # steps per oscillation above which a series is a sampled flow, not a map
_FLOW_WINDOW, _FEWEST_FLOW_LAGS = 0.8, 24  # in oscillations, and enough values to average noise
_FEWEST_UNITS = 3
_SHORTEST_MEMORY = 3.0
_MIRRORED_ERROR = 1.5  # times the upright one, at most, for a rule to count as odd
_TESTED_ROWS = 2_000
_TENTH_DIFFERENCE = 0.6745 * 430  # the median size that it gives white noise of size 1


class Shape(NamedTuple):
    """The hidden units see `inputs` smooth combinations of the `lags`, whose shares fade over `memory` steps.

    If there is a `mirror`, the rule is odd about that value: f(-x) = -f(x).
    """

    lags: tuple[int, ...]
    inputs: int
    memory: float
    hidden: tuple[int, ...]
    mirror: float | None = None

    @property
    def odd(self) -> bool:
        return self.mirror is not None


def centred(data: Data, shape: Shape) -> Data:
    return data if shape.mirror is None else data.in_units(shape.mirror, data.scale)


def input_basis(windows: Floats, shape: Shape) -> Floats:
    """The leading principal components of the faded window, mildly whitened, as a matrix from lags to inputs."""
    columns = columns_of(shape.lags)
    fading = np.exp(-columns / shape.memory)
    faded = windows[:, columns] * fading
    variances, directions = np.linalg.eigh(faded.T @ faded / len(faded))
    variances, directions = variances[::-1][: shape.inputs], directions[:, ::-1][:, : shape.inputs]
    variances = np.maximum(variances, 1e-14 * variances[0] + 1e-300)
    size = np.sqrt(np.sum(variances ** (1 - 2 * _WHITENING)))
    basis = np.zeros((windows.shape[1], len(variances)))
    basis[columns] = fading[:, None] * directions / variances**_WHITENING / size
    return basis


def roughness(data: Data) -> float:
    """The most that white noise can be, from tenth differences, which cancel a smooth signal."""
    differences = np.diff(data.latest(), 10)
    return float(np.median(np.abs(differences)) / _TENTH_DIFFERENCE) if len(differences) else 1.0


class Survey(NamedTuple):
    """Clean data call for precision, noisy data for filtering, and a short record for many small networks."""

    plan: Plan
    window: float
    rows: int
    is_clean: bool
    mirror: float | None

    def shape(self, share: float, inputs: int, *hidden: float, memory: float = 1 / 3) -> Shape:
        """With this `share` of the usual window, and a `memory` as a share of that."""
        request = self.plan.request
        lags = request.window(min(max(share * self.window, 2), self.plan.reach))
        widths = request.hidden or tuple(max(round(width), _FEWEST_UNITS) for width in hidden)
        return Shape(lags, inputs, max(memory * lags[-1], _SHORTEST_MEMORY), widths, self.mirror)


def survey(plan: Plan) -> Survey:
    data, probe = plan.data, plan.probe
    assert probe is not None
    period = data.scales.period
    window = max(_FLOW_WINDOW * period, _FEWEST_FLOW_LAGS) if period > _FLOW else max(probe.network.lags, 3)
    is_clean = min(roughness(data), probe.error) < _CLEAN
    return Survey(plan, window, len(data.rows(probe.network.lags)), is_clean, _mirror(data, probe))


def _mirror(data: Data, probe: Member) -> float | None:
    """The value about which the rule holds as well for the series turned upside down. It is worth twice the data."""
    windows, targets = data.in_units(0.0, data.scale).windows(probe.network.lags, _TESTED_ROWS)
    shift = data.centre / data.scale
    upright, mirrored = (
        np.abs(predict(probe.network, sign * windows - shift) + shift - sign * targets).mean() for sign in (1, -1)
    )
    return 0.0 if mirrored < _MIRRORED_ERROR * upright and abs(shift) < 0.5 else None
