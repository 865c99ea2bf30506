"""The files that are being followed: which are new, which have gone, and what an import should read of each."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from logbridge.config import plugins
from logbridge.following.log import GrowingLog
from logbridge.following.tail import rotated_parts
from logbridge.loading.finding import FileGroup
from logbridge.model.errors import SourceError
from logbridge.model.source import Source
from logbridge.sources.layout import is_settings, path_of, rotation
from logbridge.sources.opening import open_source
from logbridge.sources.stored import StoredSource
from logbridge.sync.deliver import Deliver
from logbridge.sync.files import FileRecord, single_files

Report = TypeVar("Report", covariant=True)
Group = TypeVar("Group", bound=FileGroup)

_MOST_LOGS = 200  # each has a temporary file open; further ones are imported whole when they change


class Importer(Protocol[Group, Report]):
    """`convert` or `backfill`, taken apart into finding the files and importing some of them."""

    import_id: str
    has_relative_paths: bool
    named_paths: list[Path]

    def find(self) -> list[Group]:
        """The groups as they are now."""

    def run(self, to: Sequence[str], groups: dict[Group, Group], owed: list[Group], deliver: Deliver) -> Report:
        """Import at least the `owed` groups. Each group is read as the one that `groups` gives for it."""

    def is_named(self, file: Source) -> bool:
        """Whether it is followed however long it is quiet."""


class Files(Generic[Group]):
    def __init__(self, importer: Importer[Group, object], recent_seconds: float) -> None:
        self._importer, self._recent_seconds = importer, recent_seconds
        self.logs: dict[Path, GrowingLog] = {}
        self.groups: list[Group] = []
        self.changed_at: float | None = None
        self.left_running: list[FileRecord] = []
        """What the runs of a follower that was killed had been read from."""
        self._versions: dict[Path, tuple[int | None, float | None]] | None = None

    @property
    def quiet_groups(self) -> list[Group]:
        """Those with no growing log beside them."""
        busy = {log.file.parents for log in self.logs.values()}
        return [group for group in self.groups if busy.isdisjoint(file.parents for file in group.files)]

    def look(self) -> list[Source]:
        """Start following the logs that are new or have changed, and return the other files that have.

        The first look takes those that changed lately.
        """
        self.groups = self._with_vanished(self._importer.find())
        files = {file.path: (file, group) for group in self.groups for file in group.files if file.path}
        known, self._versions = self._versions, {path: (file.size, file.modified) for path, (file, _) in files.items()}
        changed = [files[path] for path, version in self._versions.items() if (known or {}).get(path) != version]
        if any(file.size for file, _ in changed):
            self.changed_at = time.monotonic()
        others = []
        for file, group in sorted(changed, key=lambda pair: -(pair[0].modified or 0)):
            is_fresh = known is not None or time.time() - (file.modified or 0) < self._recent_seconds
            is_wanted = file.path not in self.logs and (self._importer.is_named(file) or (is_fresh and _is_read(file)))
            if is_wanted and not self._follow(file, group):
                others.append(file)
        return others

    def as_read(self) -> dict[Group, Group]:
        """Each group with its growing files as far as they have been read, and without the rotated parts of those."""
        sources = {path: log.source() for path, log in self.logs.items()}
        parts = {(part.parents, part.head) for part in single_files(sources.values())}
        stems = tuple(path.stem for path in self.logs)

        def is_part(file: Source) -> bool:
            is_rotated = file.name.startswith(stems) and rotation(file.name)[0] != file.name
            return is_rotated and file.path not in sources and (file.parents, file.head) in parts

        def as_read(file: Source) -> Source:
            return sources.get(file.path, file) if file.path else file

        files = {group: [as_read(one) for one in group.files if not is_part(one)] for group in self.groups}
        return {group: replace(group, files=own) for group, own in files.items() if own}

    def drop(self, path: Path) -> None:
        log = self.logs.pop(path)
        log.has_ended = True
        log.tail.close()

    def _follow(self, file: Source, group: FileGroup) -> bool:
        is_named = self._importer.is_named(file)
        is_log = is_named or not (is_settings(path_of(file)) or rotation(file.name)[0] != file.name)
        if not (isinstance(file, StoredSource) and file.path and file.kind == "file" and is_log):
            return False
        if len(self.logs) >= _MOST_LOGS:
            return False
        log, records = GrowingLog(file, group.options), [one for one in self.left_running if one.length and is_named]
        with suppress(SourceError):
            parts = rotated_parts(file.path) if records else []
            if first := next((part for part in parts if any(one.begins(open_source(part)) for one in records)), None):
                log.tail.begin_with(first)
        self.logs[file.path] = log
        return True

    def _with_vanished(self, found: list[Group]) -> list[Group]:
        """A log is missing for a moment when it is rotated, and one that was deleted still has its run to end."""
        files = {file.path: file for group in found for file in group.files}
        new = [file for path, file in files.items() if path not in (self._versions or {}) and file.kind == "file"]
        for path in self.logs.keys() - files.keys():
            if any(_is_moved(self.logs[path], file) for file in new):
                self.drop(path)
        missing = self.logs.keys() - files.keys()
        gone = [(group, [file for file in group.files if file.path in missing]) for group in self.groups if missing]
        return found + [replace(group, files=files) for group, files in gone if files]


def _is_moved(log: GrowingLog, file: Source) -> bool:
    is_rotated = file.parents == log.file.parents and file.name.startswith(log.tail.path.stem)
    with suppress(SourceError):
        return not is_rotated and bool(head := log.source().head) and file.head.startswith(head)
    return False


def _is_read(file: Source) -> bool:
    """False of a checkpoint, which is not worth copying."""
    with suppress(SourceError):
        return file.kind != "file" or not file.head or any(plugins.scores(file).values())
    return True
