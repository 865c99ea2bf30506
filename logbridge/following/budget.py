"""Keeps work whose cost grows with a log's length to a small share of the time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHARE = 0.025
_BURST_SECONDS = 15.0
_LONGEST_WAIT = 60.0


class Budget:
    def __init__(self) -> None:
        self._full_at = 0.0

    @property
    def has_room(self) -> bool:
        return self._full_at - time.monotonic() < _BURST_SECONDS / _SHARE

    @contextmanager
    def spending(self) -> Iterator[None]:
        start, cpu = time.monotonic(), time.process_time()
        yield
        now = time.monotonic()
        # Neither waiting for a server counts, nor what the program's other threads do meanwhile on other cores.
        owed = max(self._full_at, now) + min(now - start, time.process_time() - cpu) / _SHARE
        self._full_at = min(owed, now + _BURST_SECONDS / _SHARE + _LONGEST_WAIT)
