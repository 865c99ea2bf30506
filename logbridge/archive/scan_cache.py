"""What reading a group of files showed, kept in the user's cache folder so that it need not be read again.

The destination alone says what has been imported. This only spares parsing, and can be deleted at any time.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace

from platformdirs import user_cache_path

from logbridge.archive.labelling import Group
from logbridge.codecs.sqlite import sqlite_file_uri
from logbridge.loading.continuation import Link, Span
from logbridge.loading.twins import Sketch
from logbridge.model.digests import digest
from logbridge.sync.receipt import release
from logbridge.sync.request import changed_options
from logbridge.transform.scales import Scale

_FILE_NAME = "scans-5.sqlite"

Key = tuple[str, str]
"""An entry's place, and a hash of all that it depends on."""


@dataclass(frozen=True)
class Scan:
    """What reading one group of files showed: enough to schedule it without reading it again."""

    points: list[int] = field(default_factory=list)
    """Of each run."""
    reason: str = ""
    """Why there is no run."""
    content: str = ""
    """A hash of the files' bytes."""
    matched: list[str] = field(default_factory=list)
    """The user's patterns that matched."""
    link: Link | None = None
    scales: dict[str, Scale] = field(default_factory=dict)
    """Whether each accuracy or the like is a percentage or a fraction."""
    sketches: list[Sketch] = field(default_factory=list)
    """Of each run."""
    passed: dict[str, str] = field(default_factory=dict)
    """The reason for each file that gave a run which is no training."""


class ScanCache:
    """Scans, and the summaries of `compare`. An entry holds while its files keep their sizes and times."""

    def __init__(self, database: sqlite3.Connection | None = None) -> None:
        self._database = database

    def get(self, key: Key | None) -> str | None:
        if self._database and key:
            with suppress(sqlite3.Error):
                for (text,) in self._database.execute("SELECT text FROM scans WHERE place=? AND stamp=?", key):
                    return str(text)
        return None

    def put(self, key: Key | None, text: str) -> None:
        if self._database and key:
            with suppress(sqlite3.Error):
                self._database.execute("REPLACE INTO scans VALUES (?, ?, ?)", (*key, text))

    def scan_of(self, group: Group, with_sketches: bool) -> Scan | None:
        """The sketches are most of an entry, and are kept on a line of their own."""
        if not (text := self.get(key_of("scan", [group]))):
            return None
        facts, sketches = text.split("\n")
        fields = json.loads(facts)
        if link := fields.pop("link"):
            link = Link(**link | {"spans": {axis: Span(*span) for axis, span in link["spans"].items()}})
        fields["sketches"] = [Sketch(**one) for one in json.loads(sketches)] if with_sketches else []
        return Scan(**fields, link=link)

    def put_scan(self, group: Group, scan: Scan) -> None:
        lines = (json.dumps(part, default=vars) for part in (replace(scan, sketches=[]), scan.sketches))
        self.put(key_of("scan", [group]), "\n".join(lines))


@contextmanager
def cached_scans(read_only: bool) -> Iterator[ScanCache]:
    """A cache that is read-only, full or damaged costs time, and must not stop an import."""
    try:
        path = user_cache_path("logbridge") / _FILE_NAME
        if not read_only:
            path.parent.mkdir(parents=True, exist_ok=True)
        address = sqlite_file_uri(path.absolute()) + "?mode=ro&immutable=1" * read_only
        database = sqlite3.connect(address, timeout=1, isolation_level=None, uri=True)
        if not read_only:
            database.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
                "CREATE TABLE IF NOT EXISTS scans (place TEXT PRIMARY KEY, stamp TEXT, text TEXT)"
            )
    except (OSError, sqlite3.Error):
        database = None
    with closing(database) if database else nullcontext():
        yield ScanCache(database)


def key_of(kind: str, groups: list[Group], *settings: object) -> Key | None:
    """None if a change could go unnoticed, as in a store or a pipe. `settings` are whatever else decides the entry."""
    files = [file for group in groups for file in group.files]
    if not all(file.kind == "file" and file.modified for file in files):
        return None
    stamps = [(str(file.path or file.location), file.size, file.modified) for file in files]
    options = str(changed_options(groups[0].options))
    return ascii((kind, stamps[0][0])), digest(release(), stamps, options, groups[0].join, *settings)
