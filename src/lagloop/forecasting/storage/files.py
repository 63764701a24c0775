"""Writing a model to a file, and reading a model or a network of any version."""

import os
from collections.abc import Callable
from typing import Any

from lagloop.forecasting.storage import version_1
from lagloop.forecasting.storage.schema import MODEL, NETWORK
from lagloop.support.archive import read_archive, write_archive

_READERS = {1: version_1.read_model, 2: MODEL.read}


def write_model(path: str | os.PathLike[str], model: Any) -> None:
    write_archive(path, "model", MODEL.write(model))


def read_file(path: str | os.PathLike[str], build_model: Callable[..., Any]) -> Any:
    def read_model(saved: dict[str, Any], version: int) -> Any:
        parts = _READERS[version](saved)
        if len(parts.ensemble.members) != len(parts.ensemble.weights):
            raise ValueError("each member needs a weight")
        return build_model(**vars(parts))

    return read_archive(path, {"model": read_model, "network": lambda saved, _: NETWORK.read(saved)})
