"""One diagnosis from those of the channels, with what the inputs and the channels do to each other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lagloop.dynamics.exponents import kaplan_yorke
from lagloop.dynamics.fundamentals import fundamentals_of
from lagloop.forecasting.diagnosis import wording
from lagloop.forecasting.diagnosis.inputs import effects_of
from lagloop.forecasting.diagnosis.result import Diagnosis
from lagloop.forecasting.preparation.system import System
from lagloop.forecasting.selection.record import Selection
from lagloop.series.series import Series

# The first that any channel shows is the system's, since it decides how far the whole can be foreseen.
_LEADING = ("chaotic", "stochastic", "unknown", "quasiperiodic", "periodic", "constant")
_SAME_CYCLE = 0.02  # relative distance within which two channels' periods are one
_FREQUENCY_ERROR = 0.02  # of a spectral bin


def diagnose_system(
    system: System, selections: list[Selection], each: Sequence[Diagnosis], series: Series
) -> Diagnosis:
    """`selections` and `each` are by channel."""
    found = each[0] if len(each) == 1 else _of_channels(system, each, series)
    if not system.causes.causes:
        return found
    found = replace(found, inputs=effects_of(system.causes, selections))
    if runs := [one.free_run for one in selections if one.free_run]:
        squares, linear = np.array(runs).T ** 2
        explained = float(np.maximum(1 - squares, 0.0).sum() / len(selections))
        found = replace(
            found, explained=explained, nonlinear_gain=float(np.mean(np.maximum(1 - squares / linear, 0.0)))
        )
    return replace(found, summary=wording.with_inputs(found, series.calendar))


def _of_channels(system: System, each: Sequence[Diagnosis], series: Series) -> Diagnosis:
    # Channels that are fitted as one follow one rule, so chaos in any is chaos in all.
    chaotic = {group: found for group in system.groups for at in group[::-1] if (found := each[at]).regime == "chaotic"}
    regimes = ["chaotic" if any(at in group for group in chaotic) else one.regime for at, one in enumerate(each)]
    regime = min(regimes, key=_LEADING.index)
    lead = max((one for one in each if one.regime == regime), key=lambda one: one.lyapunov or 0.0)
    periods: list[float] = []
    for period in (period for one in each for period in one.periods):
        periods += [period] * all(abs(period / other - 1) > _SAME_CYCLE for other in periods)
    skills = [(one.skill_horizon, one.skill_is_open) for one in each if one.skill_horizon] or [(0, False)]
    skill, is_open = sorted(skills)[(len(skills) - 1) // 2]
    found = replace(
        lead, periods=tuple(periods), skill_horizon=skill, skill_is_open=is_open, influence=system.influence
    )

    spectra = [one.exponents for one in chaotic.values() if one.exponents is not None]
    if len(spectra) > 1:
        exponents = -np.sort(-np.concatenate(spectra))
        is_known = all(one.dimension is not None for one in chaotic.values())
        found = replace(found, exponents=exponents, dimension=kaplan_yorke(exponents, False) if is_known else None)
    elif regime in ("periodic", "quasiperiodic"):
        frequencies = np.concatenate([one.frequencies for one in each if one.frequencies is not None])
        base = fundamentals_of(frequencies, np.full(len(frequencies), _FREQUENCY_ERROR / len(series.values)), highest=1)
        is_periodic = regime == "periodic" and (len(base) == 1 or all(period % 1 == 0 for period in periods))
        regime, dimension = ("periodic", 0) if is_periodic else ("quasiperiodic", len(base))
        found = replace(found, regime=regime, dimension=dimension, frequencies=base)
    return replace(found, summary=wording.of_channels(found, regimes, system.copies, series))
