"""For how long held-out forecasts beat naive ones."""

import numpy as np

from lagloop.forecasting.selection.losses import mean_squares, rising
from lagloop.forecasting.selection.record import Selection
from lagloop.support.checks import Floats

_LEAST_GAIN, _STANDARD_ERRORS = 0.05, 1.5  # a gain in the square error must pass both


def skill_horizon(selection: Selection, errors: Floats, seasons: list[int]) -> tuple[int, bool]:
    """In steps, and whether that is only as far as the test went."""
    folds, data, squares = selection.trial.folds, selection.data, mean_squares(errors)
    values, truth = data.standard(data.bridged), data.standard(selection.truth(len(squares)))
    naive = np.full(len(squares), np.inf)
    for season in (1, *(season for season in seasons if season <= folds.origins[0])):
        latest = folds.origins[:, None] - season + np.arange(len(squares)) % season
        by_place = np.pad(values, (0, -len(values) % season)).reshape(-1, season)
        means = (np.cumsum(by_place, axis=0) / np.arange(1, len(by_place) + 1)[:, None]).ravel()
        by_mean, by_last = (mean_squares(truth - guesses[latest]) for guesses in (means, values))
        # The last value is right again after each whole period, which is no skill of its own.
        naive = np.minimum(
            naive, np.minimum(rising(by_mean), np.maximum.accumulate(by_last) if season == 1 else rising(by_last))
        )
    margin = max(_LEAST_GAIN, _STANDARD_ERRORS / np.sqrt(len(truth)))
    steps = int(np.argmin(np.append(rising(squares) < (1 - margin) * naive, False)))
    return steps, steps == len(squares)
