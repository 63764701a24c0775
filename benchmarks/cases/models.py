"""Using a fitted model. The fits themselves are timed in `fits.py`."""

from functools import cache

import peers
import samples
import systems
from samples import model, seasonal

import lagloop as ll
from cases.registry import alone, case


@case("Model.forecast", "7k steps", peer="statsmodels AutoReg")
def _(k):
    from statsmodels.tsa.ar_model import AutoReg

    ours, peer = model(700), AutoReg(seasonal(700).to_numpy(), 48).fit()
    return lambda: ours.forecast(7 * k), lambda: peer.get_prediction(700, 699 + 7 * k).conf_int(0.1)


@cache
def spring_model():
    values, inputs = samples.measured_plant(systems.stiff_spring, 700)
    return ll.fit(values, inputs=inputs)


@case("Model.forecast", "with inputs, simulating 300k steps", peer="jax-sysid, with no band")
def _(k):
    values, inputs = samples.measured_plant(systems.stiff_spring, 30 + 300 * k)
    ours, peer = spring_model(), peers.state_space(values[:30], inputs[:30], epochs=1)  # training changes no timing
    return lambda: ours.forecast(history=values[:30], inputs=inputs), lambda: peer(values[:30], inputs)


@cache
def system_model():
    return ll.fit(samples.coupled_noise(700))


@case("Model.forecast", "4 channels, 7k steps", peer="statsmodels VAR")
def _(k):
    from statsmodels.tsa.api import VAR

    values = samples.coupled_noise(700)
    ours, peer = system_model(), VAR(values).fit(2)
    return lambda: ours.forecast(7 * k), lambda: peer.forecast_interval(values[-2:], 7 * k, alpha=0.1)


@case("Model.sample", "70 steps, 30k paths", peer="statsmodels ARIMA")
def _(k):
    from statsmodels.tsa.arima.model import ARIMA

    ours, peer = model(700), ARIMA(seasonal(700).to_numpy(), order=(24, 0, 0)).fit(method="yule_walker")
    return lambda: ours.sample(70, 30 * k), lambda: peer.simulate(70, repetitions=30 * k, anchor="end")


alone("backtest", "130k values, 12 steps", lambda k: [seasonal(130 * k), 12])
alone("Model.check", "100k values", lambda k: [model(700), seasonal(100 * k)])
alone("write_report", "130k values", lambda k: [model(130 * k), "page.html"])
alone("Model.save", "130k values", lambda k: [model(130 * k), f"{k}.lagloop"])


@case("load", "130k values")
def _(k):
    model(130 * k).save("model")
    return lambda: ll.load("model")
