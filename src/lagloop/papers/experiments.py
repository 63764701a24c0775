"""The ill-conditioning that Freking, Kinzel and Kanter describe, and the questions that they left open."""

from typing import Any

import numpy as np

import lagloop as ll
from lagloop.papers.figures import STUDENT_SEEDS, Drawn, claim, figure, listed, seeds, spread, table_of
from lagloop.papers.learning import GAIN, KINDS, LAGS, LEARNED, START_LENGTH, draw_kinds, final_overlaps, teacher
from lagloop.plot.curves import band_legend
from lagloop.plot.style import FAINT, panels, prepared
from lagloop.studies.students import small_student


def _inversion(gain: str, lags: int, seed: int) -> dict[str, float]:
    strength = {"ratio": 1.1} if gain == "near onset" else {"gains": GAIN}
    rule = ll.build_network({"lags": lags, "zero_sum": True, "seed": seed} | strength)
    series = ll.generate(rule, 5 * lags, transient=3_000 * lags).series
    done = ll.train(small_student(rule, STUDENT_SEEDS + seed), series, rule="batch")
    return {
        "digits_lost": float(np.log10(min(done.condition or np.inf, 1e18))),
        "overlap": ll.overlap(rule, done.network),
    }


@figure("learning-conditioning")
def conditioning() -> Drawn:
    """Batch learning of a tanh perceptron by inversion, in float64."""
    found = ll.sweep(
        _inversion, {"gain": ["near onset", "gain 2.5"], "lags": [10, 20, 35, 50, 100, 200], "seed": seeds(32)}
    )
    picture, axes = panels(2)
    for name, label, ax in zip(("digits_lost", "overlap"), ("log10 of the condition number", "Overlap R"), axes):
        for gain, rows in zip(found["gain"].values, found[name].values):
            ll.plot.quartiles(found["lags"], rows, label=gain, ax=prepared(ax, "N", label))
    claims = [
        claim(f"Inversion fails to find the teacher at N = 50: {gain}", f"R {spread(row)}", row < LEARNED)
        for gain, row in zip(found["gain"].values, found["overlap"].sel(lags=50).values)
    ]
    return Drawn(picture, table_of(found), claims)


@figure("learning-length")
def starting_length() -> Drawn:
    """How the overlap at the end of training depends on the student's length at the start, from R = -0.16."""
    lengths = [0.1, 0.5, START_LENGTH, 1.5, 2.0, GAIN]
    final = {kind: np.array([final_overlaps(kind, length) for length in lengths]) for kind in KINDS}
    picture, (ax,) = panels(size=(6.0, 4.2))
    prepared(ax, "Length Q at the start (the teacher's is 2.5)", "Overlap R")
    numbers = draw_kinds(lengths, {kind: rows.T for kind, rows in final.items()}, ax)
    band_legend(ax, loc="center left", bbox_to_anchor=(0, 0.65))
    medians = np.median(final["tanh"], axis=1)
    learned = final["sin"] > LEARNED
    claims = [
        claim(
            "Beyond the paper: the longer a tanh student starts, the less it learns",
            f"median R {listed(medians, '.2f')} at lengths {listed(lengths)}",
            (np.diff(medians) < 0).all(),
        ),
        claim(
            "Beyond the paper: most sin students fail if they start as long as their teacher",
            f"{listed(learned.mean(axis=1), '.0%')} learn at those lengths",
            learned[-1].mean() < 0.5,
        ),
    ]
    return Drawn(picture, {"length": lengths} | numbers, claims)


@figure("learning-time")
def learning_time() -> Drawn:
    """Examples needed to reach the training error 0.008, and the overlap by then."""
    grid = {"activation": list(KINDS), "lags": [25, 50, 100, 200], "seed": seeds(32)}
    found = ll.sweep_networks({"gains": GAIN}, grid, measure="learning")
    found["examples_per_lag"] = found["examples"] / found["lags"]
    picture, axes = panels(2)
    for name, label, ax in zip(("examples_per_lag", "overlap"), ("Examples per lag", "Overlap R"), axes):
        for kind, rows in zip(KINDS.values(), found[name].transpose(*grid).values):
            ll.plot.quartiles(found["lags"], rows, label=kind, ax=prepared(ax, "N", label))
    axes[0].set(yscale="log")
    axes[0].get_legend().remove()  # its bands leave no room, and the other panel's says the same
    medians = found["examples_per_lag"].sel(activation="sin").median("seed").values
    measured = f"median {listed(medians, '.1f')} N"
    return Drawn(
        picture,
        table_of(found),
        [
            claim(
                "Beyond the paper: a chaotic teacher takes a time proportional to N",
                measured,
                np.ptp(medians) < 0.25 * medians.min(),
            )
        ],
    )


@figure("learning-dimension")
def exponent_and_dimension() -> Drawn:
    """The largest exponent and the Kaplan-Yorke dimension of sin perceptrons, at gains from 1.8 to 4."""
    grid = {"lags": [25, 50, 100], "gains": [1.8, 2, 2.25, 2.5, 3, 3.5, 4], "seed": seeds(16)}
    found = ll.sweep_networks(
        {"activation": "sin"}, grid, measure="exponents", count=100, steps=10_000, transient=20_000
    ).drop_vars("exponents")
    rates, shares = (found["largest_exponent"] * found["lags"]).values, (found["kaplan_yorke"] / found["lags"]).values
    picture, (ax,) = panels(size=(6.0, 4.2))
    for lags, rate, share in zip(grid["lags"], rates, shares):  # type: ignore[call-overload]
        ll.plot.quartiles(
            np.median(rate, axis=1),
            share,
            label=f"N = {lags}",
            ax=prepared(ax, "N \u00d7 largest exponent", "Dimension / N"),
        )
    along = np.linspace(0, 3.5, 50)
    ax.plot(along, 1 - np.exp(-0.7 * along), "--", color=FAINT, label="1 \u2212 exp(\u22120.7 N\u03bb)")
    band_legend(ax)
    misses = np.abs(np.median(shares - 1 + np.exp(-0.7 * rates), axis=2))
    return Drawn(
        picture,
        table_of(found),
        [
            claim(
                "Beyond the paper: D/N is within 0.1 of 1 - exp(-0.7 N exponent)",
                f"medians off by {spread(misses)}",
                misses < 0.1,
            )
        ],
    )


def _horizon(error: float, seed: int) -> dict[str, float]:
    rule, tolerance, ahead = teacher(seed, "sin"), 0.1, 60 * LAGS
    series = ll.generate(rule, 500 * LAGS, transient=200 * LAGS).series
    done = ll.train(small_student(rule, STUDENT_SEEDS + seed), series, target=error)
    starts = np.arange(400 * LAGS, 439 * LAGS, LAGS)
    stretches = series[starts[:, None] + np.arange(LAGS + ahead)]
    lost = np.abs(ll.generate(done.network, ahead, start=stretches[:, :LAGS]).series - stretches[:, LAGS:]) > tolerance
    steps = np.median(np.where(lost.any(axis=1), lost.argmax(axis=1), ahead))
    exponent = ll.lyapunov(rule, count=1, steps=25_000, transient=10_000).exponents[0]
    return {
        "log_ratio": np.log(tolerance / ll.one_step_error(done.network, series[-100 * LAGS :])),
        "lyapunov_times": steps * exponent,
    }


@figure("learning-horizon")
def horizon() -> Drawn:
    """How far students of chaotic teachers predict to within 0.1, against their one-step error."""
    found = ll.sweep(_horizon, {"error": [8e-3, 1e-3, 1e-4, 1e-6, 1e-8], "seed": seeds(32)})
    x = found["log_ratio"].median("seed").values
    picture, (ax,) = panels(size=(6.0, 4.2))
    ll.plot.quartiles(
        x,
        found["lyapunov_times"].values,
        label="Measured",
        ax=prepared(ax, "ln(tolerance / error)", "Horizon \u00d7 largest exponent"),
    )
    ax.plot(x, x, "--", color=FAINT, label="ln(tolerance / error)")
    band_legend(ax)
    slope, offset = np.polyfit(x, found["lyapunov_times"].median("seed").values, 1)
    return Drawn(
        picture,
        table_of(found),
        [
            claim(
                "Beyond the paper: the horizon grows as ln(tolerance/error)/exponent",
                f"slope {slope:.2f}, offset {offset:.1f}",
                abs(slope - 1) < 0.1,
            )
        ],
    )


# For each source of data: the transient that is discarded, and the argument of `teach` that takes the noise.
_SOURCES = {
    "On the attractor": (500 * LAGS, "observation_noise"),
    "With the transient": (0, "observation_noise"),
    "Noise fed back": (500 * LAGS, "noise"),
}


def _probed(source: str, noise: float, seed: int) -> dict[str, Any]:
    transient, kind = _SOURCES[source]
    noisy: dict[str, Any] = {kind: noise}
    (lesson,) = ll.teach([teacher(seed, "tanh")], rule="batch", transient=transient, rng=seed, **noisy)
    return {"overlap": lesson.training.overlaps[-1]}  # type: ignore[index]


@figure("learning-noise")
def noise_and_transient() -> Drawn:
    """What makes a quasiperiodic teacher learnable: batch learning on 40N noisy values."""
    found = ll.sweep(_probed, {"source": list(_SOURCES), "noise": [0.001, 0.003, 0.01, 0.03, 0.1], "seed": seeds(32)})
    picture, (ax,) = panels(size=(6.0, 4.2))
    labels = ("Observation noise", "Observation noise, transient included", "Noise that is fed back")
    for label, rows in zip(labels, found["overlap"].values):
        ll.plot.quartiles(
            found["noise"], rows, label=label, ax=prepared(ax, "Standard deviation of the noise", "Overlap R")
        )
    ax.set(xscale="log", ylim=(0, 1.02))
    band_legend(ax, loc="lower left", fontsize="small")
    observed, early, fed_back = found["overlap"].sel(noise=0.01).values
    hidden = np.median(observed)
    # With 32 teachers these shares lie too close to nine in ten for a steady verdict, so the medians are judged.
    claims = [
        claim(
            f"Beyond the paper: {text}", f"R {spread(row)} at noise 0.01; above 0.8 for {np.mean(row > 0.8):.0%}", holds
        )
        for text, row, holds in (
            ("observation noise hides the rule (median R < 0.8)", observed, hidden < 0.8),
            ("the transient raises the median R by over 0.2", early, np.median(early) > hidden + 0.2),
            ("noise that is fed back reveals the rule (median R > 0.8)", fed_back, np.median(fed_back) > 0.8),
        )
    ]
    return Drawn(picture, table_of(found), claims)
