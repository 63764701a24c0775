"""From columns of text to a frame of numbers, dates and labels."""

import re
from typing import Any

import numpy as np
import pandas as pd

from lagloop.io.cells import Format
from lagloop.io.dates import is_compact_date, local_offsets, parse_dates
from lagloop.io.numbers import parse_numbers
from lagloop.io.tables import Table
from lagloop.series.frames import names_among
from lagloop.support.errors import InputError

_SAMPLE = 200


def typed_frame(table: Table, form: Format, wanted: list[Any], as_text: list[Any]) -> Any:
    """If only some columns are `wanted`, faults in others do not count."""
    usual, frame = _usual_decimal(table), {}
    for name, (kind, cells) in table.columns.items():
        if names_among(as_text, [name]):
            frame[name] = cells
        elif cells.dtype.kind == "f":
            frame[name] = _whole_if_so(cells)
        elif kind == "date" or (kind == "number" and len(table.columns) > 1 and all(map(is_compact_date, cells))):
            frame[name] = parse_dates(cells, table.lines, name, form.day_first)
            if frame[name].dtype.kind == "M" and frame[name].dt.tz and len(offsets := local_offsets(cells)) == 1:
                frame[name] = frame[name].dt.tz_convert(re.sub(r"(\d\d):?(\d\d)", r"\1:\2", offsets.pop()))
        elif kind == "number":
            try:
                frame[name] = _whole_if_so(parse_numbers(cells, table.lines, name, form.decimal, usual, form.missing))
            except InputError:
                if not wanted or names_among(wanted, [name]) or name == next(iter(table.columns)):
                    raise
        else:
            frame[name] = [cell.strip() for cell in cells]
    typed = pd.DataFrame(frame)
    typed.attrs = {"settings": table.settings, "blank": table.blank}
    return typed


def _usual_decimal(table: Table) -> str | None:
    """The mark that settles a column which reads both ways."""
    texts = [column.cells[:_SAMPLE] for column in table.columns.values() if column.kind == "number"]
    cells = [cell for column in texts if column.dtype.kind != "f" for cell in column]
    marks = {mark for cell in cells for mark in re.findall(r"([.,])(?:\d\d?|\d{4,})\s*$", cell)}
    return marks.pop() if len(marks) == 1 else table.decimal or (None if any("," in cell for cell in cells) else ".")


def _whole_if_so(values: np.ndarray) -> np.ndarray:
    return values.astype(int) if (values == np.rint(values)).all() and abs(values).max() < 2**53 else values
