"""Tells a run that a follower on this machine is still writing from one whose follower was killed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from logbridge.model.digests import digest
from logbridge.writers.base import local_locks, locked


@contextmanager
def following(import_id: str) -> Iterator[None]:
    try:
        with locked(_lock_file(import_id)):
            yield
    finally:
        _lock_file(import_id).unlink(missing_ok=True)


def is_following(import_id: str) -> bool:
    from filelock import FileLock, Timeout

    try:
        if _lock_file(import_id).exists():
            FileLock(_lock_file(import_id)).acquire(timeout=0).lock.release()
    except Timeout:
        return True
    return False


def _lock_file(import_id: str) -> Path:
    return local_locks() / f"following-{digest(import_id)}.lock"
