"""The `backfill` function, and what it does with each job's runs."""

from collections.abc import Iterable
from contextlib import suppress

from typing_extensions import Unpack

from logbridge.api.convert import checked_destinations
from logbridge.api.keywords import ArchiveSettings
from logbridge.archive.arguments import ArchiveRequest, archive_request
from logbridge.archive.imported import Holdings
from logbridge.archive.report import ArchiveReport, Row
from logbridge.archive.schedule import sweep
from logbridge.archive.tasks import Job, Work
from logbridge.config.settings import Sources
from logbridge.model.errors import DestinationError
from logbridge.model.run import Run
from logbridge.sync.deliver import Destination, deliver
from logbridge.transform.masking import mask_text
from logbridge.writers.base import Stored


def backfill(
    sources: Sources, to: str | Iterable[str], *, dry_run: bool = False, **settings: Unpack[ArchiveSettings]
) -> ArchiveReport:
    """Convert every run below folders, globs, archives and URLs. What is already there is skipped.

    A source that fails is a row of the report, and the rest go on: check `report.ok`. `name`, `project` and the
    values of `tags` are path templates. `progress` is called with the report each time that it grows.
    """
    call = archive_request(sources, settings)
    destinations = checked_destinations(to, call.options)
    work = Import(call, destinations, dry_run)
    report = ArchiveReport(None if dry_run else work.import_id)
    sweep(call, work, report, Holdings(work, destinations, dry_run))
    for destination in () if dry_run or report.stopped else destinations:
        rows = [row for row in report.rows if row.destination == destination.name and row.outcome != "deleted"]
        if stored := [Stored(row.location, row.name, {}) for row in rows if row.location]:
            with suppress(DestinationError):  # a server that has just gone must not cost the report
                report.open_commands[destination.name] = mask_text(destination.writer.open_command(stored))
    return report


class Import(Work):
    """Writes each job's runs."""

    NO_CHANGE = "unchanged"

    def __init__(self, call: ArchiveRequest, destinations: list[Destination], dry_run: bool) -> None:
        super().__init__(call, destinations)
        self.dry_run = dry_run

    def take(self, job: Job, runs: list[Run], destinations: list[Destination]) -> list[Row]:
        # Without settings in its marks, a job that `--limit` cut short is not taken for done the next time.
        settings = self.settings(job) if job.most_runs is None else ""
        reports = deliver(runs, destinations, self.import_id, job.groups[0].labels, settings, self.dry_run, job.files)
        return [
            job.row(
                outcome.action,
                outcome.name,
                files=run.files if len(runs) > 1 else None,
                destination=outcome.destination,
                location=outcome.location or None,
                points=done.points,
                notices=[notice for notice in (*done.notices, *outcome.notices) if notice.kind != "matched"],
            )
            for run, done in zip(runs, reports, strict=True)
            for outcome in done.outcomes
        ]
