"""Measuring how a selection's forecasts miss."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.preparation.past import Past
from lagloop.forecasting.preparation.screening import NEW_LEVEL
from lagloop.forecasting.preparation.stage import Prepared
from lagloop.forecasting.selection.losses import EXACT, mean_squares, rising
from lagloop.forecasting.selection.record import Selection
from lagloop.forecasting.uncertainty.bands import Bands
from lagloop.forecasting.uncertainty.horizons import Crossings, Survival
from lagloop.forecasting.uncertainty.scatter import Scatter, fit_scatter
from lagloop.forecasting.uncertainty.surprises import Stretch, Watch, fit_watch
from lagloop.support.checks import Floats

_SIMULATED_LEADS = 4_000  # by which errors are taken to have reached those of the whole held-out simulation
_ONE_STEP_VALUES = 20_000
_RULE_ONE_STEP_VALUES = 2_000  # its networks are slower to run
_UNSURE = 1.4  # two standard errors of a measured size, so that an unlucky one gives no false alarms
_LAPSE_CYCLES = 3  # the length of a rare excursion
# Of the tolerance: how far members have parted when one forecast in ten is lost. Filtered members share the error that
# the noise leaves in their start, so they part later than they fail.
_USUAL_SPREAD, _FILTERED_SPREAD = 0.25, 0.1
_LATEST_SHARE, _MOST_LATEST = 0.1, 40  # of the values; a change that is older has become part of the series
_FINEST_RULE = 1e-5  # standard deviations; smaller errors vary a hundredfold along a clean orbit, and mean nothing
_TABLE = 4_000  # quantiles of the errors
_ONE_STEP_WORTH = 60.0  # held-out values that the fit's own one-step errors are worth
_GROWTH_WORTH = 8.0  # independent held-out forecasts that the growth of errors in theory is worth
_SHAPE_WORTH = 60.0  # independent errors that Student's shape is worth
_USUAL_KURTOSIS, _USUAL_QUANTILE = (
    3.0,
    1.56,
)  # of real series' errors: its excess, and 90% of their sizes over their RMS
_GROWTH = (0.5, 1.5)  # from a random walk to a wandering trend
_MOST_PERSISTENCE = 0.9999


class Calibration(NamedTuple):
    bands: Bands
    horizons: Crossings | Survival
    watch: Watch


def calibrate(prepared: Prepared, selection: Selection) -> tuple[Calibration, Floats]:
    """Also the held-out errors that it rests on: (origins, leads), in standard deviations."""
    ensemble, folds, data = selection.ensemble, selection.trial.folds, prepared.data
    follows_rule = selection.follows_rule
    leads, steps = selection.leads, selection.tested_steps
    paths = selection.held_out_paths(steps)
    forecasts = prepared.limits.clip_each(ensemble.combined(paths))
    truth = selection.truth(steps)

    first = max(len(data) - (_RULE_ONE_STEP_VALUES if follows_rule else _ONE_STEP_VALUES), 0)
    fitted = _one_step(prepared, selection, ensemble, first, len(data))
    scatter = (
        Scatter()
        if follows_rule
        else fit_scatter(prepared.transforms[0], prepared.limits.low, fitted, folds.cuts[0] - first)
    )
    least = np.sqrt(scatter.roughness)
    if selection.free_run:  # how rough a plant has lately been says little of what other inputs will do
        scatter = scatter._replace(roughness=0.0)
    recent = scatter.by_recent(fitted.misses(scatter))[np.maximum(folds.origins - first, 0)]
    misses = scatter.misses(truth, forecasts) / recent[:, None]

    levels = scatter.transform.forward(data.values)
    centre, scale = float(np.nanmean(levels)), float(np.nanstd(levels))
    rounding = EXACT * scale + 1e-300
    sizes = measured = np.sqrt(rising(mean_squares(misses))) + rounding
    errors = selection.trial.misses(forecasts[..., None], (ensemble.channel,))[..., 0]
    least += rounding  # held-out errors of zero do not show that a series is exact, so the fit's own are the least
    if selection.free_run:
        sizes = np.maximum(_simulation_sizes(measured, errors, selection), least)
    elif not follows_rule:
        theory = least * _growth_in_theory(selection, leads)
        sizes = np.maximum(_sizes(measured * selection.optimism, theory, folds.held_out), least)
    # A stable plant forgets its start, so its errors stop growing.
    growth = 0.0 if selection.free_run and not selection.follows_level else growth_of(sizes)
    scores = _scores(misses[:, : len(measured)] / measured, folds.held_out, _freedom(fitted.misses(scatter)))
    bands = Bands(scatter, sizes, scores, growth, selection.follows_level, centre, scale)

    horizons: Crossings | Survival
    if follows_rule:
        usual = _FILTERED_SPREAD if ensemble.members[0].noise.observation else _USUAL_SPREAD
        horizons = Survival(errors, ensemble.spread(paths) / data.scale, bands.growth, usual)
    else:
        horizons = Crossings(_persistence(misses))
    watch = _watch(prepared, selection, scatter, fitted, rounding)
    if selection.free_run:
        watch = replace(watch, memory=_memory(misses[:, : len(measured)] / measured))
    return Calibration(bands, horizons, watch), errors


def growth_of(sizes: Floats) -> float:
    """The power of the lead with which errors of these sizes go on growing."""
    return float(np.clip(np.log2((sizes[-1] + 1e-300) / (sizes[(len(sizes) - 1) // 2] + 1e-300)), *_GROWTH))


def _one_step(prepared: Prepared, selection: Selection, ensemble: Ensemble, start: int, stop: int) -> Stretch:
    data = selection.trial.folds.data
    predictions, variances = np.full(stop - start, np.nan), np.full(stop - start, np.inf)
    lead_in = 2 * max(member.network.lags for member in ensemble.members)
    for recording, whole in zip(data.recordings, data.pasts):
        first, last = max(recording.start, start), min(recording.stop, stop)
        if first < last:
            past = whole.between(max(first - lead_in - recording.start, 0), last - recording.start)
            found = (part[first - last :] for part in ensemble.one_step(past))
            predictions[first - start : last - start], variances[first - start : last - start] = found
    return Stretch(prepared.data.values[start:stop], prepared.limits.clip_each(predictions), variances)


def _growth_in_theory(selection: Selection, leads: int) -> Floats:
    """The errors' size at each lead over that at the first, if each step adds a new one that the networks carry on."""
    data, ensemble = selection.trial.folds.data, selection.ensemble
    past = data.derived("whole past", lambda: Past(data.bridged.reshape(len(data), -1)[data.main_recording]))
    responses = ensemble.weights @ ensemble.each(past, leads, lambda member: member.response(past, leads - 1))
    return np.asarray(np.sqrt(np.cumsum(np.append(1.0, responses**2))))


def _simulation_sizes(measured: Floats, errors: Floats, selection: Selection) -> Floats:
    """The `measured` sizes, carried on to what the whole held-out simulation shows, and widened if that is little."""
    assert selection.free_run is not None
    held_out, squares = selection.trial.folds.held_out, mean_squares(errors)
    further = selection.free_run.error / (np.sqrt(rising(squares)[-1]) + EXACT)
    later = np.geomspace(1.0, max(further, 1.0), max(min(held_out // 2, _SIMULATED_LEADS) - len(measured), 1))
    sizes = np.append(measured, measured[-1] * later) * selection.optimism
    persistence = _persistence(errors)[-1]
    memory = np.minimum(np.arange(1, len(sizes) + 1), (1 + persistence) / (1 - persistence))
    return np.asarray(sizes * np.sqrt(1 + np.minimum(memory / held_out, 1.0)))


def _sizes(measured: Floats, theory: Floats, held_out: int) -> Floats:
    """The `measured` sizes, drawn towards those that `theory` gives as far as they rest on few independent errors.

    The first lead has `held_out` of them, and lead h has h times fewer, since forecasts overlap.
    """
    excess = np.log(measured / theory[: len(measured)])
    at_first = excess[0] * held_out / (held_out + _ONE_STEP_WORTH)
    independent = held_out / np.arange(1, len(measured) + 1)
    excess = at_first + (excess - at_first) * independent / (independent + _GROWTH_WORTH)
    sizes = theory * np.exp(np.pad(excess, (0, len(theory) - len(excess)), "edge"))
    # Errors that build up over a long time have been seen only a few times, so their size is itself in doubt.
    memory = np.minimum(np.arange(1, len(sizes) + 1), (sizes / sizes[0]) ** 2)
    return np.maximum.accumulate(sizes * np.sqrt(1 + np.minimum(memory / held_out, 1.0)))


def _freedom(misses: Floats) -> float:
    """Student's degrees of freedom for the tails of these one-step errors, or of most series' if they are few."""
    squares = misses[np.isfinite(misses)] ** 2
    own = np.mean((squares / squares.mean()) ** 2) - 3 if squares.any() else 0.0
    weight = len(squares) / (len(squares) + _SHAPE_WORTH)
    return float(4 + 6 / (weight * max(own, 0.0) + (1 - weight) * _USUAL_KURTOSIS))


def _scores(standardised: Floats, held_out: int, freedom: float) -> Floats:
    """Quantiles of the errors about their median, drawn towards Student's, since a few cannot show their own shape."""
    shares = (np.arange(_TABLE) + 0.5) / _TABLE
    lower = stdtrit(freedom, shares[: _TABLE // 2])
    student = np.append(lower, -lower[::-1]) * _USUAL_QUANTILE / stdtrit(freedom, 0.95)
    known = np.sort(standardised[np.isfinite(standardised)])
    own = np.interp(shares, (np.arange(len(known)) + 0.5) / len(known), known - np.median(known))
    if not own.any():
        return np.asarray(student)
    weight = held_out / (held_out + _SHAPE_WORTH)
    return np.asarray(weight * own / np.sqrt(np.mean(own**2)) + (1 - weight) * student)


def _persistence(misses: Floats) -> Floats:
    """The correlation of each lead's error with the one before, which only rises as errors build up."""
    sizes = np.sqrt(mean_squares(misses)) + 1e-300
    if len(sizes) < 2:
        return np.zeros(1)
    steps = np.diff(misses[:, : len(sizes)] / sizes, axis=1)
    squares = np.nansum(steps**2, axis=0) / np.maximum(np.isfinite(steps).sum(axis=0), 1)
    return np.clip(rising(1 - np.append(squares[0], squares) / 2), 0.0, _MOST_PERSISTENCE)


def _memory(scores: Floats) -> float:
    """How many errors in a row say as much of their size as one: the sum of the squares of their correlations."""
    scores = np.nan_to_num(scores)
    power = (np.abs(np.fft.rfft(scores, 2 * scores.shape[1])) ** 2).sum(axis=0)
    correlations = np.fft.irfft(power) / (np.sum(scores**2) + 1e-300)
    return max(float(np.sum(correlations**2)), 1.0)


def _watch(prepared: Prepared, selection: Selection, scatter: Scatter, fitted: Stretch, rounding: float) -> Watch:
    """Each fold's one-step errors on the values that it did not see show what new values will give.

    The latest values are left out, so that a change among them is seen as one.
    """
    folds, data = selection.trial.folds, prepared.data
    most = _RULE_ONE_STEP_VALUES if selection.follows_rule else _ONE_STEP_VALUES
    parts = [
        _one_step(prepared, selection, selection.fold_ensemble(fold), max(cut, end - most), end)
        for fold, (cut, end) in enumerate(zip(folds.cuts, [*folds.cuts[1:], len(data)]))
    ]
    held_out = Stretch(*(np.concatenate(part) for part in zip(*parts)))
    latest = min(max(round(_LATEST_SHARE * len(data)), NEW_LEVEL - 1), _MOST_LATEST)
    stretches = [stretch.without_last(latest) for stretch in (fitted, held_out)]
    misses = [stretch.misses(scatter) for stretch in stretches]
    size = max(
        np.sqrt(np.nansum(one**2) / max(np.isfinite(one).sum(), 1))
        for one in (misses[0][len(misses[0]) // 2 :], misses[1])
    )
    error = size * (1 + _UNSURE / np.sqrt(folds.held_out)) + rounding
    error = max(error, _FINEST_RULE * data.scale * selection.follows_rule)
    # A plant's networks are as unsure as a rule's where the motion has seldom been.
    is_plant = selection.free_run is not None and not all(score.candidate.traits.linear for score in selection.chosen)
    lapse = _LAPSE_CYCLES * data.scales.period if selection.follows_rule or is_plant else 0.0
    return fit_watch(scatter, float(error), prepared.least_miss, stretches, lapse)
