"""What the destinations held when an import began."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from logbridge.archive.report import Row
from logbridge.archive.tasks import Job, Work
from logbridge.model.errors import SourceError
from logbridge.sync.deliver import Destination
from logbridge.sync.fingerprints import stamp_of
from logbridge.sync.receipt import Imported
from logbridge.writers.base import Stored


class Holdings:
    """Listed once, in the caller's process. With no destinations, it spares no work and removes nothing."""

    def __init__(self, work: Work, destinations: Sequence[Destination] = (), dry_run: bool = False) -> None:
        self._work, self._dry_run = work, dry_run
        self._imported: dict[str, Imported] = {}
        self._by_stamp: dict[str, list[tuple[Destination, Stored]]] = defaultdict(list)
        for destination in destinations:
            stored = destination.writer.stored()
            self._imported[destination.name] = Imported(stored)
            for one in stored:
                if one.mark.get("stamp") and not one.deleted:
                    self._by_stamp[one.mark["stamp"]].append((destination, one))

    def unchanged(self, job: Job) -> list[Row]:
        """The job's rows, if every destination holds its runs as they would be written now; else none."""
        rows, settings = [], self._work.settings(job)
        for name, imported in self._imported.items():
            stored = None
            with suppress(SourceError):  # reading it will report that
                stored = imported.unchanged(job.files, settings)
            if not stored:
                return []
            for one in stored:
                outcome = "deleted" if one.deleted else "unchanged"
                rows.append(job.row(outcome, one.name, destination=name, location=one.location, points=_points(one)))
        return rows

    def retire(self, job: Job, reason: str) -> list[Row]:
        """Remove what an earlier import made of exactly these files, now that they are grouped another way."""
        rows = []
        for destination, stored in self._by_stamp.pop(stamp_of(job.files), []):
            if not self._dry_run:
                with destination.writer.lock(stored.mark["id"]):
                    destination.writer.remove(stored)
            rows.append(job.row("replaced", stored.name, destination=destination.name, reason=reason))
        return rows

    def retire_if_joined_otherwise(self, job: Job, runs: int) -> list[Row]:
        """The same, for the launches within one run's folder, which now make so many `runs`."""
        (group,) = job.groups
        other = self._work.settings(Job([replace(group, join=not group.join)]))
        marks = [stored.mark for _, stored in self._by_stamp.get(stamp_of(job.files), [])]
        if any(mark["settings"] == other and not mark["part"].endswith(f"/{runs}") for mark in marks):
            return self.retire(job, "its launches are joined now" if group.join else "split into its launches")
        return []


def _points(stored: Stored) -> int | None:
    """From the outline in its mark, unless that lists only a sample of the curves."""
    curves, _, *listed = stored.mark["points"].split()
    return sum(int(one.partition(":")[2]) for one in listed) if len(listed) == int(curves) else None
