"""Saving and loading fitted models."""

import os
from dataclasses import asdict, fields
from typing import Any

from lagloop.dynamics.kalman import Noise
from lagloop.forecasting.diagnosis import Diagnosis
from lagloop.forecasting.members import Member
from lagloop.forecasting.model import Model
from lagloop.forecasting.uncertainty import Calibration
from lagloop.network.archive import network_record, read_archive, write_archive
from lagloop.network.network import Network
from lagloop.series.calendars import Calendar
from lagloop.series.series import Series


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    content = _fields(model) | {
        "members": [_fields(member) | {"network": network_record(member.network)} for member in model.members],
        "calibration": _fields(model.calibration),
        "series": model.series._asdict() | {"calendar": asdict(model.series.calendar)},
        "diagnosis": _fields(model.diagnosis),
    }
    write_archive(path, "model", content)


def _member(network: dict[str, Any], noise: list[float], bounds: list[float] | None, **rest: Any) -> Member:
    return Member(
        network=Network(**network),
        noise=Noise(*noise),
        bounds=None if bounds is None else (bounds[0], bounds[1]),
        **rest,
    )


def _model(
    members: list[dict[str, Any]],
    calibration: dict[str, Any],
    series: dict[str, Any],
    diagnosis: dict[str, Any],
    **rest: Any,
) -> Model:
    return Model(
        members=tuple(_member(**member) for member in members),
        calibration=Calibration(**calibration),
        series=Series(**series)._replace(calendar=Calendar(**series["calendar"])),
        diagnosis=Diagnosis(**diagnosis),
        **rest,
    )


def load(path: str | os.PathLike[str]) -> Any:
    """The `Model` or `Network` that was saved to a file. No code in the file is ever run."""
    return read_archive(path, {"model": _model, "network": Network})
