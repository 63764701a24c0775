"""Whether values follow a model: lone surprises, and lasting changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lagloop.forecasting.preparation.screening import NEW_LEVEL
from lagloop.forecasting.uncertainty.scatter import Scatter
from lagloop.support.checks import Floats, Mask

LEAST_LIMIT = 6.0  # for a lone surprise; the screen has already dealt with those that a pilot can see
MOST_SCORE = 4.0  # that counts towards a change, so that no few values can make one
_HUGE = 1e15  # the score of any miss by an exact model
_LARGER = 1.6  # times their usual size, are the errors that the first test looks for
_MUCH_LARGER = 2.0  # times their usual size, for errors to date a change by themselves
_BIAS = 1.0  # in standard errors, is what the second and third look for
_LEAST_EVIDENCE = 25.0  # in log-likelihood. Exact Gaussian errors would need only 12 for one alarm in a million values.
_LAPSE_EVIDENCE = 1.5  # per step, for errors of two and a half times their usual size
_LAPSE_SLACK = 1.6  # times its held-out errors, is what such a model makes over whole regions that those never visited
_DRIFTED = 2.5  # times their usual size, are the errors of longer forecasts that are looked for
_LEAST_MEMORY = 20.0  # steps, so that a rare excursion which the networks miss is no change
_DRIFT_EVIDENCE = 12.0  # in log-likelihood
_BEYOND_SEEN = 1.5  # times the most that the fitted series itself gave


class Stretch(NamedTuple):
    """Values, and `Ensemble.one_step` for them."""

    values: Floats
    predictions: Floats
    variances: Floats

    def without_last(self, count: int) -> Stretch:
        return Stretch(*(part[: max(len(part) - count, 1)] for part in self))

    def misses(self, scatter: Scatter) -> Floats:
        """As they would be after full windows; NaN where there is no value, or nothing to predict it from."""
        misses = scatter.misses(self.values, self.predictions) / np.sqrt(self.variances)
        return np.where(np.isfinite(self.variances), misses, np.nan)


class Change(NamedTuple):
    """`ongoing` says that the values have not gone back to following the model.

    One that is not yet sure may be only a lapse of the model.
    """

    position: int
    ongoing: bool
    is_sure: bool = True


@dataclass(frozen=True)
class Watch:
    """One-step errors usually have the size `error`, on the `scatter`'s scale.

    A lone one is a surprise if its score passes `limit` and it misses by more than `least_miss` in the data's units.
    A share `repeats` of the values equal the one before. `thresholds` are those of `evidence`; a model's own
    `lapse` can add so much more to the first three. Scores count there only once divided by the `slack`.

    A driven model's longer forecasts are watched too. So many of their errors in a row as its `memory` count as one.
    """

    scatter: Scatter
    error: float
    limit: float
    least_miss: float
    repeats: float
    thresholds: Floats
    lapse: float
    slack: float
    memory: float | None = None

    def scores(self, values: Floats, predictions: Floats, variances: Floats) -> Floats:
        """NaN where there is no value, or nothing to predict it from."""
        misses = Stretch(values, predictions, variances).misses(self.scatter)
        return np.clip(misses, -_HUGE * self.error, _HUGE * self.error) / self.error

    def evidence(self, scores: Floats, values: Floats) -> Floats:
        """Page's cumulative sums (1954) of the log-likelihood ratio for four changes, a row each.

        They are errors that have grown, errors that are too high, errors that are too low, and a stuck sensor.
        """
        clipped = np.clip(scores / self.slack, -MOST_SCORE, MOST_SCORE)
        larger = clipped**2 * (1 - _LARGER**-2) / 2 - np.log(_LARGER)
        changes = np.diff(values, prepend=np.nan)
        # A single new value shows that a sensor is not stuck.
        stuck = np.where(
            changes == 0, -np.log(self.repeats), -_BEYOND_SEEN * self.thresholds[-1] * np.sign(changes) ** 2
        )
        return _built_up(np.array([larger, _BIAS * (clipped - _BIAS / 2), _BIAS * (-clipped - _BIAS / 2), stuck]))

    def change(self, scores: Floats, values: Floats) -> Change | None:
        """The first that `evidence` shows. A run of surprises at the very end is one too, however short."""
        evidence = self.evidence(scores, values)
        sure = self.thresholds + self.lapse * np.array([1, 1, 1, 0])
        judged = np.flatnonzero(np.isfinite(scores))
        last_run = judged[np.flatnonzero(np.abs(scores[judged]) <= self.limit).max(initial=-1) + 1 :]
        ends_wildly = len(last_run) >= min(NEW_LEVEL, max(len(judged), 1))
        alarms = (evidence > sure[:, None]).any(axis=0)
        if not alarms.any() and ends_wildly:
            return Change(int(last_run[0]), ongoing=True)
        if not alarms.any() and (evidence[:, -1] <= self.thresholds).all():
            return None
        alarm = int(alarms.argmax()) if alarms.any() else len(scores) - 1
        # Several tests may see one change. The one with the most evidence has seen it from its start.
        start = int(np.flatnonzero(evidence[evidence[:, alarm].argmax(), :alarm] == 0).max(initial=-1)) + 1
        start += _onset(scores[start : alarm + 1] / self.slack)
        # It is over once each test that gave an alarm has since lost a threshold's worth of evidence.
        peaks = evidence.max(axis=1)
        goes_on = (peaks > sure) & (evidence[:, -1] > np.maximum(peaks - sure, sure / 2))
        return Change(start, bool(ends_wildly or goes_on.any() or not alarms.any()), is_sure=bool(alarms.any()))

    def drift(self, scores: Floats) -> Change | None:
        """From the errors of longer forecasts, each over its usual size.

        A plant whose gain or level has moved can still be followed one step at a time, but not for many.
        """
        assert self.memory is not None
        squares = np.minimum(np.abs(scores), MOST_SCORE) ** 2
        evidence = _built_up((squares * (1 - _DRIFTED**-2) / 2 - np.log(_DRIFTED)) / max(self.memory, _LEAST_MEMORY))
        if not (evidence > _DRIFT_EVIDENCE).any():
            return None
        alarm = int(np.argmax(evidence > _DRIFT_EVIDENCE))
        start = int(np.flatnonzero(evidence[:alarm] == 0).max(initial=-1)) + 1
        return Change(start, ongoing=bool(evidence[-1] > evidence.max() - _DRIFT_EVIDENCE / 2))


def _onset(scores: Floats) -> int:
    """How many of these scores precede much larger ones. The sums look for a small change, so they start early."""
    squares = np.minimum(np.abs(scores[::-1]), MOST_SCORE) ** 2
    counts = np.cumsum(np.isfinite(squares))
    variances = np.maximum(np.nancumsum(squares) / np.maximum(counts, 1), 1.0)
    likelihoods = counts * (variances - 1 - np.log(variances))
    return int(likelihoods[::-1].argmax()) if variances[likelihoods.argmax()] > _MUCH_LARGER**2 else 0


def _built_up(gains: Floats) -> Floats:
    """Sums along the last axis that start again whenever they fall to zero."""
    sums = np.cumsum(np.nan_to_num(gains), axis=-1)
    return np.asarray(sums - np.minimum(np.minimum.accumulate(sums, axis=-1), 0.0))


def lone_surprises(
    watches: Sequence[Watch], one_step: Callable[[Floats], Floats], table: Floats
) -> tuple[Mask, Floats, Floats]:
    """Where they are, and the predictions and variances that `one_step` gives without them; all by time and channel.

    A wild value spoils the predictions after it, in every channel. So the first of each run is set aside, and then the
    second. If the third is still wild, the run is no accident, and all of it is put back.
    """
    aside = np.zeros(table.shape, dtype=bool)
    predictions, variances = one_step(table)
    limits, least_misses = np.array([(watch.limit, watch.least_miss) for watch in watches]).T
    for length in range(1, NEW_LEVEL + 1):
        scores = np.column_stack(
            [watch.scores(*own) for watch, *own in zip(watches, table.T, predictions.T, variances.T)]
        )
        is_wild = (np.abs(scores) > limits) & (np.abs(table - predictions) > least_misses)
        wild = is_wild.any(axis=1)
        if length < NEW_LEVEL:
            counts = np.cumsum(wild)
            chosen = is_wild & (counts - np.maximum.accumulate(np.where(wild, 0, counts)) <= length)[:, None]
        else:
            runs = np.cumsum(wild & ~np.roll(wild, 1) | (np.arange(len(table)) == 0))
            chosen = aside & is_wild & (np.bincount(runs, wild)[runs] < NEW_LEVEL)[:, None]
        if (chosen != aside).any():
            aside = chosen
            predictions, variances = one_step(np.where(aside, np.nan, table))
    return aside, predictions, variances


def fit_watch(scatter: Scatter, error: float, least_miss: float, stretches: list[Stretch], lapse: float = 0.0) -> Watch:
    """Nothing in these `stretches` will count as a surprise or a change.

    A model may also `lapse` for so many steps with no change, as a rule does where the motion has seldom been.
    """
    changes = np.concatenate([np.diff(stretch.values) for stretch in stretches])
    repeats = (np.count_nonzero(changes == 0) + 1) / (np.isfinite(changes).sum() + 2)
    least = np.full(4, _LEAST_EVIDENCE)
    slack = _LAPSE_SLACK if lapse else 1.0
    watch = Watch(scatter, error, LEAST_LIMIT, least_miss, float(repeats), least, _LAPSE_EVIDENCE * lapse, slack)
    scores = [watch.scores(*stretch) for stretch in stretches]
    largest = np.nanmax(np.abs(np.concatenate(scores)), initial=0.0)
    seen = np.hstack([watch.evidence(one, stretch.values) for one, stretch in zip(scores, stretches)]).max(axis=1)
    limit = float(max(slack * LEAST_LIMIT, _BEYOND_SEEN * largest))
    return replace(watch, limit=limit, thresholds=np.maximum(least, _BEYOND_SEEN * seen))
