"""Finding the scale on which a series' noise is most even."""

import numpy as np

from lagloop.forecasting.preparation.periods import Periods
from lagloop.forecasting.preparation.pilot import FEWEST_FOR_A_PILOT, best_stretch, fit_pilot, innovations, robust_size
from lagloop.forecasting.preparation.screening import WILD
from lagloop.forecasting.preparation.transforms import IDENTITY, Transform, log_slopes, possible_transforms
from lagloop.support.checks import Floats

_CLEAR_GAIN = 2.0  # in log-likelihood, for leaving the data's own units
_DECISIVE_GAIN = 0.15  # per value: then errors are so uneven that plain windows would forecast impossible troughs
_LATEST = 3_000  # values that choose the transform


def even_scales(values: Floats, periods: Periods, shifts: int) -> tuple[Transform, ...]:
    """The transform under which a pilot gives the highest density to each value from those before it.

    The data's own units follow it, or if they are far behind, any other that is not. Each of the `shifts` of level
    among the values disturbs the comparison twice as much as chance does.
    """
    values = values[best_stretch(values)][-_LATEST:]
    if len(values) < FEWEST_FOR_A_PILOT or not (transforms := possible_transforms(values)):
        return (IDENTITY,)

    # One pilot serves every scale, since two would differ by more than the scales do.
    pilot = fit_pilot(values, periods)
    # A repeated value, as at a floor, has no density.
    usable = np.isfinite(changes := np.diff(values, prepend=np.nan)) & (changes != 0) & (values > 0)
    usable[: pilot.lags] = False
    if not usable.any():
        return (IDENTITY,)

    def log_density(transform: Transform) -> float:
        """Of Laplace errors, with the wildest cut down so that a few cannot decide."""
        errors = innovations(pilot.replace(biases=0.0), transform.forward(values))[0][usable]
        sizes = np.abs(errors - np.median(errors))
        size = np.minimum(sizes, WILD * robust_size(sizes)).mean() + 1e-300
        return float(np.sum(log_slopes(transform, values[usable]) - np.log(size)))

    gains = np.array(list(map(log_density, transforms))) - log_density(IDENTITY)
    if gains.max() <= _CLEAR_GAIN * (1 + 2 * shifts):
        return (IDENTITY,)
    near = [transforms[at] for at in np.argsort(-gains) if gains[at] >= gains.max() - _DECISIVE_GAIN * len(values)]
    return tuple(near) if gains.max() > _DECISIVE_GAIN * len(values) else (near[0], IDENTITY)
