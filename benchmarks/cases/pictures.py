"""Plots, and the figures of the papers."""

from functools import partial

import numpy as np
import samples
from samples import fourier, model, seasonal, teacher

import lagloop as ll
from cases.registry import alone, case
from lagloop.plot import style


def picture(name, sizes, arguments):
    """Draw, and save as PNG."""

    def draw(*given):
        figure, (ax,) = style.panels()
        getattr(ll.plot, name)(*given, ax=ax)
        style.save(figure, "plot.png")

    case(f"plot.{name}", sizes)(lambda k: partial(draw, *arguments(k)))


def cells(k):
    return ll.sweep(lambda a, b: {"product": a * b}, {"a": range(13 * k), "b": range(10)})["product"]


def delayed_response(size):
    cause = seasonal(size).to_numpy()
    return ll.fit(np.roll(cause, 2), inputs=cause, hidden=0)


def gain_diagram(count):
    network = teacher(35, "tanh")
    return ll.orbit_diagram(lambda gain: network.replace(gains=gain), np.linspace(1, 3, count))


for drawn in ("series", "return_map", "spectrum"):
    picture(drawn, "1,300k values", lambda k: [seasonal(1_300 * k).to_numpy()])
picture("architecture", "13k:3:1", lambda k: [teacher(13 * k, hidden=3)])
picture("bifurcation", "1 + k gains", lambda k: [ll.theory.branches(fourier(130, 2), np.linspace(0.1, 0.16, 1 + k))])
picture("lyapunov_spectrum", "3k exponents", lambda k: [-np.arange(3.0 * k)])
picture("learning", "1,000k examples", lambda k: [ll.teach([teacher()], steps=1_000 * k, target=0)[0].training])
picture("quartiles", "100 by 10k", lambda k: [np.arange(100), np.random.default_rng(0).random((100, 10 * k))])
picture("check", "100k values", lambda k: [model(700).check(seasonal(100 * k))])
picture("forecast", "70k steps", lambda k: [model(700).forecast(70 * k)])
picture("response", "300k values", lambda k: [delayed_response(300 * k)])
picture("influence", "4 channels of 300k values", lambda k: [ll.fit(samples.coupled_noise(300 * k), hidden=0)])
picture("orbit_diagram", "3k gains", lambda k: [gain_diagram(3 * k)])
picture("backtest", "k steps", lambda k: [ll.backtest(seasonal(700), k)])
picture("phase_diagram", "130k cells", lambda k: [cells(k)])
alone(
    "papers.reproduce", "1, 2, 3 figures", lambda k: [["generation-1", "generation-2", "generation-3"][: len(str(k))]]
)
