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
_MOST_EXPANSION = 50  # our own files are not compressed, but someone may have zipped one again


def write_archive(path: str | os.PathLike[str], kind: str, content: dict[str, Any]) -> None:
    packed = io.BytesIO()  # a zip file goes back over what it has written, which a stream cannot
    with zipfile.ZipFile(packed, "w") as archive:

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
    with replacing(path) as file:
        file.write(packed.getbuffer())


def read_archive(path: str | os.PathLike[str], builders: Mapping[str, Callable[[dict[str, Any], int], Any]]) -> Any:
    """What the builder for the file's kind makes of its content and format version."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.filelist) > _MOST_EXPANSION * os.path.getsize(path):
                raise ValueError("it unpacks to far more than its size")
            unread = set(archive.namelist())

            def take_back(entry: dict[str, Any]) -> Any:
                if entry.keys() != {"array"}:
                    return entry
                unread.remove(entry["array"])  # each is named once, so a small file stays small
                # Reading the whole member first verifies its checksum.
                return np.load(io.BytesIO(archive.read(entry["array"])), allow_pickle=False)

            text = archive.read(_DOCUMENT)
            if (version := json.loads(text)["format_version"]) <= FORMAT_VERSION:
                document = json.loads(text, object_hook=take_back)
                return builders[document["kind"]](document["content"], version)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # damage can surface as almost any error
        raise InputError(f"{path} is damaged, or is not a lagloop model or network.") from error
    raise InputError(f"{path} has format version {version}, from a newer lagloop; upgrade to read it.")
