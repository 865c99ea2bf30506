"""Finds which stored run a run is.

A wrong match mixes two trainings and a missed one loses nothing, so a doubtful run is written as a new one.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from logbridge.model.digests import digest
from logbridge.model.errors import DestinationError, SourceError
from logbridge.model.outline import starts_of
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources.layout import is_settings, path_of, stem
from logbridge.sync.alignment import align, carries_on
from logbridge.sync.destination import Destination
from logbridge.sync.files import (
    FileRecord,
    content_of_records,
    files_of,
    hash_of,
    hash_starts,
    lost_files,
    origin_of,
    single_files,
)
from logbridge.sync.followers import is_following
from logbridge.sync.receipt import VERSION, Entry, Receipt, short_hash
from logbridge.sync.request import Request
from logbridge.sync.twins import has_clock, has_same_bytes, is_elsewhere, is_twin, paths_disagree

_MOST_FILES_TRIED = 10
_VALUES_SAMPLED = 50


@dataclass(frozen=True)
class Match:
    """The stored run that a run is, if there is one, and how their sources stand to each other."""

    entry: Entry | None = None
    lost: Sequence[FileRecord] = ()
    """The entry's files that the source no longer has whole."""
    is_outgrown: bool = False
    """The source is an old copy of a log that has since been converted at a greater length."""
    is_copy: bool = False
    """The entry was read from the same bytes in another place, and they are still there."""
    is_snapshot: bool = False
    """It was read from a shorter copy in another place, which is still there."""
    obsolete: Sequence[Entry] = ()
    """Further copies, and runs that only another reading of the source gave. They go once this run is whole."""
    taken_keys: frozenset[str] = frozenset()


@dataclass
class Matcher:
    """Matches each of the runs of one source with the runs of one destination."""

    destination: Destination
    request: Request
    runs: Sequence[Run]
    _heirs: dict[str, Run] = field(default_factory=dict)

    def match(self, run: Run, new: Receipt) -> Match:
        assert run.identity
        files = [*dict.fromkeys([*files_of(run), *single_files(files_of(run))])]
        logs = _sought(files)
        related = self.destination.related_ids(logs) | self.request.earlier_ids
        found = self._entries(related - run.identity.siblings | {run.id})
        taken_keys = frozenset(one.receipt.key for one in found)
        found = [one for one in found if not _is_followed_by_another(one.receipt, new)]
        family = [one for one in found if one.receipt.id == run.id]
        begun = set(map(id, [*_with_same_file(files, found), *_with_same_points(run, family)]))
        alike = [one for one in found if id(one) in begun and self._fits(run, new, one)]
        own = [one for one in alike if one.receipt.id == run.id]
        reread = [one for one in alike if one.receipt.id != run.id and self._heir_of(one, run) is run]
        began_as_it = [one for one in family if _began_as(one, run)]
        entry = (
            max(own, key=lambda one: _closeness(one, new), default=None)
            or min(reread, key=lambda one: (one.stored.deleted, one.receipt.part), default=None)
            or next((one for one in began_as_it if self._was_joined(run, one)), None)
        )
        if not entry and (grown := next((one for one in began_as_it if self._has_outgrown(run, new, one)), None)):
            return Match(grown, is_outgrown=True)
        if not entry:
            # What is left of a stored run can fall apart into several, which then all are that run.
            apart = {one.id for one in self.runs if one.id in related and set(one.files).isdisjoint(run.files)}
            wholes = [*found, *self._entries(apart & run.identity.siblings)]
            sought = {value for one in logs for value in (one.origin, one.hash)}
            if not has_clock(run):  # which alone could tie it to a run of other files
                wholes = [one for one in wholes if not sought.isdisjoint(one.receipt.file_hashes)]
            entry = next((one for one in wholes if self._is_rest_of(run, new, logs, one)), None)
        if not entry:
            return Match(taken_keys=taken_keys)
        copies = [one for one in own if one.receipt.key == entry.receipt.key]
        others = [*copies, *(one for one in reread if self.request.options.replace or not self._lost(run, one.receipt))]
        obsolete = [one for one in others if one is not entry and not one.stored.deleted]
        is_beside = is_elsewhere(new, entry.receipt) and entry.receipt.is_still_there
        is_copy, lost = is_beside and has_same_bytes(new, entry.receipt), self._lost(run, entry.receipt)
        return Match(entry, lost, is_copy=is_copy, is_snapshot=is_beside and not (is_copy or lost), obsolete=obsolete)

    def _entries(self, ids: set[str]) -> list[Entry]:
        found = [entry for run_id in sorted(ids) for entry in self.destination.entries(run_id)]
        if newer := next((one for one in found if one.receipt.version > VERSION), None):
            raise DestinationError(f"{newer.stored.location} was written by a newer logbridge: upgrade to convert it")
        return found

    def _lost(self, run: Run, old: Receipt) -> list[FileRecord]:
        if not files_of(run):
            return []
        sources, beside = [*dict.fromkeys(single_files([*files_of(run), *self.request.sources]))], self.request.beside
        if old.files is not None:
            return lost_files(old.files, [*sources, *(beside[one.origin] for one in old.files if one.origin in beside)])
        nearby = [*sources, *files_of(run), *(beside.values() if len(beside) < _MOST_FILES_TRIED else ())]
        return [] if _gives_content(old, [*dict.fromkeys(nearby)]) else [FileRecord(length=1)]

    def _fits(self, run: Run, new: Receipt, entry: Entry) -> bool:
        """For a stored run whose main file, or whose points, the run begins with."""
        old = entry.receipt
        is_apart = is_elsewhere(new, old) or (new.main.hash and not (new.main.origin and old.main.origin))
        has_own_id = run.identity and run.identity.basis == "id"
        if is_apart and old.is_running and old.is_still_there:  # its receipt shows only how its own log began
            return False
        if is_apart and not has_own_id and is_twin(run, new, old, not self._lost(run, old)):
            return False
        # A log that was cut short may since have been filled by another training with the same seed.
        was_cut = old.given and any(one.origin == new.main.origin for one in self._lost(run, old))
        contents = self.destination.contents(entry) if was_cut and new.result != old.given else None
        return not (contents and align(contents.run, run).conflicts)

    def _was_joined(self, run: Run, entry: Entry) -> bool:
        """Whether a run that began as this launch was joined with later ones, which are now runs of their own."""
        return not self._lost(run, entry.receipt)

    def _has_outgrown(self, run: Run, new: Receipt, entry: Entry) -> bool:
        old = entry.receipt
        if not (entry.stored.complete or entry.stored.deleted):
            return False
        if paths_disagree(new, old) or (len(run.files) > 1 and new.params != old.params):
            return False
        return all(one.origin != new.main.origin for one in old.records if one.origin)

    def _is_rest_of(self, run: Run, new: Receipt, logs: list[FileRecord], entry: Entry) -> bool:
        """Whether the run is what is left of a stored one, after some of its files were deleted, cut or rotated."""
        old = entry.receipt
        is_in_place = any(one.origin == other.origin != "" for one in logs for other in old.records)
        shares_a_file = any(one.hash == other.hash != "" for one in logs for other in old.records)
        is_timed_copy = old.id == run.id and has_clock(run)
        if not (is_in_place or (shares_a_file and not old.is_still_there) or is_timed_copy):
            return False
        if paths_disagree(new, old) or not self._lost(run, old):
            return False
        if not (contents := self.destination.contents(entry)):
            return _began_as(entry, run)
        stored, stated = contents.run, run.params.keys() - self.request.labels.params.keys() - new.folder_params.keys()
        aligned = align(stored, run)
        if not (aligned.stored_names or aligned.conflicts) and run.identity:  # --max-points may have taken other points
            aligned = align(stored, Run(series=run.identity.series))
        if shares_a_file and aligned.shares_points:
            return True
        is_rewritten = not run.traits.is_console  # its params, such as the best metric so far, may change with it
        if any(str(stored.params.get(name, run.params[name])) != str(run.params[name]) for name in stated):
            return is_rewritten and aligned.shares_points and not aligned.conflicts
        has_new_header = new.params != old.params and not stated <= stored.params.keys()
        may_carry_on = (
            is_in_place
            and not has_new_header
            and (old.id == run.id or not run.identity or old.id not in run.identity.siblings)
        )
        return not aligned.conflicts and (aligned.shares_points or (may_carry_on and carries_on(stored, run)))

    def _heir_of(self, entry: Entry, run: Run) -> Run:
        """Which of the runs that a file gives now takes the place of one that it gave in another reading."""
        rivals = [one for one in self.runs if not set(one.files).isdisjoint(run.files)]
        if len(rivals) > 1 and entry.receipt.key not in self._heirs:
            contents = self.destination.contents(entry)
            curve = (
                max(contents.run.series.values(), key=len).values[:_VALUES_SAMPLED]
                if contents and contents.run.series
                else np.zeros(0)
            )
            ranked = ((_count_held(curve, one), -abs(n - entry.receipt.part)) for n, one in enumerate(rivals, 1))
            self._heirs[entry.receipt.key] = max(zip(ranked, rivals, strict=True), key=lambda pair: pair[0])[1]
        return self._heirs.get(entry.receipt.key, run)


def _is_followed_by_another(old: Receipt, new: Receipt) -> bool:
    """A pipe may begin like another job's log, and has no place to tell it apart."""
    has_pipe = not (old.main.origin and new.main.origin)
    return has_pipe and old.is_running and old.written_by != new.written_by and is_following(old.written_by)


def _sought(files: list[Source]) -> list[FileRecord]:
    """What stored runs are looked up by. Thousands of jobs can have the same lesser file, so only its place counts.

    A compressed file is also sought where it lay before.
    """
    main = [*files[:1], *single_files(files[:1])]
    others = (file for file in files if file not in main and not is_settings(path_of(file)))
    places = [
        *map(origin_of, others),
        *(digest(str(one.path.with_name(one.name))) for one in main if one.path and one.path.name != one.name),
    ]
    return [*map(FileRecord.of, dict.fromkeys(main)), *map(FileRecord, places)]


def _gives_content(old: Receipt, sources: list[Source]) -> bool:
    """Release 0.1 kept only a run's main file and one hash of all its files. Look for files that give that hash."""
    mains = [one for one in sources if old.main.begins(one)]
    in_folder = [one for one in sources if any(one.parents == main.parents for main in mains)]
    of_job = [one for one in in_folder if any(stem(one.name) == stem(main.name) for main in mains)]
    for pool in (mains, of_job, in_folder, sources):
        now = [FileRecord.of(one) for one in pool]
        as_then = [old.main if one in mains else record for one, record in zip(pool, now, strict=True)]
        sizes = range(1, len(pool) + 1) if len(pool) <= _MOST_FILES_TRIED else [len(pool)]
        tried = (some for records in (as_then, now) for size in sizes for some in combinations(records, size))
        if any(content_of_records(some) == old.content for some in tried):
            return True
    return False


def _with_same_file(files: list[Source], entries: list[Entry]) -> list[Entry]:
    """Those whose main file one of these files is, or begins with.

    The logs of a sweep may all begin alike and so meet thousands of entries. A file is hashed once for each length.
    """
    lengths = {one.receipt.main.length for one in entries} - {0}
    starts = set()
    for file in files if lengths else ():
        starts.add(FileRecord.of(file).hash)
        with suppress(SourceError):
            hash_starts(file, lengths)
            size = hash_of(file)[0]
            starts |= {hash_of(file, length)[1] for length in lengths if length < size}
    return [one for one in entries if one.receipt.main.length and one.receipt.main.hash in starts]


def _with_same_points(run: Run, family: list[Entry]) -> list[Entry]:
    """Those whose points the run begins with. A text log is known by its bytes alone."""
    assert run.identity
    if run.identity.basis != "points":
        return family if run.identity.basis == "id" else []
    begins_run = starts_of(run.identity.series)
    return [one for one in family if begins_run(one.receipt.points_as_read or one.receipt.points)]


def _closeness(entry: Entry, new: Receipt) -> tuple[bool, bool, bool, bool, int]:
    stored, old = entry
    is_equal = (new.result, new.labels) == (old.result, old.labels)
    return not is_elsewhere(new, old), not stored.deleted, stored.complete, is_equal, old.main.length


def _began_as(entry: Entry, run: Run) -> bool:
    earlier = entry.receipt.earlier
    return bool(earlier) and any(short_hash(FileRecord.of(file).hash) in earlier for file in files_of(run)[:1])


@np.errstate(over="ignore")
def _count_held(values: np.ndarray, run: Run) -> int:
    sought = values.astype(np.float32)  # as TensorBoard stores them
    return max((int(np.isin(sought, one.values.astype(np.float32)).sum()) for one in run.series.values()), default=0)
