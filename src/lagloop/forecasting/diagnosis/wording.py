"""A diagnosis in plain words."""

import math

from lagloop.forecasting.diagnosis.verdict import Diagnosis
from lagloop.series.calendars import Calendar

_MOST_NAMED = 4  # cycles


def in_words(found: Diagnosis, calendar: Calendar, season: int) -> str:
    if found.regime == "constant":
        return "The series is constant, and so is its forecast."
    sentences = [_motion(found, calendar, season)]
    if found.skill_horizon:
        sentences.append(f"Held-out forecasts beat naive ones for {calendar.roughly(found.skill_horizon)}.")
    else:
        sentences.append("Held-out forecasts did not clearly beat naive ones.")
    if found.learned is not None and found.learned >= 0.9:
        sentences.append("The model has learned the rule.")
    elif found.learned is not None:
        sentences.append("The model has learned this orbit more than the rule, so it may be wrong after a disturbance.")
    return " ".join(sentences)


def _motion(found: Diagnosis, calendar: Calendar, season: int) -> str:
    if found.regime == "chaotic" and found.lyapunov:
        doubling = calendar.roughly(float(f"{math.log(2) / found.lyapunov:.2g}"))
        return (
            f"The series is chaotic: it follows a rule, but small errors double about every {doubling}, "
            "so no forecast holds for long."
        )
    if found.frequencies is not None:
        periods = [calendar.describe(1 / frequency) for frequency in found.frequencies]
        if found.regime == "periodic":
            return f"The series is periodic, with a period of {periods[0]}."
        if len(periods) > _MOST_NAMED:
            periods[_MOST_NAMED - 1 :] = [f"{len(periods) - _MOST_NAMED + 1} more"]
        *others, last = periods
        cycles = f"combines cycles of {', '.join(others)} and {last}" if others else f"has a cycle of {last}"
        return f"The series is quasiperiodic: it {cycles}, and never repeats exactly."
    rhythm = f"rises and falls about every {calendar.roughly(season)}"
    if found.regime == "stochastic" and season:
        return f"The series is stochastic: it {rhythm}, but irregularly."
    if found.regime == "stochastic":
        return "The series is stochastic: no steady cycle or deterministic rule accounts for it."
    if season:
        return f"The series {rhythm}, but the data do not show what kind of motion that is."
    return "The data do not show what kind of motion this is."
