"""Old copies: each run as it was before an import changed or removed it, kept so that `undo` can put it back.

A copy is the zip file `<folder>/<hash of the run's key>/<import id>.zip`. Its `about.json` has the run's name, location
and mark. Its other members are numbered, and `about.json` lists their names: for a destination on disk they are the
run's own files, and for any other the run as JSON, its curves' columns, its files
and its attachments.
"""

import json
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

from logbridge.model.digests import digest
from logbridge.model.errors import DestinationError
from logbridge.sync.receipt import Entry
from logbridge.writers.base import Stored

DAYS_KEPT = 30
COPIES_KEPT = 10  # of each run, so that importing a growing log every minute does not fill the disk
_BLOCK, _SAMPLE = 2**20, 2**14


@dataclass(frozen=True)
class OldCopy:
    """One zip file. It is opened only when its contents are asked for."""

    path: Path

    @property
    def import_id(self) -> str:
        """The import that changed or removed the run."""
        return self.path.stem

    @property
    def name(self) -> str:
        """The run's name, if the copy can still be read."""
        with suppress(DestinationError):
            return self.entry.stored.name
        return ""

    @property
    def was_removed(self) -> bool:
        return bool(self._about["removed"])

    @cached_property
    def entry(self) -> Entry:
        return Entry.of(Stored(*(self._about[name] for name in ("location", "name", "mark"))))

    def files(self) -> dict[str, Iterable[bytes]]:
        opened = cache(partial(zipfile.ZipFile, self.path))  # once, as opening it reads the list of all its members
        return {name: self._blocks(opened, str(number)) for number, name in enumerate(self._about["files"])}

    def delete(self) -> None:
        with _errors(self.path):
            self.path.unlink(missing_ok=True)
        with suppress(OSError):
            self.path.parent.rmdir()

    @cached_property
    def _about(self) -> dict[str, Any]:
        return dict(json.loads(b"".join(self._blocks(partial(zipfile.ZipFile, self.path), "about.json"))))

    def _blocks(self, opened: Callable[[], zipfile.ZipFile], member: str) -> Iterator[bytes]:
        with _errors(self.path), opened().open(member) as stream:
            while block := stream.read(_BLOCK):
                yield block


class History:
    """The old copies of one destination."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._has_expired = False

    def save(self, entry: Entry, import_id: str, files: Mapping[str, Iterable[bytes]], removed: bool) -> None:
        """Keep the run as it is now. If this import has changed it before, the earlier copy stays instead."""
        if not self._has_expired:
            self._has_expired = True
            for copy in self.older_than(DAYS_KEPT):
                copy.delete()
        stored, path = entry.stored, self._folder_of(entry.receipt.key) / f"{import_id}.zip"
        about = {"version": 1, "location": stored.location, "name": stored.name, "mark": stored.mark}
        with _errors(self.folder):
            if not path.exists():
                _write(path, about | {"removed": removed, "files": [*files]}, files.values())
        for copy in self.of(entry.receipt.key)[COPIES_KEPT:]:
            copy.delete()

    def of(self, key: str) -> list[OldCopy]:
        """The copies of one run, the latest first."""
        return self._listed(self._folder_of(key), "*.zip")

    def made_by(self, import_id: str) -> list[OldCopy]:
        return [copy for copy in self._listed(self.folder, "*/*.zip") if copy.import_id == import_id]

    def older_than(self, days: float) -> list[OldCopy]:
        until = time.time() - days * 86_400
        return [copy for copy in self._listed(self.folder, "*/*.zip") if _modified(copy.path) <= until]

    def before_interruption(self, entry: Entry) -> OldCopy | None:
        """For a half-written run, the copy that was made just before that write began."""
        if entry.stored.complete or entry.stored.damaged:
            return None
        # Some writers give a run its new mark first, and others last.
        latest, written_by = self.of(entry.receipt.key)[:1], entry.receipt.written_by
        return next((one for one in latest if written_by in (one.import_id, one.entry.receipt.written_by)), None)

    def hand_on(self, copy: OldCopy, import_id: str) -> None:
        """Make an interrupted import's copy that of the import which finishes its work. Both names lead to it."""
        with _errors(self.folder):
            part = copy.path.with_name("next.part")
            shutil.copyfile(copy.path, part)
            part.replace(copy.path.with_name(f"{import_id}.zip"))

    def _folder_of(self, key: str) -> Path:
        return self.folder / digest(key)

    def _listed(self, folder: Path, pattern: str) -> list[OldCopy]:
        with _errors(self.folder):
            return [OldCopy(path) for path in sorted(folder.glob(pattern), key=_modified, reverse=True)]


def _write(path: Path, about: dict[str, Any], members: Iterable[Iterable[bytes]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name("next.part")
    try:
        with zipfile.ZipFile(part, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("about.json", json.dumps(about))
            for number, blocks in enumerate(members):
                rest = iter(blocks)
                first = next(rest, b"")
                archive.compression = zipfile.ZIP_STORED if _is_packed(first) else zipfile.ZIP_DEFLATED
                with archive.open(str(number), "w", force_zip64=True) as member:
                    member.writelines(chain([first], rest))
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def _is_packed(block: bytes) -> bool:
    """Pictures and weights would take long to compress, and gain nothing."""
    sample = block[-_SAMPLE:]
    return len(zlib.compress(sample, 1)) > 0.9 * len(sample)


def _modified(path: Path) -> float:
    with suppress(FileNotFoundError):  # another process has just purged it
        return path.stat().st_mtime
    return time.time()


@contextmanager
def _errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DestinationError(f"cannot use the old copy or copies at {path}: {reason}") from error
