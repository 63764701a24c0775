"""Forecasting many series at once."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from lagloop.forecasting.fitting import fit
from lagloop.forecasting.model import check_request
from lagloop.series.frames import (
    as_pandas,
    find_column,
    frame_like,
    is_called,
    library_of,
    listed_names,
    time_type_of,
    with_time_index,
)
from lagloop.series.inputs import are_names
from lagloop.support.errors import InputError
from lagloop.support.progress import progress_bar
from lagloop.support.records import Record
from lagloop.sweeps.executors import Workers

_FIGURES = ("horizon", "skill_horizon", "lyapunov", "dimension", "learned")


class Forecasts(Record):
    """Two tidy frames, in polars if the input was and otherwise in pandas.

    Attributes
    ----------
    forecasts
        series, time, forecast, lower and upper; and channel, if a series has several.
    diagnoses
        A row per series: its status ("ok" or "failed"), regime, horizon, skill_horizon, lyapunov, dimension and
        learned, and a message with the summary and any warnings, or the error.
    """

    forecasts: Any
    diagnoses: Any


class _Job(NamedTuple):
    series: Any
    inputs: Any


def _forecast_one(
    steps: int | None, level: float, tolerance: float, options: dict[str, Any], job: _Job
) -> tuple[Any, dict[str, Any]]:
    try:
        model = fit(job.series, inputs=job.inputs, progress=False, **options)
        forecast = model.forecast(steps, level=level, tolerance=tolerance)
        figures = vars(model.diagnosis) | {"horizon": forecast.horizon}
        row = {"status": "ok", "regime": figures["regime"], **{name: figures[name] for name in _FIGURES}}
        return forecast.to_frame(), row | {"message": " ".join([model.diagnosis.summary, *forecast.warnings])}
    except Exception as error:
        return None, {"status": "failed", "regime": None, **dict.fromkeys(_FIGURES), "message": str(error)}


def _split(table: Any, id: str | None, time: str | None, inputs: Any) -> dict[Any, _Job]:
    if isinstance(table, Mapping):
        is_by_series = isinstance(inputs, Mapping) and inputs.keys() <= table.keys()
        return {name: _Job(one, inputs.get(name) if is_by_series else inputs) for name, one in table.items()}
    frame = as_pandas(table)
    if id is not None:
        key = find_column(frame, id)
        timed = type(frame.index).__name__ not in ("Index", "RangeIndex")
        return {
            name: _Job(rows.drop(columns=key).reset_index(drop=not timed), inputs)
            for name, rows in frame.groupby(key, sort=False, dropna=False)
        }
    shared = [find_column(frame, name) for name in listed_names(inputs)] if are_names(inputs) else []
    frame = with_time_index(frame, time, tuple(shared))
    inputs = frame[shared].reset_index(drop=True) if shared else inputs
    return {name: _Job(frame[name], inputs) for name in frame.columns if name not in shared}


def forecast_many(
    table: Any,
    steps: int | None = None,
    *,
    id: str | None = None,
    column: str | Sequence[str] | None = None,
    time: str | None = None,
    inputs: Any = None,
    level: float = 0.9,
    tolerance: float = 0.4,
    executor: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> Forecasts:
    """Fit and forecast each series of a table. One that fails is recorded, with a warning, and the rest go on.

    Parameters
    ----------
    table
        A long frame with an `id` column, a wide frame with a column per series, or a dict of series.
    column, time
        The columns of the values and the times, where that is not clear.
    inputs
        The names of a frame's columns of inputs, whose last rows without a value are the future. For a dict, one table
        of inputs for all, or a dict with one for each series.
    executor
        As for `sweep`.
    steps, level, tolerance, options
        As for `Model.forecast` and `fit`.

    Examples
    --------
    >>> forecast_many({"a": [1, 2] * 20, "b": [5] * 20}, 3).diagnoses["regime"].tolist()
    ['periodic', 'constant']
    """
    steps, level, tolerance = check_request(steps, level, tolerance)
    if not (series := _split(table, id, time, inputs)):
        raise InputError("The table holds no series.")
    job = functools.partial(
        _forecast_one, steps, level, tolerance, options | ({"column": column, "time": time} if id else {})
    )
    done = {}
    with progress_bar("Forecasting", len(series), progress) as advance:
        for index, result in Workers(executor).completed(job, enumerate(series.values())):
            done[index] = result
            advance(1)
    frames = [
        as_pandas(done[index][0]).assign(series=name) for index, name in enumerate(series) if done[index][0] is not None
    ]
    diagnoses = pd.DataFrame([{"series": name, **done[index][1]} for index, name in enumerate(series)]).astype(
        dict.fromkeys(_FIGURES, np.float64)
    )
    if not frames:
        raise InputError(
            f"No series could be forecast. The first, {diagnoses['series'][0]!r}: {diagnoses['message'][0]}"
        )
    if failures := len(series) - len(frames):
        warnings.warn(f"{failures} of {len(series)} series failed; see the diagnoses.", RuntimeWarning, stacklevel=2)
    forecasts = pd.concat(frames, ignore_index=True)
    forecasts.insert(0, "series", forecasts.pop("series"))
    library, time_type = library_of(table), time_type_of(table) if forecasts["time"].dtype.kind == "M" else ""
    tables = frame_like(library, dict(forecasts.items()), time_type), frame_like(library, dict(diagnoses.items()))
    return Forecasts(*(_with_id_type(one, table, id) for one in tables))


def _with_id_type(found: Any, table: Any, id: str | None) -> Any:
    if id is None or library_of(table) not in ("pandas", "polars"):
        return found
    if library_of(table) == "pandas":
        return found.astype({"series": table[find_column(table, id)].dtype})
    return found.cast({"series": next(kind for name, kind in table.collect_schema().items() if is_called(name, id))})
