"""Chaotic series, generated here from their equations, with their largest exponents."""

import functools
import math

import numba
import numpy as np

# name: (velocity, start, time step that gives about 30 samples per period)
FLOWS = {
    "Rossler": (lambda x, y, z, t: (-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)), (1, 1, 0), 0.2),
    "Rucklidge": (lambda x, y, z, t: (-2 * x + 6.7 * y - y * z, x, y * y - z), (1, 0, 4.5), 0.17),
    "Thomas": (
        lambda x, y, z, t: (math.sin(y) - 0.18 * x, math.sin(z) - 0.18 * y, math.sin(x) - 0.18 * z),
        (0.1, 0, 0),
        0.65,
    ),
    "Sprott B": (lambda x, y, z, t: (y * z, x - y, 1 - x * y), (0.5, 0.1, 0), 0.2),
    "Burke-Shaw": (lambda x, y, z, t: (-10 * (x + y), -y - 10 * x * z, 10 * x * y + 13), (0.6, 0, 0), 0.02),
    "Shimizu-Morioka": (lambda x, y, z, t: (y, x - 0.85 * y - x * z, x * x - 0.5 * z), (0.1, 0.1, 0.1), 0.35),
    "Genesio-Tesi": (lambda x, y, z, t: (y, z, -x - 1.1 * y - 0.44 * z + x * x), (0.1, 0.1, 0.1), 0.2),
    "Lorenz 84": (
        lambda x, y, z, t: (2 - 0.25 * x - y * y - z * z, x * y - 4 * x * z - y + 1, 4 * x * y + x * z - z),
        (1, 1, 1),
        0.1,
    ),
    "Rikitake": (lambda x, y, z, t: (z * y - x, (z - 1) * x - y, 1 - x * y), (1, 0, 0.5), 0.16),
    "Ueda": (lambda x, y, z, t: (y, 7.5 * math.cos(t) - 0.05 * y - x**3, -z), (2.5, 0, 0), 0.12),
}


@functools.cache
def _integrator(name):
    velocity = numba.njit(FLOWS[name][0])

    @numba.njit
    def slope(point, time):
        return np.array(velocity(point[0], point[1], point[2], time))

    @numba.njit
    def integrate(point, step, count):
        """Runge-Kutta, beside a close neighbour whose separation gives the exponent."""
        pair, series, growth, h = np.vstack((point, point + 1e-8)), np.empty((count, 3)), 0.0, step / 20
        for sample in range(count):
            for row in pair:
                for time in sample * step + h * np.arange(20):
                    a = slope(row, time)
                    b = slope(row + h / 2 * a, time + h / 2)
                    c = slope(row + h / 2 * b, time + h / 2)
                    row += h / 6 * (a + 2 * b + 2 * c + slope(row + h * c, time + h))
            stretch = np.linalg.norm(pair[1] - pair[0]) / 1e-8
            pair[1] = pair[0] + (pair[1] - pair[0]) / stretch
            series[sample], growth = pair[0], growth + np.log(stretch)
        return series, growth / count

    return integrate


def flow(name, count=6_000, per_period=30, channels=0):
    """The first coordinate, or these `channels`, after a transient, and the largest exponent per sample."""
    _, start, step = FLOWS[name]
    series, exponent = _integrator(name)(np.array(start, float), step * 30 / per_period, max(count + 2_000, 60_000))
    return series[-count:, channels], exponent


def henon(count):
    x = [0.1, 0.1]
    for _ in range(count + 100):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    return np.array(x[-count:]), 0.4192


def kicked_oscillator(count, random):
    """A van der Pol oscillator driven by white noise, which is not chaotic."""
    x, v, step, stiffness, positions = 2.0, 0.0, 0.01, random.uniform(0.5, 3), []
    for kick in random.uniform(0.1, 0.8) * math.sqrt(step) * random.standard_normal(40 * count):
        x, v = x + step * v, v + step * (stiffness * (1 - x * x) * v - x) + kick
        positions.append(x)
    return np.array(positions[::40])
