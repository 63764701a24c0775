"""`lagloop learn`."""

from pathlib import Path
from typing import Any

import lagloop as ll
from lagloop.cli.console import begin, show, show_json, show_table
lazy from lagloop.plot import style


def learn(
    network: Path,
    /,
    *,
    student: Path | None = None,
    start_length: float | None = None,
    start_overlap: float | None = None,
    rule: str | None = None,
    steps: int | None = None,
    rate: float | None = None,
    target: float | None = None,
    noise: float = 0.0,
    seed: int = 0,
    json: bool = False,
    plot: Path | None = None,
    save: Path | None = None,
) -> None:
    """Train a student on a teacher's series, and show what it learned and how well it predicts.

    Parameters
    ----------
    network
        The teacher: a TOML description, or a saved network.
    student
        The network to start from, in either form; by default a small random one of the teacher's shape.
    start_length
        Start from a random student of this length Q.
    start_overlap
        Start from a random perceptron with this overlap R. Freking et al. use -0.16.
    rule
        gradient, perceptron or batch; by default the online rule that suits the teacher.
    steps
        The most examples to show the student.
    rate
        The learning rate.
    target
        The training error at which to stop.
    noise
        The standard deviation of noise that is fed back into the teacher.
    seed
        The seed for the start and the student.
    json
        Print one JSON object instead of text.
    plot
        Draw the learning curves and the prediction error to this picture file.
    save
        Save the trained student.
    """
    begin([network, student], [save], plot)
    teacher = ll.read_network(network)
    given: dict[str, Any] = {name: value for name, value in (("rate", rate), ("target", target)) if value is not None}
    (lesson,) = ll.teach(
        [teacher],
        student=None if student is None else ll.read_network(student),
        start_length=start_length,
        start_overlap=start_overlap,
        rule=rule,
        steps=steps,
        noise=noise,
        rng=seed,
        **given,
    )
    done, errors = lesson.training, lesson.prediction_errors
    curves: dict[str, Any] = {
        "examples": done.times,
        "error": done.errors,
        "overlap": done.overlaps,
        "length": done.lengths,
    }
    if save:
        done.network.save(save)
    if plot:
        figure, axes = style.panels(2)
        ll.plot.learning(done, ax=axes[0])
        ll.plot.series(errors, ax=axes[1]).set(xlabel="Steps ahead", ylabel="Prediction error")
        style.save(figure, plot)
    if json:
        return show_json({"status": done.status, "curves": curves, "prediction_errors": errors})
    rows = list(zip(*curves.values()))
    show_table(("examples", "error", "overlap R", "length Q"), [*rows[: -1 : len(rows) // 12 + 1], rows[-1]], left=0)
    show(f"\n{done.status.capitalize()}. The teacher's length is {ll.length(teacher):.3g}.")
    show(
        "Prediction error: "
        + ", ".join(f"{errors[ahead - 1]:.3g} at step {ahead}" for ahead in (1, 2 * teacher.lags, len(errors)))
        + "."
    )
