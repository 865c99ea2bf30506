"""One round of following: look for files that are new or have grown, and bring each destination up to date."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from logbridge.following.budget import Budget
from logbridge.following.feed import Feed
from logbridge.following.live import FollowedRun
from logbridge.following.log import GrowingLog
from logbridge.loading.finding import FileGroup
from logbridge.model.errors import DestinationError, LogbridgeError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources.layout import is_settings, path_of, rotation
from logbridge.sources.stored import StoredSource
from logbridge.sync.deliver import Deliver, deliver
from logbridge.sync.destination import Destination
from logbridge.sync.files import single_files
from logbridge.sync.outcome import RunReport
from logbridge.sync.request import Request
from logbridge.transform.masking import mask_text

Report = TypeVar("Report", covariant=True)
Group = TypeVar("Group", bound=FileGroup)

QUIET_SECONDS = 600
"""Without `--idle`, a log that was only found, and not asked for by name, has ended after this long."""
_MOST_LOGS = 200  # each has a temporary file open; further ones are imported whole when they change
_LOOKING_SHARE = 0.01


class Importer(Protocol[Group, Report]):
    """`convert` or `backfill`, taken apart into finding the files and importing some of them."""

    def find(self) -> list[Group]:
        """The groups as they are now."""

    def run(self, to: Sequence[str], groups: dict[Group, Group], owed: list[Group], deliver: Deliver) -> Report:
        """Import at least the `owed` groups. Each group is read as the one that `groups` gives for it."""

    def is_named(self, file: Source) -> bool:
        """Whether it is followed however long it is quiet."""


class Watch(Generic[Group, Report]):
    def __init__(
        self, importer: Importer[Group, Report], to: Iterable[str], idle: float | None, ends_when_idle: bool
    ) -> None:
        self._importer, self._idle, self._ends_when_idle, self._budget = importer, idle, ends_when_idle, Budget()
        self.notices: list[Notice] = []
        self.logs: dict[Path, GrowingLog] = {}
        self.feeds = [Feed(name, self.logs, self.tell) for name in to]
        self.groups: list[Group] = []
        self._versions: dict[Path, tuple[int | None, float | None]] | None = None
        self._look_at = 0.0
        self._changed_at: float | None = None

    @property
    def runs(self) -> list[FollowedRun]:
        runs = ((run.logs[0], run.progress) for feed in self.feeds for run in feed.runs)
        return sorted(dict(sorted(runs, key=lambda pair: pair[1].step)).values(), key=lambda run: run.name)

    @property
    def quiet_groups(self) -> list[Group]:
        """Those with no growing log beside them."""
        busy = {log.file.parents for log in self.logs.values()}
        return [group for group in self.groups if busy.isdisjoint(file.parents for file in group.files)]

    @property
    def is_idle(self) -> bool:
        """Waiting for the first line does not count."""
        return bool(self._idle and self._changed_at and time.monotonic() - self._changed_at > self._idle)

    def tell(self, notice: Notice) -> None:
        notice = replace(notice, message=mask_text(notice.message))
        if notice.kind != "damaged" or notice not in self.notices:
            self.notices.append(notice)

    def check(self, destinations: list[Destination]) -> None:
        """One that is down is no error, since it is tried again."""
        for feed, destination in zip(self.feeds, destinations, strict=True):
            try:
                destination.check()
            except DestinationError as error:
                feed.failed(str(error))

    def step(self) -> None:
        if time.monotonic() >= self._look_at:
            self.look()
        self.copy_new_bytes()
        for log in [*self.logs.values()]:
            self._advance(log)
        for feed in () if self.is_idle and self._ends_when_idle else self.feeds:
            if feed.is_due and self._budget.has_room:
                self._import(feed)
        for path, log in [*self.logs.items()]:
            if log.has_ended and not any(log.file.parents in feed.owed for feed in self.feeds):
                self.logs.pop(path).tail.close()

    def copy_new_bytes(self) -> None:
        """Safe to call from a second thread, so that a slow destination cannot make a rotation go unseen."""
        for log in [*self.logs.values()]:
            try:
                log.tail.catch_up()
            except SourceError as error:
                self.tell(Notice("damaged", str(error), code="unreadable-file"))

    def look(self) -> None:
        """Start following the files that are new or have changed. The first look takes those that changed lately."""
        start, is_first = time.monotonic(), self._versions is None
        self.groups = self._with_vanished(self._importer.find())
        files = {file.path: (file, group) for group in self.groups for file in group.files if file.path}
        known, self._versions = self._versions or {}, {path: _version(file) for path, (file, _) in files.items()}
        changed = [files[path] for path, version in self._versions.items() if known.get(path) != version]
        for file, group in sorted(changed, key=lambda pair: -(pair[0].modified or 0)):
            is_recent = time.time() - (file.modified or 0) < (self._idle or QUIET_SECONDS)
            if file.size:
                self._changed_at = time.monotonic()
            if not is_first or is_recent or self._importer.is_named(file):
                self._follow(file, group)
        self._look_at = start + (time.monotonic() - start) / _LOOKING_SHARE

    def finish(self) -> Report:
        """Import everything as it now stands, with no run left running."""
        self.look()
        self.copy_new_bytes()
        for log in self.logs.values():
            self._advance(log)  # for a TensorBoard that goes on reading the file which it has open
            log.end()
        groups, names = self._as_read(), [feed.name for feed in self.feeds]
        piped = frozenset[str]().union(*(feed.piped_ids for feed in self.feeds))

        def deliver_whole(runs: list[Run], destinations: Sequence[Destination], request: Request) -> list[RunReport]:
            return deliver(runs, destinations, replace(request, earlier_ids=piped))

        def run(to: list[str]) -> Report:
            return self._importer.run(to, groups, self.groups, deliver_whole)

        try:
            return run(names)
        except DestinationError:
            for name in names if len(names) > 1 else ():  # one that is down must not leave the others running
                _fault_of(partial(run, [name]))
            raise

    def close(self) -> None:
        while self.logs:
            self.logs.popitem()[1].tail.close()

    def _follow(self, file: Source, group: FileGroup) -> None:
        assert file.path
        if file.path in self.logs:
            return
        is_log = not (is_settings(path_of(file)) or rotation(file.name)[0] != file.name)
        is_wanted = file.kind == "file" and (is_log or self._importer.is_named(file))
        if is_wanted and isinstance(file, StoredSource) and len(self.logs) < _MOST_LOGS:
            self.logs[file.path] = GrowingLog(file, group.options)
        else:
            self._owe(file)

    def _owe(self, file: Source) -> None:
        for feed in self.feeds:
            feed.owed.add(file.parents)

    def _advance(self, log: GrowingLog) -> None:
        try:
            points = log.advance(self._budget)
        except Exception as error:  # whatever it is, an import may do better, or else will report it
            self.tell(Notice("info", f"{log.file.location} is read whole from now on: {error}", code="read-whole"))
            points = None
            log.read_whole_from_now()
        if points != {}:
            for feed in self.feeds:
                feed.take(log, points)
        if log.tail.size:
            self._changed_at = max(self._changed_at or 0, log.changed_at)
        patience = self._idle or (None if self._importer.is_named(log.file) else QUIET_SECONDS)
        has_ended = bool(patience and time.monotonic() - log.changed_at > patience)
        if has_ended != log.has_ended:
            log.has_ended = has_ended
            self._owe(log.file)

    def _import(self, feed: Feed) -> None:
        def run() -> None:
            owed = [group for group in self.groups if any(file.parents in feed.owed for file in group.files)]
            self._importer.run([feed.name], self._as_read(), owed, feed.deliver)

        with self._budget.spending():
            fault = _fault_of(run)
        if fault:
            feed.failed(fault)
        else:
            feed.caught_up()

    def _as_read(self) -> dict[Group, Group]:
        """Each group with its growing files as far as they have been read, and without the rotated parts of those."""
        sources = {path: log.source() for path, log in self.logs.items()}
        parts = {(part.parents, part.head) for part in single_files(sources.values())}
        stems = tuple(log.file.name.rpartition(".")[0] or log.file.name for log in self.logs.values())

        def is_part(file: Source) -> bool:
            is_rotated = file.name.startswith(stems) and rotation(file.name)[0] != file.name
            return is_rotated and file.path not in sources and (file.parents, file.head) in parts

        def as_read(file: Source) -> Source:
            return sources.get(file.path, file) if file.path else file

        files = {group: [as_read(one) for one in group.files if not is_part(one)] for group in self.groups}
        return {group: replace(group, files=own) for group, own in files.items() if own}

    def _with_vanished(self, found: list[Group]) -> list[Group]:
        """A log is missing for a moment when it is rotated, and one that was deleted still has its run to end."""
        missing = self.logs.keys() - {file.path for group in found for file in group.files}
        gone = [(group, [file for file in group.files if file.path in missing]) for group in self.groups if missing]
        return found + [replace(group, files=files) for group, files in gone if files]


def _version(file: Source) -> tuple[int | None, float | None]:
    return file.size, file.modified


def _fault_of(action: Callable[[], object]) -> str:
    try:
        action()
    except LogbridgeError as error:
        return str(error)
    except Exception as error:  # following goes on, since the input has to be kept whatever happens
        return f"{type(error).__name__}: {error}"
    return ""
