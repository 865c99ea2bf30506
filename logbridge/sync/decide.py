"""Decides what writing a run means for the stored run that it matches, and says why."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from logbridge.model.digests import digest
from logbridge.model.notices import Notice
from logbridge.model.outline import Outline
from logbridge.model.run import Run
from logbridge.sync.contents import Contents
from logbridge.sync.destination import Destination
from logbridge.sync.differences import changes, is_only_added, overturned
from logbridge.sync.files import earlier_hashes, files_of
from logbridge.sync.keeping import keep, keep_attachments
from logbridge.sync.match import Match
from logbridge.sync.media import keep_media, remasked
from logbridge.sync.outcome import Action
from logbridge.sync.reasons import causes, kept_notice, why_replaced
from logbridge.sync.receipt import Entry, Receipt, short_hash, with_content
from logbridge.writers.base import Attachment

_EARLIER_HASHES = _LOST_FILES = 32
_DAMAGED = "its files in the destination were changed or half-written"

_READ_ANEW = "later lines changed how its log is read"


@dataclass(frozen=True)
class Decision:
    """What to do with one run in one destination, and the run and receipt to write."""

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
    # A run that an interrupted import left half-written is judged as it was before that import.
    stored, interrupted = entry.stored, destination.history.before_interruption(entry)
    old = (interrupted.entry if interrupted else entry).receipt
    new = _successor(run, new, old)
    if match.is_copy:  # the run stays with its original, which is the one that may grow
        new = replace(new, main=old.main, path=old.path, files=old.files, stamp=old.stamp)
    elif match.is_snapshot and new.main.hash == old.main.hash:  # a copy with more files: now either may grow
        new = replace(new, files=(*(new.files or ()), old.main))
    if not (stored.complete or interrupted or (stored.damaged and destination.contents(entry))):
        if old.created_by == old.written_by and not (stored.damaged and match.lost):
            return Decision("converted", run, replace(new, created_by=new.written_by))
        left = destination.writer.attachments(stored) if stored.damaged and match.lost else []
        return Decision("replaced", run, new, _DAMAGED, attachments=keep_attachments(left, attach())[0])
    # A run keeps the name that it was first given when its log has only moved, or is read by another command.
    if not _is_named_anew(old, new) and (match.lost or (new.parts == old.parts and not match.is_snapshot)):
        run = replace(run, name=stored.name)
    # Deleting a run's checkpoints changes none of its logs, so its media and artifacts are always compared.
    kept, may_lose = "", old.media not in ("", new.media) and not destination.options.replace
    if may_lose and (contents := destination.contents(entry)):
        held = (
            contents.run if new.labels == old.labels else remasked(contents.run, run, destination.options.keep_secrets)
        )
        run, kept = keep_media(held, run, has_shrunk=bool(match.lost) and new.settings == old.settings)
        new = with_content(new, run) if kept else new
    change = _Change(destination, entry, match, run, old, new)
    has_shrunk = match.lost or not old.folder_params.keys() <= new.folder_params.keys()
    decision = change.with_kept(attach) if has_shrunk and not destination.options.replace else change.as_given()
    return replace(decision, notices=decision.notices + kept_notice(kept))


@dataclass(frozen=True)
class _Change:
    """From a stored run with the receipt `old` to `run`, which would get `new`."""

    destination: Destination
    entry: Entry
    match: Match
    run: Run
    old: Receipt
    new: Receipt

    def as_given(self) -> Decision:
        """Where nothing of the stored run has to be kept."""
        run, old, new = self.run, self.old, self.new
        if old.is_running:
            return self._after_running()
        is_forced = self.destination.options.replace and (old.kept or self.match.lost)
        unchanged = Decision("unchanged", run, replace(new, written_by=old.written_by))
        if self._may_stay and new.result == old.result and not is_forced:
            return unchanged
        has_grown = new.content != old.content if new.content else new.points != old.points
        has_grown = has_grown or new.media != old.media or new.is_running
        extended = Decision("extended", run, new, is_prefix=self.entry.stored.complete)
        is_prefix = has_grown and self._may_extend and not is_forced
        is_prefix = is_prefix and old.points.begins(run.series)
        # The usual case needs no reading back.
        is_alike = new.params == old.params and old.settings in (None, new.settings) and old.media in ("", new.media)
        if is_prefix and old.points.lists_all and is_alike:
            return extended
        found, written = self.destination.contents(self.entry), self.destination.writer.as_stored(run)
        changed = changes(found.run, written) if found else None
        if is_prefix and found and self.match.lost and self._may_stay and not changed:
            return unchanged
        if is_prefix and (is_only_added(found.run, written) if found else old.points.lists_all):
            return extended
        return Decision("replaced", run, new, self._reason(changed))

    def _after_running(self) -> Decision:
        """Following adds points without a new receipt, so only the destination knows what the run holds."""
        run, old, new = self.run, self.old, self.new
        found, written = self.destination.contents(self.entry), self.destination.writer.as_stored(run)
        changed = changes(found.run, written) if found else None
        if found and self._may_stay and not changed:
            return Decision("unchanged", run, new)
        if self._may_extend and (is_only_added(found.run, written) if found else old.points.begins(run.series)):
            is_prefix = bool(found and self.entry.stored.complete)
            is_own = old.created_by == new.written_by and not new.is_running
            return Decision("converted" if is_own else "extended", run, new, is_prefix=is_prefix)
        is_same_request = (old.settings, old.labels) == (new.settings, new.labels)
        reason = (
            why_replaced([_READ_ANEW], overturned(found.run, written) if found else None)
            if is_same_request
            else self._reason(changed)
        )
        return Decision("replaced", run, new, reason)

    def with_kept(self, attach: Callable[[], list[Attachment]]) -> Decision:
        """Where some of the stored run's files are gone, or were cut or rewritten."""
        run, old, new = self.run, self.old, self.new
        # The receipt goes on listing the lost files, so that the next import keeps what they gave too.
        now = {one for file in new.files or () for one in (file.origin, file.hash)}
        others = [
            one for one in old.files or () if now.isdisjoint((one.origin, one.hash)) and one not in self.match.lost
        ]
        files = tuple(dict.fromkeys([*(new.files or ()), *others[-_LOST_FILES:], *self.match.lost[-_LOST_FILES:]]))
        shrunk = replace(new, files=files, folder_params=old.folder_params | new.folder_params, given=new.result)
        shrunk = replace(shrunk, id=old.id)  # other parts of what is left find the run by it
        as_it_is = replace(shrunk, points=old.points, result=old.result, kept=old.kept, media=old.media)
        as_it_is = replace(as_it_is, written_by=old.written_by)
        if self._may_stay and new.result == old.given and not old.is_running:
            return Decision("unchanged", run, as_it_is, notices=kept_notice(old.kept))
        if not (found := self.destination.contents(self.entry)):
            notices = kept_notice("all that it has, as it cannot be read back")
            return self.as_given() if old.points.begins(run.series) else Decision("unchanged", run, old, None, notices)
        is_read_anew = (new.settings, new.release) != (old.settings, old.release)
        together, kept = keep(found, Contents(run, attach()), is_read_anew)
        if not kept:
            return self.as_given()
        if not self.destination.options.keep_secrets and new.labels != old.labels:
            together = together.masked()
        whole, written = together.run, self.destination.writer.as_stored(together.run)
        changed, notices = changes(found.run, written), kept_notice(kept)
        if self._may_stay and not changed:
            return Decision("unchanged", run, replace(as_it_is, kept=kept), notices=notices)
        receipt = replace(with_content(shrunk, whole), kept=kept)
        if self._may_extend and is_only_added(found.run, written):
            is_prefix = self.entry.stored.complete and Outline.of(found.run.series).begins(whole.series)
            return Decision("extended", whole, receipt, None, notices, together.attachments, is_prefix)
        return Decision("replaced", whole, receipt, self._reason(changed), notices, together.attachments)

    @property
    def _may_stay(self) -> bool:
        new, old = self.new, self.old
        return self.entry.stored.complete and (new.labels, new.is_running) == (old.labels, old.is_running)

    @property
    def _may_extend(self) -> bool:
        return not self.entry.stored.damaged and self.new.labels == self.old.labels

    def _reason(self, changed: list[str] | None) -> str:
        why = causes(self.old, self.new, self.match.lost, self.destination.options.replace)
        return why_replaced([_DAMAGED] if self.entry.stored.damaged else why, changed)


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
