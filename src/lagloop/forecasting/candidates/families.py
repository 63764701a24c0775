"""Every family of candidates. A family is a function that proposes some for a plan."""

from collections.abc import Callable, Iterator

from lagloop.forecasting.candidates import (
    baselines,
    compact,
    least_squares,
    perceptrons,
    smoothing,
    steady,
    vectors,
    wide,
)
from lagloop.forecasting.candidates.candidate import Candidate, Plan

Family = Callable[[Plan], Iterator[Candidate]]

# For a short series, these are all that are tried unless they leave something to find.
QUICK_ROUND: tuple[Family, ...] = (
    baselines.propose,
    smoothing.propose,
    least_squares.propose_shortest,
    steady.propose_known,
)

# Tried on each channel by itself. Among candidates that do equally well, the earlier is preferred.
FIRST_ROUND: tuple[Family, ...] = (
    baselines.propose,
    smoothing.propose,
    least_squares.propose,
    steady.propose,
)

# Tried beside those, on all channels and inputs together.
JOINT: tuple[Family, ...] = (
    vectors.propose,
    perceptrons.propose,
    compact.propose_probes,
    wide.propose_probes,
)

# Tried once a probe has found signs of a rule: quick networks that differ in their window and symmetry.
SCOUTS: tuple[Family, ...] = (
    compact.propose_scouts,
    wide.propose_scouts,
)

# Thorough networks, shaped after the best scout.
LAST_ROUND: tuple[Family, ...] = (
    compact.propose,
    wide.propose,
)
