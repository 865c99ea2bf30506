"""Decides what writing a run means for the stored run that it matches, and says why."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from logbridge.model.digests import digest
from logbridge.model.notices import Notice
from logbridge.model.outline import Outline
from logbridge.model.run import Run
from logbridge.sync.compare import changes, is_only_added
from logbridge.sync.contents import Contents
from logbridge.sync.destination import Destination
from logbridge.sync.files import earlier_hashes, files_of
from logbridge.sync.keep import keep
from logbridge.sync.match import Match
from logbridge.sync.outcome import Action
from logbridge.sync.reasons import causes, kept_notice, why_replaced
from logbridge.sync.receipt import Entry, Receipt, result_of, short_hash
from logbridge.transform.masking import mask_run, mask_text
from logbridge.writers.base import Attachment

_EARLIER_HASHES = _LOST_FILES = 32
_DAMAGED = "its files in the destination were changed or half-written"


@dataclass(frozen=True)
class Decision:
    action: Action
    run: Run
    receipt: Receipt
    reason: str | None = None
    notices: list[Notice] = field(default_factory=list)
    attachments: list[Attachment] | None = None
    """Where they are not simply the source's."""
    is_prefix: bool = False
    """The stored points are the start of the run's."""


def decide(
    destination: Destination, run: Run, new: Receipt, match: Match, attach: Callable[[], list[Attachment]]
) -> Decision:
    if (entry := match.entry) is None:
        return Decision("converted", run, replace(new, key=_unused_key(new, match), earlier=_earlier(run, [])))
    if entry.stored.deleted or match.is_outgrown:
        return Decision("deleted" if entry.stored.deleted else "unchanged", run, entry.receipt)
    stored, interrupted = entry.stored, destination.history.before_interruption(entry)
    old = (interrupted.entry if interrupted else entry).receipt
    new = _successor(run, new, old)
    if match.is_copy:  # the run stays with its original, which is the one that may grow
        new = replace(new, main=old.main, path=old.path, files=old.files, stamp=old.stamp)
    if not (stored.complete or interrupted or (stored.damaged and destination.contents(entry))):
        is_first = old.created_by == old.written_by
        receipt = replace(new, created_by=new.written_by) if is_first else new
        return Decision("converted", run, receipt) if is_first else Decision("replaced", run, receipt, _DAMAGED)
    # A run keeps the name that it was first given when its log has only moved, or is read by another command.
    if not _is_named_anew(old, new) and (match.lost or (new.parts == old.parts and not match.is_snapshot)):
        run = replace(run, name=stored.name)
    has_shrunk = bool(match.lost) or not old.folder_params.keys() <= new.folder_params.keys()
    if has_shrunk and not destination.options.replace:
        return _with_kept(destination, run, new, Entry(stored, old), match, attach)
    return _as_given(destination, run, new, Entry(stored, old), match)


def _as_given(destination: Destination, run: Run, new: Receipt, entry: Entry, match: Match) -> Decision:
    """Nothing of the stored run has to be kept."""
    stored, old = entry
    is_forced = destination.options.replace and (old.kept or match.lost)
    if stored.complete and (new.result, new.labels) == (old.result, old.labels) and not is_forced:
        return Decision("unchanged", run, replace(new, written_by=old.written_by))
    has_grown = new.content != old.content if new.content else new.points != old.points
    may_extend = has_grown and new.labels == old.labels and not (is_forced or stored.damaged)
    extended = Decision("extended", run, new, is_prefix=stored.complete)
    is_prefix = may_extend and old.points.lists_all and old.points.begins(run.series)
    if is_prefix and new.params == old.params and old.settings in (None, new.settings):
        return extended
    found, written = destination.contents(match.entry or entry), destination.writer.as_stored(run)
    changed = changes(found.run, written) if found else []
    if is_prefix and found and match.lost and stored.complete and not changed:
        return Decision("unchanged", run, replace(new, written_by=old.written_by))
    if is_prefix and (not found or is_only_added(found.run, written)):
        return extended
    why = [_DAMAGED] if stored.damaged else causes(old, new, match.lost, destination.options.replace)
    return Decision("replaced", run, new, why_replaced(why, changed))


def _with_kept(
    destination: Destination, run: Run, new: Receipt, entry: Entry, match: Match, attach: Callable[[], list[Attachment]]
) -> Decision:
    """Some of the stored run's files are gone, or were cut or rewritten."""
    stored, old = entry
    remembered = replace(
        new,
        files=tuple(dict.fromkeys([*(new.files or ()), *match.lost[-_LOST_FILES:]])),
        folder_params=old.folder_params | new.folder_params,
        given=new.result,
    )
    as_it_is = replace(remembered, points=old.points, result=old.result, kept=old.kept, written_by=old.written_by)
    if stored.complete and (new.result, new.labels) == (old.given, old.labels):
        return Decision("unchanged", run, as_it_is, notices=kept_notice(old.kept))
    if not (found := destination.contents(match.entry or entry)):
        if old.points.begins(run.series):
            return _as_given(destination, run, new, entry, match)
        return Decision("unchanged", run, old, notices=kept_notice("all that it has, as it cannot be read back"))
    is_read_anew = (new.settings, new.release) != (old.settings, old.release)
    together, kept = keep(found, Contents(run, attach()), is_read_anew)
    if not kept:
        return _as_given(destination, run, new, entry, match)
    whole, attachments = together.run, together.attachments
    if not destination.options.keep_secrets and new.labels != old.labels:
        whole = mask_run(whole)
        attachments = [
            replace(one, content=mask_text(one.content.decode(errors="replace")).encode()) for one in attachments
        ]
    changed, notices = changes(found.run, destination.writer.as_stored(whole)), kept_notice(kept)
    if stored.complete and not changed and new.labels == old.labels:
        return Decision("unchanged", run, replace(as_it_is, kept=kept), notices=notices)
    points = Outline.of(whole.series)
    receipt = replace(remembered, points=points, result=result_of(whole, points), kept=kept)
    if (
        is_only_added(found.run, destination.writer.as_stored(whole))
        and new.labels == old.labels
        and not stored.damaged
    ):
        is_prefix = stored.complete and Outline.of(found.run.series).begins(whole.series)
        return Decision("extended", whole, receipt, None, notices, attachments, is_prefix)
    why = [_DAMAGED] if stored.damaged else causes(old, new, match.lost, False)
    return Decision("replaced", whole, receipt, why_replaced(why, changed), notices, attachments)


def _is_named_anew(old: Receipt, new: Receipt) -> bool:
    if old.settings is None or new.settings is None:
        return old.labels != new.labels
    return old.settings.get("name") != new.settings.get("name")


def _successor(run: Run, new: Receipt, old: Receipt) -> Receipt:
    """The new receipt, with what a run keeps for life."""
    grown_from = [short_hash(old.main.hash)] if old.main.hash not in ("", new.main.hash) else []
    earlier = _earlier(run, [*old.earlier, *grown_from])
    return replace(new, key=old.key, created_by=old.created_by, earlier=earlier, extra=old.extra)


def _earlier(run: Run, known: list[str]) -> tuple[str, ...]:
    """The first launches of a joined job count as earlier states of its log."""
    launches = [short_hash(one) for file in files_of(run)[:1] for one in earlier_hashes(file)]
    return tuple(dict.fromkeys(known + launches))[-_EARLIER_HASHES:]


def _unused_key(new: Receipt, match: Match) -> str:
    key = new.id if new.id.isascii() and new.id.isalnum() else digest(new.id)
    while key in match.taken_keys:
        key = digest(key, new.main.hash, new.result)
    return key
