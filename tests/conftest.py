import gc

import numpy as np
import pytest
from hypothesis import settings

gc.set_threshold(200_000)  # frequent collections slow compiling and importing
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def henon():
    x = [0.1, 0.1]
    for _ in range(200_100):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    return np.array(x[102:])
