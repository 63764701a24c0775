"""The first round of candidates, linear windows and small probes, and the choice among them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from lagloop.forecasting import linear, strided
from lagloop.forecasting.compact import Shape, Trainer
from lagloop.forecasting.deterministic import FEW_ROWS, DeterministicSearch, roughness
from lagloop.forecasting.diagnosis import CLEAR_ADVANTAGE
from lagloop.forecasting.members import Member
from lagloop.forecasting.preparation import Data
from lagloop.forecasting.request import Request
from lagloop.forecasting.seasonal import line_frequencies, seasonal
from lagloop.forecasting.timescales import Timescales
from lagloop.forecasting.validation import Choice, Entry, Folds, entry_of, mean_squares, noisy_loss, tracking
from lagloop.learning.batch import learn_batch, noise_level
from lagloop.learning.least_squares import Problem
from lagloop.network.network import Network

Family = Callable[[Data], list[Member]]

_LONGEST_WINDOW = 640  # for least squares; seasonal windows may be twice as long
_SHORT_WINDOW = 130
_PER_SWING = 10  # values that a stretched window keeps, at least
_LADDER = 1.7  # the ratio of one window tried to the next


class Search:
    """After `run`, `advantage` is the probes' held-out square error over the linear windows', where it is least."""

    def __init__(self, data: Data, scales: Timescales, request: Request) -> None:
        self.data, self.scales, self.request, self.advantage = data, scales, request, 1.0
        lengths = data.recordings()[1]
        length = int(np.median(np.repeat(lengths, lengths)))  # of the recording that a typical value is in
        # A finely sampled series needs longer windows, which are fitted to every few values.
        needed = -(-length // (6 * _LONGEST_WINDOW))
        self.stride = 1 if request.lags is not None else max(min(int(scales.swing / _PER_SWING), needed, 25), 1)
        # Forecasts continue the last recording, so it must fill every window.
        self.reach = int(request.window(min(length // 3, lengths[-1], 2 * _LONGEST_WINDOW * self.stride))[-1])
        longest = max(min(length // 8, 400 * self.stride), 3)
        self.steps = int(np.clip(2 * max(scales.swing, scales.season), 8, longest))
        self.folds = Folds(data, (0.55, 0.7, 0.85) if len(data) < 1_000 else (0.6, 0.8), 160, self.reach)
        self.first = data.until(self.folds.cuts[0])

    def run(self) -> Choice:
        bent = self._round(list(self._nonlinear_families()), 0.05)
        families = list(self._linear_families())
        straight = self._round([family for lags, family in families if lags <= _SHORT_WINDOW], 0.05)
        hopeless = _advantage(bent, straight) <= 0.05  # no length of linear window will catch up
        straight += self._round([family for lags, family in families if lags > _SHORT_WINDOW and not hopeless], 0.1)
        self.advantage, entries = _advantage(bent, straight), straight + bent
        blend = self._blend(bent if self.request.hidden else entries)
        # On a very smooth series, linear windows are too precise for a small probe to beat, even where a rule exists.
        unresolved = min(mean_squares(entry.errors)[-1] for entry in straight) > 1e-3
        long = len(self.data) > 2 * FEW_ROWS  # then a small lead of the probes is no luck
        smooth = unresolved and long and roughness(self.data) < 1e-3
        if not bent or (self.advantage > (0.8 if long else 0.6) and not smooth):
            return blend
        if (probe := max(bent, key=lambda entry: tracking(entry.errors))).kind != "compact":
            return blend
        deep = DeterministicSearch(self.data, self.scales.swing, self.reach, probe.fits[-1], self.request).run()
        # A rule is worth following only if it keeps to the data for longer than a linear window does.
        rival = max(
            (entry for entry in straight if entry.lags <= deep.folds.reach), key=lambda entry: tracking(entry.errors)
        )
        rival = entry_of(deep.folds, rival.fits[-1:], deep.entries[0].errors.shape[1], rival.refit)
        if not self.request.hidden and tracking(deep.entries[0].errors) <= 1.3 * tracking(rival.errors):
            return blend
        if self.advantage >= CLEAR_ADVANTAGE:
            self.advantage = _advantage(deep.entries, [rival])
        return deep

    def _round(self, families: list[Family], share: float) -> list[Entry]:
        return list(chain(*self.request.run([partial(self._entries, family) for family in families], share)))

    def _entries(self, family: Family) -> list[Entry]:
        """An entry for each member that the family fits to every fold in turn."""
        per_fold = [family(self.data.until(cut)) for cut in self.folds.cuts]
        final = cache(partial(family, self.data))
        return [
            entry_of(self.folds, list(fits), self.steps, partial(lambda index: final()[index], index))
            for index, fits in enumerate(zip(*per_fold))
        ]

    def _linear_families(self) -> Iterator[tuple[int, Family]]:
        """Each with the length of its window, or 0 if it is always to be tried."""
        if (fixed := self.request.lags) is not None:
            yield 0, lambda data: linear.baselines(data, self.reach)[: 3 if fixed[0] == 1 else 1]
            yield 0, partial(linear.windows, lags=fixed)
            return
        yield 0, linear.baselines
        yield from ((lags, partial(linear.windows, lags=np.arange(1, lags + 1))) for lags in self._ladder(1))
        stride = self.stride

        def stretched(family: Family) -> Family:
            return family if stride == 1 else partial(strided.stretched, family, stride)

        # The remaining families learn from one recording alone.
        stops = (*self.folds.cuts, len(self.data))
        if min(len(self.data.until(stop).latest(stop)) for stop in stops) <= max(24, self.reach) + 1:
            return
        for lags in self._ladder(stride):
            if lags * stride > _LONGEST_WINDOW:
                yield lags * stride, stretched(partial(linear.windows, lags=np.arange(1, lags + 1)))
        for season in sorted({self.scales.season, self.scales.season_of_changes} - {0, 1}):
            if (cycles := min((self.reach - strided.SEASON_LAGS) // season, 8)) >= 2:
                for growing in (False, True) if strided.is_growing(self.data) else (False,):
                    yield 0, partial(strided.smoothed, season=season, cycles=cycles, growing=growing)
        if len(frequencies := line_frequencies(self.data.every(stride))):
            reach = self._reach(stride)
            for lags in (reach - 1, reach // 3):
                yield lags * stride, stretched(partial(seasonal, frequencies=frequencies, lags=max(lags, 1)))

    def _reach(self, stride: int) -> int:
        """In strides. A stretched window spends two more on the values in between."""
        return self.reach if stride == 1 else self.reach // stride - 2

    def _ladder(self, stride: int) -> list[int]:
        """The lengths of least-squares windows to try, in strides, longest first."""
        lengths = {round(_LADDER**power) for power in range(13)}
        lengths |= {round(cycles * self.scales.season / stride) + 2 for cycles in (1.05, 2.05)}
        longest, first = min(self._reach(stride), _LONGEST_WINDOW), self.first.every(stride)
        return [n for n in sorted(lengths, reverse=True) if n <= longest and len(first.rows(n)) >= 1.5 * n + 3]

    def _nonlinear_families(self) -> Iterator[Family]:
        fixed, hidden, random = self.request.lags, self.request.hidden, self.request.random
        if (
            not hidden
            and 0.3 < np.nanmax(np.abs(self.data.values)) < 1.05
            and (fixed is None or len(fixed) == self.reach)
        ):
            for activation in ("tanh", "sin"):
                yield partial(
                    _perceptron,
                    lags=min(self.reach // 2 + 1, 64) if fixed is None else self.reach,
                    activation=activation,
                )
        lengths = {
            min(max(round(share * self.scales.swing), least), self.reach, 200)
            for share, least in ((0.3, 2), (0.8, 4), (2, 9))
        }
        for lags in [] if hidden == () else map(self.request.window, sorted(lengths)[: 3 if fixed is None else 1]):
            rows = len(self.first.rows(int(lags[-1])))
            if rows >= 40 or hidden:
                shape = Shape(lags, 7, max(lags[-1] / 2, 3), hidden or (int(np.clip(rows // 50, 2, 12)),))
                yield partial(_probe, Trainer(self.first, shape, random.spawn(1)[0], 1_500))

    def _blend(self, entries: list[Entry]) -> Choice:
        """The best few of different kinds and sizes, or a baseline if it is about as good.

        Held-out losses are noisy, so a nearly even mix of unlike candidates beats the single best.
        """
        losses = np.array([noisy_loss(entry.errors) for entry in entries])
        best, margin = mean_squares(entries[losses.argmin()].errors), 2 / np.sqrt(len(self.data) - len(self.first))
        for entry, loss in zip(entries, losses):
            # A gain on the first steps alone is lost in the loss, so it is looked for separately.
            first_steps = np.log(mean_squares(entry.errors)[:2].sum() + 1e-20) - np.log(best[:2].sum() + 1e-20)
            if entry.kind in linear.BASELINES and loss <= losses.min() + margin and first_steps <= max(margin, 0.1):
                return Choice(self.folds, [entry], np.ones(1), False)
        best_of: dict[tuple[str, int], int] = {}
        for index in np.argsort(losses, kind="stable").tolist():
            best_of.setdefault(
                (entries[index].kind.split()[0], round(np.log(entries[index].lags) / np.log(_LADDER))), index
            )
        doubt = min(margin * np.sqrt(self.steps), 1.0)  # how far apart two losses can be by chance
        rivals = [index for index in best_of.values() if entries[index].kind not in linear.BASELINES]
        order = [index for index in rivals[:4] if losses[index] < losses.min() + doubt] or [int(losses.argmin())]
        weights = np.exp(losses.min() - losses[order])
        return Choice(self.folds, [entries[index] for index in order], weights / weights.sum(), False)


def _advantage(bent: list[Entry], straight: list[Entry]) -> float:
    if not bent:
        return 1.0
    ours, theirs = (
        np.min([np.cumsum(mean_squares(entry.errors)) for entry in group], axis=0) for group in (bent, straight)
    )
    return float(np.min((ours + 1e-16) / (theirs + 1e-16)))


def _probe(trainer: Trainer, data: Data) -> list[Member]:
    """Each fold goes on from the one before."""
    trainer.fit_steps(data, 1 if trainer.started else 3, trainer.rows)
    return [trainer.member(data)]


def _perceptron(data: Data, lags: int, activation: str) -> list[Member]:
    """The papers' own perceptrons, which act on the values as they are."""
    problem = Problem(*replace(data, centre=0.0, scale=1.0).windows(lags, 10_000))
    fitted = learn_batch(Network(np.zeros(lags), activation=activation), problem, 0, np.random.default_rng(0))
    return [Member("perceptron", fitted, 0.0, 1.0, noise_level(fitted, problem), bounds=(-1.0, 1.0))]
