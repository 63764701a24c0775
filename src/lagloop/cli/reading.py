"""The options that say how to read a series from a file."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter
lazy import numpy as np

from lagloop.cli.console import say
lazy from lagloop.io.reading import read_recording


@Parameter(name="*", group=Group("Reading the file", sort_key=1))
@dataclass(frozen=True)
class Reading:
    """How to read the file.

    Attributes
    ----------
    column
        The column of the values, or several channels as in X,Y.
    inputs
        The columns of known causes in the same file, as in A,B. Last rows with inputs but no value are the future.
        Names that a saved model does not know stand for its own, in order.
    time
        The column of the times; or those of the year, month, day and so on, as in 1,2,3.
    resample
        Average irregular values over steps of this size, such as 1h, 1D or MS. Each mean is dated by its step's start.
    delimiter
        The character between columns, or "tab" or "space".
    decimal
        The decimal mark, "." or ",".
    missing
        A number, text or flag that marks a missing value. Unmistakable codes such as -999 need not be named.
    day_first
        Whether 01/02/2024 is in February.
    timezone
        The zone of the times, such as Europe/Berlin; by default that of a saved model.
    sheet
        The sheet of a workbook.
    encoding
        That of text which is not UTF-8, UTF-16 or Western European, such as shift_jis.
    """

    column: str | None = None
    inputs: str | None = None
    time: str | None = None
    resample: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    missing: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    day_first: Annotated[bool | None, Parameter(negative="--no-day-first")] = None
    timezone: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def series(self, file: str, model: Any = None) -> Any:
        """With a saved `model`, its columns and time zone need not be named."""
        series, _, count = read_recording(file, like=model and model.series, **asdict(self))
        if self.resample:
            say(f"Averaged {count:,} values into {np.isfinite(series.values).sum():,}, over steps of {self.resample}.")
        if model is None:
            return series
        inputs = series.inputs.standing_for(model.series.inputs)
        for given, known in zip(series.inputs.names, inputs.names):
            if given != known:
                say(f"Took {given!r} for the model's input {known!r}.")
        return series._replace(inputs=inputs)
