"""`fit`: a series goes through preparation, selection, calibration and diagnosis, and comes out as a model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lagloop.forecasting.candidates.candidate import Request
from lagloop.forecasting.diagnosis.result import Diagnosis
from lagloop.forecasting.diagnosis.system import diagnose_system
from lagloop.forecasting.diagnosis.verdict import diagnose
from lagloop.forecasting.model import Model
from lagloop.forecasting.preparation.data import joined
from lagloop.forecasting.preparation.limits import Limits, stated_limits
from lagloop.forecasting.preparation.periods import periods_of
from lagloop.forecasting.preparation.system import System, prepare_system
from lagloop.forecasting.selection.driven import DrivenSearch
from lagloop.forecasting.selection.record import Selection
from lagloop.forecasting.selection.search import Search
from lagloop.forecasting.state import Part
from lagloop.forecasting.uncertainty.calibration import calibrate
from lagloop.network.builders import hidden_widths
from lagloop.series.holidays import holidays_of
from lagloop.series.intake import as_recordings
from lagloop.series.series import Series, known_part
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
    inputs: Any = None,
    holidays: Any = None,
    lags: int | Sequence[int] | str = "auto",
    hidden: int | Sequence[int] | str = "auto",
    effort: float = 1.0,
    periods: Any = "auto",
    bounds: Any = "auto",
    outliers: str = "auto",
    column: str | Sequence[str] | None = None,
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
        A list of these is taken as separate recordings of one system; forecasts continue the last. An array of
        (time, channels), or a list of names as `column`, gives up to 32 channels of one system.
    inputs
        Known causes, with a row for each value: an array, a frame, or the names of columns of `y`; for several
        recordings, a list. Dated inputs are matched by time. Text is a category. Rows after the last value are the
        future. An input that does not help on held-out data is dropped.
    holidays
        A country such as "US", a region such as "AU-VIC", or dates.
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
        Several channels share one pair, or have a list of them.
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
    recordings = as_recordings(y, column, time, inputs)
    series, tables = recordings[-1].counted_in(unit), [one.table[known_part(one.values)] for one in recordings]
    request = Request(
        lags=None if _is_auto(lags) else _lags(lags),
        hidden=None if _is_auto(hidden) else hidden_widths(hidden, MOST_HIDDEN),
        effort=number(effort, "effort", 0.1, 10),
        seed=int(generator(rng).integers(2**63)),
    )
    _check_size(series, tables, request.lags)
    known_periods = periods_of(periods, series.calendar, max(map(len, tables)))
    limits = _limits(bounds, np.vstack(tables))
    screened = choice(outliers, "setting of outliers,", ("auto", "keep")) == "auto"
    days_off = None if holidays is None else holidays_of(holidays)

    with serial_blas, using_threads(threads), progress_bar("Fitting", len(limits), progress) as advance:
        system = _prepared(partial(prepare_system, recordings, known_periods, limits, screened, days_off), request)
        data = joined([channel.data for channel in system.channels])
        _check_size(series, [data.table[recording] for recording in data.recordings], request.lags)
        by_channel = {
            at: found
            for group in system.groups
            for at, found in _fitted(system, group, request, series, advance).items()
        }
        parts, selections, each, steps, reaches = zip(*(by_channel[at] for at in range(len(limits))))
        diagnosis = diagnose_system(system, list(selections), each, series)

    rows = int(np.count_nonzero(data.gaps_in_windows(max(reaches))[1] == 0))
    settings: dict[str, Any] = {
        "lags": "auto" if request.lags is None else list(request.lags) if np.iterable(lags) else request.lags[-1],
        "hidden": "auto" if request.hidden is None else list(request.hidden),
        "effort": request.effort,
        "rng": int(rng) if isinstance(rng, int | np.integer) else None,
    }
    if days_off is not None:
        settings["holidays"] = days_off.region or days_off.days.astype("datetime64[D]").astype(str).tolist()
    if not _is_auto(periods):
        settings["periods"] = "tide" if known_periods.lines else list(known_periods.seasons)
    if not _is_auto(bounds):
        pairs = [[None if np.isinf(end) else end for end in one[:2]] if one else "auto" for one in limits]
        settings["bounds"] = pairs if len(pairs) > 1 else pairs[0]
    if unit is not None:
        settings["unit"] = unit
    if not screened:
        settings["outliers"] = outliers
    return Model(
        parts=parts,
        causes=system.causes,
        series=series,
        diagnosis=diagnosis,
        usual_steps=min(max(steps), _MOST_USUAL_STEPS),
        training_rows=rows,
        dropped_windows=int(np.count_nonzero(data.ages >= max(reaches))) - rows,
        spikes=sum(len(events.outliers) for channel in system.channels for events in channel.events),
        settings=settings,
    )


def _prepared(prepare: Callable[[bool], System], request: Request) -> System:
    """Before all of the caller's inputs are dropped, networks with hidden units get a say."""
    system = prepare(False)
    if system.causes.given and not system.causes.needs_inputs and request.hidden != ():
        trusting = prepare(True)
        driven = [channel for channel in trusting.channels if channel.data.drives]
        if any(DrivenSearch(one.data, [one.transforms], request, lambda _: None).finds_use() for one in driven):
            return trusting
    return system


class _Fitted(NamedTuple):
    """One channel, with a length of forecast that suits it and the lags by which its whole windows are counted."""

    part: Part
    selection: Selection
    diagnosis: Diagnosis
    steps: int
    reach: int


def _fitted(
    system: System, group: tuple[int, ...], request: Request, series: Series, advance: Callable[[float], None]
) -> dict[int, _Fitted]:
    """The channels of one group, by their places in the whole series."""
    channels = [system.channels[at] for at in group]
    data, transforms = joined([one.data for one in channels]), [one.transforms for one in channels]
    search = (DrivenSearch if data.drives else Search)(
        data, transforms, request, lambda share: advance(share * len(group))
    )
    selections = search.run()
    members = {member for selection in selections for member in selection.ensemble.members}
    placed = {member: replace(member, channels=tuple(group[at] for at in member.channels)) for member in members}
    found = {}
    for at, prepared, selection in zip(group, channels, selections):
        calibration, errors = calibrate(prepared, selection)
        diagnosis = diagnose(selection, errors, prepared.transforms[0], series.calendar, request.lags is not None)
        ensemble = selection.ensemble._replace(
            members=tuple(map(placed.__getitem__, selection.ensemble.members)), channel=at
        )
        part = Part(ensemble, prepared.screen, prepared.limits, calibration, prepared.events[-1], prepared.scale)
        scales = prepared.data.scales
        steps = min(max(round(2 * max(scales.period, scales.season)), 8), selection.rounds[0].trial.steps)
        steps = max(steps, 2 * diagnosis.skill_horizon) if diagnosis.regime == "chaotic" else steps
        reach = min(ensemble.members[0].network.lags, selection.trial.folds.reach, search.reach)
        found[at] = _Fitted(part, selection, diagnosis, steps, reach)
    return found


def _limits(bounds: Any, table: Floats) -> list[Limits | None]:
    is_listed = isinstance(bounds, list | tuple) and any(np.iterable(one) for one in bounds) and table.shape[1] > 1
    if is_listed and len(bounds) != table.shape[1]:
        raise InputError(f"bounds must be one pair, or one for each of the {table.shape[1]} channels, not {bounds!r}.")
    return [
        stated_limits(own, values) for own, values in zip(bounds if is_listed else [bounds] * len(table.T), table.T)
    ]


def _is_auto(setting: Any) -> bool:
    return isinstance(setting, str) and setting == "auto"


def _lags(lags: Any) -> tuple[int, ...]:
    if isinstance(lags, str) or not np.iterable(lags):
        return tuple(range(1, whole_number(lags, 'lags, if not "auto" or a list,', 1, MOST_FITTED_LAGS) + 1))
    if not (listed := sorted({whole_number(lag, "Each lag", 1, MOST_FITTED_LAGS) for lag in lags})):
        raise InputError("The list of lags is empty.")
    return tuple(listed)


def _check_size(series: Series, recordings: list[Floats], lags: tuple[int, ...] | None) -> None:
    reach, rows = (1, FEWEST_VALUES - 1) if lags is None else (lags[-1], max(2 * len(lags), FEWEST_VALUES - 2))
    counts, later = (sum(np.isfinite(table[first:]).sum(axis=0) for table in recordings) for first in (0, reach))
    for name, count, usable in zip(series.names, np.ravel(counts), np.ravel(later)):
        if count < reach + rows or usable < rows:
            subject = f"The channel {name!r}" if len(series.names) > 1 else "The series"
            raise InputError(
                f"{subject} is too short: {reach + rows} values in one recording are "
                f"needed, and it has {min(count, max(map(len, recordings)))}."
            )
