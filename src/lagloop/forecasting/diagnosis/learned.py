"""Whether the rule was learned: the correlation between the model's response to a small disturbance and the system's.

For a perceptron and a random disturbance of its window, that is the overlap R of the weights. Other networks are tested
on the disturbances that chaos provides by itself, each time that it comes close to an earlier state. Regular motion
provides none, and neither does noise, so there the data do not support a number.
"""

import numpy as np

from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.past import Past
from lagloop.forecasting.selection.losses import mean_squares
from lagloop.forecasting.selection.record import Selection
from lagloop.learning.learnability import expected_overlap, learnability
from lagloop.network.derivatives import lagged
from lagloop.support.checks import Floats

_MOST_VALUES = 10_000
_CLEARLY_BEST, _ABOUT_AS_WELL = 0.5, 2.0  # times the others' square error
_PAIRS, _FEWEST_PAIRS = 100, 20
_WORK = 50_000  # units times pairs: wide networks are slow to run, and their pairs agree closely
_ABOVE_NOISE, _SMALL = 4.0, 0.4  # a disturbance is at least so many errors, and at most so many standard deviations
_DOUBLINGS = 2  # of the disturbance, over which the response is compared


def of_perceptron(selection: Selection, lags_given: bool) -> float | None:
    """If one is the model; or if the caller knows the window, and one of that length predicts about as well as any."""
    first, data = selection.rounds[0], selection.trial.folds.data
    perceptrons = [score for score in first.of_kind(linear=False) if not score.fits[-1].network.hidden]
    if not perceptrons:
        return None
    errors = {score: mean_squares(score.errors)[0] for score in first.contenders}
    best = min(perceptrons, key=lambda score: errors[score])
    is_model = selection.chosen[0] in perceptrons and first.nonlinear_share < _CLEARLY_BEST
    if not is_model and not (lags_given and errors[best] < _ABOUT_AS_WELL * min(errors.values())):
        return None
    values, perceptron = data.in_units(0.0, 1.0).latest(_MOST_VALUES), best.fits[-1]
    if len(values) < 3 * perceptron.network.lags + 10:
        return None
    return learnability(perceptron.network, values).overlap or _by_explored_directions(perceptron, values)


def _by_explored_directions(perceptron: Member, values: Floats) -> float:
    """Where the fit itself settles nothing, count the directions of the window that stand above the noise."""
    lags = perceptron.network.lags
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(lagged(values, lags).T)))
    noise = perceptron.error**2 * (1 + np.sqrt(lags / len(values))) ** 2  # the largest that noise alone would give
    return expected_overlap(float(np.sum(1 - noise / np.maximum(variances, noise))), lags)


def by_close_returns(selection: Selection, exponent: float, error: float) -> float | None:
    """Each of some held-out states is paired with the nearest other, and both are forecast by the last fold's fits.

    The two must lie farther apart than the one-step `error` could put them, and yet be close.
    """
    if _ABOVE_NOISE * error > _SMALL:
        return None
    folds, ensemble = selection.trial.folds, selection.fold_ensemble(-1)
    data, lags = folds.data, ensemble.shortest_history
    steps = max(round(_DOUBLINGS * np.log(2) / exponent), 1)
    first = max(data.recordings[-1].start, len(data) - _MOST_VALUES)
    table = data.bridged.reshape(len(data), -1)[first:]
    values = table[:, ensemble.channel]
    if len(values) - steps - max(folds.cuts[-1] - first, lags) < _FEWEST_PAIRS:
        return None
    span = min(lags, round(data.scales.period))  # of the window, that makes a state
    origins = np.arange(lags, len(values) - steps)
    states = data.window(span).along(data.standard(table))[origins - span]
    units = sum(sum(member.network.hidden) for member in ensemble.members)
    count = int(np.clip(_WORK // max(units, 1), _FEWEST_PAIRS, _PAIRS))
    own = np.unique(np.linspace(max(folds.cuts[-1] - first - lags, 0), len(origins) - 1, count).astype(int))
    squares = (states**2).sum(axis=1)
    distances = (squares[own, None] + squares - 2 * states[own] @ states.T) / states.shape[1]
    distances[distances < (_ABOVE_NOISE * error) ** 2] = np.inf
    distances[np.abs(origins[own, None] - origins) <= span] = np.inf
    pairs = origins[np.array([own, distances.argmin(axis=1)])]
    starts, places = np.unique(pairs, return_inverse=True)
    forecasts = ensemble.combined(ensemble.paths(Past(table), starts, steps))[places.reshape(pairs.shape)]
    truths = values[pairs[..., None] + np.arange(steps)]
    ours, theirs = forecasts[0] - forecasts[1], truths[0] - truths[1]
    cosines = (ours * theirs).sum(axis=1) / (np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1) + 1e-300)
    return float(np.clip(cosines.mean(), 0.0, 1.0))
