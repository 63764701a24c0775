"""Which of a round's candidates to combine, and with what weights."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from lagloop.forecasting.selection.losses import EXACT, loss
from lagloop.forecasting.selection.record import Score, Trial
from lagloop.support.checks import Floats

_MOST_BLENDED = 8
_DOUBT = 0.25  # times the noise of one loss; candidates share most of that noise
_MOST_NOISE = 0.5
_FIRST_STEPS_GAIN = 0.1  # in the logarithm of the square error
_NEGLIGIBLE_WEIGHT = 0.05  # of the best
_MOST_OPTIMISM = 1.3  # more shows that an early fold had too few data, not that the choice was luck
_FEWEST_RULES = 3  # their spread gives the horizon


def doubt_of(trial: Trial) -> float:
    """By how much luck alone sets two candidates' losses apart."""
    return float(_DOUBT * min(np.sqrt(trial.steps / trial.folds.held_out), _MOST_NOISE))


def blend(trial: Trial, scores: list[Score]) -> tuple[list[Score], Floats]:
    """The best of many kinds and sizes, or a baseline if it is about as good.

    Held-out losses are noisy, so a mix of unlike candidates beats the single best (Bates and Granger, 1969). A weight
    is exp(-loss / doubt), where the doubt falls with the number of independent forecasts. The n-th of a kind gets 1/n.
    """
    ranked = sorted(scores, key=lambda score: score.standing)
    margin = 1 / np.sqrt(trial.folds.held_out)
    for score in scores:
        if score.candidate.traits.baseline and _is_as_good(score, ranked[0], margin):
            return [score], np.ones(1)
    doubt = doubt_of(trial)
    sizes: defaultdict[Hashable, set[int]] = defaultdict(set)
    weights = {}
    for score in ranked:
        kin = sizes[score.candidate.kind]
        if score.candidate.traits.lags not in kin:
            kin.add(score.candidate.traits.lags)
            weights[score] = np.exp((ranked[0].standing - score.standing) / doubt) / len(kin)
    chosen = sorted(weights, key=lambda score: -weights[score])[:_MOST_BLENDED]
    chosen = [score for score in chosen if weights[score] > _NEGLIGIBLE_WEIGHT * weights[chosen[0]]]
    shares = np.array([weights[score] for score in chosen])
    return chosen, shares / shares.sum()


def optimism_of(trial: Trial, scores: list[Score], chosen: list[Score], weights: Floats) -> float:
    """How much larger each fold's errors are if only the others choose the blend, as in nested cross-validation."""
    folds = np.repeat(np.arange(len(trial.folds.cuts)), [len(origins) for origins in trial.folds.by_fold])
    if len(np.unique(folds)) < 2:
        return 1.0
    unseen = np.empty_like(chosen[0].errors)
    for fold in np.unique(folds):
        others = {
            replace(one, misses=one.misses[folds != fold], loss=loss(one.errors[folds != fold])): one for one in scores
        }
        picked, shares = blend(trial, list(others))
        unseen[folds == fold] = np.tensordot(shares, [others[one].errors[folds == fold] for one in picked], 1)
    seen = np.tensordot(weights, [one.errors for one in chosen], 1)
    return float(np.clip(np.exp(loss(unseen) - loss(seen)), 1.0, _MOST_OPTIMISM))


def _is_as_good(score: Score, best: Score, margin: float) -> bool:
    """A gain on the first steps alone is lost in the loss, so it is looked for separately."""
    own, least = (np.log(one.squares[:2].sum() + 1e-20) for one in (score, best))
    is_exact = score.loss < np.log(2 * EXACT)
    return bool(
        is_exact or (score.standing <= best.standing + margin and own - least <= max(2 * margin, _FIRST_STEPS_GAIN))
    )


def blend_rules(trial: Trial, scores: list[Score]) -> tuple[list[Score], Floats]:
    """Networks that follow a rule. If the best keeps track for long, their differences are real, and otherwise luck."""
    ranked = sorted(scores, key=lambda score: score.loss)
    tracking = np.maximum([trial.tracking(score) for score in ranked], EXACT)
    weights = tracking ** np.clip(3 * tracking[0], 1, 4)
    count = max(int(np.count_nonzero(weights > _NEGLIGIBLE_WEIGHT * weights[0])), _FEWEST_RULES)
    return ranked[:count], weights[:count] / weights[:count].sum()
