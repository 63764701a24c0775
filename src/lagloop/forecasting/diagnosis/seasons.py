"""Whether a known season is really in the data."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from lagloop.dynamics.autoregression import best_autoregression
from lagloop.dynamics.spectra import autocorrelation
from lagloop.forecasting.preparation.components import harmonics_of
from lagloop.forecasting.preparation.waves import fit_waves
from lagloop.support.checks import Floats

_ORDERS = (1, 2, 3, 5, 8, 13, 26, 50)  # of the autoregression for the background
_VALUES_PER_WEIGHT = 12


class Season(NamedTuple):
    """`sureness` is minus the decimal logarithm of the chance that noise alone would show it as strongly."""

    length: float
    power: float
    sureness: float


def measured_seasons(values: Floats, lengths: tuple[float, ...]) -> tuple[list[Season], Floats]:
    """Each season, without what a shorter one explains, and what they all leave of the values.

    Each harmonic's power is held against the spectrum of the rest, so that slow weather does not hide a season or fake
    one. An F test takes all harmonics together, for a sharp shape, and Fisher's (1929) the strongest, for a smooth one.
    """
    lengths = tuple(sorted(lengths))
    harmonics = harmonics_of(lengths)
    frequencies = np.concatenate([np.zeros(0), *harmonics])
    rest = fit_waves(values, frequencies).rest
    orders = [order for order in _ORDERS if order == 1 or order * _VALUES_PER_WEIGHT < len(values)]
    weights, _ = best_autoregression(autocorrelation(rest), orders)
    whitened = fit_waves(np.convolve(values, np.append(1.0, -weights), "valid"), frequencies)
    freedom = max(len(whitened.rest) - 2 * len(frequencies) - len(weights) - 1, 1)
    ratios = whitened.powers * len(whitened.rest) / 2 / (whitened.rest @ whitened.rest / freedom + 1e-300)
    powers, seasons = fit_waves(values, frequencies).powers, []
    for length, own in zip(lengths, np.split(np.arange(len(frequencies)), np.cumsum([len(one) for one in harmonics]))):
        if len(own):
            together, strongest = fdtrc(2 * len(own), freedom, ratios[own].mean()), fdtrc(2, freedom, ratios[own].max())
            chance = 2 * min(together, len(own) * strongest)
            seasons.append(Season(length, float(powers[own].sum()), float(-np.log10(np.clip(chance, 1e-99, 1.0)))))
    return seasons, rest
