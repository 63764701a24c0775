"""The forecasters that lagloop is compared with. Each fit returns a function of (histories, steps)."""

import itertools

import numpy as np
import scipy.linalg


def rms_over_channels(errors):
    return np.sqrt(np.mean(np.atleast_3d(errors) ** 2, axis=2))


def valid_steps(forecasts, truths, scale):
    close = rms_over_channels((forecasts - truths) / scale) <= 0.4
    return np.where(close.all(axis=1), close.shape[1], close.argmin(axis=1))


def echo_state(series):
    """A 1,000-unit reservoirpy reservoir, tuned over 36 settings by closed-loop valid time on the last fifth."""
    from reservoirpy.mat_gen import uniform
    from reservoirpy.nodes import Reservoir

    centre, scale, channels = series.mean(axis=0), series.std(axis=0), series[0].size
    values, cut, random = (
        ((series - centre) / scale).reshape(-1, channels),
        len(series) * 4 // 5,
        np.random.default_rng(0),
    )
    steps = (len(values) - cut) // 2
    origins = np.linspace(cut, len(values) - steps, 8).astype(int)

    def closed_loop(reservoir, readout, states, steps):
        # The same update as the reservoir's own, for all origins at once, which is faster than stepping it.
        states, outputs = states.T, np.empty((steps, channels, len(states)))
        for output in outputs:
            output[:] = readout[:-1].T @ states + readout[-1, :, None]
            drive = reservoir.W @ states + reservoir.Win @ output + reservoir.bias[:, None]
            states = (1 - reservoir.lr) * states + reservoir.lr * np.tanh(drive)
        return outputs.transpose(2, 0, 1)

    def states_along(reservoir, inputs):
        if reservoir.initialized:
            reservoir.reset()
        return reservoir.run(inputs.reshape(-1, channels))

    def readouts(states, stop, ridges):
        table = np.column_stack([states[100 : stop - 1], np.ones(stop - 101), values[101:stop]])
        triangle = scipy.linalg.qr(table, mode="r")[0][: table.shape[1]]
        for ridge in ridges:
            damped = scipy.linalg.lapack.dtpqrt(len(triangle), 32, triangle, np.sqrt(ridge) * np.eye(len(triangle)))[0]
            yield ridge, scipy.linalg.solve_triangular(damped[:-channels, :-channels], damped[:-channels, -channels:])

    trials = []
    for (leak, radius, gain), jitter in itertools.product(
        [(1.0, 0.8, 0.3), (0.5, 0.9, 1.0), (0.25, 1.2, 1.0)], [0, 1e-5, 1e-3]
    ):
        if not jitter:
            options = {
                "Win": uniform,
                "bias": random.uniform(-1, 1, 1_000),
                "input_connectivity": 1.0,
                "rc_connectivity": 0.01,
            }
            reservoir = Reservoir(1_000, lr=leak, sr=radius, input_scaling=gain, seed=0, **options)
            clean = states_along(reservoir, values)
        states = states_along(reservoir, values + jitter * random.standard_normal(values.shape)) if jitter else clean
        for ridge, readout in readouts(states, cut, [1e-14, 1e-11, 1e-8, 1e-5]):
            forecasts = closed_loop(reservoir, readout, clean[origins - 1], steps)
            errors = np.minimum(
                np.maximum.accumulate(
                    rms_over_channels(forecasts - values[origins[:, None] + np.arange(steps)]), axis=1
                ),
                0.4,
            )
            trials.append((((errors < 0.4).sum(), -errors.sum()), reservoir, states, ridge))
    _, reservoir, states, ridge = max(trials, key=lambda trial: trial[0])
    ((_, readout),) = readouts(states, len(values), [ridge])

    def forecast(histories, steps):
        last = np.array([states_along(reservoir, (history[-1_000:] - centre) / scale)[-1] for history in histories])
        return (centre + scale * closed_loop(reservoir, readout, last, steps)).reshape(
            len(last), steps, *series.shape[1:]
        )

    return forecast


def autoregression(series, period, steps):
    """statsmodels' AutoReg, told the period, with its order chosen by closed-loop error on the last fifth."""
    from statsmodels.tsa.ar_model import AutoReg

    def fitted(values, order):
        constant, *weights = AutoReg(values, order).fit().params

        def forecast(histories, steps):
            windows = np.pad([history[-order:] for history in histories], ((0, 0), (0, steps)))
            for step in range(steps):
                windows[:, order + step] = constant + windows[:, step : order + step] @ weights[::-1]
            return windows[:, order:]

        return forecast

    cut = min(len(series) * 4 // 5, len(series) - steps - 2)
    origins = np.unique(np.linspace(cut, len(series) - steps, 10).astype(int))
    truths = series[origins[:, None] + np.arange(steps)]
    orders = [order for share in (0.25, 0.5, 1.1, 2.1, 4, 7.5) if (order := max(round(share * period), 1)) < cut / 2.5]
    errors = [
        np.mean((fitted(series[:cut], order)([series[:origin] for origin in origins], steps) - truths) ** 2)
        for order in orders
    ]
    return fitted(series, orders[np.argmin(errors)])


def arx(values, inputs):
    """Least squares with inputs, with its order chosen by the free run over the last 30%. Both have a column each."""

    def fitted(stop, order):
        def read(outputs, inputs, t):
            return np.concatenate([outputs[t - order : t].ravel(), inputs[t - order : t + 1].ravel(), [1.0]])

        weights = np.linalg.lstsq([read(values, inputs, t) for t in range(order, stop)], values[order:stop])[0]

        def simulate(history, inputs):
            outputs = np.pad(history, ((0, len(inputs) - len(history)), (0, 0)))
            for t in range(len(history), len(inputs)):
                outputs[t] = np.clip(read(outputs, inputs, t) @ weights, -1e30, 1e30)
            return outputs[len(history) :]

        return simulate

    cut = len(values) * 7 // 10
    errors = {
        order: np.mean(((fitted(cut, order)(values[:cut], inputs) - values[cut:]) / values.std(axis=0)) ** 2)
        for order in (1, 2, 4, 8, 16, 30)
    }
    return fitted(len(values), min(errors, key=errors.get))
