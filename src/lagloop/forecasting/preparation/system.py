"""Preparing all channels together: which inputs act on them, and which of them belong in one model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from lagloop.dynamics.spectra import autocorrelation
from lagloop.forecasting.preparation import dates, relevance
from lagloop.forecasting.preparation.causes import (
    CATEGORY,
    CLOCK,
    NUMBER,
    Causes,
    in_long_gap,
    measured,
    possible_causes,
)
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.past import Drive
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.regression import BLOCKS, Ridge
from lagloop.forecasting.preparation.stage import Prepared, as_they_are, prepare, prepare_linked
from lagloop.series.holidays import Holidays
from lagloop.series.series import Series, known_part
from lagloop.support.checks import Floats
from lagloop.support.errors import InputError

_TAIL = 0.005  # of the values at each end, beyond which a wild one is drawn in, so that it cannot hide an input
_FEWEST_MONTHS, _SURE_MONTH, _MONTH_SHARE = 6, 3.0, 0.05  # for the month's days to be read though nobody asked
_MOST_UNASKED = 100_000  # values, for that: the calendar's columns take 300 times their memory
_REPEATED, _UNLIKE, _SHORTEST_REPEAT = 0.95, 0.5, 500  # correlations, and steps: part of a shorter one tests nothing
_ALIKE, _SAME = 0.9, 1 - 1e-9  # correlations of two channels' changes
_EARLY, _LATE, _FEWEST_SHARED = 0.55, 0.2, 10  # a joint model needs values of each channel to learn from and to test


class System(NamedTuple):
    """Each of the `groups` of `channels` is fitted by itself. `copies` pairs a channel with an earlier, equal one."""

    channels: list[Prepared]
    groups: list[tuple[int, ...]]
    causes: Causes
    influence: Floats | None = None
    copies: tuple[tuple[int, int], ...] = ()


def prepare_system(
    recordings: Sequence[Series],
    periods: Periods,
    limits: list[Limits | None],
    screened: bool,
    holidays: Holidays | None,
    trusting: bool = False,
) -> System:
    """If `trusting`, every input of the caller's that ever changes is kept."""
    spans = [known_part(one.values) for one in recordings]
    by_channel = [[one.table[span, at].copy() for one, span in zip(recordings, spans)] for at in range(len(limits))]
    causes = possible_causes(recordings, holidays)
    is_asked = any(cause.kind != CLOCK for cause in causes.causes)
    if not is_asked and (len(limits) > 1 or not _may_show_months(recordings)):
        causes = Causes()
    if len(limits) == 1 and not causes.causes:
        return System([prepare(by_channel[0], periods, limits[0], screened)], [(0,)], causes)

    rough = [_drawn_in(as_they_are(parts, periods)) for parts in by_channel]
    tables = [_input_table(causes, one, span) for one, span in zip(recordings, spans)]
    causes = measured(causes, tables)
    delays, summaries = _summarised(causes, tables, rough)
    made = [at for at, cause in enumerate(causes.causes) if not cause.is_given]
    is_read = is_asked or _follows_month(causes, summaries, rough[0])
    useful = [
        relevance.useful_inputs(one, summaries, likely=made) if is_read and np.nanstd(one.values) else {}
        for one in rough
    ]
    if trusting:
        varying = [at for at, cause in enumerate(causes.causes) if cause.is_given and np.ptp(summaries[at][:, 0])]
        useful = [dict.fromkeys(varying, relevance.Gain(0.0, 0.0))] * len(rough)
    used = [any(at in found for found in useful) and not causes.is_constant(at) for at in range(len(summaries))]
    if is_asked and not any(use for use, cause in zip(used, causes.causes) if cause.kind != CLOCK):
        used = [False] * len(used)  # then the series is fitted as if it had no inputs
    summaries = [one for one, use in zip(summaries, used) if use]
    tame = (
        [prepare_linked(one, _rough_effect(one, summaries), None, screened).data for one in rough]
        if len(rough) > 1
        else rough
    )
    influence = relevance.influence_among(tame, summaries) if len(rough) > 1 else None
    groups, copies = _groups(tame, influence)

    marked = causes._replace(causes=tuple(cause._replace(used=use) for cause, use in zip(causes.causes, used)))
    drives = tuple(map(marked.drive, tables))
    by_column = tuple(delays[owner] for owner in marked.owners[marked.used])
    is_unknown = np.concatenate([in_long_gap(np.isnan(table[:, marked.used].sum(axis=1))) for table in tables])
    channels: dict[int, Prepared] = {}
    repeat = _repeat(rough, drives) if any(used) and not periods.seasons else 0
    for group in groups:
        is_driven = any(used[cause] for member in group for cause in useful[member])
        for at in group:
            if is_driven:
                values = np.where(is_unknown, np.nan, np.concatenate(by_channel[at]))
                data = replace(rough[at], values=values, drives=drives, delays=by_column, repeat=repeat)
                channels[at] = prepare_linked(data, _rough_effect(rough[at], summaries), limits[at], screened)
            elif len(group) > 1:
                channels[at] = prepare_linked(as_they_are(by_channel[at], periods), 0.0, limits[at], screened)
            else:
                channels[at] = prepare(by_channel[at], periods, limits[at], screened)
    return System([channels[at] for at in sorted(channels)], groups, causes.keeping(used), influence, copies)


def _may_show_months(recordings: Sequence[Series]) -> bool:
    clock, step = dates.CLOCKS["day of the month"], recordings[-1].calendar.seconds or np.inf
    count = sum(len(one.values) for one in recordings)
    return step <= clock.longest_step and step * count >= _FEWEST_MONTHS * clock.length and count <= _MOST_UNASKED


def _drawn_in(data: Data) -> Data:
    low, high = np.nanquantile(data.values, [_TAIL, 1 - _TAIL], method="nearest")
    reach = (high - low) or np.inf
    values = np.clip(data.values, low - reach, high + reach)
    return as_they_are([values[one] for one in data.recordings], data.periods)


def _input_table(causes: Causes, series: Series, span: slice) -> Floats:
    coded = causes.coded(series.inputs)
    if causes.given:
        has_value = np.ravel(np.isfinite(series.table[span]).any(axis=1))
        covered = np.ravel(np.isfinite(series.inputs.values[span]).any(axis=1))
        if len(covered) < len(has_value) or 2 * np.count_nonzero(covered & has_value) < np.count_nonzero(has_value):
            raise InputError(
                f"Inputs are needed for each value from {series.label(span.start)} to {series.label(span.stop - 1)}, "
                f"which is {len(has_value):,} rows, but only {np.count_nonzero(covered):,} of those have any."
            )
    return causes.table(series, coded, span.start, span.stop)


def _summarised(causes: Causes, tables: list[Floats], channels: list[Data]) -> tuple[list[int | None], list[Floats]]:
    """Each cause's delay, and what the quick predictor reads of it."""
    standard = np.vstack([causes.drive(table).table for table in tables]) if causes.causes else np.zeros((0, 0))
    delays: list[int | None] = []
    for at, cause in enumerate(causes.causes):
        columns = standard[:, causes.owners == at].T if cause.kind in (NUMBER, CATEGORY) else ()
        found = [relevance.delay_of(channel, column) for channel in channels for column in columns]
        delays.append(max(found, key=lambda one: one[1])[0] if found else None)
    return delays, [
        relevance.input_summaries(standard[:, causes.owners == at], delay) for at, delay in enumerate(delays)
    ]


def _follows_month(causes: Causes, summaries: list[Floats], channel: Data) -> bool:
    """A window can follow the other clocks as seasons, but months differ in length."""
    others = [at for at, cause in enumerate(causes.causes) if cause.name != "day of the month"]
    if len(others) == len(summaries) or not np.nanstd(channel.values):
        return False
    gains = relevance.useful_inputs(channel, summaries, others).values()
    return any(gain.sureness > _SURE_MONTH and gain.share > _MONTH_SHARE for gain in gains)


def _repeat(channels: list[Data], drives: tuple[Drive, ...]) -> int:
    """The steps after which a single recording does it all again, as when a plant is tested by a periodic input."""
    length = len(channels[0])
    if len(drives) > 1 or length < 2 * _SHORTEST_REPEAT:
        return 0
    lags = np.arange(length * 2 // 3)
    columns = [*drives[0].table.T, *(channel.bridged for channel in channels)]
    likeness = np.min([autocorrelation(column)[lags] for column in columns], axis=0) / (1 - lags / length)
    likeness[: np.argmax(np.append(likeness, 0.0) < _UNLIKE)] = 0.0
    first = int(np.argmax(likeness > _REPEATED))
    return first + int(likeness[first : first + first // 2].argmax()) if first >= _SHORTEST_REPEAT else 0


def _rough_effect(channel: Data, summaries: list[Floats]) -> Floats:
    features = np.hstack([np.ones((len(channel), 1)), *summaries])
    weights = Ridge(features, channel.bridged).weights(np.full(features.shape[1], 1e-6 * len(channel)))
    return np.asarray(features @ weights)


def _groups(
    channels: list[Data], influence: Floats | None
) -> tuple[list[tuple[int, ...]], tuple[tuple[int, int], ...]]:
    """Channels that no influence or likeness links are fitted apart, so that they cost each other nothing."""
    if influence is None:
        return [(0,)], ()
    changes = np.diff([channel.bridged for channel in channels])
    changes -= changes.mean(axis=1, keepdims=True)
    changes /= np.linalg.norm(changes, axis=1, keepdims=True) + 1e-300
    likeness = np.abs(changes @ changes.T)
    known = np.isfinite([channel.values for channel in channels])
    early, late = known[:, : int(_EARLY * known.shape[1])], known[:, -max(int(_LATE * known.shape[1]), 1) :]
    can_join = (np.minimum(early.sum(axis=1), late.sum(axis=1)) >= _FEWEST_SHARED) & (known.shape[1] >= 2 * BLOCKS)
    labels = connected_components(((influence > 0) | (likeness > _ALIKE)) & np.outer(can_join, can_join), False)[1]
    groups = [tuple(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels)]
    firsts = (likeness > _SAME).argmax(axis=1)
    return groups, tuple(
        (at, int(first)) for at, first in enumerate(firsts) if first < at and likeness[at, first] > _SAME
    )
