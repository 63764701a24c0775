"""The forecasters that lagloop is compared with.

Each fit returns a function of (histories, steps). One with inputs returns a function of a history and of inputs that
start with it and run on.
"""

import contextlib
import io
import itertools
import warnings

import numpy as np
import pandas as pd
import scipy.linalg


class Scaling:
    """To and from columns with a mean of 0 and a standard deviation of 1."""

    def __init__(self, table):
        self.centre = table.mean(axis=0)
        self.scale = table.std(axis=0)

    def standard(self, table):
        return (table - self.centre) / self.scale

    def original(self, table):
        return self.centre + self.scale * table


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


def polynomial_narx(values, inputs):
    """SysIdentPy's FROLS for one output. AIC picks the terms, and the last 30%'s free run their lags and degree."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    outputs, causes = Scaling(values), Scaling(inputs)

    def fitted(stop, lags, degree):
        input_lags = lags if inputs.shape[1] == 1 else [list(range(1, lags + 1))] * inputs.shape[1]
        model = FROLS(ylag=lags, xlag=input_lags, basis_function=Polynomial(degree), estimator=LeastSquares())
        with warnings.catch_warnings(action="ignore"):
            model.fit(X=causes.standard(inputs[:stop]), y=outputs.standard(values[:stop]))

        def simulate(history, inputs):
            from_window = causes.standard(inputs[len(history) - model.max_lag :])
            with warnings.catch_warnings(action="ignore"):
                path = model.predict(X=from_window, y=outputs.standard(history[-model.max_lag :]))
            return outputs.original(path[model.max_lag :])

        return simulate

    def held_out_error(shape):
        cut = len(values) * 7 // 10
        errors = fitted(cut, *shape)(values[:cut], inputs) - values[cut:]
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.mean(errors**2), nan=np.inf)

    return fitted(len(values), *min([(2, 3), (4, 3), (8, 2)], key=held_out_error))


def state_space(values, inputs, epochs=1_000, states=4, units=8):
    """jax-sysid's residual recurrent network, started and trained as in its README: by Adam, and then by L-BFGS.

    A simulation runs through the history from a state of zero, so the history must outlast the plant's memory.
    """
    import jax
    from jax_sysid.models import Model

    jax.config.update("jax_enable_x64", True)
    outputs, causes, random = Scaling(values), Scaling(inputs), np.random.default_rng(0)
    output_count, input_count = values.shape[1], inputs.shape[1]

    @jax.jit
    def next_state(state, cause, weights):
        from_state, from_input, state_to_hidden, input_to_hidden, hidden_bias, from_hidden, bias = weights[:7]
        hidden = jax.nn.sigmoid(state_to_hidden @ state + input_to_hidden @ cause + hidden_bias)
        return from_state @ state + from_input @ cause + from_hidden @ hidden + bias

    @jax.jit
    def output(state, _, weights):
        from_state, state_to_hidden, hidden_bias, from_hidden, bias = weights[7:]
        return from_state @ state + from_hidden @ jax.nn.sigmoid(state_to_hidden @ state + hidden_bias) + bias

    state_weights = [
        0.5 * np.eye(states),
        random.normal(0, 0.1, (states, input_count)),
        random.normal(0, 0.1, (units, states)),
        random.normal(0, 0.5, (units, input_count)),
        np.zeros(units),
        random.normal(0, 0.5, (states, units)),
        np.zeros(states),
    ]
    output_weights = [
        random.normal(0, 0.1, (output_count, states)),
        random.normal(0, 0.5, (units, states)),
        np.zeros(units),
        random.normal(0, 0.5, (output_count, units)),
        np.zeros(output_count),
    ]
    model = Model(states, output_count, input_count, state_fcn=next_state, output_fcn=output)
    model.init(params=state_weights + output_weights)
    model.loss(rho_x0=1e-4, rho_th=1e-4)
    model.optimization(adam_epochs=epochs, lbfgs_epochs=epochs, iprint=-1)
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        model.fit(outputs.standard(values), causes.standard(inputs))

    @jax.jit
    def run(rows):
        # The same scan as the model's own `predict`, which would compile again at each call.
        def step(state, row):
            return next_state(state, row, model.params), output(state, row, model.params)

        return jax.lax.scan(step, np.zeros(states), rows)[1]

    return lambda history, inputs: outputs.original(np.asarray(run(causes.standard(inputs)))[len(history) :])


def vector_autoregression(values, steps):
    """statsmodels' VAR, with its order chosen by closed-loop error on the last fifth."""
    from statsmodels.tsa.api import VAR

    def fitted(stop, order):
        model = VAR(values[:stop]).fit(order)
        return lambda histories, steps: np.array([model.forecast(history[-order:], steps) for history in histories])

    def held_out_error(order):
        forecasts = fitted(cut, order)([values[:origin] for origin in origins], steps)
        truths = values[origins[:, None] + np.arange(steps)]
        return np.mean(((forecasts - truths) / values.std(axis=0)) ** 2)

    cut = len(values) * 4 // 5
    origins = np.linspace(cut, len(values) - steps, 20).astype(int)
    orders = [order for order in (1, 2, 4, 8, 16, 32) if order * values.shape[1] < cut / 2.5]
    return fitted(len(values), min(orders, key=held_out_error))


def calendar_regression(series, is_holiday, order=7):
    """statsmodels' GLSAR on the weekday, the time of year and weekday holidays, with autoregressive errors."""
    from statsmodels.regression.linear_model import GLSAR

    def columns(dates):
        weekdays = np.eye(7)[dates.day_of_week]
        angles = np.outer(2 * np.pi * dates.day_of_year / 365.25, [1, 2])
        return np.column_stack([weekdays, np.cos(angles), np.sin(angles), is_holiday(dates) & (dates.day_of_week < 5)])

    model = GLSAR(series.to_numpy(), columns(series.index), rho=order)
    weights = model.iterative_fit().params

    def forecast(history, steps):
        dates = pd.date_range(history.index[-order], periods=order + steps, freq="D")
        expected = columns(dates) @ weights
        errors = list(history.to_numpy()[-order:] - expected[:order])
        for _ in range(steps):
            errors.append(model.rho[::-1] @ errors[-order:])
        return (expected + errors)[order:]

    return lambda histories, steps: np.array([forecast(history, steps) for history in histories])
