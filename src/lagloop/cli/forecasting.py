"""`lagloop forecast`."""

import shlex
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

import lagloop as ll
from lagloop.cli.console import begin, save_channels, saved_model, say, show, show_csv, show_json, show_table
from lagloop.cli.reading import Reading
from lagloop.cli.studies import connected
from lagloop.support.errors import InputError
from lagloop.support.files import standard_stream

if TYPE_CHECKING:
    from lagloop.forecasting.results import Forecast

_SHOWN_ROWS, _FEWEST_SHOWN = 24, 6  # in all, and of each channel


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


@Parameter(name="*", group=Group("Many series", sort_key=3))
@dataclass(frozen=True)
class Many:
    """How to forecast a table of series.

    Attributes
    ----------
    id
        The column that names each row's series, in a long table.
    wide
        Forecast every column of a wide table.
    diagnoses
        Write each series' diagnosis to this CSV file.
    scheduler
        The address of a Dask scheduler; by default the local cores are used.
    """

    id: str | None = None
    wide: bool = False
    diagnoses: Path | None = None
    scheduler: str | None = None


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

    Parameters
    ----------
    file
        CSV or other text, a workbook, Parquet or .npy; - for standard input.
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
    if file is None and model is None:
        raise InputError("Give a file to forecast, or a saved model with --model.")
    begin([file, model], [output, report, save, many.diagnoses], plot)
    from lagloop.forecasting.model import check_request

    check_request(steps, level, tolerance)
    if model and fitting != Fitting():
        raise InputError(
            "A saved model is not fitted again, so --lags, --hidden and the other fitting options do not apply."
        )
    if many.id or many.wide:
        if file is None or report or plot or save or model or reading.resample:
            raise InputError(
                "--report, --plot, --save, --model and --resample are for one series; pick it with --column."
            )
        if many.wide and (many.id or reading.column):
            raise InputError("--wide forecasts every column, so --id and --column do not apply.")
        return _forecast_many(
            file, reading, many, output, json, steps=steps, level=level, tolerance=tolerance, **fitting.options()
        )
    if many != Many():
        raise InputError("--diagnoses and --scheduler are for many series; add --id or --wide.")
    saved = model and saved_model(model)
    series = None if file is None else reading.series(file, saved)
    fitted = saved or ll.fit(series, **fitting.options())
    made = fitted.forecast(steps, history=None if model is None else series, level=level, tolerance=tolerance)
    _write(fitted, made, output, plot, save)
    if report:
        name = Path(file or "-").name  # a report is sent on, so it does not show folders
        heading = made.history.names[0].lower()
        unnamed = heading in ("", "value", "values", "y") or heading.startswith("column ")
        options = {"steps": len(made.values), "level": level, "tolerance": tolerance, "model": model and model.name}
        command = ["lagloop", "forecast", *[name] * bool(file), *_flags(options | asdict(reading) | asdict(fitting))]
        ll.write_report(
            fitted,
            report,
            forecast=made,
            title=Path(name).stem.strip("-") if unnamed else None,
            command=shlex.join(command),
        )
    say(f"Read {made.history.span}")
    for warning in made.warnings:
        say(f"Warning: {warning}")
    if any(standard_stream(path) == 1 for path in (output, report, plot, save) if path):
        return None  # standard output holds that file, and must hold nothing else
    if json:
        lists = {"times": made.times, "values": made.values, "lower": made.lower, "upper": made.upper}
        lists |= {"channels": made.history.names} if made.values.ndim > 1 else {}
        said = {"warnings": made.warnings, "outliers": made.outliers, "changes": made.changes}
        return show_json({"forecast": lists, "horizon": made.horizon, "diagnosis": asdict(fitted.diagnosis)} | said)
    whose = "Of the data that the model was fitted to: " if model and file else ""
    show(textwrap.fill(f"{whose}{fitted.diagnosis.summary} {made.summary}", 100) + "\n")
    names = made.history.names
    shown = max(_SHOWN_ROWS // len(names), _FEWEST_SHOWN)
    for at, name in enumerate(names):
        rows = made.channel(at).rows()
        if len(rows) > shown + 1:
            rows = [*rows[: shown - shown // 6], ("...", "", "", ""), *rows[-(shown // 6) :]]
        heading = name if len(names) > 1 else "forecast"
        show_table(("time", heading, f"lower {100 * level:g}%", f"upper {100 * level:g}%"), rows)
        if at + 1 < len(names):
            show()


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value not in (None, "auto"):
            yield from [f"--{flag}={value}"] if str(value).startswith("-") else [f"--{flag}", str(value)]


def _write(model: Any, made: "Forecast", output: Path | None, plot: Path | None, save: Path | None) -> None:
    from lagloop.io.writing import write_csv

    if save:
        model.save(save)
    if output:
        write_csv(made.to_frame(), output)
    if plot:
        save_channels(ll.plot.forecast, made, len(made.history.names), plot)


def _forecast_many(file: str, reading: Reading, many: Many, output: Path | None, json: bool, **options: Any) -> None:
    from lagloop.io.reading import refuse_doubtful_code, split_names, time_column
    from lagloop.io.writing import csv_text, write_csv
    from lagloop.series.frames import is_called

    table = ll.read_table(
        file,
        column=reading.column and [reading.column, reading.inputs or ""],
        id=many.id,
        **{name: value for name, value in asdict(reading).items() if name not in ("resample", "inputs", "column")},
    )
    columns, inputs = (split_names(table, given) for given in (reading.column, reading.inputs))
    for name in table.columns:
        is_named, is_other = (any(is_called(name, one) for one in names) for names in (columns, [many.id, *inputs]))
        is_value = is_named if columns else not is_other
        if is_value and reading.missing is None:
            refuse_doubtful_code(table[name])
    with connected(many.scheduler) as executor:
        found = ll.forecast_many(
            table,
            id=many.id,
            column=columns or None,
            time=time_column(table, reading.time),
            inputs=inputs or None,
            executor=executor,
            **options,
        )
    if output:
        write_csv(found.forecasts, output)
    if many.diagnoses:
        write_csv(found.diagnoses, many.diagnoses)
    if json:
        return show_json({name: frame.to_dict("records") for name, frame in vars(found).items()})
    for name, message in found.diagnoses.query("status == 'failed'")[["series", "message"]].to_numpy():
        say(f"{name}: {message}")
    if not output:
        return show_csv(csv_text(found.forecasts))
    if standard_stream(output) == 1:
        return None
    diagnoses = found.diagnoses.drop(columns="message")
    show_table(diagnoses.columns, diagnoses.to_numpy(), left=3)
