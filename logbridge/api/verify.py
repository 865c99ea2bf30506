"""`verify`: reads the destinations back, and compares them with the sources."""

from collections.abc import Iterable
from typing import Any

from typing_extensions import Unpack

from logbridge.api.keywords import ArchiveSettings
from logbridge.archive.arguments import archive_request, existing_destinations
from logbridge.archive.imported import Holdings
from logbridge.archive.report import ArchiveReport, Row
from logbridge.archive.schedule import sweep
from logbridge.archive.tasks import Job, Work, points_of
from logbridge.config.settings import Sources
from logbridge.loading.load import read_source
from logbridge.model.errors import SourceError
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.sync.compare import differences
from logbridge.sync.deliver import Destination
from logbridge.sync.fingerprints import files_of, hash_of
from logbridge.transform.masking import mask_text
from logbridge.writers.base import Stored

_DIFFERENCES_SHOWN = 5


def verify(sources: Sources, to: str | Iterable[str], **settings: Unpack[ArchiveSettings]) -> ArchiveReport:
    """Compare every point, param and status of the sources' runs with what the destinations hold: check `report.ok`.

    Pass what was passed to `backfill` or `convert`. No run is written or changed.
    """
    call = archive_request(sources, settings)
    destinations = existing_destinations(to, call.options)
    unsynced = {stored.location for one in destinations for stored in one.writer.stored() if stored.unsynced}
    work, report = Comparison(call, destinations), ArchiveReport()
    sweep(call, work, report, Holdings(work))
    report.unsynced = [row.location for row in report.rows if row.location and row.location in unsynced]
    return report


class Comparison(Work):
    """Compares each job's runs with their stored copies."""

    NO_CHANGE = "same"

    def take(self, job: Job, runs: list[Run], destinations: list[Destination]) -> list[Row]:
        return [_compared(job, run, destination) for run in runs for destination in destinations]


def _compared(job: Job, run: Run, destination: Destination) -> Row:
    details: dict[str, Any] = {"destination": destination.name, "points": points_of(run)}
    if destination.writer.tracks(run):
        return job.row("already tracked", run.name, **details)
    expected, stored = destination.expected(run, job.groups[0].labels)
    if stored is None:
        return job.row("missing", run.name, **details)
    details["location"] = mask_text(stored.location)
    if stored.deleted:
        return job.row("deleted", stored.name, **details)
    if stored.complete and _is_outgrown(run, stored):
        return job.row("same", stored.name, reason="a copy of a log that has grown since", **details)
    faults = _faults(expected, stored, destination)
    if len(faults) > _DIFFERENCES_SHOWN:
        faults[_DIFFERENCES_SHOWN:] = [f"and {len(faults) - _DIFFERENCES_SHOWN:,} more"]
    return job.row(
        "different" if faults else "same", stored.name, reason=mask_text("; ".join(faults)) or None, **details
    )


def _is_outgrown(run: Run, stored: Stored) -> bool:
    now = [hash_of(file)[1] for file in files_of(run)]
    return stored.mark["hash"] not in now and any(one.startswith((*stored.mark["earlier"].split(),)) for one in now)


def _faults(expected: Run, stored: Stored, destination: Destination) -> list[str]:
    if not stored.complete:
        return ["it is half-written, or its files were changed"]
    copies = sum(
        one.mark["key"] == stored.mark["key"] for one in destination.writer.stored(stored.mark["id"]) if not one.deleted
    )
    if copies > 1:
        return [f"it is stored {copies} times"]
    try:
        found = read_source(stored.location, ReadOptions())
    except SourceError as error:
        return [f"it cannot be read back: {error}"]
    if len(found) > 1:
        return [f"it reads back as {len(found)} runs"]
    return differences(expected, found[0])
