"""Where tasks run: worker processes that may die, a Dask cluster, or the caller's own executor."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from multiprocessing import Pipe
from typing import Any

from logbridge.model.errors import LogbridgeError, SettingsError

SCHEDULER_SECONDS = 10


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None, executor: Executor | None) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many tasks to give it at a time."""
    if executor and scheduler:
        raise SettingsError("pass a scheduler or an executor, not both")
    if executor:
        yield executor, jobs or _cores()
    elif scheduler:
        with _dask_client(scheduler) as client:
            # Twice the threads, so that a worker has its next task while a result travels.
            yield client.get_executor(pure=False), jobs or 2 * max(1, sum(client.nthreads().values()))
    else:
        with Workers() as workers:
            yield workers, jobs or _cores()


class Workers(Executor):
    """One process for each task under way, so that a process that dies takes only its own task with it.

    They are loky's, which neither fork a threaded parent nor import the caller's script again.
    """

    def __init__(self) -> None:
        self._latest: dict[Executor, Future[Any]] = {}

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        worker = next((worker for worker, task in self._latest.items() if task.done()), None) or _new_worker()
        try:
            with _interrupts_held():
                self._latest[worker] = worker.submit(function, *args, **kwargs)
        except BrokenExecutor:
            del self._latest[worker]
            return self.submit(function, *args, **kwargs)
        return self._latest[worker]

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        # Idle workers hold nothing, and a run that is cut off is never marked complete.
        worker: Any
        for worker in self._latest:
            worker.shutdown(wait, kill_workers=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _new_worker() -> Executor:
    from loky import ProcessPoolExecutor

    single_threaded = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    worker: Executor = ProcessPoolExecutor(1, initializer=_start_worker, initargs=_lifeline()[:1], env=single_threaded)
    return worker


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started in here inherits the hold, so Ctrl-C cannot break into its imports."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that closes when this process ends. On Windows, an orphan still sees its parent's id."""
    return Pipe(duplex=False)


def _start_worker(parent: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: Any) -> None:
    with suppress(EOFError, OSError):
        parent.recv_bytes()
    os._exit(1)


def _dask_client(address: str) -> Any:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise SettingsError("--scheduler needs Dask: install logbridge with its `dask` extra") from None
    try:
        return distributed.Client(address, timeout=SCHEDULER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LogbridgeError(f"no Dask scheduler answers at {address}: {error}") from error
