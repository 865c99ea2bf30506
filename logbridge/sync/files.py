"""Recognises a source file again by its bytes, after it has been moved, compressed or appended to."""

import hashlib
import math
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from weakref import WeakKeyDictionary

from logbridge.loading.identity import blocks
from logbridge.model.digests import digest
from logbridge.model.errors import SourceError
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources.rotated import Concatenated
from logbridge.transform.masking import mask_text

_hashes: WeakKeyDictionary[Source, dict[int | None, tuple[int, str]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class FileRecord:
    """A file as it was when it was read. `length` and `hash` are of its bytes, decompressed."""

    origin: str = ""
    """A hash of where it was. Empty for a pipe."""
    length: int = 0
    hash: str = ""
    name: str = ""

    @classmethod
    def of(cls, source: Source) -> "FileRecord":
        try:
            length, whole = hash_of(source)
        except SourceError:  # a damaged file beside a run's log must not cost the run; reading reports it
            length, whole = 0, stamp_of([source])
        return cls(origin_of(source), length, whole, mask_text(source.name))

    def begins(self, source: Source) -> bool:
        """Whether `source` is this file, as it was or with more appended."""
        now = FileRecord.of(source)
        if 0 < self.length < now.length:
            return hash_of(source, self.length)[1] == self.hash
        return self.hash == now.hash or (self.length == 0 and self.origin == now.origin)


def files_of(run: Run) -> list[Source]:
    """The files whose bytes say which run this is. A database keeps changing, and holds many runs."""
    return [] if run.traits.is_store else [source for source in run.files if source.kind == "file"]


def single_files(sources: Iterable[Source]) -> list[Source]:
    """The sources, with each rotated or joined log as its parts."""
    return [part for one in sources for part in (single_files(one.parts) if isinstance(one, Concatenated) else [one])]


def lost_files(records: Iterable[FileRecord], sources: Sequence[Source]) -> list[FileRecord]:
    """The records of files that are gone from `sources`, or were cut or rewritten."""
    now = {FileRecord.of(source).hash for source in sources}
    by_place = {origin_of(source): [source] for source in sources}
    changed = (one for one in records if one.hash not in now)
    return [one for one in changed if not any(map(one.begins, [*by_place.get(one.origin, ()), *sources]))]


def origin_of(source: Source) -> str:
    if source.location == "-":
        return ""
    return digest(os.path.abspath(source.path) if source.path else source.location)  # noqa: PTH100


def local_path(source: Source) -> str:
    """Empty for a pipe, or a file that is not on a local disk."""
    source = next((one for one in single_files([source]) if one.location == source.location), source)
    return mask_text(str(source.path)) if source.path and source.location != "-" else ""


def stamp_of(sources: Sequence[Source]) -> str:
    """A hash of the files' places, sizes and modification times, where all are known."""
    facts = sorted((origin_of(one), one.size or 0, one.modified or 0) for one in sources)
    return digest(facts) if facts and all(origin and modified for origin, _, modified in facts) else ""


def content_of(sources: Iterable[Source]) -> str:
    """A hash of the files' bytes."""
    return content_of_records(map(FileRecord.of, sources))


def content_of_records(records: Iterable[FileRecord]) -> str:
    facts = sorted((one.length, one.hash) for one in records)
    return digest(facts) if facts else ""


def earlier_hashes(source: Source) -> list[str]:
    """For a log that is made of several files, its hash before each later one came."""
    parts = source.parts[:-1] if isinstance(source, Concatenated) else []
    return [hash_of(source, end)[1] for end in accumulate(hash_of(part)[0] for part in parts) if end]


def has_grown_since_opening(source: Source) -> bool:
    with suppress(OSError):
        return bool(source.path and source.size is not None and source.path.stat().st_size != source.size)
    return True


def hash_of(source: Source, most: int | None = None) -> tuple[int, str]:
    """The length and hash of the file's bytes, or of the first `most` of them."""
    hash_starts(source, [most or 0])
    return _hashes[source][most]


def hash_starts(source: Source, lengths: Iterable[int]) -> None:
    """Work out `hash_of` for many lengths in one pass, as a sweep of logs that all begin alike needs."""
    known = _hashes.setdefault(source, {})
    size = known[None][0] if None in known else math.inf
    ends = sorted({length for length in lengths if 0 < length <= size and length not in known}, reverse=True)
    if None in known and not ends:
        return
    running, position = hashlib.sha256(), 0
    for block in (memoryview(one) for one in blocks(source)):
        while ends and ends[-1] <= position + len(block):
            running.update(block[: ends[-1] - position])
            block, position = block[ends[-1] - position :], ends.pop()
            known[position] = position, running.hexdigest()[:32]
        running.update(block)
        position += len(block)
    known.setdefault(None, (position, running.hexdigest()[:32]))
    known.update(dict.fromkeys(ends, known[None]))
