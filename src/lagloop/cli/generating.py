"""`lagloop generate`."""

import sys
from pathlib import Path

lazy import pandas as pd

import lagloop as ll
from lagloop.cli.console import begin
lazy from lagloop.io.writing import csv_text, write_csv
lazy from lagloop.plot import style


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
        figure, axes = style.panels(2)
        ll.plot.series(table.iloc[-300:, 0], ax=axes[0])
        ll.plot.return_map(table.iloc[:, 0], ax=axes[1])
        style.save(figure, plot)
    if output:
        write_csv(table, output)
    else:
        sys.stdout.write(csv_text(table))
