"""`lagloop forecast`."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

import lagloop as ll
from lagloop.cli.checking import figures_of
from lagloop.cli.console import begin, save_panels, saved_model, say, show, show_json, show_paragraph, show_table
from lagloop.cli.many import Many, forecast_table
from lagloop.cli.reading import Reading
from lagloop.support.errors import InputError
from lagloop.support.files import standard_stream
from lagloop.support.words import counted
lazy from lagloop.forecasting.model import Model, check_request
lazy from lagloop.forecasting.request import lacks_future
lazy from lagloop.forecasting.results import Forecast
lazy from lagloop.io.writing import write_csv
lazy from lagloop.plot.forecasts import forecast_panels
lazy from lagloop.series.series import Series

_MOST_ROWS, _SPREAD_ROWS = 60, 24  # of all channels: that are shown in full, and that stand for any more
_FEWEST_ROWS = 6  # of each channel
_HOW_TO_FORECAST = "end the file with a row for each step ahead that has its time and inputs, and no value"


@Parameter(name="*", group=Group("Fitting", sort_key=2))
@dataclass(frozen=True)
class Fitting:
    """How to fit.

    Attributes
    ----------
    lags
        The length of the window, or the only lags to use, as in 1,2,12.
    hidden
        The hidden layers' widths, as in 8 or 6,6; 0 for none.
    effort
        From 0.1 to 10: more takes longer, and tracks chaos further.
    periods
        Known cycles, in steps or as lengths, as in 24,168 or 1D,7D; or tide.
    holidays
        A country such as US, a region such as AU-VIC, or dates as in 2024-12-25,2025-01-01.
    bounds
        The possible values, as in 0,100 or 0, for a floor alone; or none.
    outliers
        keep takes every value as it is.
    unit
        What times that are plain numbers count, such as ms or year.
    seed
        The random seed.
    """

    lags: str = "auto"
    hidden: str = "auto"
    effort: float = 1.0
    periods: str = "auto"
    holidays: str | None = None
    bounds: Annotated[str, Parameter(allow_leading_hyphen=True)] = "auto"
    outliers: str = "auto"
    unit: str | None = None
    seed: int = 0

    def options(self) -> dict[str, Any]:
        def parsed(text: str) -> Any:
            parts = [int(part) if part.strip().lstrip("-").isdecimal() else part for part in text.split(",") if part]
            return parts if "," in text or not parts else parts[0]

        return {
            "lags": parsed(self.lags),
            "hidden": parsed(self.hidden),
            "effort": self.effort,
            "periods": _numbers(self.periods),
            "holidays": self.holidays.split(",") if self.holidays and "," in self.holidays else self.holidays,
            "bounds": _numbers(self.bounds),
            "outliers": self.outliers,
            "unit": self.unit,
            "rng": self.seed,
        }


def _numbers(text: str) -> Any:
    """One or, with commas, several; None for none. Any other word is left for the library to take or refuse."""
    if "," in text:
        return [_numbers(part.strip()) for part in text.split(",")]
    try:
        return float(text)
    except ValueError:
        return None if text in ("", "none") else text


def forecast(
    file: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    steps: int | None = None,
    level: float = 0.9,
    tolerance: float = 0.4,
    output: Path | None = None,
    report: Path | None = None,
    plot: Path | None = None,
    json: bool = False,
    save: Path | None = None,
    model: Path | None = None,
    reading: Reading = Reading(),
    fitting: Fitting = Fitting(),
    many: Many = Many(),
) -> None:
    """Forecast a series, name its motion, and say how far to trust the forecast.

    If its inputs have no future rows, the last stretch is simulated beside the measurements instead.

    Parameters
    ----------
    file
        CSV or other text, a workbook, Parquet, .npy or .mat; - for standard input.
    steps
        How many steps to forecast; by default as far as the inputs reach, or a length that suits the series.
    level
        The probability for the band and the trust horizon.
    tolerance
        The error that the trust horizon allows, in standard deviations of the series.
    output
        Write the forecast to this CSV file.
    report
        Write a self-contained HTML report.
    plot
        Draw the forecast to this picture file.
    json
        Print one JSON object instead of text.
    save
        Save the fitted model.
    model
        Use a saved model instead of fitting. Without a file, it continues its own series.
    """
    _refuse_conflicts(file, model, reading, fitting, many, has_single_outputs=bool(report or plot or save))
    begin([file, model], [output, report, save, many.diagnoses], plot)
    check_request(steps, level, tolerance)
    request: dict[str, Any] = {"steps": steps, "level": level, "tolerance": tolerance}
    if file and (many.id or many.wide):
        return forecast_table(file, reading, many, output, json, **request, **fitting.options())

    saved = saved_model(model) if model else None
    series = saved.series if saved and not file else reading.series(str(file), saved)
    if (steps or output) and (saved is None or saved.causes.needs_inputs):
        _require_future(series, steps or 1)
    fitted = saved or ll.fit(series, **fitting.options())
    if save:
        fitted.save(save)
    made = _outcome(fitted, series if saved and file else None, **request)
    _write(made, output, plot)
    if report:
        _write_report(fitted, made, report, file, {"model": model and model.name} | asdict(reading) | asdict(fitting))

    say(f"Read {(made.series if isinstance(made, ll.Validation) else made.history).span}")
    for warning in made.warnings:
        say(f"Warning: {warning}")
    if any(standard_stream(path) == 1 for path in (output, report, plot, save) if path):
        return None  # standard output holds that file, and must hold nothing else
    return show_json(_as_json(fitted, made)) if json else _show(fitted, made, is_other_data=bool(model and file))


def _refuse_conflicts(
    file: str | None, model: Path | None, reading: Reading, fitting: Fitting, many: Many, *, has_single_outputs: bool
) -> None:
    is_many = many.id or many.wide
    if not file and model is None:
        raise InputError("Give a file to forecast, or a saved model with --model.")
    if model and fitting != Fitting():
        raise InputError(
            "A saved model is not fitted again, so --lags, --hidden and the other fitting options do not apply."
        )
    if is_many and (has_single_outputs or model or reading.resample):
        raise InputError("--report, --plot, --save, --model and --resample are for one series; pick it with --column.")
    if many.wide and (many.id or reading.column):
        raise InputError("--wide forecasts every column, so --id and --column do not apply.")
    if not is_many and many != Many():
        raise InputError("--diagnoses and --scheduler are for many series; add --id or --wide.")


def _require_future(series: Series, steps: int) -> None:
    if series.inputs.names and series.future_rows < steps:
        raise InputError(
            f"The forecast needs inputs for {counted(steps, 'step')} after {series.label(len(series.values) - 1)}, but "
            f"has them for {series.future_rows:,}; {_HOW_TO_FORECAST}."
        )


def _outcome(model: Model, history: Series | None, steps: int | None, level: float, tolerance: float) -> Forecast:
    """The forecast; or if that lacks future inputs, a simulation of what was measured."""
    series = model.series if history is None else history
    if lacks_future(series, model.causes) and series.inputs.names and not steps:
        return model.validate(history, level=level)
    return model.forecast(steps, history=history, level=level, tolerance=tolerance)


def _write(made: Forecast, output: Path | None, plot: Path | None) -> None:
    if output:
        write_csv(made.to_frame(), output)
    if plot:
        save_panels(lambda figure: forecast_panels(made, figure), plot)


def _write_report(model: Model, made: Forecast, path: Path, file: str | None, options: dict[str, Any]) -> None:
    name = Path(file or "-").name  # a report is sent on, so it does not show folders
    heading = made.history.names[0].lower()
    is_unnamed = heading in ("", "value", "values", "y") or heading.startswith("column ")
    steps = None if isinstance(made, ll.Validation) else len(made.values)
    flags = _flags({"steps": steps, "level": made.level, "tolerance": made.tolerance} | options)
    command = shlex.join(["lagloop", "forecast", *[name] * bool(file), *flags])
    title = Path(name).stem.strip("-") if is_unnamed else None
    ll.write_report(model, path, forecast=made, title=title, command=command)


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value not in (None, "auto"):
            yield from [f"--{flag}={value}"] if str(value).startswith("-") else [f"--{flag}", str(value)]


def _as_json(model: Model, made: Forecast) -> dict[str, Any]:
    found = {"diagnosis": asdict(model.diagnosis), "summary": f"{model.summary} {made.summary}"}
    said = {"warnings": made.warnings, "outliers": made.outliers, "changes": made.changes}
    if isinstance(made, ll.Validation):
        return {"forecast": None, "horizon": None, "simulation": figures_of(made)} | found | said
    lists = {"times": made.times, "values": made.values, "lower": made.lower, "upper": made.upper}
    lists |= {"channels": made.history.names} if made.values.ndim > 1 else {}
    return {"forecast": lists, "horizon": made.horizon} | found | said


def _show(model: Model, made: Forecast, *, is_other_data: bool) -> None:
    show_paragraph("Of the data that the model was fitted to: " * is_other_data + model.summary, made.summary)
    if isinstance(made, ll.Validation):
        show()
        return show_paragraph(f"There is no forecast, since the inputs have no future. For one, {_HOW_TO_FORECAST}.")
    names, percent = made.history.names, f"{100 * made.level:g}%"
    is_whole = len(made.values) <= max(_MOST_ROWS // len(names), _FEWEST_ROWS)
    for at, name in enumerate(names):
        own = made.channel(at)
        rows = own.rows(None if is_whole else _spread(own.values, max(_SPREAD_ROWS // len(names), _FEWEST_ROWS)))
        show()
        show_table(("time", name if len(names) > 1 else "forecast", f"lower {percent}", f"upper {percent}"), rows)
    if not is_whole:
        show(f"\nThese are some of {len(made.values):,} steps, with the highest and lowest; --output writes them all.")
    return None


def _spread(values: Any, count: int) -> list[int]:
    """The places of about so many values at even steps, with the last, the highest and the lowest."""
    stride = -(-len(values) // count)
    return sorted({*range(0, len(values), stride), len(values) - 1, int(values.argmax()), int(values.argmin())})
