"""Finding wild values and sudden changes of level.

A wild value, a pair of them and a new level each leave their own mark in a linear window's errors. Matching those
marks against the errors gives the size of each at every position, and how sure it is. The surest are taken out, and
the search repeats (Chen and Liu, Joint estimation of model parameters and outlier effects in time series, 1993).
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lagloop.dynamics.autoregression import bias_of, linear_network
from lagloop.forecasting.preparation.pilot import FEWEST_FOR_A_PILOT, innovations, robust_size
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform
from lagloop.network.network import Network, derived
from lagloop.support.checks import Floats, Integers, Mask

WILD = 6.0  # standard errors; Gaussian noise gets there once in 500 million values, if their size is known
_MEDIAN_SIZE = 0.6745  # of a standard normal value
NEW_LEVEL = 3  # values that must agree
_RECENT = 30  # errors that show whether the series has lately been rougher than usual
_TAIL, _TAIL_SCORE = 0.99, 2.576  # a quantile of the size of a standard normal value
_ROOMY = 10  # windows
_UNREST, _LEFT_OVER = 3.5, 0.03  # in errors, and as a share of the event, beyond which it has not explained its mark
_ROUNDS = 10
_ECHO = 0.8  # a wild value disturbs the evidence for up to a window around it, by less than this share
_LONGEST_EXCURSION = 0.1  # of the series: a level that returns sooner was a fault, such as an outage
_RETURNED = 0.75  # of the larger jump is left after both, at most; a season may have moved on meanwhile
_ONE, _PAIR, _LEVEL = range(3)


class Events(NamedTuple):
    """The positions of `outliers` and of `shifts` to a new level, with their sizes on the screen's scale.

    `bursts` are the sizes of runs of surprises that were neither, and are left as they are.
    """

    outliers: Integers = np.zeros(0, dtype=np.int64)
    peaks: Floats = np.zeros(0)
    shifts: Integers = np.zeros(0, dtype=np.int64)
    jumps: Floats = np.zeros(0)
    bursts: Floats = np.zeros(0)

    def moved(self, length: int) -> Floats:
        """How far each value must be moved to reach the latest level."""
        steps = np.zeros(length)
        steps[self.shifts - 1] = self.jumps
        return np.cumsum(steps[::-1])[::-1]

    def since(self, start: int) -> Events:
        """Those among the values from `start`, counted from there."""
        outliers, shifts = self.outliers >= start, self.shifts > start
        return Events(
            self.outliers[outliers] - start, self.peaks[outliers], self.shifts[shifts] - start, self.jumps[shifts]
        )


@dataclass(frozen=True)
class Screen:
    """The `pilot` acts on transformed values, and misses by `error`.

    Wild values up to `usual_peak` and changes of level up to `usual_jump` are habits of the series, and are kept.
    More than `usual_run` equal values are an outage if the series goes on after them.
    """

    transform: Transform
    pilot: Network
    error: float
    usual_peak: float
    usual_jump: float
    usual_run: float = np.inf

    def events_in(self, values: Floats) -> Events:
        if np.isfinite(values).sum() < FEWEST_FOR_A_PILOT or self.usual_peak == np.inf:
            return Events()
        seen = self.transform.forward(values)
        runs = run_lengths(values)
        dead = np.repeat((runs > self.usual_run) & (runs <= _LONGEST_EXCURSION * len(values)), runs)
        dead[: runs[0]] = dead[-runs[-1] :] = False
        alive = np.where(dead, np.nan, seen)
        peaks, jumps = self._search(alive)
        if not (peaks.any() or jumps.any() or dead.any()):
            return Events()
        left = innovations(self.pilot, np.where(peaks, np.nan, alive - np.cumsum(jumps)))[0]
        bursts = _sort_out(peaks, jumps, seen, np.where(np.abs(left) > _UNREST * self.error, np.abs(left), 0.0))
        outliers, shifts = np.flatnonzero((peaks != 0) | dead), np.flatnonzero(jumps)
        return Events(outliers, peaks[outliers], shifts, jumps[shifts], bursts)

    def tail_error(self, values: Floats) -> float:
        """The error for which Gaussian noise would give as much evidence of wild values as these do."""
        sureness = _evidence(self.pilot, self.transform.forward(values))[1][_ONE]
        return float(np.quantile(sureness, _TAIL)) / _TAIL_SCORE

    def stand_out(self, values: Floats, positions: Integers) -> Mask:
        """Whether these values are at all unusual beside their neighbours."""
        if not len(positions):
            return np.zeros(0, dtype=bool)
        sureness = _evidence(self.pilot, self.transform.forward(values))[1][_ONE]
        return np.asarray(sureness[positions] > _UNREST * robust_size(sureness))

    def moved(self, values: Floats, distances: Floats) -> Floats:
        return np.where(distances, self.transform.inverse(self.transform.forward(values) + distances), values)

    def cleaned(self, values: Floats, events: Events) -> Floats:
        """With NaN at the outliers, and all at the latest level."""
        cleaned = self.moved(values, events.moved(len(values)))
        cleaned[events.outliers] = np.nan
        return cleaned

    def _search(self, seen: Floats) -> tuple[Floats, Floats]:
        """At each position, the size of any wild value and of any jump."""
        peaks, jumps = np.zeros((2, len(seen)))
        for _ in range(_ROUNDS):
            sizes, sureness, errors = _evidence(self.pilot, np.where(peaks, np.nan, seen - np.cumsum(jumps)))
            # Later finds may have biased the jumps. Those within a window of each other share one correction.
            shifts = np.flatnonzero(jumps)
            jumps[shifts] += sizes[_LEVEL, shifts] / (np.abs(shifts - shifts[:, None]) <= self.pilot.lags).sum(axis=1)
            least = (self.usual_peak, self.usual_peak, self.usual_jump)
            # A jump that is the series' habit must still rule out a wild value as the cause.
            kinds = sureness.argmax(axis=0)
            size, sure = (np.choose(kinds, table) for table in (sizes, sureness))
            # These values may be rougher than the fitted ones, which shows if most are far from any wild one.
            error = max(self.error, np.median(sureness[_ONE]) / _MEDIAN_SIZE * (len(seen) > _ROOMY * self.pilot.lags))
            suspects = np.flatnonzero((sure > WILD * error) & (np.abs(size) > np.choose(kinds, least)))
            picks = [at for at in suspects.tolist() if self._stands_out(at, sure, errors)]
            if not picks:
                break
            for at in picks:
                if kinds[at] == _LEVEL:
                    jumps[at] += size[at]
                else:
                    peaks[at : at + 1 + (kinds[at] == _PAIR)] = size[at]
            if 2 * np.isfinite(seen[peaks != 0]).sum() > np.isfinite(seen).sum():  # then it is the pilot that is wrong
                return np.zeros(len(seen)), np.zeros(len(seen))
        return peaks * np.isfinite(seen), jumps

    def _stands_out(self, at: int, sure: Floats, errors: Floats) -> bool:
        near, reach = max(at - NEW_LEVEL, 0), max(at - self.pilot.lags, 0)
        if near + sure[near : at + NEW_LEVEL + 1].argmax() != at:
            return False
        if sure[at] < _ECHO * sure[reach : at + self.pilot.lags + 1].max():
            return False
        return bool(at < _RECENT or sure[at] > WILD * robust_size(errors[at - _RECENT : at]))


NO_SCREEN = Screen(IDENTITY, linear_network(np.ones(1)), 0.0, np.inf, np.inf)


def run_lengths(values: Floats) -> Integers:
    """Of the stretches of equal values, in order."""
    return np.diff(np.flatnonzero(np.append(np.diff(values, prepend=np.nan) != 0, True)))


def _matched(pilot: Network, values: Floats) -> tuple[Floats, Floats, Floats]:
    """For each kind of event starting at each position, its size by least squares and that over its standard error."""
    errors, weights = innovations(pilot, values)
    weights = np.nan_to_num(weights)
    lone = np.concatenate([[1.0], -pilot.weights[0][0], [0.0]])
    marks = (lone, lone + np.roll(lone, 1), np.cumsum(lone))
    weighted, precisions = (
        np.append(row * weights, np.zeros(len(lone) - 1)) for row in (np.nan_to_num(errors), weights)
    )
    sums = np.array([np.correlate(weighted, mark) for mark in marks]) * np.isfinite(values)
    information = np.array([np.correlate(precisions, mark**2) for mark in marks]) + 1e-300
    return sums / information, np.abs(sums) / np.sqrt(information), errors


def _evidence(pilot: Network, values: Floats) -> tuple[Floats, Floats, Floats]:
    """`_matched`, with the first window judged by running backwards in time, since nothing precedes it."""
    sizes, sureness, errors = _matched(pilot, values)
    head = min(pilot.lags, len(values) // 2)
    backwards = derived(pilot, "backwards", lambda: pilot.replace(biases=-bias_of(pilot)))
    early_sizes, early_sureness, _ = _matched(backwards, values[: head + 2 * pilot.lags + 1][::-1])
    for table, early in ((sizes, early_sizes[:, ::-1]), (sureness, early_sureness[:, ::-1])):
        table[_ONE, :head] = early[_ONE, :head]
        table[_PAIR, :head] = early[_PAIR, 1 : head + 1]
        table[_LEVEL, :head] = np.append(0.0, early[_LEVEL, : head - 1])
    sizes[_LEVEL, :head] *= -1
    # At either end, too few values to be a level are wild ones.
    known = np.flatnonzero(np.isfinite(values))
    sureness[_LEVEL, : known[:NEW_LEVEL][-1] + 1] = sureness[_LEVEL, known[-NEW_LEVEL:][0] + 1 :] = 0.0
    return sizes, sureness, errors


def _sort_out(peaks: Floats, jumps: Floats, seen: Floats, unrest: Floats) -> Floats:
    """Keep, in place, what is lone, absurd, a lasting level or an excursion; return the sizes of what is not.

    An accident strikes out of the blue, and explains its whole mark. The series' own sharp turns leave `unrest`
    around them: large errors that remain once they are taken out.
    """
    known, distances = np.isfinite(seen), np.abs(seen - np.nanmedian(seen))
    is_absurd = distances > WILD * robust_size(distances)
    shifts = np.flatnonzero(jumps)
    excursion = np.zeros(len(peaks), dtype=bool)
    for away, back in pairwise(shifts):
        returned = abs(jumps[away] + jumps[back]) < _RETURNED * np.abs(jumps[[away, back]]).max()
        if returned and back - away <= _LONGEST_EXCURSION * len(jumps):
            peaks[away:back] = jumps[away] * known[away:back]
            excursion[away:back] = True
            jumps[[away, back]] = 0.0
    events = np.flatnonzero(((peaks != 0) & ~excursion) | (jumps != 0))
    bursts = []
    for run in filter(len, np.split(events, 1 + np.flatnonzero(np.diff(events) >= NEW_LEVEL))):
        span, size = slice(run[0], run[-1] + 1), np.abs([peaks[run], jumps[run]]).max()
        is_crowded = np.count_nonzero(peaks[run]) >= NEW_LEVEL or np.count_nonzero(jumps[run]) > 1
        if is_crowded or unrest[max(run[0] - NEW_LEVEL, 0) : run[-1] + NEW_LEVEL].max() > _LEFT_OVER * size:
            bursts.append(size)
            peaks[span], jumps[span] = np.where(is_absurd[span] & is_crowded, size, 0.0), 0.0
    return np.array(bursts)
