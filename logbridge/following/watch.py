"""One round of following: look for files that are new or have grown, and bring each destination up to date."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Generic

from logbridge.following.budget import Budget
from logbridge.following.feed import Feed
from logbridge.following.files import Files, Group, Importer, Report
from logbridge.following.live import FollowedRun
from logbridge.following.log import GrowingLog
from logbridge.model.errors import DestinationError, LogbridgeError, SettingsError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sync.deliver import deliver
from logbridge.sync.destination import Destination
from logbridge.sync.outcome import RunReport
from logbridge.sync.request import Request
from logbridge.transform.masking import mask_text

QUIET_SECONDS = 600
"""Without `--idle`, a log that was only found, and not asked for by name, has ended after this long."""
_LOOKING_SHARE = 0.01


class Watch(Generic[Group, Report]):
    def __init__(
        self, importer: Importer[Group, Report], to: Iterable[str], idle: float | None, ends_when_idle: bool
    ) -> None:
        self._importer, self._idle, self._ends_when_idle, self._budget = importer, idle, ends_when_idle, Budget()
        self.import_id = importer.import_id
        self.notices: list[Notice] = []
        self.files = Files(importer, idle or QUIET_SECONDS)
        self.feeds = [Feed(name, self.files.logs, self.tell) for name in to]
        self._look_at, self._folder = 0.0, Path.cwd()
        self._polled_at = 0.0
        """Silence is counted up to here, since a log may have grown during a pause or a slow delivery."""

    @property
    def runs(self) -> list[FollowedRun]:
        runs = ((run.logs[0], run.progress) for feed in self.feeds for run in feed.runs if not run.has_ended)
        return sorted(dict(sorted(runs, key=lambda pair: pair[1].step)).values(), key=lambda run: run.name)

    @property
    def is_idle(self) -> bool:
        """Waiting for the first line does not count."""
        return bool(self._idle and self.files.changed_at and self._polled_at - self.files.changed_at > self._idle)

    def tell(self, notice: Notice) -> None:
        notice = replace(notice, message=mask_text(notice.message))
        if notice.kind != "damaged" or notice not in self.notices:
            self.notices.append(notice)

    def check(self, destinations: list[Destination]) -> None:
        """One that is down is no error, since it is tried again."""
        for feed, destination in zip(self.feeds, destinations, strict=True):
            try:
                destination.check()
                self.files.left_running += feed.left_running(destination, self._importer.named_paths)
            except DestinationError as error:
                feed.failed(str(error))

    def step(self) -> None:
        self._polled_at = time.monotonic()
        if self._has_moved():
            return
        if self._polled_at >= self._look_at or (self._ends_when_idle and self.is_idle):  # a new log may have appeared
            self.look()
        self.copy_new_bytes()
        while self._round():
            pass

    def copy_new_bytes(self) -> None:
        """Safe to call from a second thread, so that a slow destination cannot make a rotation go unseen."""
        for log in [*self.files.logs.values()]:
            try:
                log.tail.catch_up()
            except SourceError as error:
                self.tell(Notice("damaged", str(error), code="unreadable-file"))

    def look(self) -> None:
        start = time.monotonic()
        for file in self.files.look():
            self._owe(file)
        self._look_at = start + (time.monotonic() - start) / _LOOKING_SHARE

    def finish(self) -> Report:
        """Import everything as it now stands, with no run left running."""
        if self._has_moved():
            raise SettingsError(f"{self.notices[-1].message}; the runs are left running")
        self.look()
        self.copy_new_bytes()
        while True:
            for log in self.files.logs.values():
                self._advance(log, is_last=True)
            report = self._import_all()
            if not self._begin_anew():
                return report

    def _import_all(self) -> Report:
        groups, names = self.files.as_read(), [feed.name for feed in self.feeds]
        piped = frozenset[str]().union(*(feed.piped_ids for feed in self.feeds))

        def deliver_whole(runs: list[Run], destinations: Sequence[Destination], request: Request) -> list[RunReport]:
            return deliver(runs, destinations, replace(request, earlier_ids=piped))

        def run(to: list[str]) -> Report:
            return self._importer.run(to, groups, self.files.groups, deliver_whole)

        try:
            report = run(names)
        except DestinationError:
            for name in names if len(names) > 1 else ():  # one that is down must not leave the others running
                _fault_of(partial(run, [name]))
            raise
        for feed in self.feeds:
            feed.owed, feed.runs = set(), []
        return report

    def _round(self) -> bool:
        """True if a log has begun anew, which takes another."""
        for log in [*self.files.logs.values()]:
            self._advance(log)
        for feed in () if self.is_idle and self._ends_when_idle else self.feeds:
            if feed.is_due() and self._budget.has_room:
                self._import(feed)
        for path, log in [*self.files.logs.items()]:
            if log.has_ended and not log.is_superseded and self._is_delivered(log):
                self.files.drop(path)
        return self._begin_anew()

    def _begin_anew(self) -> bool:
        logs = [log for log in self.files.logs.values() if log.is_superseded and self._is_delivered(log)]
        for log in logs:
            log.begin_anew()
        return bool(logs)

    def _is_delivered(self, log: GrowingLog) -> bool:
        return not any(log.file.parents in feed.owed for feed in self.feeds)

    def _has_moved(self) -> bool:
        """Whether relative paths have come to mean other places, as they do under Hydra."""
        has_moved = self._importer.has_relative_paths and Path.cwd() != self._folder
        if has_moved and not (self.notices and self.notices[-1].code == "other-folder"):
            message = f"nothing is written outside the working folder {self._folder}: give absolute paths, also as out"
            self.tell(Notice("info", message, code="other-folder"))
        return has_moved

    def close(self) -> None:
        for path in [*self.files.logs]:
            self.files.drop(path)

    def _owe(self, file: Source) -> None:
        for feed in self.feeds:
            feed.owed.add(file.parents)

    def _advance(self, log: GrowingLog, is_last: bool = False) -> None:
        try:
            for points in log.news(Budget() if is_last else self._budget, is_last):
                for feed in self.feeds:
                    feed.take(log, points)
        except Exception as error:  # whatever it is, an import may do better, or else will report it
            self.tell(Notice("info", f"{log.file.location} is read whole from now on: {error}", code="read-whole"))
            log.read_whole_from_now()
            for feed in self.feeds:
                feed.take(log, None)
        if log.tail.size:
            self.files.changed_at = max(self.files.changed_at or 0, log.changed_at)
        patience = self._idle or (None if self._importer.is_named(log.file) else QUIET_SECONDS)
        has_ended = is_last or log.is_superseded or bool(patience and self._polled_at - log.changed_at > patience)
        if has_ended != log.has_ended:
            log.has_ended = has_ended
            self._owe(log.file)

    def _import(self, feed: Feed) -> None:
        refusals: list[str] = []

        def deliver_owed(runs: list[Run], destinations: Sequence[Destination], request: Request) -> list[RunReport]:
            try:
                return feed.deliver(runs, destinations, request)
            except DestinationError as error:
                refusals.append(str(error))  # a backfill makes a row of it, and goes on
                raise

        def run() -> None:
            owed = [group for group in self.files.groups if any(file.parents in feed.owed for file in group.files)]
            self._importer.run([feed.name], self.files.as_read(), owed, deliver_owed)

        with self._budget.spending():
            fault = _fault_of(run) or next(iter(refusals), "")
        if fault:
            feed.failed(fault)
        else:
            feed.caught_up()


def _fault_of(action: Callable[[], object]) -> str:
    try:
        action()
    except LogbridgeError as error:
        return str(error)
    except Exception as error:  # following goes on, since the input has to be kept whatever happens
        return f"{type(error).__name__}: {error}"
    return ""
