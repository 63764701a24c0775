"""Averaging irregular values over regular steps."""

from typing import Any

import numpy as np
import pandas as pd

from lagloop.series.calendars import LONGEST_SERIES
from lagloop.series.codes import without_codes
from lagloop.support.errors import InputError


def resampled(series: Any, step: str) -> Any:
    """The mean of the values in each step, without codes for gaps; or the first, of text. A step with none is a gap."""
    merge = "mean" if series.dtype.kind in "iufb" else "first"
    if series.dtype.kind in "iuf":
        series = pd.Series(without_codes(series.to_numpy(float, na_value=np.nan)), series.index, name=series.name)
    is_timed = isinstance(series.index, pd.TimedeltaIndex)
    if (is_timed and not step[-1:].isdigit()) or isinstance(series.index, pd.DatetimeIndex):
        try:
            offset = pd.tseries.frequencies.to_offset(step)
            size = (pd.Timestamp(2001, 1, 1) + 2 * offset) - (pd.Timestamp(2001, 1, 1) + offset)
        except ValueError:
            raise InputError(f"Cannot resample to {step!r}; expected a step such as 10min, 1h, 1D, W or MS.") from None
        if size <= pd.Timedelta(0) or (series.index.max() - series.index.min()) / size > LONGEST_SERIES:
            raise InputError(f"Resampling to {step} must give from 1 to {LONGEST_SERIES:,} steps.")
        return series.resample(offset).agg(merge)
    times = series.index.total_seconds() if is_timed else series.index
    if not (size := pd.to_numeric(step, errors="coerce")) > 0:
        raise InputError(
            f"The times are plain numbers, so the step to resample to must be a positive number, not {step!r}."
        )
    return series.groupby(np.floor(times / size + 1e-9) * size).agg(merge).rename_axis(series.index.name)


def refuse_mixing(times: Any, others: Any) -> None:
    """Where times repeat, resampling must not merge what is no single series. `others` are the columns not in use."""
    if not times.has_duplicates:
        return
    # Two rows that a clock change gives the same time are too few to be another series.
    if times.duplicated(keep=False).mean() > 0.5:
        for name, column in others.items():
            if (
                column.dtype.kind != "f"
                and 1 < column.nunique() <= len(column) / 3
                and not pd.MultiIndex.from_arrays([times, column]).has_duplicates
            ):
                raise InputError(
                    f"The times repeat for each of the {column.nunique():,} values of {name!r}. If those are separate "
                    f"series, name it with id (--id {name}); if it is part of the time, name all its parts (--time)."
                )
    steps = np.diff(np.asarray(times, dtype=float)) if times.dtype.kind in "iuf" else np.zeros(0)
    if min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) > 1:
        raise InputError(
            f"The column {times.name!r} starts again and again, so it is not the time; name the column or columns that "
            "are with time (--time)."
        )
