"""What a network will do, found without running it (Ein-Dor and Kanter, 1998)."""

from lagloop.theory.branching import Branch, branches, onsets
from lagloop.theory.equilibria import FixedPoint, fixed_points
from lagloop.theory.expansions import bernoulli_series, bessel_series
from lagloop.theory.linear import Onset, closed_form_onsets, onset, with_gain
from lagloop.theory.overlapping import locking, locking_edges, locking_map, overlapping_network
from lagloop.theory.states import State, States, solve

__all__ = [
    "Branch",
    "FixedPoint",
    "Onset",
    "State",
    "States",
    "bernoulli_series",
    "bessel_series",
    "branches",
    "closed_form_onsets",
    "fixed_points",
    "locking",
    "locking_edges",
    "locking_map",
    "onset",
    "onsets",
    "overlapping_network",
    "solve",
    "with_gain",
]
