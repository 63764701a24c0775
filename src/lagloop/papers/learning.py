"""Figs. 1-4 of Freking, Kinzel and Kanter (2002), as medians and quartiles over many teachers."""

import functools
from typing import Any

import numpy as np

import lagloop as ll
from lagloop.papers.figures import Drawn, claim, figure, spread, table_of
from lagloop.plot.style import panels, prepared
from lagloop.studies.lessons import learn_cycle

LAGS, GAIN, TEACHERS = 50, 2.5, 96
KINDS = {"sin": "sin (chaotic)", "tanh": "tanh (quasiperiodic)"}


def teacher(seed: int, activation: str) -> Any:
    return ll.random_network(LAGS, gains=GAIN, activation=activation, rng=seed)


def _bit_overlap(lags: int, seed: int) -> dict[str, Any]:
    rule = ll.random_network(lags, activation="sign", zero_sum=True, rng=seed)
    found = ll.cycle(rule, budget=2_000 * lags, rng=seed)
    if found.period is None:
        return {"overlap": None, "period": None, "perfect": None}
    done = learn_cycle(rule, ll.Network(np.zeros(lags), activation="sign"), found, passes=1 + 500_000 // found.period)
    return {
        "overlap": ll.overlap(rule, done.network),
        "period": found.period,
        "perfect": done.status == "reached target",
    }


@figure("learning-1")
def bit_generators() -> Drawn:
    """Overlap of a sign perceptron with its teacher, after training on the teacher's cycle."""
    found = ll.sweep(_bit_overlap, {"lags": [16, 32, 64, 128, 256], "seed": range(100)})
    x, overlaps = found["lags"].values ** -0.5, found["overlap"]
    picture, (ax,) = panels(size=(6.0, 4.2))
    prepared(ax, "1 / \u221aN", "Overlap R").set(xlim=(0, 0.26), ylim=(0, 0.7))
    claims = []
    for label, chosen in (
        ("All cycles", overlaps),
        ("Cycles of at most 2N steps", overlaps.where(found["period"] <= 2 * found["lags"])),
    ):
        ll.plot.quartiles(x, chosen.values, label=label, ax=ax)
        means = chosen.mean("seed").values
        # A power law that is as steep as sqrt(ln N / N) reaches zero; the mean over all cycles levels off.
        power = np.polyfit(np.log(x[2:] ** -2), np.log(means[2:]), 1)[0]
        claims.append(
            claim(
                f"R goes to 0 as N grows: {label[0].lower()}{label[1:]}",
                f"mean R {means[0]:.2f} to {means[-1]:.2f}, falling as N^{power:.2f}",
                power < -0.3,
            )
        )
    return Drawn(picture, table_of(found), claims)


@figure("learning-2")
def return_maps() -> Drawn:
    """Return maps for the same weights: the teacher whose sin map fills the median share of the square."""
    series = {
        kind: ll.generate([teacher(seed, kind) for seed in range(TEACHERS)], 20_000, transient=200 * LAGS).series
        for kind in KINDS
    }
    filled = {
        kind: np.array([(np.histogram2d(row[:-1], row[1:], 40, [[-1, 1]] * 2)[0] > 0).mean() for row in rows])
        for kind, rows in series.items()
    }
    typical = np.argsort(filled["sin"])[TEACHERS // 2]
    picture, axes = panels(2, size=(4.0, 4.2))
    for kind, ax in zip(("tanh", "sin"), axes):
        ll.plot.return_map(series[kind][typical], ax=ax).set(title=KINDS[kind])
    claims = [
        claim("The tanh series lies on a curve", f"fills {spread(filled['tanh'])} of the square", filled["tanh"] < 0.2),
        claim("The sin series is chaotic, and fills the square", f"fills {spread(filled['sin'])}", filled["sin"] > 0.9),
    ]
    return Drawn(
        picture, {"seed": range(TEACHERS)} | {f"{kind} share filled": shares for kind, shares in filled.items()}, claims
    )


@functools.cache
def _lessons(kind: str, target: float | None = None) -> list[Any]:
    return ll.teach([teacher(seed, kind) for seed in range(TEACHERS)], target=target)


def _curves(x: Any, name: str, samples: dict[str, Any], ax: Any) -> dict[str, Any]:
    numbers = {name: x}
    for kind, rows in samples.items():
        ll.plot.quartiles(x, rows.T, label=KINDS[kind], ax=ax)
        numbers |= dict(
            zip(
                (f"{kind} {part}" for part in ("lower", "median", "upper")),
                np.quantile(rows, [0.25, 0.5, 0.75], axis=0),
            )
        )
    return numbers


@figure("learning-3")
def overlaps() -> Drawn:
    """Overlap during online learning, N = 50, gain 2.5."""
    alphas = np.geomspace(0.1, 1_000, 60)
    curves = {
        kind: np.array(
            [np.interp(alphas, one.training.times / LAGS, one.training.overlaps) for one in _lessons(kind, 0.0)]
        )
        for kind in KINDS
    }
    picture, (ax,) = panels(size=(6.0, 4.2))
    numbers = _curves(alphas, "alpha", curves, prepared(ax, "Examples per lag, t / N", "Overlap R"))
    ax.set(xscale="log")
    final = {kind: np.array([one.training.overlaps[-1] for one in _lessons(kind)]) for kind in KINDS}
    stops = np.array([[one.training.steps / LAGS for one in _lessons(kind)] for kind in KINDS])
    claims = [
        claim("The chaotic teacher is learned (R > 0.99)", f"R {spread(final['sin'])}", final["sin"] > 0.99),
        claim("The quasiperiodic teacher is not (R < 0.7)", f"R {spread(final['tanh'])}", final["tanh"] < 0.7),
        claim("Its student stays nearly perpendicular (R < 0.2)", f"R {spread(final['tanh'])}", final["tanh"] < 0.2),
        claim(
            "Both reach the error 0.008 in about 25N steps",
            f"sin {spread(stops[0])}, tanh {spread(stops[1])}",
            (np.abs(stops - 25) <= 10).all(axis=0),
        ),
    ]
    return Drawn(picture, numbers, claims)


@figure("learning-4")
def predictions() -> Drawn:
    """Prediction error of the trained students."""
    errors = {kind: np.array([one.prediction_errors for one in _lessons(kind)]) for kind in KINDS}
    picture, (ax,) = panels(size=(6.0, 4.2))
    numbers = _curves(
        np.arange(1, 25 * LAGS + 1) / LAGS,
        "steps ahead per lag",
        errors,
        prepared(ax, "Steps ahead per lag", "Prediction error"),
    )
    ax.set(yscale="log")
    last = {kind: rows[:, -1] for kind, rows in errors.items()}
    claims = [
        claim("The chaotic series cannot be predicted 25N ahead", f"error {spread(last['sin'])}", last["sin"] > 0.5),
        claim("The quasiperiodic one is predicted better", f"error {spread(last['tanh'])}", last["tanh"] < last["sin"]),
        claim("Its error there is under 5% of the range", f"error {spread(last['tanh'])} of 2", last["tanh"] < 0.1),
    ]
    return Drawn(picture, numbers, claims)
