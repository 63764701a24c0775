"""Which unit starts when, as the gain rises: section VI of Ein-Dor and Kanter (1998)."""

from typing import Any

import numpy as np
import pandas as pd

import lagloop as ll
from lagloop.papers.figures import Drawn, claim, figure, listed
from lagloop.papers.generation import TWO_TORUS, shared_modes
from lagloop.plot.style import color, panels, prepared

# Unit 1 has the larger weights, but also the larger phase, which delays it (eq. 34).
_SEPARATE = {"lags": 500, "wavenumbers": [131, 177], "amplitudes": [1, 0.8], "phases": [0.45, 0.05]}
_AT_REST = 1e-3  # the amplitude that a transient may still have, just below the onset
_CROSSTALK = 0.05  # of the larger amplitude; a unit that has not started picks up less from the other


def starting_ratios(ratios: Any, amplitudes: Any) -> Any:
    """The first of the ratios at which each unit runs, or NaN. `amplitudes` has a row per ratio."""
    running = amplitudes > np.maximum(_AT_REST, _CROSSTALK * amplitudes.max(axis=1, keepdims=True))
    return np.where(running.any(axis=0), ratios[running.argmax(axis=0)], np.nan)


@figure("generation-starting")
def starting() -> Drawn:
    """Simulated amplitudes near the onset, for two units with overlapping spectra and two with separate ones."""
    ratios = np.linspace(0.965, 1.195, 24).round(3)  # none is 1, where a transient never ends
    networks = {"Overlapping, as in Fig. 11": shared_modes(TWO_TORUS), "Separate, with R = 1 and 0.8": _SEPARATE}
    picture, axes = panels(2, size=(4.8, 3.8))
    tables, starts = [], []
    for (title, description), ax in zip(networks.items(), axes):
        amplitudes = ll.sweep_networks(description, {"ratio": ratios})["amplitude"].values
        prepared(ax, "Gain over critical gain", "Amplitude of the field").set(title=title)
        for unit, column in enumerate(amplitudes.T):
            ax.plot(ratios, column, "o-", color=color(unit), markersize=3.5, linewidth=1, label=f"Unit {unit + 1}")
        ax.legend(frameon=False)
        tables.append(pd.DataFrame(amplitudes, columns=["unit 1", "unit 2"]).assign(ratio=ratios, network=title))
        starts.append(starting_ratios(ratios, amplitudes))
    together, apart = starts
    earlier, later = (onset.gain for onset in ll.theory.closed_form_onsets(ll.build_network(_SEPARATE)))
    claims = [
        claim(
            "Units with overlapping spectra start together",
            f"they first run at {listed(together, '.3f')} times the critical gain",
            together[0] == together[1],
        ),
        claim(
            "The first unit to start need not be the largest",
            f"R = 1 and 0.8 first run at {listed(apart, '.3f')}; eq. 34 has them {later / earlier - 1:.1%} apart",
            apart[1] < apart[0],
        ),
    ]
    return Drawn(picture, pd.concat(tables), claims)
