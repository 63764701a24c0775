"""What a diagnosis holds."""

from dataclasses import field

from lagloop.support.checks import Floats
from lagloop.support.records import Record


class Evidence(Record):
    """One test behind a verdict.

    Attributes
    ----------
    name
        What is claimed if it passes.
    value, threshold
        It passes if the measured value is above the threshold.
    passed
        Whether it did.
    measure
        What the value is.
    """

    name: str
    value: float
    threshold: float
    passed: bool
    measure: str = field(repr=False)


def tested(name: str, value: float, threshold: float, measure: str) -> Evidence:
    return Evidence(name, float(value), float(threshold), bool(value > threshold), measure)


class LocalResponse(Record):
    """The `response` per unit to a rise from `low` to `high`, from times when the input stood about there."""

    low: float
    high: float
    response: Floats = field(repr=False)


class InputEffect(Record):
    """What one input, clock or set of holidays does to a series.

    Attributes
    ----------
    name
        Its column's name, or "input 1" and so on.
    used
        Whether it helped on held-out data. If not, no network reads it.
    share
        The share of the series' variance that simulations of the whole record lose if it is held at its mean.
    delay
        The steps before the response to a change in it begins; None if it moved too slowly to show so few, or if the
        networks do not agree which way the series goes.
    response
        How the series moves, step by step, after a lasting rise of 1 in it; with a column per channel if there are
        several. It is averaged over real starts, for a rise from the input's lower fifth to its upper fifth.
    is_constant
        Whether it never changed, or for holidays, whether none was fitted.
    response_range
        The lower and the upper edge of the middle half of the networks' responses. If it is wide, the data leave the
        response open.
    rise_steps
        The steps that the rise takes. It is no quicker than the input ever moved, since the data say nothing of that.
    local_responses
        For a number, the same near its lowest and near its highest values: each has the `low` and `high` ends of its
        rise, and the `response`. They differ where the effect is not linear. One ends early if it takes the series
        where the networks have learned nothing.

    Only a number or a category of two levels has a delay and a response.
    """

    name: str
    used: bool
    share: float = 0.0
    delay: int | None = None
    response: Floats | None = field(default=None, repr=False)
    is_constant: bool = field(default=False, repr=False)
    response_range: Floats | None = field(default=None, repr=False)
    rise_steps: int = field(default=1, repr=False)
    local_responses: tuple[LocalResponse, ...] = field(default=(), repr=False)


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
        The steps over which held-out forecasts beat the naive ones: the mean, the last value, and for a season both
        its last values and its mean.
    learned
        The correlation between the model's response to a small disturbance and the true system's, from 0 to 1.
    exponents
        The leading exponents, if chaotic.
    summary
        The same in a few sentences, with times in the data's own units.
    periods
        The steady cycles, in steps, strongest first, whatever the regime.
    lyapunov_interval
        The range that holds the largest exponent with 90% probability, if chaotic.
    evidence
        Each test behind the verdict.
    skill_is_open
        Whether the held-out data ended before the skill did, so that it lasts at least `skill_horizon`.
    inputs
        An `InputEffect` for each input, and for any holidays and clocks.
    explained
        The share of the variance that held-out simulations from the inputs alone account for.
    nonlinear_gain
        The share of the best linear simulation's square error that hidden units remove.
    conditional
        Whether the exponents are conditional on the inputs, rather than those of a system that runs by itself.
    influence
        With several channels, [i][j] is the share of channel i's held-out square error that channel j's past removes,
        beyond what i's own past and the inputs do; 0 unless that is sure. The diagonal is for a channel's own past.
        This is prediction, not proof of cause.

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
    periods: tuple[float, ...] = ()
    lyapunov_interval: tuple[float, float] | None = None
    evidence: tuple[Evidence, ...] = field(default=(), repr=False)
    skill_is_open: bool = field(default=False, repr=False)
    inputs: tuple[InputEffect, ...] = field(default=(), repr=False)
    explained: float | None = field(default=None, repr=False)
    nonlinear_gain: float | None = field(default=None, repr=False)
    conditional: bool = field(default=False, repr=False)
    influence: Floats | None = field(default=None, repr=False)

    @property
    def is_driven(self) -> bool:
        """Whether the inputs explain most of the series, so that its regime is largely theirs."""
        return (self.explained or 0.0) >= 0.5 and self.regime != "chaotic"

    def __str__(self) -> str:
        return self.summary
