"""Writing files so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lagloop.support.errors import InputError

_STANDARD_STREAMS = (1, 2)
_DESCRIPTORS = ("/dev/fd/", "/proc/self/fd/", "/dev/stdout", "/dev/stderr")


def standard_stream(path: str | os.PathLike[str]) -> int | None:
    """The descriptor of standard output or error, if the path is what that writes to."""
    for descriptor in _STANDARD_STREAMS:
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return descriptor
    return None


def _is_stream(path: Path) -> bool:
    """A file that was opened for us, as by >>, is one too."""
    is_device = path.exists() and not path.is_file()
    return is_device or path.absolute().as_posix().startswith(_DESCRIPTORS) or standard_stream(path) is not None


def check_writable(path: str | os.PathLike[str]) -> Path:
    target = Path(path)
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if _is_stream(target):
        return target
    folder = target.resolve().parent
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    for place, name in ((target, "it"), (folder, "its folder")):
        # The superuser may write anywhere, but a mark of read-only still says not to.
        if place.exists() and not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
            raise InputError(f"Cannot write {path}: {name} is read-only.")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is complete, with the old one's permissions. Streams are added to."""
    target = check_writable(path)
    if _is_stream(target):
        descriptor = standard_stream(target)
        with target.open("ab") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as file:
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
