"""What each input does to a series, found by running the model with that input changed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lagloop.dynamics.exponents import lyapunov
from lagloop.forecasting.candidates.ensemble import Ensemble, quantiles_of
from lagloop.forecasting.diagnosis.result import InputEffect, LocalResponse
from lagloop.forecasting.preparation.causes import Causes
from lagloop.forecasting.preparation.paces import Pace, rise
from lagloop.forecasting.preparation.past import Drive, Past
from lagloop.forecasting.selection.record import Selection
from lagloop.support.checks import Floats, Integers, Mask

_SIMULATED_STEPS, _LEAD_IN = 3_000, 20
_MOST_STRETCHES = 8  # of so many steps, spread over a record that is longer
_ORIGINS, _RESPONSE_STEPS = 6, (12, 400)
_STEP_SIZE = (0.2, 0.8)  # quantiles of the input, between which it is stepped
_LOCAL_SIZES = ((0.02, 0.2), (0.8, 0.98))  # the same near each end of its range
_RANGE = (0.25, 0.75)  # quantiles of the members' responses; beyond them lie those that have gone unstable
_STRAY = 0.05  # of the fitted range, by which a run may leave it
_BEGUN = 0.25  # of the response's largest change in one step
_PLAIN = 0.1  # of its largest size: by then it has begun, whatever some members say
_SETTLED = 0.03  # of its largest size
_MOST_MEMBERS = 12  # lighter ones are left out, for speed
_EXPONENTS, _MOST_EXPONENT_STEPS = 3, 20_000  # members whose exponents must agree, and their length of run
_UNFORESEEN, _NONLINEAR_GAIN = 0.5, 0.5  # the least error of a chaotic simulation, and the share that networks remove


class _Rise(NamedTuple):
    """Of one `column` of the drive, in its standardised units. It takes `steps`."""

    column: int
    low: float
    high: float
    steps: int


class _Response(NamedTuple):
    """`curves` are (3, steps, channels): the blend's, and the edges of its members' range.

    The series keeps to its fitted levels for the first `known` steps.
    """

    curves: Floats
    rise_steps: int
    known: int


def effects_of(causes: Causes, selections: list[Selection]) -> tuple[InputEffect, ...]:
    """`selections` are those of all channels, in order."""
    owners, effects = causes.owners[causes.used], []
    is_driven = any(one.free_run for one in selections)
    for at, cause in enumerate(causes.causes):
        if not cause.used or not is_driven:
            effects.append(InputEffect(cause.name, used=False, is_constant=causes.is_constant(at)))
            continue
        share = float(np.mean([_share(one, owners == at) if one.free_run else 0.0 for one in selections]))
        effect = InputEffect(cause.name, True, share)
        if cause.is_given and len(cause.columns) == 1:
            effect = _with_responses(effect, causes, int(np.argmax(owners == at)), selections)
        effects.append(effect)
    return tuple(effects)


def _with_responses(effect: InputEffect, causes: Causes, column: int, selections: list[Selection]) -> InputEffect:
    centre, unit = causes.figures[:2, causes.used][:, column]
    pace = causes.causes[causes.owners[causes.used][column]].pace
    pace = pace and Pace(pace.change / unit, pace.bend / unit)
    past = _main_past(next(one for one in selections if one.free_run))
    own, channels = past.drive.table[: len(past), column], slice(None) if len(selections) > 1 else 0

    low, high = np.quantile(own, _STEP_SIZE, method="nearest")
    low, high = (low, high) if low < high else (own.min(), own.max())
    typical = _responses(selections, column, low, high, pace)
    in_deviations = typical.curves / [one.data.scale for one in selections]
    onset, length = _timing(in_deviations[0])
    curves = typical.curves[:, :length] / unit
    delay = _agreed_delay(onset, in_deviations[:, :length])
    if delay is not None and typical.rise_steps > 1:  # a gradual rise comes late itself, and hides a shorter delay
        delay -= typical.rise_steps // 2
        delay = delay if delay >= typical.rise_steps else None

    local = []
    for low, high in np.quantile(own, _LOCAL_SIZES, method="nearest") if len(np.unique(own)) > 2 else ():
        if low < high and (found := _responses(selections, column, low, high, pace)).known:
            response = found.curves[0, : min(found.known, length), channels] / unit
            local.append(LocalResponse(float(centre + unit * low), float(centre + unit * high), response))
    return replace(
        effect,
        delay=delay,
        response=curves[0, :, channels],
        response_range=curves[1:, :, channels],
        rise_steps=typical.rise_steps,
        local_responses=tuple(local),
    )


def _responses(selections: list[Selection], column: int, low: float, high: float, pace: Pace | None) -> _Response:
    """From real starts at which the input stood between `low` and `high`, so that neither is far to go."""
    driven = next(one for one in selections if one.free_run)
    past, steps = _main_past(driven), int(np.clip(len(driven.data) // 8, *_RESPONSE_STEPS))
    first = max(min(_LEAD_IN, len(past) // 2), 1)
    starts = np.arange(first, max(len(past) - steps, first) + 1)
    before = past.drive.table[starts - 1, column]
    is_between = (low <= before) & (before <= high)
    starts = starts[is_between] if is_between.any() else starts
    origins = np.unique(starts[np.linspace(0, len(starts) - 1, _ORIGINS).astype(int)])
    change = _Rise(column, low, high, pace.steps_for(high - low) if pace else 1)
    found = [
        _response(one, change, origins, steps) if one.free_run else (np.zeros((3, steps)), steps) for one in selections
    ]
    return _Response(np.stack([curves for curves, _ in found], axis=-1), change.steps, min(known for _, known in found))


def _main_past(selection: Selection) -> Past:
    return max(selection.trial.folds.data.pasts, key=len)


def _late_blend(selection: Selection) -> Ensemble:
    ensemble = selection.ensemble
    assert ensemble.late is not None
    kept = [at for at in np.argsort(-ensemble.late.weights)[:_MOST_MEMBERS] if ensemble.late.weights[at]]
    members, weights = tuple(ensemble.members[at] for at in kept), ensemble.late.weights[kept]
    return ensemble._replace(members=members, weights=weights / weights.sum(), late=None)


def _simulated(ensemble: Ensemble, past: Past, origin: int, inputs: Floats) -> Floats:
    """Each member's path from the few values before the `origin`, with these inputs from there on."""
    known = np.flatnonzero(np.isfinite(past.table[:origin, ensemble.channel]))
    start = int(known[-_LEAD_IN:][0]) if len(known) else 0
    first = max(start - max(member.input_lags for member in ensemble.members), 0)
    drive = Drive(np.vstack([past.drive.table[first:origin], inputs]), past.drive.persistence, start - first)
    opening = Past(past.table[start:origin], drive)
    return ensemble.paths(opening, np.array([len(opening)]), len(inputs))[:, 0]


def _share(selection: Selection, columns: Mask) -> float:
    """Of the variance, that simulations lose if these inputs are held at their means."""
    stretches = [
        (past, origin)
        for past in selection.trial.folds.data.pasts
        for origin in range(min(_LEAD_IN, len(past) // 2), len(past), _SIMULATED_STEPS)
        if origin
    ]
    chosen = np.unique(np.linspace(0, len(stretches) - 1, _MOST_STRETCHES).round().astype(int))
    whole, without = (
        np.concatenate([_misses(selection, *stretches[at], held) for at in chosen])
        for held in (np.zeros_like(columns), columns)
    )
    is_known = np.isfinite(whole + without)
    lost = np.var(without[is_known]) - np.var(whole[is_known]) if is_known.any() else 0.0
    return float(np.clip(lost / (selection.data.scale**2 + 1e-300), 0.0, 1.0))


def _misses(selection: Selection, past: Past, origin: int, held: Mask) -> Floats:
    def simulate() -> Floats:
        truth = past.table[origin : origin + _SIMULATED_STEPS, selection.ensemble.channel]
        inputs = np.where(held, 0.0, past.drive.table[origin : origin + len(truth)])
        late = _late_blend(selection)
        return np.asarray(late.combined(_simulated(late, past, origin, inputs)) - truth)

    return past.derived(("misses", selection.ensemble.channel, origin, held.tobytes()), simulate)


def _response(selection: Selection, change: _Rise, origins: Integers, steps: int) -> tuple[Floats, int]:
    """One channel's curves per standardised unit, averaged over the `origins`, and the steps that are known.

    The input passes from its real course to the low value or to the high one, and the others stand still.
    """
    past, ensemble = _main_past(selection), _late_blend(selection)
    share = rise(change.steps, steps)

    def run(origin: int, value: float) -> Floats:
        real = past.drive.at(origin + np.arange(steps))[:, change.column]
        inputs = np.tile(past.drive.table[origin - 1], (steps, 1))
        inputs[:, change.column] = (1 - share) * real + share * value
        return _simulated(ensemble, past, origin, inputs)

    paths = np.array([[run(origin, value) for origin in origins.tolist()] for value in (change.low, change.high)])
    paths = np.moveaxis(paths, 2, 0)  # (members, low and high, origins, steps)
    blended = ensemble.combined(paths)
    usual, margin = np.median(blended, axis=1), _STRAY * (ensemble.highest - ensemble.lowest)
    is_beyond = ((usual < ensemble.lowest - margin) | (usual > ensemble.highest + margin)).any(axis=0)
    of_members = np.nan_to_num(paths[:, 1] - paths[:, 0]).mean(axis=1)
    edges = quantiles_of(of_members, ensemble.weights, _RANGE)
    curves = np.array([np.nan_to_num(blended[1] - blended[0]).mean(axis=0), *edges])
    return curves / (change.high - change.low + 1e-300), int(np.argmax(np.append(is_beyond, True)))


def _agreed_delay(delay: int, curves: Floats) -> int | None:
    """No earlier than the members agree which way the series goes; None if they do not where it goes farthest."""
    is_agreed = curves[1] * curves[2] > 0
    step, channel = np.unravel_index(np.abs(curves[0]).argmax(), is_agreed.shape)
    if not is_agreed[step, channel]:
        return None
    agreed_from = int(np.flatnonzero(~is_agreed[:step].any(axis=1)).max(initial=-1)) + 1
    sizes = np.abs(curves[0]).max(axis=1)
    return max(delay, min(agreed_from, int(np.argmax(sizes >= _PLAIN * sizes.max()))))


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
