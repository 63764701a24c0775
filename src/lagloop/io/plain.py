"""Long files of plain rows, which pandas can split far faster than we can."""

import io
from typing import Any

import numpy as np
import pandas as pd

from lagloop.io.cells import Format, split_text
from lagloop.io.tables import Table, find_layout, table_of
from lagloop.support.errors import InputError

_LONG = 200_000  # characters
_END = 20_000  # characters at each end, from which the layout is found
# pandas 3.0, which sktime needs, misses the last digit of long numbers unless asked. Later ones deprecate asking.
_EXACTLY = "round_trip" if pd.__version__.startswith("3.0.") else None


def plain_table(text: str, form: Format, as_text: list[Any]) -> Table | None:
    """Or None if any row needs more care, and so the general way."""
    text = text.rstrip("\n")
    if len(text) < _LONG or form.decimal == "," or form.missing is not None:
        return None
    head, tail = text[: text.rfind("\n", 0, _END)], text[text.find("\n", len(text) - _END) :]
    try:
        cells = split_text(head + tail, form)
        layout = find_layout(cells)
    except InputError:
        return None
    lines = cells.lines[layout.body]
    is_whole = lines[-1] == (head + tail).count("\n") + 1 and (np.diff(lines) == 1).all()
    has_commas = cells.delimiter != "," and "," in tail
    if not is_whole or has_commas or cells.delimiter == " " or (cells.widths[layout.body] != len(layout.kinds)).any():
        return None
    sample = [cells.column(at, layout.body).tolist() for at in range(len(layout.kinds))]
    numbers = layout.plain_numbers(sample, as_text)
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=cells.delimiter.replace("\0", ","),
            header=None,
            skiprows=lines[0] - 1,
            skip_blank_lines=False,
            skipinitialspace=True,
            dtype={at: float if at in numbers else object for at in range(len(sample))},
            float_precision=_EXACTLY,
            keep_default_na=False,
            na_values=dict.fromkeys(numbers, ("", "NA", "NaN", "nan")),
        )
    except ValueError:
        return None
    columns = [column.to_numpy() for _, column in frame.items()]
    texts = [column for at, column in enumerate(columns) if at not in numbers]
    is_regular = len(columns) == len(sample) and len(frame) == text.count("\n") + 2 - lines[0]
    # Blank lines and comments show as a row without its first text, or as no row at all.
    if (
        not is_regular
        or "\n\n" in text[len(head) :]
        or "\n#" in text[len(head) :]
        or any(pd.isna(one).any() for one in texts)
    ):
        return None
    if any(np.isinf(columns[at]).any() for at in numbers):
        return None
    return table_of(columns, layout, lines[0] + np.arange(len(frame)), cells)
