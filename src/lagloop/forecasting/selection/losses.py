"""Summaries of held-out errors: (origins, leads), in standard deviations, with NaN where no value is known."""

import numpy as np

from lagloop.support.checks import Floats

EXACT = 1e-10  # an error that is only rounding
_WELL_TESTED = 1 / 3  # the share of origins that must reach a lead
_RECENCY = 1.0  # the logarithm of how much more the last origin counts than the first


def tested_leads(errors: Floats) -> int:
    counts = np.isfinite(errors).sum(axis=0)
    return 1 + int(np.flatnonzero(counts >= _WELL_TESTED * counts[0])[-1])


def mean_squares(errors: Floats) -> Floats:
    """Per lead, over the `tested_leads`."""
    errors = errors[:, : tested_leads(errors)]
    return np.asarray(np.nansum(errors**2, axis=0) / np.maximum(np.isfinite(errors).sum(axis=0), 1))


def rising(values: Floats) -> Floats:
    """The closest non-decreasing sequence."""
    from scipy.optimize import isotonic_regression

    return np.asarray(isotonic_regression(values).x)


def loss(errors: Floats, lost: float = np.inf) -> float:
    """The logarithm of the mean RMS error up to a lead, averaged over the leads.

    Halving the error is worth the same at any lead and any size. So one rule serves noise, where errors are all alike,
    and chaos, where they start tiny and it pays to keep them small for long. An error beyond `lost` counts as that.
    """
    errors = errors[:, : tested_leads(errors)]
    known = np.isfinite(errors)
    so_far = np.cumsum(np.where(known, errors**2, 0.0), axis=1) / np.maximum(np.cumsum(known, axis=1), 1)
    weights = known * np.exp(np.linspace(0, _RECENCY, len(errors)))[:, None]
    totals = weights.sum(axis=0)
    typical = (weights * np.sqrt(np.minimum(so_far, lost**2) + EXACT**2)).sum(axis=0)[totals > 0] / totals[totals > 0]
    return float(np.log(typical).mean())
