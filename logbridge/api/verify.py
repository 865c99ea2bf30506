"""`verify`: reads the destinations back, and compares them with the sources."""

from collections.abc import Iterable
from functools import partial

from typing_extensions import Unpack

from logbridge.api.keywords import ArchiveSettings
from logbridge.api.saving import saves_recipe
from logbridge.archive.arguments import archive_request
from logbridge.archive.imported import Imported
from logbridge.archive.report import ArchiveReport, Row
from logbridge.archive.schedule import work_through
from logbridge.archive.tasks import Job, Work, points_of
from logbridge.config.settings import Sources
from logbridge.model.errors import SourceError
from logbridge.model.run import Run
from logbridge.sync.contents import Contents, read_back
from logbridge.sync.deliver import ready, stored_copy, why_not_taken
from logbridge.sync.destination import Destination, open_destinations
from logbridge.sync.differences import differences
from logbridge.sync.keeping import keep
from logbridge.sync.match import Match
from logbridge.sync.request import Request
from logbridge.transform.masking import mask_text

_DIFFERENCES_SHOWN = 5


@saves_recipe
def verify(sources: Sources, to: str | Iterable[str], **settings: Unpack[ArchiveSettings]) -> ArchiveReport:
    """Compare every point, param, status and file of the sources' runs with their stored copies: check `report.ok`.

    Pass what was passed to `backfill` or `convert`. No run is written or changed.
    """
    call = archive_request(sources, settings)
    destinations = open_destinations(to, call.options, for_writing=False, dry_run=True)
    unsynced = {stored.location for one in destinations for stored, _ in one.entries() if stored.unsynced}
    work, report = Comparison(call, destinations), ArchiveReport()
    work_through(call, work, report, Imported(work, destinations, may_skip=False))
    report.unsynced = [row.location for row in report.rows if row.location and row.location in unsynced]
    return report


class Comparison(Work):
    """Compares each job's runs with their stored copies."""

    NO_CHANGE = "same"

    def take(self, job: Job, runs: list[Run], destinations: list[Destination]) -> list[Row]:
        request = self.request(job)
        runs = ready(runs, request)
        return [_compared(job, run, one, request, runs) for run in runs for one in destinations]


def _compared(job: Job, run: Run, destination: Destination, request: Request, runs: list[Run]) -> Row:
    row = partial(job.row, destination=destination.name, points=points_of(run))
    if destination.writer.tracks(run):
        return row("already tracked", run.name)
    if reason := why_not_taken(run, destination):
        return row("skipped", run.name, reason=reason)
    expected, match = stored_copy(run, destination, request, runs)
    if match.entry is None:
        return row("missing", run.name)
    stored = match.entry.stored
    row = partial(row, location=mask_text(stored.location))
    if stored.deleted:
        return row("deleted", stored.name)
    if match.is_outgrown:
        return row("same", stored.name, reason="a copy of a log that has grown since")
    faults, note = _faults(expected, match, destination)
    if len(faults) > _DIFFERENCES_SHOWN:
        faults[_DIFFERENCES_SHOWN:] = [f"and {len(faults) - _DIFFERENCES_SHOWN:,} more"]
    return row("different" if faults else "same", stored.name, reason=mask_text("; ".join(faults)) or note)


def _faults(expected: Run, match: Match, destination: Destination) -> tuple[list[str], str | None]:
    """What is wrong with the stored run; and a remark, if it rightly holds more than its source."""
    assert match.entry
    stored, receipt = match.entry
    if not stored.complete:
        return ["it is half-written, or its files were changed"], None
    if copies := sum(one.receipt.key == receipt.key for one in match.obsolete):
        return [f"it is stored {copies + 1} times"], None
    try:
        with destination.guarded():
            found = read_back(destination.writer, stored)
    except SourceError as error:
        return [f"it cannot be read back: {error}"], None
    if (match.lost or receipt.kept) and not destination.options.replace:
        together, kept = keep(Contents(found, []), Contents(expected, []), takes_new_names=False)
        return differences(together.run, found), "it has more than its source, which has shrunk" if kept else None
    return differences(expected, found), None
