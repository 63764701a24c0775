"""Running work on every core. The kernels release the GIL, so plain threads suffice, and they survive a fork."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

lazy from loky import cpu_count
lazy from threadpoolctl import ThreadpoolController

from lagloop.support.checks import whole_number

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def core_count() -> int:
    """Those that this process may use, within any container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, _quota())


@functools.cache
def _quota() -> int:
    return int(cpu_count())


def checkpoint() -> None:
    """End this worker's job if the call that it serves was interrupted. Long loops call this often."""
    stop = _stop.get()
    if stop is not None and stop.is_set():
        raise CancelledError


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep `map_threads` serial inside, for work that is already spread over the cores."""
    token = _stop.set(_stop.get() or threading.Event())
    try:
        yield
    finally:
        _stop.reset(token)


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Set the number of threads for every `map_threads` inside."""
    token = _threads.set(None if threads is None else whole_number(threads, "threads", 1))
    try:
        yield
    finally:
        _threads.reset(token)


def _start_worker(stop: threading.Event) -> None:
    _stop.set(stop)
    if serial_blas.callers:
        _blas().select(internal_api="mkl").limit(limits=1)  # MKL's limit is that of each thread


def map_threads[Item, Result](
    job: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> list[Result]:
    """Return `job` of each item, in order. Calls made from inside a job stay on its thread."""
    items = list(items)
    if len(items) == 1 and threads is None:
        return [job(items[0])]
    threads = _threads.get() or core_count() if threads is None else whole_number(threads, "threads", 1)
    if min(threads, len(items)) <= 1 or _stop.get() is not None:
        with using_threads(threads):
            return [job(item) for item in items]
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=_start_worker, initargs=(stop,))
    try:
        futures = [pool.submit(job, item) for item in items]
        # Waiting in short spells lets Ctrl-C through on every platform, and in notebooks.
        for future in futures:
            while not wait([future], timeout=0.05).done:
                pass
            future.result()
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded to be found.

    return ThreadpoolController()


class _SerialBlas:
    """Holds BLAS to one thread inside a `with`, so that results do not depend on the number of cores.

    OpenBLAS's setting is process-wide, so the first caller in sets it and the last one out restores it. threadpoolctl
    obeys only the thread that last set it, for as long as that thread lives, so each change gets a thread of its own.
    MKL's setting belongs to a thread, so each caller also sets its own.
    """

    def __init__(self) -> None:
        self.lock, self.callers = threading.Lock(), 0
        self.limit: Any = None
        self.own = threading.local()

    def __enter__(self) -> None:
        with self.lock:
            if not self.callers:
                self.limit = _on_new_thread(functools.partial(_blas().limit, limits=1, user_api="blas"))
            self.callers += 1
        vars(self.own).setdefault("limits", []).append(_blas().select(internal_api="mkl").limit(limits=1))

    def __exit__(self, *_: object) -> None:
        self.own.limits.pop().restore_original_limits()
        with self.lock:
            self.callers -= 1
            if not self.callers:
                _on_new_thread(self.limit.restore_original_limits)


def _on_new_thread[Result](job: Callable[[], Result]) -> Result:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(job).result()


serial_blas = _SerialBlas()
