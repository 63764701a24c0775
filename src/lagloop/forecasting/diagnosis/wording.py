"""A diagnosis in plain words."""

import math

import numpy as np

from lagloop.forecasting.diagnosis.chaos import FEWEST_CYCLES, Case
from lagloop.forecasting.diagnosis.cycles import Composition
from lagloop.forecasting.diagnosis.result import Diagnosis
from lagloop.series.calendars import Calendar

FEWEST_FOR_A_VERDICT = 30
_MOST_NAMED = 4  # cycles
_WORTH_NAMING = 0.005  # of the variance
_SURE_MEMORY = 3.0  # standard errors of the correlation between neighbours
_ENOUGH_CYCLES = 100  # for the tests of chaos to pass nearly always where it is there


def in_words(
    found: Diagnosis, made_of: Composition, case: Case, calendar: Calendar, season: int, is_exact: bool
) -> str:
    sentences = [_motion(found, calendar, season), _parts(found, made_of), _doubt(found, case), _skill(found, calendar)]
    if is_exact and found.regime == "unknown":
        sentences[:3] = ["The series follows an exact rule, as a trend or a decay does, and shows no lasting cycle."]
    if found.learned is not None:
        sentences.append(
            f"The model's response to a small disturbance matches the system's to about {_share(found.learned)}."
        )
    return " ".join(filter(None, sentences))


def too_short(found: Diagnosis, calendar: Calendar) -> str:
    return f"It takes {FEWEST_FOR_A_VERDICT} values in a row to tell the kind of motion. {_skill(found, calendar)}"


def exponent_in_words(interval: tuple[float, float], calendar: Calendar) -> str:
    """Per unit of the data's time, to the first digit in which the ends differ by several."""
    amount, unit = calendar.measure(steps := 1 / interval[1])
    low, high = np.array(interval) * steps / amount
    decimals = -math.floor(math.log10(max((high - low) / 3, 1e-3 * high)))
    last_digit = 10.0**-decimals
    low, high = math.floor(low / last_digit) * last_digit, math.ceil(high / last_digit) * last_digit
    return f"{low:,.{max(decimals, 0)}f} to {high:,.{max(decimals, 0)}f} per {unit}"


def _share(share: float) -> str:
    return f"{share:.0%}"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _cycles(found: Diagnosis, calendar: Calendar) -> str:
    periods = [calendar.describe(period) for period in found.periods]
    if len(periods) > _MOST_NAMED:
        periods[_MOST_NAMED - 1 :] = [f"{len(periods) - _MOST_NAMED + 1} more"]
    return f"{'periods' if len(periods) > 1 else 'a period'} of {_listed(periods)}"


def _motion(found: Diagnosis, calendar: Calendar, season: int) -> str:
    if found.regime == "periodic":
        return f"The series is periodic, with {_cycles(found, calendar)}."
    if found.regime == "quasiperiodic":
        return f"The series is quasiperiodic: it has {_cycles(found, calendar)}, and never repeats exactly."
    steady = f" It also has steady cycles, with {_cycles(found, calendar)}." if found.periods else ""
    if found.lyapunov and found.lyapunov_interval:
        exponent = exponent_in_words(found.lyapunov_interval, calendar)
        doubling = calendar.roughly(float(f"{math.log(2) / found.lyapunov:.2g}"))
        return (
            f"The series is chaotic: it follows a rule, but small errors double about every {doubling}, so no forecast "
            f"holds for long. Its largest Lyapunov exponent is {exponent}.{steady}"
        )
    rhythm = f"rises and falls about every {calendar.roughly(season)}" if season and not found.periods else ""
    if found.regime == "stochastic":
        reason = (
            f"it {rhythm}, but irregularly"
            if rhythm
            else "no steady cycle or deterministic rule accounts for most of it"
        )
        return f"The series is stochastic: {reason}.{steady}"
    if rhythm:
        return f"The series {rhythm}, but the data cannot tell what kind of motion that is."
    return f"The data cannot tell what kind of motion this is.{steady}"


def _parts(found: Diagnosis, made_of: Composition) -> str:
    """With no cycles to set it off, a trend cannot be told from slow wandering, and is named only if it leads."""
    trend = "a trend" if found.periods else "a trend or slow wandering"
    left = 1 - made_of.trend - made_of.cycles
    shares = {trend: made_of.trend, "steady cycles": made_of.cycles, _kind_of_rest(found, made_of): left}
    named = [f"{_share(share)} {name}" for name, share in shares.items() if share >= _WORTH_NAMING]
    return f"Its variance is {_listed(named)}." if made_of.trend > 0.5 or (found.periods and len(named) > 1) else ""


def _kind_of_rest(found: Diagnosis, made_of: Composition) -> str:
    if found.regime == "chaotic":
        return "chaos"
    rest = made_of.rest - made_of.rest.mean()
    has_memory = abs(rest[1:] @ rest[:-1]) * np.sqrt(len(rest)) > _SURE_MEMORY * (rest @ rest)
    return "irregular change with memory" if has_memory else "uncorrelated noise"


def _doubt(found: Diagnosis, case: Case) -> str:
    """Why it is not called chaotic, unless steady cycles make that plain, and what would settle an open case."""
    sentences = []
    if (test := case.failed) and (found.lyapunov is None or case.cycles):
        claim = test.name[0].lower() + test.name[1:]
        sentences.append(
            f"Chaos is not shown, since the test that {claim} gave {test.value:.2g}, where it needs over "
            f"{test.threshold:.2g}."
        )
    if found.regime == "unknown" and 1 < case.cycles < _ENOUGH_CYCLES:
        few = "only " * (case.cycles < FEWEST_CYCLES)
        sentences.append(
            f"The record has {few}{case.cycles} cycles; {_ENOUGH_CYCLES} under steady conditions would settle it."
        )
    elif found.regime == "unknown":
        sentences.append("A record several times as long, under steady conditions, would settle it.")
    return " ".join(sentences)


def _skill(found: Diagnosis, calendar: Calendar) -> str:
    if not found.skill_horizon:
        return "Held-out forecasts did not clearly beat naive ones."
    reach = "at least " * found.skill_is_open + calendar.roughly(found.skill_horizon)
    return f"Held-out forecasts beat naive ones for {reach}."
