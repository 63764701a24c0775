"""The second round of candidates, for series in which a probe has found a deterministic rule."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from lagloop.dynamics.kalman import Noise
from lagloop.forecasting.compact import Shape, Trainer
from lagloop.forecasting.members import Member
from lagloop.forecasting.preparation import Data
from lagloop.forecasting.request import Request
from lagloop.forecasting.validation import Choice, Entry, Folds, entry_of, tracking
from lagloop.forecasting.wide import WideLayer
from lagloop.network.derivatives import predict

FEW_ROWS = 1_500
_CLEAN = 2e-3  # noise, in standard deviations, below which it is not what limits a forecast
_WIDE_LAYERS = ((0.55, 5, 0.35), (0.75, 6, 0.6), (0.65, 5, 0.8))  # share of the window, inputs, steepness
_PENALTIES = (3e-3, 7e-4, 1.5e-4, 3e-5, 5e-6, 7e-7, 1e-7, 1e-8)


class DeterministicSearch:
    """Clean data call for precision, noisy data for filtering, and a short record for averaging many small networks."""

    def __init__(self, data: Data, swing: float, reach: int, probe: Member, request: Request) -> None:
        self.data, self.swing, self.request = data, swing, request
        # A flow needs a window of about one swing, and enough values to average noise; a map needs only its own lags.
        self.window = max(0.8 * swing, 24) if swing > 5 else max(probe.network.lags, 3)
        self.folds = Folds(data, (0.8,), 24, int(request.window(min(reach, 2.5 * self.window))[-1]))
        self.first = data.until(self.folds.cuts[0])
        self.reach = min(reach, self.folds.reach, len(self.first) // 4, 400)
        self.steps = int(min(max(20 * swing, 100), 1_000, len(data) - len(self.first)))
        self.rows = len(self.first.rows(probe.network.lags))
        self.few, self.odd = self.rows < FEW_ROWS, _is_odd(data, probe)
        self.clean = min(roughness(data), probe.error) < _CLEAN

    def run(self) -> Choice:
        spawn, size = self.request.random.spawn, np.sqrt(self.request.effort)
        jobs = [partial(self._compact, shape, spawn(1)[0]) for shape in self._compact_shapes(size)]
        if self.clean and self.request.hidden is None:
            units = min(800 * size, self.rows / 3)
            jobs += [
                partial(self._wide, self._shape(share, inputs, units), steepness, spawn(1)[0])
                for share, inputs, steepness in _WIDE_LAYERS
            ]
        entries = sorted(self.request.run(jobs, 0.5), key=lambda entry: -tracking(entry.errors))
        # On clean data the differences between candidates are large and real; on few noisy rows, mostly luck.
        weights = np.array([tracking(entry.errors) for entry in entries]) ** (4 if self.clean else 1 if self.few else 2)
        count = max(int(np.count_nonzero(weights > 0.05 * weights[0])), 3)  # at least three, for their spread
        return Choice(self.folds, entries[:count], weights[:count] / weights[:count].sum(), True)

    def _shape(self, share: float, inputs: int, *hidden: float, memory: float = 1 / 3) -> Shape:
        lags = self.request.window(min(max(share * self.window, 2), self.reach))
        widths = self.request.hidden or tuple(max(round(width), 3) for width in hidden)
        return Shape(lags, inputs, max(memory * lags[-1], 3), widths, self.odd)

    def _compact_shapes(self, size: float) -> list[Shape]:
        if self.few:
            width = np.sqrt(self.rows / 22)
            deep, longer = (self._shape(share, 16, width, width, memory=0.5) for share in (1.7, 2.3))
            cycle = [
                deep,
                self._shape(1, 8, 2 * width),
                self._shape(1.7, 16, 1.3 * width, memory=0.5),
                deep,
                deep,
                longer,
                deep,
                deep,
            ]
            count = np.clip((self.rows / 150) ** 2, 3, 6 if self.clean else 28) * self.request.effort
        elif self.clean:
            return [self._shape(1, 7, 72 * size)]
        else:
            cycle = [
                self._shape(1.1, 8, 32 * size),
                self._shape(1.4, 9, 14 * size, 14 * size),
                self._shape(0.9, 7, 36 * size),
                self._shape(1, 7, 16 * size, 12 * size),
            ]
            count = 4 * size
        return [cycle[index % len(cycle)] for index in range(max(round(count), 3))]

    def _compact(self, shape: Shape, random: np.random.Generator) -> Entry:
        trainer = Trainer(
            self.first, shape, random, int(np.clip(200 * self.swing, 6_000, 12_000) * self.request.effort)
        )
        # The more finely a flow is sampled, the more of each innovation is noise rather than news. The likelihood
        # finds the ratio only where there is real noise, and enough data.
        ratio = min(1e-3 * (25 / self.swing) ** (4 if self.few else 2), 0.3)
        final, penalty = (ratio, 1.0) if self.few else (ratio, 0.25) if self.clean else (None, 0.4)
        trainer.fit_steps(self.first, 2, 1_600)
        trainer.fit_innovations(self.first, 2, min(10 * ratio, 1.0), penalty)
        trainer.fit_innovations(self.first, 4, final, penalty)
        member = trainer.member(self.first)

        def refit(filtered: bool) -> Member:
            trainer.fit_innovations(self.data, 8, final, penalty)
            return replace(trainer.member(self.data), noise=trainer.noise if filtered else Noise())

        starts = [(member, True), (replace(member, noise=Noise()), False)][: 1 + self.clean]
        return max(
            (entry_of(self.folds, [fit], self.steps, partial(refit, filtered)) for fit, filtered in starts),
            key=lambda entry: tracking(entry.errors),
        )

    def _wide(self, shape: Shape, steepness: float, random: np.random.Generator) -> Entry:
        """The penalty is eased for as long as that clearly helps; too little makes the closed loop unstable."""
        layer = WideLayer(self.first, shape, steepness, random, int(10_000 * self.request.effort))

        @cache
        def trial(index: int) -> Entry:
            penalty = _PENALTIES[index]
            refit = partial(layer.member, self.data, penalty)
            return entry_of(self.folds, [layer.member(self.first, penalty)], self.steps, refit)

        def helps(index: int) -> bool:
            return tracking(trial(index + 1).errors) >= tracking(trial(index).errors) + 0.1

        index = len(_PENALTIES) // 2
        while index + 1 < len(_PENALTIES) and helps(index):
            index += 1
        while index and index <= len(_PENALTIES) // 2 and not helps(index - 1):
            index -= 1
        return trial(index)


def _is_odd(data: Data, probe: Member) -> bool:
    """Whether the rule holds as well for the series turned upside down. Knowing so is worth twice the data."""
    windows, targets = replace(data, centre=0.0).windows(probe.network.lags, 2_000)
    shift = data.centre / data.scale
    upright, mirrored = (
        np.abs(predict(probe.network, sign * windows - shift) + shift - sign * targets).mean() for sign in (1, -1)
    )
    return bool(mirrored < 1.5 * upright and abs(shift) < 0.5)


def roughness(data: Data) -> float:
    """The most that white noise can be, from tenth differences, which multiply it by 430 and cancel a smooth signal."""
    return float(np.median(np.abs(np.diff(data.standard(data.bridged[-20_000:]), 10))) / 0.6745 / 430)
