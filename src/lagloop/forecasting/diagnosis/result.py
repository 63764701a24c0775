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

    def __str__(self) -> str:
        return self.summary
