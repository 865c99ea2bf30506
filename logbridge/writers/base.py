"""The contract of a writer."""

import getpass
import tempfile
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from filelock import FileLock

from logbridge.model.notices import Notice
from logbridge.model.options import WriteOptions
from logbridge.model.run import Run

RELATED_BY = ("origin", "hash")
"""The fields of a mark that find a run whose id has changed because its source is now read another way."""


@dataclass(frozen=True)
class Attachment:
    """A file that goes with a run, already cut and masked."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Stored:
    """A run that logbridge wrote to a destination."""

    location: str
    """Where `logbridge.read` can read it back."""
    name: str
    mark: dict[str, str]
    """The identity record that it was written with. Opaque to the writer."""
    complete: bool = True
    deleted: bool = False
    """A person deleted it in the tracker."""
    unsynced: bool = False
    """It has yet to be uploaded to the tracker's service."""
    notices: list[Notice] = field(default_factory=list)
    """What writing it renamed, rounded or dropped."""


class Writer(ABC):
    """Writes runs to one destination. Register a subclass under the `logbridge.writers` entry point.

    Several processes may write different runs to one destination at once. A run becomes `complete` only as the last
    act of writing it, and a writer touches no run that logbridge did not write. Failures raise `DestinationError`.
    """

    description: ClassVar[str]
    """One line for `logbridge formats`."""
    needs_times: ClassVar[bool] = True
    """Every point, and the run's start and end, come with a time: an estimate where the source has none."""
    takes_attachments: ClassVar[bool] = True

    def __init__(self, options: WriteOptions) -> None:
        self.options = options

    @property
    def shared(self) -> bool:
        """Whether the destination is a server, to which a backfill limits its uploads."""
        return False

    def tracks(self, run: Run) -> bool:
        """Whether the run came from this very tracker, and is in it already."""
        return False

    @abstractmethod
    def check(self) -> None:
        """Fail within seconds if the destination cannot be written."""

    @abstractmethod
    def stored(self, run_id: str | None = None) -> list[Stored]:
        """The runs whose `mark["id"]` is `run_id`, or all that logbridge wrote, half-written ones included."""

    @abstractmethod
    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        """Store a whole run. `replaces` goes only once the new copy is whole, and hands on what a person added."""

    def extend(self, run: Run, mark: dict[str, str], attachments: list[Attachment], stored: Stored) -> Stored:
        """Bring `stored`, whose points are a prefix of the run's, up to date."""
        return self.write(run, mark, attachments, stored)

    @abstractmethod
    def remove(self, stored: Stored) -> None:
        """Take a run out of the destination."""

    def update_mark(self, stored: Stored, mark: dict[str, str]) -> None:  # noqa: B027
        """Give an unchanged run a newer mark. Optional: without it, a backfill parses that run's source again."""

    def related(self, mark: dict[str, str]) -> set[str]:
        """The ids of stored runs whose mark shares a non-empty `RELATED_BY` field with this one.

        By default all marks are listed once. Override it where the destination can search.
        """
        return {run_id for name in RELATED_BY if mark[name] for run_id in self._ids_by_field[name, mark[name]]}

    @cached_property
    def _ids_by_field(self) -> defaultdict[tuple[str, str | None], set[str]]:
        ids = defaultdict(set)
        for stored in self.stored():
            for name in RELATED_BY:
                ids[name, stored.mark.get(name)].add(stored.mark["id"])
        return ids

    def lock(self, run_id: str) -> AbstractContextManager[object]:
        """Held while a run is looked up and written. By default it keeps out this user's other local processes."""
        return lock_in(local_locks(), run_id)

    def as_stored(self, run: Run) -> Run:
        """The run as reading it back gives it, after the destination's losses."""
        return run

    @abstractmethod
    def open_command(self, written: list[Stored]) -> str:
        """The shell command that shows the written runs."""


def local_locks() -> Path:
    return Path(tempfile.gettempdir(), f"logbridge-{getpass.getuser()}")


def lock_in(folder: Path, run_id: str) -> FileLock:
    """One of a fixed set of locks, so that lock files do not pile up with the runs."""
    return FileLock(folder / f"{zlib.crc32(run_id.encode()) % 64}.lock", poll_interval=0.002)
