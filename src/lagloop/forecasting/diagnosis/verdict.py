"""What kind of motion a series is, and whether its rule was learned."""

from dataclasses import replace

import numpy as np

from lagloop.forecasting.diagnosis import learned
from lagloop.forecasting.diagnosis.breaks import break_in_words
from lagloop.forecasting.diagnosis.chaos import Case, case_for_chaos
from lagloop.forecasting.diagnosis.cycles import composition_of
from lagloop.forecasting.diagnosis.inputs import conditional_chaos
from lagloop.forecasting.diagnosis.result import Diagnosis
from lagloop.forecasting.diagnosis.skill import skill_horizon
from lagloop.forecasting.diagnosis.wording import FEWEST_FOR_A_VERDICT, in_words, too_short
from lagloop.forecasting.preparation.transforms import Transform
from lagloop.forecasting.selection.losses import mean_squares
from lagloop.forecasting.selection.record import Selection
from lagloop.series.calendars import Calendar
from lagloop.support.checks import Floats

_LEADING_CYCLES = 0.15  # of the variance besides the trend, for cycles to name the regime
_MOSTLY_LINES, _WELL_FORESEEN = 0.85, 0.15  # shares of the variance: in lines, and missed over two cycles
_EXACT = 1e-12  # of the variance, missed by a step


def diagnose(
    selection: Selection, errors: Floats, evenest: Transform, calendar: Calendar, lags_given: bool
) -> Diagnosis:
    """Of one channel, whose held-out `errors` these are, and whose noise is `evenest` on that scale."""
    data, values = selection.data, selection.data.latest()
    if np.nanmax(data.values) == np.nanmin(data.values):
        return Diagnosis("constant", dimension=0, summary="The series is constant, and so is its forecast.")
    known = data.periods.seasons_within(len(values))
    if len(values) < FEWEST_FOR_A_VERDICT or not np.ptp(values):
        skill, is_open = skill_horizon(selection, errors, list(map(round, known)))
        found = Diagnosis("unknown", skill_horizon=skill, skill_is_open=is_open)
        return replace(found, summary=too_short(found, calendar))

    known = known or _exact_repeat(values, data.scales.seasons)
    made_of = composition_of(values, known, [calendar.describe(season) for season in known])
    case = Case([]) if selection.free_run else case_for_chaos(selection, errors, 1 - made_of.trend - made_of.cycles)
    seasons = {round(season) for season in (*known, *made_of.periods[:2], data.scales.season) if season > 1}
    skill, is_open = skill_horizon(selection, errors, sorted(seasons))
    evidence = (*made_of.evidence, *case.evidence)
    found = Diagnosis(
        "stochastic", skill_horizon=skill, periods=made_of.periods, evidence=evidence, skill_is_open=is_open
    )

    squares = mean_squares(errors)
    # Cycles too close for the record to resolve look the same as one that drifts.
    is_unresolved = (
        made_of.in_lines > _MOSTLY_LINES and squares[: round(2 * data.scales.period)].mean() < _WELL_FORESEEN
    )
    if selection.free_run and (conditional := conditional_chaos(selection)) is not None:
        low, largest, high = conditional.tolist()
        found = replace(found, regime="chaotic", lyapunov=largest, lyapunov_interval=(low, high), conditional=True)
    elif case.exponents:
        largest = float(case.exponents.exponents[0])
        found = replace(
            found,
            regime="chaotic",
            lyapunov=largest,
            lyapunov_interval=case.exponents.interval,
            exponents=case.exponents.exponents,
            dimension=case.exponents.dimension,
            learned=learned.of_perceptron(selection, lags_given)
            or learned.by_close_returns(selection, largest, np.sqrt(squares[0])),
        )
    elif made_of.cycles > _LEADING_CYCLES * (1 - made_of.trend):
        found = replace(
            found,
            regime="periodic" if made_of.repeats else "quasiperiodic",
            lyapunov=None if selection.free_run else 0.0,
            dimension=0 if made_of.repeats else len(made_of.base),
            frequencies=made_of.base,
            learned=learned.of_perceptron(selection, lags_given),
        )
    elif case.is_orderly or is_unresolved or squares[0] < _EXACT:
        found = replace(found, regime="unknown")
    elif not selection.free_run and (words := break_in_words(data.through(evenest).latest())):
        return replace(found, regime="unknown", summary=words)
    return replace(found, summary=in_words(found, made_of, case, calendar, data.scales.season, squares[0] < _EXACT))


def _exact_repeat(values: Floats, seasons: tuple[float, ...]) -> tuple[float, ...]:
    """A measured season is as good as a known one if the values repeat with it. A sharp one has too many lines."""
    lags = [round(season) for season in seasons]
    return tuple(float(lag) for lag in lags if np.var(values[lag:] - values[:-lag]) < _EXACT * values.var())[:1]
