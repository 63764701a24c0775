"""Fig. 1 of Freking, Kinzel and Kanter (2002): learning from a bit generator."""

from typing import Any

import numpy as np

import lagloop as ll
from lagloop.papers.figures import STUDENT_SEEDS, Claim, Drawn, claim, figure, seeds, table_of
from lagloop.papers.learning import START_LENGTH
from lagloop.plot.style import FAINT, color, panels, prepared
from lagloop.studies.lessons import learn_cycle
from lagloop.studies.students import Start

# The paper gives no start, but its rule as printed would never move a student from zero.
_STARTS = {"a random student of length 1": Start(length=START_LENGTH), "zero weights": Start()}
_MOST_EXAMPLES = 500_000  # a few long cycles need many more, and would take most of the time
_STANDARD_ERRORS = 3  # an intercept within so many of zero cannot be told from it


def _lesson(start: str, lags: int, seed: int) -> dict[str, Any]:
    teacher = ll.random_network(lags, activation="sign", zero_sum=True, rng=seed)
    found = ll.cycle(teacher, budget=2_000 * lags, rng=seed)
    if found.period is None:
        return {"overlap": None, "period": None, "perfect": None}
    student = _STARTS[start].student_of(teacher, STUDENT_SEEDS + seed)
    done = learn_cycle(teacher, student, found, passes=1 + _MOST_EXAMPLES // found.period)
    return {
        "overlap": ll.overlap(teacher, done.network),
        "period": found.period,
        "perfect": done.status == "reached target",
    }


def _extrapolate(overlaps: Any, start: str, cycles: str, shade: str, ax: Any) -> Claim:
    """Draw the paper's test, a line through the mean overlaps against 1/sqrt(N), and see whether it meets zero."""
    x, means = overlaps["lags"].values ** -0.5, overlaps.mean("seed").values
    errors = (overlaps.std("seed", ddof=1) / np.sqrt(overlaps.count("seed"))).values
    line, covariance = np.polyfit(x, means, 1, w=1 / errors, cov="unscaled")
    intercept, doubt = line[1], np.sqrt(covariance[1, 1])
    ax.errorbar(x, means, errors, fmt="o", color=shade, markersize=4, capsize=2, label=cycles[0].upper() + cycles[1:])
    ends = np.array([0, x.max()])
    ax.plot(ends, np.polyval(line, ends), "--", color=shade, linewidth=1)
    beyond = "A " if _STARTS[start].length else "Beyond the paper: a "
    return claim(
        f"{beyond}line in 1/sqrt(N) leads to R = 0: {cycles}, from {start}",
        f"mean R {means[0]:.2f} to {means[-1]:.2f}; intercept {intercept:.3f}, standard error {doubt:.3f}",
        abs(intercept) < _STANDARD_ERRORS * doubt,
    )


@figure("learning-1")
def bit_generators() -> Drawn:
    """Overlap of a sign perceptron with its teacher, after training on its cycle: means with standard errors."""
    found = ll.sweep(_lesson, {"start": list(_STARTS), "lags": [16, 32, 64, 128, 256], "seed": seeds(100)})
    picture, axes = panels(2, size=(4.8, 4.0))
    claims = []
    for start, ax in zip(_STARTS, axes):
        prepared(ax, "1 / \u221aN", "Overlap R").set(title=f"From {start}", xlim=(0, 0.26), ylim=(-0.03, 0.55))
        ax.axhline(0, color=FAINT, linewidth=0.6)
        lessons = found.sel(start=start)
        short = lessons["overlap"].where(lessons["period"] <= 2 * lessons["lags"])
        claims.append(_extrapolate(lessons["overlap"], start, "all cycles", color(0), ax))
        claims.append(_extrapolate(short, start, "cycles of at most 2N steps", color(1), ax))
    axes[0].plot([], [], "--", color=FAINT, linewidth=1, label="Linear fit")
    axes[0].legend(frameon=False, loc="upper left")
    return Drawn(picture, table_of(found), claims)
