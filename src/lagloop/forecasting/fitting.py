"""`fit`: a series goes through preparation, selection, calibration and diagnosis, and comes out as a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lagloop.forecasting.candidates.candidate import Request
from lagloop.forecasting.diagnosis.verdict import diagnose
from lagloop.forecasting.model import Model
from lagloop.forecasting.preparation.limits import stated_limits
from lagloop.forecasting.preparation.periods import periods_of
from lagloop.forecasting.preparation.stage import prepare
from lagloop.forecasting.selection.search import Search
from lagloop.forecasting.uncertainty.calibration import calibrate
from lagloop.network.builders import hidden_widths
from lagloop.series.series import as_recordings, known_part
from lagloop.support.checks import Floats, Seed, choice, generator, number, whole_number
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
    periods: Any = "auto",
    bounds: Any = "auto",
    outliers: str = "auto",
    column: str | None = None,
    time: str | None = None,
    unit: str | None = None,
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
    periods
        Known cycles, which the forecast will keep: in steps, as lengths such as "7D", or "tide" for the astronomical
        constituents. By default the day, week and year of a dated series are tried, and any that its values show.
    bounds
        The possible values, as (low, high) with None for no limit, or None. By default they are read from the data.
    outliers
        "keep" takes every value as it is, so that none is set aside and no change of level is looked for.
    column, time
        For a frame, the columns of the values and of the times, where that is not clear.
    unit
        What times that are plain numbers count, such as "ms" or "year". Periods and exponents are worded in it.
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
    series, parts = recordings[-1].counted_in(unit), [one.values[known_part(one.values)] for one in recordings]
    request = Request(
        lags=None if _is_auto(lags) else _lags(lags),
        hidden=None if _is_auto(hidden) else hidden_widths(hidden, MOST_HIDDEN),
        effort=number(effort, "effort", 0.1, 10),
        seed=int(generator(rng).integers(2**63)),
    )
    _check_size(parts, request.lags)
    known_periods = periods_of(periods, series.calendar, max(map(len, parts)))
    limits = stated_limits(bounds, np.concatenate(parts))
    screened = choice(outliers, "setting of outliers,", ("auto", "keep")) == "auto"

    with serial_blas, using_threads(threads), progress_bar("Fitting", 1.0, progress) as advance:
        prepared = prepare(parts, known_periods, limits, screened)
        data = prepared.data
        _check_size([data.values[recording] for recording in data.recordings], request.lags)
        search = Search(data, prepared.transforms, request, advance)
        selection = search.run()
        calibration, errors = calibrate(prepared, selection)
        diagnosis = diagnose(selection, errors, series.calendar, request.lags is not None)

    steps = min(max(round(2 * max(data.scales.period, data.scales.season)), 8), selection.rounds[0].trial.steps)
    steps = max(steps, 2 * diagnosis.skill_horizon) if diagnosis.regime == "chaotic" else steps
    reach = min(selection.ensemble.members[0].network.lags, selection.trial.folds.reach, search.reach)
    rows = int(np.count_nonzero(data.gaps_in_windows(reach)[1] == 0))
    settings: dict[str, Any] = {
        "lags": "auto" if request.lags is None else list(request.lags) if np.iterable(lags) else request.lags[-1],
        "hidden": "auto" if request.hidden is None else list(request.hidden),
        "effort": request.effort,
        "rng": int(rng) if isinstance(rng, int | np.integer) else None,
    }
    if not _is_auto(periods):
        settings["periods"] = "tide" if known_periods.lines else list(known_periods.seasons)
    if limits:
        settings["bounds"] = [None if np.isinf(end) else end for end in limits[:2]]
    if unit is not None:
        settings["unit"] = unit
    if not screened:
        settings["outliers"] = outliers
    return Model(
        ensemble=selection.ensemble,
        screen=prepared.screen,
        limits=prepared.limits,
        calibration=calibration,
        series=series,
        events=prepared.events[-1],
        scale=prepared.scale,
        diagnosis=diagnosis,
        usual_steps=min(steps, _MOST_USUAL_STEPS),
        training_rows=rows,
        dropped_windows=int(np.count_nonzero(data.ages >= reach)) - rows,
        spikes=sum(len(events.outliers) for events in prepared.events),
        settings=settings,
    )


def _is_auto(setting: Any) -> bool:
    return isinstance(setting, str) and setting == "auto"


def _lags(lags: Any) -> tuple[int, ...]:
    if isinstance(lags, str) or not np.iterable(lags):
        return tuple(range(1, whole_number(lags, 'lags, if not "auto" or a list,', 1, MOST_FITTED_LAGS) + 1))
    if not (listed := sorted({whole_number(lag, "Each lag", 1, MOST_FITTED_LAGS) for lag in lags})):
        raise InputError("The list of lags is empty.")
    return tuple(listed)


def _check_size(recordings: list[Floats], lags: tuple[int, ...] | None) -> None:
    reach, rows = (1, FEWEST_VALUES - 1) if lags is None else (lags[-1], max(2 * len(lags), FEWEST_VALUES - 2))
    count = sum(int(np.isfinite(values).sum()) for values in recordings)
    if count < reach + rows or sum(int(np.isfinite(values[reach:]).sum()) for values in recordings) < rows:
        raise InputError(
            f"The series is too short: {reach + rows} values in one recording are "
            f"needed, and it has {min(count, max(map(len, recordings)))}."
        )
