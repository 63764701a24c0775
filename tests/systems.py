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


def steps(size, hold, seed=0):
    """An input that moves to a random level every `hold` steps."""
    return np.repeat(np.random.default_rng(seed).uniform(-1, 1, size // hold + 1), hold)[:size]


def valve(inputs, delay=0):
    """A tank that drains, behind a valve that saturates."""
    flow = np.tanh(2 * np.append(np.full(delay, inputs[0]), inputs)[: len(inputs)])
    level = np.full(len(inputs), flow[0])
    for t in range(1, len(inputs)):
        level[t] = 0.8 * level[t - 1] + 0.2 * flow[t]
    return level


def lorenz_channels(size, step=0.03, seed=0):
    def rate(state):
        x, y, z = state
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    state, states, h = np.random.default_rng(seed).normal([1, 1, 25], 1), [], step / 3
    for _ in range(3 * (size + 300)):
        a = rate(state)
        b = rate(state + h / 2 * a)
        c = rate(state + h / 2 * b)
        state = state + h / 6 * (a + 2 * b + 2 * c + rate(state + h * c))
        states.append(state)
    return np.array(states[900::3])


def coupled_maps(size, coupling, seed=0):
    """Two chaotic logistic maps, of which the first acts on the second."""
    states = np.tile(np.random.default_rng(seed).uniform(0.2, 0.8, 2), (size + 100, 1))
    for t in range(1, len(states)):
        x, y = states[t - 1]
        states[t] = 3.9 * x * (1 - x), (1 - coupling) * 3.8 * y * (1 - y) + coupling * x
    return states[100:]
