"""Figs. 2-4 of Freking, Kinzel and Kanter (2002), as medians and quartiles over many teachers."""

import functools
from typing import Any

import numpy as np

import lagloop as ll
from lagloop.papers.figures import Claim, Drawn, claim, figure, seeds, spread
from lagloop.papers.laws import decay_rate, growth_law
from lagloop.plot.curves import band_legend
from lagloop.plot.style import panels, prepared

LAGS, GAIN, TEACHERS = 50, 2.5, 96
KINDS = {"sin": "sin (chaotic)", "tanh": "tanh (quasiperiodic)"}
START_OVERLAP = -0.16  # from the caption of Fig. 3
START_LENGTH = 1.0  # the paper gives none; this is the length of the teacher's weights without its gain
LEARNED = 0.99  # the overlap of a student that has the rule

_FAST_PHASE = 0.5  # examples per lag, after which the caption of Fig. 3 has the tanh student slow down
_CONVERGING = (
    10,
    100,
)  # examples per lag: from when sin students have found the rule, to where they have all but reached it
_UNSATURATED = 0.3  # well below the error of a random guess, about 0.8, at which any growth must level off


def teacher(seed: int, activation: str) -> Any:
    return ll.random_network(LAGS, gains=GAIN, activation=activation, rng=seed)


@figure("learning-2")
def return_maps() -> Drawn:
    """Return maps for the same weights: the teacher whose sin map fills the median share of the square."""
    series = {
        kind: ll.generate([teacher(seed, kind) for seed in seeds(TEACHERS)], 20_000, transient=200 * LAGS).series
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
        picture, {"seed": seeds(TEACHERS)} | {f"{kind} share filled": shares for kind, shares in filled.items()}, claims
    )


@functools.cache
def _lessons(kind: str, length: float, target: float | None) -> list[Any]:
    """Both kinds get the same teachers' weights and the same students, as in the paper."""
    teachers = [teacher(seed, kind) for seed in seeds(TEACHERS)]
    return ll.teach(teachers, start_length=length, start_overlap=START_OVERLAP, target=target, rng=seeds(1)[0])


def _stopped(kind: str, length: float = START_LENGTH) -> list[Any]:
    """Lessons that end at the paper's training error."""
    return _lessons(kind, length, None)


def _unstopped(kind: str) -> list[Any]:
    """Trainings that go on for 1,000 N examples."""
    return [lesson.training for lesson in _lessons(kind, START_LENGTH, 0.0)]


def final_overlaps(kind: str, length: float = START_LENGTH) -> Any:
    return np.array([lesson.training.overlaps[-1] for lesson in _stopped(kind, length)])


def draw_kinds(x: Any, samples: dict[str, Any], ax: Any, name: str = "") -> dict[str, Any]:
    """Draw each kind's curves, a row per teacher, as a median with quartiles; and return those as columns."""
    numbers = {}
    for kind, rows in samples.items():
        ll.plot.quartiles(x, rows.T, label=KINDS[kind], ax=ax)
        for part, share in (("lower", 0.25), ("median", 0.5), ("upper", 0.75)):
            numbers[f"{kind} {part} {name}".strip()] = np.quantile(rows, share, axis=0)
    return numbers


def _overlaps_at(alphas: Any, kind: str) -> Any:
    return np.array([np.interp(alphas, done.times / LAGS, done.overlaps) for done in _unstopped(kind)])


def _length_gaps_at(alphas: Any, kind: str) -> Any:
    """The distance of Q from the teacher's, interpolated on the logarithmic axis on which it is drawn."""
    rows = []
    for done in _unstopped(kind):
        gaps = np.maximum(np.abs(done.lengths - GAIN), np.finfo(float).eps)
        rows.append(np.exp(np.interp(alphas, done.times / LAGS, np.log(gaps))))
    return np.array(rows)


@figure("learning-3")
def overlaps() -> Drawn:
    """Online learning from R = -0.16 and Q = 1, with N = 50 and gain 2.5: the overlap, and the error in the length."""
    picture, (left, right) = panels(2, size=(5.0, 4.0))
    alphas = np.concatenate([np.linspace(0, 1, 10, endpoint=False), np.geomspace(1, 1_000, 50)])
    curves = {kind: _overlaps_at(alphas, kind) for kind in KINDS}
    numbers = draw_kinds(alphas, curves, prepared(left, "Examples per lag, t / N", "Overlap R"))
    left.set_xscale("symlog", linthresh=1)
    left.set_xticks([0, _FAST_PHASE, 1, 10, 100, 1_000], ["0", f"{_FAST_PHASE}", "1", "10", "100", "1000"])
    left.set(xlim=(0, alphas[-1]))
    left.get_legend().remove()  # the other panel has room for it
    gaps = {kind: _length_gaps_at(alphas, kind) for kind in KINDS}
    prepared(right, "Examples per lag, t / N", "Distance of Q from the teacher's")
    numbers |= draw_kinds(alphas, gaps, right, "distance of Q")
    right.set(yscale="log", xlim=(0, _CONVERGING[1]), ylim=(1e-12, 10))
    band_legend(right, loc="lower left")
    return Drawn(picture, {"alpha": alphas} | numbers, [*_outcome_claims(), *_pace_claims()])


def _outcome_claims() -> list[Claim]:
    chaotic, regular = map(final_overlaps, KINDS)
    stops = np.array([[lesson.training.steps / LAGS for lesson in _stopped(kind)] for kind in KINDS])
    return [
        claim("The chaotic teacher is learned (R > 0.99)", f"R {spread(chaotic)}", chaotic > LEARNED),
        claim("The quasiperiodic teacher is not (R < 0.7)", f"R {spread(regular)}", regular < 0.7),
        claim("Its student stays nearly perpendicular (R within 0.2 of 0)", f"R {spread(regular)}", abs(regular) < 0.2),
        *(
            claim(f"The {kind} student reaches the error 0.008 in 15N to 35N steps", spread(row), abs(row - 25) <= 10)
            for kind, row in zip(KINDS, stops)
        ),
    ]


def _pace_claims() -> list[Claim]:
    fast, slow = np.diff(_overlaps_at([0, _FAST_PHASE, 25], "tanh")).T
    return [
        claim(
            "The tanh student gains more in its first N/2 steps than from there to 25N",
            f"R rises by {spread(fast)}, then by {spread(slow)}",
            fast > slow,
        ),
        _convergence("R", [done.overlaps - 1 for done in _unstopped("sin")]),
        _convergence("Q", [done.lengths - GAIN for done in _unstopped("sin")]),
    ]


def _convergence(name: str, gaps: list[Any]) -> Claim:
    rates = []
    for done, gap in zip(_unstopped("sin"), gaps):
        alphas = done.times / LAGS
        used = (alphas >= _CONVERGING[0]) & (alphas <= _CONVERGING[1])
        rates.append(decay_rate(alphas[used], gap[used]))
    text = f"The sin student's {name} converges exponentially"
    return claim(text, f"rate {spread(rates)} per N steps", np.isfinite(rates))


def _growth_claim(kind: str, law: str, errors: Any) -> Claim:
    typical = growth_law(np.median(errors, axis=0), LAGS, _UNSATURATED)
    holds = [growth_law(row, LAGS, _UNSATURATED) == law for row in errors]
    return claim(f"The {kind} error grows {law}", f"the median grows {typical}", holds)


@figure("learning-4")
def predictions() -> Drawn:
    """Prediction error of the students of Fig. 3, stopped at the training error 0.008."""
    errors = {kind: np.array([lesson.prediction_errors for lesson in _stopped(kind)]) for kind in KINDS}
    ahead = np.arange(1, errors["sin"].shape[1] + 1) / LAGS
    picture, (left, right) = panels(2, size=(5.0, 4.0))
    numbers = draw_kinds(ahead, errors, prepared(left, "Steps ahead per lag", "Prediction error"))
    left.set(title="Linear growth is straight here", xlim=(0, ahead[-1]), ylim=(0, None))
    band_legend(left, loc="center right")
    draw_kinds(ahead, errors, prepared(right, "Steps ahead per lag", "Prediction error"))
    right.set(title="Exponential growth is straight here", yscale="log", xlim=(0, 6))
    right.get_legend().remove()
    last = {kind: rows[:, -1] for kind, rows in errors.items()}
    claims = [
        claim("The chaotic series cannot be predicted 25N ahead", f"error {spread(last['sin'])}", last["sin"] > 0.5),
        claim("The quasiperiodic one is predicted better", f"error {spread(last['tanh'])}", last["tanh"] < last["sin"]),
        claim("Its error there is under 5% of the range", f"error {spread(last['tanh'])} of 2", last["tanh"] < 0.1),
        _growth_claim("tanh", "linearly", errors["tanh"]),
        _growth_claim("sin", "exponentially", errors["sin"]),
    ]
    return Drawn(picture, {"steps ahead per lag": ahead} | numbers, claims)
