"""The file format for networks and models: a zip of one JSON document and its arrays. See docs/formats.md."""

import io
import json
import os
import zipfile
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lagloop.support.errors import InputError
from lagloop.support.files import replacing

FORMAT_VERSION = 2
_DOCUMENT = "lagloop.json"
_LARGEST = 2**31  # bytes, unpacked


def write_archive(path: str | os.PathLike[str], kind: str, content: dict[str, Any]) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:

        def set_aside(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name = f"{len(archive.filelist)}.npy"
            with archive.open(zipfile.ZipInfo(name), "w") as member:
                np.save(member, value, allow_pickle=False)
            return {"array": name}

        document = json.dumps(
            {"format_version": FORMAT_VERSION, "kind": kind, "content": content}, default=set_aside, indent=1
        )
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)


def read_archive(path: str | os.PathLike[str], builders: Mapping[str, Callable[[dict[str, Any], int], Any]]) -> Any:
    """What the builder for the file's kind makes of its content and format version."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.filelist) > _LARGEST:
                raise ValueError("it unpacks to over 2 GB")

            def take_back(entry: dict[str, Any]) -> Any:
                # Reading the whole member first verifies its checksum.
                return (
                    np.load(io.BytesIO(archive.read(entry["array"])), allow_pickle=False)
                    if entry.keys() == {"array"}
                    else entry
                )

            text = archive.read(_DOCUMENT)
            if (version := json.loads(text)["format_version"]) <= FORMAT_VERSION:
                document = json.loads(text, object_hook=take_back)
                return builders[document["kind"]](document["content"], version)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # damage can surface as almost any error
        raise InputError(f"{path} is damaged, or is not a lagloop model or network.") from error
    raise InputError(f"{path} has format version {version}, from a newer lagloop; upgrade to read it.")
