"""A diagnosis in plain words."""

import math
from collections.abc import Sequence

import numpy as np

from lagloop.forecasting.diagnosis.chaos import FEWEST_CYCLES, Case
from lagloop.forecasting.diagnosis.cycles import Composition
from lagloop.forecasting.diagnosis.result import Diagnosis, InputEffect
from lagloop.series.calendars import Calendar
from lagloop.series.series import Series
from lagloop.support.words import in_prose

FEWEST_FOR_A_VERDICT = 30
_MOST_NAMED = 4  # cycles
_WORTH_NAMING = 0.005  # of the variance
_SURE_MEMORY = 3.0  # standard errors of the correlation between neighbours
_CLEAR_GAIN = 0.1  # of the linear square error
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


def with_inputs(found: Diagnosis, calendar: Calendar) -> str:
    """The summary, led by what the inputs do."""
    used = sorted((one for one in found.inputs if one.used), key=lambda one: -one.share)
    sentences = []
    if found.explained is not None and used:
        sentences.append(
            f"From its inputs alone, held-out simulations account for {near_all(found.explained)} of the variance."
        )
        sentences.append(_drivers(used, calendar))
    dropped = [one for one in found.inputs if not one.used]
    for reason in sorted(set(map(why_dropped, dropped)), reverse=True):
        names = [one.name for one in dropped if why_dropped(one) == reason]
        sentences.append(f"Dropped {in_prose(names, 12)}, which {reason}.")
    if not found.is_driven:
        return " ".join([found.summary, *sentences])
    cycles = [f"It has steady cycles, with {_cycles(found, calendar)}."] if found.periods else []
    links = [] if found.influence is None else found.summary.split(_skill(found, calendar))[1:]
    return " ".join([*sentences, *cycles, _skill(found, calendar)]) + "".join(links)


def why_dropped(effect: InputEffect) -> str:
    return "never varied in the fitted data" if effect.is_constant else "added nothing on held-out data"


def _drivers(used: Sequence[InputEffect], calendar: Calendar) -> str:
    delays = [f", after {calendar.roughly(one.delay)}" if one.delay else "" for one in used]
    if len(used) == 1:
        return f"It is driven by {used[0].name}{delays[0]}."
    effects = [f"{one.name} ({near_none(one.share)}{delay})" for one, delay in zip(used, delays)]
    return f"It is driven by {in_prose(effects)}; each share is what is lost without that one, so they need not add up."


def of_model(found: Diagnosis, names: Sequence[str], read_together: Sequence[Sequence[int]], has_hidden: bool) -> str:
    """The summary, with what only the model can tell: the channels of each network, and if hidden units were tried."""
    sentences = [found.summary]
    if found.nonlinear_gain is not None and has_hidden:
        sentences.append(
            f"Hidden units remove {near_all(found.nonlinear_gain)} of the best linear model's square error."
            if found.nonlinear_gain > _CLEAR_GAIN
            else "A linear model does about as well."
        )
    linked = {at for channels in read_together if len(channels) > 1 for at in channels}
    apart = [name for at, name in enumerate(names) if at not in linked]
    if linked and apart:
        sentences.append(f"The model forecasts {in_prose(apart, _MOST_NAMED)} apart from the other channels.")
    elif len(apart) > 1:
        dimension = "; the dimension is that of all together" * bool(found.regime == "chaotic" and found.dimension)
        sentences.append(f"The channels are fitted apart, each from its own past{dimension}.")
    return " ".join(sentences)


def of_channels(found: Diagnosis, regimes: Sequence[str], copies: Sequence[tuple[int, int]], series: Series) -> str:
    names, calendar = series.names, series.calendar
    sentences = [_motion(found, calendar, 0, "The system"), _skill(found, calendar)]
    for regime in dict.fromkeys(regime for regime in regimes if regime != found.regime):
        own = [name for name, one in zip(names, regimes) if one == regime]
        kind = "of unknown kind" if regime == "unknown" else regime
        sentences.append(
            f"By {'themselves' if own[1:] else 'itself'}, {in_prose(own)} {'are' if own[1:] else 'is'} {kind}."
        )
    sentences += [f"The channel {names[copy]} only repeats {names[first]}." for copy, first in copies]
    assert found.influence is not None
    shares = found.influence * (1 - np.eye(len(names)))
    pairs = sorted(zip(*np.nonzero(shares)), key=lambda pair: -shares[pair])
    links = [
        f"{names[source]} helps to predict {names[target]} ({_share(shares[target, source])})"
        for target, source in pairs
    ]
    sentences.append(
        f"By its past, {in_prose(links, _MOST_NAMED)}; that is no proof of cause."
        if links
        else "No channel's past helps to predict another."
    )
    return " ".join(sentences)


def exponent_in_words(exponent: float, interval: tuple[float, float], calendar: Calendar) -> tuple[str, str]:
    """It and its interval, per unit of the data's time, to the first digit in which the ends differ by several."""
    amount, unit = calendar.measure(steps := 1 / interval[1])
    low, high = np.array(interval) * steps / amount
    decimals = -math.floor(math.log10(max((high - low) / 3, 1e-3 * high)))
    last_digit = 10.0**-decimals
    low, high = math.floor(low / last_digit) * last_digit, math.ceil(high / last_digit) * last_digit
    style = f",.{max(decimals, 0)}f"
    middle = round(exponent * steps / amount, decimals)
    return f"{middle:{style}} per {unit}", f"90% interval: {low:{style}} to {high:{style}}"


def _share(share: float) -> str:
    return f"{share:.0%}"


def near_none(share: float) -> str:
    """Never rounded down to 0%."""
    return _share(share) if share >= 0.01 else "under 1%"


def near_all(share: float) -> str:
    """Never rounded up to 100%."""
    return _share(share) if share < 0.99 else f"{share:.1%}" if share < 0.999 else "over 99.9%"


def _cycles(found: Diagnosis, calendar: Calendar) -> str:
    periods = [calendar.describe(period) for period in found.periods]
    return f"{'periods' if len(periods) > 1 else 'a period'} of {in_prose(periods, _MOST_NAMED)}"


def _motion(found: Diagnosis, calendar: Calendar, season: int, subject: str = "The series") -> str:
    if found.regime == "constant":
        return f"{subject} is constant, and so is its forecast."
    if found.regime == "periodic":
        return f"{subject} is periodic, with {_cycles(found, calendar)}."
    if found.regime == "quasiperiodic":
        return f"{subject} is quasiperiodic: it has {_cycles(found, calendar)}, and never repeats exactly."
    steady = f" It also has steady cycles, with {_cycles(found, calendar)}." if found.periods else ""
    if found.lyapunov and found.lyapunov_interval:
        exponent, interval = exponent_in_words(found.lyapunov, found.lyapunov_interval, calendar)
        doubling = calendar.roughly(float(f"{math.log(2) / found.lyapunov:.2g}"))
        return (
            f"{subject} is chaotic: it follows a rule, but small errors double about every {doubling}, so no forecast "
            f"holds for long. Its largest {'conditional ' * found.conditional}Lyapunov exponent is {exponent} "
            f"({interval}){_dimension(found)}.{steady}"
        )
    rhythm = f"rises and falls about every {calendar.roughly(season)}" if season and not found.periods else ""
    if found.regime == "stochastic":
        reason = (
            f"it {rhythm}, but irregularly"
            if rhythm
            else "no steady cycle or deterministic rule accounts for most of it"
        )
        return f"{subject} is stochastic: {reason}.{steady}"
    if rhythm:
        return f"The series {rhythm}, but the data cannot tell what kind of motion that is."
    return f"The data cannot tell what kind of motion this is.{steady}"


def _dimension(found: Diagnosis) -> str:
    if found.dimension is not None:
        return f", and its dimension is about {found.dimension:.1f}"
    return "" if found.conditional else "; its dimension could not be found"


def _parts(found: Diagnosis, made_of: Composition) -> str:
    """With no cycles to set it off, a trend cannot be told from slow wandering, and is named only if it leads."""
    trend = "a trend" if found.periods else "a trend or slow wandering"
    left = 1 - made_of.trend - made_of.cycles
    shares = {trend: made_of.trend, "steady cycles": made_of.cycles, _kind_of_rest(found, made_of): left}
    named = [f"{_share(share)} {name}" for name, share in shares.items() if share >= _WORTH_NAMING]
    return f"Its variance is {in_prose(named)}." if made_of.trend > 0.5 or (found.periods and len(named) > 1) else ""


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
