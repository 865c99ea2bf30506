"""A writer, with what every destination needs around it: looking runs up, reading them back, and old copies."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from logbridge.config.plugins import blaming, load_writer
from logbridge.config.settings import as_list
from logbridge.model.errors import DestinationError, SettingsError, SourceError
from logbridge.model.options import WriteOptions
from logbridge.model.outline import Outline
from logbridge.model.run import Run
from logbridge.sync.contents import Contents, is_guessed, read_back
from logbridge.sync.files import FileRecord
from logbridge.sync.index import Index
from logbridge.sync.old_copies import History, OldCopy
from logbridge.sync.receipt import Entry, Receipt
from logbridge.transform.estimated_times import with_times
from logbridge.transform.masking import mask_text
from logbridge.writers.base import Attachment, Stored, Writer
from logbridge.writers.folder import FolderWriter
from logbridge.writers.ledger import with_ledger


class Destination:
    """One place that runs go to. It remembers what it has looked up, so keep it for the whole import.

    With `dry_run`, it is only ever read.
    """

    def __init__(self, name: str, options: WriteOptions, dry_run: bool = False) -> None:
        self.name, self.options, self.dry_run = name, options, dry_run
        writer = with_ledger(load_writer(name))
        with self.guarded():
            self.writer = writer(options)
        self.writer.dry_run = dry_run
        self.delivered: list[Stored] = []
        self._projects = {options.project: self}
        self._receipts: dict[str, tuple[dict[str, str], Receipt]] = {}
        self._last_read: tuple[tuple[str, str], Contents | None] | None = None

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns an exception in a plugin's writer into a `DestinationError` that names its file and line."""
        with blaming("writer", self.name, DestinationError):
            yield

    def check(self) -> None:
        with self.guarded():
            self.writer.check()

    def open_command(self, written: list[Stored]) -> str:
        with self.guarded():
            return mask_text(self.writer.open_command(written))

    def in_project(self, project: str | None) -> "Destination":
        """The same place, for a run that goes to a project of its own."""
        project = project or self.options.project
        if project not in self._projects:
            other = self._projects[project] = Destination(
                self.name, replace(self.options, project=project), self.dry_run
            )
            other.delivered = self.delivered
            if not self.writer.searches:
                other.index = self.index
            other.check()
        return self._projects[project]

    @contextmanager
    def locked(self, run_id: str) -> Iterator[None]:
        with nullcontext() if self.dry_run else self.writer.lock(run_id):
            yield

    def entries(self, run_id: str | None = None) -> list[Entry]:
        with self.guarded():
            return [*map(Entry.of if run_id is None else self._entry, self.writer.stored(run_id))]

    @cached_property
    def index(self) -> Index:
        return Index(self.entries())

    @cached_property
    def history(self) -> History:
        return History(self.writer.state_folder / "old")

    def related_ids(self, files: Iterable[FileRecord]) -> set[str]:
        """Of the runs that were read from a file in the same place as one of these, or with the same bytes."""
        if self.writer.searches:
            return set().union(*(self.writer.related(Receipt("", main=file).mark()) for file in files))
        return {entry.receipt.id for file in files for entry in self.index.related(file)}

    def contents(self, entry: Entry) -> Contents | None:
        """The run as it last was whole, or None if that cannot be read."""
        version = entry.stored.location, entry.receipt.written_by + entry.receipt.result
        if not self._last_read or self._last_read[0] != version:
            self._last_read = version, None
            with suppress(SourceError):
                self._last_read = version, self._contents(entry)
        return self._last_read[1]

    def write(
        self, run: Run, receipt: Receipt, attachments: list[Attachment], old: Entry | None, grown: bool
    ) -> Stored:
        """With `grown`, the old points are the start of the new ones."""
        if old and grown:
            stored = self.writer.extend(run, receipt.mark(), attachments, old.stored)
        else:
            stored = self.writer.write(run, receipt.mark(), attachments, old.stored if old else None)
        if "index" in vars(self):
            self.index.add(Entry(stored, receipt))
        self._last_read = None
        return stored

    def end(self, entry: Entry) -> None:
        """Leave a running run as it is, but no longer running."""
        with self.guarded(), self.locked(entry.receipt.id):
            if entry in self.entries(entry.receipt.id) and (found := self.contents(entry)):
                receipt = replace(entry.receipt, is_running=False, points=Outline.of(found.run.series))
                run = replace(found.run, id=receipt.key, status="incomplete", end_time=None)
                run = with_times(run) if self.writer.needs_times else run
                self.write(run, receipt, found.attachments, entry, grown=True)

    def set_aside(self, entry: Entry, import_id: str, removed: bool = False) -> None:
        """Keep an old copy of a run that is about to be changed or removed."""
        if copy := self.history.before_interruption(entry):
            self.history.hand_on(copy, import_id)
        elif not (entry.stored.complete or entry.stored.damaged) or entry.stored.location == "-":
            return
        elif isinstance(self.writer, FolderWriter):
            self.history.save(entry, import_id, self.writer.saved_files(entry.stored), removed)
        elif contents := self.contents(entry):
            self.history.save(entry, import_id, contents.packed(), removed)

    def restore(self, copy: OldCopy, current: Entry | None) -> Stored:
        """Put an old copy back, in place of what the run is now."""
        now, was = current.stored if current else None, copy.entry.stored
        if isinstance(self.writer, FolderWriter):
            return self.writer.put_back(copy.files(), now)
        contents = Contents.unpacked(copy.files())
        revived = None if now and now.location == was.location else self.writer.revive(was)
        stored = self.writer.write(contents.run, was.mark, contents.attachments, revived or now)
        if revived and now:
            self.writer.hand_over(now, stored)
            self.writer.remove(now)
        return stored

    def _entry(self, stored: Stored) -> Entry:
        """A mark is parsed once, since each log of a sweep that begins alike meets those of all the others."""
        known = self._receipts.get(stored.location)
        if not known or known[0] != stored.mark:
            known = self._receipts[stored.location] = dict(stored.mark), Receipt.parse(stored.mark)
        return Entry(stored, known[1])

    def _contents(self, entry: Entry) -> Contents | None:
        if entry.stored.complete or entry.stored.damaged or entry.stored.deleted:
            return None if entry.stored.location == "-" else _read(self.writer, entry.stored)
        if not (copy := self.history.before_interruption(entry)):
            return None
        if not isinstance(self.writer, FolderWriter):
            return Contents.unpacked(copy.files())
        with TemporaryDirectory() as folder:
            scratch = type(self.writer)(replace(self.options, out=Path(folder)))
            # Packing takes the media and attachments out of the folder before it goes.
            return Contents.unpacked(_read(scratch, scratch.put_back(copy.files(), None)).packed())


def open_destinations(
    to: str | Iterable[str], options: WriteOptions, *, for_writing: bool, dry_run: bool = False
) -> list[Destination]:
    """With `for_writing`, each is checked first. Reading and removing need no leave to write, and create no store."""
    if not (names := dict.fromkeys(as_list(to))):
        raise SettingsError("name at least one destination")
    if str(options.out) == "-" and len(names) > 1:
        raise SettingsError("only one destination can go to standard output")
    destinations = [Destination(name, options, dry_run) for name in names]
    for destination in destinations if for_writing else ():
        destination.check()
    return destinations


def _read(writer: Writer, stored: Stored) -> Contents:
    run = read_back(writer, stored)
    if is_guessed(run):  # runs are rewritten from their contents
        raise SourceError("its format has no reader of its own")
    return Contents(run, writer.attachments(stored))
