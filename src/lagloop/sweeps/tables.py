"""A sweep's results as a table."""

from typing import Any

import numpy as np
import pandas as pd


def cell_table(dataset: Any) -> Any:
    """A pandas frame with a row per cell. An array is spread over columns, such as "amplitude 1" and "amplitude 2"."""
    axes = dataset["status"].dims
    positions = np.indices(dataset["status"].shape).reshape(len(axes), -1)
    columns = {name: dataset[name].values[position] for name, position in zip(axes, positions)}
    for name, result in dataset.data_vars.items():
        values = result.transpose(*axes, ...).values
        for index in np.ndindex(values.shape[len(axes) :]):
            columns[" ".join([name, *(str(at + 1) for at in index)])] = values[(..., *index)].ravel()
    return pd.DataFrame(columns)
