"""The tests for chaos.

A network can fit a noisy oscillator, a drifting one or transformed noise better than any linear window, and then show
an exponent that the system does not have. So a nonlinear rule and a positive exponent are not enough. The rule must
also reach from one cycle to the next, where those rivals have nothing to offer, and that can be shown in two ways.
"""

from typing import NamedTuple

import numpy as np

from lagloop.forecasting.diagnosis.exponents import Exponents, exponents_of
from lagloop.forecasting.diagnosis.result import Evidence, tested
from lagloop.forecasting.diagnosis.returns import cycles_of, gain_over_linear
from lagloop.forecasting.preparation.timescales import FLOW
from lagloop.forecasting.selection.losses import mean_squares
from lagloop.forecasting.selection.record import Selection
from lagloop.support.checks import Floats

FEWEST_CYCLES = 20  # for a return map; with fewer, neighbours agree by chance
_NONLINEAR_GAIN = 0.5
_LEAST_GROWTH = 0.02  # nats per cycle or window; regular networks show that much by rounding and slow transients
_LEAST_MAP_GROWTH = (
    0.05  # per step. A return map of single steps says nothing of slower growth, as of a drifting pitch.
)
_RETURN_GAIN = 0.5  # noise-driven and drifting oscillators reach 0.35
_ERROR_GROWTH = 3.0
_CYCLE_GAIN = 0.85  # noise-driven oscillators reach 0.7
_SOUND = 0.35
_BEYOND_LINES = 0.005  # of the variance; with less outside its spectral lines, a series is regular


class Case(NamedTuple):
    """`exponents` are None unless chaos is shown, and otherwise `failed` is the test that stood in its way.

    `is_orderly` says that there are signs of a rule all the same, or too few `cycles` to deny one.
    """

    evidence: list[Evidence]
    exponents: Exponents | None = None
    failed: Evidence | None = None
    is_orderly: bool = False
    cycles: int = 0


def case_for_chaos(selection: Selection, errors: Floats, beyond_lines: float) -> Case:
    """`errors` are the model's held-out ones, and `beyond_lines` is the share of variance outside steady lines."""
    data, whole, ensemble = selection.data, selection.trial.folds.data, selection.ensemble
    deciding = selection.rounds[-1 if selection.follows_rule else 0]
    share = min(selection.rounds[0].nonlinear_share, deciding.nonlinear_share)
    nonlinear = tested(
        "A nonlinear rule beats every linear one",
        max(1 - share, 0.0),
        _NONLINEAR_GAIN,
        "share of their held-out square error that networks remove",
    )
    members = [member for member in ensemble.members if not member.is_linear]
    if not (nonlinear.passed and members):
        return Case([nonlinear], failed=None if nonlinear.passed else nonlinear)
    irregular = tested("The motion is irregular", beyond_lines, _BEYOND_LINES, "share of variance outside steady lines")
    if not irregular.passed:
        return Case([nonlinear, irregular], failed=irregular)

    members = members if members[0].network.hidden else members[:1]
    found = whole.derived(tuple(members), lambda: exponents_of(members, whole))
    period, squares = data.scales.period, mean_squares(errors)
    cycles = cycles_of(data.latest(), period)
    returns = tested(
        "Each cycle sets the next by a curved rule",
        max(gain_over_linear(cycles), 0.0) if len(cycles) >= FEWEST_CYCLES else 0.0,
        _RETURN_GAIN,
        "share of a linear guess's square error that the return map removes; noisy or drifting cycles fail",
    )
    growth = squares[len(squares) // 2 :].mean() / (squares[0] + 1e-20)
    grows = tested("Forecast errors grow", growth, _ERROR_GROWTH, "held-out square error at late leads over the first")

    rivals = deciding.trial.of_channel(deciding.of_kind(linear=True), ensemble.channel)
    linear = np.min([score.squares for score in rivals], axis=0)[: round(period)]
    foreseen = tested(
        "Networks foresee a whole cycle",
        max(1 - squares[: len(linear)].sum() / (linear.sum() + 1e-20), 0.0),
        _CYCLE_GAIN,
        "share of the linear square error over one cycle that they remove; noisy cycles fail",
    )
    sound = tested(
        "The networks sustain the motion",
        found.sound,
        _SOUND,
        "share of their own orbits that stay like the data; drifting or decaying cycles fail",
    )

    by_returns, by_forecasts = returns.passed and grows.passed, foreseen.passed and sound.passed
    least = max(_LEAST_GROWTH / max(period, members[0].network.lags), found.doubt)
    least = max(least, _LEAST_MAP_GROWTH * (period <= FLOW and not by_forecasts))
    positive = tested("The largest exponent is positive", max(found.exponents[0], -1e3), least, "nats per step")

    evidence = [nonlinear, irregular, positive, returns, grows, foreseen, sound]
    if positive.passed and (by_returns or by_forecasts):
        return Case(evidence, found)
    rival = grows if returns.passed else sound if foreseen.passed else returns
    is_orderly = returns.passed or foreseen.passed or len(cycles) < FEWEST_CYCLES
    return Case(evidence, None, positive if by_returns or by_forecasts else rival, is_orderly, len(cycles))
