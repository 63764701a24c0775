"""A job for each public function, at a scale k of 1, 10 or 100.

A case with a `peer`, which does the same job, or a `baseline`, which does a simpler or another one, returns both jobs.
"""

from cases import files, models, networks, pictures, sweeping, theory, training  # noqa: F401
from cases.registry import CASES

__all__ = ["CASES"]
