"""What kind of motion a series is, and whether its rule was learned."""

import numpy as np

from lagloop.dynamics.fundamentals import fundamentals_of
from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.diagnosis.chaos import member_exponents
from lagloop.forecasting.diagnosis.cycles import repeats, steady_lines
from lagloop.forecasting.preparation.data import Data
from lagloop.forecasting.selection.folds import Folds
from lagloop.forecasting.selection.losses import mean_squares, rising
from lagloop.forecasting.selection.record import Selection
from lagloop.learning.learnability import expected_overlap, learnability
from lagloop.support.checks import Floats
from lagloop.support.records import Record

CLEAR_ADVANTAGE = 0.5  # nonlinear networks halve the square error of linear windows
_FEWEST_FOR_A_VERDICT = 30


class Diagnosis(Record):
    """What the fit says about the series. `str` gives it in plain words.

    Attributes
    ----------
    regime
        "constant", "periodic", "quasiperiodic", "chaotic", "stochastic" or "unknown".
    lyapunov
        The largest exponent in nats per step; 0 for regular motion.
    dimension
        0 if constant or periodic, the number of independent frequencies if quasiperiodic, and the Kaplan-Yorke
        dimension if chaotic.
    frequencies
        The independent frequencies of regular motion, in cycles per step.
    skill_horizon
        The steps over which held-out forecasts beat both the mean and the last value.
    learned
        The estimated overlap with the true rule, from 0 to 1.
    exponents
        The leading exponents, if chaotic.
    summary
        The same in a few sentences, with times in the data's own units.

    A field is None where the data do not support a number.
    """

    regime: str
    lyapunov: float | None = None
    dimension: float | None = None
    frequencies: Floats | None = None
    skill_horizon: int = 0
    learned: float | None = None
    exponents: Floats | None = None
    summary: str = ""

    def __str__(self) -> str:
        return self.summary


def diagnose(selection: Selection, errors: Floats, lags: int | None) -> Diagnosis:
    """`errors` are the model's held-out ones."""
    folds, members = selection.trial.folds, selection.ensemble.members
    data, scales = folds.data, folds.data.scales
    advantage = min(one.nonlinear_share for one in (selection.rounds[0], selection.rounds[-selection.ensemble.median]))
    if np.nanmax(data.values) == np.nanmin(data.values):
        return Diagnosis("constant", dimension=0)
    skill, squares = _skill_horizon(folds, errors), mean_squares(errors)
    values = data.latest()
    if len(values) < _FEWEST_FOR_A_VERDICT:
        return Diagnosis("unknown", skill_horizon=skill)
    nonlinear = [member for member in members if not member.is_linear]
    lines, share = steady_lines(values)
    # Chaos needs three things: a rule that linear windows miss, errors that grow, and an exponent that explains them.
    if (
        nonlinear
        and advantage < CLEAR_ADVANTAGE
        and squares[len(squares) // 2 :].mean() > 8 * squares[0]
        and (lines is None or lines.explained < 0.995)
    ):
        found = member_exponents(nonlinear[:1] if not nonlinear[0].network.hidden else nonlinear, data)
        largest, error = np.median([(one.exponents[0], one.errors[0]) for one in found], axis=0)
        if largest > max(0.02 / max(scales.period, nonlinear[0].network.lags), 3 * error):
            # A window longer than the system's state adds exponents of its own, which can only raise the dimension.
            leanest = min(found, key=lambda one: one.kaplan_yorke or np.inf)
            exponents = np.append(largest, np.minimum(leanest.exponents[1:], largest))
            learned: float | None = _perceptron_overlap(members[0], data) or float(np.sqrt(1 - advantage))
            return Diagnosis("chaotic", float(largest), leanest.kaplan_yorke, None, skill, learned, exponents)
    if lines is not None:
        errors = lines.errors + 0.01 / len(values) * (lines.explained < 0.99)
        if len(base := fundamentals_of(lines.frequencies, errors)) > 1:
            # Among several measured frequencies, a root that is not itself a line can be made to fit almost anything.
            base = fundamentals_of(lines.frequencies, errors, highest=1)
        periodic = repeats(lines, base, len(values))
        learned = _perceptron_overlap(members[0], data) or _determined_share(
            data, members[0], lags or max(50, round(2 / base.min()))
        )
        return Diagnosis(
            "periodic" if periodic else "quasiperiodic", 0.0, 0 if periodic else len(base), base, skill, learned
        )
    # Cycles too close for the record to resolve look the same as one that drifts.
    unresolved = share > 0.85 and squares[: round(2 * scales.period)].mean() < 0.15
    orderly = advantage < CLEAR_ADVANTAGE or squares[0] < 1e-12 or unresolved
    return Diagnosis("unknown" if orderly else "stochastic", skill_horizon=skill)


def _skill_horizon(folds: Folds, errors: Floats) -> int:
    data, squares = folds.data, mean_squares(errors)
    truth, before = folds.truth(len(squares)), folds.origins - 1
    means = np.cumsum(data.standard(data.bridged))[before] / folds.origins
    by_mean, by_last = (
        mean_squares(data.standard(truth) - guess[:, None]) for guess in (means, data.standard(data.bridged[before]))
    )
    # The last value is right again after each whole period, which is no skill of its own.
    naive = np.minimum(rising(by_mean), np.maximum.accumulate(by_last))
    return int(
        np.argmin(np.append(rising(squares)[: len(naive)] < (1 - max(0.05, 1.5 / np.sqrt(len(truth)))) * naive, False))
    )


def _perceptron_overlap(member: Member, data: Data) -> float | None:
    values = data.in_units(0.0, 1.0).latest(10_000)
    if member.is_linear or member.network.hidden or len(values) < 3 * member.network.lags + 10:
        return None
    return learnability(member.network, values).overlap


def _determined_share(data: Data, member: Member, lags: int) -> float | None:
    """The overlap to expect with a rule of `lags` lags, from the directions of the window that the motion explores."""
    lags = min(lags, 400)
    if len(data.rows(lags)) < 2 * lags:
        return None
    windows = data.windows(lags, 5_000)[0]
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(windows.T)))
    noise = max(member.error * member.scale / data.scale, 1e-6) ** 2 * (1 + np.sqrt(lags / len(windows))) ** 2
    return expected_overlap(float(np.sum(1 - noise / np.maximum(variances, noise))), lags)
