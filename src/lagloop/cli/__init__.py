"""The `lagloop` command. Results go to standard output, and messages to standard error."""

import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

lazy import cyclopts

from lagloop.cli.console import say
from lagloop.support.errors import InputError
lazy from lagloop.cli import analyzing, checking, designing, forecasting, generating, learning, studies

_BROKEN_PIPE = 141  # as if the signal had ended it
_RARELY = 200_000  # new objects between collections


@contextmanager
def _tidy_when_terminated() -> Iterator[None]:
    """Leave by an exception, so that no half-written file stays behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    app = cyclopts.App(
        name="lagloop",
        help="Sliding-window neural networks: forecast a series, name its motion, and know how far to trust it.",
        help_format="plaintext",
        default_parameter=cyclopts.Parameter(negative=()),
        result_action="return_value",
    )
    commands: list[Any] = [
        forecasting.forecast,
        checking.check,
        generating.generate,
        analyzing.analyze,
        designing.design,
        learning.learn,
        studies.sweep,
        studies.reproduce,
    ]
    for order, command in enumerate(commands):
        app.command(command, sort_key=order)
    status = 0
    try:
        with warnings.catch_warnings(), _tidy_when_terminated():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            status = app(arguments, exit_on_error=False, print_error=False) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has seen enough, and needs no message
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (InputError, cyclopts.CycloptsError, OSError, MemoryError) as error:
        say(f"lagloop: {' '.join(str(error).split())}")
        return 2
    except KeyboardInterrupt:
        say("lagloop: interrupted.")
        return 130
    return status


def run() -> None:
    """As a process of its own. Collecting garbage among freshly imported modules would take a fifth of a short one."""
    gc.set_threshold(_RARELY)
    status = main()
    gc.freeze()
    sys.exit(status)
