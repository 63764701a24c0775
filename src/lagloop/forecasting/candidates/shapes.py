"""What nonlinear networks share: how their hidden units see the window, and what a first probe says of the data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize_scalar

from lagloop.forecasting.candidates.basis import Shape
from lagloop.forecasting.candidates.candidate import Candidate, Plan, Traits
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.timescales import FLOW
from lagloop.network.derivatives import first_fields, input_gradients, predict

FEW_ROWS = 1_500  # with fewer, which network does best is mostly luck
_CLEAN = 2e-3  # noise, in standard deviations, below which it is not what limits a forecast
_JOINT_WINDOWS = (0.0, 0.1, 0.3)  # in oscillations: several channels may hold the whole state at one time
_FLOW_WINDOW, _FEWEST_FLOW_LAGS = 0.8, 24  # in oscillations, and enough values to average noise
_PROBE_WINDOWS = ((0.3, 2), (0.8, 4), (2, 9))  # in oscillations, and at least so many lags
_PROBE_LAGS, _PROBE_COMPONENTS = 200, 7  # at most, which keeps it quick
_FEWEST_PROBE_ROWS = 40
_FEWEST_UNITS = 3
_SHORTEST_MEMORY = 3.0
_MIRRORED_ERROR = 1.5  # times the upright one, at most, for a rule to count as odd
_TESTED_ROWS = 1_000
_CENTRES = np.linspace(-1, 1, 21)  # in standard deviations from the mean; farther out, one wing is hardly seen
_TENTH_DIFFERENCE = 0.6745 * 430  # the median size that it gives white noise of size 1


class Layout(NamedTuple):
    """A shape for any data: its window is a `share` of the one that suits them, and its `memory` a share of that."""

    widths: tuple[float, ...]
    components: int
    share: float = 1.0
    memory: float = 1 / 3


def centred(data: Data, shape: Shape) -> Data:
    return data if shape.mirror is None else data.in_units(shape.mirror, data.scale)


def roughness(data: Data) -> float:
    """The most that white noise can be, from tenth differences, which cancel a smooth signal."""
    if data.channels > 1:
        return max(roughness(data.channel(index)) for index in range(data.channels))
    differences = np.diff(data.latest(), 10)
    return float(np.median(np.abs(differences)) / _TENTH_DIFFERENCE) if len(differences) else 1.0


@dataclass(frozen=True)
class Shaped(Candidate):
    """A candidate with hidden units."""

    shape: Shape

    @property
    def traits(self) -> Traits:
        return Traits(linear=False, lags=self.shape.lags[-1], joint=True)


class Survey(NamedTuple):
    """Clean data call for precision, noisy data for filtering, and a short record for many small networks."""

    plan: Plan
    window: float
    rows: int
    is_clean: bool
    mirror: float | None

    @property
    def is_short(self) -> bool:
        return self.rows < FEW_ROWS

    @property
    def suits_wide(self) -> bool:
        return (self.is_clean and self.plan.request.hidden is None) or not self.plan.can_train

    def shape(self, layout: Layout, unit: float = 1.0) -> Shape:
        """With the layout's widths counted in this `unit`."""
        request = self.plan.request
        lags = request.window(min(max(layout.share * self.window, 2 // self.plan.data.channels), self.plan.reach))
        widths = request.hidden or tuple(max(round(unit * width), _FEWEST_UNITS) for width in layout.widths)
        return Shape(
            lags,
            layout.components + self.plan.data.channels - 1,
            max(layout.memory * lags[-1], _SHORTEST_MEMORY),
            widths,
            self.mirror,
        )

    def scouted(self, shares: tuple[float, ...], layout: Layout) -> list[Shape]:
        """A shape for each share of the window. Any symmetry is only suspected, so the first is also tried without."""
        if self.plan.data.channels > 1:
            lengths = (max(share * self.plan.data.scales.period, at + 1) for at, share in enumerate(_JOINT_WINDOWS))
            shares = tuple(length / self.window for length in (*lengths, *[self.window] * (len(shares) > 2)))
        elif self.is_short:
            shares = (1.0,)
        shapes = [self.shape(layout._replace(share=share)) for share in shares]
        return list(dict.fromkeys([*shapes, shapes[0]._replace(mirror=None)]))


def probe_shapes(plan: Plan) -> list[Shape]:
    """A few windows, from short to long, with no hidden units as yet."""
    if plan.request.hidden == () or plan.data.drives:
        return []
    channels = plan.data.channels
    wanted = (max(round(share * plan.data.scales.period), least) / channels for share, least in _PROBE_WINDOWS)
    windows = sorted({plan.request.window(min(length, plan.reach, _PROBE_LAGS)) for length in wanted})
    components = _PROBE_COMPONENTS + channels - 1
    return [
        Shape(lags, components, max(lags[-1] / 2, _SHORTEST_MEMORY), ())
        for lags in windows
        if len(plan.data.rows(lags[-1])) >= _FEWEST_PROBE_ROWS or plan.request.hidden
    ]


def survey(plan: Plan) -> Survey:
    data, probe = plan.data, plan.probe
    assert probe is not None
    is_clean = min(roughness(data), probe.error) < _CLEAN
    rows = len(data.rows(probe.network.lags))
    if plan.scout and isinstance(scout := plan.scout[0], Shaped):
        mirror = _refined_mirror(data, plan.scout[1]) if scout.shape.odd else None
        return Survey(plan, scout.shape.lags[-1], rows, is_clean, mirror)
    period = data.scales.period
    window = max(_FLOW_WINDOW * period, _FEWEST_FLOW_LAGS) if period > FLOW else max(probe.network.lags, 3)
    return Survey(plan, window, rows, is_clean, _mirror(data, probe) if data.is_plain else None)


def _mirror(data: Data, probe: Member) -> float | None:
    """The value about which the rule holds as well for the series turned upside down. It is worth twice the data."""
    windows, targets = data.windows(probe.network.lags, _TESTED_ROWS)

    def mirrored_error(centre: float) -> float:
        return float(np.abs(predict(probe.network, 2 * centre - windows) - (2 * centre - targets)).mean())

    nearest, spacing = min(_CENTRES, key=mirrored_error), _CENTRES[1] - _CENTRES[0]
    best = minimize_scalar(mirrored_error, bounds=(nearest - spacing, nearest + spacing), options={"xatol": 1e-7})
    is_odd = best.fun < _MIRRORED_ERROR * np.abs(predict(probe.network, windows) - targets).mean()
    return float(data.centre + data.scale * best.x) if is_odd else None


def _refined_mirror(data: Data, odd: Member) -> float:
    """A Gauss-Newton step: moving the centre of an odd rule by d changes it by d (1 - the sum of its slopes)."""
    windows, targets = data.in_units(odd.centre, odd.scale).windows(odd.network.lags, _TESTED_ROWS)
    effects = 1 - input_gradients(odd.network, first_fields(odd.network, windows)).sum(axis=1)
    return float(
        odd.centre + odd.scale * effects @ (targets - predict(odd.network, windows)) / (effects @ effects + 1e-300)
    )
