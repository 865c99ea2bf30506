"""What earlier imports left in the destinations, so that an archive's unchanged logs need not be parsed again."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from logbridge.archive.report import Row
from logbridge.archive.tasks import Job, Work
from logbridge.model.errors import SourceError
from logbridge.model.source import Source
from logbridge.sources.layout import is_settings, path_of
from logbridge.sync.destination import Destination
from logbridge.sync.files import origin_of, stamp_of
from logbridge.sync.reasons import kept_notice
from logbridge.sync.receipt import Entry


class Imported:
    """Asks the destinations' indexes about a job. Each destination is listed once, in the caller's process."""

    def __init__(self, work: Work, destinations: Sequence[Destination], may_skip: bool) -> None:
        self._work, self._may_skip = work, may_skip
        self._indexes = {destination: destination.index for destination in destinations}

    def unchanged(self, job: Job) -> list[Row]:
        """The job's rows, if every destination holds its runs as they would be written now; else none."""
        rows, request = [], self._work.request(job)
        for destination, index in self._indexes.items() if self._may_skip and request.skip_key else ():
            entries = []
            with suppress(SourceError):  # reading it will report that
                entries = index.unchanged(job.files, request.skip_key)
            if not entries or (
                request.options.replace and any(one.receipt.given or one.receipt.media for one in entries)
            ):
                return []
            rows += [_row(job, destination.name, entry) for entry in entries]
            for entry in () if destination.dry_run else entries:
                _note_move(destination, entry, job.files)
        return rows

    def is_new(self, files: Iterable[Source]) -> bool:
        """Whether no destination has a run that was read from any of these files."""
        return not any(index.at(origin_of(file)) for index in self._indexes.values() for file in files)

    def read_with(self, files: Iterable[Source], archive: Mapping[str, Source]) -> dict[str, Source]:
        """The files of the archive that an earlier import read into one run with any of these, by origin."""
        own = {origin_of(file): file for file in files}
        # Thousands of runs may share a settings file, which makes none of them a part of another.
        logs = [origin for origin, file in own.items() if not is_settings(path_of(file))] or own
        entries = (entry for index in self._indexes.values() for origin in logs for entry in index.at(origin))
        origins = {record.origin for entry in entries for record in entry.receipt.records} - own.keys()
        return {origin: archive[origin] for origin in origins if origin in archive}


def _note_move(destination: Destination, entry: Entry, files: list[Source]) -> None:
    """Tell a run where its files are now, so that it knows them there after they are cut or rotated."""
    old, stamp = entry.receipt, stamp_of(files)
    if old.stamp != stamp and not entry.stored.deleted and (moved := old.moved_to(files)):
        with destination.guarded(), destination.locked(old.id):
            if entry in destination.entries(old.id):
                destination.writer.update_mark(entry.stored, replace(moved, stamp=stamp).mark())


def _row(job: Job, destination: str, entry: Entry) -> Row:
    stored, receipt = entry
    row = job.row("deleted" if stored.deleted else "unchanged", stored.name, destination=destination)
    return replace(row, location=stored.location, points=receipt.points.points, notices=kept_notice(receipt.kept))
