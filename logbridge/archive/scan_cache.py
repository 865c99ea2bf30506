"""What reading a group of files showed, kept in the user's cache folder so that it need not be read again.

The destination alone says what has been imported. This only spares parsing, and can be deleted at any time.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field

from platformdirs import user_cache_path

from logbridge.archive.finding import Group
from logbridge.loading.continuation import Link, Span
from logbridge.model.digests import digest
from logbridge.sync.receipt import release
from logbridge.sync.request import changed_options
from logbridge.transform.scales import Scale

_FILE_NAME = "surveys-3.sqlite"


@dataclass(frozen=True)
class Survey:
    """Enough to plan with."""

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


class Surveys:
    """One entry a group, valid while its files keep their sizes and times."""

    def __init__(self, database: sqlite3.Connection | None = None) -> None:
        self._database = database

    def get(self, group: Group) -> Survey | None:
        if not self._database:
            return None
        with suppress(sqlite3.Error):
            for (text,) in self._database.execute("SELECT survey FROM surveys WHERE place=? AND stamp=?", _key(group)):
                fields = json.loads(text)
                if link := fields.pop("link"):
                    link = Link(**link | {"spans": {axis: Span(*span) for axis, span in link["spans"].items()}})
                return Survey(**fields, link=link)
        return None

    def put(self, group: Group, survey: Survey) -> None:
        if self._database and all(file.kind == "file" and file.modified for file in group.files):
            with suppress(sqlite3.Error):
                self._database.execute(
                    "REPLACE INTO surveys VALUES (?, ?, ?)", (*_key(group), json.dumps(survey, default=vars))
                )


@contextmanager
def cached_surveys(read_only: bool) -> Iterator[Surveys]:
    """A cache that is read-only, full or damaged costs time, and must not stop an import."""
    try:
        path = user_cache_path("logbridge", ensure_exists=not read_only) / _FILE_NAME
        address = path.absolute().as_uri() + "?mode=ro&immutable=1" * read_only
        database = sqlite3.connect(address, timeout=1, isolation_level=None, uri=True)
        if not read_only:
            database.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
                "CREATE TABLE IF NOT EXISTS surveys (place TEXT PRIMARY KEY, stamp TEXT, survey TEXT)"
            )
    except (OSError, sqlite3.Error):
        database = None
    with closing(database) if database else nullcontext():
        yield Surveys(database)


def _key(group: Group) -> tuple[str, str]:
    files = [(str(file.path or file.location), file.size, file.modified) for file in group.files]
    return ascii(files[0][0]), digest(release(), files, str(changed_options(group.options)), group.join)
