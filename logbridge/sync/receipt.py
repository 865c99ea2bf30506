"""What a destination remembers of a run: enough to recognise its source and its points later, without either.

A writer stores a receipt as its *mark*, a flat dict of strings. The mark's keys are a stored format. They stay as they
are when a field is renamed here, and a new key needs a default for the marks that lack it.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from logbridge.model.digests import columns_digest, digest
from logbridge.model.errors import SourceError
from logbridge.model.outline import LISTED_CURVES, Outline
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources.opening import open_source
from logbridge.sync.files import FileRecord, local_path, origin_of
from logbridge.sync.media import media_digest
from logbridge.writers.base import Stored

VERSION = 1
"""Raise it only for a change that an earlier release would misread. Marks of lower versions must still parse."""
_TEXT_KEYS = {
    "id": "id",
    "key": "key",
    "created_by": "import",
    "written_by": "written",
    "release": "release",
    "path": "path",
    "stamp": "stamp",
    "content": "content",
    "skip_key": "settings",
    "labels": "labels",
    "params": "params",
    "result": "result",
    "given": "given",
    "kept": "kept",
    "media": "media",
}


@dataclass(frozen=True)
class Receipt:
    """The record of one stored run: which it is, its source, its settings and its content. Most fields are hashes."""

    # Which run it is, and who wrote it.
    id: str
    """The run's id, which logs that begin alike share."""
    key: str = ""
    """Unique in the destination, and the same for the whole life of the run."""
    created_by: str = ""
    written_by: str = ""
    """The import that last wrote it."""
    release: str = ""
    version: int = VERSION

    # What it was read from.
    main: FileRecord = field(default_factory=FileRecord)
    """The richest file."""
    path: str = ""
    """Where the main file was, if on a local disk; for a rotated or joined log, the part that it is named after."""
    earlier: tuple[str, ...] = ()
    """The start of the main file's hash at each length that it had before."""
    files: tuple[FileRecord, ...] | None = None
    """Every file that the stored run owes something to. None in a mark of release 0.1."""
    folder_params: dict[str, str] = field(default_factory=dict)
    """The params that its path states, each value as a hash."""
    stamp: str = ""
    content: str = ""
    part: int = 1
    parts: int = 1
    """How many runs its files gave."""

    # What was asked for.
    settings: dict[str, str] | None = None
    """A hash of each setting that was not at its default. None in a mark of release 0.1."""
    skip_key: str = ""
    """A backfill does not parse files again whose `stamp` or `content` it finds under its own skip key."""
    labels: str = ""
    """Of the name, project and attachment options, which `result` does not cover."""

    # What was written.
    points: Outline = field(default_factory=lambda: Outline.of({}))
    points_as_read: Outline | None = None
    """Before corrections, where they changed a run that is known by its points."""
    params: str = ""
    """Of the params as read."""
    result: str = ""
    media: str = ""
    """Of its media and artifacts, if it has any."""
    given: str = ""
    """If the source had shrunk, what `result` would have been without the things that were kept."""
    kept: str = ""
    """Those things, in words."""
    is_running: bool = False
    """The run was being followed, so it may hold more points than this receipt says."""
    extra: dict[str, str] = field(default_factory=dict)
    """What the writer added to the mark."""

    def mark(self) -> dict[str, str]:
        files = self.files or ()
        facts = {
            "files": self.files and [[one.origin, one.length, one.hash, one.name] for one in files],
            "folder_params": self.folder_params,
            "settings": self.settings,
        }
        return self.extra | {
            **{key: getattr(self, name) for name, key in _TEXT_KEYS.items()},
            "version": str(self.version),
            "origin": self.main.origin,
            "length": str(self.main.length),
            "hash": self.main.hash,
            "other_origin": " ".join(one.origin for one in files if one.origin != self.main.origin),
            "other_hash": " ".join(one.hash for one in files if one.hash != self.main.hash),
            "earlier": " ".join(self.earlier),
            "part": f"{self.part}/{self.parts}",
            "points": str(self.points),
            "read": str(self.points_as_read or ""),
            "facts": json.dumps(facts),
            "running": "yes" * self.is_running,
        }

    @classmethod
    def parse(cls, mark: dict[str, str]) -> "Receipt":
        """Of a mark from a newer release, only the plain texts are read."""
        texts: dict[str, Any] = {name: mark.get(key, "") for name, key in _TEXT_KEYS.items()}
        origin, whole, stored_version = mark.get("origin", ""), mark.get("hash", ""), int(mark.get("version", 1))
        if stored_version > VERSION:
            return cls(**texts, version=stored_version, main=FileRecord(origin, 0, whole))
        facts = json.loads(mark.get("facts", "{}"))
        part, parts = map(int, mark["part"].split("/"))
        return cls(
            **texts,
            main=FileRecord(origin, int(mark["length"]), whole),
            earlier=tuple(mark["earlier"].split()),
            files=None if facts.get("files") is None else tuple(FileRecord(*one) for one in facts["files"]),
            folder_params=facts.get("folder_params", {}),
            settings=facts.get("settings"),
            part=part,
            parts=parts,
            points=Outline.parse(mark["points"]),
            points_as_read=Outline.parse(mark["read"]) if mark["read"] else None,
            is_running=bool(mark.get("running")),
            extra={key: value for key, value in mark.items() if key not in _own_keys()},
        )

    @property
    def records(self) -> tuple[FileRecord, ...]:
        """The main file, and all the others."""
        return (self.main, *(self.files or ())) if self.main.hash else ()

    @cached_property
    def file_hashes(self) -> tuple[str, ...]:
        """Of each file's place, and of its bytes."""
        return tuple(value for record in self.records for value in (record.origin, record.hash))

    @property
    def is_still_there(self) -> bool:
        """Whether the main file is where it was, as it was or longer."""
        with suppress(SourceError, OSError):
            if self.path and Path(self.path).is_file():
                file = open_source(self.path)
                return any(one.begins(file) for one in self.records)
        return False

    def moved_to(self, sources: Sequence[Source]) -> "Receipt | None":
        """The receipt with the places of these files, which have the same bytes. None if they are only copies."""
        now = {FileRecord.of(source).hash: source for source in sources}
        named = next((one for one in self.records if one.origin == digest(self.path) and one.hash in now), self.main)
        main = now.get(named.hash)
        if self.is_still_there and not (main and origin_of(main) == named.origin):
            return None
        files = tuple(FileRecord.of(now[one.hash]) if one.hash in now else one for one in self.files or ())
        moved = replace(self, files=files)
        return replace(moved, main=replace(self.main, origin=origin_of(main)), path=local_path(main)) if main else moved


class Entry(NamedTuple):
    """A run in a destination, with its receipt."""

    stored: Stored
    receipt: Receipt

    @classmethod
    def of(cls, stored: Stored) -> "Entry":
        return cls(stored, Receipt.parse(stored.mark))


@cache
def release() -> str:
    return version("logbridge")


def short_hash(file_hash: str) -> str:
    """The form of a hash in `Receipt.earlier`."""
    return file_hash[:12]


def result_of(run: Run, points: Outline) -> str:
    """A hash of all that is written of a run, but for what follows from its source's place: names and `source`."""
    curves = [run.series[name] for name in sorted(run.series)]
    unlisted = curves if len(curves) > LISTED_CURVES else []
    columns = [*(curve.times for curve in curves), *(curve.values for curve in unlisted)]
    steps = columns_digest(curve.steps for curve in unlisted)
    hashes = {key: columns_digest([one]) for key, one in {id(one): one for one in columns}.items() if one is not None}
    notes = [{"kind": one.kind, "text": one.text, "step": one.step, "line": one.line} for one in run.notes]
    facts = json.dumps([run.params, run.tags, notes, run.status, run.start_time, run.end_time], sort_keys=True)
    group = [run.group_key] if run.group else []  # a run without one keeps the hash that release 0.1 gave it
    media = filter(None, [media_digest(run)])
    return digest(
        str(points), sorted(run.series), steps, [hashes.get(id(one)) for one in columns], facts, *group, *media
    )


def with_content(receipt: Receipt, run: Run) -> Receipt:
    """The receipt for writing this run, where that is not just what its source gave."""
    points = Outline.of(run.series)
    return replace(receipt, points=points, result=result_of(run, points), media=media_digest(run))


@cache
def _own_keys() -> frozenset[str]:
    return frozenset(Receipt("").mark())
