"""`lagloop check`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from lagloop.cli.console import begin, save_panels, saved_model, say, show_json, show_paragraph
from lagloop.cli.reading import Reading
from lagloop.support.errors import InputError
lazy from lagloop.forecasting.model import Model
lazy from lagloop.forecasting.results import Validation
lazy from lagloop.plot.forecasts import check_panels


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

    A model with inputs is also run on those alone, to give the error of a free simulation.

    Parameters
    ----------
    file
        CSV or other text, a workbook, Parquet, .npy or .mat; - for standard input.
    model
        A model saved by lagloop forecast --save.
    plot
        Draw the series, with its surprises, any change and any simulation, to this picture file.
    json
        Print one JSON object instead of text.
    """
    begin([file, model], [], plot)
    saved = saved_model(model)
    series = reading.series(file, saved)
    seen = saved.check(series)
    say(f"Read {seen.series.span}")
    simulated = _simulated(saved, series)
    if plot:
        save_panels(lambda figure: check_panels(seen, figure, simulated), plot)
    if json:
        time = None if seen.change is None else seen.series.label(seen.change)
        found = {"change": seen.change, "change_time": time, "outliers": seen.outliers, "scores": seen.scores}
        show_json(found | {"summary": seen.summary, "simulation": simulated and figures_of(simulated)})
    else:
        show_paragraph(seen.summary, *([simulated.summary] if simulated else []))
    return int(seen.change is not None)


def _simulated(model: Model, series: Any) -> Validation | None:
    if not model.causes.needs_inputs:
        return None
    try:
        simulated = model.validate(series)
    except InputError as error:  # the check itself needs fewer values, and still stands
        say(f"Warning: {error}")
        return None
    for warning in simulated.warnings:
        say(f"Warning: in the simulation: {warning}")
    return simulated


def figures_of(simulated: Validation) -> dict[str, Any]:
    """For JSON."""
    return {"steps": len(simulated.values), "error": simulated.error, "coverage": simulated.coverage}
