"""Series of known kinds."""

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

t = np.arange(2_000)


def noise(seed=0, size=2_000):
    return np.random.default_rng(seed).standard_normal(size)


def autoregression(weights, seed=0, size=2_000):
    return lfilter([1], [1, *np.negative(weights)], noise(seed, size + 200))[200:]


def lorenz(size, rho=28):
    def velocity(_, point):
        x, y, z = point
        return 10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z

    times = 20 + 0.05 * np.arange(size)
    return solve_ivp(velocity, (0, times[-1]), [1, 1, 20], "DOP853", times, rtol=1e-9, atol=1e-9).y[0]


def thomas(size):
    def velocity(_, point):
        return np.sin(np.roll(point, -1)) - 0.18 * point

    times = 100 + 0.65 * np.arange(size)
    return solve_ivp(velocity, (0, times[-1]), [0.1, 0, 0], "DOP853", times, rtol=1e-7).y[0]


def phase_shuffled(series, seed=0):
    spectrum = np.fft.rfft(series)
    return np.fft.irfft(np.abs(spectrum) * np.exp(2j * np.pi * np.random.default_rng(seed).random(len(spectrum))))


def season(size, period):
    angles = 2 * np.pi * np.arange(size) / period
    return 10 * np.sin(angles) + 4 * np.sin(2 * angles)


def dated(values, step="MS"):
    return pd.Series(values, pd.date_range("2001-01-01", periods=len(values), freq=step))


def rossler(size):
    def velocity(_, point):
        x, y, z = point
        return -y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)

    times = 80 + 0.4 * np.arange(size)
    return solve_ivp(velocity, (0, times[-1]), [1, 1, 0], "DOP853", times, rtol=1e-9, atol=1e-9).y[0]


def van_der_pol(size, seed):
    """Driven by white noise, by Euler's method."""
    x, v, step, positions = 2.0, 0.0, 0.01, []
    for kick in 0.5 * np.sqrt(step) * noise(seed, 40 * size):
        x, v = x + step * v, v + step * (2 * (1 - x * x) * v - x) + kick
        positions.append(x)
    return np.array(positions[::40])
