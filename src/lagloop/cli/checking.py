"""`lagloop check`."""

import textwrap
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import lagloop as ll
from lagloop.cli.console import begin, save_channels, saved_model, say, show, show_json
from lagloop.cli.reading import Reading


def check(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    model: Path,
    plot: Path | None = None,
    json: bool = False,
    reading: Reading = Reading(),
) -> int:
    """Tell whether a series still follows a saved model. The exit status is 1 if it has changed.

    Parameters
    ----------
    file
        CSV or other text, a workbook, Parquet or .npy; - for standard input.
    model
        A model saved by lagloop forecast --save.
    plot
        Draw the series, with its surprises and any change, to this picture file.
    json
        Print one JSON object instead of text.
    """
    begin([file, model], [], plot)
    saved = saved_model(model)
    seen = saved.check(reading.series(file, saved))
    if plot:
        save_channels(ll.plot.check, seen, len(seen.series.names), plot)
    say(f"Read {seen.series.span}")
    if json:
        time = None if seen.change is None else seen.series.label(seen.change)
        found = {"change": seen.change, "change_time": time, "outliers": seen.outliers, "scores": seen.scores}
        show_json(found | {"summary": seen.summary})
    else:
        show(textwrap.fill(seen.summary, 100))
    return int(seen.change is not None)
