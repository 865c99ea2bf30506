"""Follows logs in the background, until it is closed or they end."""

import threading
import time
from typing import Any, Generic, TypeVar

from typing_extensions import Self

from logbridge.following.live import FollowedRun
from logbridge.following.pipe import Pipe
from logbridge.following.watch import Watch
from logbridge.model.errors import LogbridgeError
from logbridge.model.notices import Notice
from logbridge.sync.followers import following

Report = TypeVar("Report")

_POLL_SECONDS = 0.5
_LONGEST_PAUSE = 3.0  # leaves two of the five seconds that a point may take
_SHARE = 0.025


class Follower(Generic[Report]):
    """Closing it imports the logs as they then stand, and ends their runs."""

    report: Report | None = None
    """That of the last import, once following has ended."""

    def __init__(self, watch: Watch[Any, Report], pipe: Pipe | None = None) -> None:
        self._watch, self._pipe = watch, pipe
        self._stopping, self._ended = threading.Event(), threading.Event()
        self._error: BaseException | None = None
        self._finishes = True
        for work in (self._follow, self._copy):
            threading.Thread(target=work, name="logbridge", daemon=True).start()

    @property
    def runs(self) -> list[FollowedRun]:
        """Those that are running now."""
        return self._watch.runs

    @property
    def notices(self) -> list[Notice]:
        """What has happened so far: each correction, and each time that a destination went away or came back."""
        return [*self._watch.notices]

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the pipe closes or the logs are idle. False if `timeout` seconds pass first."""
        deadline = None if timeout is None else time.monotonic() + timeout
        # In short waits, since Windows lets no Ctrl-C through a long one.
        while not self._ended.wait(min(timeout or _POLL_SECONDS, _POLL_SECONDS)):
            if deadline is not None and time.monotonic() >= deadline:
                return False
        error, self._error = self._error, None
        if error:
            raise error
        return True

    def close(self) -> None:
        self._stopping.set()
        self.wait()

    def abandon(self) -> None:
        """Stop without a last import, for a destination that is about to be deleted. Internal."""
        self._finishes = False
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _follow(self) -> None:
        try:
            with following(self._watch.import_id):
                while not (self._stopping.is_set() or self._has_ended):
                    start = time.thread_time()
                    self._watch.step()
                    self._pause(min((time.thread_time() - start) / _SHARE, _LONGEST_PAUSE))
                if self._pipe and self._finishes:
                    self._pipe.await_last_words()
                self.report = self._watch.finish() if self._finishes else None
        except BaseException as error:
            self._error = error
        finally:
            self._stopping.set()
            self._watch.close()
            self._settle_input()
            self._ended.set()

    @property
    def _has_ended(self) -> bool:
        return self._pipe.is_closed if self._pipe else self._watch.is_idle

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not (self._stopping.wait(_POLL_SECONDS) or self._has_ended) and time.monotonic() < until:
            pass

    def _copy(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            self._watch.copy_new_bytes()

    def _settle_input(self) -> None:
        """The copy of a pipe may be the only one, so it stays unless all of it has been delivered."""
        if not (pipe := self._pipe):
            return
        if pipe.is_cut and not self._error:
            self._error = LogbridgeError(f"the end of the input is lost, since {pipe.path} could not take it")
        is_owed = self._error or getattr(self.report, "failures", None) or not pipe.is_closed
        if self._finishes and is_owed and (not pipe.is_closed or pipe.path.stat().st_size):
            message = (
                f"the input is kept in {pipe.path}: give it to the same command, as its input, to deliver the rest"
            )
            self._watch.tell(Notice("info", message, sample=str(pipe.path), code="input-kept"))
        else:
            pipe.path.unlink(missing_ok=True)
