"""The `lagloop` command. Results go to standard output, and messages to standard error."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from lagloop.cli.console import say
from lagloop.support.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    import cyclopts

    from lagloop.cli import checking, forecasting, networks, studies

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
        networks.generate,
        networks.analyze,
        networks.learn,
        studies.sweep,
        studies.reproduce,
    ]
    for order, command in enumerate(commands):
        app.command(command, sort_key=order)
    status = 0
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            status = app(arguments, exit_on_error=False, print_error=False) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, cyclopts.CycloptsError, OSError, MemoryError) as error:
        say(f"lagloop: {' '.join(str(error).split())}")
        return 2
    except KeyboardInterrupt:
        say("lagloop: interrupted.")
        return 130
    return status
