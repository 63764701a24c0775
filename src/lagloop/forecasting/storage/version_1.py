"""Reading a model of format version 1, so that it gives the forecasts, bands and horizons that it was saved with.

The numbers here are part of that format: it stored held-out errors, and these rules turned them into bands.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lagloop.dynamics.kalman import Noise
from lagloop.forecasting.candidates.ensemble import Ensemble
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.diagnosis.result import Diagnosis
from lagloop.forecasting.preparation.causes import Causes
from lagloop.forecasting.preparation.habits import fit_screen
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.past import Past
from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.pilot import interpolated
from lagloop.forecasting.preparation.screening import Events
from lagloop.forecasting.preparation.transforms import IDENTITY
from lagloop.forecasting.selection.losses import EXACT, mean_squares, rising
from lagloop.forecasting.state import Part
from lagloop.forecasting.storage.kinds import COUNT, FLAG, POSITIVE, REAL, SIZE, TEXT, optional, several, table
from lagloop.forecasting.storage.schema import BY_ORIGIN_AND_LEAD, NETWORK, PLAIN_SERIES, SETTINGS, VERDICT, WEIGHTS
from lagloop.forecasting.uncertainty.bands import Bands
from lagloop.forecasting.uncertainty.calibration import Calibration
from lagloop.forecasting.uncertainty.horizons import Survival
from lagloop.forecasting.uncertainty.scatter import Scatter
from lagloop.forecasting.uncertainty.surprises import Stretch, fit_watch
from lagloop.network.network import Network
from lagloop.series.series import Series, known_part
from lagloop.support.checks import Floats, Integers

_STARTING_VALUES = 20_000  # besides two windows, from which a forecast began


def _member(kind: str, network: Network, noise: tuple[float, float], bounds: Any, **rest: float) -> Member:
    return Member(kind, network.replace(bounds=bounds), rest["centre"], rest["scale"], rest["error"], Noise(*noise))


_MEMBER = table(
    _member,
    kind=TEXT,
    network=NETWORK,
    centre=REAL,
    scale=POSITIVE,
    error=SIZE,
    noise=several(SIZE),
    bounds=optional(several(REAL)),
)
_HELD_OUT = table(
    SimpleNamespace, errors=BY_ORIGIN_AND_LEAD, spreads=optional(BY_ORIGIN_AND_LEAD), held_out=COUNT, wanders=FLAG
)
_UNCHANGED = table(
    SimpleNamespace,
    series=table(Series, **PLAIN_SERIES),
    diagnosis=table(Diagnosis, **VERDICT),
    usual_steps=COUNT,
    training_rows=COUNT,
    dropped_windows=COUNT,
    spikes=COUNT,
    settings=SETTINGS,
)


def read_model(saved: dict[str, Any]) -> Any:
    """It had no screen and no watch, so those are fitted now, for histories and checks."""
    model, held_out = _UNCHANGED.read(saved), _HELD_OUT.read(saved["calibration"])
    members = several(_MEMBER).read(saved["members"])
    ensemble = Ensemble(members, WEIGHTS.read(saved["weights"]), median=held_out.spreads is not None)
    scale = POSITIVE.read(saved["scale"])

    known = model.series.values[known_part(model.series.values)]
    values = known[-_STARTING_VALUES - 2 * max(member.network.lags for member in members) :].copy()
    spikes = _spikes(values) if model.spikes else Events().outliers
    events = Events(spikes + len(known) - len(values), np.zeros(len(spikes)))
    screen = fit_screen(values, Periods(), IDENTITY)
    values[spikes] = np.nan

    bands = _bands(held_out, REAL.read(saved["centre"]), scale)
    stretch = Stretch(values, *ensemble.usable_with(past := Past(values[:, None])).one_step(past))
    watch = fit_watch(Scatter(), bands.sizes[0] + EXACT * scale, screen.usual_peak, [stretch])
    calibration = Calibration(bands, Survival(held_out.errors, held_out.spreads, bands.growth, usual_spread=0.2), watch)
    model.parts, model.causes = (Part(ensemble, screen, Limits(stated=True), calibration, events, scale),), Causes()
    return model


def _bands(held_out: Any, centre: float, scale: float) -> Bands:
    typical = np.sqrt(rising(mean_squares(held_out.errors)))
    scores = np.abs(held_out.errors[:, : len(typical)]) / (typical + 1e-300)
    scores = np.sort(scores[np.isfinite(scores)])
    memory = np.minimum(np.arange(1, len(typical) + 1), (typical / (typical[0] + 1e-100)) ** 2)
    allowance = np.minimum(np.maximum.accumulate(1 + 2 * (memory + 1) / held_out.held_out), 1.6)
    growth = np.clip(np.log2((typical[-1] + 1e-300) / (typical[(len(typical) - 1) // 2] + 1e-300)), 0.5, 1.5)
    signed = np.append(-scores[::-1], scores)
    return Bands(Scatter(), scale * typical * allowance, signed, float(growth), held_out.wanders, centre, scale)


def _spikes(values: Floats) -> Integers:
    """The values that were set aside, which the file counts but does not list."""
    padded = np.pad(interpolated(values), 2, mode="reflect", reflect_type="odd")
    kernel = np.array([1, -4, 6, -4, 1]) / 6
    misses = np.convolve(padded, kernel, "valid")
    spread = np.subtract(*np.quantile(padded, [0.9, 0.1]))
    spikes = np.flatnonzero(np.abs(misses) > max(12 * np.median(np.abs(misses)), 0.5 * spread))
    left = sliding_window_view(np.pad(misses, 4), 9)[spikes] - np.outer(misses[spikes], np.pad(kernel, 2))
    spikes = spikes[np.abs(left).max(axis=1, initial=0.0) < 0.25 * np.abs(misses[spikes])]
    intervals = np.diff(spikes)
    usual = np.median(intervals) if len(intervals) >= 2 else np.nan
    in_step = len(intervals) >= 2 and np.mean(np.abs(intervals - usual) <= 1 + 0.1 * usual) > 0.7
    are_kept = in_step or not spread or len(values) < 30 or len(spikes) > 0.03 * len(values) + 1
    return np.asarray(spikes[:0] if are_kept else spikes)
