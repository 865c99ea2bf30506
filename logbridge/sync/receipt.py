"""The mark that is stored with each run: enough to recognise its source and its points later, without either.

| field | holds |
|---|---|
| `version` | of this layout |
| `id`, `key` | the run's id, which logs that begin alike share; and one that is unique in the destination |
| `import`, `written` | the import that created the run, and the one that last wrote it |
| `origin` | a hash of where the main file was |
| `length`, `hash` | of the main file's bytes |
| `earlier` | `hash` as it was before the file grew |
| `stamp`, `content` | a hash of the place, size and time of all the run's files; and one of their bytes |
| `settings`, `part` | what they were read and written with, and which of their runs this is (`2/3`) |
| `points`, `read` | `outline` of the curves as written; and as read, where that differs and is needed |
| `params` | a hash of the params as read |
| `labels`, `result` | hashes of the name, project and options that were asked for; and of all that was written |
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cache
from importlib.metadata import version

from logbridge.model.digests import digest
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sync.fingerprints import (
    OUTLINED_CURVES,
    columns_hash,
    content_of,
    files_of,
    hash_of,
    origin_of,
    outline,
    stamp_of,
)
from logbridge.writers.base import Stored

Mark = dict[str, str]

VERSION = "1"


def settings_digest(*settings: object) -> str:
    """Stands for everything besides the source that decides what is written, logbridge's version included."""
    return digest(_release(), *settings)


def mark_of(run: Run, asked: Iterable[object], sources: Sequence[Source], settings: str, part: str) -> Mark:
    """The fields that do not depend on the destination. `asked` is what the run does not itself show."""
    assert run.identity
    files = files_of(run)
    sources = [source for source in sources if source.kind == "file"] if files else []
    content, points, as_read = content_of(sources), outline(run.series), run.identity.series
    return (file_mark(files[0]) if files else {"origin": "", "length": "0", "hash": ""}) | {
        "version": VERSION,
        "id": run.id,
        "stamp": stamp_of(sources),
        "content": content,
        # A file that grew while it was read holds more than was converted, so the next backfill must not skip it.
        "settings": settings if sources and not any(map(_changed_since_opening, sources)) else "",
        "part": part,
        "read": "" if run.identity.basis != "points" or as_read == run.series else outline(as_read),
        "points": points,
        "params": run.identity.params_digest,
        "labels": digest(*asked),
        "result": _result(run, points),
    }


def file_mark(source: Source) -> Mark:
    length, whole = hash_of(source)
    return {"origin": origin_of(source), "length": str(length), "hash": whole}


class Imported:
    """What a destination holds, by source, so that a source that has not changed need not be parsed."""

    def __init__(self, stored: Iterable[Stored]) -> None:
        self._by_source: defaultdict[tuple[str, str], list[Stored]] = defaultdict(list)
        copies = defaultdict(list)
        for one in stored:
            copies[one.mark.get("key")].append(one)
        for one, *others in copies.values():
            if not others and (one.complete or one.deleted) and one.mark.get("settings"):
                for field in ("stamp", "content"):
                    self._by_source[one.mark["settings"], one.mark[field]].append(one)
        self._lengths = {int(one.mark["length"]) for found in self._by_source.values() for one in found}

    def unchanged(self, sources: Sequence[Source], settings: str) -> list[Stored] | None:
        """The stored runs of these files, if all are there, whole, and written with these settings."""
        if any(source.kind != "file" for source in sources):
            return None
        found = self._all_parts(settings, stamp_of(sources))
        if found is None and any(source.size in self._lengths for source in sources):  # moved or touched, perhaps
            return self._all_parts(settings, content_of(sources))
        return found

    def _all_parts(self, settings: str, source: str) -> list[Stored] | None:
        found = self._by_source.get((settings, source), []) if source else []
        parts = {one.mark["part"] for one in found}
        return found if found and parts == {f"{n + 1}/{len(found)}" for n in range(len(found))} else None


@cache
def _release() -> str:
    return version("logbridge")


def _changed_since_opening(source: Source) -> bool:
    try:
        return bool(source.path and source.size is not None and source.path.stat().st_size != source.size)
    except OSError:
        return True


def _result(run: Run, points: str) -> str:
    """Leaves out what follows from where the source lies: the run's name and source, and its group's name."""
    curves = [run.series[name] for name in sorted(run.series)]
    columns = [curve.times for curve in curves]
    if len(curves) > OUTLINED_CURVES:
        columns += [curve.values for curve in curves]
    steps = columns_hash(curve.steps for curve in curves if len(curves) > OUTLINED_CURVES)
    hashes = {key: columns_hash([one]) for key, one in {id(one): one for one in columns}.items() if one is not None}
    notes = [asdict(note) for note in run.notes]
    facts = json.dumps([run.params, run.tags, notes, run.status, run.start_time, run.end_time], sort_keys=True)
    group = [run.group_key] if run.group else []  # a run without one keeps the digest that it was stored with
    return digest(points, sorted(run.series), steps, [hashes.get(id(one)) for one in columns], facts, *group)
