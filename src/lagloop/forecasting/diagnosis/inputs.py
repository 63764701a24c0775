"""What each input does to a series, found by running the model with that input changed."""

from dataclasses import replace

import numpy as np

from lagloop.dynamics.exponents import lyapunov
from lagloop.forecasting.diagnosis.result import InputEffect
from lagloop.forecasting.preparation.causes import CLOCK, HOLIDAY, Causes
from lagloop.forecasting.preparation.past import Past
from lagloop.forecasting.selection.record import Selection
from lagloop.support.checks import Floats, Mask

_SIMULATED_STEPS, _LEAD_IN = 3_000, 20
_ORIGINS, _RESPONSE_STEPS = 6, (12, 400)
_STEP_SIZE = (0.2, 0.8)  # quantiles of the input, between which it is stepped
_BEGUN = 0.25  # of the response's largest change in one step
_SETTLED = 0.03  # of its largest size
_WORTH_ADDING = 0.03  # of the weight: lighter members are left out, for speed
_EXPONENTS, _MOST_EXPONENT_STEPS = 3, 20_000  # members whose exponents must agree, and their length of run
_UNFORESEEN, _NONLINEAR_GAIN = 0.5, 0.5  # the least error of a chaotic simulation, and the share that networks remove


def effects_of(causes: Causes, selections: list[Selection]) -> tuple[InputEffect, ...]:
    """`selections` are those of all channels, in order."""
    owners, effects = causes.owners[causes.used], []
    driven = [one for one in selections if one.free_run]
    for at, cause in enumerate(causes.causes):
        if not cause.used or not driven:
            lowest, highest = causes.figures[2:4, causes.owners == at]
            effects.append(InputEffect(cause.name, used=False, is_constant=bool((lowest == highest).all())))
            continue
        share = float(np.mean([_share(one, owners == at) if one.free_run else 0.0 for one in selections]))
        effect = InputEffect(cause.name, True, share)
        if cause.kind != CLOCK and (len(cause.columns) == 1 or cause.kind == HOLIDAY):
            stepped = np.arange(len(owners)) == np.argmax(owners == at)
            steps = int(np.clip(len(driven[0].data) // 8, *_RESPONSE_STEPS))
            by_channel = np.column_stack(
                [_response(one, stepped, steps) if one.free_run else np.zeros(steps) for one in selections]
            )
            by_channel /= causes.figures[1, causes.used][stepped]
            delay, length = _timing(by_channel / [one.data.scale for one in selections])
            response = by_channel[:length] if len(selections) > 1 else by_channel[:length, 0]
            # A holiday is no step, and each has its own size.
            effect = effect if cause.kind == HOLIDAY else replace(effect, delay=delay, response=response)
        effects.append(effect)
    return tuple(effects)


def _main_past(selection: Selection) -> Past:
    return max(selection.trial.folds.data.pasts, key=len)


def _simulated(selection: Selection, past: Past, origin: int, steps: int) -> Floats:
    """By the late blend alone."""
    ensemble = selection.ensemble
    assert ensemble.late is not None
    kept = ensemble.late.weights >= min(_WORTH_ADDING, ensemble.late.weights.max())
    members, weights = [one for one, is_kept in zip(ensemble.members, kept) if is_kept], ensemble.late.weights[kept]
    late = ensemble._replace(members=tuple(members), weights=weights / weights.sum(), late=None)
    return np.asarray(late.combined(late.paths(past, np.array([origin]), steps))[0])


def _changed(past: Past, columns: Mask, start: int, stop: int, value: float, *, alone: bool = False) -> Past:
    """Up to `stop`, with these inputs held at a value from `start` on. If it acts `alone`, the others do not move."""

    def change() -> Past:
        table = past.drive.table[:stop].copy()
        if alone:
            table[start:] = table[start - 1]
        table[start:, columns] = value
        return Past(past.table[:start], past.drive.with_table(table))

    return past.derived((columns.tobytes(), start, stop, value, alone), change)


def _share(selection: Selection, columns: Mask) -> float:
    """Of the variance, that a simulation loses if these inputs are held at their means."""
    past = _main_past(selection)
    origin = max(len(past) - _SIMULATED_STEPS, min(_LEAD_IN, len(past) // 2))
    truth = past.table[origin:, selection.ensemble.channel]
    pasts = (past, _changed(past, columns, origin, len(past), 0.0))
    whole, without = (np.nansum((_simulated(selection, one, origin, len(truth)) - truth) ** 2) for one in pasts)
    return float(np.clip((without - whole) / (np.isfinite(truth).sum() * selection.data.scale**2 + 1e-300), 0.0, 1.0))


def _response(selection: Selection, column: Mask, steps: int) -> Floats:
    """To a step in one input, per standardised unit, averaged over several real starts."""
    past = _main_past(selection)
    own = past.drive.table[:, column]
    low, high = np.quantile(own, _STEP_SIZE, method="nearest")
    low, high = (low, high) if low < high else (own.min(), own.max())
    first = min(_LEAD_IN, len(past) // 2)
    origins = np.unique(np.linspace(first, max(len(past) - steps, first), _ORIGINS).astype(int)).tolist()
    runs = [
        [
            _simulated(selection, _changed(past, column, origin, origin + steps, value, alone=True), origin, steps)
            for value in (low, high)
        ]
        for origin in origins
    ]
    return np.asarray(np.nan_to_num(np.diff(runs, axis=1)[:, 0]).mean(axis=0) / (high - low + 1e-300))


def _timing(response: Floats) -> tuple[int, int]:
    """The steps before any clear response begins, and those that show all of them."""
    sizes = np.abs(response).max(axis=0)
    delays, lengths = zip(*map(_timing_of_one, response.T[sizes >= _BEGUN * sizes.max()]))
    return min(delays), max(lengths)


def _timing_of_one(response: Floats) -> tuple[int, int]:
    # A mass that is pushed shows it at once only in its acceleration.
    changes = [np.abs(np.diff(response, order, prepend=np.zeros(order))) for order in (1, 2)]
    is_moving = np.abs(response - response[-len(response) // 4 :].mean()) > _SETTLED * np.abs(response).max()
    settled = int(np.flatnonzero(is_moving).max(initial=0))
    return min(int(np.argmax(one >= _BEGUN * one.max())) for one in changes), max(
        round(1.5 * settled), _RESPONSE_STEPS[0]
    )


def conditional_chaos(selection: Selection) -> Floats | None:
    """The largest conditional exponents of the best networks, if they show that equal inputs give unequal outputs."""
    assert selection.free_run is not None
    ensemble, past = selection.ensemble, _main_past(selection)
    ranked = (ensemble.members[at] for at in np.argsort(-ensemble.weights) if ensemble.weights[at])
    members = [member for member in ranked if member.network.hidden][:_EXPONENTS]
    is_nonlinear = 1 - selection.rounds[0].nonlinear_share > _NONLINEAR_GAIN
    if not (members and is_nonlinear and selection.free_run.error > _UNFORESEEN and len(past) > 20 * _LEAD_IN):
        return None
    steps = np.arange(_LEAD_IN, min(len(past), _MOST_EXPONENT_STEPS))
    starts = (one.starts(past, np.array([_LEAD_IN])).reshape(one.network.window.shape) for one in members)
    found = [
        lyapunov(one.network, count=1, start=start, inputs=past.drive.summarised(one.summaries).at(steps))
        for one, start in zip(members, starts)
    ]
    largest, errors = np.array([(one.exponents[0], one.errors[0]) for one in found]).T
    return (
        np.array([(largest - 2 * errors).min(), np.median(largest), (largest + 2 * errors).max()])
        if (largest > 3 * errors).all()
        else None
    )
