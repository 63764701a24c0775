"""A sweep's results as a table."""

from typing import Any

import numpy as np
import pandas as pd


def cell_table(dataset: Any) -> Any:
    """A pandas frame with a row per cell: its place, single results, arrays, and last its status and message.

    An array is spread over columns, such as "amplitude 1" and "amplitude 2".
    """
    axes = dataset["status"].dims
    positions = np.indices(dataset["status"].shape).reshape(len(axes), -1)
    columns = {name: dataset[name].values[position] for name, position in zip(axes, positions)}
    results = [name for name in dataset.data_vars if name not in ("status", "message")]
    for name in [*sorted(results, key=lambda name: dataset[name].ndim), "status", "message"]:
        values = dataset[name].transpose(*axes, ...).values
        for index in np.ndindex(values.shape[len(axes) :]):
            columns[" ".join([name, *(str(at + 1) for at in index)])] = values[(..., *index)].ravel()
    return pd.DataFrame(columns)
