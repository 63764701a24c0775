"""Writing files so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lagloop.support.errors import InputError


def check_writable(path: str | os.PathLike[str]) -> Path:
    if Path(path).is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not Path(path).parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
    return Path(path)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete, with the old one's permissions."""
    target = check_writable(path)
    if target.exists() and not target.is_file():  # a pipe or device, such as /dev/stdout
        with target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    draft = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
