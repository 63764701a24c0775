"""Writing a model to a file, and reading a model or a network of any version."""

import os
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from lagloop.forecasting.preparation.causes import NUMBER
from lagloop.forecasting.state import Part
from lagloop.forecasting.storage import version_1
from lagloop.forecasting.storage.schema import MODEL, NETWORK
from lagloop.support.archive import read_archive, write_archive


def write_model(path: str | os.PathLike[str], model: Any) -> None:
    members = list(dict.fromkeys(member for part in model.parts for member in part.ensemble.members))
    parts = [_with_members(part, map(members.index, part.ensemble.members)) for part in model.parts]
    write_archive(path, "model", MODEL.write(SimpleNamespace(**vars(model) | {"members": members, "parts": parts})))


def read_file(path: str | os.PathLike[str], build_model: Callable[..., Any]) -> Any:
    def read_model(saved: dict[str, Any], version: int) -> Any:
        model = version_1.read_model(saved) if version == 1 else _read_current(saved)
        _check_agreement(model)
        return build_model(**vars(model))

    return read_archive(path, {"model": read_model, "network": lambda saved, _: NETWORK.read(saved)})


def _with_members(part: Part, members: Iterable[Any]) -> Part:
    return part._replace(ensemble=part.ensemble._replace(members=tuple(members)))


def _read_current(saved: dict[str, Any]) -> Any:
    model = MODEL.read(saved)
    members = vars(model).pop("members")
    model.parts = tuple(_with_members(part, (members[at] for at in part.ensemble.members)) for part in model.parts)
    return model


def _check_agreement(model: Any) -> None:
    """Kernels do not check their indices, so sizes that must agree are checked here."""
    channels, inputs = model.series.table.shape[1], int(model.causes.used.sum())
    agreements = [len(model.parts) == channels, model.causes.figures.shape == (5, len(model.causes.used))]
    agreements += [cause.kind == NUMBER for cause in model.causes.causes if cause.pace]
    for channel, part in enumerate(model.parts):
        ensemble, events = part.ensemble, part.events
        agreements += [len(events.outliers) == len(events.peaks), len(events.shifts) == len(events.jumps)]
        agreements += [np.append(events.outliers, events.shifts).max(initial=0) < len(model.series.values)]
        agreements += [np.isfinite(model.series.table[:, channel]).any(), ensemble.weights.sum() > 0]
        agreements += [part.screen.pilot.window.is_plain, part.limits.low <= part.limits.high]
        agreements += [
            ensemble.channel == channel,
            len(ensemble.members) == len(ensemble.shares) == len(ensemble.weights),
        ]
        for member in ensemble.members:
            window, read = member.network.window, len(member.summaries.sources) if member.summaries else inputs
            agreements += [channel in member.channels, max(member.channels) < channels, window.inputs in (0, read)]
            agreements += [len(member.channels) == window.channels == len(member.noise.shares) == np.size(member.scale)]
            agreements += [member.effect is None or member.effect.window[1:] == (1, read, 1)]
    model.series.calendar.times(0, 2)
    if not all(agreements):
        raise ValueError("its parts do not fit together")
