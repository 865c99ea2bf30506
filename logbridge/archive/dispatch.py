"""Keeps the workers busy, and decides what a task's failure means."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from typing import Any

from logbridge.model.errors import CredentialsError, DestinationError, LogbridgeError, SettingsError, SourceError

FAILURES_IN_A_ROW = 10


@dataclass(eq=False)
class Task:
    """`function(argument)` runs in a worker; one of the callbacks then runs in the caller's thread."""

    function: Callable[[Any], Any]
    argument: Any
    on_result: Callable[[Any], None]
    on_failure: Callable[[str], None]
    is_upload: bool = False
    tried: bool = False


class Dispatcher:
    """Runs `width` tasks at a time, at most `uploads` of them uploads."""

    def __init__(self, executor: Executor, width: int, uploads: int) -> None:
        self.stopped: str | None = None
        """Why no further task is started."""
        self._executor, self._width, self._uploads = executor, width, uploads
        self._waiting: deque[Task] = deque()
        self._again: deque[Task] = deque()
        self._running: dict[Future[Any], Task] = {}
        self._failures = 0

    def upload(self, task: Task) -> None:
        """Queue a task that goes ahead of any further read, so that runs do not pile up in memory."""
        task.is_upload = True
        self._waiting.append(task)

    def run(self, next_read: Callable[[], Task | None] = lambda: None) -> None:
        """Until no task is left. On Ctrl-C, uploads under way are finished first, unless it is pressed again."""
        try:
            while self._fill(next_read):
                self._collect()
        except KeyboardInterrupt:
            self.stopped = "interrupted"
            while any(task.is_upload for task in self._running.values()):
                self._collect()
            raise
        finally:
            for future in self._running:
                future.cancel()

    def _fill(self, next_read: Callable[[], Task | None]) -> bool:
        while not self.stopped and len(self._running) < self._width and (task := self._next(next_read)):
            try:
                self._running[self._executor.submit(task.function, task.argument)] = task
            except BrokenExecutor as error:
                self.stopped = f"the executor takes no more tasks: {error}"
        return bool(self._running)

    def _next(self, next_read: Callable[[], Task | None]) -> Task | None:
        may_upload = sum(task.is_upload for task in self._running.values()) < self._uploads
        if self._waiting and may_upload:
            return self._waiting.popleft()
        if len(self._waiting) < self._width and (task := next_read()):
            return task
        # Second tries come last, when whatever went wrong has had time to pass. A first try under way may bring more.
        first_tries_are_over = not self._waiting and all(task.tried for task in self._running.values())
        return self._again.popleft() if self._again and may_upload and first_tries_are_over else None

    def _collect(self) -> None:
        # The timeout lets Ctrl-C through where the signal lands in another thread.
        done = wait(self._running, timeout=0.5, return_when=FIRST_COMPLETED).done
        for future in [future for future in self._running if future in done]:
            task = self._running.pop(future)
            try:
                result = future.result()
            except Exception as error:
                self._failed(task, error)
            else:
                self._failures *= not task.is_upload
                task.on_result(result)

    def _failed(self, task: Task, error: Exception) -> None:
        self._failures += isinstance(error, DestinationError) and not task.tried
        if isinstance(error, CredentialsError) or self._failures >= FAILURES_IN_A_ROW:
            repeated = "" if isinstance(error, CredentialsError) else f"{FAILURES_IN_A_ROW} runs in a row failed: "
            self.stopped = self.stopped or f"{repeated}{error}"
        elif task.tried or isinstance(error, SourceError | SettingsError):
            task.on_failure(_describe(error))
        else:
            task.tried = True
            self._again.append(task)


def _describe(error: Exception) -> str:
    if isinstance(error, LogbridgeError):
        return str(error)
    if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":  # the latter is Dask's
        return "the worker died twice on it, perhaps for lack of memory"
    return f"{type(error).__name__}: {error}"
