"""What one destination has been given, and what it is owed."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakSet

from logbridge.following.curves import Curves, without_open_line
from logbridge.following.live import LiveRun
from logbridge.following.log import GrowingLog
from logbridge.model.digests import digest
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sync.deliver import deliver, ready
from logbridge.sync.destination import Destination
from logbridge.sync.files import FileRecord, single_files
from logbridge.sync.followers import is_following
from logbridge.sync.outcome import RunReport
from logbridge.sync.receipt import Entry
from logbridge.sync.request import Request

Folder = tuple[str, ...]
_RETRY_SECONDS = 3


class Feed:
    def __init__(self, name: str, logs: Mapping[Path, GrowingLog], tell: Callable[[Notice], None]) -> None:
        self.name, self._logs, self._tell = name, logs, tell
        self.runs: list[LiveRun] = []
        self.owed: set[Folder] = set()
        """The folders whose runs need an import."""
        self.piped_ids: frozenset[str] = frozenset()
        self._fault, self._retry_at = "", 0.0
        self._looked_up = WeakSet[GrowingLog]()

    def is_due(self) -> bool:
        self.owed |= {run.logs[0].file.parents for run in self.runs if run.needs_check}
        return bool(self.owed) and time.monotonic() >= self._retry_at

    def take(self, log: GrowingLog, points: Curves | None) -> None:
        """Append a log's new points, or else note that an import is owed."""
        runs = [run for run in self.runs if log in run.logs]
        if any(run.is_behind for run in runs):
            return
        try:
            if points is not None and len(runs) == 1 and runs[0].append(log, points):
                return
        except Exception as error:  # an import may do better, and following has to go on
            self.failed(str(error))
        for run in runs:
            run.is_behind = True
        self.owed.add(log.file.parents)

    def failed(self, fault: str) -> None:
        if not self._fault:
            self._tell(Notice("info", f"{fault}; {self.name} will be tried again", code="delivery-owed"))
        self._fault, self._retry_at = fault, time.monotonic() + _RETRY_SECONDS

    def caught_up(self) -> None:
        if self._fault:
            self._tell(Notice("info", f"{self.name} has all that it was owed", code="delivery-resumed"))
        self.runs = [run for run in self.runs if not (run.is_behind or run.has_ended)]
        self.owed, self._fault = set(), ""

    def deliver(self, runs: list[Run], destinations: Sequence[Destination], request: Request) -> list[RunReport]:
        """As `sync.deliver`, for this one destination. The last run of each growing log is written as running."""
        last = {log: run for run in runs for log in self._logs_of(run)}
        logs = {run: [log for log in last if last[log] is run] for run in last.values()}
        marked = [_running(run, logs[run]) if run in logs else run for run in runs]
        given = [run for run in marked if run.series or run.media or not run.is_running]
        request, [destination] = replace(request, earlier_ids=self.piped_ids), destinations
        written = len(destination.delivered)
        reports = deliver(given, destinations, request) if given else []
        self.piped_ids |= {run.id for run in given if run.source == "-"}
        self.runs = [run for run in self.runs if last.keys().isdisjoint(run.logs)]
        stored = {one.location: Entry.of(one) for one in destination.delivered[written:]}
        for run, report in zip(ready(given, request), reports, strict=True):
            [outcome] = report.outcomes
            if outcome.action == "replaced" and "max_points" not in request.reading:
                self._tell(
                    Notice("info", f"corrected {outcome.name} in {self.name}: {outcome.reason}", code="corrected-run")
                )
            if (entry := stored.get(outcome.location)) and run.series and run.is_running and entry.receipt.is_running:
                place = destination.in_project(request.labels.project)
                held = place.contents(entry) if entry.receipt.kept else None
                as_held = replace(run, series=held.run.series) if held else run
                self.runs.append(LiveRun(as_held, self._logs_of(run), place, entry))
        self._end_abandoned(destination.in_project(request.labels.project), [*last], request.import_id)
        return reports

    def left_running(self, destination: Destination, paths: list[Path]) -> list[FileRecord]:
        """The files of the runs from these places that an earlier follower did not end."""
        return [record for entry in _running_from(destination, paths) for record in entry.receipt.records]

    def _end_abandoned(self, destination: Destination, logs: list[GrowingLog], import_id: str) -> None:
        """A follower that was killed leaves its run running, and the log may hold another run by now."""
        fresh = [log for log in logs if log not in self._looked_up]
        self._looked_up.update(fresh)
        for entry in _running_from(destination, [log.tail.path for log in fresh]):
            if entry.receipt.written_by != import_id and not is_following(entry.receipt.written_by):
                destination.end(entry)

    def _logs_of(self, run: Run) -> list[GrowingLog]:
        logs = (self._logs.get(file.path) for file in single_files(run.files) if file.path)
        return [log for log in dict.fromkeys(logs) if log and not log.has_ended]


def _running_from(destination: Destination, paths: list[Path]) -> list[Entry]:
    origins = {digest(str(path)) for path in paths}
    with destination.guarded():
        ids = destination.related_ids(map(FileRecord, origins)) if origins else ()
    entries = (entry for run_id in ids for entry in destination.entries(run_id) if entry.receipt.is_running)
    return [one for one in entries if not origins.isdisjoint(record.origin for record in one.receipt.records)]


def _running(run: Run, logs: list[GrowingLog]) -> Run:
    def open_line(file: Source) -> int | None:
        return next((log.open_line for log in logs if log.file.location == file.location), None)

    firm = {
        name: without_open_line(curve, open_line(run.origins.get(name, run.files[0])))
        for name, curve in run.series.items()
    }
    return replace(run, series={n: one for n, one in firm.items() if len(one)}, status="incomplete", is_running=True)
