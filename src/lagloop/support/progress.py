"""Progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import Progress


@contextmanager
def progress_bar(label: str, total: float, shown: bool | None) -> Iterator[Callable[[float], None]]:
    """Yield a thread-safe function that advances the bar. With `shown=None` it appears only on a terminal."""
    if not (sys.stderr is not None and sys.stderr.isatty() if shown is None else shown):
        yield lambda _: None
        return
    with Progress(console=Console(stderr=True), transient=shown is None, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
        bar.update(task, completed=total)
