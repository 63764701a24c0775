"""Where the roots of a linear window lie."""

from lagloop.kernels.compiler import kernel
from lagloop.support.checks import Floats


@kernel
def is_stable(weights: Floats) -> bool:
    """Whether all roots lie inside the unit circle, by the Schur-Cohn recursion. It overwrites `weights`."""
    for order in range(len(weights) - 1, -1, -1):
        reflection = weights[order]
        if not abs(reflection) < 1:
            return False
        scale = 1 / (1 - reflection * reflection)
        for low in range((order + 1) // 2):
            near, far = weights[low], weights[order - 1 - low]
            weights[low] = (near + reflection * far) * scale
            weights[order - 1 - low] = (far + reflection * near) * scale
    return True
