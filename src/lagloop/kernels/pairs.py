"""Counting close pairs of points, for all embedding dimensions in one pass."""

from lagloop.kernels.compiler import kernel
from lagloop.support.checks import Floats, Integers


@kernel
def count_pairs(
    points: Floats, times: Integers, centres: Integers, theiler: int, radii: Floats, counts: Integers
) -> None:
    """Count neighbours of the `centres` among later rows of `points`, which is sorted by its first column.

    `counts[m, k]` gains the pairs whose distance over the first m + 1 columns, in the maximum norm, is below
    `radii[k]` but not below the radius before. Pairs at most `theiler` apart in time are left out.
    """
    reach = radii[-1]
    for centre in centres:
        shell = 0
        for other in range(centre + 1, len(points)):
            gap = points[other, 0] - points[centre, 0]
            if gap >= reach:
                break
            while gap >= radii[shell]:
                shell += 1
            if abs(times[other] - times[centre]) <= theiler:
                continue
            counts[0, shell] += 1
            outer = shell
            for column in range(1, points.shape[1]):
                gap = abs(points[other, column] - points[centre, column])
                if gap >= reach:
                    break
                if gap >= radii[outer]:
                    outer = len(radii) - 1
                    while gap < radii[outer - 1]:
                        outer -= 1
                counts[column, outer] += 1
