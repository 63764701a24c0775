"""`fit`: from a series to a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lagloop.forecasting.diagnosis import Diagnosis, diagnose
from lagloop.forecasting.linear import baselines
from lagloop.forecasting.members import Member, combined
from lagloop.forecasting.model import Model
from lagloop.forecasting.preparation import Data, prepare
from lagloop.forecasting.request import Request
from lagloop.forecasting.search import Search
from lagloop.forecasting.timescales import Timescales, timescales
from lagloop.forecasting.uncertainty import Calibration, spread_of
from lagloop.forecasting.validation import Choice
from lagloop.forecasting.wording import in_words
from lagloop.network.builders import hidden_widths
from lagloop.series.series import as_recordings
from lagloop.support.checks import Floats, Integers, Seed, generator, number, whole_number
from lagloop.support.errors import InputError
from lagloop.support.progress import progress_bar
from lagloop.support.threads import serial_blas, using_threads

MOST_FITTED_LAGS = 2_000
MOST_HIDDEN = 300
FEWEST_VALUES = 10
_MOST_USUAL_STEPS = 500


def fit(
    y: Any,
    *,
    lags: int | Sequence[int] | str = "auto",
    hidden: int | Sequence[int] | str = "auto",
    effort: float = 1.0,
    column: str | None = None,
    time: str | None = None,
    rng: Seed = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Model:
    """Fit sliding-window networks to a series, choosing them by their forecasts of held-out data.

    Parameters
    ----------
    y
        A list, an array, or a pandas or polars series or frame, evenly spaced in time. NaN and missing rows are gaps.
        A list of these is taken as separate recordings of one system; forecasts continue the last.
    lags
        The length of the window, or a list of the only lags to use, such as ``[1, 2, 12]``.
    hidden
        The hidden layer's width, a list of widths, or 0 for perceptrons only.
    effort
        From 0.1 to 10. It scales the networks tried on deterministic series, and so the time.
    column, time
        For a frame, the columns of the values and of the times, where that is not clear.
    rng
        A seed or Generator. The same seed gives the same model, on any number of threads.
    threads, progress
        How many cores to use (by default all), and whether to show progress (by default on a terminal).

    Examples
    --------
    >>> model = fit([0, 1, 3, 2] * 50)
    >>> model.diagnosis.regime, model.forecast(4).values.round(3) + 0.0
    ('periodic', array([0., 1., 3., 2.]))
    """
    recordings = as_recordings(y, column, time)
    used = None if isinstance(lags, str) and lags == "auto" else _lags(lags)
    widths = None if isinstance(hidden, str) and hidden == "auto" else hidden_widths(hidden, MOST_HIDDEN)
    settings = {
        "lags": "auto" if used is None else used.tolist() if np.iterable(lags) else int(used[-1]),
        "hidden": "auto" if widths is None else list(widths),
        "effort": number(effort, "effort", 0.1, 10),
        "rng": int(rng) if isinstance(rng, int | np.integer) else None,
    }
    random = generator(rng)
    with serial_blas, using_threads(threads), progress_bar("Fitting", 1.0, progress) as advance:
        data = prepare([recording.values for recording in recordings])
        _check_size(data, used)
        scales = timescales(data.standard(data.bridged))
        if np.nanmax(data.values) == np.nanmin(data.values):
            found = _constant(data)
        else:
            found = _searched(data, scales, Request(used, widths, float(effort), random, advance))
    reach = found.members[0].network.lags
    rows, given = len(data.rows(reach)), sum(np.isfinite(recording.values).sum() for recording in recordings)
    return Model(
        members=tuple(found.members),
        weights=found.weights,
        calibration=found.calibration,
        series=recordings[-1],
        centre=data.centre,
        scale=data.scale,
        diagnosis=replace(found.diagnosis, summary=in_words(found.diagnosis, recordings[-1].calendar, scales.season)),
        usual_steps=found.usual_steps,
        training_rows=rows,
        dropped_windows=int(np.count_nonzero(data.ages >= reach)) - rows,
        spikes=int(given - np.isfinite(data.values).sum()),
        settings=settings,
    )


class _Found(NamedTuple):
    members: list[Member]
    weights: Floats
    calibration: Calibration
    diagnosis: Diagnosis
    usual_steps: int


def _constant(data: Data) -> _Found:
    calibration = Calibration(np.zeros((1, 1)), None, len(data), False)
    return _Found(baselines(data)[:1], np.ones(1), calibration, Diagnosis("constant", dimension=0), usual_steps=10)


def _searched(data: Data, scales: Timescales, request: Request) -> _Found:
    search = Search(data, scales, request)
    choice = search.run()
    members = request.run([entry.refit for entry in choice.entries], 0.3 if choice.deterministic else 0.8)
    calibration = _calibration(choice, search.steps)
    given_lags = None if request.lags is None else int(request.lags[-1])
    diagnosis = diagnose(data, scales, members, choice.folds, calibration.errors, search.advantage, given_lags)
    steps = max(search.steps, 2 * diagnosis.skill_horizon) if diagnosis.regime == "chaotic" else search.steps
    return _Found(members, choice.weights, calibration, diagnosis, min(steps, _MOST_USUAL_STEPS))


def _lags(lags: Any) -> Integers:
    if isinstance(lags, str) or not np.iterable(lags):
        return np.arange(1, whole_number(lags, 'lags, if not "auto" or a list,', 1, MOST_FITTED_LAGS) + 1)
    if not len(listed := np.unique([whole_number(lag, "Each lag", 1, MOST_FITTED_LAGS) for lag in lags])):
        raise InputError("The list of lags is empty.")
    return listed


def _check_size(data: Data, lags: Integers | None) -> None:
    count = int(np.isfinite(data.values).sum())
    reach, rows = (1, FEWEST_VALUES - 1) if lags is None else (int(lags[-1]), max(2 * len(lags), FEWEST_VALUES - 2))
    if count < reach + rows or np.count_nonzero(np.isfinite(data.values) & (data.ages >= reach)) < rows:
        raise InputError(
            f"The series is too short: {reach + rows} values in one recording are "
            f"needed, and it has {min(count, data.ages.max() + 1)}."
        )


def _calibration(choice: Choice, judged_steps: int) -> Calibration:
    folds, scale = choice.folds, choice.folds.data.scale
    held_out = len(folds.data) - folds.cuts[0]
    steps = min(max(4 * judged_steps, 300), held_out) if not choice.deterministic else min(1_000, held_out)
    paths = choice.paths(steps)
    spreads = None
    if choice.deterministic:
        spreads = spread_of(paths, combined(paths, choice.weights, True), choice.weights) / scale
    wanders = any(entry.kind in ("last value", "drift") or entry.kind.endswith("changes") for entry in choice.entries)
    return Calibration(choice.errors(paths), spreads, held_out, wanders)
