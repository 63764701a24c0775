"""What the commands share: printing, and care with files."""

import contextlib
import functools
import json
import math
import os
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

lazy from matplotlib.figure import Figure
lazy from rich.console import Console
lazy from rich.table import Column, Table

from lagloop.support.errors import InputError
from lagloop.support.files import check_writable
lazy from lagloop.forecasting.model import Model, load
lazy from lagloop.kernels.compiler import on_first_compile
lazy from lagloop.plot.style import picture_format, save


def _printable(text: str, stream: Any) -> str:
    """Users' text must not be able to steer the terminal, or fail on one with a narrow encoding."""
    shown = "".join(
        one if one.isprintable() or one == "\n" or unicodedata.category(one) == "Zs" else "?" for one in text
    )
    return shown.encode(stream.encoding or "utf-8", "replace").decode(stream.encoding or "utf-8")


def show(text: str = "") -> None:
    print(_printable(text, sys.stdout))


def show_paragraph(*sentences: str) -> None:
    show(textwrap.fill(" ".join(sentences), 100, break_on_hyphens=False))


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # the work goes on if nobody listens
        print(_printable(text, sys.stderr), file=sys.stderr)


def show_csv(text: str) -> None:
    """Exactly, in UTF-8, unless a terminal is to show it."""
    if sys.stdout.isatty():
        return show(text.rstrip("\n"))
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]], *, left: int = 1) -> None:
    """The first `left` columns are aligned left, and the rest right."""
    lines = [list(header), *(list(map(brief, row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        show(
            "  ".join(
                cell.ljust(width) if at < left else cell.rjust(width)
                for at, (cell, width) in enumerate(zip(line, widths))
            ).rstrip()
        )


def show_prose_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A table whose long cells are wrapped to fit the terminal."""
    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(width=shutil.get_terminal_size((140, 24)).columns, color_system=None, markup=False, emoji=False)
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        show(line.rstrip())


def brief(value: Any) -> str:
    value = plain(value)
    if isinstance(value, list):
        return ", ".join(map(brief, value)) or "-"
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def plain(value: Any) -> Any:
    """The value in JSON's types, with null for NaN and infinity."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def show_json(value: Any) -> None:
    print(json.dumps(plain(value)))


def saved_model(path: Path) -> Any:
    if not isinstance(saved := load(path), Model):
        raise InputError(f"{path} holds a network, not a fitted model; run it with lagloop generate.")
    return saved


def save_panels(draw: Callable[[Any], Any], path: Path) -> None:
    """Have a forecast or a check drawn on a figure, and write that to a picture file."""
    draw(figure := Figure((9.0, 4.0)))
    save(figure, path)


def begin(inputs: Iterable[str | Path | None], outputs: Iterable[Path | None], picture: Path | None = None) -> None:
    """Refuse outputs that cannot be written or would overwrite an input, before any work is done."""
    taken = [Path(path) for path in inputs if path is not None]
    for output in filter(None, [*outputs, picture]):
        check_writable(output)
        if output.exists() and not output.is_file():  # a device or a pipe holds nothing to overwrite
            continue
        redirected = Path("-") in taken and output.is_file() and os.path.samestat(os.fstat(0), output.stat())
        if redirected or any(
            output.resolve() == path.resolve() or (output.exists() and path.exists() and output.samefile(path))
            for path in taken
        ):
            raise InputError(f"Writing {output} would overwrite an input or another output; choose another name.")
        taken.append(output)
    if picture:
        picture_format(picture)
    _announce_compiling()


@functools.cache  # a listener stays registered for the life of the process
def _announce_compiling() -> None:
    on_first_compile(lambda: say("Compiling for this machine; later runs will start much faster."))
