"""Summaries of held-out errors: (origins, leads), in standard deviations, with NaN where no value is known."""

import numpy as np

from lagloop.kernels.choosing import pool_violators, sum_by_lead
from lagloop.support.checks import Floats

EXACT = 1e-10  # an error that is only rounding
_WELL_TESTED = 1 / 3  # the share of origins that must reach a lead
_RECENCY = 1.0  # the logarithm of how much more the last origin counts than the first


def _leads_reached(counts: np.ndarray) -> int:
    """By enough origins to be well tested."""
    return 1 + int((counts >= _WELL_TESTED * counts[0]).nonzero()[0][-1])


def tested_leads(errors: Floats) -> int:
    return _leads_reached(np.isfinite(errors).sum(axis=0))


def mean_squares(errors: Floats) -> Floats:
    """Per lead, over the `tested_leads`."""
    counts = np.isfinite(errors).sum(axis=0)
    leads = _leads_reached(counts)
    return np.asarray(np.fmax(errors[:, :leads] ** 2, 0.0).sum(axis=0) / np.maximum(counts[:leads], 1))


def rising(values: Floats) -> Floats:
    """The closest non-decreasing sequence."""
    pooled = np.array(values, dtype=float)
    pool_violators(pooled, np.empty(len(pooled), dtype=np.int64))
    return pooled


def loss(errors: Floats, lost: float = np.inf) -> float:
    """The logarithm of the mean RMS error up to a lead, averaged over the leads.

    Halving the error is worth the same at any lead and any size. So one rule serves noise, where errors are all alike,
    and chaos, where they start tiny and it pays to keep them small for long. An error beyond `lost` counts as that.
    """
    counts, weights, sizes = sums = np.zeros((3, errors.shape[1]))
    sum_by_lead(np.ascontiguousarray(errors), lost, EXACT, _RECENCY, sums)
    tested = np.flatnonzero(counts[: _leads_reached(counts)])
    return float(np.log(sizes[tested] / weights[tested]).sum() / len(tested))
