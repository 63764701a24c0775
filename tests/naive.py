"""Slow, obvious oracles. They import nothing of lagloop's, and read only a network's public fields."""

from types import SimpleNamespace

import numpy as np

FUNCTIONS = {
    "tanh": np.tanh,
    "sin": np.sin,
    "sign": lambda x: np.where(x >= 0, 1.0, -1.0),
    "arctan": np.arctan,
    "linear": lambda x: x,
    "relu": lambda x: np.where(x.real > 0, x, 0),
    "leaky_relu": lambda x: np.where(x.real > 0, x, 0.01 * x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}


def step(network, window):
    """The output and the first layer's fields, for a window that runs oldest first."""
    x = newest_first = np.asarray(window)[::-1]
    fields = []
    for layer, (weights, gain, activation) in enumerate(zip(network.weights, network.gains, network.activation)):
        fields.append(gain * (weights @ x) + (0 if network.biases is None else network.biases[layer]))
        x = (FUNCTIONS[activation] if isinstance(activation, str) else np.vectorize(activation.function))(fields[-1])
    output = x[0] + (0 if network.skip is None else network.skip @ newest_first)
    return np.clip(output, *(getattr(network, "bounds", None) or (-np.inf, np.inf))), fields[0]


def generate(network, steps, start):
    series = np.concatenate([start, np.zeros(steps)])
    for t in range(steps):
        series[t + len(start)] = step(network, series[t : t + len(start)])[0]
    return series[len(start) :]


def one_step(network, start, series):
    """The output and fields at each step, read from the given series, so that chaos cannot amplify rounding."""
    whole = np.concatenate([start, series])
    outputs, fields = zip(*(step(network, whole[t : t + len(start)]) for t in range(len(series))))
    return np.array(outputs), np.array(fields)


def gradient(network, window):
    """The derivative of the output by each value of the window, oldest first, by a complex step."""
    return np.array([step(network, window + 1e-30j * nudge)[0].imag * 1e30 for nudge in np.eye(len(window))])


def lyapunov(network, start, steps):
    """All exponents, by a dense Jacobian and a QR factorisation at every step."""
    window, basis, growth = np.array(start), np.eye(len(start)), 0
    for _ in range(steps):
        basis, triangle = np.linalg.qr(np.vstack([basis[1:], gradient(network, window) @ basis]))
        growth += np.log(np.abs(np.diag(triangle)))
        window = np.append(window[1:], step(network, window)[0])
    return np.sort(growth / steps)[::-1]


def cycle(network, start):
    """The transient and period, by remembering every window."""
    seen, window = {}, tuple(start)
    while window not in seen:
        seen[window] = len(seen)
        window = (*window[1:], step(network, window)[0])
    return seen[window], len(seen) - seen[window]


def correlation_sum(points, radius, theiler):
    first, second = np.triu_indices(len(points), theiler + 1)
    return np.mean(np.abs(points[first] - points[second]).max(axis=1) < radius)


def gradient_descent(student, series, rate):
    """Eq. 6 for any depth and unit gains, with each parameter's derivative taken by a complex step."""
    weights, biases, skip = (
        [np.array(part, complex) for part in parts] for parts in (student.weights, student.biases, [student.skip])
    )
    network = SimpleNamespace(
        weights=weights, biases=biases, skip=skip[0], gains=student.gains, activation=student.activation
    )
    arrays, inputs = weights + biases + skip, [matrix.shape[1] for matrix in weights] * 2 + [len(skip[0])]
    for t in range(len(skip[0]), len(series)):
        window = series[t - len(skip[0]) : t]
        error, slopes = series[t] - step(network, window)[0].real, [np.zeros(array.shape) for array in arrays]
        for array, slope in zip(arrays, slopes):
            for index in np.ndindex(array.shape):
                array[index] += 1e-30j
                slope[index] = step(network, window)[0].imag * 1e30
                array[index] = array[index].real
        for array, slope, count in zip(arrays, slopes, inputs):
            array += rate / count * error * slope
    return [array.real for array in arrays]


def step_channels(network, values, inputs=None):
    """The outputs after `values` (time, channels), given `inputs` whose last row is the present."""
    read = [values[-lag] for lag in range(1, network.lags + 1)]
    read += [inputs[max(len(inputs) - 1 - lag, 0)] for lag in range(network.input_lags)]
    x = window = np.concatenate(read)
    for layer, (weights, gain, activation) in enumerate(zip(network.weights, network.gains, network.activation)):
        x = FUNCTIONS[activation](gain * (weights @ x) + (0 if network.biases is None else network.biases[layer]))
    x = x + (0 if network.skip is None else network.skip @ window)
    return x if network.bounds is None else np.clip(x, *np.reshape(network.bounds, (-1, 2)).T)


def generate_channels(network, steps, start, inputs=None):
    values = list(np.reshape(start, (network.lags, -1)))
    for t in range(steps):
        values.append(step_channels(network, values, None if inputs is None else inputs[: t + 1]))
    return np.array(values[network.lags :])


def jacobian_channels(network, window, inputs=None):
    """Of the whole window (lags, channels) after a step, by the one before, both flattened."""
    nudges = 1e-30j * np.eye(window.size).reshape(-1, *window.shape)
    newest = np.array([step_channels(network, window + nudge, inputs).imag * 1e30 for nudge in nudges]).T
    return np.vstack([np.eye(window.size)[window.shape[1] :], newest])


def lyapunov_channels(network, start, steps, inputs=None):
    window, basis, growth = np.array(start), np.eye(np.size(start)), 0
    for t in range(steps):
        known = None if inputs is None else inputs[: t + 1]
        basis, triangle = np.linalg.qr(jacobian_channels(network, window, known) @ basis)
        growth += np.log(np.abs(np.diag(triangle)))
        window = np.vstack([window[1:], step_channels(network, window, known)])
    return np.sort(growth / steps)[::-1]
