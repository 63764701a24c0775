"""Quick ridge regressions, judged on rows that they did not see."""

import numpy as np

from lagloop.learning.least_squares import solve_normal
from lagloop.support.checks import Floats

BLOCKS = 20  # of consecutive rows, since neighbours are alike
FOLDS = 5


class Ridge:
    """Of `targets` on the leading columns of `features`, for as many penalties as are asked for.

    The rows are cut into `blocks`, and every fifth is held out together.
    """

    def __init__(self, features: Floats, targets: Floats, blocks: int = BLOCKS) -> None:
        self._blocks = np.array_split(np.column_stack([features, targets]), blocks)
        self._by_fold = [np.sum([one.T @ one for one in self._blocks[fold::FOLDS]], axis=0) for fold in range(FOLDS)]
        self._products = np.sum(self._by_fold, axis=0)

    def weights(self, penalties: Floats, without: Floats | float = 0.0) -> Floats:
        """`penalties` has an entry for each column that is used."""
        products, count = self._products - without, len(penalties)
        return solve_normal(products[:count, :count], products[-1, :count], penalties)

    def held_out(self, penalties: Floats) -> Floats:
        """The sum of square errors in each block, from a fit without it."""
        fits = [self.weights(penalties, fold) for fold in self._by_fold]
        misses = (block[:, -1] - block[:, : len(penalties)] @ fits[at % FOLDS] for at, block in enumerate(self._blocks))
        return np.array([miss @ miss for miss in misses])
