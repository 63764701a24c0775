"""`lagloop generate`, `analyze` and `learn`."""

import sys
from pathlib import Path
from typing import Any

import lagloop as ll
from lagloop.cli.console import begin, brief, show, show_json, show_table
from lagloop.support.errors import InputError


def generate(
    network: Path,
    /,
    *,
    steps: int = 1_000,
    transient: int = 0,
    noise: float = 0.0,
    fields: bool = False,
    seed: int = 0,
    output: Path | None = None,
    plot: Path | None = None,
) -> None:
    """Run a network on its own output, and print the series as CSV.

    Parameters
    ----------
    network
        A TOML description, or a saved network.
    steps
        How many values to print.
    transient
        How many to discard first.
    noise
        The standard deviation of noise that is fed back.
    fields
        Add a column for each first-layer unit's field.
    seed
        The seed for the start and the noise.
    output
        Write the CSV here instead.
    plot
        Draw the series and its return map to this picture file.
    """
    begin([network], [output], plot)
    import pandas as pd

    from lagloop.io.writing import csv_text, write_csv

    run = ll.generate(
        ll.read_network(network),
        steps,
        transient=transient,
        noise=noise,
        fields=fields,
        rng=seed,
        progress=sys.stderr.isatty() and steps + transient > 10**7,
    )
    channels = {f"channel {at + 1}": column for at, column in enumerate(run.series.T)} if run.series.ndim > 1 else {}
    table = pd.DataFrame(
        (channels or {"value": run.series})
        | ({} if run.fields is None else {f"field {unit + 1}": column for unit, column in enumerate(run.fields.T)})
    )
    if plot:
        from lagloop.plot import style

        figure, axes = style.panels(2)
        ll.plot.series(table.iloc[-300:, 0], ax=axes[0])
        ll.plot.return_map(table.iloc[:, 0], ax=axes[1])
        style.save(figure, plot)
    if output:
        write_csv(table, output)
    else:
        sys.stdout.write(csv_text(table))


def analyze(network: Path, /, *, count: int = 5, seed: int = 0, json: bool = False, plot: Path | None = None) -> None:
    """Find a network's attractor and exponents, beside its onset and stationary states from theory.

    Parameters
    ----------
    network
        A TOML description, or a saved network.
    count
        How many Lyapunov exponents.
    seed
        The seed for the start.
    json
        Print one JSON object instead of text.
    plot
        Draw the network, return map, spectrum and exponents to this picture file.
    """
    begin([network], [], plot)
    net = ll.read_network(network)
    found = ll.attractor(net, rng=seed)
    results: dict[str, Any] = {"network": repr(net)} | {
        name: getattr(found, name) for name in ("regime", "dimension", "period", "frequencies", "amplitudes")
    }
    if found.window is not None:
        exponents = ll.lyapunov(net, count=count, start=found.window)
        # For regular motion the dimension is exact, and a barely negative exponent would make this estimate differ.
        irregular = found.regime in ("chaotic", "unknown")
        results |= {
            "unit_dimensions": [unit.dimension for unit in found.units],
            "exponents": exponents.exponents,
            "kaplan_yorke": exponents.kaplan_yorke if irregular else None,
        }
    # The critical value of equal gains says nothing about a network whose gains differ.
    vary, states = "all" if len(set(net.gains)) == 1 else "first", []
    try:
        onset = ll.theory.onset(net, vary=vary)
        results |= {"critical_gain": onset.gain, "vary": vary, "onset_frequency": onset.frequency}
        states = ll.theory.solve(net)
    except InputError as error:
        results["theory"] = str(error)
    rows = [
        {
            "stable": state.stable,
            "status": state.status,
            "frequencies": state.frequencies,
            "amplitudes": state.unit_amplitudes,
        }
        for state in states
    ]
    if json:
        show_json(results | {"states": rows})
    else:
        _show_analysis(results, rows)
    if plot:
        if found.window is None:
            raise InputError(f"{plot} was not drawn: the regime is {found.regime}, so there is no attractor to show.")
        _draw_analysis(net, ll.generate(net, max(200 * net.lags, 20_000), start=found.window).series, exponents, plot)


def _show_analysis(results: dict[str, Any], states: list[dict[str, Any]]) -> None:
    lines = {name: brief(value) for name, value in results.items() if value is not None}
    if lines.pop("vary", "all") == "first":
        lines["critical_gain"] += " for the first layer, with the other gains as they are"
    for name, text in lines.items():
        show(f"{name.replace('_', ' '):<17}{text}")
    if states:
        show(f"\nStable states from theory, of {len(states)} found")
        show_table(
            ("status", "frequencies", "amplitudes"),
            ([row["status"], row["frequencies"], row["amplitudes"].round(9)] for row in states if row["stable"]),
            left=3,
        )


def _draw_analysis(network: Any, series: Any, exponents: Any, path: Path) -> None:
    from lagloop.plot import style

    series = series.reshape(len(series), -1)[:, 0]
    figure, axes = style.panels(2, 2)
    ll.plot.architecture(network, ax=axes[0])
    ll.plot.return_map(series, ax=axes[1])
    ll.plot.spectrum(series, ax=axes[2])
    ll.plot.lyapunov_spectrum(exponents, ax=axes[3])
    style.save(figure, path)


def learn(
    network: Path,
    /,
    *,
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
    begin([network], [save], plot)
    teacher = ll.read_network(network)
    given: dict[str, Any] = {name: value for name, value in (("rate", rate), ("target", target)) if value is not None}
    (lesson,) = ll.teach([teacher], rule=rule, steps=steps, noise=noise, rng=seed, **given)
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
        from lagloop.plot import style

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
