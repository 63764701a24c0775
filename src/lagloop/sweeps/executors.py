"""Handing tasks to whichever executor the caller brings."""

import contextlib
import functools
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any

lazy from loky import get_reusable_executor

from lagloop.support.checks import whole_number
from lagloop.support.errors import InputError
from lagloop.support.threads import core_count, on_one_core

_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_IDLE_SECONDS = 120  # before a local worker leaves; a busy machine can take many to start one
_RECOUNT_SECONDS = 1.0


def _run_alone(folder: str | None, job: Callable[..., Any], *arguments: Any) -> Any:
    if folder is not None:  # local workers outlive a call, and must see relative paths as the caller now does
        os.chdir(folder)
    with on_one_core():
        return job(*arguments)


def _result_of(future: Future[Any]) -> Any:
    try:
        return future.result()
    except Exception as error:
        if type(error).__name__ == "KilledWorker":  # Dask's, which need not be installed
            raise BrokenExecutor from error
        raise


class Workers:
    """A concurrent.futures executor or a Dask client, or how many local cores to use; by default all."""

    def __init__(self, executor: Any) -> None:
        self._folder = None
        if executor is None or isinstance(executor, Integral):
            most = core_count() if executor is None else whole_number(executor, "executor", 1)
            processes = min(most, core_count())
            executor, self._folder = (
                get_reusable_executor(processes, timeout=_IDLE_SECONDS, env=_ONE_THREAD),
                os.getcwd(),
            )
        if hasattr(executor, "scheduler_info"):
            self._submit: Any = functools.partial(executor.submit, pure=False)  # Dask would merge equal calls
            self._count: Callable[[], int] = lambda: max(sum(executor.nthreads().values()), 1)
        elif isinstance(executor, Executor):
            self._submit, self._count = executor.submit, lambda: getattr(executor, "_max_workers", core_count())
        else:
            raise InputError(
                f"executor must be a concurrent.futures executor, a Dask client or a number of cores, not {executor!r}."
            )
        self._executor, self._counted = executor, (time.monotonic(), self._count())

    @property
    def count(self) -> int:
        """Of the threads that take work. A cluster's may change."""
        if time.monotonic() > self._counted[0] + _RECOUNT_SECONDS:
            self._counted = time.monotonic(), self._count()
        return self._counted[1]

    def _submitted(self, job: Callable[..., Any], argument: Any) -> Any:
        try:
            return self._submit(_run_alone, self._folder, job, argument)
        except TypeError as error:  # Dask's way of saying so
            raise pickle.PicklingError from error

    def completed[Key](self, job: Callable[..., Any], tasks: Iterable[tuple[Key, Any]]) -> Iterator[tuple[Key, Any]]:
        """Yield each task's key with `job` of its argument, as they finish. Tasks are drawn only as room frees up."""
        running: dict[Future[Any], Key] = {}
        finished: SimpleQueue[Future[Any]] = SimpleQueue()

        def taken(most: Callable[[], int]) -> Iterator[tuple[Key, Any]]:
            while len(running) > most():
                with contextlib.suppress(Empty):
                    future = finished.get(timeout=_RECOUNT_SECONDS)
                    yield running.pop(future), _result_of(future)

        try:
            for key, argument in tasks:
                running[future := self._submitted(job, argument)] = key
                future.add_done_callback(finished.put)
                yield from taken(lambda: 2 * self.count - 1)
            yield from taken(lambda: 0)
        except pickle.PicklingError as error:
            raise InputError("The work cannot be sent to other processes; pass a ThreadPoolExecutor.") from error
        except BrokenExecutor as error:
            raise OSError("A worker died. With a store, the same call continues where this one stopped.") from error
        finally:
            if running and self._folder:
                self._executor.shutdown(wait=False, kill_workers=True)
            else:
                for future in running:
                    future.cancel()
