"""Version 2 of a saved model, entry by entry. docs/formats.md says what each means.

The names here are the format's own. To rename an attribute, write ``saved_name=("attribute", kind)``.
"""

import math
from types import SimpleNamespace

import numpy as np

from lagloop.dynamics.kalman import Noise
from lagloop.forecasting.candidates.ensemble import Ensemble, Late
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.diagnosis.result import Diagnosis, Evidence, InputEffect, LocalResponse
from lagloop.forecasting.preparation.causes import CATEGORY, CLOCK, HOLIDAY, NUMBER, Cause, Causes
from lagloop.forecasting.preparation.limits import Limits
from lagloop.forecasting.preparation.paces import Pace
from lagloop.forecasting.preparation.screening import Events, Screen
from lagloop.forecasting.preparation.summaries import Summaries
from lagloop.forecasting.preparation.transforms import Transform
from lagloop.forecasting.state import Part
from lagloop.forecasting.storage.kinds import (
    COUNT,
    FLAG,
    POSITIVE,
    REAL,
    SHARE,
    SIZE,
    TEXT,
    Kind,
    array,
    checked,
    either,
    one_or_each,
    optional,
    several,
    table,
)
from lagloop.forecasting.uncertainty.bands import Bands
from lagloop.forecasting.uncertainty.calibration import Calibration
from lagloop.forecasting.uncertainty.horizons import Crossings, Survival
from lagloop.forecasting.uncertainty.scatter import Scatter
from lagloop.forecasting.uncertainty.surprises import Watch
from lagloop.network.network import Network, saved_form
from lagloop.series.calendars import UNITS, Calendar
from lagloop.series.holidays import Holidays
from lagloop.series.inputs import Inputs
from lagloop.series.series import Series

NETWORK = Kind(saved_form, lambda saved: Network(**saved))
WEIGHTS = array(1, least=0.0)
BY_ORIGIN_AND_LEAD = array(2, gaps=True)
_SETTINGS = {"lags", "hidden", "effort", "rng", "holidays", "periods", "bounds", "unit", "outliers"}
SETTINGS = checked(lambda value: isinstance(value, dict) and value.keys() <= _SETTINGS)
_POSITIONS, _SIZES = array(1, kind="i", least=0, empty=True), array(1, empty=True)

_TRANSFORM = table(Transform, power=SHARE, offset=SIZE, stand_in=SIZE)
_SCATTER = table(Scatter, transform=_TRANSFORM, floor=REAL, usual=REAL, share=SHARE, roughness=SIZE)
_MEMBER = table(
    Member,
    name=TEXT,
    network=NETWORK,
    transform=_TRANSFORM,
    centre=one_or_each(REAL, array(1)),
    scale=one_or_each(POSITIVE, array(1, least=5e-324)),
    error=SIZE,
    noise=table(Noise, process=SIZE, observation=SIZE, shares=several(POSITIVE)),
    channels=several(COUNT),
    effect=optional(NETWORK),
    summaries=optional(table(Summaries, sources=_POSITIONS, weights=array(2))),
)
_CALENDAR = table(
    Calendar,
    unit=checked(UNITS.__contains__),
    origin=REAL,
    step=POSITIVE,
    clock=COUNT,
    detail=TEXT,
    zone=optional(TEXT),
)
PLAIN_SERIES = {"values": array(1, 2, gaps=True), "calendar": _CALENDAR, "name": TEXT, "library": TEXT}
_INPUTS = table(
    Inputs, names=several(TEXT), values=array(2, gaps=True, empty=True), levels=several(several(TEXT)), named=FLAG
)
_CAUSES = table(
    Causes,
    causes=several(
        table(
            Cause,
            name=TEXT,
            kind=checked((NUMBER, CATEGORY, CLOCK, HOLIDAY).__contains__),
            levels=several(TEXT),
            used=FLAG,
            pace=optional(table(Pace, change=POSITIVE, bend=POSITIVE)),
            seen=optional(several(TEXT), ()),
        )
    ),
    named=FLAG,
    holidays=table(Holidays, region=TEXT, days=array(1, kind="i", empty=True)),
    figures=array(2, empty=True),
)
VERDICT = {
    "regime": TEXT,
    "lyapunov": optional(REAL),
    "dimension": optional(SIZE),
    "frequencies": optional(array(1)),
    "skill_horizon": COUNT,
    "learned": optional(REAL),
    "exponents": optional(array(1, gaps=True)),
    "summary": TEXT,
}
_DIAGNOSIS = table(
    Diagnosis,
    **VERDICT,
    periods=several(POSITIVE),
    lyapunov_interval=optional(several(REAL)),
    evidence=several(table(Evidence, name=TEXT, value=REAL, threshold=REAL, passed=FLAG, measure=TEXT)),
    skill_is_open=FLAG,
    inputs=several(
        table(
            InputEffect,
            name=TEXT,
            used=FLAG,
            share=SHARE,
            delay=optional(COUNT),
            response=optional(array(1, 2)),
            is_constant=FLAG,
            response_range=optional(array(2, 3)),
            rise_steps=optional(COUNT, 1),
            local_responses=optional(several(table(LocalResponse, low=REAL, high=REAL, response=array(1, 2))), ()),
        )
    ),
    explained=optional(SHARE),
    nonlinear_gain=optional(SHARE),
    conditional=FLAG,
    influence=optional(array(2, least=0.0)),
)
_CALIBRATION = table(
    Calibration,
    bands=table(
        Bands,
        scatter=_SCATTER,
        sizes=array(1, least=0.0),
        scores=checked(lambda value: len(array(1).read(value)) > 1 and (np.diff(value) >= 0).all()),
        growth=SIZE,
        wanders=FLAG,
        centre=REAL,
        scale=SIZE,
    ),
    horizons=either(
        crossings=(Crossings, table(Crossings, persistence=array(1, least=0.0))),
        survival=(
            Survival,
            table(
                Survival,
                errors=BY_ORIGIN_AND_LEAD,
                spreads=optional(BY_ORIGIN_AND_LEAD),
                growth=SIZE,
                usual_spread=SHARE,
            ),
        ),
    ),
    watch=table(
        Watch,
        scatter=_SCATTER,
        error=POSITIVE,
        limit=POSITIVE,
        least_miss=optional(SIZE, math.inf),
        repeats=SHARE,
        lapse=SIZE,
        slack=POSITIVE,
        memory=optional(POSITIVE),
        thresholds=checked(lambda value: array(1, least=0.0).read(value).shape == (4,)),
    ),
)
# An ensemble lists its members by their places among the model's, since channels share them.
_PART = table(
    Part,
    ensemble=table(
        Ensemble,
        members=several(COUNT),
        channel=COUNT,
        late=optional(table(Late, weights=WEIGHTS, shares=WEIGHTS)),
        weights=WEIGHTS,
        median=FLAG,
        lowest=optional(REAL, -math.inf),
        highest=optional(REAL, math.inf),
    ),
    screen=table(
        Screen,
        transform=_TRANSFORM,
        pilot=NETWORK,
        error=SIZE,
        usual_peak=optional(SIZE, math.inf),
        usual_jump=optional(SIZE, math.inf),
        usual_run=optional(SIZE, math.inf),
    ),
    limits=table(Limits, low=optional(REAL, -math.inf), high=optional(REAL, math.inf), rising=FLAG, stated=FLAG),
    calibration=_CALIBRATION,
    events=table(Events, outliers=_POSITIONS, peaks=_SIZES, shifts=_POSITIONS, jumps=_SIZES),
    scale=POSITIVE,
)
MODEL = table(
    SimpleNamespace,
    members=several(_MEMBER),
    parts=several(_PART),
    causes=_CAUSES,
    series=table(Series, **PLAIN_SERIES, channels=several(TEXT), inputs=_INPUTS, time_type=TEXT),
    diagnosis=_DIAGNOSIS,
    usual_steps=COUNT,
    training_rows=COUNT,
    dropped_windows=COUNT,
    spikes=COUNT,
    settings=SETTINGS,
)
