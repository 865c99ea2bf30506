"""The contract of a writer."""

import getpass
import tempfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, cast

from logbridge.model.blobs import Blob
from logbridge.model.digests import digest
from logbridge.model.errors import DestinationError
from logbridge.model.notices import Notice
from logbridge.model.options import WriteOptions
from logbridge.model.run import Run
from logbridge.model.series import Series

RELATED_BY = ("origin", "hash")
"""The fields of a mark that find a run whose id has changed: hashes of its file's place and bytes."""


class _Content:
    """A field that takes bytes or a blob, keeps the blob, and gives bytes."""

    def __get__(self, attachment: "Attachment | None", _: type) -> bytes:
        if attachment is None:
            raise AttributeError("content")  # tells `dataclass` that there is no default
        return attachment.blob.read()

    def __set__(self, attachment: "Attachment", content: bytes | Blob) -> None:
        vars(attachment)["blob"] = Blob.of(content)


@dataclass(frozen=True, repr=False)
class Attachment:
    """A file that goes with a run, already cut and masked. `content` reads all of it; `blob.blocks()` streams it."""

    name: str
    content: _Content = _Content()

    @property
    def blob(self) -> Blob:
        return cast(Blob, vars(self)["blob"])

    def __repr__(self) -> str:
        return f"Attachment({self.name!r}, {self.blob!r})"


@dataclass(frozen=True)
class Stored:
    """A run that logbridge wrote to a destination."""

    location: str
    """Where `logbridge.read` can read it back."""
    name: str
    mark: dict[str, str]
    """What logbridge remembers of the run. `id` is shared by runs whose logs begin alike, and `key` is the run's alone.

    `result` is a hash of the run's content. A writer may add keys of its own.
    """
    complete: bool = True
    deleted: bool = False
    """A person deleted it in the tracker."""
    unsynced: bool = False
    """It has yet to be uploaded to the tracker's service."""
    notices: list[Notice] = field(default_factory=list)
    """What writing it renamed, rounded or dropped."""
    damaged: bool = False
    """It is not `complete` because its files were changed after it was written."""


class Writer(ABC):
    """Writes runs to one destination. Register a subclass under the `logbridge.writers` entry point.

    Only `write` is required. Several processes may write different runs to one destination at once. A run becomes
    `complete` only as the last act of writing it, and a writer touches no run that logbridge did not write. Failures
    raise `DestinationError`.
    """

    description: ClassVar[str] = ""
    """One line for `logbridge formats`."""
    needs_times: ClassVar[bool] = True
    """Every point, and the run's start and end, come with a time: an estimate where the source has none."""
    takes_attachments: ClassVar[bool] = True
    takes_media: ClassVar[bool] = False
    """It stores `run.media` and `run.artifacts`, and runs that have no curve. Else it is given none of these."""
    searches: ClassVar[bool] = False
    """`related` is faster than listing every run once."""
    dry_run = False
    """Set for a dry run, in which `check` must not write either."""

    def __init__(self, options: WriteOptions) -> None:
        self.options = options

    @abstractmethod
    def write(self, run: Run, mark: dict[str, str], attachments: list[Attachment], replaces: Stored | None) -> Stored:
        """Store a whole run. `replaces` goes only once the new copy is whole, and hands on what a person added."""

    def extend(self, run: Run, mark: dict[str, str], attachments: list[Attachment], stored: Stored) -> Stored:
        """Bring `stored`, whose points are a prefix of the run's, up to date."""
        return self.write(run, mark, attachments, stored)

    def append(self, stored: Stored, points: dict[str, Series], recent: Run) -> bool:
        """Add points to the ends of a running run's curves, or as new ones. False if it has to be written whole.

        `recent` has the run's name, the last point of each curve, and every point from the first new step on.
        """
        return False

    def remove(self, stored: Stored) -> None:
        """Take a run out of the destination."""
        raise DestinationError(f"{type(self).__name__} cannot remove runs: remove {stored.location} yourself")

    def check(self) -> None:  # noqa: B027
        """Fail within seconds if the destination cannot be written."""

    def open_command(self, written: list[Stored]) -> str:
        """The shell command that shows the written runs."""
        return ""

    # Finding runs again.

    def stored(self, run_id: str | None = None) -> list[Stored]:
        """The runs whose `mark["id"]` is `run_id`, or all that logbridge wrote, half-written ones included.

        For a writer that leaves this out, logbridge keeps the list itself, in `state_folder`.
        """
        return []

    def related(self, mark: dict[str, str]) -> set[str]:
        """The ids of stored runs whose mark shares one of the `related_values` of this one."""
        wanted = set(related_values(mark))
        return {one.mark["id"] for one in self.stored() if not wanted.isdisjoint(related_values(one.mark))}

    def update_mark(self, stored: Stored, mark: dict[str, str]) -> None:  # noqa: B027
        """Give an unchanged run a newer mark. Without this, a backfill parses that run's source again."""

    def tracks(self, run: Run) -> bool:
        """Whether the run came from this very tracker, and is in it already."""
        return False

    # Reading runs back.

    def as_stored(self, run: Run) -> Run:
        """The run as reading it back gives it, after the destination's losses."""
        return run

    def own_location(self, stored: Stored) -> str:
        """Where to read back only what logbridge wrote, without what people have added."""
        return stored.location

    def attachments(self, stored: Stored) -> list[Attachment]:
        """Those that the run was written with."""
        return []

    # Keeping what people added, and undoing.

    def hand_over(self, stored: Stored, heir: Stored) -> None:  # noqa: B027
        """Give what people added to a run that is about to be removed to the run that takes its place."""

    def revive(self, stored: Stored) -> Stored | None:
        """Bring back a run that `remove` only hid, so that `undo` can restore it under its old id."""
        return None

    @property
    def state_folder(self) -> Path:
        """Where logbridge keeps the destination's old copies. By default, among the user's application data."""
        from platformdirs import user_data_path

        place = self.options.tracking_uri or str(Path(self.options.out or "").absolute())
        return user_data_path("logbridge") / digest(type(self).__name__, place)

    # Working side by side.

    @property
    def shared(self) -> bool:
        """Whether the destination is a server, to which a backfill limits its uploads."""
        return False

    def lock(self, run_id: str) -> AbstractContextManager[object]:
        """Held while a run is looked up and written. By default it keeps out this user's other local processes."""
        return lock_in(local_locks(), run_id)


def related_values(mark: dict[str, str]) -> list[tuple[str, str]]:
    """Each `RELATED_BY` field of a mark, with its value for each of the run's files. The main file's come last."""
    others = [(name, value) for name in RELATED_BY for value in mark.get(f"other_{name}", "").split()]
    return others + [(name, mark[name]) for name in RELATED_BY if mark.get(name)]


def local_locks() -> Path:
    return Path(tempfile.gettempdir(), f"logbridge-{getpass.getuser()}")


def lock_in(folder: Path, run_id: str) -> AbstractContextManager[None]:
    """One of a fixed set of locks, so that lock files do not pile up with the runs."""
    return locked(folder / f"{zlib.crc32(run_id.encode()) % 64}.lock")


@contextmanager
def locked(file: Path) -> Iterator[None]:
    from filelock import FileLock  # here, so that only what writes waits for it

    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file).acquire(poll_interval=0.002):
        yield
