"""The `backfill` function, and what it does with each job's runs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from typing_extensions import Unpack

from logbridge.api.keywords import ArchiveSettings
from logbridge.api.saving import saves_recipe
from logbridge.archive.arguments import ArchiveRequest, archive_request
from logbridge.archive.imported import Imported
from logbridge.archive.labelling import Found
from logbridge.archive.report import ArchiveReport, Row
from logbridge.archive.schedule import work_through
from logbridge.archive.tasks import Job, Work
from logbridge.config.settings import Sources
from logbridge.model.errors import DestinationError
from logbridge.model.run import Run
from logbridge.sync.deliver import Deliver, deliver
from logbridge.sync.destination import Destination, open_destinations
from logbridge.writers.base import Stored


@saves_recipe
def backfill(
    sources: Sources, to: str | Iterable[str], *, dry_run: bool = False, **settings: Unpack[ArchiveSettings]
) -> ArchiveReport:
    """Convert every run below folders, globs, archives and URLs. What is already there is skipped.

    A source that fails is a row of the report, and the rest go on: check `report.ok`. `name`, `project` and the
    values of `tags` are path templates. `progress` is called with the report each time that it grows.
    """
    call = archive_request(sources, settings)
    destinations = open_destinations(to, call.options, for_writing=True, dry_run=dry_run)
    return import_archive(call, Import(call, destinations), destinations)


def import_archive(
    call: ArchiveRequest, work: "Import", destinations: list[Destination], found: Found | None = None
) -> ArchiveReport:
    report = ArchiveReport(None if work.dry_run else work.import_id)
    work_through(call, work, report, Imported(work, destinations, may_skip=True), found)
    restarts = (notice for row in report.rows for notice in row.notices if notice.code == "restart-tensorboard")
    report.notices += dict.fromkeys(restarts)
    for destination in () if work.dry_run or report.stopped else destinations:
        rows = [row for row in report.rows if row.destination == destination.name and row.outcome != "deleted"]
        if stored := [Stored(row.location, row.name, {}) for row in rows if row.location]:
            with suppress(DestinationError):  # a server that has just gone must not cost the report
                report.open_commands[destination.name] = destination.open_command(stored)
    return report


class Import(Work):
    """Writes each job's runs."""

    NO_CHANGE = "unchanged"

    def __init__(self, call: ArchiveRequest, destinations: list[Destination], deliver: Deliver = deliver) -> None:
        super().__init__(call, destinations)
        self._deliver = deliver

    def take(self, job: Job, runs: list[Run], destinations: list[Destination]) -> list[Row]:
        rows = []
        for run, done in zip(runs, self._deliver(runs, destinations, self.request(job)), strict=True):
            for outcome in done.outcomes:
                files, destination = run.files if len(runs) > 1 else None, outcome.destination
                row = job.row(outcome.action, outcome.name, files, destination=destination, reason=outcome.reason)
                notices = [notice for notice in (*done.notices, *outcome.notices) if notice.kind != "matched"]
                rows.append(replace(row, location=outcome.location or None, points=done.points, notices=notices))
                joined = f"its files are joined to {outcome.name} now, which takes its place"
                retired = [notice.sample or "" for notice in notices if notice.code == "took-the-place-of"]
                rows += [replace(row, outcome="replaced", name=name, reason=joined) for name in retired]
        return rows
