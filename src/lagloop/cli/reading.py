"""The options that say how to read a series from a file."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter


@Parameter(name="*", group=Group("Reading the file", sort_key=1))
@dataclass(frozen=True)
class Reading:
    """How to read the file.

    Attributes
    ----------
    column
        The column of the values, or several channels as in X,Y.
    inputs
        The columns of known causes, as in A,B. Last rows with inputs but no value are the future.
    time
        The column of the times.
    resample
        Average irregular values over steps of this size, such as 1h, 1D or MS. Each mean is dated by its step's start.
    delimiter
        The character between columns, or "tab" or "space".
    decimal
        The decimal mark, "." or ",".
    missing
        A number or text that marks a missing value. Unmistakable codes such as -999 need not be named.
    day_first
        Whether 01/02/2024 is in February.
    timezone
        The zone of the times, such as Europe/Berlin.
    sheet
        The sheet of a workbook.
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

    def series(self, file: str, model: Any = None) -> Any:
        """With a saved `model`, the columns that it knows need not be named."""
        from lagloop.io.reading import read_recording

        return read_recording(file, like=model and model.series, **asdict(self))[0]
