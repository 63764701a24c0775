"""The frequencies of the tide, as sums of astronomical rates (Doodson, 1921)."""

import numpy as np

# Degrees per hour: the lunar day, the month, the year, and the turning of the Moon's perigee.
_RATES = np.array([14.49205211, 0.54901653, 0.04106864, 0.00464183])

# Roughly in order of their usual size, so that of two that a record cannot separate, the larger is kept.
_DOODSON_NUMBERS = {
    "M2": (2, 0, 0, 0), "K1": (1, 1, 0, 0), "S2": (2, 2, -2, 0), "O1": (1, -1, 0, 0), "N2": (2, -1, 0, 1),
    "P1": (1, 1, -2, 0), "K2": (2, 2, 0, 0), "Q1": (1, -2, 0, 1), "M4": (4, 0, 0, 0), "MS4": (4, 2, -2, 0),
    "MN4": (4, -1, 0, 1), "MU2": (2, -2, 2, 0), "NU2": (2, -1, 2, -1), "L2": (2, 1, 0, -1), "2N2": (2, -2, 0, 2),
    "J1": (1, 2, 0, -1), "NO1": (1, 0, 0, 1), "OO1": (1, 3, 0, 0), "RHO1": (1, -2, 2, -1), "T2": (2, 2, -3, 0),
    "LDA2": (2, 1, -2, 1), "S1": (1, 1, -1, 0), "2Q1": (1, -3, 0, 2), "SIG1": (1, -3, 2, 0), "EPS2": (2, -3, 2, 1),
    "ETA2": (2, 3, 0, -1), "2SM2": (2, 4, -4, 0), "M3": (3, 0, 0, 0), "MK3": (3, 1, 0, 0), "MO3": (3, -1, 0, 0),
    "SK3": (3, 3, -2, 0), "S4": (4, 4, -4, 0), "MK4": (4, 2, 0, 0), "M6": (6, 0, 0, 0), "2MS6": (6, 2, -2, 0),
    "2MN6": (6, -1, 0, 1), "M8": (8, 0, 0, 0), "MF": (0, 2, 0, 0), "MM": (0, 1, 0, -1), "MSF": (0, 2, -2, 0),
}  # fmt: skip

CONSTITUENTS = {name: float(_RATES @ numbers) for name, numbers in _DOODSON_NUMBERS.items()}  # degrees per hour
