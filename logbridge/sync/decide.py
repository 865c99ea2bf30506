"""The identity rule: which stored run, if any, a run is, and so what writing it means."""

from dataclasses import dataclass, field

from logbridge.model.digests import digest
from logbridge.model.errors import DestinationError
from logbridge.model.run import Run
from logbridge.sync.fingerprints import continues, earlier_hashes, files_of, origin_of, prefix_hashes
from logbridge.sync.outcome import Action
from logbridge.sync.receipt import VERSION, Mark
from logbridge.writers.base import Stored

_EARLIER_HASHES = 32


@dataclass(frozen=True)
class Plan:
    """What to do with a run in one destination."""

    action: Action
    mark: Mark
    stored: Stored | None = None
    """The run's present copy, which may be half-written."""
    obsolete: list[Stored] = field(default_factory=list)
    """Further copies, and runs that only another reading of the source gave. They go once the run is whole."""


def plan(run: Run, mark: Mark, candidates: list[Stored], import_id: str) -> Plan:
    """Decide from the stored runs that have the run's id, or came from the same place or the same bytes."""
    assert run.identity
    if newer := next((one for one in candidates if one.mark.get("version") != VERSION), None):
        raise DestinationError(f"{newer.location} was written by a newer logbridge: upgrade to convert this run")
    same_file = _from_same_file(run, mark, candidates)
    family = [one for one in candidates if one.mark["id"] == run.id]
    own = [one for one in family if id(one) in same_file or _has_same_points(run, mark, one)]
    reread = [one for one in candidates if id(one) in same_file and one.mark["id"] not in run.identity.siblings]
    if not own and (grown := next((one for one in family if _has_outgrown(one, mark)), None)):
        return Plan("deleted" if grown.deleted else "unchanged", grown.mark, grown)

    stored = max(own, key=lambda one: _closeness(one, mark), default=None) or min(reread, key=_part, default=None)
    if stored is None:
        key = _unused_key(mark, {one.mark["key"] for one in family})
        lifelong = {"key": key, "import": import_id, "written": import_id, "earlier": _earlier(run, [])}
        return Plan("converted", mark | lifelong)

    part, parts = mark["part"].split("/")
    surplus = [one for one in own if one.mark["key"] == stored.mark["key"]] + (reread if part == parts else [])
    obsolete = [one for one in surplus if one is not stored and not one.deleted]
    action = _action(run, mark, stored)
    return Plan(action, _successor(run, mark, stored, action, import_id), stored, obsolete)


def _from_same_file(run: Run, mark: Mark, candidates: list[Stored]) -> set[int]:
    """The `id`s of the candidates whose main file is one of the run's files, as it is or before it grew."""
    found = set()
    for file in files_of(run):
        versions = prefix_hashes(file, (int(one.mark["length"]) for one in candidates))
        now = {"origin": origin_of(file), "hash": max(versions)[1]}
        for one in candidates:
            if (int(one.mark["length"]), one.mark["hash"]) in versions:
                # A lone file that has grown is the same run, even if it goes on to state more params.
                grown_alone = len(run.files) == 1 and now["hash"] != one.mark["hash"]
                if grown_alone or not _is_twin(mark | now, one.mark):
                    found.add(id(one))
    return found


def _is_twin(mark: Mark, old: Mark) -> bool:
    """Seeded runs in two places can share their curves, or the start of them. Neither replaces the other."""
    if not (mark["origin"] and old["origin"]) or mark["origin"] == old["origin"] or mark["content"] == old["content"]:
        return False
    return mark["params"] != old["params"] or (mark["hash"] == old["hash"] and _differs(mark, old))


def _has_same_points(run: Run, mark: Mark, stored: Stored) -> bool:
    """For a stored run with the run's id. A text log is known by its bytes alone."""
    assert run.identity
    if run.identity.basis != "points":
        return run.identity.basis == "id"
    outlined = stored.mark["read"] or stored.mark["points"]
    return not _is_twin(mark, stored.mark) and continues(run.identity.series, outlined, sample_is_enough=True)


def _has_outgrown(stored: Stored, mark: Mark) -> bool:
    """Whether the source is an older copy of a log that was since converted at a greater length."""
    return (stored.complete or stored.deleted) and _short(mark["hash"]) in stored.mark["earlier"].split()


def _closeness(stored: Stored, mark: Mark) -> tuple[bool, bool, bool, int]:
    return not stored.deleted, stored.complete, not _differs(mark, stored.mark), int(stored.mark["length"])


def _part(stored: Stored) -> int:
    return int(stored.mark["part"].split("/")[0])


def _differs(mark: Mark, old: Mark) -> bool:
    return mark["result"] != old["result"] or mark["labels"] != old["labels"]


def _action(run: Run, mark: Mark, stored: Stored) -> Action:
    old = stored.mark
    if stored.deleted:
        return "deleted"
    if not stored.complete:
        return "converted" if old["import"] == old["written"] else "replaced"
    if not _differs(mark, old) and mark["id"] == old["id"]:
        return "unchanged"
    grown = mark["content"] != old["content"] if mark["content"] else mark["points"] != old["points"]
    if grown and mark["labels"] == old["labels"] and continues(run.series, old["points"], sample_is_enough=False):
        return "extended"
    return "replaced"


def _successor(run: Run, mark: Mark, stored: Stored, action: Action, import_id: str) -> Mark:
    """The new mark, with what a run keeps for life."""
    old = stored.mark
    earlier = old["earlier"].split()
    if old["hash"] and old["hash"] != mark["hash"]:
        earlier.append(_short(old["hash"]))
    return mark | {
        "key": old["key"],
        "import": import_id if action == "converted" else old["import"],
        "written": old["written"] if action == "unchanged" else import_id,
        "earlier": _earlier(run, earlier),
    }


def _earlier(run: Run, known: list[str]) -> str:
    """The first launches of a joined job count as earlier states of its log."""
    launches = [_short(one) for file in files_of(run)[:1] for one in earlier_hashes(file)]
    return " ".join([*dict.fromkeys(known + launches)][-_EARLIER_HASHES:])


def _unused_key(mark: Mark, taken: set[str]) -> str:
    key = mark["id"] if mark["id"].isascii() and mark["id"].isalnum() else digest(mark["id"])
    while key in taken:
        key = digest(key, mark["hash"], mark["result"])
    return key


def _short(file_hash: str) -> str:
    return file_hash[:12]
