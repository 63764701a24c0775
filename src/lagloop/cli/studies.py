"""`lagloop sweep` and `reproduce`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lagloop as ll
from lagloop.cli.console import begin, say, show, show_prose_table, show_table
from lagloop.support.errors import InputError
lazy from lagloop.io.settings import read_sweep
lazy from lagloop.io.writing import write_csv
lazy from lagloop.plot import style
lazy from lagloop.studies.measures import DEFAULT_MEASURE, MEASURES, measure_names
lazy from lagloop.support.checks import whole_number
lazy from lagloop.sweeps.tables import cell_table


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """A Dask client, or None for the local cores."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]".') from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}.") from error
    with client:
        yield client


def sweep(
    file: Path,
    /,
    *,
    store: Path | None = None,
    plot: Path | None = None,
    output: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Measure a family of networks over a grid, store the results and draw them. Run it again to resume.

    Parameters
    ----------
    file
        A TOML file with the measure, a [network] table and a [grid] table.
    store
        The Zarr folder for the results; by default the file's name with .zarr, in the current folder.
    plot
        The picture file; by default the store's name with .png.
    output
        Also write the results to this CSV file, with a row per cell.
    workers
        The most local cores to use; by default all.
    scheduler
        The address of a Dask scheduler; by default the local cores are used.
    """
    if workers is not None and scheduler is not None:
        raise InputError("--workers limits the local cores, so it cannot go with --scheduler.")
    store = store or Path(f"{file.stem}.zarr")
    plot = plot or store.with_suffix(".png")
    begin([file, store], [output], plot)
    cores = None if workers is None else whole_number(workers, "--workers", 1)
    network, grid, options = read_sweep(file)
    with connected(scheduler) as client:
        found = ll.sweep_networks(network, grid, executor=client or cores, store=store, **options)
    if output:
        write_csv(cell_table(found), output)
    cells, failures = found["status"].size, found.attrs["failures"]
    if failures == cells:
        raise InputError(f"Every cell failed, so there is nothing to draw; mend {file} and delete {store}.")
    shown = [MEASURES[name].shown for name in measure_names(options.get("measure", DEFAULT_MEASURE))]
    figure, axes = style.panels(len(shown), size=(6.4, 4.6))
    for name, ax in zip(shown, axes):
        ll.plot.phase_diagram(found[name], ax=ax)
    style.save(figure, plot)
    counted = "1 cell" if cells == 1 else f"{cells:,} cells"
    show(f"{counted}, {failures:,} failed. The results are in {store}, and drawn in {plot}.")
    if "regime" in found and (unknown := int((found["regime"] == "unknown").sum())):
        show(
            f'The regime is "unknown" in {unknown:,} of them. A larger budget in {file} may settle that; '
            "it needs a new --store."
        )


def reproduce(*figures: str, output: Path = Path("figures"), list: bool = False) -> None:
    """Redraw the two papers' figures from live computation, and test their claims.

    Parameters
    ----------
    figures
        Names such as generation-3 or learning-4, or a group: generation or learning. By default all.
    output
        The folder for the pictures, their numbers as CSV, and the table of claims.
    list
        Only list the figures.
    """
    begin([], [])
    if list:
        return show_table(("figure", "shows"), ((name, ll.papers.caption(name)) for name in ll.papers.FIGURES), left=2)
    claims = ll.papers.reproduce(figures, output, announce=lambda name: say(f"Drawing {name}"))
    columns = ["figure", "holds", "claim", "measured"]
    show_prose_table(columns, claims[columns].itertuples(index=False))
