"""`lagloop forecast` for a table of many series."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cyclopts import Group, Parameter

import lagloop as ll
from lagloop.cli.console import say, show_csv, show_json, show_table
from lagloop.cli.reading import Reading
from lagloop.cli.studies import connected
from lagloop.support.files import standard_stream
lazy from lagloop.io.reading import refuse_doubtful_code, split_names, time_column
lazy from lagloop.io.writing import csv_text, write_csv
lazy from lagloop.series.frames import names_among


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


def forecast_table(file: str, reading: Reading, many: Many, output: Path | None, json: bool, **options: Any) -> None:
    """Write or show the forecast of each series. The `options` are those of `forecast_many`."""
    table, columns, inputs = _read(file, reading, many)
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


def _read(file: str, reading: Reading, many: Many) -> tuple[Any, list[Any], list[Any]]:
    """The table, and the names of any columns of values and of inputs."""
    table = ll.read_table(
        file,
        column=reading.column and [reading.column, reading.inputs or ""],
        id=many.id,
        **{name: value for name, value in asdict(reading).items() if name not in ("resample", "inputs", "column")},
    )
    columns, inputs = (split_names(table, given) for given in (reading.column, reading.inputs))
    for name in table.columns:
        is_value = names_among(columns, [name]) if columns else not names_among([many.id, *inputs], [name])
        if is_value and reading.missing is None:
            refuse_doubtful_code(table[name])
    return table, columns, inputs
